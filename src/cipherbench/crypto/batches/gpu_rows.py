"""A batch that is an array on the GPU, with a message in each row.

The results stay on the GPU, and a failed call writes nothing.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import as_rows
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.batch import BatchKernel, Rows
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.batches.columns import counters_have_room, one_for_each
from cipherbench.crypto.batches.dispatch import Dispatcher
from cipherbench.crypto.batches.failures import Failures, Ragged
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.messages.arguments import is_on_gpu, is_only_on_gpu, room_in
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.rollback import Rollback
from cipherbench.crypto.padding import bad_padding


def run(
    door: Door, dispatcher: Dispatcher, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool
) -> Any:
    """Take the rows through each stage in turn. Every stage but the last writes to a new buffer."""
    layout = door.cipher.layout
    order = layout.order(decrypt)
    with device.current():
        rows = _rows_of(messages, "messages")
        stage_ivs = _ivs_by_stage(door, ivs, rows.number)
        _refuse_aads(door, aads, rows.number)
        for stage in order:
            kernel = dispatcher.batch_function(stage, decrypt)
            if not isinstance(kernel, BatchKernel):
                raise TypeError(f"{door.cipher.backend_name} cannot take a batch that is on a GPU.")
            width = _result_width(layout.limits[stage], kernel, rows, stage_ivs[stage], decrypt)
            rows = _run_stage(kernel, rows, stage_ivs[stage], width, out if stage == order[-1] else None)
        return device.as_array(rows.memory, (rows.number, rows.width))


def _run_stage(kernel: BatchKernel, source: Rows, ivs: Any, width: int, out: Any) -> Rows:
    """Write rows of `width` bytes to `out`, or without one to a new buffer."""
    target = None if out is None else _room_in(out, source.number, width)
    if target is not None and _is_apart_or_in_place(source, ivs, target, width):
        kernel.run(source, target, width, ivs)
        return Rows(target, source.number, width, width)

    [buffer] = device.allocate(source.number * width, 1)
    kernel.run(source, buffer, width, ivs)
    if target is None:
        return Rows(buffer, source.number, width, width)
    arrays.copy(target, buffer)
    return Rows(target, source.number, width, width)


def _rows_of(array: Any, role: str) -> Rows:
    memory, interface = arrays.memory_of(array, role), device.interface(array)
    shape = interface["shape"]
    if len(shape) < 2:
        raise ValueError(f"{role} must be an array with a row for each message; got a flat one.")
    width = math.prod(shape[1:]) * np.dtype(interface["typestr"]).itemsize
    return Rows(memory, shape[0], width, width)


def _ivs_by_stage(door: Door, ivs: Any, count: int) -> list[Any]:
    """The IVs of each stage: `Memory`, rows on the host, or None if the stage takes none."""
    specs = door.cipher.layout.specs
    if is_only_on_gpu(ivs):
        given = _rows_of(ivs, "ivs")
        if len(specs) > 1 or (given.number, given.width) != (count, specs[0].iv_size):
            raise ValueError(
                f"ivs on the GPU are for one stage, and must be {count:,} rows of {specs[0].iv_size} bytes; "
                f"got {given.number:,} of {given.width}."
            )
        if not specs[0].mode.counter_size:
            return [given.memory]
        # The host has to check that no counter wraps.
        ivs = np.frombuffer(arrays.read(given.memory), np.uint8).reshape(count, given.width)

    column = one_for_each(ivs, "ivs", count)
    if isinstance(column, np.ndarray) and len(specs) == 1 and 0 < specs[0].iv_size == column.shape[1]:
        return [column.copy() if is_on_gpu(ivs) else column]  # Managed memory might lie inside `out`.
    if column is None and not any(spec.iv_size for spec in specs):
        return [None] * len(specs)

    items = [None] * count if column is None else column
    checked = _check_each(items, lambda iv: door.checked_ivs(iv, Rollback()))
    return [
        as_rows([each[stage] for each in checked], spec.iv_size) if spec.iv_size else None
        for stage, spec in enumerate(specs)
    ]


def _refuse_aads(door: Door, aads: Any, count: int) -> None:
    """No cipher on the GPU authenticates, so each item must be None."""
    column = one_for_each(aads, "aads", count)
    if column is not None:
        _check_each(column, lambda aad: door.checked_aads(aad, None, Rollback()))


def _check_each(column: Any, check: Callable[[Any], Any]) -> list[Any]:
    """What `check` returns for each item. One error names the positions of all that it refuses."""
    results, failures = [], Failures(len(column))
    for position, item in enumerate(column):
        try:
            results.append(check(item))
        except ValueError as error:
            failures.add([position], error)
    failures.raise_if_any()
    return results


def _result_width(limits: Limits, kernel: BatchKernel, source: Rows, ivs: Any, decrypt: bool) -> int:
    """The length of each result. This raises every error that the stage could, before anything is written."""
    failures = Failures(source.number)
    least = most = 0
    try:
        least, most = limits.result_sizes(source.width, b"", decrypt)
    except ValueError as error:
        failures.add(range(source.number), error)
    failures.raise_if_any()
    if not source.number:
        return least
    if limits.has_counter and not counters_have_room(limits, ivs, source.width):
        _check_each(ivs, lambda iv: limits.check_counter(source.width, iv.tobytes()))
    if least == most:
        return least

    paddings = kernel.read_padding_lengths(source)
    width = most - int(paddings[0])
    failures.add(np.flatnonzero(paddings == 0), bad_padding(limits.spec.name))
    others = np.flatnonzero(paddings != paddings[0])
    if not failures and len(others):
        failures.add(others, Ragged(most - paddings[others[0]], width))
    failures.raise_if_any()
    return width


def _room_in(out: Any, count: int, width: int) -> Memory:
    if len(device.interface(out)["shape"]) > 1:
        given = _rows_of(out, "out")
        if (given.number, given.width) != (count, width):
            raise ValueError(
                f"out on the GPU must be flat, or {count:,} rows of {width:,} bytes; "
                f"got {given.number:,} of {given.width:,}."
            )
    room: Memory = room_in(arrays.memory_of(out, "out"), count * width, count * width)
    return room


def _is_apart_or_in_place(source: Rows, ivs: Any, target: Memory, width: int) -> bool:
    if isinstance(ivs, Memory) and _overlap(ivs, target):
        return False
    same_rows = target.address == source.memory.address and width == source.stride
    return same_rows or not _overlap(source.memory, target)


def _overlap(first: Memory, second: Memory) -> bool:
    return -len(second) < second.address - first.address < len(first)
