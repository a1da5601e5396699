"""The back end `numba-cuda`: the round functions of `numba-scalar` on an NVIDIA GPU.

This module loads on any machine. The others need `numba.cuda`, and are imported once a driver has been found:

    inspection.py    whether the GPU can be used, with `faults.py` to explain why not (both load anywhere)
    batch.py         many messages from the host
    long_rows.py     those that are longer than a chunk, and one message of a cipher with a tag
    rows_on_gpu.py   many messages that are already on the GPU
    kernel_only.py   running kernels with no transfer to or from the host
    pipeline.py      chunks on their way from the host and back, and one message without a tag
    stage.py         a key schedule and the launches for one message without a tag
    row_stage.py     the same for a batch or a message with a tag, with `row_layout.py` and `teams.py`
    ghash_choice.py  which method GCM uses on this GPU, with `assembler.py` for the newest one
    arrays.py        other libraries' arrays on the GPU
    device.py        memory, streams and compilation
"""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cipherbench.crypto.backends.contract import (
    Backend,
    BatchFunction,
    Cascade,
    Column,
    Prepared,
    Step,
    Traits,
)
from cipherbench.crypto.backends.cuda import inspection
from cipherbench.crypto.backends.cuda.inspection import simulated as simulated
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import AEAD, Spec

if TYPE_CHECKING:
    from cipherbench.crypto.backends.cuda.kernel_only import Resident
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

SLOTS = 4
CHUNK_SIZE = 4 << 20
"""A message on the host goes to the GPU in chunks of this size, of which `SLOTS` are under way at once."""
ROOM_FOR_TAGS = 64
"""A slot has so many bytes more, so that one, two or four messages that fill a chunk still fit with tags."""
EXCLUSIVE = "exclusive process"
"""The compute mode, common on clusters, in which a GPU serves one process at a time."""

_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6", "chacha20")
_AUTHENTICATED = (("aes", "gcm"), ("chacha20_poly1305", AEAD))


class NumbaCuda(Backend):
    """What it prepares also takes a source and a target that are both `device.Memory`, and may overlap."""

    TRAITS = Traits(on_gpu=True, batches=True, restores_after_wrong_tag=True, worth_copying=0)

    def offers(self, spec: Spec) -> bool:
        if spec.mode.tag_size:
            return (spec.algorithm.family, spec.mode.name) in _AUTHENTICATED
        return spec.mode.seekable and spec.algorithm.family in _FAMILIES

    def check(self) -> None:
        inspection.leaving_gpu_free().require()

    def describe(self) -> dict[str, str]:
        found = inspection.leaving_gpu_free()
        found.require()
        facts = dict(found.facts)
        if not simulated():
            facts["device buffers"] = f"{staging_bytes() / 2**20:.0f} MiB"
        if found.is_exclusive:
            facts["compute mode"] = EXCLUSIVE
        return facts

    def version(self, spec: Spec) -> str | None:
        """Each sample of GCM records which method of GHASH ran."""
        if spec.mode.name != "gcm":
            return None
        return self.describe()["gcm"].partition(",")[0]

    def prepare(self, step: Step) -> Prepared:
        if not step.spec.mode.tag_size:
            return _OneStep(step, self.prepare_cascade([step]))
        pipeline = _ready_pipeline()
        from cipherbench.crypto.backends.cuda.long_rows import WithTag

        return WithTag(step, pipeline)

    def prepare_cascade(self, steps: Sequence[Step]) -> Cascade:
        pipeline = _ready_pipeline()
        from cipherbench.crypto.backends.cuda.stage import Stage

        return functools.partial(pipeline.run, [Stage(step) for step in steps])

    def prepare_batch(self, step: Step) -> BatchFunction:
        pipeline = _ready_pipeline()
        from cipherbench.crypto.backends.cuda.batch import FromHost

        return FromHost(step, pipeline)


class _OneStep(Prepared):
    def __init__(self, step: Step, cascade: Cascade) -> None:
        super().__init__(step)
        self._cascade = cascade

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        self._cascade(source, target, [iv])
        return True


def wait_for_gpu() -> None:
    """Wait until all work that is queued on the GPU has ended.

    Managed and mapped arrays are buffers on the host that the GPU writes too, so whoever reads or writes one
    must call this first. A slice of one no longer names its stream, which is why this waits for every stream.
    """
    from cipherbench.crypto.backends.cuda import device

    with device.current():
        device.wait_for(None)


def staging_bytes() -> int:
    """The GPU memory that the pipeline holds. It holds as much pinned memory on the host.

    A batch whose results differ in length from its messages takes as much again on the GPU.
    """
    return SLOTS * (CHUNK_SIZE + ROOM_FOR_TAGS)


def resident(steps: Sequence[Step], source: memoryview, ivs: Sequence[bytes]) -> "Resident":
    """Put a message for seekable steps on the GPU, with room for its result, or raise `MemoryError`."""
    inspection.in_this_process().require()
    from cipherbench.crypto.backends.cuda import kernel_only
    from cipherbench.crypto.backends.cuda.stage import Stage

    return kernel_only.one_message([Stage(step) for step in steps], source, ivs)


def resident_rows(
    step: Step, messages: Column, ivs: Column | None, aads: Column | None, ghash_method: str | None = None
) -> "Resident":
    """The same for an array with a message in each row, which needs no padding. The step may have a tag."""
    inspection.in_this_process().require()
    from cipherbench.crypto.backends.cuda import kernel_only
    from cipherbench.crypto.backends.cuda.row_stage import RowStage

    return kernel_only.rows(RowStage(step, ghash_method), messages, ivs, aads)


def chained(step: Step, block: bytes, count: int) -> bytes:
    """Take an AES block through ECB `count` times, each output the next input, in one kernel launch."""
    if step.spec.algorithm.family != "aes" or step.spec.mode.name != "ecb":
        raise ValueError(f"Only AES in ECB can be chained on the GPU; got {step.spec.name}.")
    if len(step.key) != step.spec.algorithm.key_size or len(block) != 16 or count < 0:
        raise ValueError(
            f"A chain of {step.spec.name} takes a key of {step.spec.algorithm.key_size} bytes, a block of 16 "
            f"and a count of 0 or more; got {len(step.key)}, {len(block)} and {count}."
        )
    inspection.in_this_process().require()
    from cipherbench.crypto.backends.cuda import kernel_only

    return kernel_only.chained(step, block, operator.index(count))


def _ready_pipeline() -> "Pipeline":
    """The one pipeline. This raises `BackendUnavailable` before anything imports `numba.cuda`."""
    inspection.in_this_process().require()
    from cipherbench.crypto.backends.cuda import device

    with device.current():
        return _pipeline()


@functools.cache
def _pipeline() -> "Pipeline":
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

    return Pipeline(SLOTS, CHUNK_SIZE, CHUNK_SIZE + ROOM_FOR_TAGS)
