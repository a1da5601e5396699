"""AES-GCM on the GPU: NIST SP 800-38D, with a nonce of 12 bytes. The field is that of `kernels/ghash.py`.

GHASH has three methods, which differ in how a thread multiplies its total by the same factor again and again:

    clmad      six carry-less multiplications, on the cards that do them quickly
    tables     sixteen lookups of 128 bits, one for each byte, in 64 KiB of shared memory
    integers   144 ordinary multiplications, for a card with no room for that table, such as a T4

A T4 would have room for tables of four bits, but lookups are already what limits AES there.
"""

from cipherbench.crypto.kernels import ghash
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import aes
from cipherbench.crypto.kernels.cuda.authenticators import MASK, SUMS, Authenticator, recorded_sizes
from cipherbench.crypto.kernels.cuda.banks import Copy
from cipherbench.crypto.kernels.cuda.instructions import carryless_high, carryless_low, dot_bytes, pick_bytes
from cipherbench.crypto.kernels.cuda.memory import (
    VECTOR_SIZE,
    load_words,
    shared_address,
    shared_words,
    store_words,
    swap_vector,
    xor_atomically,
)
from cipherbench.crypto.kernels.cuda.modes import Thread
from cipherbench.crypto.kernels.cuda.spans import Span
from cipherbench.crypto.kernels.ghash import BYTE_PRODUCTS, POWERS, Half, Product, multiply, power_index
from cipherbench.crypto.kernels.words import Array, Block, Word, i64, split_word, u32, u64, xor_blocks

CLMAD, TABLES, INTEGERS = METHODS = "clmad", "tables", "integers"
TABLE_BYTES = VECTOR_SIZE * BYTE_PRODUCTS
ZERO = u32(0), u32(0), u32(0), u32(0)


@inline
def counter_at(nonce: Block, block: int) -> Block:
    """The counter for a block of the message (7.1). Counter 1 is the tag's."""
    return nonce[0], nonce[1], nonce[2], u32(u32(block) + u32(2))


@inline
def secrets(nonce: Block, round_keys: Array, copy: Copy) -> tuple[Block, Block]:
    """The mask of the tag. The key of GHASH is the same for every message, so a record has none."""
    return swap_vector(aes.encrypt_block((nonce[0], nonce[1], nonce[2], u32(1)), round_keys, copy)), ZERO


@inline
def product_by_clmad(a: Half, b: Half) -> tuple[Half, Half]:
    return carryless_low(a, b), carryless_high(a, b)


@inline
def _powers_of(record: Span, key_table: Array) -> Array:
    return key_table


@inline
def _power(powers: Array, index: int) -> Block:
    return load_words(powers, VECTOR_SIZE * i64(index))


@inline
def _add_to_record(record: Span, total: Block) -> None:
    for index, word in enumerate(total):
        xor_atomically(record.memory, record.start + SUMS + 8 * index, word)


@inline
def _tag(record: Span, powers: Array) -> Block:
    a, _, b, _ = load_words(record.memory, record.start + SUMS)
    c, _, d, _ = load_words(record.memory, record.start + SUMS + VECTOR_SIZE)
    aad_size, size = recorded_sizes(record)
    lengths = split_word(u64(8 * aad_size)) + split_word(u64(8 * size))
    digest = xor_blocks((a, b, c, d), multiply(lengths, _power(powers, 1), ghash.product_by_integers))
    return xor_blocks(swap_vector(digest), load_words(record.memory, record.start + MASK))


def by_products(name: str, product: Product) -> Authenticator:
    @inline
    def absorb(total: Block, factor: Block, words: Block, thread: Thread) -> Block:
        return xor_blocks(multiply(total, factor, product), swap_vector(words))

    @inline
    def times_power(total: Block, powers: Array, exponent: int) -> Block:
        """One multiplication for each digit of the exponent in base 256."""
        place = 0
        while exponent:
            if exponent & 0xFF:
                total = multiply(total, _power(powers, power_index(place, exponent & 0xFF)), product)
            exponent >>= 8
            place += 1
        return total

    return Authenticator(
        f"ghash_by_{name}", ZERO, _powers_of, _power, absorb, times_power, xor_blocks, _add_to_record, _tag
    )


@inline
def _product_of_half(shared: Array, table_start: int, high: Word, low: Word, turn: Word) -> Block:
    """The XOR of the products of eight bytes, whose table is so many bytes into shared memory.

    Shared memory serves eight lanes' vectors at once, if they lie in different banks. Each of the eight has
    its own `turn`, and at step k looks up the byte at position k ^ `turn`, so no two are at one position.
    """
    in_turn = u32(u32(0x1111) * turn)
    first = pick_bytes(low, high, u32(u32(0x3210) ^ in_turn))
    second = pick_bytes(low, high, u32(u32(0x7654) ^ in_turn))
    result = ZERO
    for step in range(8):
        of_position = u32(shared_address(shared) + u32(VECTOR_SIZE) * (u32(step) ^ turn))
        eight_positions = u32(8 * VECTOR_SIZE << 8 * (step % 4))
        at = dot_bytes(first if step < 4 else second, eight_positions, of_position)
        result = xor_blocks(result, shared_words(shared, u32(at + u32(table_start))))
    return result


def by_tables(table_start: int) -> Authenticator:
    """The byte products lie so many bytes into shared memory. Only a thread's last power is by integers."""

    @inline
    def fill_table(shared: Array, key_table: Array, thread: int, threads: int) -> None:
        offset = VECTOR_SIZE * thread
        while offset < TABLE_BYTES:
            store_words(shared, table_start + offset, load_words(key_table, VECTOR_SIZE * POWERS + offset))
            offset += VECTOR_SIZE * threads

    @inline
    def absorb(total: Block, factor: Block, words: Block, thread: Thread) -> Block:
        shared, turn = thread[1], u32(u32(thread[0]) % u32(8))
        of_low = _product_of_half(shared, table_start, total[2], total[3], turn)
        of_high = _product_of_half(shared, table_start + TABLE_BYTES // 2, total[0], total[1], turn)
        return xor_blocks(xor_blocks(of_low, of_high), swap_vector(words))

    return BY_INTEGERS._replace(
        name=f"ghash_by_{TABLES}", absorb=absorb, fill_table=fill_table, shared_bytes=TABLE_BYTES
    )


BY_INTEGERS = by_products(INTEGERS, ghash.product_by_integers)
BY_CLMAD = by_products(CLMAD, product_by_clmad)


def authenticator(method: str, table_start: int) -> Authenticator:
    return {CLMAD: BY_CLMAD, TABLES: by_tables(table_start), INTEGERS: BY_INTEGERS}[method]
