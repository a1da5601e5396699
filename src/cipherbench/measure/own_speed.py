"""A reader's code must be as fast on a key, IV and message that it has not seen as on those that are timed.

A sample repeats one call, so code that remembers a result, a keystream or a key schedule would be timed
without its work. It is right on every input, and only the clock can tell.
"""

import functools
import math
import random
import statistics
import time
from collections.abc import Callable, Sequence

from cipherbench.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.file_bench import FileBench
from cipherbench.measure.inputs import Input
from cipherbench.measure.own_behaviour import message_of, random_iv
from cipherbench.measure.sampling import SAMPLE_SECONDS, wall_clock
from cipherbench.measure.workbench import Workbench

MOST_GAIN = 1.5
"""How many times as fast the repeated call may be."""
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 30
_STEADY_SECONDS = 0.2
"""A repeated call as long as this is not one that a single interruption made look slow."""
_NEW_BYTES = 16
_WITH_KEY_SCHEDULE = ("call", "setup")
"""These timers are compared as they are, besides the message under a ready key."""


class SpeedCheck:
    def __init__(self, case: Case, source: Input, bench: Workbench | FileBench) -> None:
        self._case, self._source, self._bench, self._vouched = case, source, bench, math.inf

    def vouch_for(self, seconds: float) -> None:
        """Check at the first sample, and again at one that is much faster than that."""
        if seconds * MOST_GAIN < self._vouched:
            calls = _Calls(self._case, message_of(self._case, self._source))
            timer = self._case.timer.name
            for part in ["cipher"] + [timer] * (timer in _WITH_KEY_SCHEDULE):
                seen = functools.partial(calls.seen, part)
                if part == timer and isinstance(self._bench, Workbench):
                    # The very call that is sampled, with all that its key and its buffers have collected.
                    seen = functools.partial(self._bench.time_one_call, self._case)
                _compare(self._case, seen, functools.partial(calls.unseen, part))
            self._vouched = seconds


def _compare(case: Case, time_seen: Callable[[], float], time_unseen: Callable[[], float]) -> None:
    """Noise only adds time. So code is refused only if no new input at all keeps up with the usual repeat."""
    seen, unseen = [], math.inf
    for rounds in range(1, _MOST_ROUNDS + 1):
        # Many short calls, which also make the processor forget the branches that the repeated one takes.
        end = time.perf_counter() + SAMPLE_SECONDS
        unseen = min(unseen, time_unseen())
        while time.perf_counter() < end:
            unseen = min(unseen, time_unseen())
        seen.append(time_seen())
        if unseen <= MOST_GAIN * min(seen) and (rounds >= _LEAST_ROUNDS or min(seen) > _STEADY_SECONDS):
            return
    if (gain := unseen / statistics.median(seen)) > MOST_GAIN:
        raise VerificationError(
            f"{case} is {gain:,.1f} times as fast on a key, IV and message that it has seen as on new ones. "
            "It must not keep a result, a keystream or, where that is timed, a key schedule."
        )


class _Calls:
    """Times single calls. Nothing is padded, so that any bytes decrypt, and need not be encrypted first."""

    def __init__(self, case: Case, message: bytearray) -> None:
        self._case, self._random = case, random.Random()  # No seed: a cache may outlive an earlier run.
        self._unit = math.lcm(*(spec.algorithm.block_size for spec in case.specs if spec.mode.whole_blocks))
        del message[max(self._unit, len(message) // self._unit * self._unit) :]
        message = message.ljust(self._unit)
        if case.operation == "decrypt":
            self._cipher(case.keys).encrypt(message, iv=case.ivs, out=message)
        self._seen, self._unseen, self._out = message, message.copy(), bytearray(len(message))

    def seen(self, part: str) -> float:
        call = self._bind(part, self._case.keys, self._case.ivs, self._seen)
        call()
        return wall_clock(call, 1).seconds

    def unseen(self, part: str) -> float:
        """The rest of the message stays, since honest code may be faster on one kind of data."""
        self._unseen[:_NEW_BYTES] = self._random.randbytes(min(_NEW_BYTES, len(self._unseen)))
        keys = [self._random.randbytes(len(key)) for key in self._case.keys]
        return wall_clock(self._bind(part, keys, self._new_ivs(), self._unseen), 1).seconds

    def _bind(
        self, part: str, keys: list[bytes], ivs: Sequence[bytes | None], message: bytearray
    ) -> Callable[[], object]:
        operation = self._case.operation
        if part == "setup":
            return lambda: self._cipher(keys).prepare(operation)
        if part == "call":
            return lambda: getattr(self._cipher(keys), operation)(message, iv=ivs)
        run = getattr(self._cipher(keys), operation)
        run(self._random.randbytes(self._unit), iv=self._new_ivs())  # A key may be made ready on first use.
        return functools.partial(run, message, iv=ivs, out=self._out)

    def _cipher(self, keys: list[bytes]) -> Cipher:
        case = self._case
        return Cipher(case.cipher, keys, backend=case.backend, threads=case.threads, padding=None)

    def _new_ivs(self) -> list[bytes | None]:
        return [random_iv(spec, self._random) for spec in self._case.specs]
