"""The columns of a table as text, with a cell that repeats kept only once or a few times.

A table of samples may have millions of rows, and most of its columns only a few distinct cells. Holding and
converting just those takes a small part of the time and the memory.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

_ROWS_AT_ONCE = 8192
"""Repeated cells are found within so many rows, which is few enough to stay in the processor's cache."""


class Column(NamedTuple):
    cells: pd.Series
    """The distinct cells in the order of the file, each indexed by the line where it first stands."""
    choices: np.ndarray
    """For each row of the table, the position of its cell in `cells`."""


def from_rows(rows: Iterable[tuple[int, list[str]]], names: Sequence[str]) -> tuple[pd.Index, list[Column]]:
    """The line of each row, and a column for each name. A row is its line, and a cell for each name."""
    nothing = np.empty(0, np.int32)
    lines = [nothing]
    parts = [[(np.empty(0, object), nothing, nothing)] for _ in names]
    counts = [0] * len(names)
    rows = iter(rows)
    while some := dict(itertools.islice(rows, _ROWS_AT_ONCE)):
        lines.append(np.fromiter(some, int))
        for position, cells in enumerate(np.array(list(some.values()), object).T):
            choices, distinct = pd.factorize(cells)
            _, first_rows = np.unique(choices, return_index=True)
            choices = (choices + counts[position]).astype(np.int32)
            parts[position].append((distinct, lines[-1][first_rows], choices))
            counts[position] += len(distinct)

    columns = []
    for name in names:
        distinct, first_lines, choices = map(np.concatenate, zip(*parts.pop(0), strict=True))
        columns.append(Column(pd.Series(distinct, first_lines, object, name), choices))
    return pd.Index(np.concatenate(lines)), columns
