"""The block-at-a-time kernels: each algorithm in each mode, compiled when it is first asked for."""

import functools
from types import ModuleType

from cipherbench.kernels import aes, des
from cipherbench.kernels.compiler import Kernel, Schedule, compile_kernel, compile_schedule
from cipherbench.kernels.modes import MODES

FAMILIES: dict[str, ModuleType] = {"aes": aes, "des": des}
"""Each module has `BLOCK_SIZE`, `expand_key`, `encrypt_block` and `decrypt_block`."""


@functools.cache
def schedule(family: str) -> Schedule:
    return compile_schedule(f"{family} key schedule", FAMILIES[family].expand_key)


@functools.cache
def kernel(family: str, mode: str, decrypt: bool) -> Kernel:
    module = FAMILIES[family]
    transform = module.decrypt_block if decrypt else module.encrypt_block
    name = f"scalar {family}-{mode} {transform.__name__}"
    return compile_kernel(name, MODES[mode](transform, module.BLOCK_SIZE))
