"""Test kernels, which show whether the card runs what the compiler makes."""

from numba import cuda

from cipherbench.crypto.kernels.cuda import grid
from cipherbench.crypto.kernels.cuda.gcm import product_by_clmad
from cipherbench.crypto.kernels.cuda.memory import load_words, store_words
from cipherbench.crypto.kernels.words import Array, join_words, split_word


def _add_one(target: Array) -> None:
    if cuda.grid(1) == 0:
        target[0] += 1


def _multiply(target: Array) -> None:
    if cuda.grid(1) == 0:
        a, b, c, d = load_words(target, 0)
        low, high = product_by_clmad(join_words(b, a), join_words(d, c))
        (second, first), (fourth, third) = split_word(low), split_word(high)
        store_words(target, 0, (first, second, third, fourth))


def adding() -> grid.Source:
    """It adds one to the first byte of `target`."""
    return grid.named(_add_one, "probe", {}, __name__), (grid.BYTES,)


def multiplying() -> grid.Source:
    """It replaces the two 64-bit numbers in `target` by their product, which it makes by `clmad`."""
    return grid.named(_multiply, "probe_clmad", {}, __name__), (grid.BYTES,)
