"""What it takes to write an adapter, which makes one implementation's calls for one message.

An adapter is `adapter(address) -> bool`. It finds its arguments in the `MESSAGE` at that address, and returns
whether it succeeded. A wrong tag is a failure. An adapter that sets a key takes the same record, with the key
as its source.

Compiled code is kept on disk, so it cannot hold the address of a library's function, which differs in each
process. Such addresses lie in the adapter's *state*, together with the ready key.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import (
    BARE,
    READABLE,
    WRITABLE,
    address_of,
    compile_function,
    inline,
)
from cipherbench.crypto.kernels.simd.jobs import JOB
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, scratch


def record(*names: str) -> np.dtype[Any]:
    """The type of a record whose fields are all numbers or addresses, of 64 bits."""
    return np.dtype([(name, np.int64) for name in names])


def packed(kind: np.dtype[Any], **fields: int) -> bytes:
    """The bytes of one such record. A field that is not given is 0."""
    return np.array(tuple(fields.get(name, 0) for name in kind.names or ()), kind).tobytes()


MESSAGE = record(*(JOB.names or ()), "state", "changing", "last_value")
"""One message. `source`, `target`, `iv`, `aad` and `state` are addresses.

`size`, `result` and `aad_size` are the lengths of the source, the target and the associated data. The first
fields are those of a job of `numba-simd`, whose kernels thus take the record as it is. The last two are for
`loop.py`.
"""
MESSAGE_SIZE = MESSAGE.itemsize
ADAPTER = types.intp(types.intp)
"""The answer is widened to a word. It comes back through memory, where a byte can cost a nanosecond more."""


@inline
def message_at(address: int) -> Any:
    return array_at(address, 1, MESSAGE)[0]


def compile_adapter(name: str, adapter: Callable[[int], bool], options: dict[str, bool] = BARE) -> int:
    """Compile an adapter, or load it from the cache, and return its address."""
    return _compiled(name, adapter, tuple(options.items()))


@functools.cache
def _compiled(name: str, adapter: Callable[[int], bool], options: tuple[tuple[str, bool], ...]) -> int:
    # Numba itself notices a change in the adapter's own file, which may lie outside the kernels' folder.
    return address_of(compile_function(name, adapter, ADAPTER, [__name__], dict(options)))


@intrinsic
def call_c(_: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of integers and addresses, and return its `int`.

    On every 64-bit system an integer argument takes a whole register, so no prototype is needed.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            context.cast(builder, value, kind, types.int64)
            for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), arguments.types, strict=True)
        ]
        prototype = ir.FunctionType(ir.IntType(32), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values)

    return types.int32(types.intp, arguments), build


def caller(result_type: Any) -> Any:
    """Make `call(address, arguments)`, for functions that Numba has compiled to return this type."""

    @intrinsic
    def call(_: Any, address: Any, arguments: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            convention = context.call_conv
            prototype = convention.get_function_type(result_type, arguments.types)
            callee = builder.inttoptr(args[0], prototype.as_pointer())
            values = cgutils.unpack_tuple(builder, args[1])
            status, result = convention.call_function(builder, callee, result_type, arguments.types, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return result_type(types.intp, arguments), build

    return call


call_adapter = caller(ADAPTER.return_type)


@intrinsic
def keep(_: Any, address: Any, value: Any) -> Any:
    """Store any of Numba's values at an address, and release the one that was there. Zeros stand for none.

    That is how an adapter keeps the round keys that a key schedule has allocated, without copying them.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = builder.inttoptr(args[0], args[1].type.as_pointer())
        earlier = builder.load(place)
        context.nrt.incref(builder, value, args[1])
        builder.store(args[1], place)
        context.nrt.decref(builder, value, earlier)

    return types.void(types.intp, value), build


@inline
def call_on_message(adapter: int, state: int, iv: int, spans: Any) -> bool:
    """One message. `spans` has the address and length of its source, its target and its associated data."""
    address = address_in(scratch(MESSAGE_SIZE))
    message = message_at(address)
    message.state, message.iv = state, iv
    (message.source, message.size), (message.target, message.result), (message.aad, message.aad_size) = spans
    return call_adapter(adapter, (address,)) != 0


def _one_message(adapter: int, state: int, source: Any, target: Any, iv: Any, aad: Any) -> bool:
    spans = (address_in(source), len(source)), (address_in(target), len(target)), (address_in(aad), len(aad))
    return call_on_message(adapter, state, address_in(iv), spans)


@functools.cache
def from_python() -> Callable[..., bool]:
    """`call(adapter, state, source, target, iv, aad)` takes one message from Python through an adapter."""
    signature = types.boolean(types.intp, types.intp, READABLE, WRITABLE, READABLE, READABLE)
    return compile_function("one call to a C library", _one_message, signature, [__name__])
