"""Giving a batch that has passed the door to the back end, a chunk of messages at a time.

The back end does what it can of a chunk, and names the positions that it left out. Those messages go through
the door for one message, so every mistake is explained in one place.
"""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.backends.contract import Batch, BatchFunction, Column, WrongTags, sizes_in
from cipherbench.crypto.batches.columns import counters_have_room
from cipherbench.crypto.batches.failures import Failures, Ragged
from cipherbench.crypto.batches.loop import Loop
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.messages.arguments import flat_bytes, is_only_on_gpu
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.rollback import Rollback
from cipherbench.crypto.messages.tail import wrong_tag
from cipherbench.crypto.messages.threads import run_in_threads

_CHUNK_BYTES = 1 << 24
_LOOPED_CHUNK_BYTES = 1 << 17
"""A loop copies its rows in and out, so its chunk must stay in the cache."""
_MOST_MESSAGES = 1 << 14
"""The most messages in a chunk, for each thread."""
_PIPELINED_CHUNK_BYTES, _MOST_PIPELINED_MESSAGES = 1 << 30, 1 << 16
"""A GPU's pipeline runs empty at the end of each chunk, so it gets long ones where they need no copy."""
_SIZES_SAMPLED = 16


class Inputs(NamedTuple):
    """The columns that a batch reads."""

    messages: Column
    ivs: Column | None
    aads: Column | None

    def at(self, where: int | slice) -> "Inputs":
        """The items of one message, or the columns of a span of messages."""
        return Inputs(*(_part(column, where) for column in self))


class Dispatcher:
    """Runs the batches of one `Cipher`, and keeps what the back end has prepared for them."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._cipher = door.cipher
        self._layout = door.cipher.layout
        self._takes_batches = door.cipher.backend.TRAITS.batches
        self._threads = door.cipher.threads if self._takes_batches else 1
        [first, *others] = self._layout.limits
        self._is_pipelined = door.cipher.backend.TRAITS.on_gpu and not others and not first.padded_block
        self._functions: dict[tuple[int, bool], BatchFunction] = {}

    def result_width(self, inputs: Inputs, decrypt: bool) -> int:
        """The length of the first result. If every message fails it is 0, and the run will say why."""
        messages = inputs.messages
        if type(messages) is not list:
            with suppress(ValueError):
                least, most = self._layout.result_sizes(messages.shape[1], (), decrypt)
                if least == most or not len(messages):
                    return least
        for position in range(len(messages)):
            with suppress(ValueError, TypeError):
                return len(self._run_alone(inputs.at(position), decrypt))
        return 0

    def run_apart(self, inputs: Inputs, targets: Column, decrypt: bool) -> Column:
        """Fill targets that share no byte with the inputs. After a failure they may hold plaintext."""
        failures = Failures(len(targets))
        for span in self._spans(inputs.messages, targets, apart=True):
            results = targets[span]
            self._run_chunk(inputs, span, results, decrypt, failures)
            if type(targets) is list:  # The slice of a list is a copy.
                targets[span] = results
        failures.raise_if_any()
        return targets

    def run_in_place(self, inputs: Inputs, targets: Column, decrypt: bool, rollback: Rollback) -> None:
        """Overwrite rows of messages. A chunk goes to a buffer first, and is kept while none has failed."""
        failures = Failures(len(targets))
        written: list[slice] = []
        rollback.add_inverse(functools.partial(self._undo, inputs, targets, written, decrypt))
        for span in self._spans(inputs.messages, targets, apart=False):
            results = np.empty(targets[span].shape, np.uint8)
            self._run_chunk(inputs, span, results, decrypt, failures)
            if not failures:
                targets[span] = results
                written.append(span)
        failures.raise_if_any()

    def batch_function(self, stage: int, decrypt: bool) -> BatchFunction:
        """The function that takes a chunk through one stage."""
        if (stage, decrypt) not in self._functions:
            cipher = self._cipher
            if self._takes_batches:
                function = cipher.backend.prepare_batch(cipher.step(stage, decrypt))
            else:
                limits, longest_call = self._layout.limits[stage], cipher.backend.TRAITS.longest_call
                function = Loop(cipher.prepared(stage, decrypt), limits, longest_call, decrypt).run
            self._functions[stage, decrypt] = function
        return self._functions[stage, decrypt]

    def _undo(self, inputs: Inputs, results: Column, spans: list[slice], decrypt: bool) -> None:
        """Turn these spans of results back into the messages that they overwrote."""
        overwritten = min(inputs.messages.shape[1], results.shape[1])
        for span in spans:
            messages = np.empty(inputs.messages[span].shape, np.uint8)
            self._run_chunk(inputs._replace(messages=results), span, messages, not decrypt, Failures(0))
            results[span, :overwritten] = messages[:, :overwritten]

    def _spans(self, messages: Column, targets: Column, apart: bool) -> Iterator[slice]:
        """The chunks. Each thread gets a power of two of messages, which fills a kernel's vector lanes."""
        only_lists = type(messages) is list and type(targets) is list
        chunk_bytes = _CHUNK_BYTES if self._takes_batches or only_lists else _LOOPED_CHUNK_BYTES
        most_messages = _MOST_MESSAGES
        if self._is_pipelined and apart and type(messages) is not list and type(targets) is not list:
            chunk_bytes, most_messages = _PIPELINED_CHUNK_BYTES, _MOST_PIPELINED_MESSAGES
        fitting = max(1, min(chunk_bytes // _typical_size(messages), most_messages))
        per_thread = 1 << (fitting.bit_length() - 1)
        count = self._threads * per_thread
        return (slice(start, start + count) for start in range(0, len(messages), count))

    def _run_chunk(
        self, inputs: Inputs, span: slice, targets: Column, decrypt: bool, failures: Failures
    ) -> None:
        """Run a span of the inputs. `targets` belong to that span alone."""
        chunk = inputs.at(span)
        left_out = self._run_together(chunk, targets, decrypt)
        if isinstance(left_out, WrongTags):
            if left_out:
                failures.add([span.start + index for index in left_out], wrong_tag(self._layout.specs[0]))
            return
        for index in left_out:
            try:
                result = self._run_alone(chunk.at(index), decrypt)
            except (ValueError, TypeError) as error:
                failures.add([span.start + index], error)
                continue
            if type(targets) is list:
                targets[index] = result
            elif len(result) == targets.shape[1]:
                targets[index] = np.frombuffer(result, np.uint8)
            else:
                failures.add([span.start + index], Ragged(len(result), targets.shape[1]))

    def _run_alone(self, items: Inputs, decrypt: bool) -> bytes:
        if is_only_on_gpu(items.messages) and self._cipher.backend.TRAITS.on_gpu:
            raise TypeError("The first message is on the host, so all must be; got one on a GPU.")
        result: bytes = self._door.run(items.messages, items.ivs, items.aads, None, decrypt)
        return result

    def _run_together(self, chunk: Inputs, targets: Column, decrypt: bool) -> Sequence[int]:
        """Give a chunk to the back end, a stage at a time. Returns the positions that are left to do."""
        everything, order = range(len(targets)), self._layout.order(decrypt)
        try:
            sources = _as_bytes(chunk.messages)
            aads = _as_optional_bytes(chunk.aads)
            ivs = [_as_optional_bytes(column) for column in _by_stage(chunk.ivs, len(order))]
        except (ValueError, TypeError):
            return everything
        if aads is not None and not self._layout.authenticates:
            return everything

        left_out: Sequence[int] = []
        for stage in order:
            limits = self._layout.limits[stage]
            if left_out or not _ivs_are_valid(limits, ivs[stage], sources):
                return everything
            results = targets if stage == order[-1] else [b""] * len(sources)
            batch = Batch(
                sources, results, ivs[stage], aads if limits.tag_size else None, limits.padded_block > 0
            )
            left_out = self._run_in_threads(self.batch_function(stage, decrypt), batch)
            sources = results
        return left_out

    def _run_in_threads(self, function: BatchFunction, batch: Batch) -> Sequence[int]:
        if self._threads == 1:
            return function(batch)
        count = len(batch.sources)
        least_messages = self._cipher.bytes_per_thread // _typical_size(batch.sources) + 1
        if count < 2 * least_messages:
            return function(batch)
        left_out: list[int] = []

        def run_span(start: int, stop: int) -> None:
            span = slice(start, stop)
            targets = batch.targets[span]
            part = Batch(
                batch.sources[span], targets, _part(batch.ivs, span), _part(batch.aads, span), batch.padded
            )
            left_out.extend([start + index for index in function(part)])
            if type(targets) is list:
                batch.targets[span] = targets

        run_in_threads(run_span, count, 1, self._threads, least_messages)
        return sorted(left_out)


def _part(column: Column | None, where: int | slice) -> Any:
    return None if column is None else column[where]


def _typical_size(messages: Column) -> int:
    """The rough length of a message, which is never zero."""
    if type(messages) is not list:
        return max(1, int(messages.shape[1]))
    sample = messages[:: len(messages) // _SIZES_SAMPLED + 1]
    sizes = [
        len(each) if isinstance(each, bytes | bytearray) else getattr(each, "nbytes", 0) for each in sample
    ]
    return sum(sizes) // max(1, len(sizes)) + 1


def _as_bytes(column: Column) -> Column:
    """The column as a back end takes it: an array, or a list of nothing but `bytes`."""
    if type(column) is not list or set(map(type, column)) == {bytes}:
        return column
    return [flat_bytes(item, "An item").tobytes() for item in column]


def _as_optional_bytes(column: Column | None) -> Column | None:
    """As `_as_bytes`, for items that may be None. If they all are, so is the column."""
    if type(column) is not list or set(map(type, column)) == {bytes}:
        return column
    if all(item is None for item in column):
        return None
    return _as_bytes([b"" if item is None else item for item in column])


def _by_stage(ivs: Column | None, stages: int) -> list[Column | None]:
    """A column of IVs for each stage. In a cascade the caller gives a list of IVs for each message."""
    if ivs is None or stages == 1:
        return [ivs] * stages
    if not all(isinstance(item, list | tuple) and len(item) == stages for item in ivs):
        raise ValueError("Each message of a cascade needs a list with an IV for each stage.")
    return [list(column) for column in zip(*ivs, strict=True)]


def _ivs_are_valid(limits: Limits, ivs: Column | None, sources: Column) -> bool:
    """Whether every IV has the right size, and no counter in one can wrap."""
    if ivs is None or not limits.spec.iv_size:
        return ivs is None and not limits.spec.iv_size
    if sizes_in(ivs) != {limits.spec.iv_size}:
        return False
    return not limits.has_counter or counters_have_room(limits, ivs, max(sizes_in(sources)))
