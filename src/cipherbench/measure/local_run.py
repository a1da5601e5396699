"""Running a plan on this machine, resuming it, and the tables that come of it."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import platformdirs

from cipherbench.measure import allocator, engine, machine, worker
from cipherbench.measure.atomic_write import write_whole
from cipherbench.measure.case import Case
from cipherbench.measure.contestant import Contestant, Row
from cipherbench.measure.engine import Plan, Spawn
from cipherbench.measure.file_case import OnFile
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import LIFETIME_SECONDS, Journal, digest
from cipherbench.measure.memory import require_memory
from cipherbench.measure.memory_case import CaseOnInput, InMemory
from cipherbench.measure.noise import CALM, NoiseMonitor
from cipherbench.measure.progress import progress_bar, say
from cipherbench.measure.selection import select_cases, why_not_size
from cipherbench.measure.statistics.floors import floor
from cipherbench.measure.statistics.regression import TOLERANCE
from cipherbench.measure.statistics.samples import CASE_COLUMNS, SAMPLE_COLUMNS
from cipherbench.sizes import format_size

Record = dict[str, Any]
"""A machine's entry in `machine.json`."""

UNFINISHED_COLUMNS = [*CASE_COLUMNS, "reason", "run", "machine"]
LOST = "the machine was lost"
"""How an unfinished case's reason starts when that is why."""
OUT_OF_TIME = "the time limit came before its last sample"
_TRIES, _REPEATS, _QUICK_SECONDS = 4, 3, 0.5
"""Of the check before resuming. A case that differs is measured again: a disturbance must not cost a run."""
_COPIES_IN_TRANSIT = 6
"""A request is pickled twice over, and so unpickled."""
_WIDEST_CHANGE = 1.5
"""A run resumes only if fresh samples are within this factor of the kept ones."""
_LONE_SAMPLE_DOUBT = 2
"""About what a shared core can add to a time."""


class Outcome(NamedTuple):
    samples: pd.DataFrame
    unfinished: pd.DataFrame

    @classmethod
    def of(cls, plan: Plan, journal: Journal, machine_key: str, why_ended: str = OUT_OF_TIME) -> "Outcome":
        shared = {"messages": 1, "run": journal["run"], "machine": machine_key}
        samples = [shared | row for rows in engine.samples(plan, journal).values() for row in rows]
        unfinished = [shared | row for row in engine.unfinished(plan, journal, why_ended)]
        return cls(_table(samples, SAMPLE_COLUMNS), _table(unfinished, UNFINISHED_COLUMNS))

    def where(self, column: str, value: str) -> "Outcome":
        return Outcome(*(table[table[column] == value] for table in self))

    @property
    def lost(self) -> pd.DataFrame:
        """The unfinished cases that running again might finish."""
        return self.unfinished.loc[[reason.startswith(LOST) for reason in self.unfinished["reason"]]]

    @classmethod
    def joined(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        samples, unfinished = zip(*outcomes, strict=True)
        return cls(stacked(samples), stacked(unfinished))


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `samples` has what had been measured and verified by then."""

    def __init__(self, samples: pd.DataFrame) -> None:
        super().__init__()
        self.samples = samples


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table below another. Empty ones are passed over, since they would turn numbers into objects."""
    every = list(tables)
    return pd.concat([table for table in every if len(table)] or every[:1], ignore_index=True)


def _table(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*columns, *(key for row in rows for key in row)])))


def contestants(
    cases: Sequence[Case], inputs: Iterable[Input], memory: Sequence[Case] = ()
) -> list[CaseOnInput]:
    """Every case on every input that it can take. Those in `memory` also have their peak memory read.

    An input is all that one call is given, so a case of many messages cuts it into so many equal ones.
    """
    entered, left_out = list[CaseOnInput](), dict[str, None]()
    for source, case in itertools.product(dict.fromkeys(inputs), dict.fromkeys(cases)):
        size, rest = divmod(source.size, case.messages)
        if rest:
            left_out[f"{source.size:,} bytes as {case.messages:,} equal messages"] = None
        elif reason := why_not_size(case.single, size):
            left_out[reason] = None
        else:
            entered.append((OnFile if case.timer.on_files else InMemory)(case, source, case in memory))
    if left_out:
        say(f"Left out: {'; '.join(left_out)}.")
    return entered


class Machines:
    """Where plans run: on this machine alone. A `Cluster` has others instead."""

    def __init__(self) -> None:
        self.records: dict[str, Record] = {machine.key(): machine.record()}

    def select(self, *args: Any, **options: Any) -> list[Case]:
        """`select_cases`: those that at least one of the machines can run."""
        return select_cases(*args, **options)

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        """Of the selected cases, those that one machine can run."""
        return list(cases)

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        """What a function returns on one machine, while nothing else is measured there."""
        with allocator.without_dasks_setting():
            return function()

    def run(self, plans: Mapping[str, Plan], journal: Journal, progress: bool = True) -> Outcome:
        """Run each plan on the machine that its key names, once all have room."""
        [(key, plan)] = plans.items()
        plan.look()
        in_a_worker = plan.needs_a_worker or allocator.started_under_dasks_setting()
        if in_a_worker:
            carried = sum(source.carried for source in plan.sources)
            require_memory(_COPIES_IN_TRANSIT * carried, "Sending these buffers to a measuring process")
        spawn: Spawn = worker.iterate if in_a_worker else engine.in_this_process
        part, trusted = journal.part(digest(key, machine.conditions(), plan.digest())), Journal()
        if plan.watch:
            plan = dataclasses.replace(plan, watch=dataclasses.replace(plan.watch, best=_usual_reference()))
        try:
            with allocator.without_dasks_setting():
                forget_if_stale(plan, part, spawn)
                trusted = part  # Ctrl-C during the check must give no sample that it might have refused.
                total = engine.work_left(plan, part)
                with progress_bar(total, progress and total > 0) as bar:
                    engine.run(plan, part, spawn, bar)
        except KeyboardInterrupt:
            raise Interrupted(Outcome.of(plan, trusted, key).samples) from None
        if plan.watch:
            _remember_reference(engine.watch_after(part))
        return Outcome.of(plan, part, key)


def forget_if_stale(plan: Plan, journal: Journal, spawn: Spawn) -> None:
    """An interrupted run's samples may be of a machine or a library that is no longer there.

    The conditions cannot show everything, such as a library that was built again under the same version. So
    each case that has samples is measured once more.
    """
    kept = {each: pd.DataFrame(rows) for each, rows in engine.samples(plan, journal).items() if rows}
    if not kept:
        return
    say("Checking that an interrupted run's samples agree with fresh ones.")
    doubtful = _witnesses(kept)
    fresh: dict[Contestant, list[Row]] = {each: [] for each in doubtful}
    for _ in range(_TRIES):
        watch = plan.watch and dataclasses.replace(plan.watch, patience=plan.watch.patience / _TRIES)
        repeats = {each: _REPEATS if each.looped else 1 for each in doubtful}
        short = Plan(repeats, plan.processes and 1, 0, watch, plan.pages, memory=False)
        for each, rows in engine.measure(short, spawn).items():
            fresh[each] += rows
        doubtful = [
            each for each in doubtful if not _agree(plan, each, kept[each], pd.DataFrame(fresh[each]))
        ]
        if not doubtful:
            return say(f"Resuming an interrupted run: {sum(map(len, kept.values())):,} samples are kept.")
    case = doubtful[0].labels()[0]
    say(
        f"Starting again: {case['cipher']} on {case['backend']}, on {format_size(case['bytes'])}, is not as "
        "it was in the interrupted run."
    )
    journal.forget_the_readings()


def _witnesses(kept: Mapping[Contestant, pd.DataFrame]) -> list[Contestant]:
    """Of each case its smallest input, which shows the cost of a call, and its largest that is quick."""
    ends: dict[str, list[Contestant]] = {}
    for each in sorted(kept, key=lambda each: each.labels()[0]["bytes"]):
        own = ends.setdefault(str(each.labels()[0] | {"data": "", "bytes": 0}), [])
        if not own or (each.looped and kept[each]["seconds"].min() < _QUICK_SECONDS):
            own[1:] = [each]
    return [each for own in ends.values() for each in own]


def _agree(plan: Plan, contestant: Contestant, kept: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """The best times must be near each other, once the reference task has shown the machine's own change.

    For the gate that is no excuse, and the kept samples must hide no slowdown that it would find.
    """
    if fresh.empty:  # It has dropped out, as it will again in the run itself.
        return True
    if "version" in kept and kept["version"].iloc[0] != fresh["version"].iloc[0]:
        return False
    if not contestant.looped:  # The time of a disk or a whole program varies too much to tell.
        return True
    old, new = floor(kept), floor(fresh)
    slower, mood = new.seconds / old.seconds, old.machine_slowdown(new)
    hidden = old.speedup_to(new).high * (1 + TOLERANCE) < 1
    if plan.for_the_gate and (hidden or slower > _WIDEST_CHANGE):
        return False
    # A lone sample may have been disturbed, which no number of fresh ones can put right.
    luck = _LONE_SAMPLE_DOUBT if len(kept) == 1 else 1
    return min(mood, 1) / _WIDEST_CHANGE / luck <= slower <= max(mood, 1) * _WIDEST_CHANGE


def _reference_path() -> Path:
    return platformdirs.user_cache_path("cipherbench") / f"reference-{digest(machine.conditions())}"


def _usual_reference() -> float:
    """The reference task's time in the last calm run, since a machine's slow mood can outlast a whole one."""
    with suppress(OSError, ValueError):
        if time.time() - _reference_path().stat().st_mtime < LIFETIME_SECONDS:
            return float(_reference_path().read_bytes())
    return math.inf


def _remember_reference(watch: NoiseMonitor) -> None:
    if watch.best_now <= CALM * watch.best < math.inf:
        with suppress(OSError):  # Without it, the next run only takes longer to learn what calm is.
            _reference_path().parent.mkdir(parents=True, exist_ok=True)
            write_whole(_reference_path(), repr(watch.best_now).encode())
