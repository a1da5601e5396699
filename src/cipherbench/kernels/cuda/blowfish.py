"""Blowfish on the GPU. P is a kernel argument, and the key's four S-boxes are in shared memory.

They take 4 KiB, so there is no room for a copy in every bank. All lanes read one copy, and lookups conflict.
"""

from cipherbench.kernels import blowfish
from cipherbench.kernels.compiler import inline
from cipherbench.kernels.cuda.banks import Copy, GpuCipher, from_key
from cipherbench.kernels.cuda.instructions import dot_bytes
from cipherbench.kernels.cuda.memory import word_at
from cipherbench.kernels.words import Array, Block, Word, u32

BOX_SIZE = 4 * 256


@inline
def substitute(copy: Copy, box: int, word: Word) -> Word:
    return word_at(copy[0], dot_bytes(word, u32(4 << 24 - 8 * box), u32(BOX_SIZE * box)))


@inline
def encrypt_block(block: Block, p: Array, copy: Copy) -> Block:
    return blowfish.cipher(block, p, copy, substitute)


ENCRYPT = DECRYPT = GpuCipher(encrypt_block, from_key(blowfish.KEY_WORDS - blowfish.P_WORDS))
