"""A reader's code is verified at every short length, where its branches for tails and partial blocks lie."""

import itertools
import random
import time

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.own.checks import random_iv
from cipherbench.measure.verification import require_equal, require_refusal

MESSAGE_LENGTHS = range(301)
AAD_LENGTHS = range(41)
_SECONDS_FOR_PAIRS = 2
"""A C library gets through all 12,341 pairs of lengths in a fraction of that. Plain Python may not."""
_WITH_EACH_AAD = (0, 67)
"""The lengths of message that every length of associated data is always tried with."""


def check(spec: Spec, backend: str) -> None:
    """Every length of message and of associated data, and then their pairs for as long as that is quick."""
    trial, lengths = _Trial(spec, backend), MESSAGE_LENGTHS[spec.mode.shortest :]
    pairs = [(length, 0) for length in lengths]
    if not spec.mode.tag_size:
        for pair in pairs:
            trial.run(*pair)
        return

    pairs += itertools.product(_WITH_EACH_AAD, AAD_LENGTHS[1:])
    for pair in pairs:
        trial.run(*pair, with_forgeries=True)

    others = sorted(set(itertools.product(lengths, AAD_LENGTHS)) - set(pairs))
    deadline = time.perf_counter() + _SECONDS_FOR_PAIRS
    for pair in others:
        if time.perf_counter() > deadline:
            return
        trial.run(*pair)


class _Trial:
    """One key and one IV, with the starts of one random message and of one random `aad`."""

    def __init__(self, spec: Spec, backend: str) -> None:
        generator = random.Random(1)
        self._spec, self._backend = spec, backend
        self._key, self._iv = generator.randbytes(spec.algorithm.key_size), random_iv(spec, generator)
        self._message = generator.randbytes(MESSAGE_LENGTHS[-1])
        self._aad = generator.randbytes(AAD_LENGTHS[-1])

        others = (name for name in registry.by_preference((spec,)) if name != backend)
        referee = next((name for name in others if not registry.objection(name, (spec,), [self._key])), None)
        self._referee = Cipher(spec.name, self._key, backend=referee) if referee else None
        self._longest = None
        if not referee and spec.only_whole and spec.mode.self_inverse:
            # A new stream cipher is its own reference: a shorter message takes the start of its keystream.
            self._longest = self._new_cipher().encrypt(self._message, iv=self._iv)

    def run(self, length: int, aad_length: int, with_forgeries: bool = False) -> None:
        try:
            self._run(self._message[:length], self._aad[:aad_length] or None, with_forgeries)
        except MemoryError:
            raise
        except Exception as error:
            place = f"With a message of {length} bytes"
            if aad_length:
                place += f" and {aad_length} bytes of associated data"
            if isinstance(error, VerificationError):
                raise VerificationError(f"{place}, {error}") from None
            raise VerificationError(f"{place}, {self} raises {type(error).__name__}: {error}") from error

    def __str__(self) -> str:
        return f"{self._spec.name} on {self._backend}"

    def _run(self, message: bytes, aad: bytes | None, with_forgeries: bool) -> None:
        cipher = self._new_cipher()
        ciphertext = cipher.encrypt(message, iv=self._iv, aad=aad)
        if self._referee:
            expected = self._referee.encrypt(message, iv=self._iv, aad=aad)
            require_equal(ciphertext, expected, f"{self} disagrees with {self._referee.backend}")
        elif self._longest:
            problem = f"{self} has another keystream than for a longer message"
            require_equal(ciphertext, self._longest[: len(message)], problem)

        problem = f"{self} does not decrypt back"
        try:
            require_equal(cipher.decrypt(ciphertext, iv=self._iv, aad=aad), message, problem)
        except DecryptionError as error:
            raise VerificationError(f"{problem}: {error}") from error

        if with_forgeries:  # A fault in a tail shows in its last byte.
            sent = {"data": ciphertext, "iv": self._iv, "aad": aad}
            require_refusal(cipher, sent, "data", len(ciphertext) - 1)
            if message:
                require_refusal(cipher, sent, "data", len(message) - 1)
            if aad:
                require_refusal(cipher, sent, "aad", len(aad) - 1)

    def _new_cipher(self) -> Cipher:
        """With new round keys, so that a fault belongs to its length and not to the calls before."""
        return Cipher(self._spec.name, self._key, backend=self._backend)
