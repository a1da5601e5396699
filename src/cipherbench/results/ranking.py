"""Which cipher is fastest on these inputs, and which of the fast ones may be recommended."""

import itertools
from typing import Any

import pandas as pd

from cipherbench import adapters, catalog
from cipherbench.progress import say
from cipherbench.results.estimate import Estimate
from cipherbench.results.samples import CASE_COLUMNS, require_columns, summarize
from cipherbench.sizes import MiB

SAFE, UNSAFE, UNVETTED = "safe", "unsafe", "unvetted"
ENTRANT = ["cipher", "backend", "threads"]
SETTING = ["machine", "operation", "timer"]
"""Speeds are ranked only against others that agree in these, and that had the same inputs."""
NOTHING_RECOMMENDED = (
    "Nothing is recommended: no authenticated cipher from a maintained library was measured."
)
USUAL_CIPHER, USUAL_LIBRARY = "aes-256-gcm", "openssl"
WHAT_TO_ADD = f"Add {USUAL_CIPHER} on {USUAL_LIBRARY}."
_MAINTAINED = (*adapters.MAINTAINED, *adapters.RUNTIMES)
_COLUMNS = [
    *("rank", *ENTRANT, "mib_per_s", "ci_low", "ci_high", "safety", "authenticated", "recommended", "noisy"),
    *("operation", "timer", "data", "bytes", "machine"),
]


def rank(samples: pd.DataFrame) -> pd.DataFrame:
    """Each cipher, back end and thread count, fastest first, by the time to take every input once.

    Each machine, operation and timer has a ranking of its own. `mib_per_s` has its 95% interval in `ci_low`
    and `ci_high`. `safety` is `unsafe` for a broken cipher or mode or a short key, `unvetted` for our kernels
    and a reader's code, and else `safe`. `recommended` marks the fastest cipher that is safe, authenticated
    and no cascade, and each such that cannot be told from it. If there is none, a notice says what to add.
    """
    table = rank_silently(samples)
    if not table["recommended"].any():
        say(f"{NOTHING_RECOMMENDED} {WHAT_TO_ADD}")
    return table


def rank_silently(samples: pd.DataFrame) -> pd.DataFrame:
    rankings = [_ranked(summarize(totals)) for totals in _totals(with_a_speed(samples))]
    return pd.concat(rankings, ignore_index=True)


def safety(cipher: str, backend: str) -> str:
    unsafe = catalog.is_unsafe(cipher)
    if unsafe:
        return UNSAFE
    return UNVETTED if unsafe is None or backend not in _MAINTAINED else SAFE


def _recommendable(cipher: str, backend: str) -> bool:
    """No library has cascades: the stages are joined here, and padding outside a tag gives an oracle."""
    return safety(cipher, backend) == SAFE and catalog.authenticates(cipher) and "+" not in cipher


def checked(samples: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(samples, pd.DataFrame):
        raise ValueError(f"Expected the table that benchmark returns; got a {type(samples).__name__}.")
    require_columns(samples, [*CASE_COLUMNS, "machine", "seconds"])
    if samples.empty:
        raise ValueError("The table of samples is empty.")
    return samples.reset_index(drop=True)


def with_a_speed(samples: pd.DataFrame) -> pd.DataFrame:
    samples = checked(samples)
    rows = samples[(samples["timer"] != "setup") & (samples["bytes"] > 0)]
    if rows.empty:
        raise ValueError("These samples time only the set-up, which has no speed. Use timers='cipher' too.")
    return rows


def _totals(samples: pd.DataFrame) -> list[pd.DataFrame]:
    """For each ranking, samples that add up one sample of every input."""
    rankings: dict[Any, list[pd.DataFrame]] = {}
    for _, rows in samples.groupby([*SETTING, *ENTRANT], sort=False, dropna=False):
        by_input = rows.groupby(["data", "bytes"], sort=False, dropna=False)
        turn, count = by_input.cumcount(), by_input.ngroups
        sums = rows[["seconds", "cpu_seconds", "bytes"]].groupby(turn).sum().iloc[: by_input.size().min()]
        totals = rows[by_input.ngroup() == 0].iloc[: len(sums)]
        totals = totals.assign(**{column: sums[column].to_numpy() for column in sums})
        inputs = frozenset(zip(rows["data"].map(str), rows["bytes"], strict=True))
        setting = tuple(map(str, rows[SETTING].iloc[0]))
        rankings.setdefault((setting, inputs), []).append(
            totals.assign(data=f"{count:,} inputs") if count > 1 else totals
        )
    return [pd.concat(parts, ignore_index=True) for parts in rankings.values()]


def _ranked(summary: pd.DataFrame) -> pd.DataFrame:
    table = summary.sort_values("median_s", kind="stable", ignore_index=True)
    times = [Estimate(*each) for each in table[["median_s", "ci_low_s", "ci_high_s"]].to_numpy().tolist()]
    fit = list(map(_recommendable, table["cipher"], table["backend"]))
    best = next(itertools.compress(times, fit), None)
    return table.assign(
        rank=table.index + 1,
        ci_low=table["bytes"] / MiB / table["ci_high_s"],
        ci_high=table["bytes"] / MiB / table["ci_low_s"],
        safety=list(map(safety, table["cipher"], table["backend"])),
        authenticated=table["cipher"].map(catalog.authenticates),
        recommended=[
            best is not None and is_fit and (time is best or 0 < (time / best).low <= 1)
            for time, is_fit in zip(times, fit, strict=True)
        ],
    )[_COLUMNS]
