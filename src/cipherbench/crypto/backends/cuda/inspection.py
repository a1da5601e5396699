"""Finding out whether the GPU can be used, by launching a test kernel on it."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple

import numba

from cipherbench.crypto.backends.cuda import faults
from cipherbench.crypto.kernels.cuda.instructions import OLDEST_GPU
from cipherbench.errors import BackendUnavailable


def simulated() -> bool:
    """Whether Numba's simulator stands in for the GPU. Its results are right, but it is very slow."""
    return bool(numba.config.ENABLE_CUDASIM)


class Inspection(NamedTuple):
    obstacle: str | None
    """Why the GPU cannot be used and what to do about it, or None if it can be used."""
    facts: Mapping[str, str] = {}
    is_exclusive: bool = False

    def require(self) -> None:
        """Raise `BackendUnavailable` if the GPU cannot be used."""
        if self.obstacle:
            raise BackendUnavailable(f"numba-cuda cannot run here: {self.obstacle}")


@functools.cache
def leaving_gpu_free() -> Inspection:
    """Inspect the GPU without keeping other processes from using it.

    A GPU in exclusive-process mode belongs to the first process that uses it, for as long as that lives. Such
    a GPU is inspected by a new process, which then ends.
    """
    if simulated() or faults.missing_software():
        return in_this_process()
    try:
        from cipherbench.crypto.backends.cuda import device

        if device.is_exclusive() and not device.is_open():
            return _in_a_new_process()
    except Exception as error:  # Numba and its bindings have errors of their own.
        return Inspection(faults.explain(error))
    return in_this_process()


def _in_a_new_process() -> Inspection:
    # The current folder comes last, so that a file there cannot pose as a library.
    search_path = sorted(
        map(str, sys.path), key=lambda entry: os.path.realpath(entry) == os.path.realpath(".")
    )
    code = (
        f"import json, sys; sys.path[:] = {search_path!a}; from {__name__} import in_this_process; "
        "print(); print(json.dumps(in_this_process()))"
    )
    finished = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, check=False)
    if finished.returncode:
        return Inspection(f"the process that tried the GPU ended with status {finished.returncode}.")
    return Inspection(*json.loads(finished.stdout.splitlines()[-1]))


@functools.cache
def in_this_process() -> Inspection:
    """Inspect the GPU, and keep it. Only a launch shows that the compiler, driver and GPU work together."""
    if not simulated() and (missing := faults.missing_software()):
        return Inspection(missing)
    try:
        from cipherbench.crypto.backends.cuda import device, ghash_choice
        from cipherbench.crypto.backends.cuda.kernel_only import probe

        gpu = device.gpu()
        if not simulated() and gpu.compute_capability < OLDEST_GPU:
            return Inspection(
                f"the {gpu.name} has compute capability {_dotted(gpu.compute_capability)}. "
                f"Use a GPU of {_dotted(OLDEST_GPU)} or later."
            )
        if not probe():
            return Inspection("a test kernel gave a wrong result. Check the GPU and its driver.")
        ghash = ghash_choice.description()
    except BackendUnavailable as error:
        return Inspection(str(error))
    except Exception as error:  # Numba, its bindings and the compiler's libraries have errors of their own.
        return Inspection(faults.explain(error))
    if simulated():
        return Inspection(None, {"gpu": "simulator", "gcm": ghash})
    facts = {
        "gpu": gpu.name,
        "compute capability": _dotted(gpu.compute_capability),
        "memory": f"{gpu.memory / 2**30:.1f} GiB",
        "driver": f"CUDA {_dotted(gpu.driver_version)}",
        "gcm": ghash,
    }
    return Inspection(None, facts, device.is_exclusive())


def _dotted(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))
