"""The code under test, and what all the checks need to call it."""

import random
from typing import NamedTuple

from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import CHUNK, Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.verify.verification import require_equal


class Subject(NamedTuple):
    """One cipher on one of the user's back ends."""

    spec: Spec
    backend: str
    threads: int = 1

    def __str__(self) -> str:
        return f"{self.spec.name} on {self.backend}"

    @property
    def is_stream_cipher(self) -> bool:
        """Whether it takes whole messages, and must XOR each with a keystream."""
        return self.spec.only_whole and self.spec.mode.self_inverse

    def new_cipher(self, key: bytes) -> Cipher:
        return Cipher(self.spec.name, key, backend=self.backend, threads=self.threads)

    def reference(self, key: bytes) -> Cipher | None:
        """Return the same cipher on another back end, or None if no other has it."""
        for name in registry.by_preference((self.spec,)):
            if name != self.backend and not registry.refusal(name, (self.spec,), [key]):
                return Cipher(self.spec.name, key, backend=name)
        return None

    def require_round_trip(
        self, cipher: Cipher, ciphertext: Buffer, message: Buffer, iv: bytes | None, aad: bytes | None = None
    ) -> None:
        problem = f"{self} does not decrypt back to the message"
        try:
            require_equal(cipher.decrypt(ciphertext, iv=iv, aad=aad), message, problem)
        except DecryptionError as error:
            raise VerificationError(f"{problem}: {error}") from error


def is_own(case: Case) -> bool:
    """Return whether the case runs on a back end that the user added."""
    return case.backend in registry.added_names()


def call_size(case: Case, source: Input) -> int:
    """Return how many bytes of the input one call is given. The `file` timer reads it in chunks."""
    return min(source.size, CHUNK * case.threads) if case.timer.on_files else source.size


def random_iv(spec: Spec, generator: random.Random) -> bytes | None:
    """Return a random IV. A long one starts with zeros, in case that is a counter which must not wrap."""
    counter_size = 4 if spec.iv_size >= 16 else 0
    return bytes(counter_size) + generator.randbytes(spec.iv_size - counter_size) or None
