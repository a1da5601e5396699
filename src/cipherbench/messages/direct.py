"""The usual call to one stage, in as few steps as Python allows.

The general way costs as much as AES does on 100 KiB. This one takes only calls that are plainly in order, and
leaves the rest to it untouched, so mistakes in the arguments are still explained in one place.
"""

from pickle import PickleBuffer
from typing import Any

from cipherbench.adapters import GPU, LIBRARIES
from cipherbench.adapters.protocol import LONGEST_CALL, Transform
from cipherbench.buffers import Buffer
from cipherbench.catalog import STREAM
from cipherbench.messages.layout import Layout
from cipherbench.messages.padding import pad, unpad
from cipherbench.messages.seekable import Seekable
from cipherbench.messages.sequential import Sequential
from cipherbench.messages.whole import Tagged, Untagged

SHORT = 4096
"""Bytes. For a kernel, copying this much is quicker than setting a tail apart."""
_LATE_COUNTER = 0xFE
"""ChaCha20 has room for `LONGEST_CALL` bytes if the top byte of its counter is below this."""


def direct_way(
    runner: Seekable | Sequential, layout: Layout, keys: list[bytes], backend: str
) -> "Direct | None":
    if len(keys) > 1 or backend == GPU or not (layout.seekable or backend in LIBRARIES):
        return None
    return Direct(runner, layout, keys[0], backend)


class Direct:
    def __init__(self, runner: Any, layout: Layout, key: bytes, backend: str) -> None:
        [spec] = layout.specs
        self._runner, self._name, self._iv_size = runner, spec.name, spec.iv_size
        self._padded, self._unit = (
            layout.pads(spec),
            spec.algorithm.block_size if spec.mode.whole_blocks else 1,
        )
        self._may_wrap, self._tagged = spec.mode.name == STREAM and spec.iv_size > 0, layout.authenticates
        self._longest = min(runner.longest_alone, LONGEST_CALL) if layout.seekable else LONGEST_CALL
        self._transforms: list[Transform | None] = [None, None]
        self._library: Tagged | Untagged | None = None
        if backend in LIBRARIES:
            self._library = (Tagged if self._tagged else Untagged)(runner, layout, key, backend)

    def prepare(self, decrypt: bool) -> None:
        (self._library or self._runner).prepare(decrypt)

    def run(self, data: Buffer, iv: Any, aad: Any, out: Any, decrypt: bool) -> bytes | memoryview | None:
        """The result, or None with nothing written."""
        library = self._library
        try:
            if type(iv) is list and len(iv) == 1:
                iv = iv[0]
            if not self._iv_size:
                if iv is not None:
                    return None
                iv = b""
            elif len(iv if type(iv) is bytes else (iv := memoryview(iv).tobytes())) != self._iv_size:
                return None
            if aad is not None and not (self._tagged and len(aad := PickleBuffer(aad).raw()) <= LONGEST_CALL):
                return None
            if type(data) is memoryview:
                source: Any = data.cast("B")
            else:
                source = data if library and type(data) is bytes else PickleBuffer(data).raw()
            target = None
            if out is not None:
                target = out.cast("B") if type(out) is memoryview else PickleBuffer(out).raw()
                if target.readonly:
                    return None
        except (TypeError, ValueError, BufferError):
            return None
        size, padded = len(source), self._padded
        if size > self._longest or (size % self._unit and (decrypt or not padded)):
            return None
        if self._may_wrap and iv[3] >= _LATE_COUNTER and size > 64 * (2**32 - int.from_bytes(iv[3::-1])):
            return None
        if library:
            return library.run(source, target, iv, aad, decrypt)

        # The rest is for kernels, which see to overlapping buffers themselves.
        if not size:
            return None
        transform = self._transforms[decrypt] or self._prepare(decrypt)
        if target is not None and not padded:
            if len(target) != size:
                if len(target) < size:
                    return None
                target = target[:size]
            transform(source, target, iv)
            return target

        if size > SHORT:
            return None
        message = bytearray(source)
        if padded and not decrypt:
            pad(message, self._unit)
        view = memoryview(message)
        transform(view, view, iv)
        if padded and decrypt:
            view.release()
            unpad(message, self._unit, self._name)
            view = memoryview(message)
        if target is None:
            return view.tobytes()
        if len(target) != len(view):
            if len(target) < len(view):
                return None
            target = target[: len(view)]
        target[:] = view
        return target

    def _prepare(self, decrypt: bool) -> Transform:
        transform = self._transforms[decrypt] = self._runner.transform((0,), decrypt)
        return transform
