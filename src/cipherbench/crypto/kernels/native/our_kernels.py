"""The adapters of `numba-scalar` and `numba-simd`, which call the very kernels that `Cipher` calls."""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels.compiler import ALLOCATING, ROUND_KEYS, address_of, call_at
from cipherbench.crypto.kernels.native.adapters import (
    caller,
    compile_adapter,
    keep,
    message_at,
    packed,
    record,
)
from cipherbench.crypto.kernels.simd.jobs import BYTE, FAILED, JOB, run_kernel
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, copy, pointer_to, scratch
from cipherbench.crypto.kernels.words import Array

_STATE = record("kernel", "round_keys", "word_count", "changes_keys", "schedule", "inverse", "two_keys")
_KEPT_KEYS = _STATE.itemsize
"""The array that the last key schedule made is kept after the record, in `_ROOM_FOR_AN_ARRAY` bytes."""
_ROOM_FOR_AN_ARRAY = 64
_WORD = np.dtype(np.uint32)
_RC4_STATE_SIZE = 4 * 258
_call_schedule = caller(ROUND_KEYS)


def state(
    kernel: Any,
    round_keys: Array,
    schedule: Any,
    *,
    inverse: bool,
    two_keys: bool = False,
    changes_keys: bool = False,
) -> bytes:
    """The state for a kernel under these round keys, which the caller must keep alive.

    `inverse` is the second argument of the key schedule. XTS has `two_keys`, and RC4 `changes_keys`.
    """
    fields = packed(
        _STATE,
        kernel=address_of(kernel),
        round_keys=round_keys.ctypes.data,
        word_count=len(round_keys),
        changes_keys=changes_keys,
        schedule=address_of(schedule),
        inverse=inverse,
        two_keys=two_keys,
    )
    return fields + bytes(_ROOM_FOR_AN_ARRAY)


def _without_tag(address: int) -> bool:
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    round_keys = state.round_keys
    if state.changes_keys:
        round_keys = address_in(scratch(_RC4_STATE_SIZE))
        copy(pointer_to(round_keys, 0), pointer_to(state.round_keys, 0), _RC4_STATE_SIZE)
    iv = scratch(32)  # A kernel changes its IV, so it gets a copy.
    copy(iv, pointer_to(message.iv, 0), 16)
    keys = array_at(round_keys, state.word_count, _WORD)
    run_kernel(state.kernel, keys, message.source, message.target, message.size, iv)
    return True


def _with_tag(address: int) -> bool:
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    result_size = message.result
    call_at(state.kernel, (array_at(state.round_keys, state.word_count, _WORD), array_at(address, 1, JOB)))
    if message.result == FAILED:
        message.result = result_size
        return False
    return True


def _set_key(address: int) -> bool:
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    size = message.size // 2 if state.two_keys else message.size
    round_keys = _call_schedule(state.schedule, (array_at(message.source, size, BYTE), state.inverse != 0))
    if state.two_keys:
        encrypts = state.two_keys == 0  # That is False, but not a literal, which the call could not take.
        for_tweak = _call_schedule(state.schedule, (array_at(message.source + size, size, BYTE), encrypts))
        round_keys = np.concatenate((round_keys, for_tweak))
    keep(message.state + _KEPT_KEYS, round_keys)
    state.round_keys = address_in(round_keys)
    return True


def for_a_message(has_tag: bool) -> int:
    if has_tag:
        return compile_adapter("a native call to our authenticated kernels", _with_tag)
    return compile_adapter("a native call to our kernels", _without_tag)


def for_a_key() -> int:
    return compile_adapter("a native call to our key schedules", _set_key, ALLOCATING)
