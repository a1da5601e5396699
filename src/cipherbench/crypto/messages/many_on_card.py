"""Many messages as the rows of an array on the GPU. They stay there, and a failure writes nothing."""

import math
from typing import Any

import numpy as np

from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.many import Rows
from cipherbench.crypto.messages.arguments import is_on_card, is_only_on_card
from cipherbench.crypto.messages.columns import one_for_each
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.failures import Failures, Ragged
from cipherbench.crypto.messages.layout import room_in
from cipherbench.crypto.messages.padding import bad_padding
from cipherbench.crypto.messages.runner import Runner


def run(door: Door, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool) -> Any:
    """A cascade has a buffer between its stages, and so has a call that is neither in place nor apart."""
    runner = door.runner
    stages = list(enumerate(runner.alone if len(runner.layout.specs) > 1 else [runner]))
    with device.current():
        source = _rows_of(messages, "messages")
        stage_ivs = _ivs_by_stage(door, ivs, source.number)
        _refuse_aads(door, aads, source.number)
        for number, stage in stages[:: -1 if decrypt else 1]:
            on_rows, own_ivs = stage.function("many", 0, decrypt), stage_ivs[number]
            width = _result_width(stage, on_rows, source, own_ivs, decrypt)
            size, is_last = source.number * width, number == (0 if decrypt else len(stages) - 1)
            given = _room_in(out, source.number, width) if is_last and out is not None else None
            direct = given is not None and _is_apart_or_in_place(source, own_ivs, given, width)
            target = given if given is not None and direct else device.allocate(size, 1)[0]
            on_rows.run(source, target, width, own_ivs)
            if given is not None and not direct:
                arrays.copy(given, target)
                target = given
            source = Rows(target, source.number, width, width)
        return device.as_array(source.memory, (source.number, source.width))


def _rows_of(array: Any, role: str) -> Rows:
    memory, interface = arrays.memory_of(array, role), device.interface(array)
    shape = interface["shape"]
    if len(shape) < 2:
        raise ValueError(f"{role} must be an array with a row for each message; got a flat one.")
    width = math.prod(shape[1:]) * np.dtype(interface["typestr"]).itemsize
    return Rows(memory, shape[0], width, width)


def _ivs_by_stage(door: Door, ivs: Any, count: int) -> list[Any]:
    """`Memory`, rows on the host or None, for each."""
    specs = door.runner.layout.specs
    if is_only_on_card(ivs):
        given = _rows_of(ivs, "ivs")
        if len(specs) > 1 or (given.number, given.width) != (count, specs[0].iv_size):
            raise ValueError(
                f"ivs on the card are for one stage, and must be {count:,} rows of {specs[0].iv_size} bytes; "
                f"got {given.number:,} of {given.width}."
            )
        if not specs[0].mode.counter_size:
            return [given.memory]
        ivs = np.frombuffer(arrays.read(given.memory), np.uint8).reshape(count, given.width)  # To check them.
    managed = is_on_card(ivs)
    ivs = one_for_each(ivs, "ivs", count)
    if isinstance(ivs, np.ndarray) and len(specs) == 1 and 0 < specs[0].iv_size == ivs.shape[1]:
        return [ivs.copy() if managed else ivs]  # Managed memory might lie inside `out`.
    checked, failures = [], Failures(count)
    for at in range(count if ivs is not None or any(spec.iv_size for spec in specs) else 0):
        try:
            checked.append(door.ivs(None if ivs is None else ivs[at], []))
        except ValueError as error:
            failures.add([at], error)
    failures.raise_if_any()
    return [
        np.frombuffer(b"".join(each[at] for each in checked), np.uint8).reshape(count, size) if size else None
        for at, size in enumerate(spec.iv_size for spec in specs)
    ]


def _refuse_aads(door: Door, aads: Any, count: int) -> None:
    """No cipher on the card authenticates, so each item must be None."""
    column, failures = one_for_each(aads, "aads", count), Failures(count)
    for at, aad in enumerate([] if column is None else column):
        try:
            door.aads(aad, None, [])
        except ValueError as error:
            failures.add([at], error)
    failures.raise_if_any()


def _result_width(stage: Runner, on_rows: Any, source: Rows, ivs: Any, decrypt: bool) -> int:
    [spec], layout, count = stage.layout.specs, stage.layout, source.number
    failures = Failures(count)
    try:
        least, most = layout.result_sizes(source.width, (), decrypt)
    except ValueError as error:
        failures.add(range(count), error)
        failures.raise_if_any()
        return 0
    if size := spec.mode.counter_size:
        room = ((1 << 8 * size) - ivs[:, :size].view(f"<u{size}")[:, 0].astype(np.int64)) * layout.alignment
        for at in np.flatnonzero(room < source.width).tolist():
            try:
                layout.lengths[0].check_counter(source.width, ivs[at].tobytes())
            except ValueError as error:
                failures.add([at], error)
    elif least < most and count:
        lengths = on_rows.padding_lengths(source)
        least = most - int(lengths[0])
        failures.add(np.flatnonzero(lengths == 0), bad_padding(spec.name))
        if not failures and len(odd := np.flatnonzero(lengths != lengths[0])):
            failures.add(odd, Ragged(most - lengths[odd[0]], least))
    failures.raise_if_any()
    return least


def _room_in(out: Any, count: int, width: int) -> Memory:
    shape = device.interface(out)["shape"]
    if len(shape) > 1 and (given := _rows_of(out, "out"))[1:3] != (count, width):
        raise ValueError(
            f"out on the card must be flat, or {count:,} rows of {width:,} bytes; got {given.number:,} of "
            f"{given.width:,}."
        )
    return room_in(arrays.memory_of(out, "out"), count * width, count * width)


def _is_apart_or_in_place(source: Rows, ivs: Any, target: Memory, width: int) -> bool:
    if isinstance(ivs, Memory) and _overlap(ivs, target):
        return False
    same_rows = (target.address, width) == (source.memory.address, source.stride)
    return same_rows or not _overlap(source.memory, target)


def _overlap(first: Memory, second: Memory) -> bool:
    return -len(second) < second.address - first.address < len(first)
