"""The last line of a `bench` report, which recommends a cipher or says how to get a recommendation."""

import pandas as pd

from cipherbench.crypto.backends import registry
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.totals import SETTING
from cipherbench.sizes import format_size

_MOST_NAMED = 3


def recommendation(ranks: pd.DataFrame) -> str:
    """Return one line about the first operation and timer for which `rank` recommends anything."""
    recommended = ranks[ranks["recommended"]]
    if recommended.empty:
        return f"{ranking.NOTHING_RECOMMENDED} Add {' '.join(_missing_flags(ranks))}."

    _, best = next(iter(recommended.groupby(SETTING, sort=False)))
    # A cipher that cannot take one of the sizes has a ranking of its own. We want the one with all sizes.
    best = best[best["bytes"] == best["bytes"].max()]
    names = ", or ".join(f"{row.cipher} on {row.backend}" for row in best.head(_MOST_NAMED).itertuples())
    task = f"{best['operation'].iloc[0]} all {format_size(best['bytes'].iloc[0])}"
    return f"Recommended, as the fastest authenticated cipher from a maintained library to {task}: {names}."


def _missing_flags(ranks: pd.DataFrame) -> list[str]:
    """Return the flags that would add a case which can be recommended."""
    flags = [f"--cipher {ranking.USUAL_CIPHER}"]
    # Naming a back end turns off the default ones, so we suggest that only if no library was measured.
    if set(ranks["backend"]).isdisjoint(registry.MAINTAINED):
        flags.append(f"--backend {ranking.USUAL_LIBRARY}")
    if ranks["threads"].min() > 1:
        flags.append("--threads 1")
    if set(ranks["timer"]) == {"kernel"}:
        flags.append("--timer cipher")
    return flags
