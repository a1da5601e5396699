"""Reads and checks `story.yaml`, which holds the written findings of a study.

Its sentences may have two kinds of placeholder. `{C1 holds}` cites a claim with the standing that the
sentence relies on, and `{lead}` stands for the entry of that name under `numbers`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from cipherbench.study.judging import Verdict
from cipherbench.study.project import Project
from cipherbench.study.yaml_files import read_yaml

PLACEHOLDER = re.compile(r"\{(?P<name>\w+)(?:\s+(?:is\s+)?(?P<standing>[a-z ]+))?\}")


@dataclass(frozen=True)
class Number:
    """A number from the recorded runs: what a claim's test measured, or else a cell of a table."""

    claim: str = ""
    reading: str = ""
    table: str = ""
    row: str = ""
    column: str = ""
    over_row: str = ""
    over_column: str = ""
    """With either of these, the cell is divided by the one in that other row or column."""
    run: str = ""
    """The label of one run. Without it, the number is the range over all runs that have it."""
    inverse: str = "no"
    """`yes` takes 1 divided by the number."""


@dataclass(frozen=True)
class Chart:
    """The opening figure: bars for some rows of one recorded table, in a panel for each of some columns."""

    run: str
    table: str
    rows: Mapping[str, str]
    """The cipher whose colour each row takes."""
    columns: Mapping[str, str]
    """The title of each column's panel."""
    unit: str
    caption: str


@dataclass(frozen=True)
class StoryFile:
    """Each part is optional. In a text, each line is a paragraph."""

    found: str = ""
    why: str = ""
    conclusion: str = ""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """A sentence or two on each central claim, for the overview."""
    numbers: Mapping[str, Number] = field(default_factory=dict)
    figure: Chart | None = None

    @property
    def texts(self) -> list[str]:
        return [self.found, self.why, self.conclusion, *self.reasons.values()]

    @property
    def placeholders(self) -> list[re.Match[str]]:
        return [match for text in self.texts for match in PLACEHOLDER.finditer(text)]


def read_story_file(project: Project, study: str) -> StoryFile:
    """Return the content of `data/source/<study>/story.yaml`. The file is optional."""
    path = project.reported(study).with_name("story.yaml")
    if not path.exists():
        return StoryFile()
    name = project.shown(path)
    given = _checked(StoryFile, read_yaml(path, name, as_text=True) or {}, name)
    numbers = {
        key: Number(**_checked(Number, entry, f"In {name}, the number {key}"))
        for key, entry in given.pop("numbers", {}).items()
    }
    for key, number in numbers.items():
        _check_number(number, f"In {name}, the number {key}")
    figure = None
    if "figure" in given:
        settings = _checked(Chart, given.pop("figure"), f"In {name}, the figure")
        if lacking := [each.name for each in fields(Chart) if each.name not in settings]:
            raise ValueError(f"In {name}, the figure lacks {', '.join(lacking)}.")
        figure = Chart(**settings)
    story = StoryFile(**given, numbers=numbers, figure=figure)
    _check_placeholders(story, name)
    return story


def _checked(kind: Any, given: Any, subject: str) -> dict[str, Any]:
    """The given fields of a dataclass, if each exists, and is text exactly where the dataclass has text."""
    types = {each.name: each.type for each in fields(kind)}
    rule = f"{subject} may set {', '.join(types)}"
    if not isinstance(given, dict):
        raise ValueError(f"{rule}, each as `name: value`.")
    for key, value in given.items():
        if key not in types:
            raise ValueError(f"{rule}; it sets {key}.")
        if types[key] is str and not isinstance(value, str):
            raise ValueError(f"{rule}; {key} has a colon or starts with a bracket, so it needs quotes.")
        if types[key] is not str and not isinstance(value, dict):
            raise ValueError(f"{rule}; {key} must have lines such as `name: value` below it.")
        if types[key] == Mapping[str, str] and not all(isinstance(each, str) for each in value.values()):
            raise ValueError(
                f"{rule}; a text in {key} has a colon or starts with a bracket, so it needs quotes."
            )
    return dict(given)


def _check_number(number: Number, subject: str) -> None:
    """Refuse a setting that would be ignored, since the sentence would then show a wrong number."""
    if number.inverse not in ("yes", "no"):
        raise ValueError(f"{subject} must have `yes` or `no` for inverse; got {number.inverse}.")
    cell = [number.table, number.row, number.column]
    is_of_a_claim = number.claim and not any([*cell, number.over_row, number.over_column])
    is_of_a_table = all(cell) and not (number.claim or number.reading)
    if not (is_of_a_claim or is_of_a_table):
        raise ValueError(f"{subject} must name either a claim, or else a table with its row and column.")


def _check_placeholders(story: StoryFile, file_name: str) -> None:
    for match in story.placeholders:
        if match["standing"] and match["standing"] not in list(Verdict):
            raise ValueError(f"In {file_name}, {match[0]} must end in one of: {', '.join(Verdict)}.")
        if not match["standing"] and match["name"] not in story.numbers:
            raise ValueError(f"In {file_name}, {match[0]} is not one of the `numbers`.")
