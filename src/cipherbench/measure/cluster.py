"""Measuring on every machine of a Dask cluster. `docs/cluster.md` gives the rules.

The engine runs here, on the client, and keeps the journal. Each share goes to a fresh process that a Dask
worker starts, apart from Dask's threads and garbage. It is reached through `Client.run`: a Dask task would be
run again or moved when its worker is lost, and would give no sample before its end.
"""

import asyncio
import functools
import logging
import pickle
import platform
import tempfile
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import pandas as pd

from cipherbench.measure import allocator, engine, machine, worker
from cipherbench.measure.case import Case
from cipherbench.measure.engine import Plan, Spawn
from cipherbench.measure.journal import Journal, alone_with, digest
from cipherbench.measure.local_run import (
    LOST,
    OUT_OF_TIME,
    Interrupted,
    Machines,
    Outcome,
    Record,
    forget_if_stale,
)
from cipherbench.measure.progress import progress_bar, say
from cipherbench.measure.selection import Offers, is_offered, offers_here, select_cases
from cipherbench.measure.source_digest import code_digest
from cipherbench.sizes import MiB, format_size

LARGEST_SENT, LARGEST_BUFFER = 16 * MiB, MiB
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 30
"""Of a measuring process, to be asked for its next sample. A Dask worker does not notice a client's death."""
_POLL_SECONDS = 1


class Identity(NamedTuple):
    host: str
    key: str
    record: Record
    offers: Offers
    conditions: str
    """Names the machine's part of a journal. It survives a restart, and differs between twins."""


class _Gone(Exception):
    """A worker has left the cluster."""


class _Lost(ChildProcessError):
    """A machine has. The text is the reason that its unfinished cases get."""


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


class Cluster(Machines):
    """The machines that a client's cluster has when this is made."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "wait_for_workers") or client.asynchronous:
            raise ValueError(f"Expected a distributed.Client that is not asynchronous; got {client!r}.")
        if client.status != "running":
            raise ValueError(f"The Dask client is {client.status}. Connect a new one.")
        self._client, self._stopping = client, threading.Event()
        self._workers: dict[str, Identity | str | None] = {}
        with suppress(TimeoutError):
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        answers = self._survey()
        if refused := [f"{at}, which {answer}" for at, answer in answers.items() if isinstance(answer, str)]:
            raise ValueError(
                f"Every worker must have this client's code, {code_digest()}, and its Python, {_python()}. "
                f"Refused: {'; '.join(refused)}. Install the same there, and start those workers again."
            )
        self._members = _members(answer for answer in answers.values() if isinstance(answer, Identity))
        if not self._members:
            raise ValueError("The cluster has no workers. Start one on each machine, with `dask worker`.")
        self.records = {key: each.record for key, each in self._members.items()}

    def select(self, *args: Any, **options: Any) -> list[Case]:
        return select_cases(*args, **options, elsewhere=[each.offers for each in self._members.values()])

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if is_offered(case, self._members[key].offers)]

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        [returned] = self._on_machine(key, lambda spawn: list(spawn(worker.as_steps(function))))
        return returned

    def run(self, plans: Mapping[str, Plan], journal: Journal, progress: bool = True) -> Outcome:
        """Hosts work side by side, and the machines of one host take turns."""
        for source in (each for plan in plans.values() for each in plan.sources):
            if source.carried > LARGEST_BUFFER:
                raise ValueError(
                    f"A cluster is sent no bulk data: {source.label} is {format_size(source.carried)}, and "
                    f"the limit is {format_size(LARGEST_BUFFER)}. Put it in a file on each machine, and give "
                    "the path."
                )
        hosts, parts, losses = defaultdict[str, list[str]](list), {}, dict[str, str]()
        # What an earlier run had measured is not given out until it has been checked.
        trusted = {key: Journal() for key in plans}
        for each in trusted.values():
            each["run"] = journal["run"]
        for key, plan in plans.items():
            with suppress(_Lost):  # That will be found again, and recorded.
                self.call(key, plan.look)
            hosts[self._members[key].host].append(key)
            parts[key] = journal.part(digest(key, self._members[key].conditions, plan.digest()))

        def take_turns(keys: list[str]) -> None:
            for key in keys:
                try:
                    self._on_machine(key, functools.partial(forget_if_stale, plans[key], parts[key]))
                    trusted[key] = parts[key]
                    self._on_machine(key, functools.partial(engine.run, plans[key], parts[key], bar=bar))
                except _Lost as loss:
                    losses[key] = str(loss)

        def so_far() -> Outcome:
            return Outcome.joined(
                Outcome.of(plan, trusted[key], key, losses.get(key, OUT_OF_TIME))
                for key, plan in plans.items()
            )

        total = sum(engine.work_left(plan, parts[key]) for key, plan in plans.items())
        try:
            with progress_bar(total, progress) as bar:
                self._side_by_side([functools.partial(take_turns, keys) for keys in hosts.values()])
        except KeyboardInterrupt:
            raise Interrupted(so_far().samples) from None
        outcome = so_far()
        for key, reason in losses.items():
            if len(unfinished := outcome.where("machine", key).lost):
                say(f"{key}: {reason}. Unfinished there:\n{_listing(unfinished)}")
        return outcome

    def _side_by_side(self, tasks: list[Callable[[], None]]) -> None:
        """The first error, or Ctrl-C, stops them all."""
        pool = ThreadPoolExecutor(len(tasks))
        try:
            running = set(map(pool.submit, tasks))
            while running:
                ended, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for each in ended:
                    each.result()
        finally:
            self._stopping.set()
            pool.shutdown()
            self._stopping.clear()

    def _on_machine(self, key: str, work: Callable[[Spawn], Any]) -> Any:
        """On one machine and never another, though a second worker of that machine may finish it."""
        addresses = [at for at, answer in self._survey().items() if answer == self._members[key]]
        while addresses:
            try:
                return work(functools.partial(self._iterate, key, addresses[0]))
            except _Gone:
                if addresses := addresses[1:]:
                    say(f"{key}: its worker was lost, so another worker of the same machine goes on.")
            except worker.Crash as crash:
                if crash.status != worker.UNASKED:  # As after Ctrl-Z here, when the work simply goes on.
                    raise _Lost(f"{LOST}: its measuring process ended with status {crash.status}") from crash
            except Exception as error:
                if len(error.args) == 1:
                    error.args = (f"On the machine {key}: {error.args[0]}",)
                else:
                    error.add_note(f"On the machine {key}.")
                raise
        raise _Lost(f"{LOST}: its worker stopped answering")

    def _iterate(
        self, key: str, address: str, steps: Callable[[], Iterator[Any]]
    ) -> Generator[Any, None, None]:
        """`worker.iterate`, on another machine."""
        request = cloudpickle.dumps(functools.partial(_alone_on_host, self._members[key].host, steps))
        if len(request) > LARGEST_SENT:
            raise ValueError(
                f"This work holds {format_size(len(request))} of data, and a cluster is sent at most "
                f"{format_size(LARGEST_SENT)}. Let it make or read its data on each machine."
            )
        name = uuid.uuid4().hex
        try:
            self._ask(address, _start, name, request)
            next_message = functools.partial(self._ask, address, _next_message, name)
            yield from worker.items_of(next_message, lambda message: say(f"{key}: {message}"))
        finally:
            with suppress(_Gone):
                self._ask(address, _stop, name)

    def _ask(self, address: str, function: Callable[..., Any], *args: Any) -> Any:
        """What a function returns in one worker, however long it takes, while the scheduler has it."""

        async def answer() -> Any:
            call = asyncio.ensure_future(self._client.run(function, *args, workers=[address]))
            try:
                # Dask would go on trying for half a minute to reach a worker that it knows to be gone.
                while not (await asyncio.wait([call], timeout=_POLL_SECONDS))[0]:
                    if self._client.status != "running" or address not in await self._client.nthreads():
                        raise _Gone
                    if self._stopping.is_set() and function is not _stop:
                        raise _Gone
                return call.result()[address]
            finally:
                call.cancel()

        if self._client.status != "running" or (self._stopping.is_set() and function is not _stop):
            raise _Gone
        try:
            return self._client.sync(answer)
        except OSError as error:
            raise _Gone from error

    def _survey(self) -> dict[str, Identity | str | None]:
        """Who each worker is now. So a machine that was lost takes part again once it has a new worker."""
        addresses = []
        with suppress(OSError):  # There are none, if the scheduler itself is lost.
            if self._client.status == "running":
                addresses = sorted(self._client.nthreads(callback_timeout=CONNECT_SECONDS))
        new = [address for address in addresses if not self._workers.get(address)]
        with ThreadPoolExecutor() as pool:
            self._workers |= zip(new, pool.map(self._identify, new), strict=True)
        return {address: self._workers[address] for address in addresses}

    def _identify(self, address: str) -> Identity | str | None:
        """Who a worker is, or why it is refused. The first questions are ones that any version can answer."""
        try:
            # A notebook's functions travel as bytecode, which belongs to one version of Python.
            if (python := self._ask(address, platform.python_version).rpartition(".")[0]) != _python():
                return f"has Python {python}"
            if (code := self._ask(address, code_digest)) != code_digest():
                return f"has the code {code}"
            return pickle.loads(self._ask(address, _identity))
        except _Gone:
            return None
        except Exception as error:
            return f"cannot run it ({type(error).__name__}: {error})"


def _python() -> str:
    return platform.python_version().rpartition(".")[0]


def _members(identities: Iterable[Identity]) -> dict[str, Identity]:
    """Workers of one host with one key are one machine. Twins on different hosts are given different keys."""
    fewest_cores_first = sorted(identities, key=lambda each: each.record["usable_cores"])
    machines = {(each.key, each.host): each for each in fewest_cores_first}
    twins = Counter(key for key, _ in machines)
    return {
        f"{key}-{host[:6]}" if twins[key] > 1 else key: machines[key, host] for key, host in sorted(machines)
    }


def _listing(unfinished: pd.DataFrame) -> str:
    """A line for each case, with its sizes together."""
    lines = defaultdict[str, list[str]](list)
    for row in unfinished.to_dict("records"):
        case = "{cipher} on {backend} ({operation}, timer {timer}, threads {threads}), {data}".format(**row)
        lines[case].append(format_size(row["bytes"]))
    return "\n".join(f"  {case}: {', '.join(sizes)}" for case, sizes in lines.items())


# The rest runs on the other machine.

_processes: dict[str, worker.Worker] = {}
_starting = threading.Lock()
"""Two clients may start a process at once, and the environment belongs to all threads."""


def _identity() -> bytes:
    """Pickled here, since Dask's own encoding would turn it into a plain tuple."""
    if code_digest() != code_digest.__wrapped__():
        raise ValueError("its files have changed since it started")
    key = machine.key()
    conditions = digest(key, machine.conditions(), platform.node())
    return pickle.dumps(Identity(machine.host(), key, machine.record(), offers_here(), conditions))


async def _start(name: str, request: bytes) -> None:
    logging.getLogger("distributed.worker").addFilter(_is_not_a_sample)
    _processes[name] = await asyncio.to_thread(_measuring_process, request)


def _measuring_process(request: bytes) -> worker.Worker:
    with _starting, allocator.without_dasks_setting():
        return worker.Worker(request, None, PATIENCE_SECONDS)


async def _next_message(name: str) -> bytes:
    if name not in _processes:
        raise ConnectionResetError("The worker has been restarted.")
    return await asyncio.to_thread(_processes[name].next_message)


async def _stop(name: str) -> None:
    if name in _processes:
        await asyncio.to_thread(_processes.pop(name).stop)


def _is_not_a_sample(record: logging.LogRecord) -> bool:
    """Dask logs each call."""
    return record.args != (_next_message.__name__,)


def _alone_on_host(host: str, steps: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    """One client sends a host one share at a time. This is for a second client, or a stopping share."""
    lock_file = Path(tempfile.gettempdir(), f"cipherbench-{digest(host, Path.home())}.lock")
    with alone_with(lock_file, "Another measurement is running on this host."):
        yield from steps()
