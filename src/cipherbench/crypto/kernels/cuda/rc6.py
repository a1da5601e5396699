"""RC6 on the GPU: the rounds of the scalar kernel, with each rotation as one funnel shift.

From shifts and masks the compiler makes that instruction only where the count is a constant.
"""

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher
from cipherbench.crypto.kernels.cuda.instructions import funnel_left, funnel_right, multiply_add
from cipherbench.crypto.kernels.cuda.memory import swap_vector
from cipherbench.crypto.kernels.rc6 import KEY_WORDS, ROUNDS
from cipherbench.crypto.kernels.words import Array, Block, Word, u32


@inline
def rotate_left(word: Word, bits: Word) -> Word:
    return funnel_left(word, word, bits)


@inline
def rotate_right(word: Word, bits: Word) -> Word:
    return funnel_right(word, word, bits)


@inline
def scramble(word: Word) -> Word:
    return rotate_left(u32(word * multiply_add(word, u32(2), u32(1))), u32(5))


@inline
def encrypt_block(block: Block, s: Array, copy: Copy) -> Block:
    a, b, c, d = swap_vector(block)
    b, d = u32(b + s[0]), u32(d + s[1])
    for i in range(1, ROUNDS + 1):
        t, u = scramble(b), scramble(d)
        a = u32(rotate_left(u32(a ^ t), u) + s[2 * i])
        c = u32(rotate_left(u32(c ^ u), t) + s[2 * i + 1])
        a, b, c, d = b, c, d, a
    return swap_vector((u32(a + s[KEY_WORDS - 2]), b, u32(c + s[KEY_WORDS - 1]), d))


@inline
def decrypt_block(block: Block, s: Array, copy: Copy) -> Block:
    a, b, c, d = swap_vector(block)
    a, c = u32(a - s[KEY_WORDS - 2]), u32(c - s[KEY_WORDS - 1])
    for i in range(ROUNDS, 0, -1):
        a, b, c, d = d, a, b, c
        t, u = scramble(b), scramble(d)
        a = u32(rotate_right(u32(a - s[2 * i]), u) ^ t)
        c = u32(rotate_right(u32(c - s[2 * i + 1]), t) ^ u)
    return swap_vector((a, u32(b - s[0]), c, u32(d - s[1])))


ENCRYPT = GpuCipher(encrypt_block)
DECRYPT = GpuCipher(decrypt_block)
