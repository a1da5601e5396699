"""The door: every call to `Cipher` has its arguments turned into flat bytes here, or is refused.

A call that is refused changes nothing. Behind the door the lengths are possible, and `out` lies in one of
two ways:

- *In place*: it starts at the first byte of the message.
- *Apart*: it shares no byte with an input.

An input that overlaps `out` in any other way is copied first, which makes the call one that is apart.
"""

from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import SHORT, Buffer, overlap
from cipherbench.crypto.messages import arguments
from cipherbench.crypto.messages.arguments import (
    PLAIN_BUFFERS,
    Aads,
    checked_iv,
    flat_bytes,
    room_in,
    writable_bytes,
)
from cipherbench.crypto.messages.keyed import KeyedCipher
from cipherbench.crypto.messages.path import MessagePath, choose_path
from cipherbench.crypto.messages.rollback import Rollback


class Door:
    """The door of one `Cipher`, with the path that lies behind it in each direction."""

    def __init__(self, cipher: KeyedCipher) -> None:
        self.cipher = cipher
        self._layout = cipher.layout
        self._specs = cipher.layout.specs
        self._none_for_each_stage: Sequence[Any] = [None] * len(self._specs)
        self._is_for_gpu = cipher.backend.TRAITS.on_gpu
        self._paths: dict[bool, MessagePath] = {}

    def path(self, decrypt: bool) -> MessagePath:
        """The path that every message takes in this direction."""
        path = self._paths.get(decrypt)
        if path is None:
            path = self._paths[decrypt] = choose_path(self.cipher, decrypt)
        return path

    def run(self, data: Buffer, iv: Any, aad: Any, out: Any, decrypt: bool) -> Any:
        """Check the arguments of one message, and take it through the cipher."""
        if (type(data) is not bytes or self._is_for_gpu) and self.works_on_gpu(data, out):
            return self._run_on_gpu(data, iv, aad, out, decrypt)

        source: Buffer = data if type(data) is bytes else flat_bytes(data, "data")
        target = None if out is None else writable_bytes(out)
        rollback = Rollback()
        ivs = self.checked_ivs(iv, rollback)
        aads = self._none_for_each_stage if aad is None else self.checked_aads(aad, target, rollback)
        least, most = self._layout.result_sizes(len(source), ivs, decrypt)
        path = self.path(decrypt)
        if target is None:
            return path.run_to_bytes(source, most, ivs, aads)

        room: memoryview = room_in(target, least, most)
        in_place = False
        if type(source) is not bytes:  # Nothing can overwrite `bytes`.
            source, in_place = self._in_place_or_apart(source, room, ivs, path, rollback)
        try:
            size = path.run(source, room, ivs, aads, rollback if in_place else None)
        except BaseException:
            rollback.restore(to_wipe=room[len(source) :] if in_place else room)
            raise
        return room[:size]

    def checked_ivs(self, iv: Any, rollback: Rollback) -> list[bytes]:
        """The IV of each stage, which is empty if the stage takes none."""
        if len(self._specs) == 1 and not isinstance(iv, (list, tuple)):
            return [checked_iv(self._specs[0], iv, rollback)]
        given = self._none_for_each_stage
        if iv is not None:
            given = arguments.one_for_each_stage(iv, "IV", self._specs)
        return [checked_iv(spec, each, rollback) for spec, each in zip(self._specs, given, strict=True)]

    def checked_aads(self, aad: Any, target: memoryview | None, rollback: Rollback) -> Aads:
        """The associated data of each stage, as flat bytes on the host that are apart from `target`."""
        return [
            each if each is None or type(each) is bytes else _aad_apart(each, target, rollback)
            for each in self.aad_of_each_stage(aad)
        ]

    def aad_of_each_stage(self, aad: Any) -> Sequence[Any]:
        """In a cascade, one value serves every stage that authenticates, and a list gives each its own."""
        if isinstance(aad, (list, tuple)):
            given = arguments.one_for_each_stage(aad, "aad", self._specs)
        elif self._layout.authenticates:
            given = [aad if spec.mode.tag_size else None for spec in self._specs]
        else:
            given = [aad] * len(self._specs)

        for spec, each in zip(self._specs, given, strict=True):
            if each is not None and not spec.mode.tag_size:
                raise ValueError(
                    f"{spec.name} authenticates nothing, so aad must be None; got {arguments.describe(each)}."
                )
        return given

    def works_on_gpu(self, data: Any, out: Any) -> bool:
        """Whether a call leaves its result in the GPU's memory. It is refused if it only should.

        An array that the host and the GPU can both reach follows the other argument.
        """
        if type(data) in PLAIN_BUFFERS and not self._is_for_gpu:
            return False
        if not arguments.is_only_on_gpu(data):
            return self._is_for_gpu and arguments.is_only_on_gpu(out)
        if not self._is_for_gpu:
            raise TypeError(
                f"data is on a GPU, where {self.cipher.backend_name} cannot reach it. "
                f"Use backend='{registry.GPU}', or copy it to the host."
            )
        if out is not None and not arguments.is_on_gpu(out):
            raise TypeError(f"data is on a GPU, so out must be too; got {type(out).__name__}.")
        return True

    def _in_place_or_apart(
        self,
        source: memoryview,
        room: memoryview,
        ivs: Sequence[bytes],
        path: MessagePath,
        rollback: Rollback,
    ) -> tuple[Buffer, bool]:
        """The message to work on, which may be a copy, and whether its result will overwrite it."""
        if len(source) > SHORT:  # Below this size, copying it is faster than checking it for overlap.
            offset = overlap(source, room)
            if offset is None:
                return source, False
            if offset == 0 and path.works_in_place and not self._may_fail_midway(len(source), ivs):
                return source, True
        return rollback.copy_of(source), False

    def _may_fail_midway(self, size: int, ivs: Sequence[bytes]) -> bool:
        """Whether the back end might stop inside the message, after which only a copy could restore it."""
        if self.cipher.backend.TRAITS.may_fail_midway:
            return True
        # Old releases of PyCryptodome raise an error on reaching the last block of a counter.
        beyond_the_end = size + self._layout.most_growth + self._layout.alignment
        return any(
            limits.has_counter and not limits.accepts(beyond_the_end, iv, decrypt=False)
            for limits, iv in zip(self._layout.limits, ivs, strict=True)
        )

    def _run_on_gpu(self, data: Any, iv: Any, aad: Any, out: Any, decrypt: bool) -> Any:
        from cipherbench.crypto.messages import gpu_arrays  # This loads Numba's CUDA support.

        ivs = self.checked_ivs(iv, Rollback())  # The GPU's own code restores whatever it overwrites.
        return gpu_arrays.run(self.path(decrypt), data, out, ivs, self.aad_of_each_stage(aad))


def _aad_apart(aad: Buffer, target: memoryview | None, rollback: Rollback) -> Buffer:
    view = flat_bytes(aad, "aad")
    if target is not None and (len(view) <= SHORT or overlap(view, target) is not None):
        return rollback.copy_of(view)
    return view
