"""What a ranking sorts by: the time that each cipher and back end needs to process every input once."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cipherbench.measure.inputs import REPEATED
from cipherbench.measure.mixes import names_a_mix
from cipherbench.measure.statistics.case_times import median_time, unit_of
from cipherbench.measure.statistics.estimate import Estimate, combined
from cipherbench.measure.statistics.table_checks import flagged, with_a_speed

ENTRANT = ["cipher", "backend", "threads"]
"""These columns identify an entrant, which is one row of a ranking."""
SETTING = ["machine", "operation", "timer", "messages", "aad_bytes", "keys"]
"""Entrants are ranked against each other only if they agree in these columns and had the same inputs."""
_MOST_LETTERS_OF_NAMES = 100


@dataclass(frozen=True, eq=False)
class Total:
    """One entrant's work on all the inputs. An input that stands for several files counts by its weight."""

    labels: dict[str, Any]
    """The values of the columns in `SETTING` and `ENTRANT`."""
    data: str
    """The names of the inputs. Of a long list, it has the first few and the number of the others."""
    byte_count: int
    message_count: float
    time: Estimate
    time_by_size: dict[int, Estimate]
    """The time for one input of each size in bytes."""
    mix_by_size: dict[int, str]
    """The name of each mix, by its mean size."""
    unit: str
    """What counted as one independent value in the interval of `time`."""
    rekeys: bool

    @property
    def cipher(self) -> str:
        return self.labels["cipher"]

    @property
    def backend(self) -> str:
        return self.labels["backend"]


def comparable_totals(samples: pd.DataFrame) -> list[list[Total]]:
    """The total of every entrant, in groups that can each be ranked."""
    groups: dict[Hashable, list[Total]] = {}
    for _, rows in with_a_speed(samples).groupby([*SETTING, *ENTRANT], sort=False, dropna=False):
        # Labels are compared as text, since an empty one is NaN, which is not equal to itself.
        setting = tuple(map(str, rows[SETTING].iloc[0]))
        inputs = frozenset(zip(rows["data"].map(str), rows["bytes"], strict=True))
        groups.setdefault((setting, inputs), []).append(_total(rows))
    return list(groups.values())


def _named_together(labels: Iterable[Any]) -> str:
    """Name several inputs, as in `a.txt and b.png`, `random at 3 sizes` or `a.txt, b.png and 14 more`."""
    # A file that is repeated to reach some of the sizes is still the same file.
    size_counts = Counter(str(label).removesuffix(REPEATED) for label in labels)
    names = [name if count == 1 else f"{name} at {count:,} sizes" for name, count in size_counts.items()]
    shown = names[:1]
    for name in names[1:]:
        if len(", ".join([*shown, name])) > _MOST_LETTERS_OF_NAMES:
            shown.append(f"{len(names) - len(shown):,} more")
            break
        shown.append(name)
    *others, last = shown
    return f"{', '.join(others)} and {last}" if others else last


def _total(samples: pd.DataFrame) -> Total:
    """Add up the samples of one entrant."""
    times = [median_time(rows) for _, rows in samples.groupby(["data", "bytes"], sort=False, dropna=False)]
    inputs = samples.drop_duplicates(["data", "bytes"]).reindex(columns=["data", "bytes", "weight"])
    sizes = inputs["bytes"].tolist()
    weights = inputs["weight"].fillna(1).tolist()

    def weighted_sum(*values: float) -> float:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    data = _named_together(inputs["data"]) if len(inputs) > 1 else inputs["data"].iloc[0]
    if set(weights) != {1}:
        data = f"{data}, weighted"
    return Total(
        labels=samples[[*SETTING, *ENTRANT]].iloc[0].to_dict(),
        data=data,
        byte_count=round(weighted_sum(*sizes)),
        message_count=sum(weights),
        time=combined(weighted_sum, times),
        time_by_size=dict(zip(sizes, times, strict=True)),
        mix_by_size={
            size: name for size, name in zip(sizes, inputs["data"], strict=True) if names_a_mix(name)
        },
        unit=unit_of(*times),
        rekeys=flagged(samples, "rekeys"),
    )
