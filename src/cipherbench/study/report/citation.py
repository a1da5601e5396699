"""Reads and checks `paper.yaml`, which holds the title and the authors for the head of a report."""

from dataclasses import dataclass
from typing import Any

from cipherbench.measure.markup import Latex
from cipherbench.study.notebooks.cells import heading
from cipherbench.study.project import Project
from cipherbench.study.wording import list_in_words
from cipherbench.study.yaml_files import read_yaml

_KEYS = ("title", "short", "authors", "published", "journal", "conference", "year", "note")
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
    """Where the paper appeared, in any words, if it has neither a `journal` nor a `conference`."""
    journal: str = ""
    conference: str = ""
    year: str = ""
    note: str = ""

    @property
    def venue(self) -> str:
        """Where and when the paper appeared, as far as that is known."""
        return ", ".join(filter(None, [self.journal or self.conference or self.published, self.year]))

    def bibtex(self, key: str) -> str:
        """The paper as an entry of BibTeX. The inner braces keep the capitals of its title."""
        kind, venue = "misc", {"howpublished": self.published}
        if self.journal:
            kind, venue = "article", {"journal": self.journal}
        elif self.conference:
            kind, venue = "inproceedings", {"booktitle": self.conference}
        given = {"author": " and ".join(self.authors), "title": self.title, **venue}
        given |= {"year": self.year, "note": self.note}
        values = {name: Latex().paragraph(text) for name, text in given.items() if text}
        values["title"] = f"{{{values['title']}}}"
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in values.items())
        return f"@{kind}{{{key},\n{lines}}}\n"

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
    rule = f"{file_name} may set {list_in_words(_KEYS)}"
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
