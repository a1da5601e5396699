"""The round functions of `numba-scalar` on an NVIDIA GPU.

This module loads on any machine. Whatever needs `numba.cuda` is imported only once a driver has been found.
"""

import functools
import json
import operator
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numba

from cipherbench.crypto.backends.batch import Many
from cipherbench.crypto.backends.cuda import faults
from cipherbench.crypto.backends.protocol import Step, Traits, Transform
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.cuda.instructions import OLDEST_GPU
from cipherbench.errors import BackendUnavailable

if TYPE_CHECKING:
    from cipherbench.crypto.backends.cuda.on_card import Resident
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

TRAITS = Traits(on_gpu=True)
SLOTS = 4
CHUNK_SIZE = 4 << 20
EXCLUSIVE = "exclusive process"
"""The compute mode, common on clusters, in which a card serves one process at a time."""

_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6", "chacha20")
_one_pipeline = threading.Lock()


def offers(spec: Spec) -> bool:
    return spec.mode.seekable and spec.algorithm.family in _FAMILIES


def in_parts(spec: Spec) -> bool:
    return True


def check() -> None:
    """On a card that serves one process at a time, this leaves the card free."""
    _require(_inspection())


def describe() -> dict[str, str]:
    check()
    return dict(_inspection().facts)


def prepare(steps: Sequence[Step]) -> Transform:
    """The transform also takes a source and a target that are both `device.Memory`, and may overlap."""
    _require(_inspection_here())
    from cipherbench.crypto.backends.cuda.stage import Stage

    with _one_pipeline:
        pipeline = _pipeline()
    return functools.partial(pipeline.run, [Stage(step) for step in steps])


def prepare_many(step: Step) -> Many:
    _require(_inspection_here())
    from cipherbench.crypto.backends.cuda.many import RowStage

    return RowStage(step, CHUNK_SIZE)


def wait_for_card() -> None:
    """Wait until all work that is queued on the card has ended.

    Managed and mapped arrays are buffers on the host that the card writes too, so whoever reads or writes one
    must call this first. A slice of one no longer names its stream, which is why this waits for every stream.
    """
    from cipherbench.crypto.backends.cuda import device

    with device.current():
        device.wait_for(None)


def simulated() -> bool:
    """Whether Numba's simulator stands in for the card. Its results are right and its times mean nothing."""
    return bool(numba.config.ENABLE_CUDASIM)


def staging_bytes() -> int:
    """The device memory that the pipeline holds. It holds as much pinned host memory."""
    return SLOTS * CHUNK_SIZE


def resident(steps: Sequence[Step], source: memoryview, ivs: Sequence[bytes]) -> "Resident":
    """Put a whole message on the card, with room for its result, or raise `MemoryError`."""
    _require(_inspection_here())
    from cipherbench.crypto.backends.cuda.on_card import Resident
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
    _require(_inspection_here())
    from cipherbench.crypto.backends.cuda import on_card

    return on_card.chained(step, block, operator.index(count))


@functools.cache
def _pipeline() -> "Pipeline":
    from cipherbench.crypto.backends.cuda.pipeline import Pipeline

    return Pipeline(SLOTS, CHUNK_SIZE)


class _Inspection(NamedTuple):
    obstacle: str | None
    """Why the card cannot be used, and the cure."""
    facts: Mapping[str, str] = {}


def _require(inspection: _Inspection) -> None:
    if inspection.obstacle:
        raise BackendUnavailable(f"numba-cuda cannot run here: {inspection.obstacle}")


@functools.cache
def _inspection() -> _Inspection:
    """A card in exclusive-process mode belongs to the first process that uses it, for as long as that lives.

    Such a card is inspected by a process that then ends, so that the measuring processes can have it.
    """
    if simulated() or faults.missing_software():
        return _inspection_here()
    try:
        from cipherbench.crypto.backends.cuda import device

        if device.is_exclusive() and not device.is_open():
            return _inspection_in_a_new_process()
    except Exception as error:  # Numba and its bindings each have their own kinds.
        return _Inspection(faults.explain(error))
    return _inspection_here()


def _inspection_in_a_new_process() -> _Inspection:
    # The current folder comes last, so that a file there cannot pose as a library.
    search_path = sorted(
        map(str, sys.path), key=lambda entry: os.path.realpath(entry) == os.path.realpath(".")
    )
    code = (
        f"import json, sys; sys.path[:] = {search_path!a}; from {__name__} import _inspection_here; "
        "print(); print(json.dumps(_inspection_here()))"
    )
    finished = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, check=False)
    if finished.returncode:
        return _Inspection(f"the process that tried the GPU ended with status {finished.returncode}.")
    return _Inspection(*json.loads(finished.stdout.splitlines()[-1]))


@functools.cache
def _inspection_here() -> _Inspection:
    """Only a launch shows that compiler, driver and card work together."""
    if not simulated() and (missing := faults.missing_software()):
        return _Inspection(missing)
    try:
        from cipherbench.crypto.backends.cuda import device
        from cipherbench.crypto.backends.cuda.on_card import probe

        card = device.card()
        if not simulated() and card.compute_capability < OLDEST_GPU:
            return _Inspection(
                f"the {card.name} has compute capability {_dotted(card.compute_capability)}. "
                f"Use a card of {_dotted(OLDEST_GPU)} or later."
            )
        if not probe():
            return _Inspection("a test kernel gave a wrong result. Check the card and its driver.")
    except Exception as error:  # Numba, its bindings and the compiler's libraries each have their own kinds.
        return _Inspection(faults.explain(error))
    if simulated():
        return _Inspection(None, {"gpu": "simulator"})
    facts = {
        "gpu": card.name,
        "compute capability": _dotted(card.compute_capability),
        "memory": f"{card.memory / 2**30:.1f} GiB",
        "driver": f"CUDA {_dotted(card.driver_version)}",
        "device buffers": f"{staging_bytes() / 2**20:g} MiB",
    }
    if device.is_exclusive():
        facts["compute mode"] = EXCLUSIVE
    return _Inspection(None, facts)


def _dotted(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))
