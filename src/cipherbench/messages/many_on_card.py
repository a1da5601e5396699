"""Many messages as the rows of an array on the GPU. They stay there, and a failure writes nothing."""

import math
from typing import Any

import numpy as np

from cipherbench.adapters.cuda import arrays, device
from cipherbench.adapters.cuda.device import Memory
from cipherbench.adapters.cuda.many import Rows
from cipherbench.buffers import is_on_device
from cipherbench.catalog import Spec
from cipherbench.errors import DecryptionError
from cipherbench.messages.many import Ragged, explained, one_for_each
from cipherbench.messages.padding import bad_padding
from cipherbench.messages.runner import Runner, room_in


def run(runner: Runner, messages: Any, ivs: Any, out: Any, decrypt: bool, checked_ivs: Any) -> Any:
    """`checked_ivs(iv)` gives one message's IV for each stage. A cascade has a buffer between its stages."""
    stages = list(enumerate(runner.alone if len(runner.layout.specs) > 1 else [runner]))
    with device.current():
        source = _rows_of(messages, "messages")
        stage_ivs = _ivs_by_stage(runner.layout.specs, ivs, source.number, checked_ivs)
        for number, stage in stages[:: -1 if decrypt else 1]:
            on_rows = stage.function("many", 0, decrypt)
            width = _result_width(stage, on_rows, source, stage_ivs[number], decrypt)
            size, is_last = source.number * width, number == (0 if decrypt else len(stages) - 1)
            given = _room_in(out, source.number, width) if is_last and out is not None else None
            direct = given is not None and _is_apart_or_same(source, given, width)
            target = given if given is not None and direct else device.allocate(size, 1)[0]
            on_rows.run(source, target, width, stage_ivs[number])
            if given is not None and not direct:
                arrays.copy(given, target)
                target = given
            source = Rows(target, source.number, width, width)
        return device.as_array(source.memory, (source.number, source.width))


def _rows_of(array: Any, role: str) -> Rows:
    memory, interface = arrays.memory_of(array, role), device.interface(array)
    shape, strides = interface["shape"], interface.get("strides")
    width = math.prod(shape[1:]) * np.dtype(interface["typestr"]).itemsize
    if len(shape) < 2 or (strides and memory and shape[0] > 1 and strides[0] != width):
        raise ValueError(f"{role} must be an array in C's order, with a row for each message.")
    return Rows(memory, shape[0], width, width)


def _ivs_by_stage(specs: tuple[Spec, ...], ivs: Any, count: int, checked_ivs: Any) -> list[Any]:
    """`Memory`, rows on the host or None, for each."""
    if is_on_device(ivs):
        given = _rows_of(ivs, "ivs")
        if len(specs) > 1 or (given.number, given.width) != (count, specs[0].iv_size):
            raise ValueError(
                f"ivs on the card are for one stage, and must be {count:,} rows of {specs[0].iv_size} bytes; "
                f"got {given.number:,} of {given.width}."
            )
        if not specs[0].mode.counter_size:
            return [given.memory]
        ivs = np.frombuffer(arrays.read(given.memory), np.uint8).reshape(count, given.width)  # To check them.
    ivs = one_for_each(ivs, "ivs", count)
    if isinstance(ivs, np.ndarray) and len(specs) == 1 and 0 < specs[0].iv_size == ivs.shape[1]:
        return [ivs]
    checked, failures = [], dict[int, Exception]()
    for at in range(count if ivs is not None or any(spec.iv_size for spec in specs) else 0):
        try:
            checked.append(checked_ivs(None if ivs is None else ivs[at]))
        except ValueError as error:
            failures[at] = error
    if failures:
        raise explained(failures, count)
    return [
        np.frombuffer(b"".join(each[at] for each in checked), np.uint8).reshape(count, size) if size else None
        for at, size in enumerate(spec.iv_size for spec in specs)
    ]


def _result_width(stage: Runner, on_rows: Any, source: Rows, ivs: Any, decrypt: bool) -> int:
    [spec], layout, count = stage.layout.specs, stage.layout, source.number
    failures: dict[int, Exception] = {}
    try:
        least, most = layout.result_sizes(source.width, [b""], decrypt)
    except DecryptionError as error:
        if count:
            raise explained(dict.fromkeys(range(count), error), count) from None
        return 0
    if size := spec.mode.counter_size:
        room = ((1 << 8 * size) - ivs[:, :size].view(f"<u{size}")[:, 0].astype(np.int64)) * layout.alignment
        wraps = ValueError(f"The counter of {spec.name} would wrap.")
        failures = dict.fromkeys(np.flatnonzero(room < source.width).tolist(), wraps)
    elif least < most and count:
        lengths = on_rows.padding_lengths(source)
        least = most - int(lengths[0])
        for at in np.flatnonzero((lengths != lengths[0]) | (lengths == 0)).tolist():
            failures[at] = Ragged(most - lengths[at], least) if lengths[at] else bad_padding(spec.name)
    if failures:
        raise explained(failures, count)
    return least


def _room_in(out: Any, count: int, width: int) -> Memory:
    shape = device.interface(out)["shape"]
    if len(shape) > 1 and (given := _rows_of(out, "out"))[1:3] != (count, width):
        raise ValueError(
            f"out on the card must be flat, or {count:,} rows of {width:,} bytes; got {given.number:,} of "
            f"{given.width:,}."
        )
    return room_in(arrays.memory_of(out, "out"), count * width, count * width)


def _is_apart_or_same(source: Rows, target: Memory, width: int) -> bool:
    ahead = target.address - source.memory.address
    return (ahead, width) == (0, source.stride) or not -len(target) < ahead < len(source.memory)
