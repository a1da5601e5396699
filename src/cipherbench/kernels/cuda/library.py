"""What the GPU kernels are made of: each algorithm in each mode. Nothing here needs CUDA to be installed."""

import functools
from types import ModuleType
from typing import NamedTuple

from cipherbench.kernels import scalar
from cipherbench.kernels.cuda import aes, des
from cipherbench.kernels.cuda.modes import MODES, VectorFunction
from cipherbench.kernels.words import Array

FAMILIES: dict[str, ModuleType] = {"aes": aes, "des": des}
"""Each module has `ENCRYPT` and `DECRYPT`, which are `BankedCipher`s."""


class Parts(NamedTuple):
    name: str
    table: Array
    process: VectorFunction


@functools.cache
def parts(family: str, mode: str, decrypt: bool) -> Parts:
    module = FAMILIES[family]
    table, transform = module.DECRYPT if decrypt else module.ENCRYPT
    process = MODES[mode](transform, scalar.algorithm(family).BLOCK_SIZE)
    return Parts(f"{family}_{mode}_{transform.__name__}", table, process)
