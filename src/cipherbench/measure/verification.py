"""The checks that come before any timing."""

import numpy as np

from cipherbench import adapters
from cipherbench.buffers import Buffer, byte_view
from cipherbench.catalog import Spec
from cipherbench.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import Case
from cipherbench.sizes import MiB


def qualify(case: Case) -> None:
    """Put the case's back end and its referees to the known answers, and warm the case up."""
    for spec, referee in zip(case.specs, referees(case), strict=True):
        _check_known_answer(spec, case.backend)
        _check_known_answer(spec, referee)
    try:
        case.warm_up()
    except DecryptionError as error:
        raise VerificationError(f"{case} cannot decrypt what it encrypted: {error}") from error


def _check_known_answer(spec: Spec, backend: str) -> None:
    answer = spec.known_answer
    cipher = Cipher(spec.name, answer.key, backend=backend, padding=None)
    problem = f"{spec.name} on {backend} fails the known answer of {spec.algorithm.standard}"
    require_equal(cipher.encrypt(answer.plaintext, iv=answer.iv), answer.ciphertext, problem)
    require_equal(cipher.decrypt(answer.ciphertext, iv=answer.iv), answer.plaintext, problem)


def referees(case: Case) -> tuple[str, ...]:
    """For each stage, another back end. Libraries come first, so one of ours never checks another of ours."""
    others = [name for name in adapters.BY_PREFERENCE if name != case.backend]
    return tuple(next(name for name in others if adapters.offers(name, (spec,))) for spec in case.specs)


def encrypt_independently(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    """The whole ciphertext by the referees: on one thread, and a stage at a time."""
    message = plaintext
    for spec, key, iv, referee in zip(case.specs, case.keys, case.ivs, referees(case), strict=True):
        message = Cipher(spec.name, key, backend=referee, padding=case.padding).encrypt(
            message, iv=iv, out=out
        )
    return message


def require_equal(actual: Buffer, expected: Buffer, problem: str) -> None:
    got, wanted = (np.frombuffer(byte_view(each, "A result"), np.uint8) for each in (actual, expected))
    if len(got) != len(wanted):
        raise VerificationError(f"{problem}: it gave {len(got):,} bytes, not {len(wanted):,}.")
    for start in range(0, len(got), MiB):  # In pieces, so that comparing needs no buffer of the full size.
        differs = got[start : start + MiB] != wanted[start : start + MiB]
        if differs.any():
            at = start + int(differs.argmax())
            raise VerificationError(f"{problem}: byte {at:,} is {got[at]:#04x}, not {wanted[at]:#04x}.")


def require_checksum(checksum: int, expected: int, case: Case, occasion: str) -> None:
    if checksum != expected:
        raise VerificationError(f"{case} passed verification, and then gave another result {occasion}.")
