"""The door: every call to `Cipher` has its arguments turned into flat bytes here, or is refused.

A call that is refused changes nothing. Behind the door the lengths are possible, and `out` lies in one of
two ways:

- *In place*, it starts at the first byte of the message. If the call fails, the message is encrypted again.
- *Apart*, it shares no byte with an input. If the call fails, the door fills the result's room with zeros,
  so that no plaintext is released.

An input that overlaps `out` in any other way is copied first, which makes the call one that is apart. After
a failure, `_put_back` restores it from the copy. `batch_door.py` does the same job for many messages.
"""

from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import Buffer, overlap, wipe
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.messages import arguments
from cipherbench.crypto.messages.arguments import flat_bytes
from cipherbench.crypto.messages.direct import Direct
from cipherbench.crypto.messages.layout import Layout, Lengths, room_in
from cipherbench.crypto.messages.runner import Aads, Runner

ALWAYS_COPIED = 4096
"""Up to this many bytes, copying an input is faster than checking it for overlap."""

Copies = list[tuple[memoryview, bytes]]
"""Each of the caller's buffers that was copied, with the copy."""


class Door:
    def __init__(self, runner: Runner, direct: Direct | None) -> None:
        self.runner, self._direct = runner, direct
        self._quick_path = direct.path() if direct else None
        layout = runner.layout
        self._specs = specs = layout.specs
        self._nothing = [None] * len(specs)
        if len(specs) == 1:
            self._lengths: Lengths | Layout = layout.lengths[0]
            self._lone_iv_size = specs[0].iv_size
        else:
            self._lengths = layout
            self._lone_iv_size = -1  # No IV has this size.
        self.shortcuts: list[Any] = [None, None]
        """The compiled guards that may stand in front of the door, for encrypting and for decrypting.

        Each is made during the first call that has an `out`, and is False if the back end has none.
        """

    def run(self, data: Buffer, iv: Any, aad: Any, out: Any, decrypt: bool) -> Any:
        """Check one message's arguments, and take it through the cipher.

        The steps are not split into methods, since each Python call costs as much as AES does on 2 KiB.
        """
        try:
            source: Buffer = data if type(data) is bytes else flat_bytes(data, "data")
            target = None if out is None else flat_bytes(out, "out")
        except TypeError:
            if not arguments.stays_on_card(data, out):
                raise
            source = None
        if source is None:
            return self._run_on_card(data, iv, aad, out, decrypt)

        copies: Copies = []
        # `self.ivs` takes every form of IV. The other branches reach its answer sooner for a lone stage.
        iv_size = self._lone_iv_size
        lone_iv = iv[0] if type(iv) is list and len(iv) == 1 else iv
        if lone_iv is None:
            ivs = [b""] if iv_size == 0 else self.ivs(iv, copies)
        elif type(lone_iv) is bytes and len(lone_iv) == iv_size and iv_size:
            ivs = [lone_iv]
        elif iv_size > 0 and not isinstance(iv, (list, tuple)):
            ivs = [_stage_iv(self._specs[0], iv, copies)]
        else:
            ivs = self.ivs(iv, copies)
        aads = self._nothing if aad is None else self.aads(aad, target, copies)
        size = len(source)
        least, most = self._lengths.result_sizes(size, ivs, decrypt)

        # Cut `out` to the room that the result may fill, and see that the call is in place or apart.
        in_place = False
        if target is not None:
            if target.readonly:
                raise arguments.read_only(out)
            if len(target) > most:
                target = target[:most]
            elif len(target) < most:
                target = room_in(target, least, most)
            if self.shortcuts[decrypt] is None:
                self.shortcuts[decrypt] = self._direct.shortcut(decrypt) if self._direct else False
            if source is not data:  # Otherwise it is `bytes`, which nothing can overwrite.
                if size <= ALWAYS_COPIED:
                    must_copy = True
                else:
                    ahead = overlap(source, target)
                    in_place = ahead == 0 and self._can_undo(size, ivs)
                    must_copy = ahead is not None and not in_place
                if must_copy:
                    copy = source.tobytes()
                    copies.append((source, copy))
                    source = copy

        try:
            quick_path = self._quick_path
            if quick_path is not None:
                result = quick_path(source, target, most, ivs[0], aads[0], decrypt, in_place)
                if result is not None:
                    return result
            return self.runner.run(memoryview(source), target, most, ivs, aads, decrypt)
        except BaseException:
            if target is not None and not in_place:
                wipe(target)
                _put_back(copies, target)
            raise

    @property
    def runs_readers_code(self) -> bool:
        """Such code may raise at any point, and cannot be trusted to undo what it has done."""
        return self.runner.backend_name not in registry.BUILT_IN

    def _can_undo(self, size: int, ivs: list[bytes]) -> bool:
        """Whether a call in place can fail only at its end, where the back end can still undo it."""
        if self.runs_readers_code:
            return False
        # Old releases of PyCryptodome give up on reaching the last block of a counter.
        layout = self.runner.layout
        for lengths in layout.with_counters:
            room = lengths.spec.room_after(ivs[lengths.stage])
            if size + layout.most_growth + layout.alignment > room:
                return False
        return True

    def ivs(self, iv: Any, copies: Copies) -> list[bytes]:
        """The IV of each stage, which is empty if the stage takes none."""
        given = self._nothing if iv is None else arguments.one_for_each_stage(iv, "IV", self._specs)
        return [_stage_iv(spec, given[stage], copies) for stage, spec in enumerate(self._specs)]

    def aads(self, aad: Any, target: memoryview | None, copies: Copies) -> Aads:
        """The associated data of each stage, apart from `target`.

        In a cascade, one value serves every stage that authenticates, and a list gives each stage its own.
        """
        authenticates = self.runner.layout.authenticates
        if isinstance(aad, (list, tuple)):
            given = arguments.one_for_each_stage(aad, "aad", self._specs)
        elif authenticates and len(self._specs) == 1:
            return [aad if type(aad) is bytes else _aad_apart(aad, target, copies)]
        else:
            given = [aad if spec.mode.tag_size or not authenticates else None for spec in self._specs]
        for spec, each in zip(self._specs, given, strict=True):
            if each is not None and not spec.mode.tag_size:
                raise ValueError(
                    f"{spec.name} authenticates nothing, so aad must be None; got {arguments.describe(each)}."
                )
        return [None if each is None else _aad_apart(each, target, copies) for each in given]

    def require_card(self, out: Any) -> None:
        """For a call whose data is on a GPU."""
        if not self.runner.backend.TRAITS.on_gpu:
            raise TypeError(
                f"data is on a GPU, where {self.runner.backend_name} cannot reach it. "
                f"Use backend='{registry.GPU}', or copy it to the host."
            )
        if out is not None and not arguments.is_on_card(out):
            raise TypeError(f"data is on a GPU, so out must be too; got {type(out).__name__}.")

    def _run_on_card(self, data: Any, iv: Any, aad: Any, out: Any, decrypt: bool) -> Any:
        """Here any overlap is safe, since a call can fail only before it has written anything."""
        self.require_card(out)
        from cipherbench.crypto.backends.cuda import arrays, device

        with device.current():
            source = arrays.memory_of(data, "data")
            target = None if out is None else arrays.memory_of(out, "out")
            ivs = self.ivs(iv, [])
            if aad is not None:
                self.aads(aad, None, [])  # No cipher on the card authenticates, so this refuses it.
            least, most = self._lengths.result_sizes(len(source), ivs, decrypt)
            if target is not None:
                target = room_in(target, least, most)
            return device.as_array(self.runner.run_on_card(source, target, ivs, decrypt))


def _stage_iv(spec: Spec, iv: Any, copies: Copies) -> bytes:
    if not spec.iv_size:
        if iv is not None:
            raise ValueError(f"{spec.name} takes no IV, so iv must be None; got {arguments.describe(iv)}.")
        return b""
    try:
        content = iv if type(iv) is bytes else _copied(flat_bytes(iv, "iv"), copies)
    except TypeError:
        content = b""
    if len(content) != spec.iv_size:
        raise arguments.wrong_size(iv, "IV", spec, [spec.iv_size])
    return content


def _aad_apart(aad: Buffer, target: memoryview | None, copies: Copies) -> Buffer:
    view = flat_bytes(aad, "aad")
    if target is not None and (len(view) <= ALWAYS_COPIED or overlap(view, target) is not None):
        return _copied(view, copies)
    return view


def _copied(view: memoryview, copies: Copies) -> bytes:
    copy = view.tobytes()
    copies.append((view, copy))
    return copy


def _put_back(copies: Copies, target: memoryview) -> None:
    """Restore what lies inside `target` of each input. The input's own view may be read-only."""
    for original, copy in copies:
        ahead = overlap(original, target)
        if ahead is not None:
            covered = memoryview(copy)[max(ahead, 0) : ahead + len(target)]
            start = max(-ahead, 0)
            target[start : start + len(covered)] = covered
