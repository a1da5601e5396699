"""Checks on a table of samples, which may come from a user or from an older release."""

from collections.abc import Sequence

import pandas as pd

from cipherbench.measure.statistics.column_names import CASE_AND_MACHINE, SETUP_TIMERS, USUAL_VALUES


def with_columns(
    samples: pd.DataFrame, columns: Sequence[str], name: str = "The table of samples"
) -> pd.DataFrame:
    """The table, after checking that it has these columns. An error calls it `name`.

    The result always has the columns of `USUAL_VALUES`, which older tables lack.
    """
    lacking = [column for column in columns if column not in samples and column not in USUAL_VALUES]
    if lacking:
        present = ", ".join(map(str, samples))
        raise ValueError(f"{name} lacks the columns {', '.join(lacking)}; it has {present}.")
    filled = {
        name: samples[name].astype(float).fillna(usual).astype(int) if name in samples else usual
        for name, usual in USUAL_VALUES.items()
    }
    return samples.assign(**filled)


def method_versions(samples: pd.DataFrame) -> set[int]:
    """The versions of the method that took these samples. Those of older files were taken by version 1."""
    if "method_version" not in samples:
        return {1}
    return set(samples["method_version"].astype(float).fillna(1).astype(int))


def checked(samples: pd.DataFrame) -> pd.DataFrame:
    """The table with its rows numbered from 0, after checking that it holds timed cases."""
    if not isinstance(samples, pd.DataFrame):
        raise ValueError(f"Expected the table that benchmark returns; got a {type(samples).__name__}.")
    samples = with_columns(samples, [*CASE_AND_MACHINE, "seconds"])
    if samples.empty:
        raise ValueError("The table of samples is empty.")
    return samples.reset_index(drop=True)


def with_a_speed(samples: pd.DataFrame) -> pd.DataFrame:
    """The samples that processed some bytes, and so have a speed. There must be at least one."""
    samples = checked(samples)
    rows = samples[~samples["timer"].isin(SETUP_TIMERS) & (samples["bytes"] > 0)]
    if rows.empty:
        raise ValueError("These samples time only the set-up, which has no speed. Use timers='cipher' too.")
    return rows


def has_processes(samples: pd.DataFrame) -> bool:
    """Whether every sample says which worker process took it."""
    return "process" in samples and bool(samples["process"].notna().all())


def flagged(samples: pd.DataFrame, column: str) -> bool:
    """Whether any sample is true in this column. A table without the column counts as all false."""
    return column in samples and bool(samples[column].dropna().astype(bool).any())
