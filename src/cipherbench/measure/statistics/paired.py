"""Comparing back ends that took turns in one run: the paired gate.

Two separate runs meet the machine in different states, which hides a change of a few percent. Back ends that
take turns meet it within milliseconds of each other. So their ratio is taken within each round, and each
worker process gives one independent value of it. `benchmarks/paired_gate.py` counts its errors.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd

from cipherbench.crypto.backends import registry
from cipherbench.measure.statistics import changes
from cipherbench.measure.statistics.case_times import median_time, unit_of
from cipherbench.measure.statistics.changes import TOLERANCE, TOO_NOISY, Comparison, NothingInCommon
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.floors import undisturbed_seconds
from cipherbench.measure.statistics.table_checks import checked

_RUN = ["machine", "run", "experiment"]
"""Only cases that agree in these columns can have taken turns."""
_COMPILED_TWIN = {"cipher": "native", "setup": "native-setup"}


class _Pair(NamedTuple):
    """One case on the baseline and on another back end. One that lacks it has no time."""

    case: dict[str, Any]
    baseline: Estimate | None
    other: Estimate | None

    @property
    def speedup(self) -> Estimate:
        return (
            self.baseline / self.other if self.baseline and self.other else Estimate.unavailable("one of two")
        )

    def verdict(self, tolerance: float) -> str:
        if self.baseline and self.other:
            return changes.verdict(self.speedup, tolerance)
        return changes.ONLY_BEFORE if self.baseline else changes.ONLY_AFTER


def compare_backends(samples: pd.DataFrame, baseline: str, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """A row for each case of each back end but `baseline`, with its `speedup` over that and a `verdict`.

    The back ends must have been measured by one call of `benchmark`, best with `processes=6` or more. The
    columns and the verdicts are those of `compare_runs`, where "before" is the baseline. But `before_s` and
    `after_s` are medians, and `ci_low` and `ci_high` are a 95% interval. If the table holds several runs,
    each is judged by itself.
    """
    return comparison(samples, baseline, tolerance).table


def comparison(samples: pd.DataFrame, baseline: str, tolerance: float = TOLERANCE) -> Comparison:
    """The table of `compare_backends`, with the doubts that decide the exit status of the command."""
    changes.check_tolerance(tolerance)
    samples = checked(samples)
    present = samples["backend"].unique().tolist()
    name = baseline.strip().lower() if isinstance(baseline, str) else baseline
    if name not in present:
        raise NothingInCommon(f"The run has no back end {baseline!r}. It has {', '.join(map(str, present))}.")
    if present == [name]:
        raise NothingInCommon(f"The run has only {name}. Measure it together with the back end to be judged.")

    pairs = _pairs(samples, name)
    if not any(pair.baseline and pair.other for pair in pairs):
        raise NothingInCommon(
            f"No case of {name} took turns with the same case on another back end. Measure both with one "
            "`bench`, or compare two separate runs as two files."
        )
    rows = [
        pair.case
        | {"baseline": name}
        | changes.columns(_value(pair.baseline), _value(pair.other), pair.speedup, pair.verdict(tolerance))
        for pair in pairs
    ]
    doubts = ["the run is partial, so let `bench` finish it"] if changes.is_partial(samples) else []
    if changes.has_unfinished_cases(samples):
        doubts.append("some cases crashed and have no samples, so mend those that `bench` named")
    return Comparison(pd.DataFrame(rows), doubts + _doubts(pairs, name, tolerance))


def _value(time: Estimate | None) -> float:
    return time.value if time else math.nan


def _pairs(samples: pd.DataFrame, baseline: str) -> list[_Pair]:
    columns = [name for name in (*CASE_COLUMNS, *_RUN) if name in samples and name != "backend"]
    times: dict[str, dict[tuple[Any, ...], Estimate]] = defaultdict(dict)
    for (backend, *case), rows in samples.groupby(["backend", *columns], sort=False, dropna=False):
        key = tuple("" if pd.isna(value) else value for value in case)
        times[backend][key] = median_time(rows.assign(seconds=undisturbed_seconds(rows)))

    of_baseline = times.pop(baseline)
    pairs = []
    for backend, of_other in times.items():
        for key in of_baseline | of_other:
            case = dict(zip(columns, key, strict=True))
            case = {"cipher": case["cipher"], "backend": backend} | case
            pairs.append(_Pair(case, of_baseline.get(key), of_other.get(key)))
    return [pair for pair in pairs if not _is_never_offered(pair, pairs, baseline)]


def _is_never_offered(pair: _Pair, pairs: list[_Pair], baseline: str) -> bool:
    """Whether one of the package's back ends lacks the case because it lacks the cipher or the timer.

    A case that a user's build lacks always counts as missing, since that build may have crashed on it.
    """
    if pair.baseline and pair.other:
        return False
    lacking = pair.case["backend"] if pair.baseline else baseline

    def is_alike(other: _Pair) -> bool:
        return all(other.case[name] == pair.case[name] for name in ("backend", "cipher", "timer"))

    has_it_elsewhere = any(other.baseline and other.other and is_alike(other) for other in pairs)
    return lacking in registry.BUILT_IN and not has_it_elsewhere


def _doubts(pairs: list[_Pair], baseline: str, tolerance: float) -> list[str]:
    doubts = []
    if missing := [pair.case for pair in pairs if not pair.other]:
        doubts.append(f"the run lacks {changes.some(missing)}, so measure the same cases on every back end")
    if missing := [pair.case | {"backend": baseline} for pair in pairs if not pair.baseline]:
        doubts.append(f"the run lacks {changes.some(missing)}, so measure the same cases on the baseline")

    judged = [pair for pair in pairs if pair.baseline and pair.other]
    if alone := [pair.case for pair in judged if unit_of(pair.speedup) != "process"]:
        doubts.append(
            f"the run has only one process for {changes.some(alone)}, so measure with more --processes"
        )
    uncertain = [
        pair
        for pair in judged
        if pair.verdict(tolerance) == TOO_NOISY
        and not changes.rules_out_twice(pair.speedup, tolerance)
        and not _has_a_compiled_twin(pair, judged)
    ]
    if uncertain and not alone:
        uncertain.sort(key=lambda pair: pair.speedup.low)
        doubts.append(
            f"noise could hide {changes.worst_ratio(uncertain[0].speedup)} times the time in "
            f"{changes.some([pair.case for pair in uncertain])}, so measure again with twice the "
            "--processes, or allow a wider --fail-slower"
        )
    return doubts


def _has_a_compiled_twin(pair: _Pair, judged: list[_Pair]) -> bool:
    """Whether the same code was also timed without Python, whose noise then need not be ruled out."""
    twin = pair.case | {"timer": _COMPILED_TWIN.get(pair.case["timer"])}
    return any(other.case == twin for other in judged)
