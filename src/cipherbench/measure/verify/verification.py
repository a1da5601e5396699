"""The checks that raise `VerificationError`: known answers, forged messages, and equal results."""

import random
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.verify.references import PLAIN_PYTHON, references
from cipherbench.sizes import MiB

_FORGED_SIZE = 37
"""The size of the message and of the associated data that are forged: two blocks and part of a third."""
_ARGUMENT_NAMES = {"data": "ciphertext", "iv": "IV", "aad": "associated data"}


def qualify(case: Case) -> None:
    """Check the known answers of the case's back end and of its references, and warm the case up."""
    for spec, reference in zip(case.specs, references(case), strict=True):
        check_known_answer(spec.plain, case.backend)
        check_forgeries(spec.plain, case.backend)
        if reference not in (PLAIN_PYTHON, case.backend):
            check_known_answer(spec.plain, reference)
    try:
        case.warm_up()
    except DecryptionError as error:
        raise VerificationError(f"{case} cannot decrypt what it encrypted: {error}") from error


def check_known_answer(spec: Spec, backend: str, answer: KnownAnswer | None = None, source: str = "") -> None:
    """Check a test vector from `source` in both directions. By default it is the standard's own."""
    answer = answer or spec.known_answer
    cipher = Cipher(spec.name, answer.key, backend=backend, padding=None)
    problem = f"{spec.name} on {backend} fails the known answer of {source or spec.algorithm.standard}"
    require_equal(cipher.encrypt(answer.plaintext, iv=answer.iv, aad=answer.aad), answer.ciphertext, problem)
    try:
        plaintext = cipher.decrypt(answer.ciphertext, iv=answer.iv, aad=answer.aad)
    except DecryptionError as error:
        raise VerificationError(f"{problem}, decrypting: {error}") from error
    require_equal(plaintext, answer.plaintext, f"{problem}, decrypting")


def check_forgeries(spec: Spec, backend: str) -> None:
    """Check that a cipher with a tag refuses a change to any byte of a short message, its IV or its `aad`."""
    if not spec.mode.tag_size:
        return
    generator = random.Random(0)
    cipher = Cipher(spec.name, generator.randbytes(spec.algorithm.key_size), backend=backend)
    sent: dict[str, Any] = {
        "iv": generator.randbytes(spec.iv_size) or None,
        "aad": generator.randbytes(_FORGED_SIZE),
    }
    sent["data"] = cipher.encrypt(generator.randbytes(_FORGED_SIZE), **sent)
    for argument, value in sent.items():
        for position in range(len(value or b"")):
            require_refusal(cipher, sent, argument, position)


def require_refusal(cipher: Cipher, sent: dict[str, Any], argument: str, position: int) -> None:
    """Check that `cipher.decrypt(**sent)` fails once one bit has been flipped in one of those arguments."""
    changed = bytearray(sent[argument])
    changed[position] ^= 1 << (position % 8)
    try:
        cipher.decrypt(**sent | {argument: changed})
    except DecryptionError:
        return
    raise VerificationError(
        f"{cipher.name} on {cipher.backend} accepts a forged message: "
        f"byte {position:,} of its {_ARGUMENT_NAMES[argument]} was changed."
    )


def require_equal(actual: Buffer, expected: Buffer, problem: str) -> None:
    """Check that two buffers hold the same bytes. The error starts with `problem`, and names a wrong byte."""
    got = np.frombuffer(byte_view(actual, "A result"), np.uint8)
    wanted = np.frombuffer(byte_view(expected, "A result"), np.uint8)
    require_size(len(got), len(wanted), problem)
    for start in range(0, len(got), MiB):  # Comparing in pieces needs no buffer of the full size.
        differs = got[start : start + MiB] != wanted[start : start + MiB]
        if differs.any():
            at = start + int(differs.argmax())
            raise VerificationError(f"{problem}: byte {at:,} is {got[at]:#04x}, not {wanted[at]:#04x}.")


def require_size(size: int, expected: int, problem: str) -> None:
    if size != expected:
        raise VerificationError(f"{problem}: it gave {size:,} bytes, not {expected:,}.")


def require_checksum(checksum: int, verified: int | None, subject: object, occasion: str) -> None:
    """Check that a later result has the checksum of the one that was verified in full."""
    if checksum != verified:
        raise VerificationError(f"{subject} passed verification, and then gave another result {occasion}.")
