"""Tables that are built from dictionaries."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.estimate import rounded
from cipherbench.study.study import Study


def show_facts(
    study: Study,
    name: str,
    facts: Mapping[str, object],
    caption: str,
    headings: Sequence[str] = ("what", "value"),
) -> None:
    """Show `{label: value}` as a table of two columns. Floats are rounded."""
    rows = [(label, rounded(value) if isinstance(value, float) else value) for label, value in facts.items()]
    study.table(name, pd.DataFrame(rows, columns=list(headings), dtype=object), caption)


def show_columns(study: Study, name: str, columns: Mapping[Any, Any], caption: str, rows: str) -> None:
    """Show `{heading: {row: value}}` as a table. A heading may be a pair, such as `("Time (s)", "paper")`.

    `rows` is the heading above the rows' labels. Labels that are numbers are sorted. A column that lacks a
    row has an empty cell there.
    """
    labels = list(dict.fromkeys(label for column in columns.values() for label in dict(column)))
    if all(map(pd.api.types.is_number, labels)):
        labels.sort()
    cells = {heading: [column.get(label) for label in labels] for heading, column in columns.items()}
    study.table(name, pd.DataFrame(cells, index=pd.Index(labels, name=rows)), caption)
