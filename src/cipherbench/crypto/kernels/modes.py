"""The modes of NIST SP 800-38A, a block at a time, for any block cipher.

Each function takes a cipher's block function and block size, and returns the loop over a message. The block
function is inlined, so the loop compiles as if it had been written for that cipher alone. The chained modes
leave their last chaining value in `iv`, so that another call can carry on from a block boundary.
"""

from collections.abc import Callable

from cipherbench.crypto.kernels.buffers import LOAD_BLOCK, store_block
from cipherbench.crypto.kernels.compiler import Kernel, inline, splice
from cipherbench.crypto.kernels.words import Array, Block, advance_counter, byte, xor_blocks

BlockFunction = Callable[[Block, Array], Block]


def ecb(transform: BlockFunction, size: int) -> Kernel:
    """Electronic codebook: every block by itself."""
    load_block = LOAD_BLOCK[size]

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        for offset in range(0, len(source), size):
            store_block(target, offset, transform(load_block(source, offset), round_keys))

    return run


def cbc_encrypt(encrypt: BlockFunction, size: int) -> Kernel:
    """Cipher block chaining: a block is XORed with the ciphertext before it, and then encrypted."""
    load_block = LOAD_BLOCK[size]

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: memoryview) -> None:
        previous = load_block(iv, 0)
        for offset in range(0, len(source), size):
            previous = encrypt(xor_blocks(load_block(source, offset), previous), round_keys)
            store_block(target, offset, previous)
        store_block(iv, 0, previous)

    return run


def cbc_decrypt(decrypt: BlockFunction, size: int) -> Kernel:
    load_block = LOAD_BLOCK[size]

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: memoryview) -> None:
        previous = load_block(iv, 0)
        for offset in range(0, len(source), size):
            ciphertext = load_block(source, offset)
            store_block(target, offset, xor_blocks(decrypt(ciphertext, round_keys), previous))
            previous = ciphertext
        store_block(iv, 0, previous)

    return run


def _keystream_mode(next_input: Callable[[Block, Block, Block], Block], chained: bool) -> "Mode":
    """XOR the message with the encryptions of `iv`, and then of `next_input(input, keystream, block read)`.

    The last block may be short.
    """

    def mode(encrypt: BlockFunction, size: int) -> Kernel:
        load_block = LOAD_BLOCK[size]

        @splice
        def run(round_keys: Array, source: memoryview, target: memoryview, iv: memoryview) -> None:
            current = load_block(iv, 0)
            for offset in range(0, len(source), size):
                keystream = encrypt(current, round_keys)
                if offset + size <= len(source):
                    block = load_block(source, offset)
                    store_block(target, offset, xor_blocks(block, keystream))
                    current = next_input(current, keystream, block)
                else:
                    for i in range(len(source) - offset):
                        target[offset + i] = source[offset + i] ^ byte(keystream[i // 4], i % 4)
            if chained:
                store_block(iv, 0, current)

        return run

    return mode


@inline
def _next_counter(counter: Block, keystream: Block, block: Block) -> Block:
    """CTR, counter."""
    return advance_counter(counter, 1)


@inline
def _the_keystream(current: Block, keystream: Block, block: Block) -> Block:
    """OFB, output feedback."""
    return keystream


@inline
def _the_ciphertext_written(current: Block, keystream: Block, plaintext: Block) -> Block:
    """CFB, cipher feedback of a whole block, when encrypting."""
    return xor_blocks(plaintext, keystream)


@inline
def _the_ciphertext_read(current: Block, keystream: Block, ciphertext: Block) -> Block:
    """CFB when decrypting."""
    return ciphertext


Mode = Callable[[BlockFunction, int], Kernel]

MODES: dict[str, Mode] = {
    "ecb": ecb,
    "cbc": cbc_encrypt,
    "cfb": _keystream_mode(_the_ciphertext_written, chained=True),
    "ofb": _keystream_mode(_the_keystream, chained=True),
    "ctr": _keystream_mode(_next_counter, chained=False),
}
DECRYPTING: dict[str, Mode] = {"cbc": cbc_decrypt, "cfb": _keystream_mode(_the_ciphertext_read, chained=True)}
"""The modes whose loop differs when decrypting."""
