"""Benchmarks of AES in C#, Visual Basic, Java and the `openssl` command, beside the back ends of Python.

`Chain` encrypts blocks in memory, each from the one before. `FileRun` encrypts a file. Pass either to
`Study.run`.
"""

from typing import TYPE_CHECKING

from cipherbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from cipherbench.runtimes.aes_job import CIPHER
    from cipherbench.runtimes.chains import BLOCK, Chain, Way
    from cipherbench.runtimes.file_job import COPY, NO_CIPHER, WHOLE_PROCESS, FileRun
    from cipherbench.runtimes.program import LANGUAGES, RUNTIMES

__all__ = [
    "BLOCK",
    "CIPHER",
    "COPY",
    "LANGUAGES",
    "NO_CIPHER",
    "RUNTIMES",
    "WHOLE_PROCESS",
    "Chain",
    "FileRun",
    "Way",
]
__getattr__, __dir__ = lazy_exports(__name__)
