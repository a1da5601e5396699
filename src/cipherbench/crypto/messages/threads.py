"""Sharing one message among threads. The libraries and the kernels all release the GIL."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec

MIN_SHARE = 1 << 19
"""Bytes. Waking a thread for less than this would cost the fast ciphers more than it saves."""
MIN_VECTOR_SHARE, MIN_AES_SHARE = 2 * MIN_SHARE, 8 * MIN_SHARE
"""The same on vectors, and where AES has the processor's instructions and is several times as fast again."""
_MOST_SPANS = 16
"""For each thread. A short span starts with cold caches, and runs at half the speed."""


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="cipherbench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits the pool but not its threads.


def least_share(specs: Sequence[Spec], backend: str) -> int:
    families = {spec.algorithm.family for spec in specs}
    if not families.issubset(registry.load(backend).TRAITS.on_vectors):
        return MIN_SHARE
    return MIN_AES_SHARE if families == {"aes"} else MIN_VECTOR_SHARE


def _spans(size: int, alignment: int, threads: int, shortest: int) -> deque[tuple[int, int]]:
    """Long spans first, so that there are few, and short ones last, so that the threads finish together."""
    edges = [0]
    while (left := size - edges[-1]) >= 2 * shortest:
        edges.append(edges[-1] + max(shortest, left // (2 * threads)) // alignment * alignment)
    return deque(itertools.pairwise([*edges, size]))


def _no_span(start: int, stop: int) -> None:
    """Takes the place of a call's work once that has ended."""


def share_out(
    run_span: Callable[[int, int], object], size: int, alignment: int, threads: int, least: int
) -> None:
    """Call `run_span(start, stop)` side by side, on spans that begin at multiples of `alignment`.

    There is a thread for each `least` bytes at most. Each takes the next span when it is free, so one that
    wakes late, or has lost its core, leaves its part to the others.
    """
    working = min(threads, size // least)
    spans = _spans(size, alignment, working, max(least // 4, alignment, size // (_MOST_SPANS * working)))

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
