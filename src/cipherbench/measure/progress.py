"""What a run tells its user, all on standard error. tqdm loads late, since a worker needs none of it."""

import sys
from collections.abc import Callable
from typing import Any

_listener: Callable[[str], None] | None = None


def redirect(listener: Callable[[str], None]) -> None:
    """For a process that works for another: from now on, tell this instead of standard error."""
    global _listener
    _listener = listener


def say(message: str) -> None:
    if _listener:
        return _listener(message)
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


def printable(name: Any) -> str:
    """With escapes for control characters, and for bytes that are not in the system's encoding."""
    text = str(name)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def progress_bar(total_work: int, shown: bool) -> Any:
    from tqdm import tqdm

    return tqdm(
        total=total_work,
        disable=not shown,
        smoothing=0,
        mininterval=0.5 if sys.stderr.isatty() else 2,
        bar_format="{desc:<24}{percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left",
    )
