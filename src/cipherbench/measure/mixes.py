"""A mix: messages of several lengths, timed together as one size. `imix` is the usual one for packets."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cipherbench.measure.progress import printable
from cipherbench.sizes import MiB, parse_size

MOST_LENGTHS = 4096
"""More lengths than this are represented by this many."""
_ENOUGH_MESSAGES = 1200
"""A short list is repeated up to about this many messages, so that their order has no short pattern."""
_ENOUGH_BYTES = MiB
_LONGEST = 2**48


@dataclass(frozen=True)
class Mix:
    """Lengths of messages, which `benchmark` takes as one size. Make one with `mix`."""

    label: str
    """What the column `data` says."""
    mean: int
    """The mean length, rounded. It is the column `bytes`."""
    lengths: tuple[int, ...] = field(repr=False)
    """The lengths that are timed, in ascending order."""

    def message_count(self, at_least: int = 1) -> int:
        """How many messages stand for the mix: all its lengths, each the same number of times."""
        count = len(self.lengths)
        copies = min(math.ceil(_ENOUGH_MESSAGES / count), _ENOUGH_BYTES // sum(self.lengths))
        return count * max(copies, math.ceil(at_least / count))

    def shuffled(self, count: int) -> list[int]:
        """The lengths of so many messages, in a random order that is the same in every run."""
        return np.random.RandomState(0).permutation(_represented(self.lengths, count)).tolist()


def mix(lengths: Any, name: str | None = None) -> Mix:
    """A size for `benchmark` that stands for messages of all these lengths in bytes, shuffled.

    A length counts as often as it occurs. For a table's column of text, give
    `column.dropna().str.encode("utf-8").str.len()`. The time in the samples is the mean for one message, and
    `bytes` is the mean length. The column `data` has the `name`, or else a digest of the lengths.
    """
    checked = np.sort(_checked(lengths))
    label = f"mix of {len(checked):,} {'length' if len(checked) == 1 else 'lengths'}"
    if name is None:
        label += f" ({hashlib.sha256(checked.tobytes()).hexdigest()[:6]})"
    else:
        label = f"{printable(name)}, {label}"
    timed = _represented(checked, min(len(checked), MOST_LENGTHS))
    return Mix(label, round(checked.mean()), tuple(timed.tolist()))


def size_or_mix(size: Any) -> int | Mix:
    """What one item of the argument `sizes` stands for."""
    if isinstance(size, Mix):
        return size
    if isinstance(size, str) and size.strip().lower() == IMIX.label:
        return IMIX
    return parse_size(size)


def _checked(lengths: Any) -> Any:
    expected = "A mix takes the lengths of its messages in bytes, such as [40, 40, 1500]"
    if isinstance(lengths, str | bytes | dict) or not hasattr(lengths, "__iter__"):
        raise ValueError(f"{expected}; got a value of type {type(lengths).__name__}.")
    given = np.asarray(lengths if hasattr(lengths, "dtype") else list(lengths))
    if given.ndim != 1 or not len(given):
        raise ValueError(f"{expected}; got {'none' if given.ndim == 1 else f'the shape {given.shape}'}.")

    if given.dtype.kind in "iuf":
        numbers = given.astype(float)
    else:  # Text is not converted, since a column of digits is data and not lengths.
        is_number = [
            isinstance(each, int | float | np.number) and not isinstance(each, bool) for each in given
        ]
        numbers = np.where(is_number, given.astype(object), math.nan).astype(float)
    is_length = (numbers >= 0) & (numbers < _LONGEST) & (numbers == np.floor(numbers))
    if not is_length.all():
        position = int(is_length.argmin())
        raise ValueError(
            f"{expected}; item {position:,} is {given.tolist()[position]!r}. For a column of text, give "
            "column.dropna().str.encode('utf-8').str.len()."
        )
    if round(numbers.mean()) < 1:
        raise ValueError(f"The mean length of a mix must be 1 byte or more; got {numbers.mean():.2g}.")
    return numbers.astype(np.int64)


def _represented(ascending: Any, count: int) -> Any:
    """So many lengths with the same mean and nearly the same spread.

    The sorted lengths are cut into `count` equal shares, and each share gives its mean. Rounding the running
    total, and not each mean, keeps the errors from adding up. If `count` is a multiple of the number of
    lengths, the result is just those lengths, repeated.
    """
    given = len(ascending)
    if count % given == 0:
        return np.repeat(ascending, count // given)
    running_total = np.concatenate([[0], np.cumsum(ascending)])
    at_the_cuts = np.interp(np.linspace(0, given, count + 1), np.arange(given + 1), running_total)
    # An exact half could be rounded either way, and so give a length that is one too short.
    rounded = np.floor(at_the_cuts * count / given + 0.501).astype(np.int64)
    return np.sort(np.diff(rounded).clip(ascending[0], ascending[-1]))


IMIX = Mix("imix", 340, (40,) * 7 + (576,) * 4 + (1500,))
"""The "simple Internet mix" of packet sizes, with which routers and VPNs are tested."""
