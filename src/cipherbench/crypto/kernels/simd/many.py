"""Many messages in a mode without a tag, through the kernels that are compiled for one.

Each message has a lane. In a turn, every lane gives a piece, whose blocks go to as many rows. A row then
holds one block of every message, and goes through the cipher in ECB. So even CBC encryption is parallel, and
a bitsliced batch is full however short the messages are. A lane that ends takes the next message.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from cipherbench.crypto.kernels.buffers import load_128, store_block
from cipherbench.crypto.kernels.compiler import ROUND_KEYS, compile_function, inline, splice
from cipherbench.crypto.kernels.simd import aes
from cipherbench.crypto.kernels.simd.jobs import BYTE, FAILED, JOBS, Job, run_kernel
from cipherbench.crypto.kernels.simd.lanes import PIECE, swap_halves, transposed
from cipherbench.crypto.kernels.simd.pointers import (
    CACHE_LINE,
    Pointer,
    array_at,
    first_bytes,
    load_first,
    pointer_to,
    prefetch,
    scratch,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import (
    REGISTER,
    Vector,
    gather,
    load,
    repeat,
    reverse_bytes,
    split,
    store,
)
from cipherbench.crypto.kernels.words import Array, advance_counter, u64

INDEX = np.dtype(np.int64)
TEAM = 16
"""The lanes whose blocks of AES stay in registers together."""
AHEAD = 2 * PIECE
TEAM_ROW, TEAM_PIECES = 16 * TEAM, PIECE * TEAM
LEAST_ROW = 512
ROW = 4096 + CACHE_LINE
"""Room for the widest batch. Rows a power of two apart would share their sets in the cache."""
MODES = ("ecb", "cbc", "ctr")

Plan = tuple[int, int, int, int]
"""The addresses of the kernels for the mode and for ECB, the lanes, and the least length that goes alone."""
Loop = Callable[[Array, Array, Plan], None]


def plan(batch_size: int, block_size: int, chained: bool, messages: int) -> tuple[int, int]:
    """The lanes, and the least length that goes alone: one that nearly fills a batch, or lacks company."""
    lanes = max(batch_size, LEAST_ROW) // block_size
    return lanes, sys.maxsize if chained else min(batch_size * 3 // 4, messages * block_size)


@splice
def each_alone(round_keys: Array, jobs: Array, plan: Plan) -> None:
    for job in jobs:
        run_kernel(plan[0], round_keys, job.source, job.target, job.size, job.iv)


@inline
def xor_rows(result: Pointer, a: Pointer, b: Pointer, size: int) -> None:
    for at in range(0, size, REGISTER):
        store(result, at, load(a, at, REGISTER) ^ load(b, at, REGISTER))


def on_a_row(mode: str, decrypt: bool, block_size: int) -> Callable[..., None]:
    """A mode's step for one block of every lane. `chain` starts as their IVs."""
    ecb, ctr, one = mode == "ecb", mode == "ctr", (u64(1), u64(block_size == 8))

    @inline
    def step(cipher: int, round_keys: Array, row: Pointer, chain: Pointer, spare: Pointer, size: int) -> None:
        if ecb:
            run_kernel(cipher, round_keys, row, row, size, chain)
        elif ctr:
            run_kernel(cipher, round_keys, chain, spare, size, chain)
            xor_rows(row, row, spare, size)
            for at in range(0, size, REGISTER):
                counters = reverse_bytes(load(chain, at, REGISTER), block_size) + repeat(one, 16)
                if block_size == 16:
                    wrapped = (counters - 1 & ~counters) >> 63 & repeat(one, 16)
                    counters = counters + swap_halves(wrapped, wrapped)
                store(chain, at, reverse_bytes(counters, block_size))
        elif decrypt:
            run_kernel(cipher, round_keys, row, spare, size, chain)
            for at in range(0, size, REGISTER):
                ciphertext = load(row, at, REGISTER)
                store(row, at, load(spare, at, REGISTER) ^ load(chain, at, REGISTER))
                store(chain, at, ciphertext)
        else:
            xor_rows(chain, chain, row, size)
            run_kernel(cipher, round_keys, chain, chain, size, chain)
            for at in range(0, size, REGISTER):
                store(row, at, load(chain, at, REGISTER))

    return step


@inline
def padding_length(block: Pointer, block_size: int) -> int:
    """That of PKCS #7, or 0 if it is bad. Every byte is looked at, whatever the last one says."""
    length = np.int64(block[block_size - 1])
    wrong = np.int64(length > block_size)
    for index in range(block_size):
        wrong |= (block[index] ^ length) * (index >= block_size - length)
    return length * (wrong == 0)


def in_step(encrypt: Callable[[Vector, Array], Vector]) -> Callable[..., None]:
    """CBC encryption of the whole pieces that a team of lanes all have, for AES, which outruns a turn."""

    @inline
    def run(
        round_keys: Array, jobs: Array, job_of: Array, done_of: Array, first: int, chain: Pointer
    ) -> None:
        sources, targets = array_at(scratch(TEAM_ROW), TEAM, INDEX), array_at(scratch(TEAM_ROW), TEAM, INDEX)
        rows, size = scratch(TEAM_PIECES), sys.maxsize
        for lane in range(TEAM):
            job, done = jobs[job_of[first + lane]], done_of[first + lane]
            sources[lane], targets[lane], size = (
                job.source + done,
                job.target + done,
                min(size, job.size - done),
            )
        size, state = size & -PIECE, load(chain, 16 * first, TEAM_ROW)
        for offset in range(0, size, PIECE):
            for lane in range(0, TEAM, 4):
                a, b = piece_at(sources[lane], offset), piece_at(sources[lane + 1], offset)
                c, d = piece_at(sources[lane + 2], offset), piece_at(sources[lane + 3], offset)
                for row, blocks in enumerate(transposed(a, b, c, d)):
                    store(rows, row * TEAM_ROW + 16 * lane, blocks)
            for at in range(0, TEAM_PIECES, TEAM_ROW):
                state = encrypt(state ^ load(rows, at, TEAM_ROW), round_keys)
                store(rows, at, state)
            for lane in range(0, TEAM, 4):
                a, b = load(rows, 16 * lane, PIECE), load(rows, 16 * lane + TEAM_ROW, PIECE)
                c, d = (
                    load(rows, 16 * lane + 2 * TEAM_ROW, PIECE),
                    load(rows, 16 * lane + 3 * TEAM_ROW, PIECE),
                )
                for index, piece in enumerate(transposed(a, b, c, d)):
                    prefetch(pointer_to(targets[lane + index], offset), AHEAD)
                    store(pointer_to(targets[lane + index], 0), offset, piece)
        store(chain, 16 * first, state)
        for lane in range(first, first + TEAM):
            done_of[lane] += size

    return run


@inline
def piece_at(address: int, offset: int) -> Vector:
    prefetch(pointer_to(address, offset), AHEAD)
    return load(pointer_to(address, 0), offset, PIECE)


@inline
def no_team(
    round_keys: Array, jobs: Array, job_of: Array, done_of: Array, first: int, chain: Pointer
) -> None:
    pass


def on_entering(encrypt: Callable[[Vector, Array], Vector]) -> Callable[..., int]:
    """The whole batches of a message in AES-CTR, without the cost of a call to its kernel."""
    whole_batches = aes.ctr_without_carry(encrypt, prefetching=True)  # Rows in an array follow each other.

    @inline
    def run(round_keys: Array, job: Job, chain: Pointer) -> int:
        if not aes.STATE_SIZE <= job.size < aes.FEWEST_LAPS * aes.LAP:
            return 0
        counter = array_at(chain, 16, BYTE)
        done = whole_batches(
            round_keys, pointer_to(job.source, 0), pointer_to(job.target, 0), counter, 0, job.size
        )
        if done < job.size:
            store_block(counter, 0, advance_counter(load_128(counter, 0), done // 16))
        return done

    return run


@inline
def no_head_start(round_keys: Array, job: Job, chain: Pointer) -> int:
    return 0


def in_lanes(mode: str, decrypt: bool, block_size: int, aes_key_size: int) -> Loop:
    """AES in CBC encryption and in CTR has its rounds inlined too, if there is an `aes_key_size`."""
    rounds = aes.rounds_from(0, aes_key_size) if aes_key_size else None
    team = in_step(rounds) if rounds and mode == "cbc" else no_team
    head_start = on_entering(rounds) if rounds and mode == "ctr" else no_head_start
    step, has_iv, any_length = on_a_row(mode, decrypt, block_size), mode != "ecb", mode == "ctr"
    rows_size = PIECE // block_size * ROW

    @inline
    def go_alone(kernel: int, round_keys: Array, job: Job, done: int, chain: Pointer) -> int:
        """Take a message through the mode's own kernel, up to a block that has padding."""
        stop = job.size if any_length else min(job.size, job.result) & -block_size
        run_kernel(kernel, round_keys, job.source + done, job.target + done, stop - done, chain)
        return stop

    @inline
    def read_piece(job: Job, done: int) -> Vector:
        left = job.size - done
        piece = load_first(pointer_to(job.source, done), left, PIECE)
        if job.result > job.size and left < PIECE:
            piece = piece | repeat(np.uint8(job.result - job.size), PIECE) & ~first_bytes(left)
        return piece

    @inline
    def write_piece(job: Job, done: int, piece: Pointer) -> None:
        """Where padding is removed, the length of the result is that of the plaintext, even if it is cut."""
        room = job.result - done
        if job.result < job.size <= done + PIECE:
            length = padding_length(pointer_to(piece, job.size - done - block_size), block_size)
            room, job.result = min(room, job.size - length - done), job.size - length if length else FAILED
        store_first(pointer_to(job.target, done), room, load(piece, 0, PIECE))

    @splice
    def run(round_keys: Array, jobs: Array, plan: Plan) -> None:
        kernel, cipher, lanes, long = plan
        chain, spare, rows, piece = scratch(ROW), scratch(ROW), scratch(rows_size), scratch(PIECE)
        job_of, done_of = array_at(scratch(ROW), lanes, INDEX), array_at(scratch(ROW), lanes, INDEX)
        busy = waiting = 0
        while busy or waiting < len(jobs):
            while busy < lanes and waiting < len(jobs):
                job, link = jobs[waiting], pointer_to(chain, busy * block_size)
                if has_iv:
                    store(link, 0, load(pointer_to(job.iv, 0), 0, block_size))
                done = head_start(round_keys, job, link)
                if job.size - done >= long:
                    done = go_alone(kernel, round_keys, job, done, link)
                job_of[busy], done_of[busy] = waiting, done
                busy, waiting = busy + (done < max(job.size, job.result)), waiting + 1
            if busy == 1 and not any_length:
                job = jobs[job_of[0]]
                done_of[0] = go_alone(kernel, round_keys, job, done_of[0], chain)

            for first in range(0, busy - TEAM + 1, TEAM):
                team(round_keys, jobs, job_of, done_of, first, chain)

            most = 0
            for lane in range(busy):
                job, done = jobs[job_of[lane]], done_of[lane]
                most = max(most, max(job.size, job.result) - done)
                prefetch(pointer_to(job.source, done), PIECE)
                for row, block in enumerate(split(read_piece(job, done), block_size)):
                    store(rows, row * ROW + lane * block_size, block)
            for at in range(0, min(most, PIECE), block_size):
                step(
                    cipher,
                    round_keys,
                    pointer_to(rows, at // block_size * ROW),
                    chain,
                    spare,
                    busy * block_size,
                )

            kept = 0
            for lane in range(busy):
                job, done = jobs[job_of[lane]], done_of[lane]
                goes_on = done + PIECE < max(job.size, job.result)
                store(piece, 0, gather(pointer_to(rows, lane * block_size), ROW, block_size, PIECE))
                write_piece(job, done, piece)
                store(chain, kept * block_size, load(chain, lane * block_size, block_size))
                job_of[kept], done_of[kept] = job_of[lane], done + PIECE
                kept += goes_on
            busy = kept

    return run


_loop: Any = None


def _entry(round_keys: Array, jobs: Array, plan: Plan) -> None:
    _loop(round_keys, jobs, plan)


@functools.cache
def kernel(mode: str | None, decrypt: bool = False, block_size: int = 0, aes_key_size: int = 0) -> Loop:
    """Without a mode, a plain loop. Ciphers with blocks of one size share a kernel, unless AES is in it."""
    name = "simd many"
    loop: Loop = each_alone
    if mode:
        cipher = f"aes-{8 * aes_key_size}" if aes_key_size else f"{8 * block_size}-bit"
        name = f"simd many {cipher} {'decrypt' if decrypt else 'encrypt'} {mode}"
        loop = in_lanes(mode, decrypt, block_size, aes_key_size)
    signature = types.void(ROUND_KEYS, JOBS, types.UniTuple(types.intp, 4))
    return compile_function(name, _entry, signature, [__name__], _loop=loop)
