"""DES on the GPU, from one table of 64 words: 8 KiB once it is in every bank.

P sends the outputs of the eight S-boxes to different bits, so their tables fit in the same words. A lookup
masks out the four bits of its own box.
"""

import numpy as np

from cipherbench.crypto.kernels import des
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher, entry, fixed
from cipherbench.crypto.kernels.words import Array, Block, Word, u32

OUTPUT_BITS = tuple(np.bitwise_or.reduce(des.SP, axis=1))


@inline
def substitute(copy: Copy, box: int, word: Word) -> Word:
    return u32(entry(copy, word, box // 2) & OUTPUT_BITS[box])


@inline
def encrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    return des.cipher(block, round_keys, copy, substitute)


ENCRYPT = DECRYPT = GpuCipher(encrypt_block, fixed(np.bitwise_or.reduce(des.SP, axis=0)))
