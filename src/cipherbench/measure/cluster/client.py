"""Handing jobs to the machines of a cluster, and taking down their readings."""

import functools
import pickle
import tempfile
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd
from filelock import FileLock, Timeout

from cipherbench.measure import machine
from cipherbench.measure.case import Case
from cipherbench.measure.cluster import worker
from cipherbench.measure.cluster.roster import CHECK_SECONDS, Roster, WorkerGone
from cipherbench.measure.delegate import POLL_SECONDS, UNANSWERED, Report, Work
from cipherbench.measure.job import LOST, Job, Outcome
from cipherbench.measure.journal import Journal, digest
from cipherbench.measure.selection import is_offered, select_cases
from cipherbench.progress import progress_bar, say
from cipherbench.sizes import MiB, format_size

LARGEST_JOB = 16 * MiB
_BAR_STEPS = 1000


class _GaveUp(Exception):
    """The measuring process took this one for dead, as it does after Ctrl-Z."""


class _Lost(Exception):
    """Its text is the reason that unfinished cases get."""


class Cluster:
    """The `Machines` that a client's cluster has when this is made.

    `prepare` is called in each measuring process before it measures.
    """

    def __init__(self, client: Any, prepare: Callable[[], None] = lambda: None) -> None:
        self._roster, self._prepare = Roster(client), prepare
        self._members = self._roster.members
        self.records = {key: each.identity.record for key, each in self._members.items()}
        self._shares_done: dict[str, float] = {}
        self._writing = threading.Lock()

    def select(self, *args: Any, **options: Any) -> list[Case]:
        offers = [each.identity.offers for each in self._members.values()]
        return select_cases(*args, **options, elsewhere=offers)

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if is_offered(case, self._members[key].identity.offers)]

    def part(self, key: str, journal: Journal) -> Journal:
        return journal.part(f"{key} {self._members[key].identity.conditions}")

    def run(self, jobs: Mapping[str, Job], journal: Journal, progress: bool = True) -> Outcome:
        pickled = {key: _pickled(job) for key, job in jobs.items()}
        self._roster.refresh()
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(self._check, pickled, pickled.values()))

        parts = {key: self.part(key, journal) for key in jobs}
        hosts = defaultdict[str, list[str]](list)
        for key in jobs:
            hosts[self._members[key].identity.host].append(key)
        self._shares_done = dict.fromkeys(jobs, 0)
        losses, stopping = dict[str, str](), threading.Event()

        def take_turns(keys: list[str]) -> None:
            for key in keys:
                try:
                    self._perform(key, functools.partial(_run_pickled, pickled[key]), parts[key], stopping)
                except _Lost as loss:
                    losses[key] = str(loss)
                self._shares_done[key] = 1

        with ThreadPoolExecutor(len(hosts)) as pool, progress_bar(_BAR_STEPS, progress) as bar:
            try:
                running = {pool.submit(take_turns, keys) for keys in hosts.values()}
                bar.set_description_str(f"On {len(jobs)} machine{'s' * (len(jobs) > 1)}")
                while running:
                    ended, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
                    for each in ended:
                        each.result()
                    bar.update(round(_BAR_STEPS * min(map(self._share_done, hosts.values()))) - bar.n)
            finally:
                stopping.set()

        outcomes = {key: Outcome.of(job, parts[key], key, losses.get(key)) for key, job in jobs.items()}
        for key, reason in losses.items():
            if len(unfinished := outcomes[key].lost):
                say(f"{key}: {reason}. Unfinished there:\n{_listing(unfinished)}")
        return Outcome.joined(outcomes.values())

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        self._roster.refresh()
        try:
            return self._perform(key, lambda _: function(), Journal(), threading.Event())
        except _Lost as loss:
            raise ChildProcessError(str(loss)) from None

    def _share_done(self, keys: list[str]) -> float:
        return sum(self._shares_done[key] for key in keys) / len(keys)

    def _check(self, key: str, job: bytes) -> None:
        addresses = self._members[key].addresses
        while addresses:
            try:
                error = self._roster.ask(addresses[0], worker.check, job, seconds=CHECK_SECONDS)
                return _raise_from(key, pickle.loads(error))
            except WorkerGone:
                addresses.pop(0)

    def _perform(self, key: str, work: Work, journal: Journal, stopping: threading.Event) -> Any:
        """On one machine and never another, though a second worker of that machine may finish it."""
        addresses = self._members[key].addresses
        while addresses:
            try:
                return self._follow(key, addresses[0], work, journal, stopping)
            except _GaveUp:
                continue
            except WorkerGone:
                addresses.pop(0)
                if addresses:
                    say(f"{key}: its worker was lost, so another worker of the same machine goes on.")
        raise _Lost(f"{LOST}: its worker stopped answering")

    def _follow(self, key: str, address: str, work: Work, journal: Journal, stopping: threading.Event) -> Any:
        if stopping.is_set():
            return None
        name, answer, reachable = uuid.uuid4().hex, False, True
        request = (
            machine.code_digest(),
            _pickled(functools.partial(_prepared, self._prepare, work)),
            dict(journal),
        )
        try:
            self._roster.ask(address, worker.start, name, pickle.dumps(request))
            while not stopping.is_set():
                news = self._roster.ask(address, worker.next_report, name, answer)
                if news == UNANSWERED:
                    raise _GaveUp
                if isinstance(news, int):
                    raise _Lost(f"{LOST}: its measuring process ended with status {news}")
                if answer := news is not None:
                    report = self._take_down(key, pickle.loads(news), journal)
                    if report.last:
                        _raise_from(key, report.raised)
                        return report.returned
        except WorkerGone:
            reachable = False
            raise
        finally:
            if reachable:
                with suppress(WorkerGone):
                    self._roster.ask(address, worker.stop, name)

    def _take_down(self, key: str, report: Report, journal: Journal) -> Report:
        with self._writing:
            for entry, value in report.entries.items():
                journal[entry] = value
        for message in report.messages:
            say(f"{key}: {message}")
        self._shares_done[key] = report.share_done
        return report


def _pickled(job: Any) -> bytes:
    pickled = cloudpickle.dumps(job)
    if len(pickled) > LARGEST_JOB:
        raise ValueError(
            f"This work holds {format_size(len(pickled))} of data, and at most {format_size(LARGEST_JOB)} is "
            "sent to a cluster. Let it make or read its data on each machine."
        )
    return pickled


def _prepared(prepare: Callable[[], None], work: Work, journal: Journal) -> Any:
    # One client sends a host one job at a time. This is for a second client, and for a job that is stopping.
    lock = FileLock(Path(tempfile.gettempdir(), f"cipherbench-{digest(machine.host(), Path.home())}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Another measurement is running on this host. Waiting for it to end.")
        lock.acquire()
    try:
        prepare()
        return work(journal)
    finally:
        lock.release()


def _run_pickled(job: bytes, journal: Journal) -> None:
    pickle.loads(job).run(journal, True)


def _raise_from(key: str, error: Exception | None) -> None:
    if error is None:
        return
    if len(error.args) == 1:
        error.args = (f"On the machine {key}: {error.args[0]}",)
    else:
        error.add_note(f"On the machine {key}.")
    raise error


def _listing(unfinished: pd.DataFrame) -> str:
    """A line for each case, with its sizes together."""
    lines = defaultdict[str, list[str]](list)
    for row in unfinished.astype(object).fillna("any").to_dict("records"):
        case = "{cipher} on {backend} ({operation}, timer {timer}, threads {threads}), {data}".format(**row)
        lines[case].append("any size" if row["bytes"] == "any" else format_size(int(row["bytes"])))
    return "\n".join(f"  {case}: {', '.join(sizes)}" for case, sizes in lines.items())
