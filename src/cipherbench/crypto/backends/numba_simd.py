"""The fastest code that the processor allows: AES instructions, bitslicing, vector lanes, interleaving."""

import functools
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.backends.batch import Batch, Column, Many
from cipherbench.crypto.backends.chain import chain
from cipherbench.crypto.backends.protocol import Opener, Sealer, Step, Stream, Traits, Transform, Whole
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import AEAD, GCM, XTS, Spec
from cipherbench.crypto.kernels.compiler import Kernel, address_of, target
from cipherbench.crypto.kernels.simd import jobs, library, many, shortcut
from cipherbench.crypto.kernels.simd.instructions import HAS_AES
from cipherbench.crypto.kernels.words import Array

TRAITS = Traits(kernels=True, on_vectors=library.FAMILIES)
JOBS_AT_ONCE = 4096


def offers(spec: Spec) -> bool:
    if spec.mode.name == GCM.name or spec.mode.name == AEAD:
        return library.SEALING.get(_family(spec), False)
    if spec.mode.name == XTS.name:
        return HAS_AES
    return spec.algorithm.family in library.FAMILIES and (spec.mode.seekable or spec.mode.name == "cbc")


def in_parts(spec: Spec) -> bool:
    return spec.mode.in_parts and not spec.mode.tag_size


def check() -> None:
    """Every processor has a code path, if only a slow one. `describe` says which."""


def describe() -> dict[str, str]:
    return {"compiled for": target()[1], **{family: library.technique(family) for family in library.FAMILIES}}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(lambda step: functools.partial(_kernel(step), _round_keys(step)), steps)


def prepare_stream(step: Step) -> Opener:
    kernel, round_keys = _kernel(step), _round_keys(step)

    def start(iv: bytes, aad: memoryview | None) -> Stream:
        state = bytearray(iv)
        return Stream(lambda source, target: kernel(round_keys, source, target, state))

    return start


def prepare_whole(step: Step) -> Whole:
    return functools.partial(_whole, _round_keys(step), _kernel(step))


def _whole(round_keys: Array, kernel: Any, body: Buffer, target: Any, iv: bytes, tail: Buffer) -> bytes:
    state, result = bytearray(iv), bytearray(len(tail))
    if body:
        kernel(round_keys, body, target, state)
    if tail:
        kernel(round_keys, tail, result, state)
    return bytes(result)


def prepare_sealer(step: Step) -> Sealer:
    return functools.partial(_seal, _round_keys(step), functools.partial(jobs.seal_one(), *_addresses(step)))


def _seal(round_keys: Array, seal: Any, source: Buffer, target: Any, iv: bytes, aad: Any) -> Buffer | None:
    return target if seal(round_keys, source, target, iv, aad or b"") else None


def shortcut_to(prepared: Any, step: Step, longest: int) -> Callable[..., int]:
    """`shortcut(data, iv, aad, out)` takes a caller's own objects, and gives the result's length or -1.

    It shares the round keys of the step's transform, whole or sealer, and is for a message without padding
    of at most `longest` bytes. Where it gives no result, `data` is as it was.
    """
    (iv_size, shortest, most, unit, growth), _ = _lengths(step, False)
    lengths = iv_size, shortest, min(most, longest), unit, growth, step.spec.mode.counter_size
    settings = struct.pack("12q", *_addresses(step), *lengths, *shortcut.PYTHON_OBJECTS)
    return functools.partial(shortcut.take(), settings, prepared.args[0], None)


def _addresses(step: Step) -> tuple[int, int]:
    """Of the step's kernel and, if it has a tag, of the one that encrypts."""
    if step.spec.mode.tag_size:
        return address_of(_sealing(step)), address_of(_sealing(step._replace(decrypt=False)))
    return address_of(_kernel(step)), 0


def prepare_many(step: Step) -> Many:
    run, fill = _runner_of_jobs(step), jobs.filler()

    def take_all(batch: Batch) -> list[int]:
        count, listed = len(batch.sources), isinstance(batch.targets, list)
        columns = tuple(_located(column, count) for column in batch[:4])
        if not (listed or batch.targets.flags.writeable):
            raise ValueError("The targets of a batch must be writable.")
        lengths, padding = _lengths(step, batch.padded)
        may_fail = step.decrypt and (padding or step.spec.mode.tag_size)
        table, failed = np.empty(min(count, JOBS_AT_ONCE), jobs.JOB), []
        for first in range(0, count, JOBS_AT_ONCE):
            given = min(count - first, JOBS_AT_ONCE)
            fitting = table[: fill(table[:given], columns, first, lengths, padding)]
            run(fitting)
            if len(fitting) == given and not may_fail:
                continue
            results, positions = fitting["result"], fitting["position"]
            right = results != jobs.FAILED if listed else results == batch.targets.shape[1]
            if np.count_nonzero(right) < given:
                failed += np.setdiff1d(np.arange(first, first + given), positions[right]).tolist()
            if listed and padding and step.decrypt:
                for position, size in zip(positions[right].tolist(), results[right].tolist(), strict=True):
                    batch.targets[position] = batch.targets[position][:size]
        return failed

    return take_all


def _located(column: Column, count: int) -> jobs.Column:
    """Compiled code trusts these addresses, so what it cannot check is checked here."""
    if column is None:
        return 0, 0, 0
    if len(column) != count:
        raise ValueError(f"Each column of this batch must have {count} items; got {len(column)}.")
    if isinstance(column, list):
        return id(column), 0, jobs.LISTED
    if column.ndim != 2 or column.itemsize != 1 or (column.strides[1] != 1 and column[:1].size > 1):
        raise ValueError("An array in a batch must have contiguous rows of bytes.")
    return column.ctypes.data, column.strides[0], column.shape[1]


def _lengths(step: Step, padded: bool) -> tuple[jobs.Lengths, int]:
    mode, block = step.spec.mode, step.spec.algorithm.block_size
    padding = block if padded and mode.whole_blocks else 0
    growth, unit = padding + mode.tag_size, block if mode.whole_blocks else 1
    if step.decrypt:
        return (
            step.spec.iv_size,
            mode.shortest + growth,
            min(mode.longest + mode.tag_size, sys.maxsize),
            unit,
            -growth,
        ), padding
    return (step.spec.iv_size, mode.shortest, mode.longest, 1 if padding else unit, growth), padding


def _runner_of_jobs(step: Step) -> Callable[[Array], None]:
    algorithm, mode, round_keys = step.spec.algorithm, step.spec.mode, _round_keys(step)
    if mode.tag_size:
        return functools.partial(_sealing(step), round_keys)
    alone = address_of(_kernel(step))
    if mode.name not in many.MODES:
        loop = many.kernel(None)
        return lambda table: loop(round_keys, table, (alone, 0, 0, 0))
    family, key_size, block = algorithm.family, algorithm.key_size, algorithm.block_size
    chained = mode.name == "cbc" and not step.decrypt
    inlined = (chained or mode.name == "ctr") and family == "aes" and HAS_AES
    loop = many.kernel(mode.name, step.decrypt and mode.name == "cbc", block, key_size * inlined)
    ecb = address_of(library.kernel(family, key_size, "ecb", step.decrypt))
    plan = functools.partial(many.plan, library.batch_size(family, key_size), block, chained)
    return lambda table: loop(round_keys, table, (alone, ecb, *plan(len(table))))


def _family(spec: Spec) -> str:
    return "gcm" if spec.mode.name == GCM.name else spec.algorithm.family


def _round_keys(step: Step) -> Array:
    schedule, half = library.schedule(_family(step.spec)), len(step.key) // 2
    if step.spec.mode.name == XTS.name:
        return np.concatenate([schedule(step.key[:half], step.decrypt), schedule(step.key[half:], False)])
    return schedule(step.key, step.decrypt)


def _kernel(step: Step) -> Kernel:
    return library.kernel(_family(step.spec), step.spec.algorithm.key_size, step.spec.mode.name, step.decrypt)


def _sealing(step: Step) -> jobs.Sealing:
    return library.sealing(_family(step.spec), step.spec.algorithm.key_size, step.decrypt)
