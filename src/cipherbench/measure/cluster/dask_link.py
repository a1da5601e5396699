"""The client's link to the workers of a Dask cluster: who they are, and running a generator on one.

Workers are reached through `Client.run`, and not through Dask's tasks. A task would be run again or moved to
another machine when its worker is lost, and would give no sample before its end.
"""

import asyncio
import functools
import pickle
import platform
import threading
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle

from cipherbench.measure import worker
from cipherbench.measure.cluster import remote_host
from cipherbench.measure.cluster.remote_host import Identity
from cipherbench.measure.progress import say
from cipherbench.measure.source_digest import code_digest
from cipherbench.sizes import MiB, format_size

CONNECT_SECONDS = 10
POLL_SECONDS = 1
LARGEST_REQUEST = 16 * MiB


class WorkerGone(Exception):
    """A Dask worker has left the cluster, or the client is stopping."""


@dataclass(frozen=True)
class Refusal:
    """A worker cannot take part. The reason reads on from "the worker, which"."""

    reason: str


def connect(address: str) -> Any:
    """Return a client of the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A scheduler needs Dask: pip install '.[distributed]'.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from None


def python_release(version: str) -> str:
    """Cut a version such as 3.12.4 to 3.12. Functions travel as bytecode, which belongs to one release."""
    return version.rpartition(".")[0]


class DaskLink:
    """A `distributed.Client`, with calls that give up as soon as their worker is gone."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "wait_for_workers") or client.asynchronous:
            raise ValueError(f"Expected a distributed.Client that is not asynchronous; got {client!r}.")
        if client.status != "running":
            raise ValueError(f"The Dask client is {client.status}. Connect a new one.")
        self.stopping = threading.Event()
        """While this is set, every call raises `WorkerGone`, except those that stop a process."""
        self._client = client
        self._known: dict[str, Identity | Refusal] = {}
        with suppress(TimeoutError):
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)

    def workers(self) -> dict[str, Identity | Refusal]:
        """Return the workers that answer now, by address. A lost machine is back once it has a new one."""
        addresses = []
        with suppress(OSError):  # There are none if the scheduler itself is lost.
            if self._client.status == "running":
                addresses = sorted(self._client.nthreads(callback_timeout=CONNECT_SECONDS))
        new = [address for address in addresses if address not in self._known]
        with ThreadPoolExecutor() as pool:
            for address, answer in zip(new, pool.map(self._identify, new), strict=True):
                if answer is not None:
                    self._known[address] = answer
        return {address: self._known[address] for address in addresses if address in self._known}

    def _identify(self, address: str) -> Identity | Refusal | None:
        """Ask a worker who it is, or return None if it is gone. Any version can answer the first question."""
        try:
            release = python_release(self._call(address, platform.python_version))
            if release != python_release(platform.python_version()):
                return Refusal(f"has Python {release}")
            code = self._call(address, code_digest)
            if code != code_digest():
                return Refusal(f"has the code {code}")
            return pickle.loads(self._call(address, remote_host.pickled_identity))
        except WorkerGone:
            return None
        except Exception as error:
            return Refusal(f"cannot run it ({type(error).__name__}: {error})")

    def iterate(
        self, key: str, host: str, address: str, steps: Callable[[], Iterator[Any]]
    ) -> Generator[Any, None, None]:
        """Yield what `steps()` yields in a fresh process that the worker at `address` starts.

        This is `worker.iterate` for another machine. What the process says is shown after the machine's key.
        """
        request = cloudpickle.dumps(functools.partial(remote_host.alone_on_host, host, steps))
        if len(request) > LARGEST_REQUEST:
            raise ValueError(
                f"This work holds {format_size(len(request))} of data, and a cluster is sent at most "
                f"{format_size(LARGEST_REQUEST)}. Let it make or read its data on each machine."
            )
        name = uuid.uuid4().hex
        try:
            self._call(address, remote_host.start_process, name, request)
            next_message = functools.partial(self._call, address, remote_host.next_message, name)
            yield from worker.receive_items(next_message, lambda message: say(f"{key}: {message}"))
        finally:
            with suppress(WorkerGone):
                self._call(address, remote_host.stop_process, name, even_if_stopping=True)

    def _call(
        self, address: str, function: Callable[..., Any], *args: Any, even_if_stopping: bool = False
    ) -> Any:
        """Call a function on one worker, and wait for as long as the scheduler still lists that worker."""

        def must_give_up() -> bool:
            return self._client.status != "running" or (self.stopping.is_set() and not even_if_stopping)

        async def result() -> Any:
            call = asyncio.ensure_future(self._client.run(function, *args, workers=[address]))
            try:
                while True:
                    finished, _ = await asyncio.wait([call], timeout=POLL_SECONDS)
                    if finished:
                        return call.result()[address]
                    # Dask would go on trying for half a minute to reach a worker that it knows to be gone.
                    if must_give_up() or address not in await self._client.nthreads():
                        raise WorkerGone
            finally:
                call.cancel()

        if must_give_up():
            raise WorkerGone
        try:
            return self._client.sync(result)
        except OSError as error:
            raise WorkerGone from error
