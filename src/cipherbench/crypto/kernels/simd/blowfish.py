"""Blowfish with many blocks interleaved, for processors that cannot run `blowfish_planes`.

Its S-boxes depend on the key, so it cannot be bitsliced, and a vector gather is no faster than its separate
loads. But one block is a chain of dependent loads. So each round goes over a whole batch on the stack, and
the processor overlaps the blocks. Only F is scalar: the rest is done on vectors, with a block in each lane
and its left half in the low bits.
"""

from cipherbench.crypto.kernels import blowfish
from cipherbench.crypto.kernels.blowfish import BLOCK_SIZE, ROUNDS, feistel, substitute
from cipherbench.crypto.kernels.buffers import load_word, store_word
from cipherbench.crypto.kernels.compiler import splice
from cipherbench.crypto.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.crypto.kernels.simd.pointers import keep_order, scratch
from cipherbench.crypto.kernels.simd.vectors import REGISTER, load, repeat, reverse_bytes, rotate_left, store
from cipherbench.crypto.kernels.words import Array, join_words, swap_bytes, u64

BATCH_SIZE = 128 * BLOCK_SIZE
TECHNIQUE = f"{BATCH_SIZE // BLOCK_SIZE} blocks interleaved"

expand_key = blowfish.expand_key


def batched(key_size: int, decrypt: bool) -> Batched:
    """The direction lies in the round keys alone."""
    return Batched("blowfish", BLOCK_SIZE, REGISTER, BATCH_SIZE, _build, blowfish.encrypt_block, short=384)


def _build(read: Read, write: Write) -> BatchFunction:
    @splice
    def run_batch(p: Array, batch: Batch) -> None:
        blocks, f = scratch(BATCH_SIZE), scratch(BATCH_SIZE)
        for at in range(0, BATCH_SIZE, REGISTER):
            store(blocks, at, reverse_bytes(read(batch, at), 4) ^ p[0])
            store(f, at, repeat(u64(0), REGISTER))
        for number in range(1, ROUNDS + 1):
            for at in range(0, BATCH_SIZE, BLOCK_SIZE):
                left = swap_bytes(load_word(blocks, at))
                store_word(f, at, swap_bytes(feistel(left, p, substitute)))
                keep_order()  # Or LLVM would move several blocks into vectors, and out again for each lookup.
            for at in range(0, BATCH_SIZE, REGISTER):
                swapped = rotate_left(load(blocks, at, REGISTER), 32)
                store(blocks, at, swapped ^ load(f, at, REGISTER) ^ p[number])
        for at in range(0, BATCH_SIZE, REGISTER):
            # Reversing all eight bytes also undoes the last swap.
            halves = load(blocks, at, REGISTER) ^ join_words(p[ROUNDS + 1], 0)
            write(batch, at, reverse_bytes(halves, BLOCK_SIZE))

    return run_batch
