"""What a run tells its user, all on standard error."""

import io
import math
import sys
from typing import Any, Protocol

from tqdm import tqdm

from cipherbench.sizes import KiB

_LEAST_WORK = 256 * KiB
"""Short calls are looped, so no step takes less time than a message of about this size."""


class Listener(Protocol):
    bar: Any
    """The latest progress bar."""

    def say(self, message: str) -> None: ...


_listener: Listener | None = None


def redirect(listener: Listener) -> None:
    """For a process whose user is at another machine: from now on, tell this instead of standard error."""
    global _listener
    _listener = listener


def say(message: str) -> None:
    if _listener is None:
        tqdm.write(message, file=sys.stderr)
    else:
        _listener.say(message)


def work(size: int) -> int:
    """The weight of one step on a message of this size, from which the time left is estimated."""
    return max(size, _LEAST_WORK)


def progress_bar(total_work: int, shown: bool) -> Any:
    if _listener is not None:
        _listener.bar = tqdm(total=total_work, file=io.StringIO(), mininterval=math.inf)
        return _listener.bar
    return tqdm(
        total=total_work,
        disable=not shown,
        smoothing=0,
        mininterval=0.5 if sys.stderr.isatty() else 2,
        bar_format="{desc:<24}{percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left",
    )
