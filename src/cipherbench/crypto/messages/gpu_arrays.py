"""One message whose result is an array on the GPU. A message on the host is sent there first.

A failed call leaves every input as it was, and no plaintext in `out`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.messages.arguments import flat_bytes, is_on_gpu, is_only_on_gpu, room_in
from cipherbench.crypto.messages.in_parts import InParts
from cipherbench.crypto.messages.path import MessagePath, StageByStage
from cipherbench.crypto.messages.tail import finish, wrong_tag


def run(path: MessagePath, data: Any, out: Any, ivs: Sequence[bytes], aads: Sequence[Any]) -> Any:
    """Returns the part of `out` that was written, or a new array. `out` may overlap an input in any way."""
    with device.current():
        source = arrays.memory_of(data, "data") if is_on_gpu(data) else _uploaded(flat_bytes(data, "data"))
        target = None if out is None else arrays.memory_of(out, "out")
        aads = [_flat_aad(aad) for aad in aads]
        least, most = path.cipher.layout.result_sizes(len(source), ivs, path.decrypt)
        if target is not None:
            target = room_in(target, least, most)
        if isinstance(path, StageByStage):
            for stage in path.cipher.layout.order(path.decrypt):
                source = _run_path(path.paths[stage], source, None, [ivs[stage]], [aads[stage]])
        elif path.cipher.layout.authenticates and isinstance(out, np.ndarray):
            # A wrong tag wipes its target, and a managed or mapped array might hold the IV or `aad`.
            source = _run_path(path, source, None, ivs, aads)
        else:
            return device.as_array(_run_path(path, source, target, ivs, aads))
        if target is not None:
            target = room_in(target, len(source), len(source))
            arrays.copy(target, source)
        return device.as_array(source if target is None else target)


def _uploaded(data: memoryview) -> Memory:
    [memory] = device.allocate(len(data), 1)
    arrays.write(memory, data)
    return memory


def _flat_aad(aad: Any) -> Memory | bytes | memoryview | None:
    if aad is None or type(aad) is bytes:
        return aad
    if is_only_on_gpu(aad):
        return arrays.memory_of(aad, "aad")
    return flat_bytes(aad, "aad")  # It reaches the GPU before any result is written.


def _run_path(
    path: MessagePath, source: Memory, target: Memory | None, ivs: Sequence[bytes], aads: Sequence[Any]
) -> Memory:
    """Run one stage that has a tag, or any number that have none."""
    layout = path.cipher.layout
    _, most = layout.result_sizes(len(source), ivs, path.decrypt)
    if not layout.authenticates:
        return _run_seekable(path.in_parts, source, target, ivs)
    prepared: Any = path.cipher.prepared(0, path.decrypt)
    result = device.allocate(most, 1)[0] if target is None else target
    if not prepared.run(source, result, ivs[0], aads[0]):
        raise wrong_tag(layout.specs[0])
    return result


def _run_seekable(in_parts: InParts, source: Memory, target: Memory | None, ivs: Sequence[bytes]) -> Memory:
    """The tail goes first, so that bad padding shows before anything is written."""
    layout, decrypt = in_parts.layout, in_parts.decrypt
    body = layout.body(len(source), decrypt)
    tail = arrays.GpuTail(source[body:], layout.alignment + layout.most_growth)
    if layout.most_growth:
        finish(tail, body, layout, in_parts.streams_at(body, ivs), ivs, decrypt)

    size = body + len(tail)
    result: Memory = device.allocate(size, 1)[0] if target is None else room_in(target, size, size)
    in_parts.run_body(source[:body], result[:body], ivs, [None] * len(ivs))
    arrays.copy(result[body:], tail.memory())
    return result
