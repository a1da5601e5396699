"""Blowfish with four blocks interleaved.

Its S-boxes depend on the key, so it cannot be bitsliced, and a vector gather is no faster than its separate
loads. But one block is a chain of dependent loads, and four chains keep the load units busy.
"""

from cipherbench.kernels import blowfish
from cipherbench.kernels.blowfish import ROUNDS, feistel, substitute
from cipherbench.kernels.buffers import load_128, store_block
from cipherbench.kernels.compiler import inline, splice
from cipherbench.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.kernels.simd.pointers import scratch
from cipherbench.kernels.simd.vectors import load, store
from cipherbench.kernels.words import Array, Block, Word, u32

BATCH_SIZE = 4 * blowfish.BLOCK_SIZE
TECHNIQUE = "4 blocks interleaved"

expand_key = blowfish.expand_key


@inline
def half_round(changed: Word, other: Word, p: Word, round_keys: Array) -> Word:
    return u32(u32(changed ^ p) ^ feistel(other, round_keys, substitute))


@inline
def four_rounds(changed: Block, others: Block, p: Word, round_keys: Array) -> Block:
    """The same round of each block."""
    return (
        half_round(changed[0], others[0], p, round_keys),
        half_round(changed[1], others[1], p, round_keys),
        half_round(changed[2], others[2], p, round_keys),
        half_round(changed[3], others[3], p, round_keys),
    )


@inline
def whiten(halves: Block, p: Word) -> Block:
    return u32(halves[0] ^ p), u32(halves[1] ^ p), u32(halves[2] ^ p), u32(halves[3] ^ p)


def batched(key_size: int, decrypt: bool) -> Batched:
    """The direction lies in the round keys alone."""
    return Batched("blowfish", blowfish.BLOCK_SIZE, BATCH_SIZE, BATCH_SIZE, _build)


def _build(read: Read, write: Write) -> BatchFunction:
    @splice
    def run_batch(p: Array, batch: Batch) -> None:
        blocks = scratch(BATCH_SIZE)
        store(blocks, 0, read(batch, 0))
        l0, r0, l1, r1 = load_128(blocks, 0)
        l2, r2, l3, r3 = load_128(blocks, 16)
        left, right = whiten((l0, l1, l2, l3), p[0]), (r0, r1, r2, r3)
        for number in range(1, ROUNDS, 2):
            right = four_rounds(right, left, p[number], p)
            left = four_rounds(left, right, p[number + 1], p)
        right = whiten(right, p[ROUNDS + 1])
        store_block(blocks, 0, (right[0], left[0], right[1], left[1], right[2], left[2], right[3], left[3]))
        write(batch, 0, load(blocks, 0, BATCH_SIZE))

    return run_batch
