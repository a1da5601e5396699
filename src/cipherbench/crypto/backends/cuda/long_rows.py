"""Messages from the host that may be longer than a chunk: the long rows of a batch, or one with a tag."""

import functools
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import Column, Prepared, Step
from cipherbench.crypto.backends.cuda import arrays, device, rows_on_gpu
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.pipeline import Chunk, Pipeline
from cipherbench.crypto.backends.cuda.row_layout import NOWHERE, Rows
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, own_queue, start
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.kernels.words import Array


def run(
    stage: RowStage,
    pipeline: Pipeline,
    sources: Array,
    targets: Array,
    ivs: Column | None,
    aads: Column | None,
) -> list[int]:
    """Take each row through the pipeline, a chunk at a time, and return the positions of the wrong tags.

    The rows need no padding. This belongs inside `with device.current():`.
    """
    queue, count, size = own_queue(), len(sources), min(sources.shape[1], targets.shape[1])
    job = Job(stage, queue, Rows(NOWHERE, count, size, 0), ivs, aads)
    start(job.begin())
    queue.stream.synchronize()  # The pipeline has streams of its own.
    chunks_in_a_row = -(-size // pipeline.chunk_size)

    def chunk_at(number: int) -> Chunk:
        row, in_the_row = divmod(number, chunks_in_a_row)
        offset = in_the_row * pipeline.chunk_size
        part = slice(offset, min(offset + pipeline.chunk_size, size))
        return Chunk(sources[row, part], targets[row, part], functools.partial(_run_chunk, job, row, offset))

    pipeline.through(range(count * chunks_in_a_row), chunk_at, sources, targets)
    if stage.tag_size and stage.step.decrypt:
        start(job.end(queue, Rows.before_tags(queue.send("tags", sources[:, size:]), stage.tag_size)))
    elif stage.tag_size:
        tags = queue.buffer("tags", count * stage.tag_size)
        start(job.end(queue, Rows.before_tags(tags, stage.tag_size)))
        targets[:, size:] = np.frombuffer(arrays.read(tags), np.uint8).reshape(count, -1)
    return job.finish()


def _run_chunk(job: Job, row: int, offset: int, source: Memory, target: Memory, queue: Queue) -> None:
    start(job.body(queue, Rows.one(source), Rows.one(target), row, offset))


class WithTag(Prepared):
    """One message is a batch of one row. It is decrypted and hashed in one pass, which a wrong tag undoes."""

    def __init__(self, step: Step, pipeline: Pipeline) -> None:
        super().__init__(step)
        self._stage, self._pipeline = RowStage(step), pipeline

    def run(self, source: Any, target: Any, iv: bytes, aad: Any) -> bool:
        """If the message is `Memory`, then `aad` may be too."""
        aads = Rows.one(aad) if isinstance(aad, Memory) else _as_row(aad or b"")
        with device.current():
            if isinstance(source, Memory):
                return not rows_on_gpu.run(self._stage, Rows.one(source), Rows.one(target), [iv], aads)
            sources, targets = _as_row(source), _as_row(target)
            if not run(self._stage, self._pipeline, sources, targets, [iv], aads):
                return True
            if targets.ctypes.data == sources.ctypes.data:  # Decrypting again gives the ciphertext back.
                run(self._stage, self._pipeline, sources, targets, [iv], None)
            return False


def _as_row(buffer: Any) -> Array:
    return np.frombuffer(buffer, np.uint8)[np.newaxis]
