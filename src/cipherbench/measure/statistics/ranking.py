"""Which cipher is fastest on these inputs, and which of the fast ones may be recommended."""

import itertools
import operator
from typing import Any

import pandas as pd

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.estimate import combined
from cipherbench.measure.statistics.samples import (
    CASE_COLUMNS,
    flagged,
    is_noisy,
    median_time,
    unit_of,
    with_columns,
)
from cipherbench.sizes import MiB, format_size

SAFE, UNSAFE, UNVETTED = "safe", "unsafe", "unvetted"
ENTRANT = ["cipher", "backend", "threads"]
SETTING = ["machine", "operation", "timer", "messages"]
"""Speeds are ranked only against others that agree in these, and that had the same inputs."""
NOTHING_RECOMMENDED = (
    "Nothing is recommended: no authenticated cipher from a maintained library was measured."
)
USUAL_CIPHER, USUAL_LIBRARY = "aes-256-gcm", "openssl"
WHAT_TO_ADD = f"Add {USUAL_CIPHER} on {USUAL_LIBRARY}."
_CLEAR_LEAD = 1.05
_COLUMNS = [
    *("rank", *ENTRANT, "mib_per_s", "ci_low", "ci_high", "safety", "authenticated", "recommended", "noisy"),
    *("operation", "timer", "data", "bytes", "machine", "unit", "rekeys", "messages", "messages_per_s"),
]


def rank(samples: pd.DataFrame) -> pd.DataFrame:
    """Each cipher, back end and thread count, fastest first, by the time to take every input once.

    An input that stands for others of a folder counts by its `weight`. Each machine, operation, timer and
    number of messages has a ranking of its own. `mib_per_s` has its 95% interval in `ci_low` and `ci_high`.
    `safety` is `unsafe` for a broken cipher or mode or a short key, `unvetted` for our kernels
    and a reader's code, and else `safe`. `recommended` marks the fastest cipher that is safe, authenticated
    and no cascade, and each such that cannot be told from it. If there is none, a notice says what to add.
    """
    table = rank_silently(samples)
    if not table["recommended"].any():
        say(f"{NOTHING_RECOMMENDED} {WHAT_TO_ADD}")
    for sentence in split_decisions(samples):
        say(sentence)
    return table


def rank_silently(samples: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(map(_ranked, _rankings(samples)), ignore_index=True)


def split_decisions(samples: pd.DataFrame) -> list[str]:
    """A sentence for each ranking whose smallest and largest inputs surely have different winners.

    It speaks of the entrants that may be recommended if they differ so, and else of all.
    """
    sentences = []
    for totals in _rankings(samples):
        fit = [each for each in totals if _recommendable(each["cipher"], each["backend"])]
        if sentence := _split_decision(fit) or _split_decision(totals):
            sentences.append(sentence)
    return list(dict.fromkeys(sentences))


def _split_decision(totals: list[dict[str, Any]]) -> str | None:
    if not totals:
        return None
    small, large = min(totals[0]["by_size"]), max(totals[0]["by_size"])
    first, second = (min(totals, key=lambda each: each["by_size"][size].value) for size in (small, large))
    leads = (
        second["by_size"][small] / first["by_size"][small],
        first["by_size"][large] / second["by_size"][large],
    )
    if not all(lead.low > _CLEAR_LEAD for lead in leads):
        return None
    return (
        f"Small and large inputs have different winners, to {first['operation']}: {_named(first)} at "
        f"{format_size(small)}, and {_named(second)} at {format_size(large)}."
    )


def _named(total: dict[str, Any]) -> str:
    mark = safety(total["cipher"], total["backend"])
    threads = f" with {total['threads']} threads" * (total["threads"] > 1)
    return f"{total['cipher']} on {total['backend']}{threads}" + f" ({mark})" * (mark != SAFE)


def _rankings(samples: pd.DataFrame) -> list[list[dict[str, Any]]]:
    rankings: dict[Any, list[dict[str, Any]]] = {}
    for _, rows in with_a_speed(samples).groupby([*SETTING, *ENTRANT], sort=False, dropna=False):
        inputs = frozenset(zip(rows["data"].map(str), rows["bytes"], strict=True))
        setting = tuple(map(str, rows[SETTING].iloc[0]))
        rankings.setdefault((setting, inputs), []).append(_total(rows))
    return list(rankings.values())


def safety(cipher: str, backend: str) -> str:
    unsafe = catalog.is_unsafe(cipher)
    if unsafe:
        return UNSAFE
    return UNVETTED if unsafe is None or backend not in registry.MAINTAINED else SAFE


def _recommendable(cipher: str, backend: str) -> bool:
    """No library has cascades: the stages are joined here, and padding outside a tag gives an oracle."""
    return safety(cipher, backend) == SAFE and catalog.authenticates(cipher) and "+" not in cipher


def checked(samples: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(samples, pd.DataFrame):
        raise ValueError(f"Expected the table that benchmark returns; got a {type(samples).__name__}.")
    samples = with_columns(samples, [*CASE_COLUMNS, "machine", "seconds"])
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
    firsts = rows.drop_duplicates(["data", "bytes"]).reindex(columns=["bytes", "weight"])
    sizes, weights = firsts["bytes"].tolist(), firsts["weight"].fillna(1).tolist()
    data = f"{len(inputs):,} inputs" if len(inputs) > 1 else rows["data"].iloc[0]
    return rows[[*SETTING, *ENTRANT]].iloc[0].to_dict() | {
        "data": data if set(weights) == {1} else f"{data}, weighted",
        "bytes": round(sum(map(operator.mul, weights, sizes))),
        "time": (total := combined(lambda *seconds: sum(map(operator.mul, weights, seconds)), times)),
        "messages_per_s": sum(weights) / total.value,
        "by_size": dict(zip(sizes, times, strict=True)),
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
