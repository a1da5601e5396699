"""`InSeries`: a case whose messages take turns, since they have several keys or a mix of lengths.

All its messages read the start of one plaintext and write to one buffer. So its time shows what the keys and
the lengths cost, and not what it costs to stream data through the caches. Only the ciphertexts, which must be
valid, each have memory of their own. Before it is timed, the same calls are made once with a buffer for each
message, and every result is verified.
"""

import functools
import itertools
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cipherbench.measure import worker
from cipherbench.measure.case import SPARE_ROOM, Message, ivs_at
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.cases.passes import SHORT_MESSAGE
from cipherbench.measure.cases.shared_buffers import load_plaintext
from cipherbench.measure.engine.contestant import Findings, Row, Workspace
from cipherbench.measure.inputs import Input
from cipherbench.measure.own import checks
from cipherbench.measure.system.memory import growth_during
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.expected_output import encrypt_series
from cipherbench.measure.verify.references import references
from cipherbench.measure.verify.verification import require_checksum, require_equal
from cipherbench.sizes import KiB

_FOR_A_KEY = 8 * KiB
"""About the memory of a ready key, with the Python objects that hold it."""
_FOR_A_MESSAGE = 2 * KiB
"""About the memory of the Python objects that describe one message."""
_CACHE_LINE = 64


class InSeries(CaseOnInput):
    """One loop of its trial is a pass over all its messages, and a row gives the mean time of one."""

    @functools.cached_property
    def message_count(self) -> int:
        case, mix = self.case, self.source.mix
        return mix.message_count(at_least=case.key_count, batch_size=case.messages) if mix else case.key_count

    def lengths(self) -> list[int]:
        """Return the length of each message, in the order in which they take turns."""
        mix = self.source.mix
        return mix.shuffled(self.message_count) if mix else [self.source.size] * self.message_count

    @property
    def calls_in_a_loop(self) -> int:  # type: ignore[override]
        return self.message_count // self.case.messages

    @property
    def message(self) -> Input:
        """The longest message. Every other is the start of it."""
        return self.source

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        if findings.checksum is None:
            self.qualify(workspace)
        series = workspace.shared(_series, self._recipe())
        if findings.checksum is None:
            self._verify_every_message(series)
        trial, out = self._bind(series)
        with self.must_decrypt():
            trial.time(1)  # A `Cipher` makes its key ready in its first call, which must never be timed.
        expected = self._expected(series)[-1]
        speed_check = checks.CacheCheck(self.case.single, self.message, sampled=None)

        def loop(loops: int) -> Reading:
            np.invert(np.asarray(expected), out=np.asarray(out[: len(expected)]))  # No old result may pass.
            with self.must_decrypt():
                return trial.time(loops)

        def check(reading: Reading) -> None:
            with self.must_decrypt():
                last_result = trial.output(reading.returned)[-1]
            if findings.checksum is None:
                require_equal(last_result, expected, self.disagreement())
                findings.checksum = zlib.crc32(last_result)
                return
            require_checksum(zlib.crc32(last_result), findings.checksum, self.case, "while being timed")
            speed_check.after_sample(reading.seconds)

        return Trial(loop=loop, check=check, facts=self.facts() | dict(trial.facts))

    def memory_kept(self) -> dict[Hashable, int]:
        """This is found without listing the messages, since there may be too many even for that."""
        case, count, longest = self.case, self.message_count, self.source.size
        total = count * self.source.mean_size
        # A batch has a copy of every message. Any other timer copies only short ones.
        copies = total if case.messages > 1 else min(total, count * SHORT_MESSAGE)
        if case.messages == 1 and not self.source.mix and longest > SHORT_MESSAGE:
            copies = 0
        objects = count * _FOR_A_MESSAGE
        return super().memory_kept() | {
            self._recipe(): longest + total + objects,
            (self, "messages"): longest + copies + objects + case.key_count * _FOR_A_KEY,
            # Only verification, of one case at a time, needs all the results.
            (self.source, count, "verification"): total + copies,
        }

    def read_memory(self, workspace: Workspace, findings: Findings) -> Row:
        return worker.call(functools.partial(self._read_peak, findings.checksum))

    def _read_peak(self, checksum: int | None) -> Row:
        self.case.warm_up()
        trial, _ = self._bind(_series(None, self._recipe()))
        if self.case.key_count > 1:
            trial.time(1)  # The keys become ready, and so count in the baseline under every timer.
        columns, reading = growth_during(lambda: trial.time(1))
        last_result = trial.output(reading.returned)[-1]
        require_checksum(zlib.crc32(last_result), checksum, self.case, "in a fresh process")
        return columns

    def _recipe(self) -> "_Recipe":
        case = self.case
        settings = case.cipher, case.padding, case.aad_bytes, case.key_count, case.messages, references(case)
        return _Recipe(self.source, settings, example=self)

    def _bind(self, series: "_Series") -> tuple[Trial, memoryview]:
        """Return the timer's trial, and the one buffer to which all its messages write."""
        out = np.ones(max(map(len, series.ciphertexts)) + SPARE_ROOM, np.uint8).data
        return self._bind_to(series, [out] * self.message_count), out

    def _bind_to(self, series: "_Series", outs: list[memoryview]) -> Trial:
        sources = series.plaintexts if self.case.operation == "encrypt" else series.ciphertexts
        assert self.case.timer.bind_series
        return self.case.timer.bind_series(
            self.case, list(map(Message, series.keys, series.ivs, sources, outs))
        )

    def _expected(self, series: "_Series") -> list[memoryview]:
        return series.ciphertexts if self.case.operation == "encrypt" else series.plaintexts

    def _verify_every_message(self, series: "_Series") -> None:
        expected = self._expected(series)
        outs = _side_by_side([len(ciphertext) + SPARE_ROOM for ciphertext in series.ciphertexts])
        for out, right in zip(outs, expected, strict=True):
            np.invert(np.asarray(right), out=np.asarray(out[: len(right)]))
        trial = self._bind_to(series, outs)
        with self.must_decrypt():
            results = trial.output(trial.time(1).returned)
            for index, right in enumerate(expected):
                start = memoryview(results[index])[: len(right)]  # Room for padding may follow.
                if start != right:
                    require_equal(start, right, f"{self.disagreement()} in message {index:,}")


@dataclass(frozen=True)
class _Recipe:
    """Names a series. Contestants that differ only in back end, timer or direction have the same one."""

    source: Input
    settings: tuple[object, ...]
    example: InSeries = field(compare=False)
    """Any of those contestants."""


class _Series(NamedTuple):
    """Each field has an item for each message."""

    keys: list[list[bytes]]
    ivs: list[list[bytes | None]]
    plaintexts: list[memoryview]
    ciphertexts: list[memoryview]


def _series(workspace: Workspace | None, recipe: _Recipe) -> _Series:
    """Make the messages, and have the reference implementations encrypt them."""
    case, lengths = recipe.example.case.single, recipe.example.lengths()
    ready_keys = [case.keys_number(number) for number in range(case.key_count)]
    keys = [ready_keys[index % case.key_count] for index in range(len(lengths))]
    iv_rows = replace(case, messages=len(lengths)).iv_rows()
    ivs = [ivs_at(iv_rows, index) for index in range(len(lengths))]

    longest = load_plaintext(recipe.source)
    start_of = functools.cache(lambda length: longest[:length])
    plaintexts = list(map(start_of, lengths))
    ciphertexts = _side_by_side(list(map(functools.cache(case.ciphertext_size), lengths)))
    encrypt_series(case, list(map(Message, keys, ivs, plaintexts, ciphertexts)))
    return _Series(keys, ivs, plaintexts, [ciphertext.toreadonly() for ciphertext in ciphertexts])


def _side_by_side(sizes: list[int]) -> list[memoryview]:
    """New buffers of these sizes in one piece of memory, no two of which share a cache line."""
    starts = [0, *itertools.accumulate(size + -size % _CACHE_LINE for size in sizes)]
    memory = np.ones(starts[-1], np.uint8).data
    return [memory[start : start + size] for start, size in zip(starts, sizes, strict=False)]
