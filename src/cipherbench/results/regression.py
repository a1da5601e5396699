"""Did anything get slower between two runs?

A machine has moods that last longer than a run, so the medians of two runs differ by more than their
intervals allow. Disturbance only ever adds time, though, and the floor under the samples is sharp.
`benchmarks/error_bars.py` measures how often this method is wrong.
"""

import math
from typing import Any, NamedTuple

import pandas as pd

from cipherbench.progress import say
from cipherbench.results.estimate import Estimate
from cipherbench.results.samples import CASE_COLUMNS, flagged, has_processes, with_columns
from cipherbench.sizes import format_size

SLOWER, FASTER, NO_SLOWER, TOO_NOISY = "slower", "faster", "no slower", "too noisy"
ONLY_BEFORE, ONLY_AFTER = "only before", "only after"
TOLERANCE = 0.05
WIDEST_DOUBT = 1.5
"""Noise is put up with only where it cannot hide a time that is this many times as long."""
WITNESSES = 2
"""A floor is known as closely as this many processes agree on it."""
PARTIAL = "partial"
"""The column that marks the samples of a run that was cut short."""

Cases = dict[tuple[Any, ...], pd.DataFrame]


class NothingInCommon(ValueError):
    """Two runs share no case."""


def compare_runs(before: pd.DataFrame, after: pd.DataFrame, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """A row for each case of either run, with the `speedup` from the first to the second and a `verdict`.

    A case is `slower` if it surely takes over `1 + tolerance` times as long, `faster` if the reverse, and
    `no slower` if it surely does not. Otherwise it is `too noisy`, or was run `only before` or `only after`.
    `before_s` and `after_s` are the best undisturbed times. Take the samples with `processes=6` or more.
    """
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be a share of 0 or more, such as 0.05; got {tolerance!r}.")
    needed = [*CASE_COLUMNS, "seconds", "machine"]
    before, after = (
        with_columns(before, needed, "The first table"),
        with_columns(after, needed, "The second table"),
    )
    for name, samples in {"first": before, "second": after}.items():
        if not has_processes(samples):
            say(f"The {name} run was not spread over processes, so a change may be one process's luck.")
        if is_partial(samples):
            say(f"The {name} run is partial.")
    if (settings := [_variables(samples) for samples in (before, after)])[0] != settings[1]:
        say(f"The first run had {settings[0]} set, and the second {settings[1]}.")
    machines = [set(samples["machine"].dropna()) for samples in (before, after)]
    across = all(len(each) == 1 for each in machines) and machines[0] != machines[1]
    if across:
        say(f"These are two machines, {min(machines[0])} and {min(machines[1])}, so hardware counts too.")
    columns = [*CASE_COLUMNS, *["experiment"] * ("experiment" in before and "experiment" in after)]
    columns += ["machine"] * (max(map(len, machines)) > 1)
    old, new = _cases(before, columns), _cases(_spelt_as(after, before), columns)
    if not old.keys() & new.keys():
        raise NothingInCommon(f"The two runs have no case in common. {_difference(before, after, columns)}")

    rows = [
        dict(zip(columns, case, strict=True))
        | {"machine": (new if case in new else old)[case]["machine"].iloc[0]}
        | _change(old.get(case), new.get(case), 1 + tolerance)
        for case in old | new
    ]
    table = pd.DataFrame(rows)
    return table.assign(baseline_machine=min(machines[0])) if across else table


class Floor(NamedTuple):
    seconds: float
    confirmed: float
    """The best time of the last witness."""
    reference: float
    """The least time of the reference task around the witnesses' best samples."""

    def mood_of(self, later: "Floor") -> float:
        """How many times as slow the machine itself was at another floor. 1 if that is unknown."""
        shift = later.reference / self.reference
        return 1.0 if math.isnan(shift) else shift


def floor(samples: pd.DataFrame) -> Floor:
    """Of one case. Where the samples do not say which process took them, each has to count as one."""
    rows = samples.reindex(columns=["seconds", "waited_seconds", "reference_seconds", "run", "process"])
    rows = rows.assign(own=rows["seconds"] - rows["waited_seconds"].fillna(0))
    best = rows.assign(own=rows["own"].where(rows["own"] > 0, rows["seconds"])).sort_values("own")
    if has_processes(samples):
        best = best.drop_duplicates(["run", "process"])
    times, references = best["own"].to_numpy()[:WITNESSES], best["reference_seconds"][:WITNESSES].dropna()
    return Floor(float(times[0]), float(times[-1]) if len(times) == WITNESSES else math.inf, references.min())


def floor_speedup(before: pd.DataFrame, after: pd.DataFrame) -> Estimate:
    """Of one case from one run to another.

    The range allows for how loosely each floor is known, and for as much of the change as the machine's
    own, which the reference task shows, could explain.
    """
    old, new = floor(before), floor(after)
    mood = old.mood_of(new)
    low, high = old.seconds / new.confirmed * min(mood, 1), old.confirmed / new.seconds * max(mood, 1)
    return Estimate(old.seconds / new.seconds, low, high)


def is_partial(samples: pd.DataFrame) -> bool:
    return flagged(samples, PARTIAL)


def doubts(before: pd.DataFrame, after: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    """Why the table of `compare_runs` does not show that every case of the first run is as fast as it was."""
    found = [
        f"the {name} run is partial, so let `bench` finish it"
        for name, samples in {"first": before, "second": after}.items()
        if is_partial(samples)
    ]
    if len(missing := table[table["verdict"] == ONLY_BEFORE]):
        found.append(f"the second run lacks {_some(missing)}")
    noisy = table[table["verdict"] == TOO_NOISY]
    known = (noisy["ci_low"] > 0) & (noisy["ci_high"] < math.inf)
    if len(lone := noisy[~known]):
        found.append(f"a run has only one process for {_some(lone)}, so measure with more --processes")
    if len(wide := noisy[known & (noisy["ci_low"] * WIDEST_DOUBT <= 1)]):
        found.append(
            f"noise could hide {1 / wide['ci_low'].min():.3g} times the time in {_some(wide)}, "
            "so measure again, or see `cipherbench doctor`"
        )
    return found


def _some(cases: pd.DataFrame) -> str:
    first = cases.iloc[0]
    name = f"{first['cipher']} on {first['backend']} ({first['operation']}, {format_size(first['bytes'])})"
    return name if len(cases) == 1 else f"{name} and {len(cases) - 1} more"


def _variables(samples: pd.DataFrame) -> str:
    return (
        " ".join(map(str, samples.reindex(columns=["variables"])["variables"].dropna().unique())) or "nothing"
    )


def _cases(samples: pd.DataFrame, columns: list[str]) -> Cases:
    return dict(iter(samples.fillna(dict.fromkeys(columns, "")).groupby(columns, sort=False)))


def _spelt_as(samples: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet may have changed the letter case of a label. Two files may differ by no more, though."""
    for column in ("data", "timer", "experiment"):
        if column in samples and column in model:
            theirs, ours = (_by_plain_spelling(table[column]) for table in (model, samples))
            spellings = {label: theirs[plain] for plain, label in ours.items() if plain in theirs}
            samples = samples.assign(**{column: samples[column].replace(spellings)})
    return samples


def _by_plain_spelling(column: pd.Series) -> dict[str, Any]:
    labels = column.dropna().drop_duplicates()
    plain = labels.map(lambda label: str(label).strip().casefold())
    alone = ~plain.duplicated(keep=False)
    return dict(zip(plain[alone], labels[alone], strict=True))


def _change(before: pd.DataFrame | None, after: pd.DataFrame | None, limit: float) -> dict[str, Any]:
    if before is None or after is None:
        speedup, verdict = Estimate.unavailable("one run"), ONLY_AFTER if before is None else ONLY_BEFORE
    else:
        speedup = floor_speedup(before, after)
        if speedup.high * limit < 1:
            verdict = SLOWER
        elif speedup.low > limit:
            verdict = FASTER
        else:
            verdict = NO_SLOWER if speedup.low * limit >= 1 else TOO_NOISY
    times = (math.nan if rows is None else floor(rows).seconds for rows in (before, after))
    return dict(zip(("before_s", "after_s"), times, strict=True)) | {
        "speedup": speedup.value,
        "ci_low": speedup.low,
        "ci_high": speedup.high,
        "verdict": verdict,
    }


def _difference(before: pd.DataFrame, after: pd.DataFrame, columns: list[str]) -> str:
    for column in columns:
        old, new = (list(map(str, samples[column].unique())) for samples in (before, after))
        if not set(old) & set(new):
            return f"One has {column} {', '.join(old[:5])}, and the other {', '.join(new[:5])}."
    return f"A case is one value each of {', '.join(columns)}."
