"""Drawing a line of estimates with their error bars."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cipherbench.measure.statistics.estimate import Estimate

Value = Estimate | float
"""What can be drawn. A plain number has no interval, and NaN stands for no value."""


def line(ax: Any, positions: Sequence[Any], values: Sequence[Value], **style: Any) -> None:
    """Draw a line with error bars. If no value was measured, draw nothing, not even a legend entry."""
    if any_measured(values):
        numbers, errors = numbers_and_errors(values)
        options = {"capsize": 2, "elinewidth": 0.8} | style
        ax.errorbar(positions, numbers, yerr=errors, **options)


def any_measured(values: Iterable[Value]) -> bool:
    """Whether there is anything to draw."""
    numbers, _ = numbers_and_errors(values)
    return not np.isnan(numbers).all()


def numbers_and_errors(values: Iterable[Value | None]) -> tuple[Any, Any]:
    """The values as an array, and two rows that say how far each interval reaches below and above.

    This is the form that Matplotlib's `errorbar` takes. The errors are NaN where there is no interval to
    draw: for a plain number, and for a single sample, whose interval is infinite.
    """
    triples = [
        (value.value, value.low, value.high) if isinstance(value, Estimate) else (value, None, None)
        for value in values
    ]
    numbers, lows, highs = np.array(triples, float).reshape(-1, 3).T
    errors = np.maximum([numbers - lows, highs - numbers], 0)
    return numbers, np.where(np.isfinite(highs), errors, np.nan)
