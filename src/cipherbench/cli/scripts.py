"""Running a user's script inside this process, just as `python script.py` would run it."""

import sys
import traceback
import types
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from cipherbench.errors import VerificationError
from cipherbench.measure.own import loaded_files

_kept_alive: list[types.ModuleType] = []
"""Modules that were taken out of `sys.modules`. Their global variables must live until the process ends."""


class Script(NamedTuple):
    name: str
    """The path as the user typed it."""
    path: Path
    source: bytes
    """It is read once, so that every process runs the same text."""

    @classmethod
    def read(cls, path: Path) -> "Script":
        return cls(str(path), path.absolute(), path.read_bytes())


def run_all(scripts: Sequence[Script]) -> None:
    """Run the scripts in turn. This replaces `__main__` for good, so call it only in a worker process."""
    loaded_before = loaded_files.loaded_module_names() | {"__main__"}
    for script in scripts:
        # Two scripts may each have a module of the same name, such as an old and a new version of it.
        for name in loaded_files.loaded_module_names() - loaded_before:
            _kept_alive.append(sys.modules.pop(name))
        _run(script)


def _run(script: Script) -> None:
    module = types.ModuleType("__main__")
    module.__file__ = str(script.path)
    _kept_alive.extend([sys.modules["__main__"], module])
    sys.modules["__main__"] = module
    sys.argv = [script.name]
    sys.path.insert(0, str(script.path.resolve().parent))

    # The script may change the current folder, but the command's relative paths must keep their meaning.
    with chdir(Path.cwd()):
        _execute(script, module)
        # So must any relative folder that the script has added to the search path.
        sys.path[:] = [str(Path(entry).absolute()) if Path(entry).exists() else entry for entry in sys.path]


def _execute(script: Script, module: types.ModuleType) -> None:
    try:
        exec(compile(script.source, script.path, "exec", dont_inherit=True), vars(module))
    except VerificationError:
        raise  # A wrong result has an exit status of its own.
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise _error_with_line(script, stop) from None
    except Exception as error:
        raise _error_with_line(script, error) from None


def _error_with_line(script: Script, error: BaseException) -> ValueError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(script.path)]
    place = f"{script.name}, line {lines[-1]}" if lines else script.name
    return ValueError(f"In {place}: {type(error).__name__}: {error}")
