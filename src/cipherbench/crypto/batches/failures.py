"""The messages of a batch that failed, and the one error that reports them all."""

from array import array
from collections.abc import Iterable, Sequence

from cipherbench.errors import DecryptionError, LengthError

_MOST_NAMED = 8


class Ragged(ValueError):
    """A result is not as long as the first one, so the two cannot be rows of one array."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__(
            f"Its result has {size:,} bytes and the first has {width:,}, so they cannot form an array. "
            "Give the messages as a list, without an array as out."
        )


class Failures:
    """The errors of one batch.

    Under a wrong key every message fails, so this keeps only what it will report: the first error of the
    most serious kind, and the positions of all errors of that kind.
    """

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._first: Exception | None = None
        self._positions = array("q")

    def __bool__(self) -> bool:
        return bool(self._positions)

    def add(self, positions: Iterable[int], error: Exception) -> None:
        """Record that these messages failed with this error. Positions must come in ascending order."""
        if not self._positions or _seriousness(error) > _seriousness(self._first):
            self._first, self._positions = error.with_traceback(None), array("q", positions)
        elif _seriousness(error) == _seriousness(self._first):
            self._positions.extend(positions)

    def raise_if_any(self) -> None:
        if not self._positions:
            return
        message = (
            f"{len(self._positions):,} of {self._batch_size:,} messages failed, "
            f"at {listed(self._positions)}. The first: {self._first}"
        )
        if isinstance(self._first, DecryptionError):
            raise DecryptionError(message, self._positions)
        if isinstance(self._first, LengthError):
            raise LengthError(message, self._first.rule)
        if isinstance(self._first, TypeError):
            raise TypeError(message)
        raise ValueError(message)


def _seriousness(error: Exception | None) -> int:
    """A mistake in the arguments ranks first, then a wrong tag or bad padding, and last a ragged result."""
    if isinstance(error, Ragged):
        return 0
    return 1 if isinstance(error, DecryptionError) else 2


def listed(positions: Sequence[int]) -> str:
    """The first few positions in words, such as "positions 2, 4"."""
    noun = "positions" if len(positions) > 1 else "position"
    more = f" and {len(positions) - _MOST_NAMED:,} more" if len(positions) > _MOST_NAMED else ""
    return f"{noun} {', '.join(map(str, positions[:_MOST_NAMED]))}{more}"
