"""Deciding whether the samples of an interrupted run still describe this machine and these libraries.

A journal is found only under the same code, machine and library versions. That cannot show everything, such
as a library that was built again under the same version. So the kept samples are set against fresh ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant, Row
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.records import Discarded
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.changes import TOLERANCE
from cipherbench.measure.statistics.floors import floor
from cipherbench.sizes import format_size

_TRIES = 4
"""A case that differs is measured again, up to this often, since a moment of noise must not cost a run."""
_SAMPLES_IN_A_TRY = 3
_QUICK_SECONDS = 0.5
"""A large input is checked only if its call takes less than this."""
_WIDEST_CHANGE = 1.5
"""A run resumes only if the fresh samples are within this factor of the kept ones."""
_LONE_SAMPLE_DOUBT = 2
"""A single kept sample may be this many times too slow, which is about what sharing a core can do."""


def discard_if_stale(plan: Plan, journal: Journal, spawn: driver.Spawn) -> None:
    """Measure each case that has samples once more, and discard all the journal's samples if one differs."""
    kept = {each: pd.DataFrame(rows) for each, rows in driver.samples(plan, journal).items() if rows}
    if not kept:
        return
    say("Checking that an interrupted run's samples agree with fresh ones.")
    changed = _changed(plan, kept, spawn)
    if not changed:
        say(f"Resuming an interrupted run: {sum(map(len, kept.values())):,} samples are kept.")
        return
    case = changed[0].labels()[0]
    say(
        f"Starting again: {case['cipher']} on {case['backend']}, on {format_size(case['bytes'])}, is not as "
        "it was in the interrupted run."
    )
    journal.add(Discarded())


def _changed(plan: Plan, kept: Mapping[Contestant, pd.DataFrame], spawn: driver.Spawn) -> list[Contestant]:
    """Return the contestants whose fresh samples still disagree with the kept ones after every try."""
    in_doubt = _spot_checks(kept)
    fresh: dict[Contestant, list[Row]] = {each: [] for each in in_doubt}
    for _ in range(_TRIES):
        for each, rows in driver.measure(_one_try(plan, in_doubt), spawn).items():
            fresh[each] += rows
        in_doubt = [
            each for each in in_doubt if not _agree(plan, each, kept[each], pd.DataFrame(fresh[each]))
        ]
        if not in_doubt:
            break
    return in_doubt


def _spot_checks(kept: Mapping[Contestant, pd.DataFrame]) -> list[Contestant]:
    """Choose each case's smallest input, which shows the cost of a call, and its largest that is quick."""
    smallest: dict[str, Contestant] = {}
    largest: dict[str, Contestant] = {}
    for each in sorted(kept, key=lambda each: each.labels()[0]["bytes"]):
        case = str(each.labels()[0] | {"data": "", "bytes": 0})
        if case not in smallest:
            smallest[case] = each
        elif each.looped and kept[each]["seconds"].min() < _QUICK_SECONDS:
            largest[case] = each
    return [*smallest.values(), *largest.values()]


def _one_try(plan: Plan, contestants: Sequence[Contestant]) -> Plan:
    return Plan(
        {each: _SAMPLES_IN_A_TRY if each.looped else 1 for each in contestants},
        processes=1 if plan.processes else None,
        noise=plan.noise and replace(plan.noise, patience=plan.noise.patience / _TRIES),
        pages=plan.pages,
        memory=False,
    )


def _agree(plan: Plan, contestant: Contestant, kept: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """Say whether the minimum times are near each other, allowing for a change of the whole machine."""
    if fresh.empty:  # It has dropped out, as it will again in the run itself.
        return True
    if "version" in kept and kept["version"].iloc[0] != fresh["version"].iloc[0]:
        return False
    if not contestant.looped:  # The time of a disk or of a whole program varies too much to tell.
        return True

    old, new = floor(kept), floor(fresh)
    slowdown = new.seconds / old.seconds
    if plan.compared_with_other_runs:
        # The minimum would be a kept sample, and would hide a slowdown that the comparison should find.
        would_hide_a_slowdown = old.speedup_to(new).high * (1 + TOLERANCE) < 1
        if would_hide_a_slowdown or slowdown > _WIDEST_CHANGE:
            return False

    machine_slowdown = old.machine_slowdown(new)
    least = min(machine_slowdown, 1) / _WIDEST_CHANGE
    most = max(machine_slowdown, 1) * _WIDEST_CHANGE
    if len(kept) == 1:
        least /= _LONE_SAMPLE_DOUBT
    return least <= slowdown <= most
