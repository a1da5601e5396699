"""The command line of the studies and their pipeline: `python -m cipherbench.study --help`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cipherbench.study import require_extras

_COMMANDS_THAT_RUN_A_NOTEBOOK = ("run", "measure", "report", "refresh", "publish", "index", "site", "rejudge")


def main(words: Sequence[str] | None = None) -> None:
    try:
        require_extras("studies")
    except ValueError as missing:
        sys.exit(str(missing))

    import yaml

    from cipherbench.study.project import Project

    arguments = _parser().parse_args(words)
    try:
        if arguments.step.__name__ in _COMMANDS_THAT_RUN_A_NOTEBOOK:
            require_extras("notebooks")
        arguments.step(Project.find(), arguments)
    except (ValueError, OSError, yaml.YAMLError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes the run.")


def _parser() -> argparse.ArgumentParser:
    from cipherbench.study.pipeline import steps

    parser = argparse.ArgumentParser(
        prog="python -m cipherbench.study",
        description="Run and record the studies of the project in or above the current folder.",
    )
    commands = parser.add_subparsers(required=True)

    def add_command(step: Callable[..., None]) -> argparse.ArgumentParser:
        command = commands.add_parser(step.__name__, help=step.__doc__, description=step.__doc__)
        command.add_argument("--profile", help="the profile in params.yaml, such as quick")
        command.set_defaults(step=step)
        return command

    _add_study(add_command(steps.run), with_parameters=True)
    _add_study(add_command(steps.measure), with_parameters=True)

    report = add_command(steps.report)
    _add_study(report, with_parameters=False)
    report.add_argument("--metrics", action="store_true", help="also write DVC's metrics and plot")

    export = add_command(steps.export)
    _add_study(export, with_parameters=True)
    export.add_argument("script", type=Path, help="the file to write")

    record = add_command(steps.record)
    record.add_argument("label", help="the name to record the run under, such as colab-t4")
    record.add_argument("--study", action="append", default=[], help="record only this study")
    record.add_argument("--from", dest="source", type=Path, help="an archive or a folder of results")
    record.add_argument("--into", type=Path, help="a folder to use instead of paper_repro/recorded")

    rejudge = add_command(steps.rejudge)
    rejudge.add_argument("--study", action="append", default=[], help="only the runs of this study")
    rejudge.add_argument("--label", action="append", default=[], help="only the runs under this label")

    add_command(steps.site).add_argument("--into", type=Path, help="a folder to use instead of dist/site")
    add_command(steps.refresh).add_argument("notebook", type=Path, help="the notebook's file")
    for step in (steps.publish, steps.describe, steps.index, steps.where):
        add_command(step)
    return parser


def _add_study(command: argparse.ArgumentParser, with_parameters: bool) -> None:
    command.add_argument("study", help="the study's name, such as multilevel_gpu")
    if with_parameters:
        command.add_argument(
            "-p",
            "--parameter",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a parameter of the notebook; VALUE is read as YAML",
        )


if __name__ == "__main__":
    # nbformat imports jsonschema, which loads this optional parser of web addresses if it is installed. That
    # takes most of a second in every stage, and the schema of a notebook has no use for it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    main()
