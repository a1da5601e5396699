"""Blowfish on the GPU. P is a kernel argument, and the key's four S-boxes are one table in shared memory.

A copy for each bank takes 128 KiB. An H100 has room for that, and a T4 for half.
"""

from cipherbench.crypto.kernels import blowfish
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher, entry, from_key
from cipherbench.crypto.kernels.words import Array, Block, Word, u32


@inline
def substitute(copy: Copy, box: int, word: Word) -> Word:
    shared, first, step = copy
    return entry((shared, u32(first + u32(256 * box) * step), step), word, box)


@inline
def encrypt_block(block: Block, p: Array, copy: Copy) -> Block:
    return blowfish.cipher(block, p, copy, substitute)


ENCRYPT = DECRYPT = GpuCipher(encrypt_block, from_key(blowfish.KEY_WORDS - blowfish.P_WORDS))
