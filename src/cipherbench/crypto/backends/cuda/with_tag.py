"""One message of a cipher that has a tag, from the host in chunks or already on the GPU."""

import functools
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import Prepared, Step
from cipherbench.crypto.backends.cuda import arrays, device, rows_on_gpu
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.pipeline import Pipeline
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, own_queue, start
from cipherbench.crypto.backends.cuda.rows import NOWHERE, Rows
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.kernels.words import Array


class WithTag(Prepared):
    """It decrypts and hashes in one pass, and so must undo its work after a wrong tag."""

    def __init__(self, step: Step, pipeline: Pipeline) -> None:
        super().__init__(step)
        self._stage, self._pipeline = RowStage(step), pipeline

    def run(self, source: Any, target: Any, iv: bytes, aad: Any) -> bool:
        """If the message is `Memory`, then `aad` may be too."""
        aads = Rows.one(aad) if isinstance(aad, Memory) else _as_row(aad or b"")
        with device.current():
            if isinstance(source, Memory):
                return not rows_on_gpu.run(self._stage, Rows.one(source), Rows.one(target), [iv], aads)
            try:
                return self._from_host(_as_row(source)[0], _as_row(target)[0], iv, aads)
            finally:
                own_queue().stream.synchronize()

    def _from_host(self, source: Array, target: Array, iv: bytes, aads: Array) -> bool:
        queue, size = own_queue(), min(len(source), len(target))
        job = Job(self._stage, queue, Rows(NOWHERE, 1, size, 0), [iv], aads)
        start(job.begin())
        queue.stream.synchronize()  # The pipeline has streams of its own.
        run_chunk = functools.partial(_run_chunk, job)
        self._pipeline.in_chunks(source[:size], target[:size], run_chunk)

        if not self.step.decrypt:
            tag = queue.buffer("tag", self._stage.tag_size)
            start(job.end(queue, Rows(tag, 1, 0, 0)))
            target[size:] = np.frombuffer(arrays.read(tag), np.uint8)
            return True
        start(job.end(queue, Rows(queue.send("tag", source[size:]), 1, 0, 0)))
        if not job.wrong_tags():
            return True
        if target.ctypes.data == source.ctypes.data:  # The same keystream turns it back into the ciphertext.
            self._pipeline.in_chunks(target, target, run_chunk)
        return False


def _run_chunk(job: Job, offset: int, source: Memory, target: Memory, queue: Queue) -> None:
    start(job.body(queue, Rows.one(source), Rows.one(target), offset=offset))


def _as_row(buffer: Any) -> Array:
    return np.frombuffer(buffer, np.uint8)[np.newaxis]
