"""Many messages on the GPU, with one launch for each chunk of them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.backends.batch import Batch
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.backends.protocol import Step
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import grid, rows
from cipherbench.crypto.kernels.words import Array


@functools.cache
def _queue() -> Queue:
    return Queue(arrays.own_stream())


class Rows(NamedTuple):
    """Messages of one length, which start `stride` bytes apart."""

    memory: Memory
    number: int
    width: int
    stride: int

    def part(self, start: int, stop: int) -> "Rows":
        return self._replace(memory=self.memory[start * self.stride :], number=min(stop, self.number) - start)


class RowStage:
    """A step with its key scheduled and its kernel for rows compiled. Calling it is a `Many`."""

    def __init__(self, step: Step, chunk_size: int) -> None:
        spec, family = step.spec, step.spec.algorithm.family
        schedule = scalar.schedule(family)(step.key, step.decrypt)
        parts = rows.parts(family, spec.mode.name, step.decrypt, device.card().shared_bytes)
        key_words = len(schedule) - parts.table.key_words
        self._kernel = device.kernel(parts, key_words, spec.iv_size // 4, rows.source_and_signature)
        self._key, self._table = grid.key_argument(schedule[:key_words]), schedule[key_words:]
        self._step, self._block, self._chunk_size = step, spec.algorithm.block_size, chunk_size

    def run(self, source: Rows, target: Memory, width: int, ivs: Memory | Array | None) -> None:
        """On the card, to packed rows of `width`. Wider ones are padded, and narrower ones cut.

        IVs on the host cross the link a chunk at a time. This belongs inside `with device.current():`.
        """
        if not source.number or not width:
            return
        queue, iv_size = _queue(), self._step.spec.iv_size
        table = queue.table_on_card(0, self._table) if len(self._table) else 0
        step = max(1, self._chunk_size // iv_size) if isinstance(ivs, np.ndarray) else source.number
        try:
            for start in range(0, source.number, step):
                part, own_ivs = source.part(start, start + step), ivs if isinstance(ivs, Memory) else 0
                if isinstance(ivs, np.ndarray):
                    own_ivs = self._buffers()[2]
                    arrays.write(own_ivs, ivs[start : start + step].tobytes())
                shape = part.number, part.stride, part.width, width, max(0, width - part.width)
                threads = part.number * -(-width // 16)
                arguments = part.memory, target[start * width :], own_ivs, shape, table, self._key
                self._kernel.bind(queue.stream, threads, *arguments)()
        finally:
            queue.stream.synchronize()

    def __call__(self, batch: Batch) -> list[int]:
        """Columns on the host. A message that is longer than a chunk is left to the pipeline."""
        sources, count = batch.sources, len(batch.sources)
        sizes = (
            np.fromiter(map(len, sources), int) if type(sources) is list else np.full(count, sources.shape[1])
        )
        ivs = _as_rows(batch.ivs, self._step.spec.iv_size) if batch.ivs is not None else None
        pads = batch.padded and not self._step.decrypt
        fit = sizes + self._block * pads <= self._chunk_size
        if self._step.spec.mode.whole_blocks and not pads:
            fit &= (sizes % self._block == 0) & (sizes >= self._block * batch.padded)
        # Messages of like length share a chunk, since each is given a row as long as the longest.
        waiting, left = (
            np.flatnonzero(fit)[np.argsort(-sizes[fit], kind="stable")],
            np.flatnonzero(~fit).tolist(),
        )
        while len(waiting):
            longest = int(sizes[waiting[0]])
            width = longest + (self._block - longest % self._block) * pads
            chosen, waiting = np.split(waiting, [self._chunk_size // max(width, self._step.spec.iv_size, 1)])
            if type(sources) is list:
                padding = (self._block - sizes[chosen] % self._block).tolist() if pads else [0] * len(chosen)
                filled = [
                    sources[at].ljust(width, bytes([each])) for at, each in zip(chosen, padding, strict=True)
                ]
                chunk = _as_rows(filled, width)
            else:
                chunk = sources[chosen[0] : chosen[-1] + 1]
            results = self._round_trip(chunk, width, None if ivs is None else ivs[chosen])
            ends = sizes[chosen] + (self._block - sizes[chosen] % self._block) * pads
            if batch.padded and not pads:
                last = np.take_along_axis(results, ends[:, None] + np.arange(-self._block, 0), axis=1)
                ends = np.where(lengths := padding_lengths(last), ends - lengths, -1)
            left += _hand_over(results, ends, chosen, batch.targets)
        return sorted(left)

    def _round_trip(self, chunk: Array, width: int, ivs: Array | None) -> Array:
        results = np.empty((len(chunk), width), np.uint8)
        with device.current():
            source, target, _ = self._buffers()
            arrays.write(source, np.ascontiguousarray(chunk).reshape(-1).data)
            self.run(Rows(source, len(chunk), chunk.shape[1], chunk.shape[1]), target, width, ivs)
            if results.size:
                device.download(results.reshape(-1), target, results.size, arrays.own_stream())
                arrays.own_stream().synchronize()
        return results

    def _buffers(self) -> tuple[Memory, Memory, Memory]:
        """For a chunk, its result and its IVs."""
        memory, size = arrays.scratch(3 * self._chunk_size), self._chunk_size
        return memory[:size], memory[size : 2 * size], memory[2 * size :]

    def padding_lengths(self, source: Rows) -> Array:
        """Of ciphertexts on the card, of which only the decrypted last blocks reach the host."""
        block, found = self._block, [np.zeros(0, int)]
        last = source._replace(memory=source.memory[source.width - block :], width=block)
        for start in range(0, source.number, step := self._chunk_size // block):
            part, target = last.part(start, start + step), self._buffers()[1]
            self.run(part, target, block, None)
            found.append(padding_lengths(_as_rows([arrays.read(target[: part.number * block])], block)))
        return np.concatenate(found)


def padding_lengths(last_blocks: Array) -> Array:
    """Zero for bad padding."""
    counts, block = last_blocks[:, -1].astype(int), last_blocks.shape[1]
    covered = np.arange(block, 0, -1) <= counts[:, None]
    return counts * (((last_blocks == counts[:, None]) | ~covered).all(axis=1) & (counts <= block))


def _as_rows(column: Any, width: int) -> Array:
    if type(column) is not list:
        return column
    return np.frombuffer(b"".join(column), np.uint8).reshape(-1 if width else len(column), width)


def _hand_over(results: Array, ends: Array, positions: Array, targets: Any) -> list[int]:
    """Returns the positions whose padding was bad, which have no end, or that do not fit their row."""
    if type(targets) is list:
        for result, end, at in zip(results, ends.tolist(), positions.tolist(), strict=True):
            targets[at] = result[: max(0, end)].tobytes()
        return positions[ends < 0].tolist()
    if (fit := ends == targets.shape[1]).any():
        targets[positions[fit]] = results[fit, : targets.shape[1]]
    return positions[~fit].tolist()
