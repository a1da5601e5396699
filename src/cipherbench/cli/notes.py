"""The notes beside the rows of a `bench` report, and the legend that explains them."""

from collections.abc import Iterable

import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.measure.statistics.safety import SAFE, UNSAFE, UNVETTED, safety

NO_TAG = "no tag"
_LEGEND = {
    UNSAFE: "the cipher or its mode is broken, or its key is too short. Do not use it on real data.",
    UNVETTED: "the code gives right answers, but is not from a maintained cryptographic library.",
    NO_TAG: "the cipher authenticates nothing, so a changed ciphertext goes unnoticed.",
    "rekeys": "the library runs the key schedule again for each message, and the time includes that.",
    "noisy": "the samples vary so much that the 95% confidence interval of the speed is wide.",
}


def of_case(cipher: str, backend: str, rekeys: bool, noisy: bool) -> list[str]:
    """Return what the user should know before comparing this row with another."""
    notes = []
    safety_class = safety(cipher, backend)
    if safety_class != SAFE:
        notes.append(safety_class)
    if not cipher_names.authenticates(cipher):
        notes.append(NO_TAG)
    if rekeys:
        notes.append("rekeys")
    if noisy:
        notes.append("noisy")
    return notes


def legend(notes_of_rows: Iterable[list[str]]) -> list[str]:
    used = {note for notes in notes_of_rows for note in notes}
    return [f"{note}: {meaning}" for note, meaning in _LEGEND.items() if note in used]


def on_the_clock(samples: pd.DataFrame) -> list[str]:
    """A line that says how the cycles were found, if there are any."""
    if "clock_from" not in samples or samples["clock_from"].isna().all():
        return []
    timed = samples.dropna(subset="clock_from")
    slow, usual, fast = (timed["cycles"] / timed["seconds"] / 1e9).quantile([0.05, 0.5, 0.95])
    method = timed["clock_from"].iloc[0]
    return [
        f"cycles: the time, multiplied by the clock's speed. That was found by timing {method} beside each "
        f"sample, and was {usual:.2f} GHz ({slow:.2f} to {fast:.2f} in 90% of them)."
    ]
