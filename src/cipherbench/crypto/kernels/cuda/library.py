"""What the GPU kernels are made of: each algorithm in each mode. Nothing here needs CUDA to be installed."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import modes
from cipherbench.crypto.kernels.cuda.authenticators import Authenticator
from cipherbench.crypto.kernels.cuda.banks import GpuCipher, Table, from_key
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE

BITSLICED_FAMILIES = ("des", "triple_des")


class Parts(NamedTuple):
    name: str
    module: str
    process: Callable[..., Any]
    """What a thread does with a tile. It is a `Process` of `modes.py` or of `row_modes.py`."""
    threads: int
    """In a block. It fills its table once, so a large table is shared among as many as a block can have."""
    rows: int = 1
    """The vectors that a thread takes at a time."""
    table: Table = from_key(0)
    copies: int = 1
    scratch_bytes: int = 0
    """Shared memory beyond the cipher's table."""
    own_words: int = 1
    authenticator: Authenticator | None = None
    hashes_aad: bool = False
    pads: bool = False
    """A row that is shorter than its target is padded by PKCS#7. Otherwise it is filled with zeros."""

    def name_for(self, key_words: int) -> str:
        """The name of the kernel that takes so many words of round keys."""
        return f"{self.name}_{key_words}"

    @property
    def shared_bytes(self) -> int:
        return 4 * self.table.entries * self.copies + self.scratch_bytes


def gpu_cipher(family: str, decrypt: bool) -> tuple[str, GpuCipher]:
    """With the name of the family's module, which has it as `ENCRYPT` or `DECRYPT`."""
    module = importlib.import_module(f"{__package__}.{family}")
    return module.__name__, module.DECRYPT if decrypt else module.ENCRYPT


@functools.cache
def parts(family: str, mode: str, decrypt: bool, shared_bytes: int, chained: bool = False) -> Parts:
    """For a card with so much shared memory."""
    module, cipher = gpu_cipher(family, decrypt)
    cipher = cipher.for_counters(shared_bytes) if mode == "ctr" else cipher
    transform, table, many_keys, encrypt_counter, _ = cipher
    name, threads = f"{family}_{mode}_{transform.__name__}", 1024 if table.entries else 256
    if mode not in modes.BLOCK_MODES:
        scratch_bytes = 4 * VECTOR_SIZE * threads
        return Parts(name, module, modes.stream(transform), threads, 4, scratch_bytes=scratch_bytes)

    block_size, copies = scalar.algorithm(family).BLOCK_SIZE, table.copies(shared_bytes)
    if mode == "ctr" and encrypt_counter:
        process = modes.remembering_ctr(encrypt_counter, copies)
        name = f"{name}_{table.entries}_one_vector_{copies}"
        return Parts(name, module, process, threads, table=table, copies=copies, own_words=modes.KEPT_WORDS)

    piece = modes.BLOCK_MODES[mode](transform, block_size)
    if block_size < VECTOR_SIZE:
        piece = modes.in_turn(piece) if many_keys else modes.side_by_side(piece)
    walk = modes.chain if chained else modes.one_vector
    name = f"{name}_{walk.__name__}_{copies}"
    return Parts(name, module, walk(piece, copies), threads, table=table, copies=copies)


@functools.cache
def bitsliced_parts(mode: str) -> Parts:
    """One kernel serves DES and 3DES in both directions. All lanes read the same key, so one copy does."""
    from cipherbench.crypto.kernels.cuda import bitsliced_des as des

    table = from_key(des.TABLE_WORDS)
    return Parts(f"bitsliced_des_{mode}", des.__name__, des.MODES[mode], 128, des.ROWS, table, own_words=64)
