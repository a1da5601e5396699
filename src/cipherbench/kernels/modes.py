"""The modes of NIST SP 800-38A, a block at a time, for any block cipher.

Each function takes a cipher's block function and block size, and returns the loop over a message. The block
function is inlined, so the loop compiles as if it had been written for that cipher alone.
"""

from collections.abc import Callable

from cipherbench.kernels.buffers import LOAD_BLOCK, store_block
from cipherbench.kernels.compiler import Kernel, splice
from cipherbench.kernels.words import Array, Block, advance_counter, byte, xor_blocks

BlockFunction = Callable[[Block, Array], Block]


def ecb(transform: BlockFunction, size: int) -> Kernel:
    """Electronic codebook: every block by itself."""
    load_block = LOAD_BLOCK[size]

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        for offset in range(0, len(source), size):
            store_block(target, offset, transform(load_block(source, offset), round_keys))

    return run


def ctr(encrypt: BlockFunction, size: int) -> Kernel:
    """Counter: block n is XORed with the encryption of `iv` + n. The last block may be short."""
    load_block = LOAD_BLOCK[size]

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        counter = load_block(iv, 0)
        for offset in range(0, len(source), size):
            keystream = encrypt(counter, round_keys)
            counter = advance_counter(counter, 1)
            if offset + size <= len(source):
                store_block(target, offset, xor_blocks(load_block(source, offset), keystream))
            else:
                for i in range(len(source) - offset):
                    target[offset + i] = source[offset + i] ^ byte(keystream[i // 4], i % 4)

    return run


MODES = {"ecb": ecb, "ctr": ctr}
