"""The arithmetic of the GPU's GHASH and Poly1305, compiled for the CPU, on values that are rare by chance."""

import random

import numba
import numpy as np
import polynomials
import pytest
from cryptography.hazmat.primitives.poly1305 import Poly1305

from cipherbench.crypto.kernels import ghash, poly1305
from cipherbench.crypto.kernels.words import join_words, split_word

random_bytes = random.Random(0).randbytes
ONES, PRIME = b"\xff" * 16, 2**130 - 5


def words(data, order):
    return tuple(np.frombuffer(data, f"{order}u4").astype(np.uint32))


@numba.njit
def times_key(block, h):
    low, high = ghash.times_x(join_words(h[2], h[3]), join_words(h[0], h[1]))
    return ghash.multiply(block, split_word(high) + split_word(low), ghash.product_by_integers)


def test_a_product_is_that_of_the_standard():
    """Blocks of all ones give the most carries in the products by integers."""
    extremes = [bytes(16), ONES, b"\x80" + bytes(15), bytes(15) + b"\x01", b"\x11" * 16, b"\x88" * 16]
    blocks = [*extremes, *(random_bytes(16) for _ in range(20))]
    for block in blocks:
        for h in blocks:
            product = np.array(times_key(words(block, ">"), words(h, ">")), ">u4").tobytes()
            assert int.from_bytes(product) == polynomials.field_product(
                int.from_bytes(block), int.from_bytes(h)
            )


@numba.njit
def tag_of(blocks, r_words, s):
    r, total = poly1305.clamped(r_words), poly1305.ZERO
    for a, b, c, d in blocks:
        total = poly1305.multiply_add(total, r, poly1305.number_of_block((a, b, c, d)))
    return poly1305.tag(poly1305.multiply(total, r), s)


def check_tag(message, key):
    blocks = np.frombuffer(message, "<u4").reshape(-1, 4)
    tag = np.array(tag_of(blocks, words(key[:16], "<"), words(key[16:], "<")), "<u4").tobytes()
    assert tag == Poly1305.generate_tag(key, message)


@pytest.mark.parametrize("excess", range(-8, 9))
def test_a_sum_beside_the_prime_is_fully_reduced(excess):
    """With r = 1 the hash is the sum of the blocks, and each of the three brings a bit above it."""
    first = 2**128 - 20
    last = PRIME + excess - 3 * 2**128 - first
    message = b"".join(each.to_bytes(16, "little") for each in (first, 0, last))
    for s in bytes(16), ONES:
        check_tag(message, (1).to_bytes(16, "little") + s)


def test_the_largest_limbs_and_random_ones_give_the_librarys_tag():
    for key in ONES * 2, *(random_bytes(32) for _ in range(50)):
        for message in ONES * 40, random_bytes(16 * 7):
            check_tag(message, key)


def test_the_largest_sums_and_factors_stay_exact():
    """A power of r is not clamped, and a record may hold the shares of millions of warps."""

    def value(limbs):
        return sum(int(limb) << 26 * place for place, limb in enumerate(limbs))

    sums = (np.uint64(2**60 - 1),) * 5
    carried = numba.njit(lambda each: poly1305.carried(each))(sums)
    assert value(carried) % PRIME == value(sums) % PRIME

    largest = tuple(np.uint32(2**26 - 1 + 2**11 * (place == 1)) for place in range(5))
    result = numba.njit(lambda each: poly1305.multiply_add(each, each, each))(largest)
    assert value(result) % PRIME == (value(largest) ** 2 + value(largest)) % PRIME
    assert all(limb <= most for limb, most in zip(result, largest, strict=True))
