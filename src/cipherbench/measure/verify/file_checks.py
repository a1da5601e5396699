"""Checking an output file, chunk by chunk, so that no message is ever held whole.

One core can take longer to check a file than a fast cipher took to write it, so the work is spread over the
cores wherever the file's parts do not depend on each other.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from cipherbench.measure.case import Case
from cipherbench.measure.engine.contestant import Findings
from cipherbench.measure.inputs import Input, Read
from cipherbench.measure.streaming.scratch_files import FilePair
from cipherbench.measure.streaming.streamer import chunks_of
from cipherbench.measure.system.cores import usable_cores
from cipherbench.measure.verify.expected_output import ciphertext_chunks
from cipherbench.measure.verify.references import PLAIN_PYTHON, references
from cipherbench.measure.verify.verification import require_checksum, require_equal, require_size
from cipherbench.sizes import KiB

_PART = 1984 * KiB
"""It is not a multiple of the timed loops' chunks, so that a fault between chunks is not the same in both."""
_MOST_THREADS = 16
"""Each holds a few chunks, so this bounds the memory."""
Result = TypeVar("Result")


def check_output(
    files: FilePair,
    findings: Findings,
    plaintext: Input,
    encrypted_by: Case | None,
    subject: str,
    problem: str,
) -> None:
    """Check that the output is the plaintext as a case encrypts it or, without a case, the plaintext itself.

    The first output is compared in full, and its checksum is kept in `findings`. Later ones need only have
    that checksum. `problem` starts the message for a wrong first output, and `subject` that for a later one.
    """
    if findings.checksum is None:
        _compare_in_full(files, plaintext, encrypted_by, problem)
        findings.checksum = _checksum(files)
    else:
        occasion = f"on a file of {files.input_size:,} bytes while being timed"
        require_checksum(_checksum(files), findings.checksum, subject, occasion)


def require_same_bytes(read: Read, expected: Iterable[memoryview], problem: str, start: int = 0) -> int:
    """Compare the chunks with what `read` gives from `start` on, and return the position where they end.

    Bytes that `read` lacks are no error here, so that a wrong byte is reported in preference to a wrong size.
    """
    for chunk in expected:
        actual = read(start, len(chunk))
        require_equal(actual, chunk[: len(actual)], f"{problem}, counting from byte {start:,}")
        start += len(chunk)
    return start


def _compare_in_full(files: FilePair, plaintext: Input, case: Case | None, problem: str) -> None:
    size = plaintext.size
    read_plaintext = plaintext.reader()  # This may load the whole input, so the parts all use the same one.
    part_size = _PART if _has_independent_parts(case) else size + 1

    def compare_part(start: int) -> int:
        count = min(part_size, size - start)
        read = _from_position(read_plaintext, start)
        if case is None:
            expected = chunks_of(read, count)
        else:
            is_last = count < part_size
            expected = ciphertext_chunks(case if is_last else replace(case, padding=None), read, count)
        return require_same_bytes(files.read_output, expected, problem, start)

    # The last part may be empty, and then its ciphertext is the padding alone.
    ends = _on_all_cores(compare_part, range(0, size + 1, part_size))
    require_size(files.output_size, ends[-1], problem)


def _has_independent_parts(case: Case | None) -> bool:
    """Say whether several threads can each make a part of the expected output, as they can in ECB."""
    if case is None:
        return True
    spec, *later_stages = case.specs
    # A user's own code may not be safe on several threads, and plain Python would check much of every part.
    return spec.mode.name == "ecb" and not (later_stages or spec.own or PLAIN_PYTHON in references(case))


def _checksum(files: FilePair) -> int:
    """Return a CRC of the CRCs of the output's parts."""
    size = files.output_size

    def crc_of_part(start: int) -> bytes:
        crc = 0
        for chunk in chunks_of(_from_position(files.read_output, start), min(_PART, size - start)):
            crc = zlib.crc32(chunk, crc)
        return crc.to_bytes(4)

    return zlib.crc32(b"".join(_on_all_cores(crc_of_part, range(0, size, _PART))))


def _from_position(read: Read, offset: int) -> Read:
    return lambda start, count: read(offset + start, count)


def _on_all_cores(function: Callable[[int], Result], starts: Sequence[int]) -> list[Result]:
    if len(starts) <= 1:
        return [function(start) for start in starts]
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        return list(pool.map(function, starts))
