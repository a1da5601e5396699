"""Which machines a cluster has, and reaching their workers."""

import asyncio
import pickle
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cipherbench.measure import machine
from cipherbench.measure.cluster import worker
from cipherbench.measure.delegate import POLL_SECONDS
from cipherbench.progress import say

CONNECT_SECONDS = 10
SILENCE_SECONDS = 60
"""A worker that does not answer for this long is lost."""
CHECK_SECONDS = 600
"""The same for a question that may need a kernel compiled or a large file read."""


class WorkerGone(Exception):
    pass


@dataclass
class Member:
    """A machine of the cluster."""

    identity: worker.Identity
    addresses: list[str]
    """Its workers, of which the first measures."""


def connect(address: str) -> Any:
    """A client of the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A scheduler needs Dask: pip install '.[distributed]'.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from None


class Roster:
    """`members` are the machines that the cluster has when this is made, by key."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "wait_for_workers") or client.asynchronous:
            raise ValueError(f"Expected a distributed.Client that is not asynchronous; got {client!r}.")
        if client.status != "running":
            raise ValueError(f"The Dask client is {client.status}. Connect a new one.")
        self._client = client
        with suppress(TimeoutError):
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        answers = self._survey()
        if refused := [f"{at}, which {answer}" for at, answer in answers.items() if isinstance(answer, str)]:
            raise ValueError(
                f"Every worker must have this client's code, {machine.code_digest()}, and its Python, "
                f"{_minor(platform.python_version())}. Refused: {'; '.join(refused)}. "
                "Install the same there, and start those workers again."
            )
        self.members = _members({at: it for at, it in answers.items() if isinstance(it, worker.Identity)})
        if not self.members:
            raise ValueError("The cluster has no workers. Start one on each machine, with `dask worker`.")

    def refresh(self) -> None:
        """A machine whose workers were all lost takes part again once it has a new one."""
        present = self._addresses()
        if any(set(member.addresses).isdisjoint(present) for member in self.members.values()):
            answers = self._survey()
            for member in self.members.values():
                member.addresses = [at for at, answer in answers.items() if answer == member.identity]

    def ask(
        self, address: str, function: Callable[..., Any], *args: Any, seconds: int = SILENCE_SECONDS
    ) -> Any:
        """What a function returns in one worker."""

        async def answer() -> Any:
            call = asyncio.ensure_future(self._client.run(function, *args, workers=[address]))
            try:
                # Waits are counted, and no clock is read, so that time under Ctrl-Z is not taken for silence.
                for _ in range(seconds // (2 * POLL_SECONDS)):
                    if (await asyncio.wait([call], timeout=2 * POLL_SECONDS))[0]:
                        return call.result()[address]
                    # Dask would go on trying for half a minute to reach a worker that it knows to be gone.
                    if self._client.status != "running":
                        break
                    if address not in await asyncio.wait_for(self._client.nthreads(), SILENCE_SECONDS):
                        break
                raise WorkerGone
            finally:
                call.cancel()

        if self._client.status != "running":
            raise WorkerGone
        try:
            return self._client.sync(answer)
        except OSError as error:
            raise WorkerGone from error

    def _addresses(self) -> list[str]:
        """None, if the scheduler itself is lost."""
        with suppress(OSError):
            if self._client.status == "running":
                return sorted(self._client.nthreads(callback_timeout=SILENCE_SECONDS))
        return []

    def _survey(self) -> dict[str, worker.Identity | str | None]:
        addresses = self._addresses()
        with ThreadPoolExecutor() as pool:
            return dict(zip(addresses, pool.map(self._identify, addresses), strict=True))

    def _identify(self, address: str) -> worker.Identity | str | None:
        """Who a worker is, or why it is refused. The first questions are ones that any version can answer."""
        try:
            # A notebook's functions travel as bytecode, which belongs to one version of Python.
            if (python := _minor(self.ask(address, platform.python_version))) != _minor(
                platform.python_version()
            ):
                return f"has Python {python}"
            if (code := self.ask(address, machine.code_digest)) != machine.code_digest():
                return f"has the code {code}"
            return pickle.loads(self.ask(address, worker.identify, seconds=CHECK_SECONDS))
        except WorkerGone:
            say(f"Left out: the worker at {address}, which does not answer.")
            return None
        except Exception as error:
            return f"cannot run it ({type(error).__name__}: {error})"


def _minor(version: str) -> str:
    return version.rpartition(".")[0]


def _members(identities: Mapping[str, worker.Identity]) -> dict[str, Member]:
    """Workers of one host with one key are one machine. Twins on different hosts are given different keys."""
    groups = defaultdict[tuple[str, str], list[str]](list)
    for address in sorted(identities, key=lambda address: -identities[address].record["usable_cores"]):
        groups[identities[address].key, identities[address].host].append(address)
    twins = Counter(key for key, _ in groups)
    members = {}
    for (key, host), addresses in sorted(groups.items()):
        identity = identities[addresses[0]]
        alike = [address for address in addresses if identities[address] == identity]
        members[f"{key}-{host[:6]}" if twins[key] > 1 else key] = Member(identity, alike)
    return members
