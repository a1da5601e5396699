"""Where notices and progress bars are written. It is in this layer because compiling a kernel gives one.

They go to standard error, which leaves standard output to results. A notebook's cell is the exception, since
JupyterLab paints standard error red, as if something had failed. There they go to standard output, on which
a progress bar redraws its line just as well, with no widget.
"""

import sys
from typing import TextIO

_always_on_standard_error = False


def stream() -> TextIO:
    """Return the stream to which a notice is written now."""
    return sys.stdout if shown_in_a_cell() else sys.stderr


def shown_in_a_cell() -> bool:
    """Whether notices are among a cell's ordinary output. They are not while either stream is redirected."""
    iostream = sys.modules.get("ipykernel.iostream")
    if iostream is None or _always_on_standard_error:
        return False
    return isinstance(sys.stdout, iostream.OutStream) and isinstance(sys.stderr, iostream.OutStream)


def keep_on_standard_error() -> None:
    """Use standard error in a notebook too, for a program that runs one and must tell them from results."""
    global _always_on_standard_error
    _always_on_standard_error = True
