"""A message that is already on the GPU, as an array of CuPy, PyTorch or Numba.

The tail is padded on the card too. All that reaches the host is a decrypted last block, to read its padding.
"""

from typing import TYPE_CHECKING, Any

from cipherbench import adapters
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.messages.layout import Layout
from cipherbench.messages.padding import pad, unpad

if TYPE_CHECKING:
    from cipherbench.adapters.cuda.device import Memory


def is_on_device(array: Any) -> bool:
    """The second name is all that marks an array of Numba's simulator."""
    return hasattr(array, "__cuda_array_interface__") or hasattr(array, "__cuda_ndarray__")


class OnDevice:
    def __init__(self, layout: Layout, keys: list[bytes], backend: str) -> None:
        if backend != adapters.GPU:
            raise TypeError(
                f"data is on a GPU, where {backend} cannot reach it. "
                f"Use backend='{adapters.GPU}', or copy it to the host."
            )
        self._layout, self._keys = layout, keys
        self._transforms: dict[tuple[tuple[int, ...], bool], Transform] = {}

    def run(self, data: Any, ivs: list[bytes], out: Any, decrypt: bool) -> Any:
        """Returns a flat Numba array of the bytes written, once the card has finished."""
        from cipherbench.adapters.cuda import arrays, device

        if out is not None and not is_on_device(out):
            raise TypeError(f"data is on a GPU, so out must be too; got {type(out).__name__}.")
        stages = tuple(range(len(ivs)))[:: -1 if decrypt else 1]
        with device.current():
            source = arrays.memory_of(data, "data")
            if self._layout.most_growth:
                body = self._layout.body(len(source), decrypt)
                tail = self._tail(source, body, stages, ivs, decrypt)
            else:
                body, tail = self._layout.encrypted_size(len(source), ivs), source[:0]
            size = body + len(tail)
            target = device.allocate(size, 1)[0] if out is None else arrays.memory_of(out, "out")
            if len(target) < size:
                raise ValueError(
                    f"out must hold the {size:,} bytes of the result; got room for {len(target):,}."
                )
            self._transform(stages, decrypt)(source[:body], target[:body], *(ivs[stage] for stage in stages))
            arrays.copy(target[body:], tail)
            return device.as_array(target[:size])

    def _tail(
        self, source: "Memory", body: int, stages: tuple[int, ...], ivs: list[bytes], decrypt: bool
    ) -> "Memory":
        """The end of the result, made aside so that nothing is written until all is known to be in order."""
        from cipherbench.adapters.cuda import arrays

        layout, size = self._layout, len(source) - body
        tail = arrays.scratch(layout.alignment + layout.most_growth)
        arrays.copy(tail, source[body:])
        for stage in stages:
            spec, iv = layout.specs[stage], ivs[stage]
            block_size = spec.algorithm.block_size
            if decrypt:
                layout.check_ciphertext(spec, body + size, iv)
            elif layout.pads(spec):
                padded = bytearray(size)
                pad(padded, block_size)
                arrays.write(tail[size:], padded[size:])
                size = len(padded)
            else:
                layout.check_length(spec, body + size, iv)
            self._transform((stage,), decrypt)(tail[:size], tail[:size], spec.iv_at(iv, body))
            if decrypt and layout.pads(spec):
                last = bytearray(arrays.read(tail[size - block_size : size]))
                unpad(last, block_size, spec.name)
                size -= block_size - len(last)
        return tail[:size]

    def _transform(self, stages: tuple[int, ...], decrypt: bool) -> Transform:
        if (stages, decrypt) not in self._transforms:
            steps = [Step.of(self._layout.specs[stage], self._keys[stage], decrypt) for stage in stages]
            self._transforms[stages, decrypt] = adapters.load(adapters.GPU).prepare(steps)
        return self._transforms[stages, decrypt]
