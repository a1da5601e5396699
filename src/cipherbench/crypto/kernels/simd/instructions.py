"""Instructions that generic vectors cannot express, on x86 and on Arm, and whether the processor has them."""

from typing import Any

from llvmlite import binding, ir
from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import target
from cipherbench.crypto.kernels.simd.vectors import REGISTER, by_parts, call, llvm_vector, repeated

_ARCHITECTURE, _PROCESSOR, _FEATURES = target()
_X86, _ARM = _ARCHITECTURE == "x86_64", _ARCHITECTURE in ("aarch64", "arm64")

# On Arm, LLVM may list them as "crypto". It may list nothing for Apple's processors, which all have them.
HAS_AES = (_X86 or _ARM) and (bool({"aes", "crypto"} & _FEATURES) or _PROCESSOR.startswith("apple"))
HAS_CARRYLESS = "pclmul" in _FEATURES if _X86 else HAS_AES
HAS_GATE = "avx512f" in _FEATURES
HAS_IFMA = "avx512ifma" in _FEATURES

AES_WIDTH = REGISTER if "vaes" in _FEATURES else 16
CARRYLESS_WIDTH = REGISTER if "vpclmulqdq" in _FEATURES else 16
"""The bytes that one instruction works on."""
AES_NAME = "Armv8 AES" if _ARM else "VAES" if AES_WIDTH > 16 else "AES-NI"
CARRYLESS_NAME = "PMULL" if _ARM else "VPCLMULQDQ" if CARRYLESS_WIDTH > 16 else "PCLMULQDQ"


def _for_width(name: str, vector: Any) -> str:
    return name if vector.type.count == 2 else f"{name}.{64 * vector.type.count}"


def _x86_round(builder: Any, state: Any, key: Any, decrypt: bool, last: bool) -> Any:
    name = f"llvm.x86.aesni.aes{'dec' if decrypt else 'enc'}{'last' if last else ''}"
    return call(builder, _for_width(name, state), state, key)


def _arm_round(builder: Any, state: Any, key: Any, decrypt: bool, last: bool) -> Any:
    # Arm adds its key first. It is given zero, and in unrolled rounds LLVM moves the XOR into its place.
    as_bytes = builder.bitcast(state, llvm_vector(16, 1))
    zero = ir.Constant(as_bytes.type, None)
    as_bytes = call(builder, f"llvm.aarch64.crypto.{'aesd' if decrypt else 'aese'}", as_bytes, zero)
    if not last:
        as_bytes = call(builder, f"llvm.aarch64.crypto.{'aesimc' if decrypt else 'aesmc'}", as_bytes)
    return builder.bitcast(builder.xor(as_bytes, builder.bitcast(key, as_bytes.type)), state.type)


def _round(decrypt: bool, last: bool) -> Any:
    """One round of AES on every block, which ends by adding the key, as x86 does. A short key is repeated."""
    one_register: Any = _x86_round if _X86 else _arm_round

    @intrinsic
    def aes_round(_: Any, state: Any, key: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = args[0], repeated(builder, args[1], args[0].type.count)
            return by_parts(
                builder, AES_WIDTH, lambda *x: one_register(builder, *x, decrypt, last), *operands
            )

        return state(state, key), build

    return aes_round


forward_round = _round(decrypt=False, last=False)
last_forward_round = _round(decrypt=False, last=True)
inverse_round = _round(decrypt=True, last=False)
last_inverse_round = _round(decrypt=True, last=True)


@intrinsic(prefer_literal=True)
def carryless(_: Any, a: Any, half_of_a: Any, b: Any, half_of_b: Any) -> Any:
    """In each block, the product over GF(2) of a half of `a` and a half of `b`. Half 0 is the low one."""
    halves = half_of_a.literal_value, half_of_b.literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def one_register(*pair: Any) -> Any:
            if _X86:
                choice = ir.IntType(8)(halves[0] | halves[1] << 4)
                return call(builder, _for_width("llvm.x86.pclmulqdq", pair[0]), *pair, choice)
            factors = map(builder.extract_element, pair, map(ir.IntType(32), halves))
            product = call(builder, "llvm.aarch64.neon.pmull64", *factors, result=llvm_vector(16, 1))
            return builder.bitcast(product, pair[0].type)

        operands = args[0], repeated(builder, args[2], args[0].type.count)
        return by_parts(builder, CARRYLESS_WIDTH, one_register, *operands)

    return a(a, half_of_a, b, half_of_b), build


def _fused(name: str) -> Any:
    @intrinsic
    def multiply_add(_: Any, total: Any, a: Any, b: Any) -> Any:
        return a(a, a, a), lambda context, builder, signature, args: call(builder, name, *args)

    return multiply_add


# AVX-512 IFMA: `(total, a, b)` adds the low or the high 52 bits of the product of two 52-bit lanes.
add_low_product = _fused("llvm.x86.avx512.vpmadd52l.uq.512")
add_high_product = _fused("llvm.x86.avx512.vpmadd52h.uq.512")


@intrinsic(prefer_literal=True)
def gate(_: Any, function: Any, a: Any, b: Any, c: Any) -> Any:
    """`vpternlog` of AVX-512: each bit of the result is bit 4a + 2b + c of the constant `function`.

    LLVM finds that instruction by itself for two operations in a row, such as `a ^ b ^ c`. Given a whole
    circuit it regroups the operations first, and most gates are lost. The vectors are one register.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = llvm_vector(64, 4)  # With 32-bit lanes, the instruction can itself load a word and repeat it.
        operands = [builder.bitcast(vector, words) for vector in args[1:]]
        result = call(
            builder, "llvm.x86.avx512.pternlog.d.512", *operands, words.element(function.literal_value)
        )
        return builder.bitcast(result, args[1].type)

    return a(function, a, b, c), build


@intrinsic
def as_it_is(_: Any, vector: Any) -> Any:
    """No instruction, but on x86 LLVM forgets how the value came about, and so cannot rewrite it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def one_register(value: Any) -> Any:
            return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=v,0", [value], False)

        if not _X86:
            return args[0]
        binding.initialize_native_asmparser()
        return by_parts(builder, REGISTER, one_register, args[0])

    return vector(vector), build
