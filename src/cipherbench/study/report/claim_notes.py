"""Reads and checks `claims.yaml`, which explains each claim's test to the reader of a report."""

from typing import NamedTuple

from cipherbench.study.project import Project
from cipherbench.study.yaml_files import read_yaml


class ClaimNotes(NamedTuple):
    """One claim's entry. Each field is optional."""

    test: str = ""
    """What is measured, and the bounds that it must meet."""
    tolerance: str = ""
    """Why those bounds stand for the paper's words."""
    authors_side: str = ""
    """The best case for the paper, which is shown if the claim does not hold."""


def read_claim_notes(project: Project, study: str) -> dict[str, ClaimNotes]:
    """Return the entries of `data/source/<study>/claims.yaml` by claim. The file is optional."""
    path = project.reported(study).with_name("claims.yaml")
    if not path.exists():
        return {}
    file_name = project.shown(path)
    entries = read_yaml(path, file_name, as_text=True) or {}
    rule = f"{file_name} gives each claim a line such as `C1:`, and below it {', '.join(ClaimNotes._fields)}"
    if not isinstance(entries, dict):
        raise ValueError(f"{rule}.")
    for claim, fields in entries.items():
        if not isinstance(fields, dict):
            raise ValueError(f"{rule}; {claim} has none of them.")
        for name, text in fields.items():
            if name not in ClaimNotes._fields:
                raise ValueError(f"{rule}; {claim} has {name}.")
            if not isinstance(text, str):
                raise ValueError(
                    f"In {file_name}, {name} of {claim} has a colon or brackets, so it needs quotes."
                )
    return {claim: ClaimNotes(**fields) for claim, fields in entries.items()}
