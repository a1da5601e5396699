"""Sharing one message among threads. The libraries and the kernels all release the GIL."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MIN_SHARE = 1 << 19
"""Bytes. Waking a thread for less than this would cost the fastest ciphers more than it saves."""


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="cipherbench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits the pool but not its threads.


def share_out(run_span: Callable[[int, int], object], size: int, alignment: int, threads: int) -> None:
    """Call `run_span(start, stop)` side by side, on spans that begin at multiples of `alignment`."""
    shares = max(1, min(threads, size // MIN_SHARE))
    edges = [size * index // shares // alignment * alignment for index in range(shares)] + [size]
    others = [_pool(threads - 1).submit(run_span, edges[i], edges[i + 1]) for i in range(1, shares)]
    try:
        run_span(0, edges[1])
    finally:
        wait(others)  # No thread may go on writing to the caller's buffer after the call has ended.
    for future in others:
        future.result()
