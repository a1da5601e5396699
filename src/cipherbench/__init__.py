"""Verified ciphers and honest timing, for reproducible research on the speed of symmetric encryption."""

import importlib
from typing import TYPE_CHECKING, Any

from cipherbench.adapters import backends, ciphers
from cipherbench.cipher import Cipher
from cipherbench.errors import BackendUnavailable, DecryptionError, VerificationError

if TYPE_CHECKING:
    from cipherbench.measure.request import benchmark
    from cipherbench.measure.tables import compare, summarize

__version__ = "0.1.0"
__all__ = [
    "BackendUnavailable",
    "Cipher",
    "DecryptionError",
    "VerificationError",
    "backends",
    "benchmark",
    "ciphers",
    "compare",
    "summarize",
]

# These bring pandas and SciPy, which would swamp a memory reading, so they load on first use.
_LAZY = {"benchmark": "request", "compare": "tables", "summarize": "tables"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.measure.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
