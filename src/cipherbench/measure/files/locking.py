"""Keeping two processes from doing the same work at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cipherbench.measure.progress import say


@contextmanager
def exclusive_lock(lock_file: Path, if_taken: str) -> Iterator[None]:
    """Hold the lock for a `with` block. If another process has it, say `if_taken` and wait."""
    from filelock import FileLock, Timeout  # It imports asyncio, which most worker processes do not need.

    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"{if_taken} Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
