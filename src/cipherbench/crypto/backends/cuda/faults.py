"""Explaining why the GPU cannot be used, and what to do about it."""

import ctypes
import importlib.util
import sys
from importlib import metadata

from packaging.specifiers import SpecifierSet

SUPPORTED = {"numpy": "<2.5", "numba-cuda": ">=0.30,<0.31", "cuda-core": ">=0.7,<1.3"}
"""The versions that the extra `cuda` declares. Nothing enforces them where the package runs from source."""
DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

_INSTALL = (
    'In a clone of cipherbench, run: pip install ".[cuda]", or ".[cuda13]" beside packages for CUDA 13.'
)
_GET_A_GPU = "Use a machine with an NVIDIA GPU and its driver; on Colab, change the runtime type to a GPU."
_UPDATE_DRIVER = "The driver is too old for the installed CUDA compiler. Update the NVIDIA driver."
_CHECK_GPU = "The driver refused a call. Check that nvidia-smi lists a GPU."
_ADVICE = {
    "NO_DEVICE": f"The driver sees no GPU. Check CUDA_VISIBLE_DEVICES. {_GET_A_GPU}",
    "STUB_LIBRARY": _GET_A_GPU,
    "UNSUPPORTED_PTX_VERSION": _UPDATE_DRIVER,
    "INSUFFICIENT_DRIVER": _UPDATE_DRIVER,
    "INVALID_IMAGE": _UPDATE_DRIVER,
    "NO_BINARY_FOR_GPU": _UPDATE_DRIVER,
    "SYSTEM_DRIVER_MISMATCH": "The driver was updated while it was loaded. Restart the machine.",
    "OUT_OF_MEMORY": "The GPU's memory is full. Stop other programs that use it, and start Python again.",
    "DEVICE_UNAVAILABLE": (
        "The GPU serves one process at a time, and another has it: nvidia-smi says which. "
        "If that is your own Python, start it again, and do this before it uses the GPU for anything else."
    ),
    "NUMBA_DISABLE_CUDA": "Unset NUMBA_DISABLE_CUDA.",
    "CUDA_ERROR_": _CHECK_GPU,
    # cuda-core 0.7 drops the driver's own error.
    "NULL context": f"{_CHECK_GPU} If it serves one process at a time, another may have it.",
}
"""Advice by the text of the error, since the CUDA packages share no error types. The first match wins."""


def missing_software() -> str | None:
    """Which of the driver and numba-cuda is missing, if any. This avoids the slow import of `numba.cuda`."""
    has_package = importlib.util.find_spec("numba_cuda") is not None
    try:
        ctypes.CDLL(DRIVER_LIBRARY)
    except OSError:
        also = "" if has_package else f" The numba-cuda package is missing too. {_INSTALL}"
        return f"there is no NVIDIA driver ({DRIVER_LIBRARY} did not load). {_GET_A_GPU}{also}"
    return None if has_package else f"the numba-cuda package is not installed. {_INSTALL}"


def explain(error: Exception) -> str:
    """The likely cause of an error that a test kernel raised, and what to do about it."""
    if isinstance(error, MemoryError):
        return _ADVICE["OUT_OF_MEMORY"]
    said = f"{type(error).__name__}: {' '.join(str(error).split())}"
    for sign, advice in _ADVICE.items():
        if sign in said:
            return f"a test kernel failed ({said}). {advice}"
    misfits = _unsupported_versions()
    cause = f"it needs {'; '.join(misfits)}" if misfits else "the CUDA packages cannot build a test kernel"
    return f"{cause} ({said}). {_INSTALL}"


def _unsupported_versions() -> list[str]:
    misfits = []
    for name, bounds in SUPPORTED.items():
        installed = next(iter(metadata.distributions(name=name)), None)
        if installed and not SpecifierSet(bounds).contains(installed.version, prereleases=True):
            misfits.append(f"{name}{bounds}, and {installed.version} is installed")
    return misfits
