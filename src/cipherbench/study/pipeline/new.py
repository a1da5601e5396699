"""Starting a new study from templates: a notebook that runs as it is, with its data, settings and stages."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from ruamel.yaml import YAML, YAMLError

from cipherbench.measure.files.atomic_write import DRAFT_SUFFIX, write_together
from cipherbench.study.pipeline.metrics import folder_of_metrics
from cipherbench.study.project import RESERVED_NAMES, Project

_TEMPLATES = Path(__file__).parents[1] / "templates" / "new_study"
_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
_NULL = "tag:yaml.org,2002:null"
_NAMES_IN_YAML = ("true", "false", "yes", "no", "on", "off", "null")
_DEVICES_OF_WINDOWS = r"con|prn|aux|nul|(com|lpt)\d"
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
_WITHOUT_GIT = "    no_scm = true\n"
"""DVC refuses a folder without git unless it has this setting. With it, DVC can compare no revisions."""
_IGNORED_IN_DVC = ["/config.local", "/tmp", "/cache"]
_IGNORED_IN_A_PROJECT = {
    ".dvcignore": ["__pycache__", ".ipynb_checkpoints"],
    ".gitignore": [
        "__pycache__/",
        ".ipynb_checkpoints/",
        "/dvc_plots/",
        "/paper_repro/*",
        "!/paper_repro/recorded/",
        "/paper_repro/recorded/**/.lock",
    ],
}


def start(name: str, folder: Path) -> list[Path]:
    """Add a study to the project around `folder`, or start a project there.

    All of the files are written, or none. Returns their paths.
    """
    _check_name(name)
    project = Project.around(folder) or Project(folder)
    root = project.root
    source = project.reported(name).parent
    number = 1 + max((int(path.name[:2]) for path in project.notebooks().values()), default=0)
    notebook = root / "notebooks" / f"{number:02}_{name}.ipynb"

    def filled(template: str) -> str:
        text = (_TEMPLATES / f"{template}.jinja").read_text("utf-8")
        return jinja2.Template(text, keep_trailing_newline=True).render(name=name, notebook=notebook.name)

    files = {source / each: filled(each).encode() for each in ("reported.csv", "paper.yaml", "story.yaml")}
    if name in project.notebooks() or _holds_the_users_work(source, files):
        raise FileExistsError(f"There is a study {name} already, in {root}. Choose another name.")
    metrics = folder_of_metrics(root, name)
    if metrics.exists():
        raise FileExistsError(f"DVC would replace {metrics} with metrics. Move it, or choose another name.")
    for each, add in {"params.yaml": _add_settings, "dvc.yaml": _add_stages}.items():
        files[root / each] = _merged(root / each, filled(each), add, name).encode()
    files |= _missing_files_of_dvc(root)
    if not project.notebooks():  # In a project that exists, what is ignored is the user's choice.
        for each, lines in _IGNORED_IN_A_PROJECT.items():
            files |= _with_lines(root / each, lines)
    # The notebook is written last. Until it exists, the same command can finish a start that was killed.
    files[notebook] = _notebook(filled("notebook.py")).encode()
    write_together(files)
    return list(files)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ValueError(
            "A study's name starts with a letter, and has only a to z, digits and _, "
            f"such as my_paper; got {name!r}."
        )
    if name in (*RESERVED_NAMES, *_NAMES_IN_YAML) or re.fullmatch(_DEVICES_OF_WINDOWS, name):
        raise ValueError(
            f"The name {name!r} means something to the pipeline, YAML or Windows. Choose another."
        )


def _holds_the_users_work(source: Path, templates: dict[Path, bytes]) -> bool:
    """Whether the folder holds anything other than what a killed `start` can have left there."""
    return any(
        path not in templates or path.read_bytes() != templates[path]
        for path in source.glob("*")
        if not (path.name.startswith(".") and path.suffix == DRAFT_SUFFIX)
    )


def _missing_files_of_dvc(root: Path) -> dict[Path, bytes]:
    """What the folder `.dvc` lacks. Settings and a template that are there already may be the user's."""
    config = _DVC_CONFIG if (root / ".git").exists() else _DVC_CONFIG + _WITHOUT_GIT
    wanted = {
        root / ".dvc/config": config.encode(),
        root / ".dvc/plots/speeds.json": (_TEMPLATES / "speeds.json").read_bytes(),
    }
    missing = {path: content for path, content in wanted.items() if not path.exists()}
    return missing | _with_lines(root / ".dvc/.gitignore", _IGNORED_IN_DVC)


def _with_lines(path: Path, lines: list[str]) -> dict[Path, bytes]:
    """The file's content with any missing lines appended, by its path. It is empty if none is missing."""
    content = path.read_bytes() if path.exists() else b""
    lacking = [line.encode() + b"\n" for line in lines if line.encode() not in content.splitlines()]
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return {path: content + b"".join(lacking)} if lacking else {}


def _notebook(text: str) -> str:
    """Make a notebook of a text in which each cell starts with `# %%` and its tags."""
    pieces = re.split(r"(?m)^# %%(.*)\n", text)[1:]
    cells = [
        nbformat.v4.new_markdown_cell(source.strip())
        if "markdown" in tags
        else nbformat.v4.new_code_cell(source.strip(), metadata={"tags": tags.split()})
        for tags, source in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    return f"{nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=_KERNEL))}\n"


def _merged(path: Path, new: str, add: Callable[[Any, Any, str], None], name: str) -> str:
    """The text of a YAML file after `add` has merged `new` into it. Its comments and layout are kept."""
    if not path.exists():
        return new
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda to, _: to.represent_scalar(_NULL, "null"))
    yaml.preserve_quotes = True
    yaml.width = 1000
    try:
        content = yaml.load(path.read_bytes())
        add(content, yaml.load(new), name)
    except (YAMLError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} cannot take the study, since it does not have the layout that cipherbench uses: {error}"
        ) from None
    text = io.StringIO()
    yaml.dump(content, text)
    return text.getvalue()


def _add_settings(params: Any, new: Any, name: str) -> None:
    """A profile of the user's own gets the settings of `quick`."""
    for profile, studies in params["profiles"].items():
        template = new["profiles"].get(profile, new["profiles"]["quick"])
        studies.setdefault(name, dict(template[name]))


def _add_stages(pipeline: Any, new: Any, name: str) -> None:
    stages = pipeline["stages"]
    if "write_index" in stages:
        dependencies = stages["write_index"]["deps"]
        for folder in (f"data/source/{name}", f"paper_repro/${{profile}}/{name}"):
            if folder not in dependencies:
                dependencies.append(folder)
    for stage, content in new["stages"].items():
        stages.setdefault(stage, content)
