"""The usual call to one stage, in as few steps as Python allows, and the fewest calls to the back end.

The `Runner` costs as much as AES does on 100 KiB. What this cannot do sooner, it leaves to that untouched.
"""

from collections.abc import Callable
from typing import Any

from cipherbench.crypto.backends.protocol import Sealer, Transform, Whole
from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.messages.layout import room_in, wrong_tag
from cipherbench.crypto.messages.padding import PADDINGS, padding_length
from cipherbench.crypto.messages.runner import Runner

SHORT = 4096
"""Below this many bytes, copying a message is faster than setting its tail apart."""

Path = Callable[[Buffer, Any, int, bytes, Any, bool, bool], Any]
"""`path(source, target, most, iv, aad, decrypt, in_place)` takes arguments that have passed the door.

`source` is bytes or a flat view. `most` is the length of the result, with any padding that has yet to be
removed. It returns the result, or None with nothing changed.
"""


class Direct:
    def __init__(self, runner: Runner) -> None:
        [spec], traits = runner.layout.specs, runner.backend.TRAITS
        self._runner, self._spec, self._traits = runner, spec, traits
        self._tag_size = spec.mode.tag_size
        self._padded_block = runner.layout.lengths[0].padded_block
        # A longer message is shared among threads, or is too long for one call to a library.
        for_one_thread = 2 * runner.least_share - 1 if spec.mode.seekable else traits.longest_call
        self._longest = min(for_one_thread, traits.longest_call)
        self._worth_copying = traits.worth_copying
        self._functions: list[Any] = [None, None]
        self._has_kernel = traits.kernels and spec.mode.seekable
        """Whether its transform is a kernel. Calling that directly saves the step through a `Whole`."""
        self._transforms: list[Any] = [None, None]

    def function(self, decrypt: bool) -> Any:
        """A `Sealer` or a `Whole`."""
        if self._functions[decrypt] is None:
            if not self._spec.mode.seekable:
                kind = "sealer" if self._tag_size else "whole"
                self._functions[decrypt] = self._runner.function(kind, 0, decrypt)
            elif self._traits.library:  # The runner shares it, so the key is scheduled only once.
                self._functions[decrypt] = self._runner.transform((0,), decrypt)
            else:
                transform = self._transforms[decrypt] = self._runner.transform((0,), decrypt)
                self._functions[decrypt] = _as_whole(transform)
        return self._functions[decrypt]

    def shortcut(self, decrypt: bool) -> Any:
        """The back end's compiled guard, or False if it has none. None of them pads."""
        return not self._padded_block and self._runner.shortcut(decrypt, self._longest)

    def path(self) -> Path:
        """The one method that this stage needs."""
        if self._tag_size:
            return self._with_tag
        return self._with_padding if self._padded_block else self._plain

    def _plain(
        self, source: Buffer, target: Any, most: int, iv: bytes, aad: None, decrypt: bool, in_place: bool
    ) -> Any:
        if most > self._longest:
            return None
        whole = self._functions[decrypt] or self.function(decrypt)
        kernel = self._has_kernel and self._transforms[decrypt]
        if target is None:
            if most > self._worth_copying:
                return fill_bytes(most, _fill, whole, source, iv)
            if not kernel:
                return whole(b"", None, iv, source)
            result = bytearray(most)
            kernel(source, result, iv)
            return bytes(result)
        if kernel:
            kernel(source, target, iv)
        else:
            whole(source, target, iv, b"")
        return target

    def _with_tag(
        self, source: Buffer, target: Any, most: int, iv: bytes, aad: Any, decrypt: bool, in_place: bool
    ) -> Any:
        if len(source) > self._longest or (aad and len(aad) > self._longest):
            return None
        sealer = self._functions[decrypt] or self.function(decrypt)
        if not self._traits.kernels:
            if in_place:  # A library's one-shot call cannot be undone.
                return None
            result = sealer(source, target, iv, aad)
        elif target is not None:  # In place, the kernel undoes a failed decryption itself.
            result = sealer(source, target, iv, aad)
        elif most <= SHORT:
            result = sealer(source, bytearray(most), iv, aad)
            result = None if result is None else bytes(result)
        else:
            return fill_bytes(most, self._seal_into, sealer, source, iv, aad)
        if result is None:
            raise wrong_tag(self._spec)
        return result

    def _seal_into(self, blank: memoryview, sealer: Sealer, source: Buffer, iv: bytes, aad: Any) -> int:
        if sealer(source, blank, iv, aad) is None:
            raise wrong_tag(self._spec)
        return len(blank)

    def _with_padding(
        self, source: Buffer, target: Any, most: int, iv: bytes, aad: None, decrypt: bool, in_place: bool
    ) -> Any:
        size = len(source)
        if size > self._longest:
            return None
        whole = self._functions[decrypt] or self.function(decrypt)
        if decrypt:
            return self._unpadded(whole, source, target, iv, in_place)
        if size > self._worth_copying:
            return self._padded(whole, source, target, iv, most)
        padded = b"".join((source, PADDINGS[most - size]))
        if target is None:
            return whole(b"", None, iv, padded)
        if self._has_kernel:
            self._transforms[decrypt](padded, target, iv)
        else:
            whole(padded, target, iv, b"")
        return target

    def _padded(self, whole: Whole, source: Buffer, target: Any, iv: bytes, size: int) -> Buffer:
        """Encrypt a long message, of which only the last block is copied. `size` is that of the result."""
        if target is None:
            return fill_bytes(size, _length_of, self._padded, whole, source, iv, size)
        source, body = memoryview(source), size - self._padded_block
        last_block = b"".join((source[body:], PADDINGS[size - len(source)]))
        target[body:] = whole(source[:body], target, iv, last_block)
        return target

    def _unpadded(
        self, whole: Whole, source: Buffer, target: memoryview | None, iv: bytes, in_place: bool
    ) -> Buffer | None:
        """Nothing is left changed beyond the plaintext, whose end shows only in the last block."""
        size, block = len(source), self._padded_block
        if size <= (self._worth_copying if target is None else SHORT):
            result = whole(b"", None, iv, source)
            result = result[: -padding_length(result, block, self._spec.name)]
            if target is None:
                return result
            target = room_in(target, len(result), len(result))
            target[:] = result
            return target
        if target is None:
            return fill_bytes(size, _length_of, self._unpadded, whole, source, iv, False)
        if in_place:  # After bad padding, the runner puts the message back.
            return None

        body = size - block
        if len(target) == size:  # One call is enough, if what the last block covers is put back.
            ending = target[body:]
            before = ending.tobytes()
            whole(source, target, iv, b"")
            last_block = ending.tobytes()
            ending[:] = before
        else:
            source = memoryview(source)
            last_block = whole(source[:body], target, iv, source[body:])
        end = size - padding_length(last_block, block, self._spec.name)
        result_room: memoryview = room_in(target, end, end)
        result_room[body:] = last_block[: end - body]
        return result_room


def _fill(blank: memoryview, whole: Whole, source: Buffer, iv: bytes) -> int:
    whole(source, blank, iv, b"")
    return len(blank)


def _length_of(blank: memoryview, method: Any, function: Any, source: Buffer, *rest: Any) -> int:
    """For `fill_bytes`, of a method whose third argument is its target."""
    return len(method(function, source, blank, *rest))


def _as_whole(transform: Transform) -> Whole:
    """A body and a tail come together only in ECB, which has no IV to carry on."""

    def whole(body: Buffer, target: Any, iv: bytes, tail: Buffer) -> bytes:
        if size := len(body):
            transform(memoryview(body), target if len(target) == size else target[:size], iv)
        if not tail:
            return b""
        view = memoryview(bytearray(tail))
        transform(view, view, iv)
        return view.tobytes()

    return whole
