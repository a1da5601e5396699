"""The parallel modes of NIST SP 800-38A, a vector at a time, for any block cipher.

A vector is four words: one 128-bit block or two 64-bit ones. Each function takes a cipher's block function
and block size, and returns what a thread does to the vector that lies `offset` bytes into the message.
"""

from collections.abc import Callable

from cipherbench.kernels.compiler import inline
from cipherbench.kernels.cuda.banks import BlockFunction, Copy
from cipherbench.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.kernels.words import Array, Block, advance_counter, u64, xor_blocks

VectorFunction = Callable[[Block, int, Array, Block, Copy], Block]


def ecb(transform: BlockFunction, size: int) -> VectorFunction:
    """Electronic codebook: every block by itself."""

    @inline
    def one_block(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return transform(vector, round_keys, copy)

    @inline
    def two_blocks(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return transform(vector[:2], round_keys, copy) + transform(vector[2:], round_keys, copy)

    return one_block if size == VECTOR_SIZE else two_blocks


def ctr(encrypt: BlockFunction, size: int) -> VectorFunction:
    """Counter: block n is XORed with the encryption of `iv` + n."""

    @inline
    def keystream(offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return encrypt(advance_counter(iv, u64(offset) // u64(size)), round_keys, copy)

    @inline
    def one_block(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return xor_blocks(vector, keystream(offset, round_keys, iv, copy))

    @inline
    def two_blocks(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        first, second = (
            keystream(offset, round_keys, iv, copy),
            keystream(offset + size, round_keys, iv, copy),
        )
        return xor_blocks(vector, first + second)

    return one_block if size == VECTOR_SIZE else two_blocks


MODES = {"ecb": ecb, "ctr": ctr}
