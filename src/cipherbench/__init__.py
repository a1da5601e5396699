"""Verified ciphers and honest timing, for reproducible research on the speed of symmetric encryption."""

import importlib
from typing import TYPE_CHECKING, Any

from cipherbench.adapters import backends, ciphers
from cipherbench.cipher import Cipher
from cipherbench.errors import BackendUnavailable, DecryptionError, VerificationError

if TYPE_CHECKING:
    from cipherbench.measure.benchmark import benchmark
    from cipherbench.measure.folders import list_files
    from cipherbench.own import (
        add_authenticated_cipher,
        add_backend,
        add_block_cipher,
        add_library,
        add_stream_cipher,
        remove_own,
    )
    from cipherbench.plots.standard import plot_memory, plot_ranking, plot_setup, plot_speed
    from cipherbench.results.csv_files import read_samples, write_samples
    from cipherbench.results.ranking import rank
    from cipherbench.results.regression import compare_runs
    from cipherbench.results.samples import compare, summarize

__version__ = "0.2.0"
__all__ = [
    "BackendUnavailable",
    "Cipher",
    "DecryptionError",
    "VerificationError",
    "add_authenticated_cipher",
    "add_backend",
    "add_block_cipher",
    "add_library",
    "add_stream_cipher",
    "backends",
    "benchmark",
    "ciphers",
    "compare",
    "compare_runs",
    "list_files",
    "plot_memory",
    "plot_ranking",
    "plot_setup",
    "plot_speed",
    "rank",
    "read_samples",
    "remove_own",
    "summarize",
    "write_samples",
]

# These bring NumPy, pandas, SciPy or Matplotlib, which would swamp a memory reading, so they load late.
_LAZY = {
    "add_authenticated_cipher": "own",
    "add_backend": "own",
    "add_block_cipher": "own",
    "add_library": "own",
    "add_stream_cipher": "own",
    "benchmark": "measure.benchmark",
    "compare": "results.samples",
    "compare_runs": "results.regression",
    "list_files": "measure.folders",
    "plot_memory": "plots.standard",
    "plot_ranking": "plots.standard",
    "plot_setup": "plots.standard",
    "plot_speed": "plots.standard",
    "rank": "results.ranking",
    "read_samples": "results.csv_files",
    "remove_own": "own",
    "summarize": "results.samples",
    "write_samples": "results.csv_files",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
