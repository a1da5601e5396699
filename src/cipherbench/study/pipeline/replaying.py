"""Running today's notebooks on recorded runs, several at a time. Nothing is measured."""

import io
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from papermill import PapermillExecutionError

from cipherbench.measure.system.cores import usable_cores
from cipherbench.study.folders import storage
from cipherbench.study.notebooks.cells import check_syntax
from cipherbench.study.pipeline.notebook_execution import execute
from cipherbench.study.project import Project

_MOST_AT_ONCE = 4


@contextmanager
def notebook_pool() -> Iterator[ProcessPoolExecutor]:
    """Papermill changes the current folder, so notebooks cannot run side by side in threads."""
    workers = min(usable_cores(), _MOST_AT_ONCE)
    pool = ProcessPoolExecutor(workers, mp_context=multiprocessing.get_context("spawn"))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def replay(project: Project, run: Path, output_dir: Path) -> Any:
    """Run a study's notebook on a saved run, and return it. The results go to `output_dir/<study>`."""
    notebook = project.notebook(run.name)
    check_syntax(notebook)
    measured_under = set(storage.read_samples(run)["profile"])
    profile = next((each for each in project.params()["profiles"] if each in measured_under), None)
    parameters = {
        "profile": project.profile(profile),
        "samples_from": str(run),
        "output_dir": str(output_dir),
    }
    analysed, *others = storage.read_machines(run)
    if others:  # The run was on a cluster, and keeps the machine that was chosen for it.
        parameters["machine"] = analysed

    try:
        with redirect_stderr(io.StringIO()):
            executed = execute(project, notebook, parameters)
    except PapermillExecutionError as error:
        raise ValueError(f"{notebook.name} failed with {error.ename}: {error.evalue}") from None
    if not (output_dir / run.name / "verdicts.csv").exists():
        raise ValueError(f"{notebook.name} wrote no verdicts. It must call study.finish(verdicts).")
    return executed
