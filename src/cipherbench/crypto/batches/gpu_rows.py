"""A batch whose results stay on the GPU. Messages on the host are sent there first.

A failed call leaves every input as it was, and no plaintext in `out`.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.backends.cuda import device, rows_on_gpu
from cipherbench.crypto.backends.cuda.batch import FromHost
from cipherbench.crypto.backends.cuda.row_layout import Rows, Sizes
from cipherbench.crypto.backends.cuda.row_stage import RowStage, copy, own_queue
from cipherbench.crypto.batches import columns, gpu_columns
from cipherbench.crypto.batches.dispatch import Dispatcher
from cipherbench.crypto.batches.gpu_columns import check_each, refuse
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.messages.arguments import is_on_gpu
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.tail import wrong_tag
from cipherbench.crypto.padding import bad_padding, padded_size


def run(
    door: Door, dispatcher: Dispatcher, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool
) -> Any:
    """Take the rows through each stage. The result is a list if `out` is, or without one if `messages` is."""
    layout = door.cipher.layout
    gives_a_list = isinstance(messages if out is None else out, list | tuple)
    # A failure wipes its targets. In a cascade those might hold the first stage's input, and in memory that
    # the host shares, any input. The results are then made elsewhere, and copied.
    buffers = out if isinstance(out, list | tuple) else [out]
    can_wipe_out = len(layout.specs) == 1 and not any(isinstance(each, np.ndarray) for each in buffers)
    with device.current():
        if is_on_gpu(columns.first_of(messages)):
            rows = gpu_columns.gpu_rows_of(messages, "messages")
        else:
            messages, ivs, aads = gpu_columns.gathered(messages, ivs, aads)
            rows = gpu_columns.uploaded(messages)
        count = rows.number
        stage_ivs = gpu_columns.ivs_by_stage(door, ivs, count)
        stage_aads = gpu_columns.aads_by_stage(door, aads, count)

        order, room = layout.order(decrypt), None
        for number in order:
            stage = _stage_of(dispatcher, number, decrypt, door.cipher.backend_name)
            sizes = _result_sizes(layout.limits[number], stage, rows, stage_ivs[number], decrypt)
            if number == order[-1] and not gives_a_list:
                sizes = gpu_columns.one_size(sizes, count)
            if number == order[-1] and out is not None:
                room = gpu_columns.room_for(out, count, sizes)
            results = room if room is not None and can_wipe_out else Rows.allocate(count, sizes)
            wrong = rows_on_gpu.run(stage, rows, results, stage_ivs[number], stage_aads[number])
            refuse(wrong, count, wrong_tag(stage.step.spec))
            rows = results

        if room is not None and rows is not room:
            copy(rows, room, own_queue())
            own_queue().stream.synchronize()
            rows = room
        if gives_a_list:
            return [device.as_array(each) for each in rows.each()]
        return device.as_array(rows.memory, (count, rows.width), rows.stride)


def _stage_of(dispatcher: Dispatcher, number: int, decrypt: bool, backend: str) -> RowStage:
    function = dispatcher.batch_function(number, decrypt)
    if not isinstance(function, FromHost):
        raise TypeError(f"{backend} cannot take a batch that is on a GPU.")
    return function.stage


def _result_sizes(limits: Limits, stage: RowStage, sources: Rows, ivs: Any, decrypt: bool) -> Sizes:
    """This raises every error of the stage but a wrong tag, before anything is written."""
    count, sizes = sources.number, sources.sizes
    each_size = np.broadcast_to(sizes, count)
    if not all(limits.accepts(size, b"", decrypt) for size in np.unique(sizes).tolist()):
        check_each(each_size.tolist(), lambda size: limits.result_sizes(size, b"", decrypt))
        return 0  # There are no messages.
    if count and limits.has_counter and not columns.counters_have_room(limits, ivs, sources.width):
        pairs = list(zip(each_size.tolist(), map(bytes, ivs), strict=True))
        check_each(pairs, lambda pair: limits.check_counter(*pair))

    if not limits.padded_block:
        return stage.step.result_size(sizes)
    if not decrypt:
        return padded_size(sizes, limits.padded_block)
    if not count:
        return sizes - limits.padded_block
    paddings = rows_on_gpu.read_padding_lengths(stage, sources)
    refuse(np.flatnonzero(paddings == 0), count, bad_padding(limits.spec.name))
    return sizes - paddings
