"""The commands of `python -m cipherbench.study`. A function's docstring is its command's help.

DVC starts a process for each stage, so a command imports only what it needs.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.notebooks.cells import check_syntax, code_cells, syntax_trees
from cipherbench.study.project import Project

_USER_ERRORS = (
    "UnidentifiedImageError",
    "ValueError",
    "OSError",
    "FileNotFoundError",
    "NotADirectoryError",
    "PermissionError",
    "InsufficientMemory",
    "VerificationError",
)
"""The types of error that are shown without a traceback. A notebook's kernel sends only a type's name."""


def describe(project: Project, arguments: argparse.Namespace) -> None:
    """Write down the machine, and the code and data that each study uses, so that DVC sees them change."""
    from cipherbench.study.pipeline import stage_inputs

    stage_inputs.describe(project, project.profile(arguments.profile))


def run(project: Project, arguments: argparse.Namespace) -> None:
    """Run a study's notebook, and write its results and report."""
    _run_and_report(project, arguments.study, _parameters(arguments))


def measure(project: Project, arguments: argparse.Namespace) -> None:
    """Run only the measuring cells of a study's notebook, and keep the samples for `report`."""
    from cipherbench.study.pipeline import notebook_execution

    check_syntax(project.notebook(arguments.study))
    with _notebook_errors():
        notebook_execution.measure(project, arguments.study, _parameters(arguments))


def report(project: Project, arguments: argparse.Namespace) -> None:
    """Write a study's report from its newest samples. If there are none, measure first."""
    from cipherbench.study.folders import storage
    from cipherbench.study.pipeline.metrics import folder_of_metrics, write_metrics
    from cipherbench.study.pipeline.newest_run import samples_to_report

    profile = project.profile(arguments.profile)
    project.notebook(arguments.study)  # An unknown name is refused before a folder is made for it.
    parameters = {"profile": profile, "output_dir": str(project.results / profile)}
    if saved := samples_to_report(project, profile, arguments.study):
        parameters["samples_from"] = str(saved)
        analysed, *others = storage.read_machines(saved)
        if others:  # The run was on a cluster, and keeps the machine that was chosen for it.
            parameters["machine"] = analysed
    _run_and_report(project, arguments.study, parameters, index_follows=True)
    if arguments.metrics:
        results = project.output(profile, arguments.study)
        write_metrics(results, folder_of_metrics(project.root, arguments.study))


def export(project: Project, arguments: argparse.Namespace) -> None:
    """Write a study's notebook as a script, which runs without Jupyter."""
    from cipherbench.study.changes.user_files import UserCode
    from cipherbench.study.notebooks.script import as_script

    notebook = project.notebook(arguments.study)
    user_code = UserCode.used_by(syntax_trees(code_cells(notebook)), project.module_folders)
    folders = project.module_folders if user_code.files else []
    script = as_script(notebook, _parameters(arguments), module_folders=folders)
    write_whole(arguments.script, script.encode())


def refresh(project: Project, arguments: argparse.Namespace) -> None:
    """Run a notebook that is not a study, and save the outputs in it."""
    from cipherbench.study.pipeline.notebook_execution import execute, save

    with _notebook_errors():
        save(execute(project, arguments.notebook, parameters={}, with_tries=True), arguments.notebook)


def publish(project: Project, arguments: argparse.Namespace) -> None:
    """Save outputs in the notebooks, from the recorded runs at the papers' sizes or else from DVC's."""
    from cipherbench.study.pipeline.notebook_execution import execute, save
    from cipherbench.study.report.finished import recorded_at_paper_scale

    for study, notebook in project.notebooks().items():
        recorded = recorded_at_paper_scale(project, study)
        profile = "paper" if recorded else project.profile(arguments.profile)
        folder = recorded.folder if recorded else project.measured(profile, study)
        parameters = {"profile": profile, "samples_from": str(folder)}
        save(_run_and_report(project, study, parameters, with_tries=True), notebook)
    if project.overview.exists():
        # With an empty folder of results, the overview shows the recorded runs alone.
        with tempfile.TemporaryDirectory() as empty, _notebook_errors():
            has_records = any(project.recorded.glob("*/*/verdicts.csv"))
            parameters = (
                {"results": empty} if has_records else {"profile": project.profile(arguments.profile)}
            )
            save(execute(project, project.overview, parameters), project.overview)


def record(project: Project, arguments: argparse.Namespace) -> None:
    """Add the profile's results, or those in an archive, to paper_repro/recorded, which is kept in git."""
    from cipherbench.study.pipeline import labels, recording

    labels.check_label(arguments.label)
    source = arguments.source or project.results / project.profile(arguments.profile)
    target = (arguments.into or project.recorded) / arguments.label
    for line in recording.record_all(project, source, target, studies=arguments.study):
        print(line)


def rejudge(project: Project, arguments: argparse.Namespace) -> None:
    """Replace the recorded runs' verdicts and tables by what today's notebooks make of their samples."""
    from cipherbench.study.pipeline import rejudging

    runs = rejudging.chosen_runs(project, studies=arguments.study, labels=arguments.label)
    for line in rejudging.rejudge_all(project, runs):
        print(line, flush=True)


def index(project: Project, arguments: argparse.Namespace) -> None:
    """Write index.html, the overview of the profile's results and the recorded runs."""
    from cipherbench.study.pipeline.overview_page import write_index

    with _notebook_errors():
        write_index(project, project.results / project.profile(arguments.profile))


def site(project: Project, arguments: argparse.Namespace) -> None:
    """Build the whole report from the recorded runs, as a folder that stands alone. Nothing is measured."""
    from cipherbench.study.folders import recorded
    from cipherbench.study.pipeline.overview_page import write_site

    if not recorded.runs(project.recorded):
        raise FileNotFoundError(
            f"There is no recorded run in {project.recorded}. The command `record` adds one."
        )
    folder = (arguments.into or project.root / "dist" / "site").absolute()
    with _notebook_errors():
        write_site(project, folder)
    print(f"Site: {folder / 'index.html'}")


def where(project: Project, arguments: argparse.Namespace) -> None:
    """Print the paths of the pages that `dvc repro` wrote, and compare its verdicts with the standings."""
    from cipherbench.study.report.paper_results import advice_on_outdated_runs, agreement_of, find_papers

    folder = project.results / project.profile(arguments.profile or project.params()["profile"])
    print(f"Overview: {folder / 'index.html'}")
    for study in project.notebooks():
        print(f"Report: {folder / study / 'report.html'}")
    papers = find_papers(project, folder)
    for paragraph in filter(None, [str(agreement_of(papers)), advice_on_outdated_runs(papers)]):
        print(f"\n{paragraph}")


def _run_and_report(
    project: Project,
    study: str,
    parameters: dict[str, Any],
    *,
    index_follows: bool = False,
    with_tries: bool = False,
) -> Any:
    """Run a study's notebook, add it to the report that the study wrote, and return it with its outputs.

    The report links back to the overview beside its folder, if there is one or if `index_follows`.
    """
    from cipherbench.study.folders import recorded
    from cipherbench.study.folders.storage import REPORT
    from cipherbench.study.pipeline.notebook_execution import execute

    notebook = project.notebook(study)
    profile = project.profile(parameters["profile"])
    check_syntax(notebook)
    saved_run = _saved_run(project, study, parameters)
    folder = project.output(profile, study, parameters.get("output_dir"), reanalysis=saved_run is not None)
    page = folder / REPORT

    earlier_version = _version_of(page)
    with _notebook_errors():
        executed = execute(project, notebook, parameters | {"profile": profile}, with_tries)
    if _version_of(page) in (None, earlier_version):  # The notebook must not be shown under older verdicts.
        raise ValueError(f"{notebook.name} wrote no results. Its last cell must call study.finish(verdicts).")

    from cipherbench.study.pipeline.notebook_page import study_page
    from cipherbench.study.report.finished import INDEX, Run
    from cipherbench.study.report.votes import THIS_RUN

    label = None
    if isinstance(saved_run, str | Path):  # A list of folders may pool several runs, so it has no label.
        label = recorded.label_of(project.recorded, project.resolve(saved_run))
    index = folder.parent / INDEX
    overview = index if index_follows or index.exists() else None
    write_whole(page, study_page(executed, Run(project, folder, label or THIS_RUN), overview).encode())
    print(f"Report: {page}")
    return executed


def _saved_run(project: Project, study: str, parameters: dict[str, Any]) -> Any:
    """The folder, or the list of folders, that is analysed in place of measuring. It may be None."""
    if parameters.get("samples_from") is not None:
        return parameters["samples_from"]
    from cipherbench.study.sampling.named_machine import run_named_by

    return run_named_by(project, study, parameters)


def _version_of(path: Path) -> tuple[int, int] | None:
    """A value that changes whenever the file is replaced, or None if there is no such file."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


@contextmanager
def _notebook_errors() -> Iterator[None]:
    """End the program if a cell fails. A user's mistake gets one line, and anything else its traceback."""
    from papermill import PapermillExecutionError

    try:
        yield
    except PapermillExecutionError as error:
        sys.exit(f"{error.ename}: {error.evalue}" if error.ename in _USER_ERRORS else str(error))


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: yaml.safe_load(text) for name, text in arguments.parameter}
    return {"profile": arguments.profile} | given
