"""Verified ciphers and honest timing, for reproducible research on the speed of symmetric encryption."""

import importlib
from typing import TYPE_CHECKING, Any

from cipherbench.crypto.backends.registry import backends, ciphers
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import BackendUnavailable, DecryptionError, VerificationError

if TYPE_CHECKING:
    from cipherbench.measure.benchmark import benchmark
    from cipherbench.measure.csv_tables import read_samples, write_samples
    from cipherbench.measure.discovery import list_files
    from cipherbench.measure.own.adding import (
        add_authenticated_cipher,
        add_backend,
        add_block_cipher,
        add_library,
        add_stream_cipher,
        remove_own,
    )
    from cipherbench.measure.plots.standard import plot_memory, plot_ranking, plot_setup, plot_speed
    from cipherbench.measure.statistics.ranking import rank
    from cipherbench.measure.statistics.regression import compare_runs
    from cipherbench.measure.statistics.samples import compare, summarize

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
    "add_authenticated_cipher": "measure.own.adding",
    "add_backend": "measure.own.adding",
    "add_block_cipher": "measure.own.adding",
    "add_library": "measure.own.adding",
    "add_stream_cipher": "measure.own.adding",
    "benchmark": "measure.benchmark",
    "compare": "measure.statistics.samples",
    "compare_runs": "measure.statistics.regression",
    "list_files": "measure.discovery",
    "plot_memory": "measure.plots.standard",
    "plot_ranking": "measure.plots.standard",
    "plot_setup": "measure.plots.standard",
    "plot_speed": "measure.plots.standard",
    "rank": "measure.statistics.ranking",
    "read_samples": "measure.csv_tables",
    "remove_own": "measure.own.adding",
    "summarize": "measure.statistics.samples",
    "write_samples": "measure.csv_tables",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
