"""Checking what a person typed for a study, before any time is spent on measuring."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cipherbench.crypto.cipher import positive_count
from cipherbench.measure.selection import listed
from cipherbench.sizes import parse_size
from cipherbench.study import cell_code
from cipherbench.study.finished import Paper
from cipherbench.study.helper_code import helper_files, syntax_tree
from cipherbench.study.notebooks import NO_SETTINGS, code_cells, parameter_names, syntax_trees
from cipherbench.study.paper_numbers import read_printed, read_reported
from cipherbench.study.project import Project

_READERS_OF_PRINTED = {"with_paper", "show_speeds"}
"""With `Study.printed` itself, these need every row of `reported.csv` to be a measurement of a cipher."""
_MAY_NOT_RUN = (ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Match, ast.FunctionDef, ast.ClassDef, ast.Lambda)


def series(values: Any, name: str, check: Callable[[Any], int] = parse_size) -> list[int]:
    """A setting that lists sizes, in ascending order."""
    sizes = sorted(listed(values, name, check))
    if len(sizes) < 2:
        raise ValueError(f"{name} must hold two sizes or more, to show growth; got {sizes}.")
    return sizes


def check_settings(project: Project, study: str, settings: Mapping[str, Any]) -> None:
    """Also those that the notebook would read only between two experiments."""
    checks: dict[str, Callable[[Any, str], object]] = {"study.count": positive_count, "study.series": series}
    reads = [("study.count", "repeats"), ("study.count", "processes"), *_sure_calls(_cells(project, study))]
    for function, name in reads:
        if function in checks and settings.get(name) is not None:
            checks[function](settings[name], name)
    minutes = settings["minutes"]
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not 0 <= minutes < math.inf:
        raise ValueError(f"minutes must be a number, 0 or more; got {minutes!r}.")


def check_paper(project: Project, study: str) -> None:
    """`paper.yaml` and `reported.csv`, which the notebook would read only after it has measured."""
    Paper.of(project, study)
    read = read_printed if _asks_for_printed(project, study) else read_reported
    read(project.reported(study))


def check_cells(project: Project, study: str) -> None:
    """For a run of the whole notebook. In an editor, a later cell may well be unfinished."""
    notebook = project.notebook(study)
    for cell in code_cells(notebook):
        try:
            if "raises-exception" not in cell.tags:
                cell_code.parse(cell.source)
        except SyntaxError as error:
            line = (error.text or "").strip()
            raise ValueError(f"A cell of {notebook.name} is not Python: {error.msg}: {line}") from None


def check_study(project: Project, profile: str, study: str) -> None:
    """All of the above, with the settings as `params.yaml` has them."""
    check_cells(project, study)
    names = [name for name in parameter_names(project.notebook(study)) if name not in NO_SETTINGS]
    settings = project.settings(profile, study, dict.fromkeys(names))
    try:
        check_settings(project, study, settings)
    except ValueError as error:
        raise ValueError(f"params.yaml: profiles.{profile}.{study}: {error}") from None
    check_paper(project, study)


def _cells(project: Project, study: str) -> list[ast.Module]:
    notebook = project.notebooks().get(study)  # A script may define a study that has none.
    return syntax_trees(code_cells(notebook)) if notebook else []


def _sure_calls(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, str]]:
    """The function and the argument of each call such as `study.count("blocks")` that no condition guards."""
    for node in (each for each in nodes if not isinstance(each, _MAY_NOT_RUN)):
        match node:
            case ast.Call(func=function, args=[ast.Constant(value=str(argument))], keywords=[]):
                yield ast.unparse(function), argument
        yield from _sure_calls(list(ast.iter_child_nodes(node)))


def _asks_for_printed(project: Project, study: str) -> bool:
    """A notebook that does not may keep anything in `reported.csv`, such as counts of operations."""
    cells = _cells(project, study)
    helpers = filter(None, map(syntax_tree, helper_files(cells, project.module_folders)))
    nodes = [node for tree in (*cells, *helpers) for node in ast.walk(tree)]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return "printed" in attributes or bool(_READERS_OF_PRINTED & (attributes | names))
