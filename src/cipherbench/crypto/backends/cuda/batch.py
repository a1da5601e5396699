"""Many messages on the GPU, with one launch for each chunk of them."""

import functools
from typing import NamedTuple

import numpy as np

from cipherbench.crypto.backends.contract import Batch, Column, Step, as_rows
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import grid, rows
from cipherbench.crypto.kernels.words import Array
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.padding import padded_size, padding_for, padding_lengths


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


class BatchKernel:
    """A step with its key scheduled and its kernel for rows compiled. It is also a `BatchFunction`."""

    def __init__(self, step: Step, chunk_size: int) -> None:
        spec, family = step.spec, step.spec.algorithm.family
        schedule = scalar.schedule(family)(step.key, step.decrypt)
        parts = rows.parts(family, spec.mode.name, step.decrypt, device.gpu().shared_bytes)
        key_words = len(schedule) - parts.table.key_words
        self._kernel = device.kernel(parts, key_words, spec.iv_size // 4, rows.source_and_signature)
        self._key, self._table = grid.key_argument(schedule[:key_words]), schedule[key_words:]
        self._step, self._block, self._chunk_size = step, spec.algorithm.block_size, chunk_size

    def run(self, source: Rows, target: Memory, width: int, ivs: Memory | Array | None) -> None:
        """Take rows on the GPU to packed rows of `width` bytes. The kernel pads or cuts them to that width.

        IVs on the host are sent a chunk at a time. This belongs inside `with device.current():`.
        """
        if not source.number or not width:
            return
        queue, iv_size = _queue(), self._step.spec.iv_size
        table = queue.table_on_gpu(0, self._table) if len(self._table) else 0
        at_once = max(1, self._chunk_size // iv_size) if isinstance(ivs, np.ndarray) else source.number
        try:
            for start in range(0, source.number, at_once):
                part = source.part(start, start + at_once)
                own_ivs = ivs if isinstance(ivs, Memory) else 0
                if isinstance(ivs, np.ndarray):
                    own_ivs = self._buffers()[2]
                    arrays.write(own_ivs, ivs[start : start + at_once].tobytes())
                padding_size = max(0, width - part.width)
                shape = part.number, part.stride, part.width, width, padding_size
                threads = part.number * -(-width // 16)
                arguments = part.memory, target[start * width :], own_ivs, shape, table, self._key
                self._kernel.bind(queue.stream, threads, *arguments)()
        finally:
            queue.stream.synchronize()

    def __call__(self, batch: Batch) -> list[int]:
        """Take columns on the host. A message that is longer than a chunk is left out, for the pipeline."""
        sources = batch.sources
        if type(sources) is list:
            sizes = np.fromiter(map(len, sources), int)
        else:
            sizes = np.full(len(sources), sources.shape[1])
        ivs = None if batch.ivs is None else as_rows(batch.ivs, self._step.spec.iv_size)
        adds_padding = batch.padded and not self._step.decrypt
        widths = padded_size(sizes, self._block) if adds_padding else sizes

        limits = Limits(self._step.spec, batch.padded)
        accepted = [
            size for size in np.unique(sizes).tolist() if limits.accepts(size, b"", self._step.decrypt)
        ]
        fits = np.isin(sizes, accepted) & (widths <= self._chunk_size)
        left_out: list[int] = np.flatnonzero(~fits).tolist()

        # Messages of similar length share a chunk, since each is given a row as long as the longest.
        waiting = np.flatnonzero(fits)[np.argsort(-sizes[fits], kind="stable")]
        while len(waiting):
            width = int(widths[waiting[0]])
            rows_in_a_chunk = self._chunk_size // max(width, self._step.spec.iv_size, 1)
            chosen, waiting = waiting[:rows_in_a_chunk], waiting[rows_in_a_chunk:]
            chunk = self._gather(sources, chosen, width, adds_padding)
            results = self._round_trip(chunk, width, None if ivs is None else ivs[chosen])
            ends = widths[chosen]
            if batch.padded and self._step.decrypt:
                ends = self._ends_without_padding(results, ends)
            left_out += _hand_over(results, ends, chosen, batch.targets)
        return sorted(left_out)

    def _gather(self, sources: Column, chosen: Array, width: int, adds_padding: bool) -> Array:
        """The chosen messages as rows. Those of a list differ in length, so the host pads them."""
        if type(sources) is not list:
            return np.asarray(sources[chosen[0] : chosen[-1] + 1])
        messages = [sources[position] for position in chosen]
        if adds_padding:
            messages = [message + padding_for(len(message), self._block) for message in messages]
        return as_rows([message.ljust(width, b"\0") for message in messages], width)

    def _ends_without_padding(self, plaintexts: Array, ends: Array) -> Array:
        """Where each row's plaintext ends once its padding is removed, or -1 if the padding is bad."""
        last_blocks = np.take_along_axis(plaintexts, ends[:, None] + np.arange(-self._block, 0), axis=1)
        lengths = padding_lengths(last_blocks)
        return np.where(lengths, ends - lengths, -1)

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
        """The GPU memory for a chunk, for its result and for its IVs."""
        memory, size = arrays.scratch(3 * self._chunk_size), self._chunk_size
        return memory[:size], memory[size : 2 * size], memory[2 * size :]

    def read_padding_lengths(self, source: Rows) -> Array:
        """The length of each ciphertext's padding, or 0 if it is bad. Only the last blocks reach the host."""
        block = self._block
        last_blocks = source._replace(memory=source.memory[source.width - block :], width=block)
        rows_in_a_chunk = self._chunk_size // block
        _, target, _ = self._buffers()
        found = [np.zeros(0, int)]
        for start in range(0, source.number, rows_in_a_chunk):
            part = last_blocks.part(start, start + rows_in_a_chunk)
            self.run(part, target, block, None)
            decrypted = arrays.read(target[: part.number * block])
            found.append(padding_lengths(np.frombuffer(decrypted, np.uint8).reshape(-1, block)))
        return np.concatenate(found)


def _hand_over(results: Array, ends: Array, positions: Array, targets: Column) -> list[int]:
    """Copy the results to their targets. Returns the positions that had bad padding or did not fit."""
    if type(targets) is list:
        for result, end, at in zip(results, ends.tolist(), positions.tolist(), strict=True):
            targets[at] = result[: max(0, end)].tobytes()
        return positions[ends < 0].tolist()
    if (fit := ends == targets.shape[1]).any():
        targets[positions[fit]] = results[fit, : targets.shape[1]]
    return positions[~fit].tolist()
