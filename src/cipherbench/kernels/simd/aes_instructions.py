"""One round of AES on every block of a vector, by the instructions of x86 (AES-NI, VAES) or Arm.

Each function takes a state and a round key, and ends by adding the key, as x86 does.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from cipherbench.kernels.compiler import target
from cipherbench.kernels.simd.vectors import REGISTER, llvm_vector, shuffle

_ARCHITECTURE, _PROCESSOR, _FEATURES = target()
# On Arm, LLVM may list them as "crypto". It may list nothing for Apple's processors, which all have them.
_LISTED = bool({"aes", "crypto"} & _FEATURES) or _PROCESSOR.startswith("apple")
AVAILABLE = _LISTED and _ARCHITECTURE in ("x86_64", "aarch64", "arm64")
WIDTH = REGISTER if "vaes" in _FEATURES else 16
"""The bytes that one instruction works on."""
NAME = "Armv8 AES" if _ARCHITECTURE != "x86_64" else "VAES" if WIDTH > 16 else "AES-NI"


def _call(builder: Any, name: str, *args: Any) -> Any:
    signature = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _x86_round(builder: Any, state: Any, key: Any, decrypt: bool, last: bool) -> Any:
    name = f"llvm.x86.aesni.aes{'dec' if decrypt else 'enc'}{'last' if last else ''}"
    return _call(builder, name if WIDTH == 16 else f"{name}.{8 * WIDTH}", state, key)


def _arm_round(builder: Any, state: Any, key: Any, decrypt: bool, last: bool) -> Any:
    # Arm adds its key first. It is given zero, and in unrolled rounds LLVM moves the XOR into its place.
    as_bytes = builder.bitcast(state, llvm_vector(16, 1))
    zero = ir.Constant(as_bytes.type, None)
    as_bytes = _call(builder, f"llvm.aarch64.crypto.{'aesd' if decrypt else 'aese'}", as_bytes, zero)
    if not last:
        as_bytes = _call(builder, f"llvm.aarch64.crypto.{'aesimc' if decrypt else 'aesmc'}", as_bytes)
    return builder.bitcast(builder.xor(as_bytes, builder.bitcast(key, as_bytes.type)), state.type)


def _round(decrypt: bool, last: bool) -> Any:
    one_register = _x86_round if _ARCHITECTURE == "x86_64" else _arm_round

    def apply(builder: Any, state: Any, key: Any) -> Any:
        """Halve the vector until a part fits one instruction. LLVM removes the cutting and joining."""
        lanes = state.type.count
        if 8 * lanes == WIDTH:
            return one_register(builder, state, key, decrypt, last)
        low, high = (
            apply(builder, shuffle(builder, state, half), shuffle(builder, key, half))
            for half in (range(lanes // 2), range(lanes // 2, lanes))
        )
        return shuffle(builder, low, range(lanes), high)

    @intrinsic
    def aes_round(_: Any, state: Any, key: Any) -> Any:
        return state(state, state), lambda context, builder, signature, args: apply(builder, *args)

    return aes_round


forward_round = _round(decrypt=False, last=False)
last_forward_round = _round(decrypt=False, last=True)
inverse_round = _round(decrypt=True, last=False)
last_inverse_round = _round(decrypt=True, last=True)
