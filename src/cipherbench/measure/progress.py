"""Notices and progress bars for the user. They go to standard error, except in a notebook: see `notices`.

tqdm is imported only when it is used, because a worker process never needs it.
"""

from collections.abc import Callable
from typing import Any

from cipherbench.crypto import notices

_listener: Callable[[str], None] | None = None


def say(message: str) -> None:
    """Show the user a notice, without breaking up a progress bar."""
    if _listener:
        _listener(message)
        return
    from tqdm import tqdm

    tqdm.write(message, file=notices.stream())


def redirect(listener: Callable[[str], None]) -> None:
    """Pass all further notices to `listener`. A worker process uses this to send them to its parent."""
    global _listener
    _listener = listener


def printable(name: Any) -> str:
    """Return a name as text that is safe to print, with control characters and undecodable bytes escaped."""
    text = str(name)
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def progress_bar(total_work: int, shown: bool) -> Any:
    """Return a tqdm bar that shows the percentage done, the time so far, and the time left."""
    from tqdm import tqdm

    is_watched = notices.shown_in_a_cell() or notices.stream().isatty()
    return tqdm(
        file=notices.stream(),
        total=total_work,
        disable=not shown,
        smoothing=0,
        mininterval=0.5 if is_watched else 2,  # A log file keeps every update.
        bar_format="{desc:<24}{percentage:3.0f}% |{bar:24}| {elapsed} elapsed, {remaining} left",
    )
