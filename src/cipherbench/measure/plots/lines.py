"""Drawing a line of estimates with their error bars."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cipherbench.measure.statistics.estimate import Estimate

Value = Estimate | float
"""What can be drawn. A plain number has no interval, and NaN stands for no value."""
_REACH = 3
"""An error bar ends at this many times the largest value beside it, or at that fraction of the smallest.

Two samples that differ can give an interval thousands of times as wide as the value. Drawn whole, it would
stretch the axis until nothing else could be read. An arrowhead shows that an interval goes on.
"""


def line(ax: Any, positions: Sequence[Any], values: Sequence[Value], **style: Any) -> None:
    """Draw a line with error bars. If no value was measured, draw nothing, not even a legend entry."""
    if any_measured(values):
        numbers, errors = numbers_and_errors(values)
        shown = errors_within_reach(numbers, errors)
        options = {"capsize": 2, "elinewidth": 0.8} | style
        ax.errorbar(positions, numbers, yerr=shown, **options)
        ends = (numbers - shown[0], numbers + shown[1])
        for end, is_cut, arrowhead in zip(ends, shown < errors, "v^", strict=True):
            if is_cut.any():
                places = np.asarray(positions)[is_cut]
                ax.scatter(places, end[is_cut], s=16, marker=arrowhead, color=style.get("color"))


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


def errors_within_reach(numbers: Any, errors: Any) -> Any:
    """The errors of `numbers_and_errors`, shortened where they reach far beyond all of the numbers."""
    smallest, largest = np.nanmin(numbers, initial=np.inf), np.nanmax(numbers, initial=0)
    # A multiple of zero or of a negative number is no useful limit.
    floor = smallest / _REACH if smallest > 0 else -np.inf
    ceiling = largest * _REACH if largest > 0 else np.inf
    return np.minimum(errors, [numbers - floor, ceiling - numbers])
