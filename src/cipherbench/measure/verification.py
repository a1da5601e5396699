"""The checks that come before any timing."""

import random
from contextlib import suppress
from typing import Any

import numpy as np

from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure import rc6_reference
from cipherbench.measure.case import Case, ivs_at
from cipherbench.sizes import KiB, MiB

KNOWN_ANSWER = "known answer only"
PLAIN_PYTHON = "the plain Python RC6"
SPAN, SAMPLED_SPANS = KiB, 128
"""It checks all of a message of up to 128 KiB, and as much of a longer one."""
_FORGED_SIZE, _SAMPLED_MESSAGES = 37, 8


def qualify(case: Case) -> None:
    """Put the case's back end and its referees to the known answers, and warm the case up."""
    for spec, referee in zip(case.specs, referees(case), strict=True):
        check_known_answer(spec.plain, case.backend)
        check_forgeries(spec.plain, case.backend)
        if referee not in (PLAIN_PYTHON, case.backend):
            check_known_answer(spec.plain, referee)
    try:
        case.warm_up()
    except DecryptionError as error:
        raise VerificationError(f"{case} cannot decrypt what it encrypted: {error}") from error


def check_known_answer(spec: Spec, backend: str, answer: KnownAnswer | None = None) -> None:
    answer = answer or spec.known_answer
    cipher = Cipher(spec.name, answer.key, backend=backend, padding=None)
    problem = f"{spec.name} on {backend} fails the known answer of {spec.algorithm.standard}"
    require_equal(cipher.encrypt(answer.plaintext, iv=answer.iv, aad=answer.aad), answer.ciphertext, problem)
    try:
        plaintext = cipher.decrypt(answer.ciphertext, iv=answer.iv, aad=answer.aad)
    except DecryptionError as error:
        raise VerificationError(f"{problem}, decrypting: {error}") from error
    require_equal(plaintext, answer.plaintext, f"{problem}, decrypting")


def check_forgeries(spec: Spec, backend: str) -> None:
    """A cipher with a tag must refuse a change to any byte of a short message, its IV or its `aad`."""
    if not spec.mode.tag_size:
        return
    generator = random.Random(0)
    cipher = Cipher(spec.name, generator.randbytes(spec.algorithm.key_size), backend=backend)
    iv, aad = generator.randbytes(spec.iv_size), generator.randbytes(_FORGED_SIZE)
    sent: dict[str, Any] = {"iv": iv or None, "aad": aad}
    sent["data"] = cipher.encrypt(generator.randbytes(_FORGED_SIZE), **sent)
    for role, value in sent.items():
        for at in range(len(value or b"")):
            require_refusal(cipher, sent, role, at)


def require_refusal(cipher: Cipher, sent: dict[str, Any], role: str, at: int) -> None:
    """`sent` are the arguments that would decrypt. A bit of the one called `role` is changed."""
    changed = bytearray(sent[role])
    changed[at] ^= 1 << at % 8
    with suppress(DecryptionError):
        cipher.decrypt(**sent | {role: changed})
        what = {"data": "ciphertext", "iv": "IV", "aad": "associated data"}[role]
        raise VerificationError(
            f"{cipher.name} on {cipher.backend} accepts a forged message: "
            f"byte {at:,} of its {what} was changed."
        )


def referees(case: Case) -> tuple[str, ...]:
    """For each stage, another back end. Libraries come first, so one of ours never checks another of ours.

    A cipher with one implementation has only that, which can then show no more than that it has the known
    answer, and that every call, thread count and process agrees. `checked_by` and `how_checked` say so.
    """
    return tuple(_referee(spec, key, case.backend) for spec, key in zip(case.specs, case.keys, strict=True))


def _referee(spec: Spec, key: bytes, backend: str) -> str:
    if spec.algorithm.family == "rc6":
        return PLAIN_PYTHON
    others = [name for name in registry.by_preference((spec,)) if spec.own or name != backend]
    return next((name for name in others if not registry.objection(name, (spec,), [key])), backend)


def checked_by(case: Case) -> str:
    """For a row of results: what vouches for the case."""
    names = [KNOWN_ANSWER if referee == case.backend else referee for referee in referees(case)]
    return " and ".join(dict.fromkeys(names))


def how_checked(spec: Spec, backend: str) -> str:
    """For a reader's back end, or one of ours that has no referee."""
    referee = _referee(spec, random.Random(0).randbytes(spec.algorithm.key_size), backend)
    if referee == backend:
        if not spec.own:
            return f"Only {backend} has {spec.name}, so a published answer and a round trip check it."
        return (
            f"Nothing independent implements {spec.algorithm.name}, so it is checked only against its known "
            "answer, and for behaving as a cipher does."
        )
    return (
        f"{spec.name if spec.only_whole else spec.algorithm.name} on {backend} is checked against {referee}."
    )


def encrypt_independently(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    """The whole ciphertext by the referees: on one thread, and a stage at a time."""
    if case.messages > 1:
        return _encrypt_batch(case, plaintext, out)
    return _encrypt_one(case, case.ivs, plaintext, out)


def _encrypt_batch(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    """Every back end's batches take one path, so some messages must also agree with a call of their own."""
    iv_rows, messages = case.iv_rows(), np.asarray(plaintext).reshape(case.messages, -1)
    rows = messages
    for spec, key, ivs, referee in zip(case.specs, case.keys, iv_rows, referees(case), strict=True):
        backend = "numba-scalar" if referee == PLAIN_PYTHON else referee
        cipher = Cipher(spec.name, key, backend=backend, padding=case.padding)
        rows = cipher.encrypt_many(rows, ivs=ivs, out=out)
    room = memoryview(bytearray(rows.shape[1]))
    for at in {0, len(rows) - 1, *random.Random(0).choices(range(len(rows)), k=_SAMPLED_MESSAGES)}:
        alone = _encrypt_one(case, ivs_at(iv_rows, at), messages[at].data, room)
        require_equal(
            rows[at], alone, f"Message {at:,} of a batch of {case.cipher} differs from itself alone"
        )
    return out[: rows.size]


def _encrypt_one(case: Case, ivs: list[bytes | None], message: memoryview, out: memoryview) -> memoryview:
    for spec, key, iv, referee in zip(case.specs, case.keys, ivs, referees(case), strict=True):
        if referee == PLAIN_PYTHON:
            message = _checked_rc6(spec, key, iv, case.padding, message, out)
        else:
            cipher = Cipher(spec.name, key, backend=referee, padding=case.padding)
            message = cipher.encrypt(message, iv=iv, out=out)
    return message


def _checked_rc6(
    spec: Spec, key: bytes, iv: bytes | None, padding: str | None, message: memoryview, out: memoryview
) -> memoryview:
    """What `numba-scalar` makes, once plain Python agrees on its head, its tail and spans sampled between."""
    size, block = len(message), rc6_reference.BLOCK
    every_start = range(0, size, SPAN)
    sampled = random.Random(size).sample(every_start, min(SAMPLED_SPANS, len(every_start)))
    # Copied now, with the block before each, since a later stage of a cascade is encrypted in place.
    spans = {
        start: (bytes(message[max(0, start - block) : start]), bytes(message[start : start + SPAN]))
        for start in sorted({0, *sampled, *every_start[-2:]})
    }
    ciphertext = Cipher(spec.name, key, backend="numba-scalar", padding=padding).encrypt(
        message, iv=iv, out=out
    )

    round_keys = rc6_reference.key_schedule(key)
    for start, (plaintext_before, plaintext) in spans.items():
        if padding and spec.mode.whole_blocks and start + SPAN >= size:
            plaintext += bytes([block - size % block]) * (block - size % block)
        before = plaintext_before, bytes(ciphertext[max(0, start - block) : start])
        expected = rc6_reference.encrypt_span(round_keys, spec.mode.name, iv or b"", start, plaintext, before)
        problem = f"{spec.name} on numba-scalar disagrees with {PLAIN_PYTHON} in the span from byte {start:,}"
        require_equal(ciphertext[start : start + len(expected)], expected, problem)
    return ciphertext


def require_equal(actual: Buffer, expected: Buffer, problem: str) -> None:
    got, wanted = (np.frombuffer(byte_view(each, "A result"), np.uint8) for each in (actual, expected))
    if len(got) != len(wanted):
        raise VerificationError(f"{problem}: it gave {len(got):,} bytes, not {len(wanted):,}.")
    for start in range(0, len(got), MiB):  # In pieces, so that comparing needs no buffer of the full size.
        differs = got[start : start + MiB] != wanted[start : start + MiB]
        if differs.any():
            at = start + int(differs.argmax())
            raise VerificationError(f"{problem}: byte {at:,} is {got[at]:#04x}, not {wanted[at]:#04x}.")


def require_checksum(checksum: int, expected: int, case: Case | str, occasion: str) -> None:
    if checksum != expected:
        raise VerificationError(f"{case} passed verification, and then gave another result {occasion}.")
