"""Tables as CSV files.

- `writer` writes any table so that a spreadsheet runs none of its text as a formula.
- `reader` reads any table back, even after a spreadsheet has saved it. `decimal_marks` reads its numbers.
- `sample_files` uses both for the table of samples.
"""

# FORWARD: everything below this line goes once the callers import from the new places.
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cipherbench.measure.csv_tables import reader, sample_files
from cipherbench.measure.csv_tables.sample_files import holds_samples as holds_samples  # FORWARD
from cipherbench.measure.csv_tables.sample_files import read_samples as read_samples  # FORWARD
from cipherbench.measure.csv_tables.sample_files import write_samples as write_samples  # FORWARD
from cipherbench.measure.csv_tables.writer import csv_bytes as csv_bytes  # FORWARD
from cipherbench.measure.csv_tables.writer import from_csv_bytes

read_own = from_csv_bytes  # FORWARD


def read_table(  # FORWARD
    path: Path,
    required: Sequence[str],
    decimals: Sequence[str] = (),
    amounts: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> pd.DataFrame:
    if "messages" in required:
        return sample_files.read_cases(path, required)
    kinds = dict.fromkeys(decimals, reader.Kind.DECIMAL) | dict.fromkeys(amounts, reader.Kind.AMOUNT)
    kinds |= {"operation": reader.Kind.NAME, "source": reader.Kind.INFERRED}
    return reader.read_table(path, reader.Layout(required, optional, kinds))
