"""Checking that code behaves like a cipher when its key, IV or message changes.

Where a reference implementation exists, every ciphertext is compared with its result. A new cipher has none,
so its ciphertext must depend on the key and the IV in every byte, and must look random.
"""

import random
from collections.abc import Iterator

import numpy as np

from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.own.checks.subject import Subject, random_iv
from cipherbench.measure.verify.verification import require_equal, require_refusal
from cipherbench.sizes import KiB

# The sizes of message that are tried when code is added. Neither is a whole number of blocks.
_LONG_SIZE = KiB + 7
_SHORT_SIZE = 67
_MOST_TRIES = 24
"""A sound cipher leaves a given byte unchanged under 1 in 256 new keys, so a few tries are usually enough."""
# To find a keystream that repeats, so many pieces of this size are each searched for in the whole.
_PIECE_COUNT = 8
_PIECE_SIZE = 16


def check_short_messages(subject: Subject) -> None:
    """Check a random message of about 1 KiB, and that every byte of the key and the IV has an effect."""
    generator = random.Random(0)
    key = generator.randbytes(subject.spec.algorithm.key_size)
    iv = random_iv(subject.spec, generator)
    checker = _Checker(subject)
    checker.check(key, iv, bytearray(generator.randbytes(_LONG_SIZE)))

    message = bytearray(generator.randbytes(_SHORT_SIZE))
    ciphertext = checker.encrypt(key, iv, message)
    for position in range(len(key)):
        if checker.encrypt(_with_byte_flipped(key, position), iv, message) == ciphertext:
            raise VerificationError(f"{subject} ignores byte {position} of its key.")
    for position in range(subject.spec.iv_size):
        if checker.encrypt(key, _with_byte_flipped(iv or b"", position), message) == ciphertext:
            raise VerificationError(f"{subject} ignores byte {position} of its IV.")


def check_message(subject: Subject, key: bytes, iv: bytes | None, message: bytearray) -> None:
    """Check the code on this message and on variations of it. The message is overwritten."""
    _Checker(subject).check(key, iv, message)


class _Checker:
    """It keeps one `Cipher` for each key, so that anything which the code stores with a key is used again."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._spec = subject.spec
        self._ciphers: dict[bytes, Cipher] = {}

    def check(self, key: bytes, iv: bytes | None, message: bytearray) -> None:
        """Change one thing at a time, so that a stored result which ignores that thing comes out wrong."""
        generator = random.Random(len(message))
        keystream = _xor(message, self.encrypt(key, iv, message))

        # One byte of the message changes.
        message[generator.randrange(len(message))] ^= 0xFF
        self._require_keystream(keystream, message, self.encrypt(key, iv, message))

        # The key changes, and then the IV. These are generators, so only as many as are needed get tried.
        keys = (generator.randbytes(len(key)) for _ in range(_MOST_TRIES))
        self._require_effect("key", message, (self.encrypt(new_key, iv, message) for new_key in keys))
        if iv:
            ivs = (random_iv(self._spec, generator) for _ in range(_MOST_TRIES))
            self._require_effect("IV", message, (self.encrypt(key, new_iv, message) for new_iv in ivs))

        # The whole message changes.
        message[:] = np.random.default_rng(generator.getrandbits(64)).bytes(len(message))
        ciphertext = self.encrypt(key, iv, message)
        self._require_keystream(keystream, message, ciphertext)
        self._subject.require_round_trip(self._ciphers[key], ciphertext, message, iv)
        if self._spec.mode.tag_size:
            middle, last, end_of_tag = len(message) // 2, max(0, len(message) - 1), len(ciphertext) - 1
            for position in (middle, last, end_of_tag):
                require_refusal(self._ciphers[key], {"data": ciphertext, "iv": iv}, "data", position)
        if self._spec.own:
            difference = _xor(message, ciphertext)
            self._require_no_repetition(difference)
            self._require_no_bias(difference)

    def encrypt(self, key: bytes, iv: bytes | None, message: bytearray) -> bytes:
        """Return the ciphertext, after comparing both directions with the reference, if there is one."""
        if key not in self._ciphers:
            self._ciphers[key] = self._subject.new_cipher(key)
        cipher = self._ciphers[key]
        ciphertext = cipher.encrypt(message, iv=iv)
        if reference := self._subject.reference(key):
            problem = f"{self._subject} disagrees with {reference.backend} on a new key, IV or message"
            require_equal(ciphertext, reference.encrypt(message, iv=iv), problem)
            if not self._spec.mode.self_inverse:
                self._subject.require_round_trip(cipher, ciphertext, message, iv)
        return ciphertext

    def _require_keystream(self, keystream: bytes, message: bytearray, ciphertext: bytes) -> None:
        if self._subject.is_stream_cipher:
            problem = f"{self._subject} does not XOR each message with the same keystream for one key and IV"
            require_equal(_xor(message, ciphertext), keystream, problem)

    def _require_effect(self, changed: str, message: bytearray, ciphertexts: Iterator[bytes]) -> None:
        """Require that no byte is the same in all of the ciphertexts."""
        first = next(ciphertexts)
        unchanged = np.ones(len(first), bool)
        for other in ciphertexts:
            unchanged &= np.frombuffer(first, np.uint8) == np.frombuffer(other, np.uint8)
            # For one of the package's ciphers, two that agreed with the reference are enough.
            if not self._spec.own or not unchanged.any():
                return
        start = int(unchanged.argmax())
        is_plaintext = first[start : start + 1] == message[start : start + 1]
        fault = "leaves plaintext" if is_plaintext else f"ignores its {changed}"
        raise VerificationError(
            f"{self._subject} {fault} in {unchanged.sum():,} of {len(first):,} bytes, from byte {start:,}."
        )

    def _require_no_repetition(self, difference: bytes) -> None:
        """`difference` is a random message XOR its ciphertext, which for a stream cipher is the keystream."""
        if len(difference) <= _PIECE_SIZE:
            return
        for start in np.linspace(0, len(difference) - _PIECE_SIZE, _PIECE_COUNT, dtype=int):
            piece = difference[start : start + _PIECE_SIZE]
            first, last = difference.find(piece), difference.rfind(piece)
            if first != last:
                raise VerificationError(
                    f"{self._subject} repeats its keystream: at byte {first:,} and at {last:,}."
                )

    def _require_no_bias(self, difference: bytes) -> None:
        """Require that encryption flips each of a byte's bits in about half of the bytes."""
        if len(difference) < KiB:
            return
        for bit in range(8):
            flipped = np.count_nonzero(np.frombuffer(difference, np.uint8) & (1 << bit)) / len(difference)
            if not 0.25 < flipped < 0.75:  # These limits lie at least 16 standard deviations from a half.
                raise VerificationError(
                    f"{self._subject} lets the plaintext show through: it changes bit {bit} in "
                    f"{flipped:.0%} of the bytes, and not in half of them."
                )


def _with_byte_flipped(original: bytes, position: int) -> bytes:
    changed = bytearray(original)
    changed[position] ^= 0xFF
    return bytes(changed)


def _xor(message: bytearray, ciphertext: bytes) -> bytes:
    """XOR a message with its ciphertext, leaving out any padding or tag."""
    return (np.frombuffer(message, np.uint8) ^ np.frombuffer(ciphertext, np.uint8, len(message))).tobytes()
