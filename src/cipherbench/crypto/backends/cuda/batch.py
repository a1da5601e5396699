"""Many messages from the host. They pass through the pipeline, with as many in a chunk as fit."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from cipherbench.crypto.backends.contract import Batch, Column, Step, WrongTags
from cipherbench.crypto.backends.cuda import device, long_rows
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.pipeline import Chunk, Pipeline
from cipherbench.crypto.backends.cuda.row_layout import NOWHERE, Rows, aligned_edges, packed
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, own_queue, start
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.kernels.words import Array
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.padding import padded_size, padding_lengths

_Failed = tuple[list[int], list[int]]
"""The positions of the wrong tags, and those of the results that had bad padding or did not fit."""


class FromHost:
    """A `BatchFunction`. Of a list, it leaves out a message that is longer than a chunk, which goes alone."""

    def __init__(self, step: Step, pipeline: Pipeline) -> None:
        self.stage, self._step, self._pipeline = RowStage(step), step, pipeline
        self._block = step.spec.algorithm.block_size

    def __call__(self, batch: Batch) -> list[int]:
        sources, step = batch.sources, self._step
        if type(sources) is list:
            sizes = np.fromiter(map(len, sources), np.int64)
        else:
            sizes = np.full(len(sources), sources.shape[1])
        ends = (
            padded_size(sizes, self._block) if batch.padded and not step.decrypt else step.result_size(sizes)
        )

        limits = Limits(step.spec, batch.padded)
        accepted = [size for size in np.unique(sizes).tolist() if limits.accepts(size, b"", step.decrypt)]
        are_short = np.maximum(sizes, ends) <= self._pipeline.capacity
        can_be_long = type(sources) is not list and type(batch.targets) is not list and not batch.padded
        can_be_long = can_be_long and (ends == batch.targets.shape[1]).all()
        fits = np.isin(sizes, accepted) & (are_short | can_be_long)
        chosen, left_out = np.flatnonzero(fits), np.flatnonzero(~fits).tolist()
        if not len(chosen):
            return left_out
        with device.current():
            if type(sources) is list:
                wrong_tags, unfit = self._run_list(batch, chosen, sizes[chosen], ends[chosen])
            elif are_short.all():
                wrong_tags, unfit = self._run_array(batch, int(ends[0]))
            else:
                wrong_tags = long_rows.run(
                    self.stage, self._pipeline, sources, batch.targets, batch.ivs, batch.aads
                )
                unfit = []
        return sorted({*left_out, *unfit, *wrong_tags}) if left_out or unfit else WrongTags(wrong_tags)

    def _run_array(self, batch: Batch, width: int) -> _Failed:
        """Rows of one length, whose results have `width` bytes until their padding is removed."""
        sources, targets, count = batch.sources, batch.targets, len(batch.sources)
        unpads = batch.padded and self._step.decrypt
        is_direct = type(targets) is not list and targets.shape[1] == width and not unpads
        results = targets if is_direct else np.empty((count, width), np.uint8)

        given, made = (Rows(NOWHERE, count, size, size) for size in (sources.shape[1], width))
        job = self._begin(given, made, batch.ivs, batch.aads)
        at_once = self._pipeline.capacity // max(given.width, width, 1)

        def chunk_from(first: int) -> Chunk:
            stop = first + at_once
            run = functools.partial(_run_chunk, job, given.part(first, stop), made.part(first, stop), first)
            return Chunk(sources[first:stop], results[first:stop], run)

        self._pipeline.through(range(0, count, at_once), chunk_from, sources, results)
        if is_direct:
            return job.finish(), []
        starts = width * np.arange(count)
        unfit = self._hand_over(batch, np.arange(count), results.reshape(-1), starts, np.full(count, width))
        return job.finish(), unfit

    def _run_list(self, batch: Batch, chosen: Array, sizes: Array, ends: Array) -> _Failed:
        """The chosen messages are packed with room for their results, which then replace them."""
        edges = aligned_edges(np.maximum(sizes, ends))
        memory = packed(_chosen_of(batch.sources, chosen), edges)
        given, made = Rows.ragged(NOWHERE, edges[:-1], sizes), Rows.ragged(NOWHERE, edges[:-1], ends)
        job = self._begin(given, made, _chosen_of(batch.ivs, chosen), _chosen_of(batch.aads, chosen))

        def chunk_of(span: tuple[int, int]) -> Chunk:
            first, stop = span
            starts, content = edges[first:stop] - edges[first], memory[edges[first] : edges[stop]]
            sources, targets = (Rows.ragged(NOWHERE, starts, each[first:stop]) for each in (sizes, ends))
            return Chunk(content, content, functools.partial(_run_chunk, job, sources, targets, first))

        self._pipeline.through(_chunks_of(edges, self._pipeline.capacity), chunk_of, memory, memory)
        return chosen[job.finish()].tolist(), self._hand_over(batch, chosen, memory, edges[:-1], ends)

    def _begin(self, sources: Rows, targets: Rows, ivs: Column | None, aads: Column | None) -> Job:
        job = Job(self.stage, own_queue(), self.stage.bodies(sources, targets)[1], ivs, aads)
        start(job.begin())
        own_queue().stream.synchronize()  # The pipeline has streams of its own.
        return job

    def _hand_over(
        self, batch: Batch, chosen: Array, results: Array, starts: Array, sizes: Array
    ) -> list[int]:
        """Copy the results to their targets. Returns the positions that had bad padding or did not fit."""
        targets, is_good = batch.targets, np.full(len(chosen), True)
        if batch.padded and self._step.decrypt:
            paddings = padding_lengths(results[(starts + sizes)[:, None] + np.arange(-self._block, 0)])
            sizes, is_good = sizes - paddings, paddings > 0
        if type(targets) is list:
            for position, first, size in zip(chosen.tolist(), starts.tolist(), sizes.tolist(), strict=True):
                targets[position] = results[first : first + size].tobytes()
        elif (is_good := is_good & (sizes == targets.shape[1])).any():
            from_each_byte = np.lib.stride_tricks.sliding_window_view(results, targets.shape[1])
            targets[chosen[is_good]] = from_each_byte[starts[is_good]]
        return chosen[~is_good].tolist()


def _run_chunk(
    job: Job, sources: Rows, targets: Rows, first: int, source: Memory, target: Memory, queue: Queue
) -> None:
    start(job.whole_rows(queue, sources._replace(memory=source), targets._replace(memory=target), first))


def _chosen_of(column: Column | None, chosen: Array) -> Column:
    if column is None or len(chosen) == len(column):
        return column
    return [column[position] for position in chosen] if type(column) is list else column[chosen]


def _chunks_of(edges: Array, chunk_size: int) -> Sequence[tuple[int, int]]:
    """The first message of each chunk, and the one after its last."""
    firsts = [0]
    while firsts[-1] < len(edges) - 1:
        firsts.append(int(np.searchsorted(edges, edges[firsts[-1]] + chunk_size, side="right")) - 1)
    return list(itertools.pairwise(firsts))
