"""The functions that a Dask worker runs for a cluster's client.

The Dask worker measures nothing itself. It starts a fresh process, which is free of Dask's threads and
garbage, and passes that process's messages on.
"""

import asyncio
import logging
import pickle
import platform
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cipherbench.measure import worker
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.files.locking import exclusive_lock
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.system import allocator, machine
from cipherbench.measure.system.availability import Offers, offers_here

IDLE_LIMIT_SECONDS = 30
"""A process ends if it is not asked for its next sample in this time. Dask does not notice a dead client."""

_processes: dict[str, worker.Worker] = {}
_starting = threading.Lock()
"""Two clients may start a process at once, and the environment that it inherits belongs to all threads."""


class Identity(NamedTuple):
    """Which machine a Dask worker is on, and what it can run."""

    host: str
    """The same for all workers that compete for the same cores."""
    key: str
    record: machine.MachineRecord
    offers: Offers
    conditions: str
    """Names the machine's part of a journal. It survives a restart, and differs between like machines."""


def pickled_identity() -> bytes:
    """Return this worker's `Identity`. It is pickled here, since Dask would turn it into a plain tuple."""
    if code_digest() != code_digest.__wrapped__():
        raise ValueError("its files have changed since it started")
    key = machine.key()
    conditions = digest(key, machine.conditions(), platform.node())
    return pickle.dumps(Identity(machine.host(), key, machine.record(), offers_here(), conditions))


async def start_process(name: str, request: bytes) -> None:
    logging.getLogger("distributed.worker").addFilter(_is_worth_logging)
    _processes[name] = await asyncio.to_thread(_new_process, request)


async def next_message(name: str) -> bytes:
    if name not in _processes:
        raise ConnectionResetError("The worker has been restarted.")
    return await asyncio.to_thread(_processes[name].next_message)


async def stop_process(name: str) -> None:
    if name in _processes:
        await asyncio.to_thread(_processes.pop(name).stop)


def alone_on_host(host: str, steps: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    """Run the steps in the fresh process, once no other is measuring on this host.

    One client starts one process at a time on a host. The lock guards against a second client, and against a
    process that is still stopping.
    """
    lock_file = Path(tempfile.gettempdir(), f"cipherbench-{digest(host, Path.home())}.lock")
    with exclusive_lock(lock_file, "Another measurement is running on this host."):
        yield from steps()


def _new_process(request: bytes) -> worker.Worker:
    with _starting, allocator.without_dasks_setting():
        return worker.Worker(request, idle_limit=IDLE_LIMIT_SECONDS)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Dask logs every call, which would be a line for each sample."""
    return record.args != (next_message.__name__,)
