"""How much time the ciphers of a run lost to other programs. It is reported, and never corrected for."""

import pandas as pd

from cipherbench.measure.noise import QUIET
from cipherbench.measure.statistics.column_names import CASE_COLUMNS

WORTH_A_WARNING = 0.05
"""A run gets a warning if its ciphers lost more than this share of their time."""
QUIET_QUANTILE = 0.02
"""A run's quiet reference time is this quantile. Unlike the minimum, it does not fall in a longer run."""
_NOTABLE_WAIT = 0.02
"""A sample counts as disturbed if it waited for its core for more than this share of its time."""


def is_disturbed(samples: pd.DataFrame) -> pd.Series:
    """For each sample of one machine, whether the reference task was slow or another program had the core.

    Samples from before these were recorded count as undisturbed.
    """
    noted = samples.reindex(columns=["reference_seconds", "waited_seconds"]).astype(float)
    reference = noted["reference_seconds"]
    was_slow = reference > QUIET * reference.quantile(QUIET_QUANTILE, interpolation="lower")
    had_to_wait = noted["waited_seconds"] > _NOTABLE_WAIT * samples["seconds"]
    return was_slow | had_to_wait


def time_lost(samples: pd.DataFrame) -> float:
    """How much longer the ciphers took on average than they would have undisturbed: 0.1 is 10% longer.

    It is the fraction of disturbed samples times what a disturbance cost. That cost is read from the ciphers'
    own times, in the cases that have samples of both kinds, since the reference task can slow down for
    reasons that do not slow a cipher. If half of the samples took 20% longer, the loss is 0.1.
    """
    columns = [name for name in ("experiment", *CASE_COLUMNS) if name in samples]

    def median_times(rows: pd.DataFrame) -> pd.Series:
        return rows.groupby(columns, dropna=False)["seconds"].median()

    disturbed = is_disturbed(samples)
    slowdowns = (median_times(samples[disturbed]) / median_times(samples[~disturbed])).dropna()
    if slowdowns.empty:
        return 0.0
    return float(disturbed.mean()) * max(0.0, float(slowdowns.median()) - 1)
