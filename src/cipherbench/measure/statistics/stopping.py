"""The stopping rule: when a case has been measured in enough worker processes."""

from collections.abc import Sequence

from cipherbench.measure.statistics import intervals

LEAST_PROCESSES = 6
MOST_PROCESSES = 30
NARROW_ENOUGH = 1.02
"""A case is settled once its interval reaches no more than this factor up and down: 2% either way."""
_CHECK_EVERY = 3
"""Each check is a chance to stop on values that agree by accident, so we check after 6, 9, 12... only."""


def is_settled(process_medians: Sequence[float]) -> bool:
    """Whether a case needs no more processes, given the median time of each so far, in the order they ran."""
    count_at_last_check = len(process_medians) - len(process_medians) % _CHECK_EVERY
    if count_at_last_check < LEAST_PROCESSES:
        return False
    if count_at_last_check >= MOST_PROCESSES:
        return True
    interval = intervals.of_median(process_medians[:count_at_last_check])
    return interval.high <= interval.low * NARROW_ENOUGH**2
