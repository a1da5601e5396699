"""ECB and CTR of NIST SP 800-38A, for any block cipher, and the mode of a stream cipher that can seek.

Each mode takes a cipher's function and block size, and returns what a thread does to the block that lies
`offset` bytes into the message. A thread takes 16 bytes at least, so 64-bit blocks go in pairs.
"""

from collections.abc import Callable

from cipherbench.kernels.compiler import inline
from cipherbench.kernels.cuda.banks import BlockFunction, Copy
from cipherbench.kernels.cuda.memory import Vectors
from cipherbench.kernels.words import Array, Block, advance_counter, u64, xor_blocks

PieceFunction = Callable[[Block, int, Array, Block, Copy], Block]
Keystream = Callable[[int, Array, Block, Copy], Vectors]
"""`keystream(block_number, round_keys, iv, copy)`"""


def ecb(transform: BlockFunction, size: int) -> PieceFunction:
    """Electronic codebook: every block by itself."""

    @inline
    def one_block(block: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return transform(block, round_keys, copy)

    return one_block


def ctr(encrypt: BlockFunction, size: int) -> PieceFunction:
    """Counter: block n is XORed with the encryption of `iv` + n."""

    @inline
    def one_block(block: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return xor_blocks(block, encrypt(advance_counter(iv, u64(offset) // u64(size)), round_keys, copy))

    return one_block


def stream(keystream: Keystream, size: int) -> PieceFunction:
    """Block n, which is four vectors, is XORed with block n of the keystream."""

    @inline
    def one_block(block: Vectors, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Vectors:
        a, b, c, d = keystream(u64(offset) // u64(size), round_keys, iv, copy)
        return (
            xor_blocks(block[0], a),
            xor_blocks(block[1], b),
            xor_blocks(block[2], c),
            xor_blocks(block[3], d),
        )

    return one_block


MODES: dict[str, Callable[..., PieceFunction]] = {"ecb": ecb, "ctr": ctr, "stream": stream}


def side_by_side(one_block: PieceFunction) -> PieceFunction:
    """Two 64-bit blocks, whose instructions the compiler may interleave."""

    @inline
    def pair(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        first = one_block(vector[:2], offset, round_keys, iv, copy)
        return first + one_block(vector[2:], offset + 8, round_keys, iv, copy)

    return pair


def in_turn(one_block: PieceFunction) -> PieceFunction:
    """Two 64-bit blocks, through one copy of the code."""

    @inline
    def pair(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        for index in range(2):
            vector = vector[2:] + one_block(vector[:2], offset + 8 * index, round_keys, iv, copy)
        return vector

    return pair
