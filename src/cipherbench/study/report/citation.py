"""Reads and checks `paper.yaml`, which holds the title and the authors for the head of a report."""

from dataclasses import dataclass
from typing import Any

from cipherbench.study.notebooks.cells import heading
from cipherbench.study.project import Project
from cipherbench.study.yaml_files import read_yaml

_KEYS = ("title", "short", "authors", "published", "note")
_EMPTY_IN_YAML = ("", "null", "~")


@dataclass(frozen=True)
class Paper:
    """The paper that a study reproduces."""

    subject: str
    """The heading of the study's notebook. It is also the title if `paper.yaml` gives none."""
    title: str
    short: str
    """The paper's name in a figure."""
    authors: tuple[str, ...] = ()
    published: str = ""
    note: str = ""

    @classmethod
    def of(cls, project: Project, study: str) -> "Paper":
        """Read `data/source/<study>/paper.yaml`, which is optional."""
        notebook = project.notebooks().get(study)
        subject = (heading(notebook) if notebook else "") or study
        fields: dict[str, Any] = {"title": subject, "short": study}
        path = project.reported(study).with_name("paper.yaml")
        if path.exists():
            file_name = project.shown(path)
            fields |= _checked_fields(read_yaml(path, file_name, as_text=True) or {}, file_name)
        return cls(subject, **fields)


def _checked_fields(content: Any, file_name: str) -> dict[str, Any]:
    rule = f"{file_name} may set title, short, authors, published and note"
    if not isinstance(content, dict):
        raise ValueError(f"{rule}, each on a line such as `title: A survey`.")
    fields = {}
    for key, value in content.items():
        if key not in _KEYS:
            raise ValueError(f"{rule}; it sets {key}.")
        texts = value if key == "authors" and isinstance(value, list) else [value]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError(f"In {file_name}, {key} has a colon or brackets, so its text must be in quotes.")
        if value not in _EMPTY_IN_YAML:
            fields[key] = tuple(texts) if key == "authors" else value
    return fields
