"""Many messages in one call, with the result of a loop over them. The columns have passed the door.

A back end's `Many` does what it can of a chunk, and names the positions that it did not do. Those go through
the call for one message, which does them or says what is wrong. So mistakes are explained in one place.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cipherbench.crypto.backends.batch import Batch, Column, Many
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.messages.arguments import flat_bytes
from cipherbench.crypto.messages.direct import Direct
from cipherbench.crypto.messages.failures import Failures, Ragged
from cipherbench.crypto.messages.padding import PADDINGS, padding_length
from cipherbench.crypto.messages.runner import Runner
from cipherbench.crypto.messages.threads import share_out

One = Callable[[Buffer, Any, Any, None, bool], bytes]
"""`one(message, iv, aad, None, decrypt)` takes a caller's own objects through the door, without an `out`."""

CHUNK, LOOPED_CHUNK = 1 << 24, 1 << 17
"""Bytes. A loop copies its rows in and out, so its chunk must stay in the cache."""
_MOST_MESSAGES = 1 << 14
_SAMPLED = 16


class Batcher:
    def __init__(self, runner: Runner, one: One) -> None:
        self._layout, self._one, self._runner = runner.layout, one, runner
        self._stages = runner.alone if len(runner.layout.specs) > 1 else [runner]
        self._native = hasattr(runner.backend, "prepare_many")
        self._threads = runner.threads if self._native else 1
        self._loops: dict[tuple[int, bool], Many] = {}

    def result_width(self, sources: Column, ivs: Any, aads: Any, decrypt: bool) -> int:
        """The length of the first result. If there is none, each message will say why."""
        if type(sources) is not list:
            with suppress(ValueError):
                least, most = self._layout.result_sizes(sources.shape[1], (), decrypt)
                if least == most or not len(sources):
                    return least
        for at in range(len(sources)):
            with suppress(ValueError, TypeError):
                return len(self._one(sources[at], _item(ivs, at), _item(aads, at), None, decrypt))
        return 0

    def apart(self, sources: Column, ivs: Any, aads: Any, targets: Column, decrypt: bool) -> Column:
        """Into targets that share no byte with the other columns. After a failure they may hold plaintext."""
        failures = Failures(len(sources))
        for span in self._spans(sources, targets):
            part = targets[span]
            self._chunk(span, sources, ivs, aads, part, decrypt, failures)
            if type(targets) is list:
                targets[span] = part
        failures.raise_if_any()
        return targets

    def in_place(self, sources: Column, ivs: Any, aads: Any, targets: Column, decrypt: bool) -> Column:
        """Each chunk is made aside, and written while all goes well. A failure undoes those before it."""
        failures = Failures(len(sources))
        written = []
        try:
            for span in self._spans(sources, targets):
                results = np.empty(targets[span].shape, np.uint8)
                self._chunk(span, sources, ivs, aads, results, decrypt, failures)
                if not failures:
                    targets[span] = results
                    written.append(span)
            failures.raise_if_any()
        except BaseException:
            width = min(sources.shape[1], targets.shape[1])
            for span in written:
                before = np.empty(sources[span].shape, np.uint8)
                self._chunk(span, targets, ivs, aads, before, not decrypt, Failures(len(sources)))
                targets[span, :width] = before[:, :width]
            targets[:, width:] = 0  # The room for tags and padding, of which only some rows were written.
            raise
        return targets

    def _spans(self, sources: Column, targets: Column) -> Iterator[slice]:
        """A power of two of messages in each, which fills a kernel's lanes."""
        copies = not self._native and not (type(sources) is type(targets) is list)
        room = (LOOPED_CHUNK if copies else CHUNK) // _usual_size(sources)
        step = self._threads << max(1, min(room, _MOST_MESSAGES)).bit_length() - 1
        return (slice(start, start + step) for start in range(0, len(sources), step))

    def _chunk(
        self,
        span: slice,
        sources: Column,
        ivs: Any,
        aads: Any,
        targets: Column,
        decrypt: bool,
        failures: Failures,
    ) -> None:
        """`targets` are those of the span alone."""
        for at in self._quickly(sources[span], _item(ivs, span), _item(aads, span), targets, decrypt):
            position = span.start + at
            try:
                iv, aad = _item(ivs, position), _item(aads, position)
                result = self._one(sources[position], iv, aad, None, decrypt)
            except (ValueError, TypeError) as error:
                failures.add([position], error)
                continue
            if type(targets) is list:
                targets[at] = result
            elif len(result) == targets.shape[1]:
                targets[at] = np.frombuffer(result, np.uint8)
            else:
                failures.add([position], Ragged(len(result), targets.shape[1]))

    def _quickly(self, sources: Column, ivs: Any, aads: Any, targets: Column, decrypt: bool) -> Sequence[int]:
        """A stage at a time. Returns the positions that are left to do."""
        everything, stages = range(len(sources)), range(len(self._stages))
        try:
            sources, aads = _as_bytes(sources), _optional(aads)
            stage_ivs = list(map(_optional, _by_stage(ivs, len(stages))))
        except (ValueError, TypeError):
            return everything
        if aads is not None and not self._layout.authenticates:
            return everything
        left: set[int] = set()
        for order, stage in enumerate(stages[:: -1 if decrypt else 1], 1):
            spec, results = (
                self._layout.specs[stage],
                targets if order == len(stages) else [b""] * len(sources),
            )
            batch = Batch(
                sources,
                results,
                stage_ivs[stage],
                aads if spec.mode.tag_size else None,
                self._layout.pads(spec),
            )
            if not _has_room(self._stages[stage], batch):
                return everything
            left.update(self._shared(self._many(stage, decrypt), batch))
            sources = results
            if left and order < len(stages):
                return everything
        return sorted(left)

    def _many(self, stage: int, decrypt: bool) -> Many:
        if self._native:
            return self._stages[stage].function("many", 0, decrypt)
        if (stage, decrypt) not in self._loops:
            self._loops[stage, decrypt] = _looped(self._stages[stage], decrypt)
        return self._loops[stage, decrypt]

    def _shared(self, many: Many, batch: Batch) -> Sequence[int]:
        count = len(batch.sources)
        if self._threads == 1 or count < 2 * (
            least := self._runner.least_share // _usual_size(batch.sources) + 1
        ):
            return many(batch)
        left: list[int] = []

        def run_span(start: int, stop: int) -> None:
            part = Batch._make([*(_item(column, slice(start, stop)) for column in batch[:4]), batch.padded])
            left.extend([start + at for at in many(part)])
            if type(batch.targets) is list:
                batch.targets[start:stop] = part.targets

        share_out(run_span, count, 1, self._threads, least)
        return left


def _item(column: Column | None, at: int | slice) -> Any:
    return None if column is None else column[at]


def _usual_size(sources: Column) -> int:
    """Roughly, and never zero."""
    if type(sources) is not list:
        return max(1, sources.shape[1])
    sampled = sources[:: len(sources) // _SAMPLED + 1]
    sizes = [
        len(each) if isinstance(each, bytes | bytearray) else getattr(each, "nbytes", 0) for each in sampled
    ]
    return sum(sizes) // max(1, len(sizes)) + 1


def _as_bytes(column: Column) -> Column:
    if type(column) is not list or set(map(type, column)) == {bytes}:
        return column
    return [flat_bytes(each, "An item").tobytes() for each in column]


def _optional(column: Column | None) -> Column | None:
    if type(column) is not list or set(map(type, column)) == {bytes}:
        return column
    if all(each is None for each in column):
        return None
    return _as_bytes([b"" if each is None else each for each in column])


def _by_stage(ivs: Column | None, stages: int) -> list[Column | None]:
    if ivs is None or stages == 1:
        return [ivs] * stages
    if not all(isinstance(each, list | tuple) and len(each) == stages for each in ivs):
        raise ValueError
    return list(map(list, zip(*ivs, strict=True)))


def sizes_of(column: Column) -> set[int]:
    return set(map(len, column)) if type(column) is list else {column.shape[1]}


def _has_room(stage: Runner, batch: Batch) -> bool:
    """Whether every IV has its size, and no counter in one can wrap."""
    [spec] = stage.layout.specs
    ivs: Any = batch.ivs
    if (ivs is None) != (not spec.iv_size) or (ivs is not None and sizes_of(ivs) != {spec.iv_size}):
        return False
    if not (size := spec.mode.counter_size):
        return True
    counters = np.frombuffer(b"".join(ivs), np.uint8).reshape(len(ivs), -1) if type(ivs) is list else ivs
    last = int(counters[:, :size].view(f"<u{size}").max())
    return max(sizes_of(batch.sources)) <= spec.room_after(last.to_bytes(size, "little"))


def _listed_bytes(column: Column) -> list[bytes]:
    if type(column) is list:
        return column
    return column.view(f"V{column.shape[1]}")[:, 0].tolist() if column.shape[1] else [b""] * len(column)


def _looped(stage: Runner, decrypt: bool) -> Many:
    """The tightest loop over a back end that takes one message at a time."""
    [spec], function = stage.layout.specs, Direct(stage).function(decrypt)
    mode, block, nothing = spec.mode, spec.algorithm.block_size, itertools.repeat(None)
    shortest = mode.shortest + mode.tag_size * decrypt
    longest, joins = min(mode.longest, stage.backend.TRAITS.longest_call), mode.seekable and not spec.iv_size

    def results_of(sources: list[bytes], ivs: Any, aads: Any) -> list[Any]:
        if mode.tag_size:
            return list(map(function, sources, nothing, ivs, aads))
        if joins:  # ECB, where the messages are as good as one.
            joined, edges = (
                function(b"", None, b"", b"".join(sources)),
                itertools.accumulate(map(len, sources)),
            )
            return [joined[start:stop] for start, stop in itertools.pairwise([0, *edges])]
        return list(map(function, itertools.repeat(b""), nothing, ivs, sources))

    def many(batch: Batch) -> list[int]:
        sources, sizes, count = _listed_bytes(batch.sources), sizes_of(batch.sources), len(batch.sources)
        if batch.padded and not decrypt:
            sources = [each + PADDINGS[block - len(each) % block] for each in sources]
        elif mode.whole_blocks and any(size % block or (batch.padded and not size) for size in sizes):
            return list(range(count))
        if not shortest <= min(sizes) <= max(sizes) * (count if joins else 1) <= longest:
            return list(range(count))
        ivs = itertools.repeat(b"") if batch.ivs is None else _listed_bytes(batch.ivs)
        try:
            results = results_of(sources, ivs, nothing if batch.aads is None else _listed_bytes(batch.aads))
            if batch.padded and decrypt:
                results = [each[: -padding_length(each, block, spec.name)] for each in results]
        except (ValueError, OverflowError):
            return list(range(count))
        if decrypt and mode.tag_size and None in results:
            return list(range(count))
        return [] if fill(batch.targets, results) else list(range(count))

    return many


def fill(targets: Column, results: list[bytes]) -> bool:
    """False if they do not fit."""
    if type(targets) is list:
        targets[:] = results
    elif sizes_of(results) == {targets.shape[1]}:
        targets[:] = np.frombuffer(b"".join(results), np.uint8).reshape(targets.shape)
    else:
        return False
    return True
