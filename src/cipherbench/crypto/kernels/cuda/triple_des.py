"""3DES on the GPU, with the table of DES."""

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import des
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher
from cipherbench.crypto.kernels.des import ROUNDS, final_permutation, initial_permutation, one_pass
from cipherbench.crypto.kernels.words import Array, Block


@inline
def encrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    """The compiler will not unroll a loop over the passes, and would put the round keys in local memory."""
    block = initial_permutation(block)
    block = one_pass(block, round_keys, 0, copy, des.substitute)
    block = one_pass(block, round_keys, ROUNDS, copy, des.substitute)
    block = one_pass(block, round_keys, 2 * ROUNDS, copy, des.substitute)
    return final_permutation(block[0], block[1])


ENCRYPT = DECRYPT = GpuCipher(encrypt_block, des.ENCRYPT.table, many_keys=True)
