"""The vector kernels: each algorithm in each mode, compiled when it is first asked for."""

import functools
import importlib
from types import ModuleType

from cipherbench.crypto.kernels import modes as scalar_modes
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.compiler import Kernel, Schedule, compile_kernel, compile_schedule, target
from cipherbench.crypto.kernels.simd.instructions import HAS_AES, HAS_CARRYLESS
from cipherbench.crypto.kernels.simd.jobs import Sealing, compile_sealing
from cipherbench.crypto.kernels.simd.modes import MODES, Batched, by_length

BLOCK_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6")
SEALING = {"gcm": HAS_AES and HAS_CARRYLESS, "chacha20_poly1305": True, "aegis": HAS_AES}
"""The authenticated ciphers, and whether the processor has the instructions that each needs."""
FAMILIES = (*BLOCK_FAMILIES, "chacha20", *SEALING)


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


def _vectorised(family: str) -> ModuleType | None:
    """Each module has `TECHNIQUE`, `expand_key`, and one of `batched`, `apply_keystream` and `sealing`."""
    if (family == "aes" and not HAS_AES) or not SEALING.get(family, True):
        return None
    if family == "blowfish" and {"avx512vbmi", "gfni"} <= target()[2]:
        family = "blowfish_planes"
    return _module(family.removeprefix("triple_"))


def technique(family: str) -> str:
    """What runs, given the features that Numba is compiling for."""
    if module := _vectorised(family):
        return module.TECHNIQUE
    return (
        "lookup tables, for want of AES instructions" if family == "aes" else "none, for want of instructions"
    )


def batch_size(family: str, key_size: int) -> int:
    """The bytes that a block cipher takes at once."""
    module = _vectorised(family)
    return module.batched(key_size, False).batch_size if module else scalar.algorithm(family).BLOCK_SIZE


@functools.cache
def schedule(family: str) -> Schedule:
    module = _vectorised(family)
    expand_key = (module or scalar.algorithm(family)).expand_key
    owner = expand_key.__module__.removeprefix(f"{scalar.__package__}.")
    if not owner.startswith("simd"):
        return scalar.schedule(owner)
    return compile_schedule(f"{owner.replace('.', ' ')} key schedule", expand_key)


@functools.cache
def kernel(family: str, key_size: int, mode: str, decrypt: bool) -> Kernel:
    module, direction = _vectorised(family), "decrypt" if decrypt else "encrypt"
    if module is None:
        return scalar.kernel(family, mode, decrypt)
    if mode == "xts":
        xts = _module(mode)
        return compile_kernel(
            f"simd aes-{4 * key_size} {direction} xts", xts.kernel(key_size // 2, decrypt), xts.__name__
        )
    if mode not in MODES:
        return compile_kernel(f"simd {family}", module.apply_keystream, module.__name__)
    if (family, mode, decrypt) == ("aes", "cbc", False):
        return compile_kernel(
            f"simd aes-{8 * key_size} encrypt cbc", module.cbc_encrypt(key_size), module.__name__
        )
    return _compile(module.batched(key_size, decrypt), mode, mode == "cbc" and not decrypt, module.__name__)


@functools.cache
def _compile(cipher: Batched, mode: str, chained: bool, module: str) -> Kernel:
    """Ciphers that differ only in their round keys share a kernel. A chain goes a block at a time."""
    loop = MODES[mode](cipher)
    if cipher.one_block:
        scalar_mode = scalar_modes.cbc_decrypt if mode == "cbc" and not chained else scalar_modes.MODES[mode]
        by_blocks = scalar_mode(cipher.one_block, cipher.block_size)
        loop = by_blocks if chained else by_length(cipher.short, by_blocks, loop)
    return compile_kernel(f"simd {cipher.name} {mode}{' chain' * chained}", loop, __name__, module)


@functools.cache
def sealing(family: str, key_size: int, decrypt: bool, degree: int = 1) -> Sealing:
    """Only AEGIS has a `degree`."""
    module = _module(family)
    name = f"simd {family}-{8 * key_size}{f'x{degree}' if degree > 1 else ''}"
    loop = (
        module.sealing(key_size, decrypt, degree) if family == "aegis" else module.sealing(key_size, decrypt)
    )
    return compile_sealing(f"{name} {'decrypt' if decrypt else 'encrypt'}", loop, module.__name__)
