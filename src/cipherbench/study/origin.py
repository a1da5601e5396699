"""When and how the samples in a study's folder were measured.

The pipeline writes into the same folder as JupyterLab and `study run`. This record is how it tells a run of
theirs from an earlier one of its own.
"""

import ast
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cipherbench.measure.journal import digest
from cipherbench.study.helper_code import helper_digests, helper_files
from cipherbench.study.notebooks import measuring_cells, syntax_trees
from cipherbench.study.project import Project

ORIGIN = ".origin.json"


@dataclass(frozen=True)
class Design:
    """A study's experiment as its files define it now, without what a single run overrides."""

    settings: str
    measuring_cells: str
    helpers: list[str]

    @classmethod
    def of(cls, project: Project, profile: str, study: str) -> "Design":
        notebook = project.notebooks().get(study)  # A script may define a study that has none.
        cells = syntax_trees(measuring_cells(notebook)) if notebook else []
        return cls(
            settings=str(project.stored_settings(profile, study)),
            measuring_cells=digest([ast.unparse(cell) for cell in cells]),
            helpers=helper_digests(helper_files(cells, project.module_folders)),
        )

    def digest(self) -> str:
        return digest(asdict(self))


@dataclass(frozen=True)
class Origin:
    finished_at: float
    """In seconds since 1970."""
    by_pipeline: bool
    design: str
    """The digest of the `Design` when the run began."""
    settings: str
    """The digest of the settings that it really had."""

    @classmethod
    def of(cls, folder: Path) -> "Origin | None":
        """None for a folder that is empty, recorded, or of an earlier release."""
        try:
            return cls(**json.loads((folder / ORIGIN).read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{folder / ORIGIN} is damaged ({error}). Delete it.") from None

    def as_json(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"
