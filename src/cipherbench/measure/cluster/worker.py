"""What a client calls inside a Dask worker, through `Client.run`.

A Dask task would not do: the scheduler runs a task again when its worker is lost, and may move it. These
calls go to one worker, once. They hand the measuring to a `delegate`, and pass on its reports. Answers are
pickled here, since Dask's own encoding would turn them into plain tuples.
"""

import asyncio
import logging
import pickle
import platform
from typing import Any, NamedTuple

import cloudpickle

from cipherbench.measure import machine
from cipherbench.measure.delegate import Delegate, portable
from cipherbench.measure.journal import digest
from cipherbench.measure.selection import Offers, offers_here

PATIENCE_SECONDS = 30
"""Of a delegate, for the answer to a report. A worker does not notice that its client has died."""


class Identity(NamedTuple):
    host: str
    key: str
    record: dict[str, Any]
    offers: Offers
    conditions: str
    """Names the machine's part of a journal. It survives a restart, and differs between twins."""


_delegates: dict[str, Delegate] = {}


def identify() -> bytes:
    if machine.code_digest() != machine.code_digest.__wrapped__():
        raise ValueError("its files have changed since it started")
    key = machine.key()
    conditions = digest(key, machine.conditions(), platform.node())
    return pickle.dumps(Identity(machine.host(), key, machine.record(), offers_here(), conditions))


async def check(job: bytes) -> bytes:
    """The error that keeps a pickled job from running here, or None."""
    try:
        await asyncio.to_thread(lambda: pickle.loads(job).check_resources())
    except Exception as error:
        return cloudpickle.dumps(portable(error))
    return pickle.dumps(None)


async def start(name: str, request: bytes) -> None:
    logging.getLogger("distributed.worker").addFilter(_is_not_a_poll)
    _delegates[name] = await asyncio.to_thread(Delegate, request, PATIENCE_SECONDS)


async def next_report(name: str, answer: bool) -> bytes | int | None:
    """A pickled `Report`, or the status with which the delegate ended, or None if there is nothing yet.

    `answer` says that the previous report is safely in the client's journal, so measuring may go on.
    """
    if name not in _delegates:
        raise ConnectionResetError("The worker has been restarted.")
    return await asyncio.to_thread(_delegates[name].next_report, answer)


async def stop(name: str) -> None:
    if name in _delegates:
        await asyncio.to_thread(_delegates.pop(name).stop)


def _is_not_a_poll(record: logging.LogRecord) -> bool:
    """Dask logs each call, which would be two lines a second."""
    return record.args != (next_report.__name__,)
