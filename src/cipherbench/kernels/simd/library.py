"""The vector kernels: each algorithm in each mode, compiled when it is first asked for."""

import functools
from types import ModuleType

from cipherbench.kernels import scalar
from cipherbench.kernels.compiler import Kernel, Schedule, compile_kernel, compile_schedule
from cipherbench.kernels.simd import aes, aes_instructions, des
from cipherbench.kernels.simd.modes import MODES, Batched

_VECTORISED: dict[str, ModuleType] = {"des": des} | ({"aes": aes} if aes_instructions.AVAILABLE else {})
"""Each module has `TECHNIQUE`, `expand_key` and `batched`."""

PATHS = {"aes": "lookup tables, for want of AES instructions"} | {
    family: module.TECHNIQUE for family, module in _VECTORISED.items()
}
"""What runs for each algorithm, given the features that Numba is compiling for."""


@functools.cache
def schedule(family: str) -> Schedule:
    if family not in _VECTORISED:
        return scalar.schedule(family)
    return compile_schedule(f"simd {family} key schedule", _VECTORISED[family].expand_key)


@functools.cache
def kernel(family: str, key_size: int, mode: str, decrypt: bool) -> Kernel:
    if family not in _VECTORISED:
        return scalar.kernel(family, mode, decrypt)
    return _compile(_VECTORISED[family].batched(key_size, decrypt), mode)


@functools.cache
def _compile(cipher: Batched, mode: str) -> Kernel:
    return compile_kernel(f"simd {cipher.name} {mode}", MODES[mode](cipher))
