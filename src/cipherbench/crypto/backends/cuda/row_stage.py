"""One stage of a cipher for messages that each have their own IV, and perhaps a tag.

Everything here that reaches the GPU belongs inside `with device.current():`.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import types

from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.backends.cuda import arrays, device, ghash_choice, teams
from cipherbench.crypto.backends.cuda.row_layout import NO_ROWS, NOWHERE, Rows, sent
from cipherbench.crypto.backends.cuda.stage import Launch, Queue
from cipherbench.crypto.kernels import compiler, ghash, scalar
from cipherbench.crypto.kernels.cuda import gcm, grid, row_library, rows, tags
from cipherbench.crypto.kernels.cuda.authenticators import RECORD_SIZE
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.words import Array

_NO_KEY = np.zeros(2, np.uint32)
"""The round keys of a kernel that runs no cipher."""


@functools.cache
def own_queue() -> Queue:
    """The queue for all work outside the pipeline."""
    return Queue(arrays.own_stream())


def start(launches: Iterable[Launch]) -> None:
    for launch in launches:
        launch()


@functools.cache
def _ghash_key_table() -> Callable[[Array, int], Array]:
    signature = compiler.ROUND_KEYS(compiler.ROUND_KEYS, types.int64)
    compiled: Callable[[Array, int], Array] = compiler.compile_function(
        "GHASH key table", ghash.key_table, signature, [ghash.__name__], compiler.ALLOCATING
    )
    return compiled


class RowProgram:
    """A kernel of `kernels/cuda/rows.py`, with its round keys."""

    def __init__(self, parts: Parts, round_keys: Array = _NO_KEY, assembled: bool = False) -> None:
        self.name, self._vectors = parts.name, parts.rows
        self._kernel = device.kernel(parts, len(round_keys), 0, rows.source_and_signature, assembled)
        self._key = grid.key_argument(round_keys)

    def team_for(self, longest: int) -> int:
        return teams.team_for(longest, self._vectors)

    def launches(
        self,
        queue: Queue,
        sources: Rows,
        targets: Rows,
        team: int,
        ivs: Rows = NO_ROWS,
        records: device.Memory = NOWHERE,
        key_table: device.Memory = NOWHERE,
        offset: int = 0,
    ) -> list[Launch]:
        """The launch that fills the targets, unless they have no bytes."""
        if not (total := targets.total):
            return []
        segments, segment_size = teams.segments_for(
            targets.number, targets.width, total, team * self._vectors, self._kernel.most_threads // team
        )
        plan = rows.Plan(targets.number, team, segments, segment_size, offset)
        sides = {"sources": sources, "targets": targets, "ivs": ivs}
        arguments = [each.argument(queue, f"{role} of {self.name}") for role, each in sides.items()]
        threads = targets.number * segments * team
        return [self._kernel.bind(queue.stream, threads, *arguments, records, key_table, plan, self._key)]


def copy(sources: Rows, targets: Rows, queue: Queue) -> None:
    """Queue a copy. From `NO_ROWS` it fills the targets with zeros."""
    program = RowProgram(row_library.COPY)
    start(program.launches(queue, sources, targets, program.team_for(targets.width)))


class RowStage:
    """A step with its key scheduled and its kernels compiled. `ghash_method` overrides the choice for GCM."""

    def __init__(self, step: Step, ghash_method: str | None = None) -> None:
        self.step, self.tag_size = step, step.spec.mode.tag_size
        family, mode, shared_bytes = (
            step.spec.algorithm.family,
            step.spec.mode.name,
            device.gpu().shared_bytes,
        )
        self.ghash_method = (ghash_method or ghash_choice.method()) if mode == "gcm" else None
        self.authenticated: row_library.Authenticated | None = None
        if self.ghash_method:
            self.authenticated = row_library.aes_gcm(self.ghash_method, step.decrypt, shared_bytes)
        elif self.tag_size:
            self.authenticated, family = row_library.chacha20_with_poly1305(step.decrypt), "chacha20"

        if self.authenticated:
            parts, schedule = self.authenticated.message, scalar.schedule(family)(step.key, False)
        else:
            parts = row_library.without_tag(family, mode, step.decrypt, shared_bytes)
            schedule = scalar.schedule(family)(step.key, step.decrypt)
        key_words = len(schedule) - parts.table.key_words
        self._round_keys, self._table = schedule[:key_words], schedule[key_words:]
        self._ghash_tables: dict[int, Array] = {}
        self.program = RowProgram(parts, self._round_keys, assembled=self.ghash_method == gcm.CLMAD)
        if self.authenticated:
            self.key = grid.key_argument(self._round_keys)
            self.begin = device.kernel(self.authenticated.begin, key_words, 0, tags.beginning)
            self.end = device.kernel(self.authenticated.end, 0, 0, tags.ending)
            RowProgram(row_library.COPY)  # It wipes plaintext, so it must not fail to load when it is needed.

    def key_table(self, team: int) -> Array:
        """What the kernels read of the key from global memory. GHASH's byte products depend on the team."""
        if not self.ghash_method:
            return self._table
        stride = team if self.ghash_method == gcm.TABLES else 0
        if stride not in self._ghash_tables:
            self._ghash_tables[stride] = _ghash_key_table()(self._round_keys, stride)
        return self._ghash_tables[stride]

    def bodies(self, sources: Rows, targets: Rows) -> tuple[Rows, Rows]:
        """The sources and the targets without their tags."""
        if self.step.decrypt:
            return sources.without_last(self.tag_size), targets
        return sources, targets.without_last(self.tag_size)


class Job:
    """Some messages on their way through a stage: `begin`, `body` and `end` for each chunk, and `finish`.

    It lives in the buffers of its queue, which serve one job at a time. `messages` only gives their number
    and their sizes without tags. `ivs` and `aads` are `Rows`, columns on the host, or None.
    """

    def __init__(self, stage: RowStage, queue: Queue, messages: Rows, ivs: Any, aads: Any) -> None:
        self._stage, self._queue, self._messages = stage, queue, messages
        self._ivs, self._aads = sent(ivs, queue, "ivs"), sent(aads, queue, "aads")
        self._team = stage.program.team_for(messages.width)
        table = stage.key_table(self._team)
        self._table = queue.table_on_gpu(0, table) if len(table) else NOWHERE
        self._records = self._wrong = NOWHERE
        if stage.tag_size:
            self._records = queue.buffer("records", RECORD_SIZE * messages.number)
            self._wrong = queue.buffer("wrong tags", messages.number)

    def begin(self) -> list[Launch]:
        """The launches that write each message's record, and add its associated data to that."""
        stage, queue, aads, count = self._stage, self._queue, self._aads, self._messages.number
        if not stage.authenticated:
            return []
        columns = {"messages": self._messages, "aads": aads, "ivs": self._ivs}
        arguments = [each.argument(queue, role) for role, each in columns.items()]
        launches = [stage.begin.bind(queue.stream, count, *arguments, self._records, count, stage.key)]
        if aads.width:
            program = RowProgram(stage.authenticated.aad)
            team = program.team_for(aads.width)
            launches += program.launches(queue, aads, aads, team, NO_ROWS, self._records, self._table)
        return launches

    def body(
        self, queue: Queue, sources: Rows, targets: Rows, first: int = 0, offset: int = 0
    ) -> list[Launch]:
        """The launch for rows without tags. They start at message `first`, and at its byte `offset`."""
        ivs = self._ivs.part(first, first + targets.number) if self._ivs.number else NO_ROWS
        records = self._records[RECORD_SIZE * first :]
        return self._stage.program.launches(
            queue, sources, targets, self._team, ivs, records, self._table, offset
        )

    def end(self, queue: Queue, ciphertexts: Rows, first: int = 0) -> list[Launch]:
        """The launch that writes or checks the tags, which follow these rows."""
        stage, count = self._stage, ciphertexts.number
        if not stage.authenticated:
            return []
        records, wrong = self._records[RECORD_SIZE * first :], self._wrong[first:]
        arguments = ciphertexts.argument(queue, "ciphertexts"), records, self._table
        return [stage.end.bind(queue.stream, count, *arguments, count, int(stage.step.decrypt), wrong)]

    def whole_rows(self, queue: Queue, sources: Rows, targets: Rows, first: int = 0) -> list[Launch]:
        """`body` and `end` for whole messages, whose ciphertexts include their tags."""
        sources, targets = self._stage.bodies(sources, targets)
        ciphertexts = sources if self._stage.step.decrypt else targets
        return self.body(queue, sources, targets, first) + self.end(queue, ciphertexts, first)

    def finish(self) -> list[int]:
        """Wait for the job's own queue, which must be the last. Returns the positions of the wrong tags."""
        if not (self._stage.tag_size and self._stage.step.decrypt):
            self._queue.stream.synchronize()
            return []
        return np.flatnonzero(np.frombuffer(arrays.read(self._wrong), np.uint8)).tolist()
