"""Whether an estimate lies between two bounds, as far as its confidence interval can tell."""

import math
from enum import Enum, auto

from cipherbench.measure.statistics.estimate import Estimate


class Position(Enum):
    """Where an estimate's interval lies, relative to two bounds."""

    OUTSIDE = auto()
    NOT_MEASURED = auto()
    ACROSS_A_BOUND = auto()
    INSIDE = auto()


def position(measured: Estimate, low: float, high: float, comparisons: int = 1) -> Position:
    """Compare the estimate's 95% interval with the bounds, either of which may be infinite.

    Among many comparisons, one will lie outside by chance alone. So an estimate counts as outside only if it
    still is once its interval has been widened for that number of `comparisons`.
    """
    if measured.missing:
        return Position.NOT_MEASURED
    is_below_high = measured.high < high or high == math.inf
    if low < measured.low and is_below_high:
        return Position.INSIDE
    widened = measured.widened(comparisons)
    if widened.high < low or high < widened.low:
        return Position.OUTSIDE
    return Position.ACROSS_A_BOUND
