"""Many messages under one key, as a back end's `prepare_many` takes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

Column = Any
"""One item for each message: a list of `bytes`, or a 2-D array of `uint8` with an item to each row.

The bytes of a row are contiguous. The rows may be any distance apart, so `numpy.broadcast_to` gives every
message the same associated data.
"""


class Batch(NamedTuple):
    """Columns of one length, which may be zero. A back end reads them where they lie."""

    sources: Column
    targets: Column
    """A list, whose items are replaced by the results, or writable rows of just a result's length.

    Rows lie apart from the sources. Without a tag or padding, they may also be the very same.
    """
    ivs: Column | None = None
    aads: Column | None = None
    padded: bool = False
    """Whether to add PKCS #7 padding, or to check and remove it. Only for a mode that needs whole blocks."""


Many = Callable[[Batch], list[int]]
"""`many(batch)` takes every message through one step, and returns the positions that failed, in order.

A message fails for a wrong tag or bad padding, and also if it does not fit: an item that is not `bytes`, an
IV of another size, a length that the mode cannot take, or a result that is not as long as its row. The caller
learns which from that message alone, and wipes the targets, which may hold plaintext. It also keeps
ChaCha20's counter from wrapping. Several threads may call `many` at once, each with a batch of its own.
"""
