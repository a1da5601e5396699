"""Vectors for Numba, on LLVM's generic vector type.

Lanes have 64 bits, unless `as_lanes` says otherwise. `^ & | ~ + - * << >>` work lane by lane, and an integer
or a shorter vector on the right is repeated. A vector may be wider than the processor's registers: LLVM then
keeps it in several, which is how a kernel has many blocks in flight. Sizes are in bytes, and are constants.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cipherbench.crypto.kernels.compiler import target

Vector = Any

_FEATURES = target()[2]
REGISTER = 64 if "avx512f" in _FEATURES else 32 if "avx2" in _FEATURES else 16
"""The bytes in one of the processor's vector registers."""


def llvm_vector(size: int, lane_size: int = 8) -> Any:
    return ir.VectorType(ir.IntType(8 * lane_size), size // lane_size)


class VectorType(types.Type):
    def __init__(self, size: int, lane_size: int = 8) -> None:
        self.size, self.lane_size = size, lane_size
        super().__init__(f"Vector{size}by{lane_size}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, llvm_vector(vector.size, vector.lane_size))


def shuffle(builder: Any, first: Any, lanes: Iterable[int], second: Any = None) -> Any:
    """For intrinsics: the given lanes of `first` followed by `second`."""
    order = list(lanes)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, first if second is None else second, mask)


def concatenate(builder: Any, parts: list[Any]) -> Any:
    """For intrinsics: one vector from a power of two of shorter ones. LLVM leaves each in its register."""
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [
            shuffle(builder, low, lanes, high) for low, high in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def by_parts(builder: Any, width: int, operation: Callable[..., Any], *vectors: Any) -> Any:
    """For intrinsics: apply an instruction that takes `width` bytes to each such part of wider vectors."""
    kind = vectors[0].type
    step = min(kind.count, 8 * width // kind.element.width)
    parts = (range(first, first + step) for first in range(0, kind.count, step))
    return concatenate(
        builder, [operation(*(shuffle(builder, vector, lanes) for vector in vectors)) for lanes in parts]
    )


def repeated(builder: Any, vector: Any, count: int) -> Any:
    """For intrinsics: `count` lanes, which go round those of `vector`."""
    own = vector.type.count
    return vector if own == count else shuffle(builder, vector, (i % own for i in range(count)))


def call(builder: Any, name: str, *args: Any, result: Any = None) -> Any:
    """For intrinsics: one of LLVM's own. Unless it is given, the result's type is the first argument's."""
    signature = ir.FunctionType(result or args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _fill(builder: Any, lanes: list[Any], size: int) -> Any:
    """A vector of `size` bytes that repeats the given integers."""
    unit = ir.Constant(ir.VectorType(lanes[0].type, len(lanes)), None)
    for index, value in enumerate(lanes):
        unit = builder.insert_element(unit, value, ir.IntType(32)(index))
    count = 8 * size // lanes[0].type.width
    return builder.bitcast(shuffle(builder, unit, (i % len(lanes) for i in range(count))), llvm_vector(size))


def _right_operand(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, operand = signature.args
    if isinstance(operand, VectorType):
        return repeated(builder, args[1], args[0].type.count)
    value = context.cast(builder, args[1], operand, types.Integer.from_bitwidth(8 * vector.lane_size, False))
    return builder.bitcast(_fill(builder, [value], vector.size), args[0].type)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def _type(_: Any) -> Any:
        def result_type(left: Any, right: Any) -> Any:
            if not isinstance(left, VectorType):
                return None
            shorter = isinstance(right, VectorType) and right.size <= left.size
            fits = right.lane_size == left.lane_size if shorter else isinstance(right, types.Integer)
            return left if fits else None

        return result_type

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Integer)
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], _right_operand(context, builder, signature, args))


_define(operator.xor, "xor")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


@type_callable(operator.invert)
def _type_invert(_: Any) -> Any:
    return lambda vector: vector if isinstance(vector, VectorType) else None


@lower_builtin(operator.invert, VectorType)
def _lower_invert(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.not_(args[0])


def _rotation(funnel_shift: str) -> Any:
    @intrinsic
    def rotate(_: Any, vector: Any, bits: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = args[0].type
            name = f"llvm.{funnel_shift}.v{kind.count}i{kind.element.width}"
            return call(builder, name, args[0], args[0], _right_operand(context, builder, signature, args))

        return vector(vector, bits), build

    return rotate


# Each lane by an integer, or by the same lane of another vector, modulo the lane's width.
rotate_left, rotate_right = _rotation("fshl"), _rotation("fshr")


@intrinsic(prefer_literal=True)
def as_lanes(_: Any, vector: Any, lane_size: Any) -> Any:
    """The same bytes, as lanes of another size."""
    kind = llvm_vector(vector.size, lane_size.literal_value)
    return (
        VectorType(vector.size, lane_size.literal_value)(vector, lane_size),
        lambda context, builder, signature, args: builder.bitcast(args[0], kind),
    )


def _at(builder: Any, pointer: Any, offset: Any, pointee: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset], inbounds=True), pointee.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, pointer: Any, offset: Any, size: Any) -> Any:
    """The `size` bytes at `offset` from a pointer, aligned or not."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_at(builder, args[0], args[1], llvm_vector(size.literal_value)), align=1)

    return VectorType(size.literal_value)(pointer, types.intp, size), build


@intrinsic
def store(_: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _at(builder, args[0], args[1], args[2].type), align=1)

    return types.void(pointer, types.intp, vector), build


def _registers(builder: Any, pointer: Any, offset: Any, size: int) -> Iterator[tuple[Any, range]]:
    """The address and the lanes of each register of a vector, with a fence between the accesses."""
    width = min(size, REGISTER)
    for start in range(0, size, width):
        if start:
            builder.fence("seq_cst", "singlethread")  # It binds only the compiler, and is no instruction.
        address = _at(builder, pointer, builder.add(offset, offset.type(start)), llvm_vector(width))
        yield address, range(start // 8, (start + width) // 8)


@intrinsic(prefer_literal=True)
def load_in_order(_: Any, pointer: Any, offset: Any, size: Any) -> Any:
    """Like `load`, by rising addresses. LLVM's own order throws the processor's prefetching off the track."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _registers(builder, args[0], args[1], size.literal_value)
        return concatenate(builder, [builder.load(address, align=1) for address, _ in places])

    return VectorType(size.literal_value)(pointer, types.intp, size), build


@intrinsic
def store_in_order(_: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        whole = builder.bitcast(args[2], llvm_vector(vector.size))
        for address, lanes in _registers(builder, args[0], args[1], vector.size):
            builder.store(shuffle(builder, whole, lanes), address, align=1)

    return types.void(pointer, types.intp, vector), build


@intrinsic(prefer_literal=True)
def repeat(_: Any, unit: Any, size: Any) -> Any:
    """A vector filled with copies of a shorter vector, an integer or a tuple of integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(unit, VectorType):
            return repeated(builder, args[0], size.literal_value // 8)
        if isinstance(unit, types.Integer):
            return _fill(builder, [args[0]], size.literal_value)
        return _fill(
            builder, [builder.extract_value(args[0], i) for i in range(len(unit))], size.literal_value
        )

    return VectorType(size.literal_value)(unit, size), build


@intrinsic(prefer_literal=True)
def block_numbers(_: Any, block_size: Any, size: Any) -> Any:
    """0, 1, 2, ... in the first lane of each block, and 0 in its other lanes."""
    lanes = block_size.literal_value // 8
    numbers = [0 if i % lanes else i // lanes for i in range(size.literal_value // 8)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(llvm_vector(size.literal_value), numbers)

    return VectorType(size.literal_value)(block_size, size), build


@intrinsic(prefer_literal=True)
def reverse_bytes(_: Any, vector: Any, block_size: Any) -> Any:
    """Reverse the bytes within each block, which changes its endianness."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = (i ^ (block_size.literal_value - 1) for i in range(vector.size))
        as_bytes = builder.bitcast(args[0], llvm_vector(vector.size, 1))
        return builder.bitcast(shuffle(builder, as_bytes, order), args[0].type)

    return vector(vector, block_size), build


@intrinsic(prefer_literal=True)
def resize(_: Any, vector: Any, size: Any) -> Any:
    """The first `size` bytes, with zeros where the vector has none."""
    count = vector.size // vector.lane_size
    lanes = [min(i, count) for i in range(size.literal_value // vector.lane_size)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return shuffle(builder, args[0], lanes, ir.Constant(args[0].type, None))

    return VectorType(size.literal_value, vector.lane_size)(vector, size), build


@intrinsic(prefer_literal=True)
def split(_: Any, vector: Any, size: Any) -> Any:
    """A tuple of the parts of `size` bytes."""
    step = size.literal_value // vector.lane_size
    result = types.UniTuple(
        VectorType(size.literal_value, vector.lane_size), vector.size // size.literal_value
    )

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [shuffle(builder, args[0], range(n * step, (n + 1) * step)) for n in range(len(result))]
        return context.make_tuple(builder, result, parts)

    return result(vector, size), build


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """One 64-bit lane, as an integer."""
    return types.uint64(vector, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Any:
    """Of the 64-bit lanes, as an integer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.add.v{args[0].type.count}i64"
        return call(builder, name, args[0], result=ir.IntType(64))

    return types.uint64(vector), build


@intrinsic
def xor_of_blocks(_: Any, vector: Any) -> Any:
    """The XOR of all parts of 16 bytes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        while (half := total.type.count // 2) > 1:
            total = builder.xor(*(shuffle(builder, total, range(at, at + half)) for at in (0, half)))
        return total

    return VectorType(16)(vector), build


@intrinsic(prefer_literal=True)
def gather(_: Any, pointer: Any, gap: Any, part: Any, size: Any) -> Any:
    """A vector of `size` bytes, from parts of `part` bytes that start `gap` bytes apart."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offsets = (
            args[1].type(n * gap.literal_value) for n in range(size.literal_value // part.literal_value)
        )
        places = (_at(builder, args[0], offset, llvm_vector(part.literal_value)) for offset in offsets)
        return concatenate(builder, [builder.load(place, align=1) for place in places])

    return VectorType(size.literal_value)(pointer, gap, part, size), build
