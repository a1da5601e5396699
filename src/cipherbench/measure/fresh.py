"""Running a function in a new Python process, which holds nothing but what the function needs."""

import mmap
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any

from cipherbench.buffers import Buffer, byte_view


def python_command(function: Callable[..., None], *literals: Any) -> list[str]:
    """Calls a function in a new process, which finds the modules that this one has, and a reader's too."""
    name, call = function.__name__, f"{function.__name__}(*{literals!a})"
    code = f"import sys; sys.path[:] = {_search_path()!a}; from {function.__module__} import {name}; {call}"
    return [sys.executable, "-P", "-c", code]


def _search_path() -> list[str]:
    """Ours, with the current folder last, so that a file there cannot pose as a library.

    If this process has itself taken a library from there, such as a build of one, both must run that.
    """
    ours = [entry for entry in sys.path if isinstance(entry, str)]
    here = [entry for entry in ours if os.path.realpath(entry) == os.path.realpath(".")]
    others = [entry for entry in ours if entry not in here]
    for name, module in list(sys.modules.items()):
        local = "." not in name and PathFinder.find_spec(name, here)
        taken = local and local.origin and local.origin == getattr(module, "__file__", None)
        if taken and PathFinder.find_spec(name, others):
            return ours
    return others + here


def in_fresh_process(function: Callable[..., Any], data: Buffer, *args: Any) -> Any:
    """What `function(data, *args)` returns. `data` arrives as a flat view, and is copied only once."""
    import cloudpickle  # Unlike pickle, it can send a function that was defined in a notebook.

    payload: Any = byte_view(data, "data")
    request = cloudpickle.dumps((function, len(payload), args))
    pipe = subprocess.PIPE
    with subprocess.Popen(python_command(_serve), stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            process.stdin.write(request)  # type: ignore[union-attr]
            answer, printed = process.communicate(payload)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        last_lines = "\n".join(printed.decode(errors="replace").splitlines()[-12:])
        raise ChildProcessError(
            f"{function.__name__} failed, with status {process.returncode}:\n{last_lines}"
        )
    return pickle.loads(answer)


def resident_pages(size: int) -> memoryview:
    """Memory straight from the operating system, with every page touched."""
    pages = memoryview(mmap.mmap(-1, max(size, 1)))[: max(size, 0)]
    for offset in range(0, size, mmap.PAGESIZE):
        pages[offset] = 1
    return pages


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the answer.
        function, size, args = pickle.load(sys.stdin.buffer)
        data = resident_pages(size)
        sys.stdin.buffer.readinto(data)  # type: ignore[union-attr]
        pickle.dump(function(data, *args), answer)
