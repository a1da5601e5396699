"""Checking newly added code, and installing it only if it passes."""

import functools
import re
import struct
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure import worker
from cipherbench.measure.own import c_library, checks, fingerprint, installed
from cipherbench.measure.own.answer_files import AnswerFile
from cipherbench.measure.own.checks.every_length import MESSAGE_LENGTHS
from cipherbench.measure.own.implementation import Implementation, is_numba
from cipherbench.measure.verify.references import how_checked
from cipherbench.sizes import KiB

# A rough speed is taken from the first call that lasts this long, or has this many bytes.
_ENOUGH_SECONDS = 0.01
_ENOUGH_BYTES = 256 * KiB

_times_added: Counter[tuple[str, str]] = Counter()
"""For each back end and cipher. Adding one again changes its edition, even if the code looks the same."""


class Library(NamedTuple):
    """A shared library that is to be added, before anything has been loaded."""

    file: str
    prefix: str
    backend: str
    specs: tuple[Spec, ...]
    defines_cipher: bool
    answer_file: AnswerFile | None


def admit_functions(new: Implementation, answer: KnownAnswer | None = None) -> None:
    """Check and install Python or Numba functions. `answer` is tried as well as the cipher's own."""
    _check_function_types(new)
    _check_words(new)
    as_given = new.fingerprint()  # Taken first, because the checks may fill a cache or advance a counter.
    with _history.attempt() as passed_before:
        if passed_before:
            installed.install(new)
        else:
            _install_and_check(new, answer)

    key = new.backend, new.algorithm.name
    _times_added[key] += 1
    # The checks have run the functions, so whatever those import has been loaded by now.
    new.edition = fingerprint.of_values(as_given, _times_added[key], fingerprint.of_loaded_files())
    _announce(new)


def admit_library(library: Library, answer: KnownAnswer | None) -> None:
    """Load and check a shared library in a worker process, which it may crash, and then install it here."""
    try:
        with _history.attempt() as passed_before:
            if passed_before:
                load = functools.partial(_load, library)
            else:
                references = installed.needed_for(library.specs, library.backend)
                load = functools.partial(_load_and_check, library, references, answer)
            new = worker.call(load)
    except worker.Crash as crash:
        raise VerificationError(
            f"{library.file} crashed while it was checked, with status {crash.status}."
        ) from None
    except (ValueError, VerificationError) as error:
        raise type(error)(*error.args) from None  # The worker's traceback would only bury the message.
    installed.install(new)
    _announce(new, library.answer_file)


def _load(library: Library) -> Implementation:
    encrypt, decrypt = c_library.find(library.file, library.prefix)
    return Implementation(
        library.backend,
        library.specs,
        encrypt,
        decrypt,
        whole_messages=True,
        defines_cipher=library.defines_cipher,
        native=True,
        native_setup=True,
    )


def _load_and_check(
    library: Library, references: list[Implementation], answer: KnownAnswer | None
) -> Implementation:
    new, spec = _load(library), library.specs[0]
    c_library.check_bounds(new.encrypt, new.decrypt, spec.name, spec.mode.tag_size, MESSAGE_LENGTHS)
    for reference in references:
        installed.install(reference)
    _install_and_check(new, answer, library.answer_file)
    return new


def _install_and_check(
    new: Implementation, answer: KnownAnswer | None, file: AnswerFile | None = None
) -> None:
    """The checks call the code through `Cipher`, so it is installed first, and removed if it fails."""
    installed.install(new)
    spec = new.specs[0]  # For a block cipher this is ECB, the mode that shows each function by itself.
    try:
        if file:  # It comes first, since its first failure tells the author most.
            file.check(spec, new.backend)
        checks.check_when_added(spec, new.backend, answer)
        new.note_what_is_compiled()
        new.bytes_per_second = _rough_speed(spec, new.backend)
    except BaseException:
        installed.remove(lambda each: each is new)
        raise


def _rough_speed(spec: Spec, backend: str) -> float:
    cipher = Cipher(spec.name, spec.known_answer.key, backend=backend).prepare()
    size = KiB
    while True:
        start = time.perf_counter()
        cipher.encrypt(bytes(size), iv=spec.known_answer.iv)
        seconds = time.perf_counter() - start
        if seconds > _ENOUGH_SECONDS or size >= _ENOUGH_BYTES:
            return size / seconds
        size *= 4


def _announce(new: Implementation, file: AnswerFile | None = None) -> None:
    names = ", ".join(spec.name for spec in new.specs)
    answers = f" It gives every known answer in {file.name} ({len(file.answers):,})." if file else ""
    print(f"Added {names} on {new.backend}. {how_checked(new.specs[0], new.backend)}{answers}")


def _check_function_types(new: Implementation) -> None:
    functions = {"encrypt": new.encrypt, "decrypt": new.decrypt}
    if new.expand_key:
        functions["expand_key"] = new.expand_key
    for name, function in functions.items():
        if not callable(function):
            raise ValueError(f"{name} must be a function; got {function!r}.")
    if is_numba(new.encrypt) != is_numba(new.decrypt):
        raise ValueError("encrypt and decrypt must both be Numba functions, or both be plain Python.")


def _check_words(new: Implementation) -> None:
    if new.words is None:
        return
    if not isinstance(new.words, str) or not re.fullmatch(r"[<>]\d*([BHILQ])\1*", new.words):
        raise ValueError(
            "words is a byte order (< or >), a count and a size (B, H, I or Q for 8 to 64 bits), "
            f"such as '>2I'; got {new.words!r}."
        )
    size, block_size = struct.calcsize(new.words), new.algorithm.block_size
    if size != block_size:
        raise ValueError(f"words={new.words!r} makes {size} bytes, but a block has {block_size}.")


@dataclass
class _History:
    """Whether each attempt to add something passed its checks, in this run of a script and an earlier one."""

    earlier: Sequence[bool] = ()
    outcomes: list[bool] = field(default_factory=list)

    @contextmanager
    def attempt(self) -> Iterator[bool]:
        """Record whether the block ends without an error. Yield whether it did so in the earlier run."""
        number = len(self.outcomes)
        self.outcomes.append(False)
        yield number < len(self.earlier) and self.earlier[number]
        self.outcomes[number] = True


_history = _History()


@contextmanager
def recording_outcomes(earlier: Sequence[bool]) -> Iterator[list[bool]]:
    """Yield a list that records, for each attempt to add something, whether it passed its checks.

    This is for a plugin, which runs again in every worker process. Given the list of its first run as
    `earlier`, the checks that passed are skipped. Those that failed run and fail again, because the script
    may have caught the error and added something else.
    """
    global _history
    _history = _History(earlier)
    try:
        yield _history.outcomes
    finally:
        _history = _History()
