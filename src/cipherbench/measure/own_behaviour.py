"""A reader's code must behave as a cipher does, on keys, IVs and messages that it has not seen.

A known answer and a round trip leave room for much else: a function that returns its input passes the second.
These checks find work that was left out. They say nothing of how strong a cipher is.
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from cipherbench import adapters, catalog
from cipherbench.catalog import Spec
from cipherbench.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.file_bench import streams
from cipherbench.measure.files import CHUNK
from cipherbench.measure.inputs import Input
from cipherbench.measure.verification import require_equal
from cipherbench.sizes import KiB

COPIES = 8
"""The most buffers of a message's size that the checks hold at once."""
_LONG, _SHORT = KiB + 7, 67
_TRIES = 24
"""A sound cipher leaves a byte as it was once in 256 tries, so a few usually settle it."""
_WINDOW, _WINDOWS = 16, 8


def is_own(case: Case) -> bool:
    return case.backend in adapters.own_names()


def message_of(case: Case, source: Input) -> bytearray:
    """As much of the input as one call is given."""
    size = min(source.size, CHUNK * case.threads) if streams(case) else source.size
    return bytearray(source.reader()(0, size))


def random_iv(spec: Spec, generator: random.Random) -> bytes | None:
    """One that has room for a counter starts with zeros, as ChaCha20's must."""
    counter = 4 if spec.iv_size >= 16 else 0
    return bytes(counter) + generator.randbytes(spec.iv_size - counter) or None


def check_new(spec: Spec, backend: str) -> None:
    """When the functions are added: on short messages, and for each byte of the key and the IV."""
    generator = random.Random(0)
    key, iv = generator.randbytes(spec.algorithm.key_size), random_iv(spec, generator)
    subject = _Subject(spec, backend)
    subject.check(key, iv, bytearray(generator.randbytes(_LONG)))

    message = bytearray(generator.randbytes(_SHORT))
    usual = subject.encrypt(key, iv, message)
    for at in range(len(key)):
        if subject.encrypt(_flipped(key, at), iv, message) == usual:
            raise VerificationError(f"{subject} ignores byte {at} of its key.")
    for at in range(spec.iv_size):
        if subject.encrypt(key, _flipped(iv or b"", at), message) == usual:
            raise VerificationError(f"{subject} ignores byte {at} of its IV.")


def check_on(source: Input, cases: Sequence[Case]) -> None:
    """Before they are timed, from the very key, IV and message, since a fault may need that size."""
    checked = set()
    for case in cases:
        for spec, key, iv in zip(case.specs, case.keys, case.ivs, strict=True):
            if spec.own and not spec.only_whole and case.backend in adapters.by_preference((spec,)):
                # The modes are ours, and would hide what the function does with a block.
                spec, iv = catalog.modes_of(spec.algorithm.name)[0], None
            if (what := (spec, key, case.backend, case.threads, streams(case))) not in checked:
                checked.add(what)
                _Subject(spec, case.backend, case.threads).check(key, iv, message_of(case, source))


def _flipped(secret: bytes, at: int) -> bytes:
    return secret[:at] + bytes([secret[at] ^ 0xFF]) + secret[at + 1 :]


def _xor(message: bytearray, ciphertext: bytes) -> bytes:
    return (np.frombuffer(message, np.uint8) ^ np.frombuffer(ciphertext, np.uint8, len(message))).tobytes()


class _Subject:
    """One cipher on a reader's back end. A key keeps its `Cipher`, and so whatever that may have stored."""

    def __init__(self, spec: Spec, backend: str, threads: int = 1) -> None:
        self._spec, self._backend, self._threads = spec, backend, threads
        self._ciphers: dict[bytes, Cipher] = {}
        # Where no standard says what is right, the ciphertext itself is judged.
        self._judged = spec.own and (spec.only_whole or spec.mode.name == "ecb")

    def __str__(self) -> str:
        return f"{self._spec.name} on {self._backend}"

    def check(self, key: bytes, iv: bytes | None, message: bytearray) -> None:
        """One thing changes at a time, so that a result which is stored under the others comes out wrong."""
        spec, generator, tries = self._spec, random.Random(len(message)), range(_TRIES)
        keystream = _xor(message, self.encrypt(key, iv, message))
        message[generator.randrange(len(message))] ^= 0xFF
        self._require_keystream(keystream, message, self.encrypt(key, iv, message))

        keys = (generator.randbytes(len(key)) for _ in tries)
        self._require_change("key", message, (self.encrypt(each, iv, message) for each in keys))
        if iv:
            ivs = (random_iv(spec, generator) for _ in tries)
            self._require_change("IV", message, (self.encrypt(key, each, message) for each in ivs))

        message[:] = np.random.default_rng(generator.getrandbits(64)).bytes(len(message))
        ciphertext = self.encrypt(key, iv, message)
        self._require_keystream(keystream, message, ciphertext)
        self._require_round_trip(key, iv, message, ciphertext)
        if self._judged:
            self._require_noise(_xor(message, ciphertext))

    def encrypt(self, key: bytes, iv: bytes | None, message: bytearray) -> bytes:
        """The ciphertext. If there is a referee, both directions have agreed with it."""
        if key not in self._ciphers:
            self._ciphers[key] = Cipher(self._spec.name, key, backend=self._backend, threads=self._threads)
        ciphertext, referee = self._ciphers[key].encrypt(message, iv=iv), Cipher(self._spec.name, key)
        if referee.backend != self._backend:
            problem = f"{self} disagrees with {referee.backend} on a new key, IV or message"
            require_equal(ciphertext, referee.encrypt(message, iv=iv), problem)
            if not self._spec.mode.self_inverse:
                self._require_round_trip(key, iv, message, ciphertext)
        return ciphertext

    def _require_round_trip(
        self, key: bytes, iv: bytes | None, message: bytearray, ciphertext: bytes
    ) -> None:
        problem = f"{self} does not decrypt back"
        try:
            require_equal(self._ciphers[key].decrypt(ciphertext, iv=iv), message, problem)
        except DecryptionError as error:
            raise VerificationError(f"{problem}: {error}") from error

    def _require_keystream(self, keystream: bytes, message: bytearray, ciphertext: bytes) -> None:
        if self._spec.only_whole:
            problem = f"{self} does not XOR each message with the same keystream, under one key and IV"
            require_equal(_xor(message, ciphertext), keystream, problem)

    def _require_change(self, role: str, message: bytearray, ciphertexts: Iterator[bytes]) -> None:
        """Every byte must differ in some of them. Two are enough for a referee."""
        first = next(ciphertexts)
        same = np.ones(len(first), bool)
        for other in ciphertexts:
            same &= np.frombuffer(first, np.uint8) == np.frombuffer(other, np.uint8)
            if not self._judged or not same.any():
                return
        at = int(same.argmax())
        fault = "leaves plaintext" if first[at : at + 1] == message[at : at + 1] else f"ignores its {role}"
        raise VerificationError(
            f"{self} {fault} in {same.sum():,} of {len(first):,} bytes, from byte {at:,}."
        )

    def _require_noise(self, added: bytes) -> None:
        """`added` is a random message XOR its ciphertext."""
        for at in np.linspace(0, len(added) - _WINDOW, _WINDOWS, dtype=int) if len(added) > _WINDOW else ():
            window = added[at : at + _WINDOW]
            if (first := added.find(window)) != (last := added.rfind(window)):
                raise VerificationError(f"{self} repeats its keystream: at byte {first:,} and at {last:,}.")
        for bit in range(8) if len(added) >= KiB else ():
            share = np.count_nonzero(np.frombuffer(added, np.uint8) & 1 << bit) / len(added)
            if not 0.25 < share < 0.75:  # Chance would need 16 standard deviations.
                raise VerificationError(
                    f"{self} lets plaintext show: it changes bit {bit} in {share:.0%} of the bytes, not half."
                )
