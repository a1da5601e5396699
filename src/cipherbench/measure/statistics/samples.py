"""The table of samples, and its summaries."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from cipherbench.crypto import catalog
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.estimate import Estimate, Round, median_of_rounds, spans_processes
from cipherbench.measure.statistics.process_time import clock_tick, share_from_ticks
from cipherbench.sizes import MiB, parse_size

CASE_COLUMNS = ["cipher", "backend", "threads", "operation", "timer", "data", "bytes", "messages"]
SAMPLE_COLUMNS = [
    *CASE_COLUMNS,
    *("repeat", "loops", "seconds", "cpu_seconds", "baseline_bytes", "peak_bytes", "run", "machine"),
]
DISTURBANCE_COLUMNS = ["reference_seconds", "waited_seconds"]
_SUMMARY_COLUMNS = [
    *("n", "median_s", "ci_low_s", "ci_high_s", "mib_per_s", "cpu_percent", "peak_mib", "noisy"),
    *("unit", "rekeys", "messages_per_s"),
]
_CASE = [*CASE_COLUMNS, "machine"]

NOISY_WIDTH = 0.2
"""A case is flagged as noisy when its interval is wider than this share of its median."""


def with_columns(
    samples: pd.DataFrame, columns: Sequence[str], name: str = "The table of samples"
) -> pd.DataFrame:
    """The table, which must have these columns. An older one has no `messages`, and means 1."""
    counts = samples["messages"].fillna(1).astype(int) if "messages" in samples else 1
    if lacking := [column for column in columns if column not in samples and column != "messages"]:
        raise ValueError(
            f"{name} lacks the columns {', '.join(lacking)}; it has {', '.join(map(str, samples))}."
        )
    return samples.assign(messages=counts)


def has_processes(samples: pd.DataFrame) -> bool:
    return "process" in samples and bool(samples["process"].notna().all())


def flagged(samples: pd.DataFrame, column: str) -> bool:
    """Whether any row is true in a column that older tables lack."""
    return column in samples and bool(samples[column].dropna().astype(bool).any())


def rounds_of(samples: pd.DataFrame) -> list[Hashable]:
    """The round of each of a case's samples. The machines of a cluster share a run, but not its rounds."""

    def keys(*columns: str) -> list[tuple[Any, ...]]:
        present = [samples[name].fillna("").tolist() for name in columns if name in samples]
        return list(zip(*present, strict=True)) or [()] * len(samples)

    processes: Sequence[Hashable]
    if has_processes(samples):
        processes, turns = keys("machine", "run", "experiment", "process"), keys("repeat")
    else:  # Such a run finished one input before it began the next.
        processes = [None] * len(samples)
        turns = keys("machine", "run", "experiment", "data", "bytes", "repeat")
    rounds: list[Hashable] = list(map(Round, processes, turns))
    # A table that does not tell its rounds apart cannot say what took turns.
    return rounds if len(set(rounds)) == len(rounds) else [Round(each, object()) for each in processes]


def median_time(samples: pd.DataFrame) -> Estimate:
    """Of one case, in seconds. Every summary, ranking and verdict starts here."""
    return median_of_rounds(dict(zip(rounds_of(samples), samples["seconds"].tolist(), strict=True)))


def unit_of(*times: Estimate) -> str:
    """What counted once in their intervals. One from rounds leaves out the luck of the process."""
    return "process" if all(spans_processes(time.rounds) for time in times) else "round"


def is_noisy(time: Estimate) -> bool:
    return time.high - time.low > NOISY_WIDTH * time.value


def summarize(samples: pd.DataFrame) -> pd.DataFrame:
    """A row for each case and machine: the median time with its 95% interval, speed, CPU use and memory."""
    samples = with_columns(samples, [*_CASE, "seconds", "cpu_seconds", "peak_bytes"])
    rows = []
    for case, group in samples.groupby(_CASE, sort=False, dropna=False):
        time, row = median_time(group), dict(zip(_CASE, case, strict=True))
        summary = (
            *(len(group), time.value, time.low, time.high),
            math.nan if row["timer"] == "setup" else row["bytes"] / MiB / time.value,
            _cpu_percent(group),
            group["peak_bytes"].astype(float).dropna().median() / MiB,
            *(is_noisy(time), unit_of(time), flagged(group, "rekeys")),
            math.nan if row["timer"] == "setup" else 1 / time.value,
        )
        rows.append([*case, *summary])
    return _with_warning(pd.DataFrame(rows, columns=[*_CASE, *_SUMMARY_COLUMNS]))


def _cpu_percent(samples: pd.DataFrame) -> float:
    """The summary gives it no interval, so it is left empty where a coarse clock makes it a guess."""
    if tick := clock_tick(samples):
        share = share_from_ticks(samples, tick)
        return math.nan if is_noisy(share) else 100 * share.value
    return 100 * samples["cpu_seconds"].sum(skipna=False) / samples["seconds"].sum()


def compare(samples: pd.DataFrame, baseline: Mapping[str, Any]) -> pd.DataFrame:
    """How many times as fast as its baseline each case is, byte for byte, with a 95% interval.

    A case's baseline is the case that has the values in `baseline`, such as `{"backend": "pycryptodome"}` or
    `{"threads": 1}`, and is otherwise the same, on the same machine. Cases without one are left out and
    reported. Only a baseline that names a `machine` compares across machines, and the table then says so in
    a further column, `baseline_machine`.
    """
    samples = with_columns(samples, [*_CASE, "seconds"])
    wanted = _checked_baseline(samples, baseline)
    columns = list(dict.fromkeys([*_CASE, *wanted]))
    times = {case: median_time(group) for case, group in samples.groupby(columns, sort=False, dropna=False)}
    rows = []
    for case, time in times.items():
        reference = tuple(wanted.get(column, value) for column, value in zip(columns, case, strict=True))
        if reference in times:
            speedup = Estimate(1.0, 1.0, 1.0) if reference == case else times[reference] / time
            speedup *= case[columns.index("bytes")] / reference[columns.index("bytes")]
            rows.append([*case, speedup.value, speedup.low, speedup.high, unit_of(time, times[reference])])
    if not rows:
        raise ValueError(f"No case has all the values of the baseline {dict(baseline)}.")
    if len(rows) < len(times):
        say(f"Left out: {len(times) - len(rows)} of {len(times)} cases, which have no baseline {wanted}.")
    table = _with_warning(pd.DataFrame(rows, columns=[*columns, "speedup", "ci_low", "ci_high", "unit"]))
    return table.assign(baseline_machine=wanted["machine"]) if "machine" in wanted else table


def _with_warning(table: pd.DataFrame) -> pd.DataFrame:
    """A ranking must not read as advice to use a broken cipher."""
    return table.assign(unsafe=table["cipher"].map(catalog.is_unsafe))


def _checked_baseline(samples: pd.DataFrame, baseline: Mapping[str, Any]) -> dict[str, Any]:
    allowed = [*_CASE, "run"]
    if not isinstance(baseline, Mapping) or not baseline or not set(baseline) <= set(allowed):
        raise ValueError(
            f"baseline must give values for some of {', '.join(allowed)}, "
            f"as in {{'backend': 'pycryptodome'}}; got {baseline!r}."
        )
    wanted = {}
    for column, given in baseline.items():
        present = samples[column].unique().tolist()
        value = parse_size(given) if column == "bytes" else given
        if value not in present and isinstance(value, str):
            value = value.lower()
        if value not in present:
            raise ValueError(f"No sample has {column} {given!r}. They have {', '.join(map(str, present))}.")
        wanted[column] = value
    return wanted
