"""Runs a notebook's function in a new process, for a reading that the notebook's own memory would spoil."""

from collections.abc import Callable
from typing import TypeVar

from cipherbench.crypto.buffers import Buffer
from cipherbench.measure import worker

Result = TypeVar("Result")


def call_in_fresh_process(function: Callable[..., Result], data: Buffer | None = None) -> Result:
    """Return `function()`, or `function(data)`, as computed by a new Python process.

    The function is pickled together with every global variable that it names. The process holds one copy of
    `data`, and passes it as a memoryview. If the process fails, this raises `ChildProcessError`.
    """
    return worker.call(function, data)
