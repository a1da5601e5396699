"""ECB and CTR of NIST SP 800-38A, for any block cipher, and the mode of a stream cipher that can seek.

A block mode takes a cipher's function and block size, and returns what a thread does to the block that lies
`offset` bytes into the message. A thread takes 16 bytes at least, so 64-bit blocks go in pairs.
"""

from collections.abc import Callable

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import BlockFunction, Copy, CounterFunction, own_copy
from cipherbench.crypto.kernels.cuda.memory import (
    LANES,
    ROW_SIZE,
    VECTOR_SIZE,
    load_row,
    load_vector,
    load_words,
    room_at,
    store_row,
    store_vector,
    store_words,
    swap_vector,
)
from cipherbench.crypto.kernels.cuda.warps import wait_for_warp
from cipherbench.crypto.kernels.words import Array, Block, advance_counter, u32, u64, xor_blocks

PieceFunction = Callable[[Block, int, Array, Block, Copy], Block]
FourVectors = tuple[Block, Block, Block, Block]
Keystream = Callable[[int, Array, Block], FourVectors]
"""`keystream(block_number, round_keys, iv)` gives four vectors of little-endian words."""

Message = tuple[Array, Array, int]
"""The source, the target, and the size of each."""
Thread = tuple[int, Array, Array]
"""Its number in its block, the block's shared memory, and an array of its own that stays in registers.

That array lasts from one tile to the next, and its first word starts as 0.
"""
Process = Callable[[Message, int, Array, Block, Thread], None]
"""`process(message, offset, round_keys, iv, thread)` does a thread's part of the tile at `offset`."""

COUNTER_SPAN = 1 << 32
"""One launch counts only in the last word of a 128-bit counter, and must end before that word carries."""
KEPT_WORDS = 6


def ecb(transform: BlockFunction, size: int) -> PieceFunction:
    """Electronic codebook: every block by itself."""

    @inline
    def one_block(block: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return transform(block, round_keys, copy)

    return one_block


def ctr(encrypt: BlockFunction, size: int, carries: bool = False) -> PieceFunction:
    """Counter: block n is XORed with the encryption of `iv` + n."""
    advance = _advance_last_word if size == VECTOR_SIZE and not carries else advance_counter

    @inline
    def one_block(block: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return xor_blocks(block, encrypt(advance(iv, u64(offset) // u64(size)), round_keys, copy))

    return one_block


@inline
def _advance_last_word(counter: Block, blocks: int) -> Block:
    """With three words fixed, the work on them can stay out of the loop over the message."""
    return u32(counter[0]), u32(counter[1]), u32(counter[2]), u32(u32(counter[3]) + u32(blocks))


BLOCK_MODES: dict[str, Callable[..., PieceFunction]] = {"ecb": ecb, "ctr": ctr}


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


def one_vector(piece: PieceFunction, copies: int) -> Process:
    @inline
    def process(message: Message, offset: int, round_keys: Array, iv: Block, thread: Thread) -> None:
        source, target, _ = message
        copy = own_copy(thread[1], thread[0], copies)
        store_vector(target, offset, piece(load_vector(source, offset), offset, round_keys, iv, copy))

    return process


def remembering_ctr(encrypt_counter: CounterFunction, copies: int) -> Process:
    """CTR for a 128-bit cipher that saves work by keeping `KEPT_WORDS` from one counter to the next."""

    @inline
    def process(message: Message, offset: int, round_keys: Array, iv: Block, thread: Thread) -> None:
        source, target, _ = message
        number, shared, kept = thread
        words = load_words(source, offset)  # It arrives while the keystream is being made.
        counter = _advance_last_word(iv, u64(offset) // u64(VECTOR_SIZE))
        keystream = encrypt_counter(counter, round_keys, own_copy(shared, number, copies), kept, True)
        store_words(target, offset, xor_blocks(words, swap_vector(keystream)))

    return process


def chain(piece: PieceFunction, copies: int) -> Process:
    """The first vector again and again, as often as the size says, while every other thread does nothing."""

    @inline
    def process(message: Message, offset: int, round_keys: Array, iv: Block, thread: Thread) -> None:
        source, target, count = message
        if offset == 0:
            vector, copy = load_vector(source, 0), own_copy(thread[1], 0, copies)
            for _ in range(count):
                vector = piece(vector, 0, round_keys, iv, copy)
            store_vector(target, 0, vector)

    return process


def stream(keystream: Keystream) -> Process:
    """A tile has four rows, and so a block of 64 bytes for each lane."""

    @inline
    def process(message: Message, offset: int, round_keys: Array, iv: Block, thread: Thread) -> None:
        source, target, size = message
        lane, room = u32(u32(thread[0]) % u32(LANES)), room_at(offset, size)
        a, b = load_row(source, offset, 0, room), load_row(source, offset, 1, room)
        c, d = load_row(source, offset, 2, room), load_row(source, offset, 3, room)

        block = keystream(u64(offset) // u64(4 * ROW_SIZE) * u64(LANES) + u64(lane), round_keys, iv)
        for_a, for_b, for_c, for_d = traded(block, thread, LANES)

        store_row(target, offset, 0, room, xor_blocks(a, for_a))
        store_row(target, offset, 1, room, xor_blocks(b, for_b))
        store_row(target, offset, 2, room, xor_blocks(c, for_c))
        store_row(target, offset, 3, room, xor_blocks(d, for_d))

    return process


@inline
def traded(block: FourVectors, thread: Thread, lanes: int) -> FourVectors:
    """The keystream for a lane's four vectors, which lie `lanes` vectors apart, in exchange for its block.

    So many neighbouring lanes trade through shared memory. If each wrote its own block of the message
    instead, every store would fill half of 32 sectors, not all of 16.
    """
    number, shared = u32(thread[0]), thread[1]
    made = _place(u32(u32(4) * number))
    store_words(shared, made, block[0])
    store_words(shared, made ^ _place(u32(1)), block[1])
    store_words(shared, made ^ _place(u32(2)), block[2])
    store_words(shared, made ^ _place(u32(3)), block[3])
    wait_for_warp()
    lane = u32(number & u32(lanes - 1))
    needed = _place(u32(u32(4) * (number - lane) + lane))
    vectors = (
        load_words(shared, needed),
        load_words(shared, needed ^ _place(u32(lanes))),
        load_words(shared, needed ^ _place(u32(2 * lanes))),
        load_words(shared, needed ^ _place(u32(3 * lanes))),
    )
    wait_for_warp()
    return vectors


@inline
def _place(vector: int) -> int:
    """Where a vector of keystream waits. The eight that are served together then lie in different banks.

    The place of x ^ y is the XOR of their places.
    """
    return u32(u32(vector ^ vector >> u32(3) & u32(3)) * u32(VECTOR_SIZE))
