"""Which cipher is fastest on these inputs, and which of the fast ones may be recommended."""

import itertools
from typing import Any

import pandas as pd

from cipherbench import adapters, catalog
from cipherbench.progress import say
from cipherbench.results.estimate import combined
from cipherbench.results.samples import CASE_COLUMNS, flagged, is_noisy, median_time, require_columns, unit_of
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
    *("operation", "timer", "data", "bytes", "machine", "unit", "rekeys"),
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
    rankings: dict[Any, list[dict[str, Any]]] = {}
    for _, rows in with_a_speed(samples).groupby([*SETTING, *ENTRANT], sort=False, dropna=False):
        inputs = frozenset(zip(rows["data"].map(str), rows["bytes"], strict=True))
        setting = tuple(map(str, rows[SETTING].iloc[0]))
        rankings.setdefault((setting, inputs), []).append(_total(rows))
    return pd.concat(map(_ranked, rankings.values()), ignore_index=True)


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


def _total(rows: pd.DataFrame) -> dict[str, Any]:
    """An entrant's row, with the `time` in which it takes every input once."""
    inputs = [each for _, each in rows.groupby(["data", "bytes"], sort=False, dropna=False)]
    times = list(map(median_time, inputs))
    return rows[[*SETTING, *ENTRANT]].iloc[0].to_dict() | {
        "data": f"{len(inputs):,} inputs" if len(inputs) > 1 else rows["data"].iloc[0],
        "bytes": sum(each["bytes"].iloc[0] for each in inputs),
        "time": combined(lambda *seconds: sum(seconds), times),
        "unit": unit_of(*times),
        "rekeys": flagged(rows, "rekeys"),
    }


def _ranked(totals: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(sorted(totals, key=lambda total: total["time"].value))
    times = table["time"].tolist()
    speeds = [size / MiB / time for size, time in zip(table["bytes"].tolist(), times, strict=True)]
    fit = list(map(_recommendable, table["cipher"], table["backend"]))
    best = next(itertools.compress(times, fit), None)
    return table.assign(
        rank=table.index + 1,
        mib_per_s=[speed.value for speed in speeds],
        ci_low=[speed.low for speed in speeds],
        ci_high=[speed.high for speed in speeds],
        noisy=list(map(is_noisy, times)),
        safety=list(map(safety, table["cipher"], table["backend"])),
        authenticated=table["cipher"].map(catalog.authenticates),
        recommended=[
            best is not None and is_fit and (time is best or 0 < (time / best).low <= 1)
            for time, is_fit in zip(times, fit, strict=True)
        ],
    )[_COLUMNS]
