"""Checking a runtime's output file on every core, since one core takes longer over it than the runtime did.

That is possible because the cipher is ECB, in which any span of the file can be encrypted by itself.
"""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.contestant import Proof
from cipherbench.measure.inputs import random_part
from cipherbench.measure.machine import usable_cores
from cipherbench.measure.streaming import FilePair
from cipherbench.measure.verification import referees, require_checksum, require_equal
from cipherbench.sizes import KiB

_SPAN = 1984 * KiB
"""Not a multiple of the programs' chunks, so that a fault at a seam cannot be the same in both."""


def check_output(pair: FilePair, backend: str, case: Case | None, proof: Proof) -> None:
    """The first output is compared in full, and later ones by their CRC. With no case it is a copy."""
    size, written = pair.sizes
    problem = "The copy is wrong"
    if case:
        problem = f"{backend} disagrees with {referees(case)[0]} on a file of {size:,} bytes"
    expected_size, verified = case.ciphertext_size(size) if case else size, "checksum" in proof
    output = np.memmap(pair.target, mode="r") if written else np.empty(0, np.uint8)

    def checksum_of_span(start: int) -> int:
        span = output[start : start + _SPAN]
        if not verified and start < expected_size:  # A wrong length is named below, if no byte is wrong.
            expected = _expected(case, start, size)
            place = f"{problem}, counting from byte {start:,}"
            require_equal(span[: len(expected)], expected[: len(span)], place)
        return zlib.crc32(span.data)

    with ThreadPoolExecutor(usable_cores()) as pool:
        checksums = list(pool.map(checksum_of_span, range(0, written, _SPAN)))
    if not verified and written != expected_size:
        raise VerificationError(f"{problem}: it gave {written:,} bytes, not {expected_size:,}.")
    checksum = zlib.crc32(np.array(checksums, np.uint32).data)
    occasion = f"on a file of {size:,} bytes while being timed"
    require_checksum(checksum, proof.setdefault("checksum", checksum), backend, occasion)


def _expected(case: Case | None, start: int, size: int) -> Buffer:
    """One span of the output, by the case's referee. Only the span in which the input ends is padded."""
    plaintext = random_part(start, min(_SPAN, size - start))
    if case is None:
        return plaintext
    padding = case.padding if len(plaintext) < _SPAN else None
    return Cipher(case.cipher, case.keys, backend=referees(case)[0], padding=padding).encrypt(plaintext)
