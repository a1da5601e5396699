"""Dividing one message, or one batch, among threads. The libraries and the kernels all release the GIL."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec

MIN_PER_THREAD = 1 << 19
"""Waking a thread for fewer bytes than this would cost the fast ciphers more than it saves."""
_MIN_PER_THREAD_ON_VECTORS = 2 * MIN_PER_THREAD
_MIN_PER_THREAD_OF_AES = 8 * MIN_PER_THREAD
"""With the processor's own instructions, AES is several times as fast as other ciphers on vectors."""
_MOST_SPANS_PER_THREAD = 16
"""A short span starts with cold caches and runs at half the speed, so there must not be many."""


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="cipherbench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits the pool but not its threads.


def min_bytes_per_thread(specs: Sequence[Spec], backend: str) -> int:
    """The least work for which a thread is worth waking."""
    families = {spec.algorithm.family for spec in specs}
    if not families.issubset(registry.load(backend).TRAITS.on_vectors):
        return MIN_PER_THREAD
    return _MIN_PER_THREAD_OF_AES if families == {"aes"} else _MIN_PER_THREAD_ON_VECTORS


def _spans(size: int, alignment: int, threads: int, shortest: int) -> deque[tuple[int, int]]:
    """Cut the work into spans. Long ones come first, and short ones last so that the threads end together."""
    edges = [0]
    while (left := size - edges[-1]) >= 2 * shortest:
        length = max(shortest, left // (2 * threads))
        edges.append(edges[-1] + length - length % alignment)
    return deque(itertools.pairwise([*edges, size]))


def _no_span(start: int, stop: int) -> None:
    """Do nothing. This replaces the work of a call that has ended."""


def run_in_threads(
    run_span: Callable[[int, int], object], size: int, alignment: int, threads: int, least: int
) -> None:
    """Call `run_span(start, stop)` in several threads, on spans that begin at multiples of `alignment`.

    At most one thread is used for every `least` of `size`. Each takes the next span when it is free, so one
    that wakes late, or has lost its core, leaves its part to the others.
    """
    working = min(threads, size // least)
    shortest = max(least // 4, alignment, size // (_MOST_SPANS_PER_THREAD * working))
    spans = _spans(size, alignment, working, shortest)

    def work() -> None:
        while True:
            try:
                span = spans.popleft()
            except IndexError:
                return
            run_span(*span)

    others = []
    try:
        for _ in range(working - 1):
            others.append(_pool(threads - 1).submit(work))
        work()
    finally:
        spans.clear()
        started = [future for future in others if not future.cancel()]
        wait(started)  # No thread may go on writing to the caller's buffer after the call has ended.
        # The pool may hold `work` a while longer. It must not hold the buffers too, since Python cannot
        # resize one while a view of it is alive.
        run_span = _no_span
    for future in started:
        future.result()
