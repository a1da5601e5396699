"""`bench --plugin`: a reader's script that adds ciphers, back ends or libraries.

A plugin never runs in the command's own process, so nothing that it prints, patches or breaks can reach the
results. It runs as `python plugin.py` would run it: first in a process that reports what it added, and then
in each measuring process that needs its Python functions. Those are made again and not pickled, because a
pickle cannot hold a ctypes library, and forgets whatever the script did to the modules that it imports.
"""

import dataclasses
import functools
import os
import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cipherbench.errors import VerificationError
from cipherbench.measure import worker
from cipherbench.measure.own import adding, fingerprint, installed
from cipherbench.measure.own.implementation import Implementation, Origin


class _Script(NamedTuple):
    name: str
    """As it was typed."""
    path: Path
    source: bytes
    """Read once, so that every process runs the same text."""


_finished_scripts: list[types.ModuleType] = []
"""As at the end of a script, their global variables must live until the process ends."""


@contextmanager
def loaded(paths: Sequence[Path]) -> Iterator[None]:
    """Within this, the command has the plugins' back ends and environment variables."""
    if not paths:
        yield
        return
    scripts = tuple(_Script(str(path), path.absolute(), path.read_bytes()) for path in paths)
    environment = dict(os.environ)
    # The first process waits for us, since it may own a temporary folder into which it built a library.
    with closing(worker.iterate(functools.partial(_first_run, scripts), show_printed=True)) as steps:
        try:
            added, their_environment = next(steps)
        except worker.Crash as crash:
            names = " or ".join(script.name for script in scripts)
            raise ChildProcessError(f"{names} ended its process, with status {crash.status}.") from None
        implementations = [Implementation(**fields) for fields in added]
        try:
            _set_environment(their_environment)
            for each in implementations:
                installed.install(each)
            yield
        finally:
            installed.remove(lambda each: each in implementations)
            _set_environment(environment)


def _set_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _first_run(scripts: tuple[_Script, ...]) -> Iterator[tuple[list[dict[str, Any]], dict[str, str]]]:
    """The fields of each implementation, since unpickling one whole would run the scripts in the command."""
    passed = _run_all(scripts, passed_before=())
    files = fingerprint.of_values([script.source for script in scripts], fingerprint.of_loaded_files())
    added = []
    for each in installed.IMPLEMENTATIONS:
        if not each.is_library:
            make_again = functools.partial(_made_again, scripts, passed, each.backend, each.specs[0].name)
            origin = Origin(make_again, each.description(), files + each.edition)
            each = dataclasses.replace(each, origin=origin)
        added.append(each.__getstate__())
    yield added, dict(os.environ)


def _made_again(
    scripts: tuple[_Script, ...], passed: tuple[bool, ...], backend: str, cipher: str
) -> Implementation:
    for each in _run_again(scripts, passed):
        if (each.backend, each.specs[0].name) == (backend, cipher):
            return each
    raise ValueError(f"A plugin must add the same each time it runs, and now left out {cipher} on {backend}.")


@functools.cache
def _run_again(scripts: tuple[_Script, ...], passed: tuple[bool, ...]) -> list[Implementation]:
    """In a measuring process, whose own back ends are left as they were."""
    installed_before = list(installed.IMPLEMENTATIONS)
    adding.remove_own()
    _run_all(scripts, passed)
    added = list(installed.IMPLEMENTATIONS)
    adding.remove_own()
    for each in installed_before:
        installed.install(each)
    return added


def _run_all(scripts: tuple[_Script, ...], passed_before: Sequence[bool]) -> tuple[bool, ...]:
    worker.run_exit_handlers_at_the_end()
    loaded_before = fingerprint.readers_modules() | {"__main__"}
    with adding.recording_checks(passed_before) as passed:
        for script in scripts:
            # Two plugins may each have a module of their own under one name, such as an old and a new one.
            for name in fingerprint.readers_modules() - loaded_before:
                _finished_scripts.append(sys.modules.pop(name))
            _run(script)
    return tuple(passed)


def _run(script: _Script) -> None:
    module = types.ModuleType("__main__")
    module.__file__ = str(script.path)
    _finished_scripts.extend([sys.modules["__main__"], module])
    sys.modules["__main__"], sys.argv = module, [script.name]
    sys.path.insert(0, str(script.path.resolve().parent))
    with chdir(Path.cwd()):  # If it changes the folder, the command's relative paths must keep their meaning.
        try:
            exec(compile(script.source, script.path, "exec", dont_inherit=True), vars(module))
        except VerificationError:
            raise
        except SystemExit as stop:
            if stop.code not in (None, 0):
                raise _mistake(script, stop) from None
        except Exception as error:
            raise _mistake(script, error) from None
        sys.path[:] = [str(Path(each).absolute()) if Path(each).exists() else each for each in sys.path]


def _mistake(script: _Script, error: BaseException) -> ValueError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(script.path)]
    place = f"{script.name}, line {lines[-1]}" if lines else script.name
    return ValueError(f"In {place}: {type(error).__name__}: {error}")
