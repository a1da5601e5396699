"""Keeping Dask's setting for the memory allocator out of the processes that take samples.

Dask sets `MALLOC_TRIM_THRESHOLD_` for its workers, and also in the process that opens a `LocalCluster`. Under
it, glibc returns every large result to the system and takes fresh pages for the next, so a call that
allocates is several times as slow as in a user's own program. glibc reads the variable when a process starts.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psutil

VARIABLE = "MALLOC_TRIM_THRESHOLD_"
_DASKS_DEFAULT = "65536"


def has_dasks_setting(environment: Mapping[str, str]) -> bool:
    """Return whether the variable has the value that Dask gives it.

    Any other value is the user's own choice, so it stays in force and is recorded in the samples.
    """
    values = {_DASKS_DEFAULT}
    if "distributed" in sys.modules:
        configured = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ", {})
        values.add(str(configured.get(VARIABLE)))
    return environment.get(VARIABLE) in values


def started_under_dasks_setting() -> bool:
    """Return whether this process started with the setting. If so, it must measure in a worker process."""
    return psutil.LINUX and has_dasks_setting(psutil.Process().environ())


@contextmanager
def without_dasks_setting() -> Iterator[None]:
    """Remove the setting for a while, so that processes started meanwhile do not inherit it."""
    removed = {VARIABLE: os.environ.pop(VARIABLE)} if has_dasks_setting(os.environ) else {}
    try:
        yield
    finally:
        os.environ.update(removed)
