"""What the GPU kernels are made of: each algorithm in each mode. Nothing here needs CUDA to be installed."""

import functools
import importlib
from typing import NamedTuple

from cipherbench.kernels import scalar
from cipherbench.kernels.cuda.banks import Table
from cipherbench.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.kernels.cuda.modes import MODES, PieceFunction, in_turn, side_by_side


class Parts(NamedTuple):
    name: str
    table: Table
    process: PieceFunction
    piece_size: int
    """The bytes that a thread takes at a time."""


@functools.cache
def parts(family: str, mode: str, decrypt: bool) -> Parts:
    """A family's module has `ENCRYPT` and `DECRYPT`, which are `GpuCipher`s."""
    module = importlib.import_module(f"{__package__}.{family}")
    transform, table, many_keys = module.DECRYPT if decrypt else module.ENCRYPT
    block_size = scalar.algorithm(family).BLOCK_SIZE
    process = MODES[mode](transform, block_size)
    if block_size < VECTOR_SIZE:
        process = in_turn(process) if many_keys else side_by_side(process)
    return Parts(f"{family}_{mode}_{transform.__name__}", table, process, max(block_size, VECTOR_SIZE))
