"""The adapters through which the native timers call a user's Numba functions.

`crypto/kernels/native/adapters.py` says what an adapter is. The state holds nothing but the user's round
keys, as Numba represents them. These adapters are compiled in each process, and never kept on disk.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload

from cipherbench.crypto.backends.contract import Native
from cipherbench.crypto.kernels.compiler import call_at
from cipherbench.crypto.kernels.native.adapters import ADAPTER, keep, message_at
from cipherbench.crypto.kernels.simd.pointers import address_in, copy, pointer_to, scratch

_DATA = numba.typeof(np.frombuffer(b"data", np.uint8))
_BYTES = numba.typeof(b"")
_WRITABLE = types.uint8[::1]

AdapterFor = Callable[[Any], Any]
"""Takes the Numba type of the round keys, and returns the compiled adapter for one message."""


def can_be_called(function: Any, returns_buffer: bool) -> bool:
    """Whether compiled code can call a Numba function in the way that Python has just called it."""
    signatures = getattr(function, "nopython_signatures", ())
    kinds = [kind for each in signatures for kind in (each.return_type, *each.args)]
    # Numba's lists and sets that mirror a Python object cannot outlive the call that was given them.
    if not signatures or any(isinstance(kind, types.List | types.Set) for kind in kinds):
        return False
    return not returns_buffer or all(isinstance(each.return_type, types.Buffer) for each in signatures)


def native(adapter_for: AdapterFor, keys: Any, expand_key: Any, setup: bool) -> Native:
    """The way in for a step under these round keys or, with `setup`, under those that `expand_key` makes."""
    keys_type = numba.typeof(keys)
    if setup and expand_key:
        # On their way through Python, round keys may change their type: a `uint32` becomes an `int64`.
        made_type = cpu_target.typing_context.resolve_function_type(numba.typeof(expand_key), (_BYTES,), {})
        if not cpu_target.typing_context.can_convert(made_type.return_type, keys_type):
            keys_type = made_type.return_type
    context = cpu_target.target_context
    state = np.zeros(context.get_abi_sizeof(context.get_value_type(keys_type)), np.uint8)
    for_a_message = _address(adapter_for(keys_type))
    if setup:
        return Native(for_a_message, state.tobytes(), _address(_for_a_key(expand_key, keys_type)))
    _keep_from_python(state.ctypes.data, keys)
    return Native(for_a_message, state.tobytes(), owner=keys)


@functools.cache
def around_a_mode(loop_for: Callable[[Any], Any], block_size: int, has_iv: bool, keys_type: Any) -> Any:
    """The adapter for a block function. `loop_for(keys_type)` is its mode's loop, from `compiled.py`."""
    loop = loop_for(keys_type)
    loop_address = loop.library.get_pointer_to_function(loop.fndesc.llvm_func_name)
    round_keys, buffer_at = _reader_of(keys_type), _maker_of(_WRITABLE)
    state_size, iv_size = 2 * block_size, block_size if has_iv else 0

    def adapter(address: int) -> bool:
        message = message_at(address)
        state = scratch(state_size)
        copy(state, pointer_to(message.iv, 0), iv_size)
        source, target = buffer_at(message.source, message.size), buffer_at(message.target, message.size)
        call_at(
            loop_address,
            (round_keys(message.state), source, target, buffer_at(address_in(state), state_size)),
        )
        return True

    return numba.njit(ADAPTER)(adapter)


@functools.cache
def around_a_function(function: Any, iv_size: int, has_tag: bool, keys_type: Any) -> Any:
    """The adapter for a function on whole messages. That allocates its result, which is then copied."""
    round_keys, data_at, bytes_at = _reader_of(keys_type), _maker_of(_DATA), _maker_of(_BYTES)

    def without_tag(address: int) -> bool:
        message = message_at(address)
        data, iv = data_at(message.source, message.size), bytes_at(message.iv, iv_size)
        result = function(data, round_keys(message.state), iv)
        return _copy_to(message.target, message.result, _contiguous(result))

    def with_tag(address: int) -> bool:
        message = message_at(address)
        data, iv = data_at(message.source, message.size), bytes_at(message.iv, iv_size)
        result = function(data, round_keys(message.state), iv, bytes_at(message.aad, message.aad_size))
        return _copy_to(message.target, message.result, _contiguous(result))

    return numba.njit(ADAPTER)(with_tag if has_tag else without_tag)


@functools.cache
def _for_a_key(expand_key: Any, keys_type: Any) -> Any:
    expand = expand_key or numba.njit(lambda key: key)
    bytes_at = _maker_of(_BYTES)

    def adapter(address: int) -> bool:
        message = message_at(address)
        round_keys = expand(bytes_at(message.source, message.size))
        keep(message.state, round_keys)
        return True

    return numba.njit(ADAPTER, locals={"round_keys": keys_type})(adapter)


def _address(adapter: Any) -> int:
    [compiled] = adapter.overloads.values()
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@numba.njit
def _keep_from_python(address: int, keys: Any) -> None:
    keep(address, keys)


@functools.cache
def _maker_of(kind: Any) -> Any:
    """Make `buffer_at(address, size)`, which gives an array or `bytes` over memory that it does not own."""

    @intrinsic
    def buffer_at(_: Any, address: Any, size: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            buffer, one = context.make_array(kind)(context, builder), args[1].type(1)
            data = builder.inttoptr(args[0], buffer.data.type)
            context.populate_array(
                buffer, data=data, shape=[args[1]], strides=[one], itemsize=one, meminfo=None
            )
            return buffer._getvalue()

        return kind(types.intp, types.intp), build

    return buffer_at


@functools.cache
def _reader_of(kind: Any) -> Any:
    """Make `read(address)`, which gives the value that `keep` has stored there."""

    @intrinsic
    def read(_: Any, address: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = builder.load(builder.inttoptr(args[0], context.get_value_type(kind).as_pointer()))
            return _uncounted(context, builder, kind, value)

        return kind(types.intp), build

    return read


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value with its arrays cut loose from their owners, so that no call pays for counting references."""
    if isinstance(kind, types.Buffer):
        buffer = context.make_array(kind)(context, builder, value)
        buffer.meminfo = cgutils.get_null_value(buffer.meminfo.type)
        buffer.parent = cgutils.get_null_value(buffer.parent.type)
        return buffer._getvalue()
    if isinstance(kind, types.BaseTuple):
        items = zip(kind.types, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return context.make_tuple(builder, kind, [_uncounted(context, builder, *item) for item in items])
    context.nrt.incref(builder, kind, value)
    return value


def _contiguous(result: Any) -> Any:
    raise NotImplementedError("Only compiled code calls this.")


@overload(_contiguous, strict=False)
def _choose_contiguous(result: Any) -> Any:
    if isinstance(result, types.Array) and result.layout == "A":
        return lambda result: np.ascontiguousarray(result)
    return lambda result: result


@intrinsic
def _copy_to(_: Any, target: Any, size: Any, result: Any) -> Any:
    """Copy a buffer's bytes to an address, and return True, unless it has not exactly `size` of them."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        buffer = context.make_array(result)(context, builder, args[2])
        fits = builder.icmp_signed("==", builder.mul(buffer.nitems, buffer.itemsize), args[1])
        with builder.if_then(fits, likely=True):
            cgutils.raw_memcpy(builder, builder.inttoptr(args[0], cgutils.voidptr_t), buffer.data, args[1], 1)
        return fits

    return types.boolean(types.intp, types.intp, result), build
