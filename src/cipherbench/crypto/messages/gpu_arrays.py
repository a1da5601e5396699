"""One message that is an array on the GPU. The result stays there, and a failed call writes nothing."""

from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.messages.arguments import room_in
from cipherbench.crypto.messages.in_parts import InParts
from cipherbench.crypto.messages.tail import finish


def run(in_parts: InParts, data: Any, out: Any, ivs: Sequence[bytes]) -> Any:
    """Returns the part of `out` that was written, or a new array. `out` may overlap `data` in any way."""
    layout, decrypt = in_parts.layout, in_parts.decrypt
    with device.current():
        source = arrays.memory_of(data, "data")
        target = None if out is None else arrays.memory_of(out, "out")
        least, most = layout.result_sizes(len(source), ivs, decrypt)
        if target is not None:
            target = room_in(target, least, most)

        # Every stage on the GPU is seekable, so the tail can go first. Bad padding then shows at once.
        body = layout.body(len(source), decrypt)
        tail = arrays.GpuTail(source[body:], layout.alignment + layout.most_growth)
        if layout.most_growth:
            finish(tail, body, layout, in_parts.streams_at(body, ivs), ivs, decrypt)

        size = body + len(tail)
        result = device.allocate(size, 1)[0] if target is None else room_in(target, size, size)
        in_parts.run_body(source[:body], result[:body], ivs, [None] * len(ivs))
        arrays.copy(result[body:], tail.memory())
        return device.as_array(result)
