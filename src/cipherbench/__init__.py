"""Verified ciphers and honest timing, for reproducible research on the speed of symmetric encryption."""

from typing import TYPE_CHECKING

from cipherbench.crypto.backends.registry import backends, ciphers
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import BackendUnavailable, DecryptionError, VerificationError
from cipherbench.lazy_exports import lazy_exports

# These bring NumPy, pandas, SciPy or Matplotlib, which would swamp a memory reading. They load on first use.
if TYPE_CHECKING:
    from cipherbench.measure.benchmark import benchmark
    from cipherbench.measure.case import Timer
    from cipherbench.measure.csv_tables.sample_files import read_samples, write_samples
    from cipherbench.measure.files.discovery import list_files
    from cipherbench.measure.mixes import mix
    from cipherbench.measure.own.adding import (
        add_authenticated_cipher,
        add_backend,
        add_block_cipher,
        add_library,
        add_stream_cipher,
        remove_own,
    )
    from cipherbench.measure.plots.standard import plot_memory, plot_ranking, plot_setup, plot_speed
    from cipherbench.measure.statistics.costs import costs
    from cipherbench.measure.statistics.paired import compare_backends
    from cipherbench.measure.statistics.ranking import rank
    from cipherbench.measure.statistics.regression import compare_runs
    from cipherbench.measure.statistics.speedup import compare
    from cipherbench.measure.statistics.summary import summarize
    from cipherbench.measure.timing import Reading
    from cipherbench.measure.trial import Trial

__version__ = "0.3.0"
__all__ = [
    "BackendUnavailable",
    "Cipher",
    "DecryptionError",
    "Reading",
    "Timer",
    "Trial",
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
    "compare_backends",
    "compare_runs",
    "costs",
    "list_files",
    "mix",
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
__getattr__, __dir__ = lazy_exports(__name__)
