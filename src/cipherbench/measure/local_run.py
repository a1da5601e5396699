"""`Machines`: running plans from start to end, on this machine. A cluster changes only where they run."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cipherbench.measure import worker
from cipherbench.measure.case import Case
from cipherbench.measure.cases.selection import select_cases
from cipherbench.measure.engine import driver, quiet_reference
from cipherbench.measure.engine.contestant import Cause
from cipherbench.measure.engine.driver import Spawn
from cipherbench.measure.engine.journal import Journal, digest
from cipherbench.measure.engine.outcome import Interrupted, Outcome
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.resuming import discard_if_stale
from cipherbench.measure.engine.schedule import work_left
from cipherbench.measure.progress import progress_bar
from cipherbench.measure.system import allocator, machine
from cipherbench.measure.system.capacity import require_memory
from cipherbench.measure.system.machine import MachineRecord

_COPIES_IN_TRANSIT = 6
"""A buffer on its way to a worker process is pickled twice over, and then unpickled twice."""


@dataclass
class MachineRun:
    """One plan on one machine, and how far it has come."""

    key: str
    conditions: str
    """A digest of the machine, its libraries and its settings."""
    plan: Plan
    journal: Journal
    checked: bool = False
    """Whether the samples of an interrupted run have been checked. Until then, none is given out."""
    why_lost: str | None = None
    """Set if the machine could no longer be reached."""

    def check_kept_samples(self, spawn: Spawn) -> None:
        discard_if_stale(self.plan, self.journal, spawn)
        self.checked = True

    def measure(self, spawn: Spawn, bar: Any) -> None:
        noise = driver.run(self.plan, self.journal, spawn, bar)
        if noise:
            quiet_reference.remember(self.conditions, noise)

    def outcome(self) -> Outcome:
        journal = self.journal if self.checked else Journal(run_id=self.journal.run_id)
        if self.why_lost:
            return Outcome.of(self.plan, journal, self.key, Cause.MACHINE_LOST, self.why_lost)
        return Outcome.of(self.plan, journal, self.key)


class Machines:
    """The machines on which plans run: this one alone. The subclass `Cluster` has others instead."""

    def __init__(self) -> None:
        self.records: dict[str, MachineRecord] = {machine.key(): machine.record()}
        """The record of each machine, by its key."""

    def select(self, *args: Any, **options: Any) -> list[Case]:
        """Call `select_cases`, for the cases that at least one of the machines can run."""
        return select_cases(*args, **options)

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        """Return those of the selected cases that one machine can run."""
        return list(cases)

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        """Call a function on one machine, while nothing else is measured there, and return its result."""
        with allocator.without_dasks_setting():
            return function()

    def run(self, plans: Mapping[str, Plan], journal: Journal, progress: bool = True) -> Outcome:
        """Run each plan on the machine that its key names, resuming whatever the journal holds of it.

        Nothing starts unless every machine has room. Ctrl-C raises `Interrupted`, with the samples so far.
        """
        self._require_room(plans)
        runs = [self._begin(key, plan, journal) for key, plan in plans.items()]
        try:
            self._on_each(runs, MachineRun.check_kept_samples)
            total = sum(work_left(each.plan, each.journal) for each in runs)
            with progress_bar(total, progress and total > 0) as bar:
                self._on_each(runs, functools.partial(MachineRun.measure, bar=bar))
        except KeyboardInterrupt:
            raise Interrupted(Outcome.joined(each.outcome() for each in runs).samples) from None
        return Outcome.joined(each.outcome() for each in runs)

    def _begin(self, key: str, plan: Plan, journal: Journal) -> MachineRun:
        conditions = self._conditions(key)
        if plan.noise:
            plan = replace(plan, noise=replace(plan.noise, best=quiet_reference.recall(conditions)))
        return MachineRun(key, conditions, plan, journal.part(digest(key, conditions, plan.digest())))

    # A cluster replaces the three methods below.

    def _conditions(self, key: str) -> str:
        return digest(machine.conditions())

    def _require_room(self, plans: Mapping[str, Plan]) -> None:
        for plan in plans.values():
            plan.require_room()
            if _runs_in_a_worker(plan):
                carried = sum(source.carried for source in plan.sources)
                require_memory(_COPIES_IN_TRANSIT * carried, "Sending these buffers to a measuring process")

    def _on_each(self, runs: Sequence[MachineRun], work: Callable[[MachineRun, Spawn], None]) -> None:
        """Call `work` for each run, with the function that starts a process on that run's machine."""
        with allocator.without_dasks_setting():
            for each in runs:
                work(each, worker.iterate if _runs_in_a_worker(each.plan) else driver.in_this_process)


def _runs_in_a_worker(plan: Plan) -> bool:
    return plan.needs_a_worker or allocator.started_under_dasks_setting()
