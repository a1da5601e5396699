"""Choosing the method of GHASH for this GPU. `kernels/cuda/gcm.py` describes the three."""

import functools
import os

from cipherbench.crypto.backends.cuda import arrays, assembler, device
from cipherbench.crypto.kernels.cuda import gcm, probes, row_library
from cipherbench.crypto.kernels.cuda.memory import LANES, VECTOR_SIZE
from cipherbench.errors import BackendUnavailable

VARIABLE = "CIPHERBENCH_GHASH"
PROBE = "probe_clmad"

_QUICK_CLMAD = {(8, 0), (9, 0), (10, 0), (10, 3)}
"""The cards for data centres. On the others the instruction is reported to be sixteen times as slow."""
_OLDEST_CLMAD, _OLDEST_DRIVER = (8, 0), (13, 0)
_AES_KEY_WORDS = 44, 52, 60
_FACTORS = 0xFEDCBA9876543211, 1 << 63 | 1 << 7
_PRODUCT = _FACTORS[0] << 63 ^ _FACTORS[0] << 7


@functools.cache
def method() -> str:
    """The one that `CIPHERBENCH_GHASH` names, or else the fastest that can run."""
    if not (asked := os.environ.get(VARIABLE)):
        quick_clmad = device.gpu().compute_capability in _QUICK_CLMAD
        candidates = [each for each in gcm.METHODS if each != gcm.CLMAD or quick_clmad]
        return next(each for each in candidates if obstacle(each) is None)
    if asked not in gcm.METHODS:
        raise BackendUnavailable(f"{VARIABLE} must be one of {', '.join(gcm.METHODS)}; got {asked!r}.")
    if reason := obstacle(asked):
        raise BackendUnavailable(f"{VARIABLE} asks for {asked}, but {reason}.")
    return asked


def description() -> str:
    """The method in words. If the card has a faster one that cannot run, this says why not."""
    chosen = method()
    if os.environ.get(VARIABLE) or chosen == gcm.CLMAD or device.gpu().compute_capability not in _QUICK_CLMAD:
        return f"GHASH by {chosen}"
    return f"GHASH by {chosen}, and not by {gcm.CLMAD}, since {obstacle(gcm.CLMAD)}"


@functools.cache
def obstacle(name: str) -> str | None:
    """Why a method cannot run on this GPU, or None if it can."""
    gpu = device.gpu()
    if name == gcm.TABLES:
        needed = row_library.aes_gcm(name, False, gpu.shared_bytes).message.shared_bytes
        return None if needed <= gpu.shared_bytes else "the GPU has too little shared memory"
    return _clmad_obstacle(gpu) if name == gcm.CLMAD else None


def _clmad_obstacle(gpu: device.Gpu) -> str | None:
    if gpu.compute_capability < _OLDEST_CLMAD:
        return "the GPU lacks that instruction"
    if gpu.driver_version < _OLDEST_DRIVER:
        return "the driver is older than CUDA 13"
    if not _are_all_assembled(gpu) and not assembler.ptxas():
        return assembler.NO_ASSEMBLER
    try:
        return None if _multiply(*_FACTORS) == _PRODUCT else "a test kernel gave a wrong product"
    except Exception as error:  # A driver may refuse the code of a newer assembler, in its own way.
        return f"a test kernel failed ({' '.join(str(error).split())})"


def _are_all_assembled(gpu: device.Gpu) -> bool:
    """Whether the folder has the test kernel, and GCM in both directions and at each length of key."""
    directions = [row_library.aes_gcm(gcm.CLMAD, decrypt, gpu.shared_bytes) for decrypt in (False, True)]
    names = [each.message.name_for(words) for each in directions for words in _AES_KEY_WORDS]
    return all(assembler.path_of(name, gpu.compute_capability).exists() for name in [PROBE, *names])


def _multiply(a: int, b: int) -> int:
    with device.current():
        on_gpu = arrays.scratch(VECTOR_SIZE)
        arrays.write(on_gpu, (b << 64 | a).to_bytes(VECTOR_SIZE, "little"))
        kernel = device.Kernel(probes.multiplying(), LANES, 0, assembled_as=PROBE)
        kernel.bind(arrays.own_stream(), 1, on_gpu)()
        return int.from_bytes(arrays.read(on_gpu), "little")
