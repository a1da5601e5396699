"""The steps of the pipeline: `python -m cipherbench.study --help`."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cipherbench.study import require_extras

try:
    require_extras("studies")
except ValueError as lack:
    sys.exit(str(lack))

import yaml

from cipherbench.measure.atomic_write import write_whole
from cipherbench.study.helper_code import helper_files
from cipherbench.study.notebooks import NO_SETTINGS, as_script, code_cells, parameter_names, syntax_trees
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


def describe(project: Project, arguments: argparse.Namespace) -> None:
    """Write down all that a study's samples depend on, and that DVC cannot see or tell from the rest."""
    from cipherbench.study import pipeline

    pipeline.describe(project, project.profile(arguments.profile))


def generate(project: Project, arguments: argparse.Namespace) -> None:
    """Write the synthetic financial files into data/generated."""
    from cipherbench.datasets.financial import Collection

    profile, study = project.profile(arguments.profile), "financial_datasets"
    names = [name for name in parameter_names(project.notebook(study)) if name not in NO_SETTINGS]
    settings = project.settings(profile, study, dict.fromkeys(names))
    Collection.of(settings, project.schemas(study)).write(project.generated(profile, study))


def run(project: Project, arguments: argparse.Namespace) -> None:
    """Run one study's notebook, and write its results and report."""
    _run(project, arguments.study, _parameters(arguments))


def measure(project: Project, arguments: argparse.Namespace) -> None:
    """Run only the measuring cells of one study's notebook, and keep the samples for `report`."""
    from cipherbench.study import executing
    from cipherbench.study.typed_input import check_cells

    check_cells(project, arguments.study)
    with _notebook_errors():
        executing.measure(project, arguments.study, _parameters(arguments))


def report(project: Project, arguments: argparse.Namespace) -> None:
    """Run one study's notebook on its newest samples, or else in full, and write its report."""
    from cipherbench.study import pipeline, storage

    profile = project.profile(arguments.profile)
    project.notebook(arguments.study)  # An unknown name is refused before a folder is made for it.
    parameters = {"profile": profile, "output_dir": str(project.results / profile)}
    if saved := pipeline.samples_to_report(project, profile, arguments.study):
        parameters["samples_from"] = str(saved)
        analysed, *others = storage.read_machines(saved)
        if others:  # The run was on a cluster, and keeps the machine that was chosen for it.
            parameters["machine"] = analysed
    _run(project, arguments.study, parameters)


def _run(project: Project, study: str, parameters: dict[str, Any], update_notebook: bool = False) -> None:
    from cipherbench.study.executing import execute, save
    from cipherbench.study.report import study_page
    from cipherbench.study.storage import REPORT
    from cipherbench.study.typed_input import check_cells

    notebook, profile = project.notebook(study), project.profile(parameters["profile"])
    check_cells(project, study)
    reanalysis = parameters.get("samples_from") is not None
    page = project.output(profile, study, parameters.get("output_dir"), reanalysis) / REPORT
    earlier = _version_of(page)
    with _notebook_errors():
        executed = execute(project, notebook, parameters | {"profile": profile})
    if _version_of(page) in (None, earlier):  # Else this notebook would be shown under older verdicts.
        raise ValueError(f"{notebook.name} wrote no results. Its last cell must call study.finish(verdicts).")
    write_whole(page, study_page(executed, page.parent).encode())
    if update_notebook:
        save(executed, notebook)
    print(f"Report: {page}")


def _version_of(path: Path) -> tuple[int, int] | None:
    """Something that changes whenever the file is replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def export(project: Project, arguments: argparse.Namespace) -> None:
    """Write one study's notebook as a script, which needs no Jupyter."""
    notebook = project.notebook(arguments.study)
    has_helpers = helper_files(syntax_trees(code_cells(notebook)), project.module_folders)
    folders = project.module_folders if has_helpers else []
    script = as_script(notebook, _parameters(arguments), module_folders=folders)
    write_whole(arguments.script, script.encode())


def refresh(project: Project, arguments: argparse.Namespace) -> None:
    """Run a notebook that is no study on its defaults, and save the outputs in it."""
    from cipherbench.study.executing import execute, save

    with _notebook_errors():
        save(execute(project, arguments.notebook, {}), arguments.notebook)


def publish(project: Project, arguments: argparse.Namespace) -> None:
    """Save outputs in each study's notebook: of a recorded run at the paper's scale, or of the pipeline's."""
    from cipherbench.study.finished import recorded_at_paper_scale

    for study in project.notebooks():
        kept = recorded_at_paper_scale(project, study)
        profile = "paper" if kept else project.profile(arguments.profile)
        folder = kept.folder if kept else project.measured(profile, study)
        _run(project, study, {"profile": profile, "samples_from": str(folder)}, update_notebook=True)


def record(project: Project, arguments: argparse.Namespace) -> None:
    """Keep the profile's results, or an archive's, in paper_repro/recorded, which is in git."""
    from cipherbench.study import archive, recording

    recording.check_label(arguments.label)
    source = arguments.source or project.results / project.profile(arguments.profile)
    kept = (arguments.into or project.recorded) / arguments.label
    with archive.as_folder(source) as folder:
        if (folder / archive.REHEARSAL).exists() and kept.resolve().is_relative_to(
            project.recorded.resolve()
        ):
            raise ValueError(f"{source} is of a rehearsal, whose times mean nothing. It is not recorded.")
        studies = arguments.study or [each for each in project.notebooks() if (folder / each).is_dir()]
        reports = sorted(folder.glob("*.txt"))
        if not studies and not reports:
            cure = "" if arguments.source else " Run `make repro` first."
            raise FileNotFoundError(f"There are no results in {source}.{cure}")
        for study in studies:
            recording.record(folder / study, kept / study)
            print(f"Recorded {project.shown(kept / study)}")
        for report in reports:
            kept.mkdir(parents=True, exist_ok=True)
            write_whole(kept / report.name, report.read_bytes())
            print(f"Recorded {project.shown(kept / report.name)}")


def index(project: Project, arguments: argparse.Namespace) -> None:
    """Run the overview on the profile's results and the recorded ones, and write it as index.html."""
    from cipherbench.study.report import index_page

    folder = project.results / project.profile(arguments.profile)
    with _notebook_errors():
        write_whole(folder / "index.html", index_page(folder).encode())


def where(project: Project, arguments: argparse.Namespace) -> None:
    """Print the paths of the pages that `dvc repro` wrote."""
    folder = project.results / project.profile(arguments.profile or project.params()["profile"])
    print(f"Overview: {folder / 'index.html'}")
    for study in project.notebooks():
        print(f"Report: {folder / study / 'report.html'}")


@contextmanager
def _notebook_errors() -> Iterator[None]:
    """A user's mistake is one line. Anything else keeps its traceback."""
    from papermill import PapermillExecutionError

    try:
        yield
    except PapermillExecutionError as error:
        sys.exit(f"{error.ename}: {error.evalue}" if error.ename in _USER_ERRORS else str(error))


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"profile": arguments.profile} | {name: yaml.safe_load(text) for name, text in arguments.parameter}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cipherbench.study")
    commands = parser.add_subparsers(required=True)
    parsers: dict[Any, argparse.ArgumentParser] = {}
    for step in (describe, generate, run, measure, report, export, refresh, publish, record, index, where):
        parsers[step] = commands.add_parser(step.__name__, help=step.__doc__, description=step.__doc__)
        parsers[step].add_argument("--profile", help="a profile of params.yaml")
        parsers[step].set_defaults(step=step)
    for step in (run, measure, report, export):
        parsers[step].add_argument("study", help="such as multilevel_gpu")
    for step in (run, measure, export):
        parsers[step].add_argument(
            *("-p", "--parameter"),
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="a parameter of the notebook; VALUE is YAML",
        )
    parsers[export].add_argument("script", type=Path, help="the file to write")
    parsers[refresh].add_argument("notebook", type=Path)
    parsers[record].add_argument("label", help="such as colab-t4")
    parsers[record].add_argument("--study", action="append", help="only this one")
    parsers[record].add_argument(
        "--from", dest="source", type=Path, help="an archive of results, or a folder"
    )
    parsers[record].add_argument("--into", type=Path, help="instead of paper_repro/recorded")
    arguments = parser.parse_args()
    try:
        if arguments.step in (run, measure, report, refresh, publish, index):
            require_extras("notebooks")
        arguments.step(Project.find(), arguments)
    except (ValueError, OSError, yaml.YAMLError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes the run.")


if __name__ == "__main__":
    main()
