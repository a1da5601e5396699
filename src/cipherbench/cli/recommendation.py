"""The advice of a `bench` report: the cipher to use for packets and for bulk data, from C and from Python."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from cipherbench.cli import formatting
from cipherbench.crypto.backends import registry
from cipherbench.measure.inputs import RANDOM
from cipherbench.measure.mixes import names_a_mix
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.safety import may_be_recommended
from cipherbench.measure.statistics.table_checks import with_a_speed
from cipherbench.measure.statistics.totals import ENTRANT
from cipherbench.sizes import KiB, format_size

LONGEST_PACKET = 16 * KiB
"""That is the longest record of TLS. A longer message counts as bulk data."""
CALLERS = {"native": "from C", "cipher": "from Python"}
_MOST_NAMED = 3
_NEARLY_AS_FAST = 0.9
"""In a noisy run anything ties with the winner. A tie is named only if it has this much of its speed."""


class Advice(NamedTuple):
    sentence: str
    answers: list[str]
    """What the sentence introduces. There are none if it says how to get a recommendation."""

    def __str__(self) -> str:
        return " ".join([self.sentence, *self.answers])


def advice(samples: pd.DataFrame) -> Advice:
    """An answer for each kind of input, caller and workload, about the first operation that was measured."""
    samples = with_a_speed(samples)
    operation = samples["operation"].iloc[0]
    samples = samples[samples["operation"] == operation]
    candidates = samples[list(map(may_be_recommended, samples["cipher"], samples["backend"]))]
    if candidates.empty:
        return Advice(f"{ranking.NOTHING_RECOMMENDED} Add {' '.join(_missing_flags(samples))}.", [])

    if is_one_job(samples):
        answers = [_answer_for_a_job(rows, setting) for setting, rows in _by_setting(candidates)]
    else:
        is_packet = candidates["bytes"] <= LONGEST_PACKET
        kinds = {"Packets": candidates[is_packet], "Bulk data": candidates[~is_packet]}
        answers = [
            _answer_for_sizes(kind, winners, setting)
            for kind, of_kind in kinds.items()
            for setting, rows in _by_setting(of_kind)
            for winners in _runs_with_one_winner(rows)
        ]
    return Advice(
        f"Recommended, as the fastest authenticated cipher from a maintained library to {operation}:", answers
    )


def is_one_job(samples: pd.DataFrame) -> bool:
    """Whether the inputs are a user's files, whose times are added up.

    Sizes of random bytes are judged one by one, since their sum would only describe the longest.
    """
    return not all(label == RANDOM or names_a_mix(label) for label in samples["data"].unique())


def _by_setting(samples: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The samples of each caller and workload, with words for them such as `from C, 1,000 keys`."""
    timers = [timer for timer in CALLERS if timer in set(samples["timer"])]
    for timer in timers or samples["timer"].head(1):
        caller, of_caller = _caller(timer, samples[samples["timer"] == timer])
        for (messages, aad_bytes, keys), rows in of_caller.groupby(["messages", "aad_bytes", "keys"]):
            words = [caller]
            if messages > 1:
                words.append(f"in batches of {messages:,}")
            if aad_bytes:
                words.append(f"with {format_size(aad_bytes)} of associated data")
            if keys > 1:
                words.append(f"under {keys:,} keys")
            yield ", ".join(words), rows


def _caller(timer: str, samples: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """Words for whoever makes this timer's calls, and the samples of the libraries that they can use.

    Python reaches a C library only through our `Cipher`, which is not meant to protect real data.
    """
    caller = CALLERS.get(timer, f"under the {timer} timer")
    if timer == "native":
        return caller, samples
    of_python = samples[~samples["backend"].map(registry.is_c_library)]
    return (caller, of_python) if len(of_python) else (f"{caller} through cipherbench.Cipher", samples)


def _winners(samples: pd.DataFrame) -> pd.DataFrame:
    """The fastest entrant on all these inputs together, followed by those that tie with it."""
    ranks = ranking.rank_silently(samples)
    # A cipher that cannot take one of the inputs has a ranking of its own. We want the one with all of them.
    tied = ranks[ranks["recommended"] & (ranks["bytes"] == ranks["bytes"].max())]
    return tied[tied["mib_per_s"] >= _NEARLY_AS_FAST * tied["mib_per_s"].max()].set_index(ENTRANT)


def _runs_with_one_winner(samples: pd.DataFrame) -> list[list[pd.DataFrame]]:
    """The winners at each size, from the shortest. Neighbouring sizes that share a winner form one run."""
    runs: list[list[pd.DataFrame]] = []
    for _, rows in samples.groupby(["bytes", "data"]):
        winners = _winners(rows)
        if runs and _in_all([*runs[-1], winners]):
            runs[-1].append(winners)
        else:
            runs.append([winners])
    return runs


def _in_all(winners: list[pd.DataFrame]) -> list[Any]:
    return [entrant for entrant in winners[0].index if all(entrant in each.index for each in winners)]


def _answer_for_sizes(kind: str, winners: list[pd.DataFrame], setting: str) -> str:
    entrants = _in_all(winners)
    shortest, longest = (each.loc[entrants[0]] for each in (winners[0], winners[-1]))
    if len(winners) == 1:
        sizes, speed = _input_name(shortest), f"{rounded(shortest['mib_per_s'])} MiB/s"
        if shortest["bytes"] <= LONGEST_PACKET:
            speed = f"{_figure(shortest)} each, {speed}"
    else:
        sizes = f"{_input_name(shortest)} to {_input_name(longest)}"
        speed = ", ".join(f"{_figure(row)} at {_input_name(row)}" for row in (shortest, longest))
    return f"{kind} ({sizes}), {setting}: {_named(entrants, speed)}."


def _input_name(row: pd.Series) -> str:
    return format_size(row["bytes"]) if row["data"] == RANDOM else row["data"]


def _figure(row: pd.Series) -> str:
    """A packet is known by its time, and bulk data by its speed."""
    if row["bytes"] <= LONGEST_PACKET:
        return formatting.duration(1 / row["messages_per_s"])
    return f"{rounded(row['mib_per_s'])} MiB/s"


def _answer_for_a_job(samples: pd.DataFrame, setting: str) -> str:
    winners = _winners(samples)
    fastest = winners.iloc[0]
    job = f"{fastest['data']}, {format_size(fastest['bytes'])}"
    speed = f"{rounded(fastest['mib_per_s'])} MiB/s"
    return f"Your data ({job}), {setting}: {_named(list(winners.index), speed)}."


def _named(entrants: list[Any], speed_of_the_first: str) -> str:
    first, *ties = (
        f"{cipher} on {backend}" if threads == 1 else f"{cipher} on {backend} with {threads} threads"
        for cipher, backend, threads in entrants[:_MOST_NAMED]
    )
    return ", or ".join([f"{first} ({speed_of_the_first})", *ties])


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
