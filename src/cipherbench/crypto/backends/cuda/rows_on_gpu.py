"""Taking rows that are on the GPU through a stage. This all belongs inside `with device.current():`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cipherbench.crypto.backends.cuda import arrays
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, copy, own_queue, start
from cipherbench.crypto.backends.cuda.rows import NO_ROWS, Rows, part_of
from cipherbench.crypto.kernels.words import Array
from cipherbench.crypto.padding import padding_lengths

ROWS_AT_ONCE = 1 << 16
"""A job has at most so many messages, so that their records and IVs take a fixed amount of memory."""


def run(stage: RowStage, sources: Rows, targets: Rows, ivs: Any, aads: Any) -> list[int]:
    """Fill the targets, which may overlap any input, and return the positions of the wrong tags.

    If there is one, every input is as it was and the targets hold no plaintext. Without a tag, the kernel
    pads or cuts each row to the size of its target. `ivs` and `aads` are as for a `Job`.
    """
    others = [each for each in (ivs, aads) if isinstance(each, Rows)]
    in_place = targets.lie_on(sources)
    try:
        if any(map(targets.may_overlap, others if in_place else [sources, *others])):
            results = Rows.allocate(targets.number, targets.sizes)
            if not (wrong := run(stage, sources, results, ivs, aads)):
                copy(results, targets, own_queue())
            return wrong

        wrong = []
        for first, job, some_sources, some_targets in _jobs(stage, sources, targets, ivs, aads):
            start(job.begin() + job.whole_rows(own_queue(), some_sources, some_targets))
            wrong += [first + position for position in job.wrong_tags()]
        if wrong and in_place:  # The same keystream turns the plaintext back into the ciphertext.
            for _, job, _, some_targets in _jobs(stage, sources, targets, ivs, None):
                start(job.begin() + job.body(own_queue(), some_targets, some_targets))
        elif wrong:
            copy(NO_ROWS, targets, own_queue())
        return wrong
    finally:
        own_queue().stream.synchronize()


def _jobs(
    stage: RowStage, sources: Rows, targets: Rows, ivs: Any, aads: Any
) -> Iterator[tuple[int, Job, Rows, Rows]]:
    """Each job, with the position of its first message and its share of the rows."""
    for first in range(0, sources.number, ROWS_AT_ONCE):
        some = [part_of(each, first, first + ROWS_AT_ONCE) for each in (sources, targets, ivs, aads)]
        some_sources, some_targets, some_ivs, some_aads = some
        _, messages = stage.bodies(some_sources, some_targets)
        job = Job(stage, own_queue(), messages, some_ivs, some_aads)
        yield first, job, some_sources, some_targets
        own_queue().stream.synchronize()  # The job may own memory that its kernels read.


def read_padding_lengths(stage: RowStage, ciphertexts: Rows) -> Array:
    """The length of each ciphertext's padding, or 0 if it is bad. Only the last blocks reach the host."""
    block, found = stage.step.spec.algorithm.block_size, [np.zeros(0, int)]
    for first in range(0, ciphertexts.number, ROWS_AT_ONCE):
        last_blocks = ciphertexts.part(first, first + ROWS_AT_ONCE).last(block)
        memory = own_queue().buffer("last blocks", last_blocks.total)
        run(stage, last_blocks, Rows(memory, last_blocks.number, block, block), None, None)
        found.append(padding_lengths(np.frombuffer(arrays.read(memory), np.uint8).reshape(-1, block)))
    return np.concatenate(found)
