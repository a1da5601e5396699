"""ChaCha20 on the GPU. It has no tables, and a thread keeps a whole state in registers."""

from cipherbench.crypto.kernels import chacha20
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import GpuCipher
from cipherbench.crypto.kernels.words import Array, Block, swap_bytes, u32


@inline
def add_rows(a: Block, b: Block) -> Block:
    return u32(a[0] + b[0]), u32(a[1] + b[1]), u32(a[2] + b[2]), u32(a[3] + b[3])


@inline
def keystream(number: int, k: Array, iv: Block) -> tuple[Block, Block, Block, Block]:
    """Block `number` of the message. The IV arrives as big-endian words, as it does for every cipher."""
    a, b, c = (k[0], k[1], k[2], k[3]), (k[4], k[5], k[6], k[7]), (k[8], k[9], k[10], k[11])
    counter = u32(swap_bytes(u32(iv[0])) + u32(number))
    d = counter, swap_bytes(u32(iv[1])), swap_bytes(u32(iv[2])), swap_bytes(u32(iv[3]))
    mixed = chacha20.rounds(a + b + c + d, chacha20.quarter_round)
    return add_rows(mixed[:4], a), add_rows(mixed[4:8], b), add_rows(mixed[8:12], c), add_rows(mixed[12:], d)


ENCRYPT = DECRYPT = GpuCipher(keystream)
