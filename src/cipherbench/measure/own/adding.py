"""A reader's own ciphers and back ends, from Python, Numba or C functions. `docs/own.md` has examples.

Adding a name again replaces it. If the new functions are refused the old ones are gone too, so that no result
can be taken for one of the edited code.
"""

import functools
import os
import re
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from cipherbench.crypto import catalog, spellings
from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Algorithm, KnownAnswer, Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure import worker
from cipherbench.measure.own import c_library, checks, every_length, fingerprint, installed
from cipherbench.measure.own.implementation import Implementation, is_numba
from cipherbench.measure.verification import check_forgeries, check_known_answer, how_checked
from cipherbench.sizes import KiB

Function = Callable[..., Any]

_PYTHON, _NUMBA = "own-python", "own-numba"
_ON_A_BLOCK = ("key", "plaintext", "ciphertext")
_ON_A_MESSAGE = ("key", "iv", "plaintext", "ciphertext")
_WITH_A_TAG = ("key", "iv", "aad", "plaintext", "ciphertext")
_ENOUGH_SECONDS, _ENOUGH_BYTES = 0.01, 256 * KiB
"""To judge a speed roughly."""


class _Record(NamedTuple):
    """For each time that a script adds something, whether that passes its checks."""

    passed: list[bool]
    passed_before: Sequence[bool]


_record: _Record | None = None
_times_added: Counter[tuple[str, str]] = Counter()


def add_block_cipher(
    name: str,
    encrypt: Function,
    decrypt: Function,
    *,
    known_answer: Sequence[str | bytes],
    expand_key: Function | None = None,
    words: str | None = None,
) -> None:
    """Add `<name>-ecb`, `-cbc`, `-cfb`, `-ofb` and `-ctr`, on the back end `own-python` or `own-numba`.

    `encrypt(block, keys)` and `decrypt(block, keys)` return a block. `keys` is `expand_key(key)`, or else the
    key's bytes. A block is bytes (for Numba, a `uint8` array) or, given `words`, a tuple of integers: `">2I"`
    means two big-endian 32-bit words, as in `struct`. Numba functions are compiled into the modes.

    `known_answer` is a key, one block and its encryption, as bytes or in hexadecimal. It sets the sizes.
    Functions that miss it, or do not behave as a cipher does, raise `VerificationError`.
    """
    name = _free_cipher_name(name, catalog.BLOCK_MODES)
    key, _, plaintext, ciphertext, _ = _known_answer(known_answer, _ON_A_BLOCK)
    if len(plaintext) % 2:
        raise ValueError(f"A block is an even number of bytes; the known answer has {len(plaintext)}.")
    answer = (key.hex(), plaintext.hex(), ciphertext.hex())
    algorithm = Algorithm(name, catalog.OWN_FAMILY, len(key), len(plaintext), name, False, answer)
    specs = catalog.in_modes(algorithm, catalog.BLOCK_MODES)
    _add(Implementation(_label(encrypt), specs, encrypt, decrypt, expand_key, words, defines_cipher=True))


def add_stream_cipher(
    name: str, encrypt: Function, *, known_answer: Sequence[str | bytes], expand_key: Function | None = None
) -> None:
    """Add a cipher that XORs a message with a keystream, on the back end `own-python` or `own-numba`.

    `encrypt(data, keys, iv)` returns as many bytes as `data` has, and also decrypts. `data` is a read-only
    `memoryview` (for Numba, a `uint8` array). `keys` is `expand_key(key)`, or else the key's bytes.

    `known_answer` is a key, an IV (empty if there is none), a plaintext and its ciphertext, as bytes or in
    hexadecimal. A function that misses it, or does not behave as a cipher does, raises `VerificationError`.
    """
    name = _free_cipher_name(name, ())
    spec = _new_spec(name, _known_answer(known_answer, _ON_A_MESSAGE), self_inverse=True)
    _add(Implementation(_label(encrypt), (spec,), encrypt, encrypt, expand_key, None, True, True))


def add_authenticated_cipher(
    name: str,
    encrypt: Function,
    decrypt: Function,
    *,
    known_answer: Sequence[str | bytes],
    expand_key: Function | None = None,
) -> None:
    """Add a cipher with a tag, on the back end `own-python` or `own-numba`.

    Both functions take `(data, keys, iv, aad)`, where `aad` is bytes and the rest is as for a stream cipher.
    `encrypt` returns the ciphertext and then the tag. `decrypt` raises any exception for a wrong tag.

    `known_answer` is a key, an IV, associated data, a plaintext and its ciphertext. Functions that miss it,
    accept a forged message, or do not behave as a cipher does, raise `VerificationError`.
    """
    spec = _new_spec(_free_cipher_name(name, ()), _known_answer(known_answer, _WITH_A_TAG))
    _add(Implementation(_label(encrypt), (spec,), encrypt, decrypt, expand_key, None, True, True))


def add_backend(
    name: str,
    cipher: str,
    encrypt: Function,
    decrypt: Function | None = None,
    *,
    expand_key: Function | None = None,
    words: str | None = None,
    known_answer: Sequence[str | bytes] | None = None,
) -> None:
    """Let the back end `name` offer a cipher. Call again for each further one.

    For a block cipher without its mode, such as `aes-128`, the functions are as for `add_block_cipher`. For
    a full name, such as `aes-128-cbc` or `aes-256-gcm`, they take whole messages as for `add_stream_cipher`
    or `add_authenticated_cipher`, and do not pad. Leave `decrypt` out where it is the same as `encrypt`.

    A cipher that is not here yet needs a `known_answer`, as for one of those two.
    """
    name, answer = _free_backend_name(name), None
    if known_answer is not None:
        tagged = isinstance(known_answer, list | tuple) and len(known_answer) == len(_WITH_A_TAG)
        answer = _known_answer(known_answer, _WITH_A_TAG if tagged else _ON_A_MESSAGE)
    specs, defines = _specs_for(name, cipher, answer, self_inverse=decrypt is None)
    whole_messages = defines or not catalog.modes_of(cipher)
    if whole_messages and words:
        raise ValueError(f"A function of whole messages takes one cipher and no words; got {cipher!r}.")
    if decrypt is None and not all(spec.mode.self_inverse for spec in specs):
        raise ValueError(f"{cipher} needs a decrypt function too.")
    if decrypt is not None and all(spec.mode.self_inverse for spec in specs) and decrypt is not encrypt:
        raise ValueError(f"{cipher} decrypts by encrypting again, so leave decrypt out.")
    functions = encrypt, decrypt or encrypt, expand_key
    _add(Implementation(name, specs, *functions, words, whole_messages, defines), answer)


def add_library(
    name: str,
    cipher: str,
    path: str | os.PathLike[str],
    *,
    prefix: str = "crypto_aead",
    known_answer: Sequence[str | bytes] | None = None,
) -> None:
    """Let the back end `name` offer an authenticated cipher from a shared library.

    It calls `<prefix>_encrypt` and `<prefix>_decrypt`, which have the signatures of SUPERCOP's `crypto_aead`.
    A cipher that is not here yet needs a `known_answer`, as for `add_authenticated_cipher`. The library is
    first checked in another process, so that a crash is a `VerificationError` too.
    """
    name, file = _free_backend_name(name), os.fspath(path)
    answer = None if known_answer is None else _known_answer(known_answer, _WITH_A_TAG)
    specs, defines = _specs_for(name, cipher, answer)
    if not (tag_size := specs[0].mode.tag_size):
        raise ValueError(f"The crypto_aead interface is for a cipher with a tag; got {cipher!r}.")
    referees = installed.needed_for(specs, name)

    def load(checked: bool) -> Implementation:
        encrypt, decrypt = c_library.find(file, prefix)
        new = Implementation(name, specs, encrypt, decrypt, whole_messages=True, defines_cipher=defines)
        if not checked:
            c_library.check_bounds(encrypt, decrypt, specs[0].name, tag_size, every_length.MESSAGE_LENGTHS)
            for each in referees:
                installed.install(each)
            _check(new, answer)
        return new

    try:
        with _recorded() as checked:
            installed.install(new := worker.call(functools.partial(load, checked)))
    except worker.Crash as crash:
        raise VerificationError(f"{file} crashed while it was checked, with status {crash.status}.") from None
    except (ValueError, VerificationError) as error:
        raise type(error)(*error.args) from None  # Without the other process's traceback.
    _announce(new)


def remove_own(name: str | None = None) -> None:
    """Forget one cipher or back end that was added, or all of them."""
    if name is None:
        return installed.remove(lambda each: True)
    name = _checked_name(name, "cipher or back end")
    if not any(name in (each.backend, each.algorithm.name) for each in installed.IMPLEMENTATIONS):
        raise ValueError(f"No cipher or back end {name!r} has been added.")
    defining = [each for each in installed.IMPLEMENTATIONS if each.defines_cipher]
    gone = {each.algorithm.name for each in defining if name in (each.backend, each.algorithm.name)}
    installed.remove(lambda each: each.backend == name or each.algorithm.name in gone)


@contextmanager
def recording_checks(passed_before: Sequence[bool]) -> Iterator[list[bool]]:
    """For a script that is run several times. The list says which of the things that it added passed.

    Given that list, a later run skips those checks. What was refused is refused again, as the script expects.
    """
    global _record
    _record = _Record([], passed_before)
    try:
        yield _record.passed
    finally:
        _record = None


@contextmanager
def _recorded() -> Iterator[bool]:
    """Goes around the checks of one addition, and says whether an earlier run has already passed them."""
    passed, passed_before = _record or _Record([], ())
    number = len(passed)
    passed.append(False)
    yield number < len(passed_before) and passed_before[number]
    passed[number] = True


def _checked_name(name: str, role: str) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or "+" in name:
        raise ValueError(f"The name of a {role} is a line of text without '+'; got {name!r}.")
    return name.strip().lower()


def _free_cipher_name(name: str, modes: Sequence[catalog.Mode]) -> str:
    """Refuses a name that is taken, and removes the functions that this one had."""
    name = _checked_name(name, "cipher")
    others = {own: spec for own, spec in catalog.OWN.items() if spec.algorithm.name != name}
    if spellings.is_reserved(name):
        raise ValueError(
            f"{name!r} names one of the package's ciphers. Give yours another name or, to time your own code "
            "for that cipher, use add_backend."
        )
    for each in (name, *(f"{name}-{mode.name}" for mode in modes)):
        if each in others:
            raise ValueError(f"{each!r} belongs to {others[each].algorithm.name!r}. Choose another name.")
    installed.remove(lambda each: each.defines_cipher and each.algorithm.name == name)
    return name


def _free_backend_name(name: str) -> str:
    name = _checked_name(name, "back end")
    if name in (*registry.BUILT_IN, _PYTHON, _NUMBA):
        raise ValueError(f"The package has a back end {name!r}. Give yours another name.")
    return name


def _specs_for(
    backend: str, cipher: str, answer: KnownAnswer | None, self_inverse: bool = False
) -> tuple[tuple[Spec, ...], bool]:
    """What a back end is to offer, and whether that is a new cipher. Removes the functions that it had."""
    name = _checked_name(cipher, "cipher") if answer else cipher
    defined_here = [
        each for each in installed.IMPLEMENTATIONS if each.defines_cipher and each.backend == backend
    ]
    earlier = next((each.specs for each in defined_here if each.algorithm.name == name), None)
    try:
        specs = catalog.modes_of(name) or tuple(spec.plain for spec in catalog.parse(name))
    except ValueError as error:
        if not answer:
            raise ValueError(f"{error} A new cipher needs a known_answer.") from None
        specs = ()
    if answer and (earlier or not specs):
        return (_new_spec(_free_cipher_name(name, ()), answer, self_inverse),), True
    installed.remove(lambda each: each.backend == backend and not set(specs).isdisjoint(each.specs))
    if "+" in name:
        raise ValueError(f"A function of whole messages takes one cipher; got {cipher!r}.")
    return specs, bool(earlier)


def _new_spec(name: str, answer: KnownAnswer, self_inverse: bool = False) -> Spec:
    """Of a cipher that is known only by its functions on whole messages."""
    if len(answer.ciphertext) > len(answer.plaintext):
        return catalog.authenticated(name, catalog.OWN_FAMILY, name, answer)
    kind, iv_size = catalog.OWN_STREAM if self_inverse else catalog.OWN_WHOLE, len(answer.iv or b"")
    mode, block_size = catalog.Mode(kind, name, self_inverse=self_inverse, in_parts=False, iv_size=iv_size), 1
    for each in catalog.BLOCK_MODES:
        if each.whole_blocks and name.endswith(f"-{each.name}"):  # These need our padding.
            mode, block_size = each, iv_size or len(answer.plaintext)
    return Spec(
        name, Algorithm(name, catalog.OWN_FAMILY, len(answer.key), block_size, name, False), mode, answer
    )


def _known_answer(given: Any, roles: tuple[str, ...]) -> KnownAnswer:
    wanted = f"known_answer is ({', '.join(roles)}), each as bytes or in hexadecimal"
    if not isinstance(given, list | tuple) or len(given) != len(roles):
        raise ValueError(f"{wanted}; got {given!r}.")
    parts = {}
    for role, part in zip(roles, given, strict=True):
        try:
            parts[role] = (
                bytes.fromhex(part)
                if isinstance(part, str)
                else memoryview(b"" if part is None else part).tobytes()
            )
        except (TypeError, ValueError):
            raise ValueError(f"{wanted}; its {role} is {part!r}.") from None
    key, plaintext, ciphertext = (parts[role] for role in _ON_A_BLOCK)
    if "aad" in roles:
        fits, rule = len(plaintext) < len(ciphertext), "shorter than its ciphertext, which ends in the tag"
    else:
        fits, rule = 0 < len(plaintext) == len(ciphertext), "as long as its ciphertext"
    if not key or not fits:
        raise ValueError(
            f"A known answer has a key, and a plaintext {rule}; "
            f"got {len(key)}, {len(plaintext)} and {len(ciphertext)} bytes."
        )
    return KnownAnswer(key, parts.get("iv") or None, plaintext, ciphertext, parts.get("aad") or None)


def _label(function: Function) -> str:
    return _NUMBA if is_numba(function) else _PYTHON


def _add(new: Implementation, answer: KnownAnswer | None = None) -> None:
    _check_functions(new)
    as_given = new.fingerprint()  # Before the checks fill any cache or counter of the functions.
    with _recorded() as checked:
        if checked:
            installed.install(new)
        else:
            _check(new, answer)
    _times_added[new.backend, new.algorithm.name] += 1
    times = _times_added[new.backend, new.algorithm.name]
    # The checks have run the functions, so whatever those import has been loaded by now.
    new.edition = fingerprint.of_values(as_given, times, fingerprint.of_loaded_files())
    _announce(new)


def _check(new: Implementation, answer: KnownAnswer | None) -> None:
    """It stays installed only if it passes."""
    installed.install(new)
    spec = new.specs[0]  # Of a block cipher, ECB, which alone shows each function by itself.
    try:
        for each in dict.fromkeys([spec.known_answer, answer or spec.known_answer]):
            check_known_answer(spec, new.backend, each)
        check_forgeries(spec, new.backend)
        checks.check_new(spec, new.backend)
        every_length.check(spec, new.backend)
        new.bytes_per_second = _rough_speed(spec, new.backend)
    except BaseException:
        installed.remove(lambda each: each is new)
        raise


def _announce(new: Implementation) -> None:
    names = ", ".join(each.name for each in new.specs)
    print(f"Added {names} on {new.backend}. {how_checked(new.specs[0], new.backend)}")


def _check_functions(new: Implementation) -> None:
    for role, function in (
        ("encrypt", new.encrypt),
        ("decrypt", new.decrypt),
        ("expand_key", new.expand_key or len),
    ):
        if not callable(function):
            raise ValueError(f"{role} must be a function; got {function!r}.")
    if is_numba(new.encrypt) != is_numba(new.decrypt):
        raise ValueError("encrypt and decrypt must both be Numba functions, or neither: they share a label.")
    if new.words is None:
        return
    if not isinstance(new.words, str) or not re.fullmatch(r"[<>]\d*([BHILQ])\1*", new.words):
        raise ValueError(
            "words is a byte order (< or >), a count and a size (B, H, I or Q for 8 to 64 bits), "
            f"such as '>2I'; got {new.words!r}."
        )
    if (size := struct.calcsize(new.words)) != (block_size := new.algorithm.block_size):
        raise ValueError(f"words={new.words!r} makes {size} bytes, but a block has {block_size}.")


def _rough_speed(spec: Spec, backend: str) -> float:
    answer, size = spec.known_answer, KiB
    cipher = Cipher(spec.name, answer.key, backend=backend).prepare()
    while True:
        start = time.perf_counter()
        cipher.encrypt(bytes(size), iv=answer.iv)
        seconds = time.perf_counter() - start
        if seconds > _ENOUGH_SECONDS or size >= _ENOUGH_BYTES:
            return size / seconds
        size *= 4
