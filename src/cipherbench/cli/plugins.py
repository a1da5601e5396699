"""`bench --plugin`: a user's script that adds ciphers, back ends or libraries.

A plugin never runs in the command's own process, so nothing that it prints, patches or breaks can reach the
results. It first runs in a worker process that checks and reports what it added. It then runs again in each
worker process that needs its Python functions. Pickling those would not do: a pickle cannot hold a ctypes
library, and loses whatever the script did to the modules that it imports.
"""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cipherbench.cli.scripts import Script, run_all
from cipherbench.measure import worker
from cipherbench.measure.own import adding, admission, fingerprint, installed
from cipherbench.measure.own.implementation import Implementation, Origin

_Scripts = tuple[Script, ...]
_Outcomes = tuple[bool, ...]
"""Whether each of the scripts' attempts to add something passed its checks."""


class _FirstRun(NamedTuple):
    """What the plugins' first run reports to the command."""

    implementations: list[dict[str, Any]]
    """Only the fields of each. Unpickling an `Implementation` itself would run the scripts in the command."""
    environment: dict[str, str]


@contextmanager
def loaded(paths: Sequence[Path]) -> Iterator[None]:
    """Give this process the plugins' back ends and environment variables, until the block ends."""
    if not paths:
        yield
        return
    scripts = tuple(Script.read(path) for path in paths)
    own_environment = dict(os.environ)
    # The worker stays alive meanwhile, since it may own a temporary folder into which it built a library.
    with closing(worker.iterate(functools.partial(_run_first, scripts), show_printed=True)) as replies:
        try:
            first_run = next(replies)
        except worker.Crash as crash:
            names = " or ".join(script.name for script in scripts)
            raise ChildProcessError(f"{names} ended its process, with status {crash.status}.") from None
        added = [Implementation(**fields) for fields in first_run.implementations]
        try:
            _set_environment(first_run.environment)
            for implementation in added:
                installed.install(implementation)
            yield
        finally:
            installed.remove(lambda each: each in added)
            _set_environment(own_environment)


def _set_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _run_first(scripts: _Scripts) -> Iterator[_FirstRun]:
    """Run the plugins with all checks, and replace their Python functions by the way to make them again."""
    outcomes = _run(scripts, earlier=())
    digest = fingerprint.of_values([script.source for script in scripts], fingerprint.of_loaded_files())
    added = []
    for each in installed.IMPLEMENTATIONS:
        if not each.is_library:
            make_again = functools.partial(_make_again, scripts, outcomes, each.backend, each.specs[0].name)
            origin = Origin(make_again, each.description(), version=digest + each.edition)
            each = dataclasses.replace(each, origin=origin)
        added.append(each.__getstate__())
    yield _FirstRun(added, dict(os.environ))


def _make_again(scripts: _Scripts, outcomes: _Outcomes, backend: str, cipher: str) -> Implementation:
    for each in _run_again(scripts, outcomes):
        if each.backend == backend and each.specs[0].name == cipher:
            return each
    raise ValueError(
        f"A plugin must add the same things each time it runs, but it now left out {cipher} on {backend}."
    )


@functools.cache
def _run_again(scripts: _Scripts, outcomes: _Outcomes) -> list[Implementation]:
    """Return what the plugins add in this worker process, and leave its installed back ends as they were."""
    installed_before = list(installed.IMPLEMENTATIONS)
    adding.remove_own()
    _run(scripts, earlier=outcomes)
    added = list(installed.IMPLEMENTATIONS)
    adding.remove_own()
    for implementation in installed_before:
        installed.install(implementation)
    return added


def _run(scripts: _Scripts, earlier: _Outcomes) -> _Outcomes:
    worker.run_exit_handlers_at_the_end()
    with admission.recording_outcomes(earlier) as outcomes:
        run_all(scripts)
    return tuple(outcomes)
