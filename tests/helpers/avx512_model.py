"""Importing this first makes the kernels take their AVX-512 paths on a processor without it.

LLVM splits generic vectors into what the processor has. The few instructions that the kernels ask for by name
are replaced here, after the operations in Intel's manual.
"""

import functools
import hashlib
from pathlib import Path

from llvmlite import ir
from numba.core import cgutils

from cipherbench.crypto.kernels import compiler

architecture, _, features = compiler.target()
# The name goes into each kernel's digest, apart from the real kernels and from an older model's.
name = f"model {hashlib.sha256(Path(__file__).read_bytes()).hexdigest()}"
MODELLED = {"avx512f", "avx512ifma", "avx512vbmi", "gfni", "vaes", "vpclmulqdq"}
compiler.target = lambda: (architecture, name, features | MODELLED)

from cipherbench.crypto.kernels.simd import vectors  # noqa: E402

real_call = vectors.call


def ternary_logic(builder, a, b, c, function):
    result = ir.Constant(a.type, None)
    for row in (row for row in range(8) if function.constant >> row & 1):
        literals = (x if row & bit else builder.not_(x) for x, bit in ((a, 4), (b, 2), (c, 1)))
        result = builder.or_(result, functools.reduce(builder.and_, literals))
    return result


def affine_transform(builder, x, matrices, constant):
    """Bit i of each byte is the parity of its bits under byte 7 - i of the matrix in the same 64 bits."""
    result = ir.Constant(x.type, constant.constant)
    for i in range(8):
        rows = vectors.shuffle(builder, matrices, (lane // 8 * 8 + 7 - i for lane in range(64)))
        count = real_call(builder, "llvm.ctpop.v64i8", builder.and_(x, rows))
        parity = builder.and_(count, ir.Constant(x.type, 1))
        result = builder.xor(result, builder.shl(parity, ir.Constant(x.type, i)))
    return result


def multiply_add(builder, high, total, a, b):
    wide, mask = ir.VectorType(ir.IntType(128), 8), (1 << 52) - 1
    product = builder.mul(*(builder.zext(builder.and_(x, ir.Constant(x.type, mask)), wide) for x in (a, b)))
    part = builder.trunc(builder.lshr(product, ir.Constant(wide, 52 * high)), total.type)
    return builder.add(total, builder.and_(part, ir.Constant(total.type, mask)))


def call(builder, name, *args, **result):
    if (".aesni." in name or ".pclmulqdq" in name) and name.endswith((".256", ".512")):
        return vectors.by_parts(
            builder, 16, lambda *pair: real_call(builder, name[:-4], *pair, *args[2:]), *args[:2]
        )
    if "vpmadd52" in name:
        return multiply_add(builder, "52h" in name, *args)
    model = ternary_logic if "pternlog" in name else affine_transform if "gf2p8affineqb" in name else None
    return model(builder, *args) if model else real_call(builder, name, *args, **result)


def permute(builder, indices, low, high, mask):
    """`vpermi2b` under a mask: the low seven bits of an index choose among the bytes of two vectors."""
    byte = ir.IntType(8)
    table, result = (cgutils.alloca_once(builder, indices.type, size=2) for _ in range(2))
    builder.store(low, table)
    builder.store(high, builder.gep(table, [cgutils.int32_t(1)]))
    builder.store(builder.and_(indices, ir.Constant(indices.type, 0x7F)), result)
    entries, lanes = (builder.bitcast(each, byte.as_pointer()) for each in (table, result))
    count = builder.asm(
        ir.FunctionType(cgutils.intp_t, [cgutils.intp_t]), "", "=r,0", [cgutils.intp_t(64)], False
    )
    with cgutils.for_range(builder, count) as loop:  # A count that LLVM knew would be unrolled, slowly.
        lane = builder.gep(lanes, [loop.index])
        builder.store(builder.load(builder.gep(entries, [builder.load(lane)])), lane)
    return builder.select(mask, builder.load(result), indices)


vectors.call = call

from cipherbench.crypto.kernels.simd import blowfish_planes, instructions  # noqa: E402

blowfish_planes._permute = permute
instructions.REGISTER = 16  # For `as_it_is`, which must name a register that the processor has.
