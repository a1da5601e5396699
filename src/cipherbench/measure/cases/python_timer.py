"""The timer `cipher`: one call from Python, with a ready key and a ready buffer.

It must hold nothing that a user's own fastest call would not. So a Python library is called directly, the
arguments have the types that are taken fastest, and the loop makes the call with no function in between.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, repeat
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.case import SPARE_ROOM, Case, Message
from cipherbench.measure.cases.passes import (
    SHORT_MESSAGE,
    Results,
    Unpadded,
    errors_as_wrong_results,
    last_result_of,
)
from cipherbench.measure.timing import Reading, timed
from cipherbench.measure.trial import Trial


def bind(case: Case, source: memoryview, out: memoryview) -> Trial:
    if case.messages > 1:
        return Trial(case.bound(case.operation, source, out))
    return last_result_of(bind_series(case, [Message(case.keys, case.ivs, source, out)]))


def bind_series(case: Case, messages: Sequence[Message]) -> Trial:
    if case.messages > 1:
        return _in_batches(case, messages)
    traits = registry.load(case.backend).TRAITS
    longest = max(case.aad_bytes, max(len(message.source) for message in messages) + SPARE_ROOM)
    library_has_the_call = len(case.specs) == 1 and case.threads == 1 and longest <= traits.longest_call
    if traits.python_library and library_has_the_call:
        return _on_the_library(case, messages)
    return _through_cipher(case, messages)


class _PlainBuffers:
    """Stands in `bytes` and a `bytearray` for the views of a short message, since those are taken fastest.

    Messages that share a view share its stand-in too, so a series touches no more memory than it was given.
    """

    def __init__(self) -> None:
        self._sources: dict[int, tuple[memoryview, bytes]] = {}
        self._targets: dict[tuple[int, int], tuple[memoryview, bytearray]] = {}

    def source(self, view: memoryview) -> Buffer:
        if len(view) > SHORT_MESSAGE:
            return view
        if id(view) not in self._sources:
            self._sources[id(view)] = view, bytes(view)
        return self._sources[id(view)][1]

    def target(self, out: memoryview, size: int) -> Buffer:
        if size > SHORT_MESSAGE:
            return out[:size]
        if (id(out), size) not in self._targets:
            self._targets[id(out), size] = out[:size], bytearray(size)
        return self._targets[id(out), size][1]

    def spoil_targets(self) -> None:
        """Give each stand-in the wrong bytes that its view has been given, so that no old result passes."""
        for view, stand_in in self._targets.values():
            stand_in[:] = view


def _passes(calls: Sequence[Any], make: Callable[[Iterator[Any]], Any], buffers: _PlainBuffers) -> Any:
    """Return the loop of a trial, in which `make` goes through all the `calls` so many times."""

    def loop(passes: int) -> Reading:
        buffers.spoil_targets()
        # The first way is quicker by a twentieth of the shortest call.
        repeated = repeat(calls[0], passes) if len(calls) == 1 else islice(cycle(calls), passes * len(calls))
        return timed(functools.partial(make, repeated), passes)

    return loop


def _through_cipher(case: Case, messages: Sequence[Message]) -> Trial:
    layout, decrypts = layout_of(case.cipher, case.padding is not None), case.operation == "decrypt"
    method_for = functools.cache(lambda *keys: getattr(case.new_cipher(list(keys)), case.operation))
    buffers, aad = _PlainBuffers(), case.aad
    calls = []
    for message in messages:
        _, most = layout.result_sizes(len(message.source), (), decrypts)
        iv = message.ivs[0] if len(message.ivs) == 1 else message.ivs
        source, out = buffers.source(message.source), buffers.target(message.out, most)
        calls.append((method_for(*message.keys), source, iv, out))

    def make(repeated: Iterator[Any]) -> Any:
        for method, source, iv, out in repeated:
            result = method(source, iv=iv, aad=aad, out=out)
        return result

    earlier_results = [out for *_, out in calls[:-1]]
    return Trial(loop=_passes(calls, make, buffers), output=lambda last: [*earlier_results, last])


def _on_the_library(case: Case, messages: Sequence[Message]) -> Trial:
    backend, [spec] = registry.load(case.backend), case.specs
    prepared_for = functools.cache(
        lambda key: backend.prepare(Step.of(spec, key, case.operation == "decrypt"))
    )
    buffers, unpadded, spare = _PlainBuffers(), Unpadded(case), backend.TRAITS.spare_room
    calls, written = [], []
    for message in messages:
        (source, target), *last_block = unpadded.pieces(message)
        if last_block:
            [(padded, its_target)] = last_block
            pieces = [(source, message.out[: len(target) + spare])]
            pieces.append((padded, message.out[len(target) :][: len(its_target) + spare]))
            written.append(message.out)
        else:
            pieces = [(buffers.source(source), buffers.target(message.out, len(target) + spare))]
            written.append(pieces[0][1])
        calls += prepared_for(message.keys[0]).own_calls(pieces, message.ivs[0] or b"", case.aad)

    @errors_as_wrong_results(case)
    def make(repeated: Iterator[Callable[[], object]]) -> None:
        for call in repeated:
            call()

    results = Results(lambda position: unpadded.result(messages[position], written[position]))
    return Trial(loop=_passes(calls, make, buffers), output=lambda _: results)


def _in_batches(case: Case, messages: Sequence[Message]) -> Trial:
    """Messages of several lengths go to `encrypt_many` as a list, which gives a list of new `bytes`."""
    method = getattr(case.new_cipher(), f"{case.operation}_many")
    batches = []
    for first in range(0, len(messages), case.messages):
        batch = messages[first : first + case.messages]
        ivs = [message.ivs[0] if len(message.ivs) == 1 else message.ivs for message in batch]
        aads = [case.aad] * len(batch) if case.aad else None
        sources = [bytes(message.source) for message in batch]
        batches.append(functools.partial(method, sources, ivs=None if ivs[0] is None else ivs, aads=aads))
    return Trial(
        lambda: [run() for run in batches],
        output=lambda lists: [each for results in lists for each in results],
    )
