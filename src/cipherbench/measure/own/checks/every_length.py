"""Checking code at every short length, because its branches for partial blocks are where bugs tend to be."""

import itertools
import random
import time

from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.own.checks.subject import Subject, random_iv
from cipherbench.measure.verify.verification import require_equal, require_refusal

MESSAGE_LENGTHS = range(301)
AAD_LENGTHS = range(41)
_MESSAGE_LENGTHS_FOR_EVERY_AAD = (0, 67)
_SECONDS_FOR_PAIRS = 2
"""A C library gets through all 12,341 pairs of lengths in a fraction of this time. Plain Python may not."""


def check(subject: Subject) -> None:
    """Try every length of message and of associated data, and then as many of their pairs as time allows."""
    checker = _Checker(subject)
    lengths = MESSAGE_LENGTHS[subject.spec.mode.shortest :]
    if not subject.spec.mode.tag_size:
        for length in lengths:
            checker.check(length)
        return

    required = [(length, 0) for length in lengths]
    required += itertools.product(_MESSAGE_LENGTHS_FOR_EVERY_AAD, AAD_LENGTHS[1:])
    for length, aad_length in required:
        checker.check(length, aad_length, with_forgeries=True)

    optional = sorted(set(itertools.product(lengths, AAD_LENGTHS)) - set(required))
    deadline = time.perf_counter() + _SECONDS_FOR_PAIRS
    for length, aad_length in optional:
        if time.perf_counter() > deadline:
            return
        checker.check(length, aad_length)


class _Checker:
    """It uses one key and one IV, and cuts one random message and one random `aad` to each length."""

    def __init__(self, subject: Subject) -> None:
        generator = random.Random(1)
        self._subject = subject
        self._key = generator.randbytes(subject.spec.algorithm.key_size)
        self._iv = random_iv(subject.spec, generator)
        self._message = generator.randbytes(MESSAGE_LENGTHS[-1])
        self._aad = generator.randbytes(AAD_LENGTHS[-1])

        self._reference = subject.reference(self._key)
        self._longest_ciphertext = None
        if not self._reference and subject.is_stream_cipher:
            # A new stream cipher is its own reference: a shorter message uses the start of its keystream.
            self._longest_ciphertext = subject.new_cipher(self._key).encrypt(self._message, iv=self._iv)

    def check(self, length: int, aad_length: int = 0, *, with_forgeries: bool = False) -> None:
        """Check one pair of lengths. Any failure becomes a `VerificationError` that names them."""
        message, aad = self._message[:length], self._aad[:aad_length] or None
        try:
            # Each length gets a new key schedule, so that an earlier call cannot be the cause of a fault.
            cipher = self._subject.new_cipher(self._key)
            ciphertext = cipher.encrypt(message, iv=self._iv, aad=aad)
            self._require_agreement(ciphertext, message, aad)
            self._subject.require_round_trip(cipher, ciphertext, message, self._iv, aad)
            if with_forgeries:
                self._require_refusals(cipher, ciphertext, message, aad)
        except MemoryError:
            raise
        except VerificationError as error:
            raise VerificationError(f"{_describe(length, aad_length)}, {error}") from None
        except Exception as error:
            raise VerificationError(
                f"{_describe(length, aad_length)}, {self._subject} raises {type(error).__name__}: {error}"
            ) from error

    def _require_agreement(self, ciphertext: bytes, message: bytes, aad: bytes | None) -> None:
        if self._reference:
            expected = self._reference.encrypt(message, iv=self._iv, aad=aad)
            require_equal(ciphertext, expected, f"{self._subject} disagrees with {self._reference.backend}")
        elif self._longest_ciphertext:
            problem = f"{self._subject} uses another keystream than it does for a longer message"
            require_equal(ciphertext, self._longest_ciphertext[: len(message)], problem)

    def _require_refusals(self, cipher: Cipher, ciphertext: bytes, message: bytes, aad: bytes | None) -> None:
        """Forge the last byte of the tag, the message and the `aad`, which a faulty loop would miss."""
        arguments = {"data": ciphertext, "iv": self._iv, "aad": aad}
        require_refusal(cipher, arguments, "data", len(ciphertext) - 1)
        if message:
            require_refusal(cipher, arguments, "data", len(message) - 1)
        if aad:
            require_refusal(cipher, arguments, "aad", len(aad) - 1)


def _describe(length: int, aad_length: int) -> str:
    if aad_length:
        return f"With a message of {length} bytes and {aad_length} bytes of associated data"
    return f"With a message of {length} bytes"
