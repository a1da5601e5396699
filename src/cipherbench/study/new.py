"""Starting a study: a small one that runs as it is, with its numbers, its settings and its stages."""

import io
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from ruamel.yaml import YAML, YAMLError

from cipherbench.study.display import TEMPLATES
from cipherbench.study.project import RESERVED_NAMES, Project
from cipherbench.whole_files import write_whole

_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
_NULL = "tag:yaml.org,2002:null"
_IGNORED = "/paper_repro/*\n!/paper_repro/recorded/\n"


def start(name: str, folder: Path) -> list[Path]:
    """In the project around `folder`, or a new one there. Returns what it wrote, which is all or nothing."""
    project = Project.around(folder) or Project(folder)
    root, source = project.root, project.reported(name).parent
    words = ("true", "false", "yes", "no", "on", "off", "null")  # YAML would not read these as names.
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or name in (*RESERVED_NAMES, *words):
        raise ValueError(
            f"A study's name is of a to z, digits and _, such as my_paper; {name!r} will not do."
        )
    if name in project.notebooks() or source.exists():
        raise FileExistsError(f"There is a study {name} already, in {root}. Choose another name.")
    number = 1 + max((int(path.name[:2]) for path in project.notebooks().values()), default=0)
    notebook = root / "notebooks" / f"{number:02}_{name}.ipynb"

    def filled(template: str) -> str:
        as_text = jinja2.Environment(loader=TEMPLATES.loader, keep_trailing_newline=True)
        return as_text.get_template(f"new_study/{template}.jinja").render(name=name, notebook=notebook.name)

    files = {source / each: filled(each) for each in ("reported.csv", "paper.yaml")}
    files[notebook] = _notebook(filled("notebook.py"))
    for each, add in {"params.yaml": _add_settings, "dvc.yaml": _add_stages}.items():
        files[root / each] = _merged(root / each, filled(each), add, name)
    if not (root / ".gitignore").exists():
        files[root / ".gitignore"] = _IGNORED
    if not (root / ".dvc").exists():
        _start_dvc(root)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content.encode())
    return list(files)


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
        stages["write_index"]["deps"].extend(new["stages"]["write_index"]["deps"])
    for stage, content in new["stages"].items():
        stages.setdefault(stage, content)


def _start_dvc(root: Path) -> None:
    """Without git, which the folder need not have."""
    for words in (["init", "--quiet", "--no-scm"], ["config", "core.analytics", "false"]):
        ran = subprocess.run([sys.executable, "-m", "dvc", *words], cwd=root, capture_output=True, text=True)
        if ran.returncode:
            raise OSError(f"DVC could not start in {root}: {ran.stderr}")
