"""RC6 on the GPU. It has no tables, so the block functions of the scalar kernel serve as they are."""

from cipherbench.kernels import rc6
from cipherbench.kernels.compiler import inline
from cipherbench.kernels.cuda.banks import Copy, GpuCipher
from cipherbench.kernels.words import Array, Block


@inline
def encrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    return rc6.encrypt_block(block, round_keys)


@inline
def decrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    return rc6.decrypt_block(block, round_keys)


ENCRYPT = GpuCipher(encrypt_block)
DECRYPT = GpuCipher(decrypt_block)
