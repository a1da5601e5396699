"""Comparing two runs: did anything get slower, and can a slowdown be ruled out?

Each case is compared by its minimum time (see `floors.py`). `benchmarks/error_bars.py` measures how often
this method is wrong, and how often it cannot judge.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cipherbench.measure.progress import say
from cipherbench.measure.statistics import changes
from cipherbench.measure.statistics.changes import TOLERANCE, Comparison, NothingInCommon, is_partial
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.floors import Floor, floor, reference_task, with_steady_reference
from cipherbench.measure.statistics.table_checks import has_processes, method_versions, with_columns

Cases = dict[tuple[Any, ...], pd.DataFrame]


class _Change(NamedTuple):
    """One case in both runs. A run that lacks it has no floor."""

    case: dict[str, Any]
    old: Floor | None
    new: Floor | None

    @property
    def speedup(self) -> Estimate:
        return self.old.speedup_to(self.new) if self.old and self.new else Estimate.unavailable("one run")

    def verdict(self, tolerance: float) -> str:
        if not (self.old and self.new):
            return changes.ONLY_BEFORE if self.old else changes.ONLY_AFTER
        return changes.verdict(self.speedup, tolerance)

    def row(self, tolerance: float) -> dict[str, Any]:
        before, after = (each.seconds if each else math.nan for each in (self.old, self.new))
        return self.case | changes.columns(before, after, self.speedup, self.verdict(tolerance))


def compare_runs(before: pd.DataFrame, after: pd.DataFrame, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """A row for each case of either run, with the `speedup` from the first to the second and a `verdict`.

    A case is `slower` if it certainly takes over `1 + tolerance` times as long, `faster` if it certainly
    gained as much, and `no slower` if it certainly did not lose that much. Otherwise it is `too noisy`, or
    was run `only before` or `only after`, or by an `other method`, as an older release has it.
    `before_s` and `after_s` are the minimum times, after subtracting the time lost to other programs. Take
    the samples with `processes=6` or more.

    If a table holds several runs of a case, the range from `ci_low` to `ci_high` covers every one of them.
    """
    return comparison(before, after, tolerance).table


def comparison(before: pd.DataFrame, after: pd.DataFrame, tolerance: float = TOLERANCE) -> Comparison:
    """The table of `compare_runs`, with the doubts that decide the exit status of `cipherbench compare`."""
    changes.check_tolerance(tolerance)
    needed = [*CASE_COLUMNS, "seconds", "machine"]
    before = with_columns(before, needed, "The first table")
    after = with_columns(after, needed, "The second table")
    after = _without_copied_runs(after, "second", copied_from=before)
    before = _without_copied_runs(before, "first", copied_from=after)

    doubts = []
    for name, samples in {"first": before, "second": after}.items():
        if not has_processes(samples):
            say(f"The {name} run was not spread over processes, so a change may be due to one process.")
        if is_partial(samples):
            say(f"The {name} run is partial.")
            doubts.append(f"the {name} run is partial, so let `bench` finish it")
    if _variables(before) != _variables(after):
        say(f"The first run had {_variables(before)} set, and the second {_variables(after)}.")
    if reference_task(before) != reference_task(after):
        say(
            "The runs are from different versions of cipherbench, so a change in the machine's own speed "
            "cannot be allowed for. Measure the baseline again with this version."
        )
    machines = [set(samples["machine"].dropna()) for samples in (before, after)]
    two_machines = all(len(each) == 1 for each in machines) and machines[0] != machines[1]
    if two_machines:
        say(f"These are two machines, {min(machines[0])} and {min(machines[1])}, so hardware counts too.")

    found = _changes(before, after, by_machine=max(map(len, machines)) > 1)
    table = pd.DataFrame([change.row(tolerance) for change in found])
    if two_machines:
        table["baseline_machine"] = min(machines[0])
    if runs := _runs_on_other_machines(before, after):
        doubts.append(
            f"the second file also holds the run {', '.join(runs)}, of a machine that the first lacks, "
            "so keep only the run that you mean (see the column `run`)"
        )
    if len(method_versions(before) | method_versions(after)) > 1:
        # The method moves a short call's time by far more than any tolerance, so no verdict would be true.
        table.loc[table["speedup"].notna(), "verdict"] = changes.OTHER_METHOD
        say("The runs were timed by different versions of the method, so a change may be due to that alone.")
        return Comparison(table, ["the method has changed, so measure the baseline again with this version"])
    return Comparison(table, doubts + _doubts(found, tolerance))


def _runs_on_other_machines(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """The runs in the second table that were made on another machine, if it also has one on the baseline's.

    Their cases would count as new ones, and so would never be judged.
    """
    has_baseline = after["machine"].isin(before["machine"])
    if "run" not in after or not has_baseline.any():
        return []
    runs = after["run"].astype(str)
    return sorted(map(str, set(runs) - set(runs[has_baseline])))


def _without_copied_runs(samples: pd.DataFrame, name: str, copied_from: pd.DataFrame) -> pd.DataFrame:
    """Leave out the runs that the other table has too.

    A file to which each new run is appended also holds the baseline, which must not be compared with itself.
    """
    if "run" not in samples or "run" not in copied_from:
        return samples

    def times(table: pd.DataFrame, run: Any) -> Any:
        return np.sort(table.loc[table["run"] == run, "seconds"].to_numpy(float))

    copies = []
    for run in samples["run"].dropna().unique():
        ours, theirs = times(samples, run), times(copied_from, run)
        if len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-6, atol=0):
            copies.append(run)
    rest = samples[~samples["run"].isin(copies)]
    if not copies or rest.empty:
        return samples
    say(f"Both tables hold the run {', '.join(map(str, copies))}, so it is left out of the {name}.")
    return rest


def _changes(before: pd.DataFrame, after: pd.DataFrame, by_machine: bool) -> list[_Change]:
    columns = list(CASE_COLUMNS)
    if "experiment" in before and "experiment" in after:
        columns.append("experiment")
    if by_machine:
        columns.append("machine")
    old = _cases(with_steady_reference(before), columns)
    new = _cases(with_steady_reference(_spelt_as(after, before)), columns)
    if not old.keys() & new.keys():
        raise NothingInCommon(f"The two runs have no case in common. {_difference(before, after, columns)}")
    return [
        _Change(
            dict(zip(columns, case, strict=True)) | {"machine": latest["machine"].iloc[0]},
            floor(old[case]) if case in old else None,
            floor(new[case]) if case in new else None,
        )
        for case, latest in (old | new).items()
    ]


def _doubts(found: list[_Change], tolerance: float) -> list[str]:
    """The reasons why these changes cannot pass: cases that are missing, and cases that are too noisy."""
    doubts = []
    if missing := [change.case for change in found if not change.new]:
        doubts.append(f"the second run lacks {changes.some(missing)}, so measure the same cases in both")
    by_cause = defaultdict[str, list[_Change]](list)
    for change in found:
        is_noisy = change.verdict(tolerance) == changes.TOO_NOISY
        if change.old and change.new and is_noisy and not changes.rules_out_twice(change.speedup, tolerance):
            by_cause[_cause(change.old, change.new, tolerance)].append(change)
    for cause, affected in by_cause.items():
        affected.sort(key=lambda change: change.speedup.low)
        cases = changes.some([change.case for change in affected])
        doubts.append(cause.format(cases=cases, worst=changes.worst_ratio(affected[0].speedup)))
    return doubts


def _cause(old: Floor, new: Floor, tolerance: float) -> str:
    """What most widens a case's range, and what to do about it.

    The result is a template, to be filled with the names of the `cases` and their `worst` ratio.
    """
    for name, each in {"first": old, "second": new}.items():
        if max(each.best_of_each_run) > (1 + tolerance) * each.seconds:
            return (
                f"the {name} file holds several runs that disagree on {{cases}}, "
                "so keep only the run that you mean (see the column `run`)"
            )
    if math.inf in (old.confirmed, new.confirmed):
        return "a run has only one process for {cases}, so measure with more --processes"
    slowdown = old.machine_slowdown(new)
    machine_change = max(slowdown, 1 / slowdown)
    scatter = max(old.confirmed / old.seconds, new.confirmed / new.seconds)
    hidden = "noise could hide {worst} times the time in {cases}"
    if machine_change > scatter:
        return (
            f"{hidden}, since the machine itself was {'slower' if slowdown > 1 else 'faster'} in the second "
            "run, so measure both again, one after the other, while it is quiet (see `cipherbench doctor`)"
        )
    return (
        f"{hidden}, since no two processes agree closely on the best time, "
        "so measure both again with twice the --processes, or allow a wider --fail-slower"
    )


def _variables(samples: pd.DataFrame) -> str:
    """The environment variables that were set during a run, of those that affect a library's speed."""
    settings = samples.reindex(columns=["variables"])["variables"].dropna().unique()
    return " ".join(map(str, settings)) or "nothing"


def _cases(samples: pd.DataFrame, columns: list[str]) -> Cases:
    return dict(iter(samples.fillna(dict.fromkeys(columns, "")).groupby(columns, sort=False)))


def _spelt_as(samples: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """Spell labels as `model` does where only their letter case differs, which a spreadsheet may change."""
    for column in ("data", "timer", "experiment"):
        if column in samples and column in model:
            theirs, ours = (_by_plain_spelling(table[column]) for table in (model, samples))
            spellings = {label: theirs[plain] for plain, label in ours.items() if plain in theirs}
            samples = samples.assign(**{column: samples[column].replace(spellings)})
    return samples


def _by_plain_spelling(column: pd.Series) -> dict[str, Any]:
    """The labels by their lower-case form. Two that differ only in case are distinct, and are left out."""
    labels = column.dropna().drop_duplicates()
    plain = labels.map(lambda label: str(label).strip().casefold())
    alone = ~plain.duplicated(keep=False)
    return dict(zip(plain[alone], labels[alone], strict=True))


def _difference(before: pd.DataFrame, after: pd.DataFrame, columns: list[str]) -> str:
    """A sentence that names a column in which two runs share no value."""
    for column in columns:
        old, new = (list(map(str, samples[column].unique())) for samples in (before, after))
        if not set(old) & set(new):
            return f"One has {column} {', '.join(old[:5])}, and the other {', '.join(new[:5])}."
    return f"A case is one value each of {', '.join(columns)}."
