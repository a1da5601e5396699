"""A reader's own ciphers and back ends, from plain Python or Numba functions. `docs/own.md` has examples.

Adding a name again replaces it. If the new functions are refused the old ones are gone too, so that no result
can be taken for one of the edited code.
"""

import re
import struct
import time
from collections.abc import Callable, Sequence
from typing import Any

from cipherbench import adapters, catalog, spellings
from cipherbench.adapters.own.implementation import Implementation, is_numba
from cipherbench.catalog import Algorithm, KnownAnswer, Spec
from cipherbench.cipher import Cipher
from cipherbench.measure import own_checks
from cipherbench.measure.verification import check_known_answer, how_checked
from cipherbench.sizes import KiB

Function = Callable[..., Any]

_PYTHON, _NUMBA = "own-python", "own-numba"
_ENOUGH_SECONDS, _ENOUGH_BYTES = 0.01, 256 * KiB
"""To judge a speed roughly."""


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
    key, plaintext, ciphertext = _known_answer(known_answer, "key", "plaintext", "ciphertext")
    if len(plaintext) % 2:
        raise ValueError(f"A block is an even number of bytes; the known answer has {len(plaintext)}.")
    algorithm = _algorithm(name, len(plaintext), key, plaintext, ciphertext)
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
    key, iv, plaintext, ciphertext = _known_answer(known_answer, "key", "iv", "plaintext", "ciphertext")
    keystream = bytes(plain ^ encrypted for plain, encrypted in zip(plaintext, ciphertext, strict=True))
    mode = catalog.Mode(catalog.OWN_STREAM, name, self_inverse=True, iv_size=len(iv))
    specs = catalog.in_modes(_algorithm(name, 1, key, iv, keystream), [mode])
    _add(
        Implementation(
            _label(encrypt), specs, encrypt, encrypt, expand_key, whole_messages=True, defines_cipher=True
        ),
        KnownAnswer(key, iv or None, plaintext, ciphertext),
    )


def add_backend(
    name: str,
    cipher: str,
    encrypt: Function,
    decrypt: Function | None = None,
    *,
    expand_key: Function | None = None,
    words: str | None = None,
) -> None:
    """Let the back end `name` offer a cipher that is here already, and against which it is then checked.

    For a block cipher without its mode, such as `aes-128`, the functions are as for `add_block_cipher`. For
    a full name, such as `aes-128-cbc` or `chacha20`, they take whole messages as for `add_stream_cipher`, and
    do not pad. Leave `decrypt` out where it is the same as `encrypt`. Call again for each further cipher.
    """
    name = _checked_name(name, "back end")
    if name in (*adapters.NAMES, *adapters.RUNTIMES, _PYTHON, _NUMBA):
        raise ValueError(f"The package has a back end {name!r}. Give yours another name.")
    specs = catalog.modes_of(cipher)
    whole_messages = not specs
    if whole_messages:
        specs = tuple(spec.plain for spec in catalog.parse(cipher))
    adapters.remove(lambda each: each.backend == name and not set(specs).isdisjoint(each.specs))
    if whole_messages and (len(specs) > 1 or specs[0].mode.tag_size or words):
        raise ValueError(
            f"A function of whole messages takes one cipher, no tag and no words; got {cipher!r}."
        )
    if decrypt is None and not all(spec.mode.self_inverse for spec in specs):
        raise ValueError(f"{cipher} needs a decrypt function too.")
    if decrypt is not None and all(spec.mode.self_inverse for spec in specs) and decrypt is not encrypt:
        raise ValueError(f"{cipher} decrypts by encrypting again, so leave decrypt out.")
    _add(Implementation(name, specs, encrypt, decrypt or encrypt, expand_key, words, whole_messages))


def remove_own(name: str | None = None) -> None:
    """Forget one cipher or back end that was added, or all of them."""
    if name is None:
        return adapters.remove(lambda each: True)
    name = _checked_name(name, "cipher or back end")
    if not any(name in (each.backend, each.algorithm.name) for each in adapters.OWN):
        raise ValueError(f"No cipher or back end {name!r} has been added.")
    defining = [each for each in adapters.OWN if each.defines_cipher]
    gone = {each.algorithm.name for each in defining if name in (each.backend, each.algorithm.name)}
    adapters.remove(lambda each: each.backend == name or each.algorithm.name in gone)


def _checked_name(name: str, role: str) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or "+" in name:
        raise ValueError(f"The name of a {role} is a line of text without '+'; got {name!r}.")
    return name.strip().lower()


def _free_cipher_name(name: str, modes: Sequence[catalog.Mode]) -> str:
    """Refuses a name that is taken, and removes the functions that this one had."""
    name = _checked_name(name, "cipher")
    others = {own: spec for own, spec in catalog.OWN.items() if spec.algorithm.name != name}
    if spellings.is_ours(name):
        raise ValueError(
            f"{name!r} names one of the package's ciphers. Give yours another name or, to time your own code "
            "for that cipher, use add_backend."
        )
    for each in (name, *(f"{name}-{mode.name}" for mode in modes)):
        if each in others:
            raise ValueError(f"{each!r} belongs to {others[each].algorithm.name!r}. Choose another name.")
    adapters.remove(lambda each: each.defines_cipher and each.algorithm.name == name)
    return name


def _known_answer(given: Any, *roles: str) -> list[bytes]:
    wanted = f"known_answer is ({', '.join(roles)}), each as bytes or in hexadecimal"
    if not isinstance(given, list | tuple) or len(given) != len(roles):
        raise ValueError(f"{wanted}; got {given!r}.")
    parts = []
    for role, part in zip(roles, given, strict=True):
        try:
            parts.append(
                bytes.fromhex(part)
                if isinstance(part, str)
                else memoryview(b"" if part is None else part).tobytes()
            )
        except (TypeError, ValueError):
            raise ValueError(f"{wanted}; its {role} is {part!r}.") from None
    key, *_, plaintext, ciphertext = parts
    if not key or not plaintext or len(plaintext) != len(ciphertext):
        raise ValueError(
            "A known answer has a key, and a plaintext as long as its ciphertext; "
            f"got {len(key)}, {len(plaintext)} and {len(ciphertext)} bytes."
        )
    return parts


def _algorithm(name: str, block_size: int, key: bytes, given: bytes, made: bytes) -> Algorithm:
    answer = (key.hex(), given.hex(), made.hex())
    return Algorithm(name, catalog.OWN_FAMILY, len(key), block_size, name, False, answer)


def _label(function: Function) -> str:
    return _NUMBA if is_numba(function) else _PYTHON


def _add(new: Implementation, answer: KnownAnswer | None = None) -> None:
    _check_functions(new)
    adapters.install(new)
    spec = new.specs[0]  # Of a block cipher, ECB, which alone shows each function by itself.
    try:
        check_known_answer(spec, new.backend, answer)
        own_checks.check_new(spec, new.backend)
        new.bytes_per_second = _rough_speed(spec, new.backend)
    except BaseException:
        adapters.remove(lambda each: each is new)
        raise
    names = ", ".join(each.name for each in new.specs)
    print(f"Added {names} on {new.backend}. {how_checked(spec, new.backend)}")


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
