"""What a run tells its user, all on standard error."""

import sys
from typing import Any

from tqdm import tqdm

from cipherbench.sizes import KiB

_LEAST_WORK = 256 * KiB
"""Short calls are looped, so no step takes less time than a message of about this size."""


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def work(size: int) -> int:
    """The weight of one step on a message of this size, from which the time left is estimated."""
    return max(size, _LEAST_WORK)


def progress_bar(total_work: int, shown: bool) -> Any:
    return tqdm(
        total=total_work,
        disable=not shown,
        smoothing=0,
        mininterval=0.5 if sys.stderr.isatty() else 2,
        bar_format="{desc:<24}{percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left",
    )
