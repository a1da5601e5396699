"""Taking rows that are on the GPU through a stage. This all belongs inside `with device.current():`."""

from typing import Any

import numpy as np

from cipherbench.crypto.backends.cuda import arrays
from cipherbench.crypto.backends.cuda.row_layout import NO_ROWS, Rows, some_of
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, copy, own_queue, start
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
        if not any(map(targets.overlaps, others if in_place else [sources, *others])):
            return _run_or_undo(stage, sources, targets, ivs, aads, in_place)
        results = Rows.allocate(targets.number, targets.sizes)
        if not (wrong := _run_or_undo(stage, sources, results, ivs, aads, in_place=False)):
            copy(results, targets, own_queue())
        return wrong
    finally:
        own_queue().stream.synchronize()


def _run_or_undo(
    stage: RowStage, sources: Rows, targets: Rows, ivs: Any, aads: Any, in_place: bool
) -> list[int]:
    """After a wrong tag or any error, this wipes targets that are apart and restores those in place."""
    wrong: list[int] = []
    started: list[int] = []
    has_ended = False
    try:
        for first in range(0, sources.number, ROWS_AT_ONCE):
            wrong += _run_job(stage, sources, targets, ivs, aads, first, started)
        has_ended = True
    finally:
        if (wrong or not has_ended) and not in_place:
            copy(NO_ROWS, targets, own_queue())
        elif (wrong or not has_ended) and stage.tag_size:
            _, results = stage.bodies(sources, targets)
            for first in started:
                _apply_keystream(
                    stage, *(some_of(each, first, first + ROWS_AT_ONCE) for each in (results, ivs))
                )
    return wrong


def _run_job(
    stage: RowStage, sources: Rows, targets: Rows, ivs: Any, aads: Any, first: int, started: list[int]
) -> list[int]:
    """Run the job whose first message is `first`, and add that to `started` once its targets will change."""
    sources, targets, ivs, aads = (
        some_of(each, first, first + ROWS_AT_ONCE) for each in (sources, targets, ivs, aads)
    )
    job = Job(stage, own_queue(), stage.bodies(sources, targets)[1], ivs, aads)
    start(job.begin())
    start(job.whole_rows(own_queue(), sources, targets))
    started.append(first)
    return [first + position for position in job.finish()]


def _apply_keystream(stage: RowStage, rows: Rows, ivs: Any) -> None:
    """In both ciphers that have a tag, the keystream that made a result also turns it back into its input."""
    job = Job(stage, own_queue(), rows, ivs, None)
    start(job.begin() + job.body(own_queue(), rows, rows))


def read_padding_lengths(stage: RowStage, ciphertexts: Rows) -> Array:
    """The length of each ciphertext's padding, or 0 if it is bad. Only the last blocks reach the host."""
    block, found = stage.step.spec.algorithm.block_size, [np.zeros(0, int)]
    for first in range(0, ciphertexts.number, ROWS_AT_ONCE):
        last_blocks = ciphertexts.part(first, first + ROWS_AT_ONCE).last(block)
        memory = own_queue().buffer("last blocks", last_blocks.total)
        run(stage, last_blocks, Rows(memory, last_blocks.number, block, block), None, None)
        found.append(padding_lengths(np.frombuffer(arrays.read(memory), np.uint8).reshape(-1, block)))
    return np.concatenate(found)
