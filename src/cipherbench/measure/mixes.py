"""A mix: messages of several lengths, timed together as one size. `imix` is the usual one for packets."""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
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
_MOST_GROWTH = 12
"""To fill whole batches with exactly the given lengths, there may be this many times as many messages."""
_LONGEST = 2**48
_END_OF_A_LABEL = re.compile(r"(?:^|, )(?:imix|mix of [\d,]+ lengths?(?: \([0-9a-f]{6}\))?)$")


@dataclass(frozen=True)
class Mix:
    """Lengths of messages, which `benchmark` takes as one size. Make one with `mix`."""

    label: str
    """What the column `data` says."""
    mean: int
    """The mean length, rounded. It is the column `bytes`."""
    lengths: tuple[int, ...] = field(repr=False)
    """The lengths that are timed, in ascending order."""

    def message_count(self, at_least: int = 1, batch_size: int = 1) -> int:
        """How many messages stand for the mix: whole batches and, if possible, whole copies of it."""
        given = len(self.lengths)
        copies = min(math.ceil(_ENOUGH_MESSAGES / given), _ENOUGH_BYTES // sum(self.lengths))
        enough = max(given * copies, _rounded_up(at_least, given))
        in_batches = _rounded_up(enough, batch_size)
        exact = _rounded_up(enough, math.lcm(given, batch_size))
        return exact if exact <= _MOST_GROWTH * in_batches else in_batches

    def shuffled(self, count: int) -> list[int]:
        """The lengths of so many messages, in a random order that is the same in every run.

        They end with a longest one, since the last result is the one that is checked after every sample.
        """
        lengths = np.random.RandomState(0).permutation(_represented(self.lengths, count))
        return np.roll(lengths, -1 - lengths.argmax()).tolist()


def mix(lengths: Any, name: str | None = None) -> Mix:
    """A size for `benchmark` that stands for messages of all these lengths in bytes, shuffled.

    A length counts as often as it occurs. For a table's column of text, give
    `column.dropna().str.encode("utf-8").str.len()`. The time in the samples is the mean for one message, and
    `bytes` is the mean length. The column `data` has the `name`, or else a digest of the lengths.
    """
    checked = np.sort(_checked(lengths))
    label = f"mix of {len(checked):,} {'length' if len(checked) == 1 else 'lengths'}"
    if not name:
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
    try:
        return parse_size(size)
    except ValueError as error:
        raise ValueError(f"{error} Several lengths make one size as 'imix' or as a mix.") from None


def names_a_mix(data: object) -> bool:
    """Whether this value of the column `data` is that of a mix, whose `bytes` is then only a mean."""
    return bool(_END_OF_A_LABEL.search(str(data)))


def _rounded_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def _checked(lengths: Any) -> Any:
    expected = "A mix takes the lengths of its messages in bytes, such as [40, 40, 1500]"
    if isinstance(lengths, str | bytes | bytearray | Mapping) or not isinstance(lengths, Iterable):
        raise ValueError(f"{expected}; got a value of type {type(lengths).__name__}.")
    # A list's items keep their own types. NumPy would turn [1, "2"] into text, and [True, 2] into numbers.
    given = np.asarray(lengths) if hasattr(lengths, "__array__") else np.fromiter(lengths, object)
    if given.ndim != 1 or not len(given):
        raise ValueError(f"{expected}; got {'none' if given.ndim == 1 else f'the shape {given.shape}'}.")

    numbers = (
        given.astype(float) if given.dtype.kind in "iuf" else np.array(list(map(_number, given.tolist())))
    )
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


def _number(item: Any) -> float:
    """The item as a number, or NaN. Text is not converted: a column of digits is data and not lengths."""
    if isinstance(item, bool) or not isinstance(item, int | float | np.integer | np.floating):
        return math.nan
    return float(item) if 0 <= item < _LONGEST else math.nan


def _represented(ascending: Any, count: int) -> Any:
    """So many lengths with the same mean and nearly the same spread.

    The sorted lengths are cut into `count` equal shares, and each share gives its mean. Rounding the running
    total, and not each mean, keeps the errors from adding up. If `count` is a multiple of the number of
    lengths, the result is just those lengths, repeated.
    """
    given = len(ascending)
    if count % given == 0:
        return np.repeat(ascending, count // given)
    running_total = np.concatenate([[0], np.cumsum(ascending, dtype=float)])
    at_the_cuts = np.interp(np.linspace(0, given, count + 1), np.arange(given + 1), running_total)
    # An exact half could be rounded either way, and so give a length that is one too short.
    rounded = np.floor(at_the_cuts * count / given + 0.501).astype(np.int64)
    return np.sort(np.diff(rounded).clip(ascending[0], ascending[-1]))


IMIX = Mix("imix", 340, (40,) * 7 + (576,) * 4 + (1500,))
"""The "simple Internet mix" of packet sizes, with which routers and VPNs are tested."""
