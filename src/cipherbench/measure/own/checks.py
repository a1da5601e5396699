"""A reader's code must behave as a cipher does on keys, IVs and messages that it has not seen, and as fast.

A known answer and a round trip leave room for much else: a function that returns its input passes the second.
And a sample repeats one call, so code that remembers a result, a keystream or a key schedule is right on
every input and yet timed without its work. These checks find work left out, and say nothing of strength.
"""

import functools
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import CHUNK, Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.own import installed
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading, wall_clock
from cipherbench.measure.verification import how_checked, referees, require_equal, require_refusal
from cipherbench.sizes import KiB

COPIES = 8
"""The most buffers of a message's size that the checks hold at once."""
_LONG, _SHORT = KiB + 7, 67
_TRIES = 24
"""A sound cipher leaves a byte as it was once in 256 tries, so a few usually settle it."""
_WINDOW, _WINDOWS = 16, 8
MOST_GAIN = 1.5
"""How many times as fast the repeated call may be."""
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 30
_STEADY_SECONDS = 0.2
"""A repeated call as long as this is not one that a single interruption made look slow."""
_NEW_BYTES, _WARMING_CALLS = 16, 4
_WITH_KEY_SCHEDULE = ("call", "setup")
"""These timers are compared as they are, besides the message under a ready key."""
_SCRAMBLER, _SCRAMBLED = np.random.default_rng(), 2048
_LONG_SECONDS = 120
_UNTIMED_CALLS = 15
"""Roughly, for each case: its verification, and the checks on inputs that it has not seen."""
Pause = Callable[[], None]
"""What is done just before a timed call."""


def is_own(case: Case) -> bool:
    return case.backend in registry.added_names()


def _call_size(case: Case, source: Input) -> int:
    """As much of the input as one call is given."""
    return min(source.size, CHUNK * case.threads) if case.timer.on_files else source.size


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


def check_on(source: Input, case: Case, once: Callable[..., None]) -> None:
    """Before it is timed, from the very key, IV and message, since a fault may need that size."""
    for spec, key, iv in zip(case.specs, case.keys, case.ivs, strict=True) if is_own(case) else ():
        modes = catalog.modes_of(spec.algorithm.name) if spec.own else ()
        if modes and case.backend in registry.by_preference((spec,)):
            # The modes are ours, and would hide what the function does with a block.
            spec, iv = modes[0], None
        once(_check_stage, spec, case.backend, case.threads, key, iv, source, _call_size(case, source))


def _check_stage(
    spec: Spec, backend: str, threads: int, key: bytes, iv: bytes | None, source: Input, size: int
) -> None:
    _Subject(spec, backend, threads).check(key, iv, bytearray(source.reader()(0, size)))


def _flipped(secret: bytes, at: int) -> bytes:
    return secret[:at] + bytes([secret[at] ^ 0xFF]) + secret[at + 1 :]


def _xor(message: bytearray, ciphertext: bytes) -> bytes:
    return (np.frombuffer(message, np.uint8) ^ np.frombuffer(ciphertext, np.uint8, len(message))).tobytes()


class _Subject:
    """One cipher on a reader's back end. A key keeps its `Cipher`, and so whatever that may have stored."""

    def __init__(self, spec: Spec, backend: str, threads: int = 1) -> None:
        self._spec, self._backend, self._threads = spec, backend, threads
        self._ciphers: dict[bytes, Cipher] = {}
        has_other = any(registry.offers(name, (spec,)) for name in registry.by_preference((spec,)))
        self._referee = None if has_other else backend
        # Where no standard says what is right, the ciphertext itself is judged.
        self._judged = spec.own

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
        if spec.mode.tag_size:
            sent = {"data": ciphertext, "iv": iv}
            for at in (len(message) // 2, max(0, len(message) - 1), len(ciphertext) - 1):
                require_refusal(self._ciphers[key], sent, "data", at)
        if self._judged:
            self._require_noise(_xor(message, ciphertext))

    def encrypt(self, key: bytes, iv: bytes | None, message: bytearray) -> bytes:
        """The ciphertext. If there is a referee, both directions have agreed with it."""
        if key not in self._ciphers:
            self._ciphers[key] = Cipher(self._spec.name, key, backend=self._backend, threads=self._threads)
        ciphertext = self._ciphers[key].encrypt(message, iv=iv)
        referee = Cipher(self._spec.name, key, backend=self._referee)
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
        if self._spec.only_whole and self._spec.mode.self_inverse:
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


class SpeedCheck:
    """`sampled` makes the very call that is timed, with all that its key and its buffers have collected."""

    def __init__(self, case: Case, source: Input, sampled: Callable[[int], Reading]) -> None:
        self._case, self._source, self._sampled = case, source, sampled
        self._vouched = math.inf if is_own(case) else 0

    def vouch_for(self, seconds: float) -> None:
        """Check at the first sample, and again at one that is much faster than that."""
        if seconds * MOST_GAIN < self._vouched:
            case, source, timer = self._case, self._source, self._case.timer.name
            calls = _Calls(case, bytearray(source.reader()(0, _call_size(case, source))))
            for part in ["cipher"] + [timer] * (timer in _WITH_KEY_SCHEDULE):
                seen = self._time_sampled if part == timer else functools.partial(calls.seen, part)
                _compare(case, seen, functools.partial(calls.unseen, part))
            self._vouched = seconds

    def _time_sampled(self, pause: Pause) -> float:
        self._sampled(1)
        pause()
        return self._sampled(1).seconds


def _compare(case: Case, time_seen: Callable[[Pause], float], time_unseen: Callable[[Pause], float]) -> None:
    """A processor can learn a call's branches in one pass, so a gain must outlast its forgetting them."""
    gain = _gain(time_seen, time_unseen, lambda: None)
    if gain > MOST_GAIN and _gain(time_seen, time_unseen, _scramble_branches) > MOST_GAIN:
        raise VerificationError(
            f"{case} is {gain:,.1f} times as fast on a key, IV and message that it has seen as on new ones. "
            "It must not keep a result, a keystream or, where that is timed, a key schedule."
        )


def _gain(time_seen: Callable[[Pause], float], time_unseen: Callable[[Pause], float], pause: Pause) -> float:
    """Noise only adds time. So the best of all new inputs is set against the usual repeat."""
    seen, unseen = [], math.inf
    for rounds in range(1, _MOST_ROUNDS + 1):
        end = time.perf_counter() + SAMPLE_SECONDS
        unseen = min(unseen, time_unseen(pause))
        while time.perf_counter() < end:
            unseen = min(unseen, time_unseen(pause))
        seen.append(time_seen(pause))
        if unseen <= MOST_GAIN * min(seen) and (rounds >= _LEAST_ROUNDS or min(seen) > _STEADY_SECONDS):
            break
    return unseen / statistics.median(seen)


def _scramble_branches() -> None:
    """Unpredictable branches, on little data. Calling the reader's code might empty its cache too."""
    _SCRAMBLER.random(_SCRAMBLED).sort(kind="stable")


class _Calls:
    """Times single calls. Nothing is padded, so that without a tag any bytes decrypt."""

    def __init__(self, case: Case, message: bytearray) -> None:
        self._case, self._random = case, random.Random()  # No seed: a cache may outlive an earlier run.
        self._unit = math.lcm(*(spec.algorithm.block_size for spec in case.specs if spec.mode.whole_blocks))
        del message[max(self._unit, len(message) // self._unit * self._unit) :]
        message = message.ljust(self._unit)
        self._has_tags = any(spec.mode.tag_size for spec in case.specs)
        self._out = bytearray(case.ciphertext_size(len(message)))
        if case.operation == "decrypt" and not self._has_tags:
            self._cipher(case.keys).encrypt(message, iv=case.ivs, out=message)
        self._seen, self._unseen = message, message.copy()

    def seen(self, part: str, pause: Pause) -> float:
        call = self._bind(part, self._case.keys, self._case.ivs, self._seen)
        call()
        pause()
        return wall_clock(call, 1).seconds

    def unseen(self, part: str, pause: Pause) -> float:
        """The rest of the message stays, since honest code may be faster on one kind of data."""
        self._unseen[:_NEW_BYTES] = self._random.randbytes(min(_NEW_BYTES, len(self._unseen)))
        keys = [self._random.randbytes(len(key)) for key in self._case.keys]
        call = self._bind(part, keys, self._new_ivs(), self._unseen)
        pause()
        return wall_clock(call, 1).seconds

    def _bind(
        self, part: str, keys: list[bytes], ivs: Sequence[bytes | None], message: bytearray
    ) -> Callable[[], object]:
        operation = self._case.operation
        if part == "setup":
            return lambda: self._cipher(keys).prepare(operation)
        message = self._acceptable(message, keys, ivs)
        if part == "call":
            return lambda: getattr(self._cipher(keys), operation)(message, iv=ivs)
        run = getattr(self._cipher(keys), operation)
        first, first_ivs = self._random.randbytes(math.lcm(self._unit, _NEW_BYTES)), self._new_ivs()
        acceptable = self._acceptable(first, keys, first_ivs)
        for _ in range(_WARMING_CALLS * (operation == "decrypt" and self._has_tags)):
            self._warming()
        run(acceptable, iv=first_ivs)  # A key may be made ready on first use.
        return functools.partial(run, message, iv=ivs, out=self._out)

    @functools.cached_property
    def _warming(self) -> Callable[[], object]:
        """Encrypting, to have a message with a tag, can leave the code that decrypts cold."""
        case = self._case
        message = self._acceptable(self._seen[: math.lcm(self._unit, KiB)], case.keys, case.ivs)
        return functools.partial(self._cipher(case.keys).decrypt, message, iv=case.ivs, out=self._out)

    def _acceptable(self, message: Any, keys: list[bytes], ivs: Sequence[bytes | None]) -> Any:
        if self._has_tags and self._case.operation == "decrypt":
            return self._cipher(keys).encrypt(message, iv=ivs)
        return message

    def _cipher(self, keys: list[bytes]) -> Cipher:
        case = self._case
        return Cipher(case.cipher, keys, backend=case.backend, threads=case.threads, padding=None)

    def _new_ivs(self) -> list[bytes | None]:
        return [random_iv(spec, self._random) for spec in self._case.specs]


def notices(cases: Sequence[Case], sources: Sequence[Input], repeats: int) -> list[str]:
    """How each is checked, and a warning if they are so slow that the run would seem to hang."""
    stages = [(spec, case.backend) for case in cases if is_own(case) for spec in case.specs]
    alone = [
        (spec, case.backend)
        for case in cases
        for spec, referee in zip(case.specs, referees(case), strict=True)
        if referee == case.backend
    ]
    notices = list(dict.fromkeys(how_checked(*each) for each in dict.fromkeys(stages + alone)))
    speeds = {
        (spec, each.backend): each.bytes_per_second
        for each in installed.IMPLEMENTATIONS
        for spec in each.specs
    }
    bytes_each = (repeats + _UNTIMED_CALLS) * sum(source.size for source in sources)
    seconds = sum(bytes_each / speeds[spec.plain, backend] for spec, backend in stages)
    if seconds > _LONG_SECONDS:
        notices.append(
            f"Your own functions may take about {seconds / 60:,.0f} minutes on these inputs. Smaller sizes, "
            "fewer modes or numba.njit would shorten that."
        )
    return notices
