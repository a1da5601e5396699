"""Detecting code that caches a result, a keystream or a key schedule.

A sample repeats one call many times. Code with a cache does its work only in the first call, so its time
would mean nothing. We therefore time a repeated call against calls on a new key, IV and message.
"""

import functools
import math
import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.cases.passes import SHORT_MESSAGE
from cipherbench.measure.inputs import Input
from cipherbench.measure.own.checks.subject import call_size, is_own, random_iv
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading, wall_clock
from cipherbench.sizes import KiB

MOST_SPEEDUP = 1.5
"""A repeated call may be this many times as fast as a call on new inputs."""
_ROUND_SECONDS = SAMPLE_SECONDS
"""For how long each round tries new inputs."""
_FEWEST_ROUNDS = 5
_MOST_ROUNDS = 30
_STEADY_SECONDS = 0.2
"""A call this long cannot owe its time to one interruption, so a single round can clear it."""
_CHANGED_BYTES = 16
_WARM_UP_CALLS = 4
_TIMERS_WITH_KEY_SCHEDULE = ("call", "setup")
_GENERATOR = np.random.default_rng()

_Prepare = Callable[[], None]
"""What is done just before a timed call, outside the timer."""
_TimeCall = Callable[[_Prepare], float]
"""Times one call, and returns the seconds."""


class CacheCheck:
    """Refuses a user's code that is fast only when a call is repeated. It does nothing for other cases.

    `sampled(loops)` takes a real sample, with whatever its key and its buffers have stored by then.
    It is None if a sample is not a single call on the `source`.
    """

    def __init__(self, case: Case, source: Input, sampled: Callable[[int], Reading] | None) -> None:
        self._case = case
        self._source = source
        self._take_sample = sampled
        self._checked_seconds = math.inf

    def after_sample(self, seconds: float) -> None:
        """Check after the first sample, and after any much faster one, since a cache may start late."""
        case = self._case
        if not is_own(case) or seconds * MOST_SPEEDUP >= self._checked_seconds:
            return
        calls = _SingleCalls(case, bytearray(self._source.reader()(0, call_size(case, self._source))))
        timers = ["cipher"]
        if case.timer.name in _TIMERS_WITH_KEY_SCHEDULE and self._take_sample:
            timers.append(case.timer.name)
        for timer in timers:
            time_repeated: _TimeCall = functools.partial(calls.time_repeated, timer)
            if timer == case.timer.name and self._take_sample:
                time_repeated = self._time_real_sample
            _require_no_speedup(case, time_repeated, functools.partial(calls.time_new, timer))
        self._checked_seconds = seconds

    def _time_real_sample(self, prepare: _Prepare) -> float:
        assert self._take_sample
        self._take_sample(1)
        prepare()
        return self._take_sample(1).seconds


def _require_no_speedup(case: Case, time_repeated: _TimeCall, time_new: _TimeCall) -> None:
    speedup = _speedup(time_repeated, time_new, prepare=lambda: None)
    if speedup <= MOST_SPEEDUP:
        return
    # Honest code also gains if the processor learns its branches, so we try again with those forgotten.
    if _speedup(time_repeated, time_new, prepare=_scramble_branch_predictor) > MOST_SPEEDUP:
        raise VerificationError(
            f"{case} is {speedup:,.1f} times as fast on a key, IV and message that it has seen as on new "
            "ones. It must not cache a result, a keystream or, where that is timed, a key schedule."
        )


def _speedup(time_repeated: _TimeCall, time_new: _TimeCall, prepare: _Prepare) -> float:
    """Return the minimum time on new inputs, divided by the median time of a repeated call.

    Noise only adds time, so taking the minimum of the one and the median of the other favours honest code.
    """
    repeated = []
    fastest_new = math.inf
    for round_number in range(1, _MOST_ROUNDS + 1):
        end = time.perf_counter() + _ROUND_SECONDS
        fastest_new = min(fastest_new, time_new(prepare))
        while time.perf_counter() < end:
            fastest_new = min(fastest_new, time_new(prepare))
        repeated.append(time_repeated(prepare))

        keeps_up = fastest_new <= MOST_SPEEDUP * min(repeated)
        if keeps_up and (round_number >= _FEWEST_ROUNDS or min(repeated) > _STEADY_SECONDS):
            break
    return fastest_new / statistics.median(repeated)


def _scramble_branch_predictor() -> None:
    """Sort a few random numbers. Calling the user's code instead might also empty the cache that we seek."""
    _GENERATOR.random(2048).sort(kind="stable")


class _SingleCalls:
    """Times single calls of a case, as the timer `cipher`, `call` or `setup` would make them.

    The message is cut to whole blocks and is not padded, so that any bytes decrypt unless there is a tag.
    """

    def __init__(self, case: Case, message: bytearray) -> None:
        self._case = case
        self._random = random.Random()  # It has no seed, because a cache may survive from an earlier run.
        self._block_size = math.lcm(*(s.algorithm.block_size for s in case.specs if s.mode.whole_blocks))
        decrypts, has_tag = case.operation == "decrypt", any(spec.mode.tag_size for spec in case.specs)
        self._needs_valid_tag = decrypts and has_tag

        whole_blocks = max(1, len(message) // self._block_size)
        del message[whole_blocks * self._block_size :]
        message = message.ljust(self._block_size)
        self._out = bytearray(case.ciphertext_size(len(message)))
        if decrypts and not has_tag:
            self._cipher(case.keys).encrypt(message, iv=case.ivs, out=message)
        self._repeated_message = message
        self._new_message = message.copy()

    def time_repeated(self, timer: str, prepare: _Prepare) -> float:
        call = self._bind(timer, self._case.keys, self._case.ivs, self._repeated_message)
        call()
        prepare()
        return wall_clock(call, 1).seconds

    def time_new(self, timer: str, prepare: _Prepare) -> float:
        # Only the start of the message changes, since honest code may be faster on one kind of data.
        count = min(_CHANGED_BYTES, len(self._new_message))
        self._new_message[:count] = self._random.randbytes(count)
        keys = [self._random.randbytes(len(key)) for key in self._case.keys]
        call = self._bind(timer, keys, self._new_ivs(), self._new_message)
        prepare()
        return wall_clock(call, 1).seconds

    def _bind(
        self, timer: str, keys: list[bytes], ivs: Sequence[bytes | None], message: bytearray
    ) -> Callable[[], object]:
        """Do all that lies outside the timer, and return the call that lies inside it."""
        operation = self._case.operation
        if timer == "setup":
            return lambda: self._cipher(keys).prepare(operation)
        data = self._valid_input(message, keys, ivs)
        if timer == "call":
            return lambda: getattr(self._cipher(keys), operation)(data, iv=ivs, aad=self._case.aad)
        method = getattr(self._cipher(keys), operation)
        self._warm_up(method, keys)
        # The arguments have the types that the timer `cipher` gives them, which are taken fastest.
        data, iv = bytes(data) if len(data) <= SHORT_MESSAGE else data, ivs[0] if len(ivs) == 1 else ivs
        aad, out = self._case.aad, self._out
        return lambda: method(data, iv=iv, aad=aad, out=out)

    def _warm_up(self, method: Callable[..., object], keys: list[bytes]) -> None:
        """Use the key on another message and IV, since its schedule may be run on first use."""
        ivs = self._new_ivs()
        message = self._random.randbytes(math.lcm(self._block_size, _CHANGED_BYTES))
        data = self._valid_input(message, keys, ivs)
        if self._needs_valid_tag:
            # Making a valid tag ran the code that encrypts, which can leave the code that decrypts cold.
            for _ in range(_WARM_UP_CALLS):
                self._decrypt_short_message()
        method(data, iv=ivs, aad=self._case.aad)

    @functools.cached_property
    def _decrypt_short_message(self) -> Callable[[], object]:
        case = self._case
        message = self._repeated_message[: math.lcm(self._block_size, KiB)]
        data = self._valid_input(message, case.keys, case.ivs)
        return functools.partial(
            self._cipher(case.keys).decrypt, data, iv=case.ivs, aad=case.aad, out=self._out
        )

    def _valid_input(self, message: Any, keys: list[bytes], ivs: Sequence[bytes | None]) -> Any:
        """Return the message itself or, if the operation checks a tag, its ciphertext."""
        if self._needs_valid_tag:
            return self._cipher(keys).encrypt(message, iv=ivs, aad=self._case.aad)
        return message

    def _cipher(self, keys: list[bytes]) -> Cipher:
        case = self._case
        return Cipher(case.cipher, keys, backend=case.backend, threads=case.threads, padding=None)

    def _new_ivs(self) -> list[bytes | None]:
        return [random_iv(spec, self._random) for spec in self._case.specs]
