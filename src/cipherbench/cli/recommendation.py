"""The advice of a `bench` report: the cipher to use for packets and for bulk data, from C and from Python."""

from typing import NamedTuple

import pandas as pd

from cipherbench.cli import formatting
from cipherbench.crypto.backends import registry
from cipherbench.measure.inputs import RANDOM
from cipherbench.measure.mixes import IMIX
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.table_checks import with_a_speed
from cipherbench.measure.statistics.totals import SETTING
from cipherbench.sizes import KiB, format_size

LONGEST_PACKET = 16 * KiB
"""That is the longest record of TLS. A longer message counts as bulk data."""
CALLERS = {"native": "from C", "cipher": "from Python"}
_MOST_NAMED = 3


class Advice(NamedTuple):
    sentence: str
    answers: list[str]
    """What the sentence introduces. There are none if it says how to get a recommendation."""

    def __str__(self) -> str:
        return " ".join([self.sentence, *self.answers])


def advice(samples: pd.DataFrame) -> Advice:
    """An answer for each kind of input and each caller, about the first operation that was measured."""
    samples = with_a_speed(samples)
    operation = samples["operation"].iloc[0]
    samples = samples[samples["operation"] == operation]
    answers = []
    for kind, rows in _by_kind_of_input(samples).items():
        ranks = ranking.rank_silently(rows)
        recommended = ranks[ranks["recommended"]]
        timers = [timer for timer in CALLERS if timer in set(recommended["timer"])]
        for timer in timers or recommended["timer"].head(1):
            caller = CALLERS.get(timer, f"under the {timer} timer")
            answers.append(f"{kind}, {caller}: {_winners(recommended[recommended['timer'] == timer])}.")
    if not answers:
        return Advice(f"{ranking.NOTHING_RECOMMENDED} Add {' '.join(_missing_flags(samples))}.", [])
    return Advice(
        f"Recommended, as the fastest authenticated cipher from a maintained library to {operation}:", answers
    )


def _by_kind_of_input(samples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A user's files are one job. But a sum over a packet and a megabyte would only describe the megabyte."""
    inputs = samples.drop_duplicates(["data", "bytes"])
    is_generated = inputs["data"].isin([RANDOM, IMIX.label]) | inputs["data"].str.contains(
        r"mix of [\d,]+ length"
    )
    if not is_generated.all():
        return {f"Your data ({_described(inputs)})": samples}
    is_packet = samples["bytes"] <= LONGEST_PACKET
    kinds = {"Packets": samples[is_packet], "Bulk data": samples[~is_packet]}
    return {f"{kind} ({_described(rows)})": rows for kind, rows in kinds.items() if len(rows)}


def _described(samples: pd.DataFrame) -> str:
    inputs = samples.drop_duplicates(["data", "bytes"]).sort_values("bytes")
    shortest, longest = (format_size(size) for size in inputs["bytes"].iloc[[0, -1]])
    if len(inputs) == 1:
        return shortest if inputs["data"].iloc[0] == RANDOM else f"{inputs['data'].iloc[0]}, {shortest}"
    return f"{len(inputs):,} inputs of {shortest}" + (f" to {longest}" if longest != shortest else "")


def _winners(recommended: pd.DataFrame) -> str:
    _, best = next(iter(recommended.groupby(SETTING, sort=False)))
    # A cipher that cannot take one of the sizes has a ranking of its own. We want the one with all sizes.
    best = best[best["bytes"] == best["bytes"].max()]
    first, *ties = (f"{row.cipher} on {row.backend}" for row in best.head(_MOST_NAMED).itertuples())
    fastest = best.iloc[0]
    speed = f"{rounded(fastest['mib_per_s'])} MiB/s"
    if fastest["bytes"] <= LONGEST_PACKET:
        speed = f"{formatting.duration(1 / fastest['messages_per_s'])} each, {speed}"
    return ", or ".join([f"{first} ({speed})", *ties])


def _missing_flags(samples: pd.DataFrame) -> list[str]:
    """Return the flags that would add a case which can be recommended."""
    flags = [f"--cipher {ranking.USUAL_CIPHER}"]
    # Naming a back end turns off the default ones, so we suggest that only if no library was measured.
    if not any(map(registry.is_maintained, samples["backend"].unique())):
        is_from_c = set(samples["timer"]) == {"native"}
        flags.append(f"--backend {'libcrypto' if is_from_c else ranking.USUAL_LIBRARY}")
    if samples["threads"].min() > 1:
        flags.append("--threads 1")
    if set(samples["timer"]) == {"kernel"}:
        flags.append("--timer cipher")
    return flags
