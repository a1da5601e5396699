"""AES (FIPS 197) with the processor's AES instructions.

A round's result is ready some four cycles after it starts, and two can start in each cycle. So the state is
eight registers of blocks, which go through each round together. Bytes are in message order, in the state and
in the round keys.
"""

from cipherbench.kernels import aes
from cipherbench.kernels.buffers import store_word
from cipherbench.kernels.compiler import inline, splice
from cipherbench.kernels.simd import aes_instructions as instructions
from cipherbench.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.kernels.simd.pointers import pointer_to
from cipherbench.kernels.simd.vectors import Vector, load, repeat
from cipherbench.kernels.words import Array

REGISTERS_IN_FLIGHT = 8
STATE_SIZE = REGISTERS_IN_FLIGHT * instructions.WIDTH
TECHNIQUE = f"{instructions.NAME}, {REGISTERS_IN_FLIGHT} registers of {8 * instructions.WIDTH} bits in flight"


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    round_keys = aes.expand_key(key, decrypt)
    for index, word in enumerate(round_keys):
        store_word(round_keys, 4 * index, word)
    return round_keys


@inline
def round_key(round_keys: Array, number: int) -> Vector:
    return repeat(load(pointer_to(round_keys, 0), 16 * number, 16), STATE_SIZE)


def batched(key_size: int, decrypt: bool) -> Batched:
    rounds = key_size // 4 + 6
    one_round = instructions.inverse_round if decrypt else instructions.forward_round
    last_round = instructions.last_inverse_round if decrypt else instructions.last_forward_round

    def build(read: Read, write: Write) -> BatchFunction:
        @splice
        def run_batch(round_keys: Array, batch: Batch) -> None:
            state = read(batch, 0) ^ round_key(round_keys, 0)
            for number in range(1, rounds):
                state = one_round(state, round_key(round_keys, number))
            write(batch, 0, last_round(state, round_key(round_keys, rounds)))

        return run_batch

    name = f"aes-{8 * key_size} {'decrypt' if decrypt else 'encrypt'}"
    return Batched(name, aes.BLOCK_SIZE, STATE_SIZE, STATE_SIZE, build)
