"""Why the GPU cannot be used, and the cure. The fault lies with the card, its driver or the packages."""

import ctypes
import importlib.util
import sys
from importlib import metadata

from packaging.specifiers import SpecifierSet

SUPPORTED = {"numpy": "<2.5", "numba-cuda": ">=0.30,<0.31", "cuda-core": ">=0.7,<1.3"}
"""As the extra `cuda` declares them, which a host that runs the sources has never been held to."""
DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

_INSTALL = (
    'In a clone of cipherbench, run: pip install ".[cuda]", or ".[cuda13]" beside packages for CUDA 13.'
)
_GET_A_CARD = "Use a machine with an NVIDIA GPU and its driver; on Colab, change the runtime type to a GPU."
_UPDATE_DRIVER = "The driver is too old for the installed CUDA compiler. Update the NVIDIA driver."
_CHECK_CARD = "The driver refused a call. Check that nvidia-smi lists a card."
_CURES = {
    "NO_DEVICE": f"The driver sees no card. Check CUDA_VISIBLE_DEVICES. {_GET_A_CARD}",
    "STUB_LIBRARY": _GET_A_CARD,
    "UNSUPPORTED_PTX_VERSION": _UPDATE_DRIVER,
    "INSUFFICIENT_DRIVER": _UPDATE_DRIVER,
    "INVALID_IMAGE": _UPDATE_DRIVER,
    "NO_BINARY_FOR_GPU": _UPDATE_DRIVER,
    "SYSTEM_DRIVER_MISMATCH": "The driver was updated while it was loaded. Restart the machine.",
    "OUT_OF_MEMORY": "The card's memory is full. Stop other programs that use it, and start Python again.",
    "DEVICE_UNAVAILABLE": (
        "The card serves one process at a time, and another has it: nvidia-smi says which. "
        "If that is your own Python, start it again, and measure before it uses the GPU for anything else."
    ),
    "NUMBA_DISABLE_CUDA": "Unset NUMBA_DISABLE_CUDA.",
    "CUDA_ERROR_": _CHECK_CARD,
    # cuda-core 0.7 drops the driver's own error.
    "NULL context": f"{_CHECK_CARD} If it serves one process at a time, another may have it.",
}
"""By what the error says. The first that fits is taken."""


def missing_software() -> str | None:
    """Both are looked for without importing `numba.cuda`, which is slow."""
    has_package = importlib.util.find_spec("numba_cuda") is not None
    try:
        ctypes.CDLL(DRIVER_LIBRARY)
    except OSError:
        also = "" if has_package else f" The numba-cuda package is missing too. {_INSTALL}"
        return f"there is no NVIDIA driver ({DRIVER_LIBRARY} did not load). {_GET_A_CARD}{also}"
    return None if has_package else f"the numba-cuda package is not installed. {_INSTALL}"


def explain(error: Exception) -> str:
    """An error that came of running a test kernel."""
    if isinstance(error, MemoryError):
        return _CURES["OUT_OF_MEMORY"]
    said = f"{type(error).__name__}: {' '.join(str(error).split())}"
    if cure := next((cure for sign, cure in _CURES.items() if sign in said), None):
        return f"a test kernel failed ({said}). {cure}"
    misfits = [
        f"{name}{bounds}, and {installed.version} is installed"
        for name, bounds in SUPPORTED.items()
        if (installed := next(iter(metadata.distributions(name=name)), None))
        and not SpecifierSet(bounds).contains(installed.version, prereleases=True)
    ]
    cause = f"it needs {'; '.join(misfits)}" if misfits else "the CUDA packages cannot build a test kernel"
    return f"{cause} ({said}). {_INSTALL}"
