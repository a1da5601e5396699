"""The rules for the arguments of a batch whose results stay on the GPU.

Each becomes `Rows` on the GPU or, for IVs and associated data, may stay a column on the host.
Every function here belongs inside `with device.current():`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import Column, as_rows, sizes_in
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.row_layout import NOWHERE, Rows, Sizes, sent
from cipherbench.crypto.backends.cuda.row_stage import copy, own_queue
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.batches import columns
from cipherbench.crypto.batches.columns import first_of, one_for_each, require_room
from cipherbench.crypto.batches.failures import Failures, Ragged
from cipherbench.crypto.messages.arguments import flat_bytes, is_on_gpu, is_only_on_gpu, room_in
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.rollback import Rollback

_WORTH_ITS_OWN_COPY = 16 << 10
"""Messages of this size go to the GPU from where they lie. Shorter ones are first joined on the host."""


def gpu_rows_of(items: Any, role: str) -> Rows:
    """An array on the GPU with a row for each message, or a list with such an array for each."""
    if isinstance(items, list | tuple):
        return Rows.scattered(_memory_of_each(items, role))
    interface = device.interface(items)
    shape, strides = interface["shape"], interface.get("strides")
    if len(shape) < 2:
        raise ValueError(f"{role} must be an array with a row for each message; got a flat one.")
    width = int(math.prod(shape[1:]) * np.dtype(interface["typestr"]).itemsize)
    stride = int(strides[0]) if strides and shape[0] > 1 and width else width
    if stride < 0:
        raise ValueError(f"The rows of {role} must not run backwards on the GPU. Make a copy in row order.")
    return Rows(arrays.memory_of(items, role, stride), int(shape[0]), width, stride)


def _memory_of_each(items: Sequence[Any], role: str) -> list[device.Memory]:
    waited: set[int | None] = set()

    def memory_of(item: Any) -> device.Memory:
        if item is None and role == "aads":
            return NOWHERE
        if not is_on_gpu(item):
            raise TypeError(f"One item of {role} is on a GPU, so all must be; got {type(item).__name__}.")
        return arrays.memory_of(item, role, waited=waited)

    return check_each(items, memory_of)


def gathered(messages: Any, ivs: Any, aads: Any) -> tuple[Column, Any, Any]:
    """`columns.gathered` for messages on the host, whose IVs or associated data may be on the GPU already."""
    ivs_are_there, aads_are_there = is_only_on_gpu(first_of(ivs)), is_only_on_gpu(first_of(aads))
    messages, host_ivs, host_aads = columns.gathered(
        messages, None if ivs_are_there else ivs, None if aads_are_there else aads, copied=[]
    )
    return messages, ivs if ivs_are_there else host_ivs, aads if aads_are_there else host_aads


def uploaded(messages: Column) -> Rows:
    """Messages from the host, in memory of their own."""
    stream = own_queue().stream
    try:
        if type(messages) is not list:
            return sent(messages, Queue(stream), "messages")
        views = check_each(messages, lambda item: flat_bytes(item, "data"))
        sizes = np.fromiter(map(len, views), np.int64)
        if sizes.sum() <= _WORTH_ITS_OWN_COPY * len(views):
            return sent(list(map(bytes, views)), Queue(stream), "messages")
        rows = Rows.allocate(len(views), sizes)
        for target, view in zip(rows.each(), views, strict=True):
            device.upload(target, np.frombuffer(view, np.uint8), len(view), stream)
        return rows
    finally:
        stream.synchronize()


def ivs_by_stage(door: Door, ivs: Any, count: int) -> list[Any]:
    """The IVs of each stage: `Rows`, an array on the host, or None if the stage takes none."""
    specs = door.cipher.layout.specs
    if is_only_on_gpu(first_of(ivs)):
        given = gpu_rows_of(ivs, "ivs")
        if len(specs) > 1 or given.number != count or np.any(given.sizes != specs[0].iv_size):
            raise ValueError(
                f"ivs on the GPU are for one stage, and must be {count:,} rows of {specs[0].iv_size} bytes; "
                f"got {given.number:,} of {' or '.join(map(str, np.unique(given.sizes)))}."
            )
        if not specs[0].mode.counter_size:
            return [given]
        # The host has to check that no counter wraps.
        side_by_side = Rows.allocate(count, given.width)
        copy(given, side_by_side, own_queue())
        ivs = np.frombuffer(arrays.read(side_by_side.memory), np.uint8).reshape(count, given.width)

    column = one_for_each(ivs, "ivs", count)
    if len(specs) == 1 and specs[0].iv_size and _is_plain(column) and sizes_in(column) == {specs[0].iv_size}:
        return [as_rows(column, specs[0].iv_size)]
    if column is None and not any(spec.iv_size for spec in specs):
        return [None] * len(specs)

    items = [None] * count if column is None else column
    checked = check_each(items, lambda iv: door.checked_ivs(iv, Rollback()))
    return [
        as_rows([each[stage] for each in checked], spec.iv_size) if spec.iv_size else None
        for stage, spec in enumerate(specs)
    ]


def aads_by_stage(door: Door, aads: Any, count: int) -> list[Any]:
    """The associated data of each stage: `Rows`, a column on the host, or None."""
    layout = door.cipher.layout
    column: Any
    if is_only_on_gpu(first_of(aads)):
        column = gpu_rows_of(aads, "aads")
        if column.number != count:
            raise ValueError(
                f"aads must have one item for each of the {count:,} messages; got {column.number:,}."
            )
        if not layout.authenticates:
            raise ValueError(f"{layout.specs[0].name} authenticates nothing, so aads must be None.")
    else:
        column = one_for_each(aads, "aads", count)
        if column is not None and not (layout.authenticates and _is_plain(column)):
            checked = check_each(column, lambda aad: door.checked_aads(aad, None, Rollback()))
            return [[bytes(each[stage] or b"") for each in checked] for stage in range(len(layout.specs))]
    return [column if spec.mode.tag_size else None for spec in layout.specs]


def _is_plain(column: Column | None) -> bool:
    """Whether it is a column as a back end takes it, so that its items need no checks of their own."""
    return isinstance(column, np.ndarray) or (type(column) is list and set(map(type, column)) == {bytes})


def room_for(out: Any, count: int, sizes: Sizes) -> Rows:
    """Where the results go: in each array of a list, at the start of each row, or packed in a flat array."""
    if isinstance(out, list | tuple):
        rooms = _memory_of_each(one_for_each(out, "out", count) or [], "out")
        each_size = np.broadcast_to(sizes, count).tolist()
        require_room([(room.address, len(room)) for room in rooms], each_size)
        return Rows.scattered([room[:size] for room, size in zip(rooms, each_size, strict=True)])

    width = one_size(sizes, count)
    if len(device.interface(out)["shape"]) < 2:
        return Rows(room_in(arrays.memory_of(out, "out"), count * width, count * width), count, width, width)
    given = gpu_rows_of(out, "out")
    if given.number != count or given.width < width:
        raise ValueError(
            f"out on the GPU must be flat, or {count:,} rows of at least {width:,} bytes; "
            f"got {given.number:,} of {given.width:,}."
        )
    if given.stride < width:
        raise ValueError("The rows of out overlap each other, so one result would overwrite another.")
    return given._replace(width=width)


def one_size(sizes: Sizes, count: int) -> int:
    """The size of every result, which must be the same if they are to form an array."""
    if isinstance(sizes, int):
        return sizes
    width = int(sizes[0]) if count else 0
    if len(others := np.flatnonzero(sizes != width)):
        refuse(others, count, Ragged(sizes[others[0]], width))
    return width


def check_each(column: Sequence[Any], check: Callable[[Any], Any]) -> list[Any]:
    """What `check` returns for each item. One error names the positions of all that it refuses."""
    results, failures = [], Failures(len(column))
    for position, item in enumerate(column):
        try:
            results.append(check(item))
        except (ValueError, TypeError) as error:
            failures.add([position], error)
    failures.raise_if_any()
    return results


def refuse(positions: Iterable[int], count: int, error: Exception) -> None:
    """Raise the error for these positions of a batch, if there are any."""
    failures = Failures(count)
    failures.add(positions, error)
    failures.raise_if_any()
