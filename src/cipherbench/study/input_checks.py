"""Checking what the user typed for a study, before any time is spent on measuring."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cipherbench.crypto.cipher import positive_count
from cipherbench.measure.one_or_many import listed
from cipherbench.sizes import parse_size
from cipherbench.study.changes.user_files import UserCode
from cipherbench.study.notebooks import syntax
from cipherbench.study.notebooks.cells import check_syntax, code_cells, syntax_trees
from cipherbench.study.notebooks.parameters import setting_names
from cipherbench.study.project import Project
from cipherbench.study.report.citation import Paper
from cipherbench.study.report.claim_notes import read_claim_notes
from cipherbench.study.report.story_file import read_story_file
from cipherbench.study.reported_csv import read_printed, read_reported

_CALLERS_OF_PRINTED = {"with_paper", "show_speeds"}
"""These use `Study.printed`, which needs every row of `reported.csv` to be a measurement of a cipher."""
_MAY_NOT_RUN = (ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Match, ast.FunctionDef, ast.ClassDef, ast.Lambda)


def series(values: Any, name: str, check: Callable[[Any], int] = parse_size) -> list[int]:
    """Check a setting that lists sizes, and return them in ascending order."""
    sizes = sorted(listed(values, name, check))
    if len(sizes) < 2:
        raise ValueError(f"{name} must hold two sizes or more, to show growth; got {sizes}.")
    return sizes


def check_study(project: Project, profile: str, study: str) -> None:
    """Check a study's notebook, its settings in `params.yaml`, and the files that describe its paper."""
    notebook = project.notebook(study)
    check_syntax(notebook)
    settings = project.settings(profile, study, overrides=dict.fromkeys(setting_names(notebook)))
    try:
        check_settings(project, study, settings)
    except ValueError as error:
        raise ValueError(f"params.yaml: profiles.{profile}.{study}: {error}") from None
    check_paper(project, study)


def check_settings(project: Project, study: str, settings: Mapping[str, Any]) -> None:
    """Check the settings, including those that the notebook would read only between two experiments."""
    checks: dict[str, Callable[[Any, str], object]] = {"study.count": positive_count, "study.series": series}
    calls = [("study.count", "repeats"), ("study.count", "processes")]
    calls += _unconditional_calls(_cells(project, study))
    for function, name in calls:
        if function in checks and settings.get(name) is not None:
            checks[function](settings[name], name)
    minutes = settings["minutes"]
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not 0 <= minutes < math.inf:
        raise ValueError(f"minutes must be a number, 0 or more; got {minutes!r}.")


def check_paper(project: Project, study: str) -> None:
    """Check the files that describe the paper, which the notebook would read only after it has measured."""
    Paper.of(project, study)
    read_claim_notes(project, study)
    read_story_file(project, study)
    if _uses_printed(project, study):
        read_printed(project.reported(study))
    else:  # Such a study may keep anything in the table, such as counts of operations.
        read_reported(project.reported(study))


def _cells(project: Project, study: str) -> list[ast.Module]:
    notebook = project.notebooks().get(study)  # A study that a script defines has no notebook.
    return syntax_trees(code_cells(notebook)) if notebook else []


def _unconditional_calls(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, str]]:
    """The function and the argument of each call such as `study.count("blocks")` that is sure to run."""
    for node in nodes:
        if isinstance(node, _MAY_NOT_RUN):
            continue
        match node:
            case ast.Call(func=function, args=[ast.Constant(value=str(argument))], keywords=[]):
                yield ast.unparse(function), argument
        yield from _unconditional_calls(list(ast.iter_child_nodes(node)))


def _uses_printed(project: Project, study: str) -> bool:
    trees = UserCode.used_by(_cells(project, study), project.module_folders).trees
    attributes = {name for tree in trees for name in syntax.attribute_names(tree)}
    variables = {name[0] for tree in trees for name in syntax.dotted_names(tree)}
    return "printed" in attributes or not _CALLERS_OF_PRINTED.isdisjoint(attributes | variables)
