"""The tables of the survey, which `cipherbench bench` runs if it is given no options.

The survey has some two hundred cases. Its report has a row for each cipher, with the fastest of each kind.
"""

import pandas as pd

from cipherbench.cli import formatting, notes
from cipherbench.cli.recommendation import CALLERS, LONGEST_PACKET
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.markup import Text
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.safety import UNSAFE
from cipherbench.sizes import format_size

_OURS = "our kernels"
_MORE = (
    "For every back end, with intervals and cycles, name what you need, as in: "
    "cipherbench bench --cipher aes-256-gcm --size 64 imix 16KiB"
)


def blocks(summary: pd.DataFrame, markup: Text) -> list[str]:
    found, all_notes = [], []
    for size, cases in summary.groupby("bytes"):
        is_packet = size <= LONGEST_PACKET
        what = (
            f"Packets of {format_size(size)}: the time for one"
            if is_packet
            else f"Bulk data of {format_size(size)}: MiB/s"
        )
        table = _table(cases, as_times=is_packet)
        all_notes += table["notes"].tolist()
        table["notes"] = table["notes"].map(", ".join)
        found.append(markup.paragraph(f"{what}, in the fastest library"))
        found.append(markup.table(table, right_aligned=[*CALLERS.values(), _OURS]))
    ours = (
        f"{_OURS}: the fastest of the back ends numba-..., from C. They are unvetted, and never recommended."
    )
    return [*found, markup.lines([ours, *notes.legend(all_notes)]), markup.paragraph(_MORE)]


def _table(cases: pd.DataFrame, as_times: bool) -> pd.DataFrame:
    cases = cases.assign(lacks_tag=[not cipher_names.authenticates(cipher) for cipher in cases["cipher"]])
    cases = cases.sort_values(["lacks_tag", "median_s"])
    shown = cases["median_s"].map(formatting.duration) if as_times else cases["mib_per_s"].map(rounded)
    rows = []
    for cipher, of_cipher in cases.assign(shown=shown).groupby("cipher", sort=False):
        is_library = of_cipher["backend"].map(registry.is_maintained)
        # As in the advice, a Python user is offered only the libraries that have a Python interface.
        is_library &= (of_cipher["timer"] == "native") | ~of_cipher["backend"].map(registry.is_c_library)
        row, in_the_table = {"cipher": cipher}, []
        for (timer, caller), column in zip(CALLERS.items(), ("C library", "back end"), strict=True):
            fastest = of_cipher[is_library & (of_cipher["timer"] == timer)].head(1)
            row |= {caller: "".join(fastest["shown"]), column: "".join(fastest["backend"])}
            in_the_table.append(fastest)
        ours = of_cipher[~is_library & (of_cipher["timer"] == "native")].head(1)
        is_noisy = any(each["noisy"].any() for each in (*in_the_table, ours))
        flags = {
            UNSAFE: cipher_names.is_unsafe(cipher),
            notes.NO_TAG: of_cipher["lacks_tag"].any(),
            "noisy": is_noisy,
        }
        rows.append(row | {_OURS: "".join(ours["shown"]), "notes": [note for note in flags if flags[note]]})
    return pd.DataFrame(rows)
