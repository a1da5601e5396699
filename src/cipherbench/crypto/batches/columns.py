"""The rules for an argument of a batch, which has an item for each message.

Each becomes a `Column`: a list, whose items pass the door one by one, or the raw bytes of an array's rows.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import Column, as_rows
from cipherbench.crypto.batches.failures import listed
from cipherbench.crypto.buffers import GPU_MARK, address, holds_objects
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.messages.arguments import flat_bytes, is_only_on_gpu, wait_for_gpu

Spans = list[tuple[int, int]]
"""The address and length of each of the caller's buffers that was copied into a column.

They show whether `out` overlaps such a buffer. A view would too, but would stop a generator from resizing it.
"""


def gathered(
    messages: Any, ivs: Any, aads: Any, copied: Spans
) -> tuple[Column, Column | None, Column | None]:
    """The columns of messages, IVs and associated data, which are of equal length.

    Iterators are read in step, as a loop would read them, since several may draw on one source.
    """
    others = {"ivs": ivs, "aads": aads}
    iterators = {role: _copies(items, role, copied) for role, items in others.items() if _is_iterator(items)}
    others |= {role: [] for role in iterators}

    def read_one_of_each() -> None:
        for role, iterator in iterators.items():
            others[role].extend(itertools.islice(iterator, 1))

    if _is_iterator(messages):
        sources = []
        for message in _copies(messages, "messages", copied):
            sources.append(message)
            read_one_of_each()
    else:
        sources = _as_messages(messages, copied)
        if iterators:
            for _ in range(len(sources)):
                read_one_of_each()
    for role, iterator in iterators.items():
        _require_end(iterator, role, len(sources))
    return (
        sources,
        one_for_each(others["ivs"], "ivs", len(sources)),
        one_for_each(others["aads"], "aads", len(sources)),
    )


def one_for_each(items: Any, role: str, count: int) -> Column | None:
    """The column of `ivs`, `aads` or `out`, for `count` messages."""
    if items is None:
        return None
    if _is_iterator(items):
        iterator = _copies(items, role, copied=[])
        column = list(itertools.islice(iterator, count))
        _require_end(iterator, role, count)
    else:
        column = _as_column(items, role)
    if len(column) != count:
        odd = range(min(count, len(column)), max(count, len(column)))
        problem = "without one" if len(column) < count else "over"
        raise ValueError(
            f"{role} must have one item for each of the {count:,} messages; got {len(column):,}, "
            f"which leaves {listed(odd)} {problem}."
        )
    return column


def rows_of(array: Any, role: str) -> Column:
    """The raw bytes of each row of an array, where they lie. The rows may be any distance apart."""
    if hasattr(array.obj if isinstance(array, memoryview) else array, GPU_MARK):
        wait_for_gpu()
    rows = np.asarray(array)  # A subclass such as `numpy.matrix` would index in its own way.
    if rows.dtype == np.uint8 and rows.ndim == 2 and rows.strides[1] == 1:
        return rows
    if rows.dtype.hasobject:
        raise holds_objects(role)
    if rows.ndim == 0 or (rows.ndim == 1 and rows.dtype.kind not in "SV"):
        raise _not_many(array, role)
    if not rows.size:
        return np.empty((len(rows), rows.itemsize * math.prod(rows.shape[1:])), np.uint8)
    if not rows[:1].flags.c_contiguous:
        raise ValueError(
            f"Each row of {role} must be contiguous and in row order. "
            "numpy.ascontiguousarray makes such a copy."
        )
    return rows.reshape(len(rows), -1).view(np.uint8)


def counters_have_room(limits: Limits, ivs: Column, size: int) -> bool:
    """Whether a message of `size` bytes would wrap the counter in none of these IVs."""
    rows, counter_size = as_rows(ivs, limits.spec.iv_size), limits.spec.mode.counter_size
    highest = rows[:, :counter_size].view(f"<u{counter_size}").argmax()
    return limits.accepts(size, rows[highest].tobytes(), decrypt=False)


def first_of(items: Any) -> Any:
    """What tells where an argument lies: a list's first item that is not None, or the argument itself."""
    if not isinstance(items, list | tuple):
        return items
    return next((item for item in items if item is not None), None)


def require_room(buffers: Spans, sizes: Sequence[int]) -> None:
    """Refuse the buffers of `out` if one is too short for its result, or if two results would overlap."""
    if short := [at for at, size in enumerate(sizes) if buffers[at][1] < size]:
        raise ValueError(f"out has no room for the result at {listed(short)}.")
    by_address = sorted((buffers[at][0], at) for at, size in enumerate(sizes) if size)
    for (start, at), (next_start, next_at) in itertools.pairwise(by_address):
        if start + sizes[at] > next_start:
            raise ValueError(
                f"The buffers of out at {listed(sorted([at, next_at]))} overlap each other, "
                "so one result would overwrite another."
            )


def _as_column(items: Any, role: str) -> Column:
    if type(items) is list:
        return items
    if isinstance(items, list | tuple) or _is_list_in_array(items):
        return list(items)
    if isinstance(items, np.ndarray | memoryview):
        return rows_of(items, role)
    raise _not_many(items, role)


def _as_messages(messages: Any, copied: Spans) -> Column:
    """The column of messages. An array gives an array of results, so its items must be of one length."""
    if not _is_list_in_array(messages):
        return _as_column(messages, "messages")
    rows = [flat_bytes(each, "Each item of messages") for each in messages]
    if odd := [at for at, row in enumerate(rows) if len(row) != len(rows[0])]:
        raise ValueError(f"messages is ragged: it differs from its first row at {listed(odd)}. Give a list.")
    copied.extend((address(row), len(row)) for row in rows if type(row.obj) is not bytes)
    return np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(rows), len(rows[0]) if rows else 0)


def _is_list_in_array(items: Any) -> bool:
    """Whether it is a flat array of objects, such as a table's column. Its items are then the buffers."""
    return isinstance(items, np.ndarray) and items.dtype == object and items.ndim == 1


def _is_iterator(items: Any) -> bool:
    """Whether its items come one at a time, so that each may be gone when the next arrives."""
    held_at_once = (list, tuple, np.ndarray, memoryview, bytes, bytearray, str)
    return hasattr(items, "__iter__") and not isinstance(items, held_at_once) and not is_only_on_gpu(items)


def _copies(items: Any, role: str, copied: Spans) -> Iterator[Any]:
    """Copy each item as it arrives, since a generator may fill one buffer again and again."""
    for item in items:
        yield item if type(item) is bytes else _copy_of(item, role, copied)


def _copy_of(item: Any, role: str, copied: Spans) -> Any:
    if isinstance(item, list | tuple):  # It has a value for each stage of a cascade.
        return [_copy_of(each, role, copied) for each in item]
    if is_only_on_gpu(item):
        raise TypeError(f"An iterator of {role} cannot give arrays on a GPU. Give a list of them.")
    try:
        view = flat_bytes(item, role)
    except (TypeError, ValueError):
        return item  # The door will refuse it, and the error will name its position.
    copied.append((address(view), len(view)))
    return view.tobytes()


def _require_end(iterator: Iterator[Any], role: str, count: int) -> None:
    """Refuse an iterator that has items left. It is asked for just one, since it may be endless."""
    for _ in iterator:
        raise ValueError(f"{role} must have one item for each of the {count:,} messages; got more.")


def _not_many(items: Any, role: str) -> ValueError:
    if is_only_on_gpu(items):
        return ValueError(f"{role} may be on a GPU only if messages or out is too. Copy it to the host.")
    return ValueError(
        f"{role} must be a list or an array with a row for each message; got one {type(items).__name__}."
    )
