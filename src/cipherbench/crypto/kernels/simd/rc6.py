"""RC6 on vectors. Each of A, B, C and D is a vector with a block in every 32-bit lane.

A round is one long chain of dependent steps, so each vector is several registers wide, to keep the processor
busy.
"""

from typing import Any

from cipherbench.crypto.kernels import rc6
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.rc6 import KEY_WORDS, ROUNDS
from cipherbench.crypto.kernels.simd.lanes import transpose
from cipherbench.crypto.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.crypto.kernels.simd.vectors import REGISTER, Vector, as_lanes, rotate_left, rotate_right
from cipherbench.crypto.kernels.words import Array

WIDTH = (4 if REGISTER == 64 else 2) * REGISTER
"""The state fills half of the registers. AVX-512 has 32 of them."""
TECHNIQUE = f"{WIDTH // 4} blocks in 32-bit lanes"

expand_key = rc6.expand_key


@inline
def scramble(word: Vector) -> Vector:
    return rotate_left(word * (word + word + 1), 5)


@inline
def encrypt(registers: Any, s: Array) -> Any:
    a, b, c, d = registers
    b, d = b + s[0], d + s[1]
    for i in range(1, ROUNDS + 1):
        t, u = scramble(b), scramble(d)
        a, b, c, d = b, rotate_left(c ^ u, t) + s[2 * i + 1], d, rotate_left(a ^ t, u) + s[2 * i]
    return a + s[KEY_WORDS - 2], b, c + s[KEY_WORDS - 1], d


@inline
def decrypt(registers: Any, s: Array) -> Any:
    a, b, c, d = registers
    a, c = a - s[KEY_WORDS - 2], c - s[KEY_WORDS - 1]
    for i in range(ROUNDS, 0, -1):
        t, u = scramble(a), scramble(c)
        a, b, c, d = rotate_right(d - s[2 * i], u) ^ t, a, rotate_right(b - s[2 * i + 1], t) ^ u, c
    return a, b - s[0], c, d - s[1]


def batched(key_size: int, decrypting: bool) -> Batched:
    return _DECRYPT if decrypting else _ENCRYPT


def _batched(rounds: Any, one_block: Any) -> Batched:
    def build(read: Read, write: Write) -> BatchFunction:
        @inline
        def words(batch: Batch, index: int) -> Vector:
            return as_lanes(read(batch, index * WIDTH), 4)

        @splice
        def run_batch(s: Array, batch: Batch) -> None:
            a, b, c, d = rounds(
                transpose(words(batch, 0), words(batch, 1), words(batch, 2), words(batch, 3)), s
            )
            for index, blocks in enumerate(transpose(a, b, c, d)):
                write(batch, index * WIDTH, as_lanes(blocks, 8))

        return run_batch

    return Batched(
        f"rc6 {rounds.__name__}", rc6.BLOCK_SIZE, WIDTH, 4 * WIDTH, build, one_block, short=4 * rc6.BLOCK_SIZE
    )


_ENCRYPT, _DECRYPT = _batched(encrypt, rc6.encrypt_block), _batched(decrypt, rc6.decrypt_block)
