"""The block-at-a-time kernels: each algorithm in each mode, compiled when it is first asked for."""

import functools
import importlib
from types import ModuleType

from cipherbench.crypto.kernels.compiler import Kernel, Schedule, compile_kernel, compile_schedule
from cipherbench.crypto.kernels.modes import DECRYPTING, MODES, BlockFunction


def algorithm(family: str) -> ModuleType:
    """The module of that name, which computes its tables when it is first imported.

    Each has `expand_key`. A block cipher has `BLOCK_SIZE`, `encrypt_block` and `decrypt_block`, and a stream
    cipher has `apply_keystream`.
    """
    return importlib.import_module(f"{__package__}.{family}")


@functools.cache
def schedule(family: str) -> Schedule:
    return compile_schedule(f"{family} key schedule", algorithm(family).expand_key)


@functools.cache
def kernel(family: str, mode: str, decrypt: bool) -> Kernel:
    module = algorithm(family)
    if mode not in MODES:
        return compile_kernel(f"scalar {family}", module.apply_keystream, module.__name__)
    transform = module.decrypt_block if decrypt and mode in ("ecb", "cbc") else module.encrypt_block
    return _compile(transform, module.BLOCK_SIZE, mode, decrypt and mode in DECRYPTING)


@functools.cache
def _compile(transform: BlockFunction, block_size: int, mode: str, decrypting: bool) -> Kernel:
    """Where two directions or two ciphers differ only in their round keys, they share a kernel."""
    family = transform.__module__.rpartition(".")[2]
    name = f"scalar {family}-{mode} {'decrypt_block' if decrypting else transform.__name__}"
    loop = (DECRYPTING if decrypting else MODES)[mode](transform, block_size)
    return compile_kernel(name.removesuffix("_block"), loop, __name__, transform.__module__)
