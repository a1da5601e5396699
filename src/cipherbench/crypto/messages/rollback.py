"""Putting things back after a failed call: every input as it was, and no plaintext left in `out`."""

from collections.abc import Callable
from typing import Any

from cipherbench.crypto.buffers import overlap, wipe


class Rollback:
    """The record of how to undo one call, for a single message or a batch.

    An input that the call may overwrite is saved in one of two ways. Usually it is copied. A long one that
    is overwritten in place is not, and is recovered by running the cipher in the other direction.
    """

    # Every call makes a record, and most leave it empty. With these defaults it needs no `__init__`.
    _copies: tuple[tuple[memoryview, bytes], ...] = ()
    _inverses: tuple[Callable[[], object], ...] = ()

    def copy_of(self, original: memoryview) -> bytes:
        """Copy an input, and remember where it came from."""
        copy = original.tobytes()
        self._copies = (*self._copies, (original, copy))
        return copy

    def add_inverse(self, inverse: Callable[[], object]) -> None:
        """Remember a function that turns results which were written in place back into their input."""
        self._inverses = (*self._inverses, inverse)

    def restore(self, to_wipe: Any) -> None:
        """Undo the call. `to_wipe` is the room for its results, without what it overwrote in place.

        That is a flat view for a single message, and an array of rows for a batch.
        """
        for inverse in self._inverses:
            inverse()
        if not isinstance(to_wipe, memoryview):
            to_wipe[:] = 0
            return
        wipe(to_wipe)
        for original, copy in self._copies:
            # The copy is written through `out`, since the input's own view may be read-only.
            offset = overlap(original, to_wipe)
            if offset is not None:
                wiped_part = memoryview(copy)[max(offset, 0) : offset + len(to_wipe)]
                start = max(-offset, 0)
                to_wipe[start : start + len(wiped_part)] = wiped_part
