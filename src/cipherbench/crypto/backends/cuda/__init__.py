"""The back end `numba-cuda`: the round functions of `numba-scalar` on an NVIDIA GPU.

This module loads on any machine. The others need `numba.cuda`, and are imported once a driver has been found:

    inspection.py    whether the GPU can be used, with `faults.py` to explain why not (both load anywhere)
    pipeline.py      one message, from the host or already on the GPU
    batch.py         many messages
    kernel_only.py   running kernels with no transfer to or from the host
    stage.py         a key schedule and the kernel launches for it
    arrays.py        other libraries' arrays on the GPU
    device.py        memory, streams and compilation
"""

import functools
import operator
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cipherbench.crypto.backends.contract import Backend, BatchFunction, Cascade, Prepared, Step, Traits
from cipherbench.crypto.backends.cuda import inspection
from cipherbench.crypto.backends.cuda.inspection import simulated as simulated
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec

if TYPE_CHECKING:
    from cipherbench.crypto.backends.cuda.kernel_only import Resident
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

SLOTS = 4
CHUNK_SIZE = 4 << 20
"""A message on the host goes to the GPU in chunks of this size, of which `SLOTS` are under way at once."""
EXCLUSIVE = "exclusive process"
"""The compute mode, common on clusters, in which a GPU serves one process at a time."""

_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6", "chacha20")
_pipeline_lock = threading.Lock()


class NumbaCuda(Backend):
    """What it prepares also takes a source and a target that are both `device.Memory`, and may overlap."""

    TRAITS = Traits(on_gpu=True, batches=True, worth_copying=0)

    def offers(self, spec: Spec) -> bool:
        return spec.mode.seekable and spec.algorithm.family in _FAMILIES

    def check(self) -> None:
        inspection.leaving_gpu_free().require()

    def describe(self) -> dict[str, str]:
        found = inspection.leaving_gpu_free()
        found.require()
        facts = dict(found.facts)
        if not simulated():
            facts["device buffers"] = f"{staging_bytes() / 2**20:g} MiB"
        if found.is_exclusive:
            facts["compute mode"] = EXCLUSIVE
        return facts

    def prepare(self, step: Step) -> Prepared:
        return _OneStep(step, self.prepare_cascade([step]))

    def prepare_cascade(self, steps: Sequence[Step]) -> Cascade:
        inspection.in_this_process().require()
        from cipherbench.crypto.backends.cuda.stage import Stage

        with _pipeline_lock:
            pipeline = _pipeline()
        return functools.partial(pipeline.run, [Stage(step) for step in steps])

    def prepare_batch(self, step: Step) -> BatchFunction:
        inspection.in_this_process().require()
        from cipherbench.crypto.backends.cuda.batch import BatchKernel

        return BatchKernel(step, CHUNK_SIZE)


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
    """The GPU memory that the pipeline holds. It holds as much pinned memory on the host."""
    return SLOTS * CHUNK_SIZE


def resident(steps: Sequence[Step], source: memoryview, ivs: Sequence[bytes]) -> "Resident":
    """Put a whole message on the GPU, with room for its result, or raise `MemoryError`."""
    inspection.in_this_process().require()
    from cipherbench.crypto.backends.cuda.kernel_only import Resident
    from cipherbench.crypto.backends.cuda.stage import Stage

    return Resident([Stage(step) for step in steps], source, ivs)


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


@functools.cache
def _pipeline() -> "Pipeline":
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

    return Pipeline(SLOTS, CHUNK_SIZE)
