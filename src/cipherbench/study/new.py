"""Starting a study: a small one that runs as it is, with its numbers, its settings and its stages."""

import io
import re
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from ruamel.yaml import YAML, YAMLError

from cipherbench.measure.atomic_write import DRAFT_SUFFIX, write_together
from cipherbench.study.display import TEMPLATES
from cipherbench.study.project import RESERVED_NAMES, Project

_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
_NULL = "tag:yaml.org,2002:null"
_NAMES_IN_YAML = ("true", "false", "yes", "no", "on", "off", "null")
_DEVICES_OF_WINDOWS = r"con|prn|aux|nul|(com|lpt)\d"
_DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"
"""Without git, which the folder need not have. DVC then writes no `.gitignore`, so we do."""
_IGNORED_IN_DVC = ["/config.local", "/tmp", "/cache"]
_IGNORED_IN_A_PROJECT = {
    ".dvcignore": ["__pycache__", ".ipynb_checkpoints"],
    ".gitignore": [
        "__pycache__/",
        ".ipynb_checkpoints/",
        "/paper_repro/*",
        "!/paper_repro/recorded/",
        "/paper_repro/recorded/**/.lock",
    ],
}


def start(name: str, folder: Path) -> list[Path]:
    """In the project around `folder`, or a new one there. Returns what it wrote, which is all or nothing."""
    _check_name(name)
    project = Project.around(folder) or Project(folder)
    root, source = project.root, project.reported(name).parent
    number = 1 + max((int(path.name[:2]) for path in project.notebooks().values()), default=0)
    notebook = root / "notebooks" / f"{number:02}_{name}.ipynb"

    def filled(template: str) -> str:
        as_text = jinja2.Environment(loader=TEMPLATES.loader, keep_trailing_newline=True)
        return as_text.get_template(f"new_study/{template}.jinja").render(name=name, notebook=notebook.name)

    files = {source / each: filled(each).encode() for each in ("reported.csv", "paper.yaml")}
    if name in project.notebooks() or _holds_a_persons_work(source, files):
        raise FileExistsError(f"There is a study {name} already, in {root}. Choose another name.")
    for each, add in {"params.yaml": _add_settings, "dvc.yaml": _add_stages}.items():
        files[root / each] = _merged(root / each, filled(each), add, name).encode()
    if not (root / ".dvc/config").exists():
        files[root / ".dvc/config"] = _DVC_CONFIG.encode()
    files |= _with_lines(root / ".dvc/.gitignore", _IGNORED_IN_DVC)
    if not project.notebooks():  # Afterwards, what the project ignores is its owner's choice.
        for each, lines in _IGNORED_IN_A_PROJECT.items():
            files |= _with_lines(root / each, lines)
    # A study exists once its notebook does. Up to then, the same command finishes a start that was killed.
    files[notebook] = _notebook(filled("notebook.py")).encode()
    write_together(files)
    return list(files)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ValueError(
            f"A study's name is of a to z, digits and _, such as my_paper; {name!r} will not do."
        )
    if name in (*RESERVED_NAMES, *_NAMES_IN_YAML) or re.fullmatch(_DEVICES_OF_WINDOWS, name):
        raise ValueError(
            f"The name {name!r} means something to the pipeline, YAML or Windows. Choose another."
        )


def _holds_a_persons_work(source: Path, templates: dict[Path, bytes]) -> bool:
    """Anything but what a start that was killed can have left there."""
    return any(
        path not in templates or path.read_bytes() != templates[path]
        for path in source.glob("*")
        if not (path.name.startswith(".") and path.suffix == DRAFT_SUFFIX)
    )


def _with_lines(path: Path, lines: list[str]) -> dict[Path, bytes]:
    """The file with those of these lines that it lacks at its end, or nothing if it has them all."""
    content = path.read_bytes() if path.exists() else b""
    lacking = [line.encode() + b"\n" for line in lines if line.encode() not in content.splitlines()]
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return {path: content + b"".join(lacking)} if lacking else {}


def _notebook(text: str) -> str:
    pieces = re.split(r"(?m)^# %%(.*)\n", text)[1:]
    cells = [
        nbformat.v4.new_markdown_cell(source.strip())
        if "markdown" in tags
        else nbformat.v4.new_code_cell(source.strip(), metadata={"tags": tags.split()})
        for tags, source in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    return f"{nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=_KERNEL))}\n"


def _merged(path: Path, new: str, add: Any, name: str) -> str:
    """An existing file keeps its comments and its layout."""
    if not path.exists():
        return new
    yaml, text = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda to, _: to.represent_scalar(_NULL, "null"))
    yaml.preserve_quotes, yaml.width = True, 1000
    try:
        add(old := yaml.load(path.read_bytes()), yaml.load(new), name)
    except (YAMLError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} cannot take the study, since it is not as cipherbench has it: {error}"
        ) from None
    yaml.dump(old, text)
    return text.getvalue()


def _add_settings(params: Any, new: Any, name: str) -> None:
    for profile, studies in params["profiles"].items():
        studies.setdefault(name, dict(new["profiles"].get(profile, new["profiles"]["quick"])[name]))


def _add_stages(pipeline: Any, new: Any, name: str) -> None:
    stages = pipeline["stages"]
    if "write_index" in stages:
        needs, folder = stages["write_index"]["deps"], f"paper_repro/${{profile}}/{name}"
        if folder not in needs:
            needs.append(folder)
    for stage, content in new["stages"].items():
        stages.setdefault(stage, content)
