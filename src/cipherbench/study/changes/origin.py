"""When and how the samples in a study's folder were measured.

The pipeline writes into the same folder as JupyterLab and `study run`. This record is how it tells a run of
theirs from an earlier one of its own.
"""

import ast
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cipherbench.crypto.backends import registry
from cipherbench.measure import source_digest
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.study.changes.helper_modules import UserCode
from cipherbench.study.changes.used_code import digest_of_used_code
from cipherbench.study.notebooks.cells import measuring_cells, syntax_trees
from cipherbench.study.project import Project

ORIGIN = ".origin.json"
_SAVING = ast.parse("study.save()")
"""The measuring stage does this after the last cell. How a sample is written can change it too."""


@dataclass(frozen=True)
class Design:
    """A study's experiment as its files define it now, without what a single run overrides."""

    settings: str
    """The study's entry in `params.yaml`."""
    measuring_cells: str
    """The digest of the cells that measure."""
    helpers: list[str]
    """The name and digest of each of the user's code files that those cells use."""
    package_code: str
    """The digest of the code and defaults of cipherbench that those cells and files use on this machine."""

    @classmethod
    def of(cls, project: Project, profile: str, study: str) -> "Design":
        notebook = project.notebooks().get(study)
        cells = syntax_trees(measuring_cells(notebook)) if notebook else []
        user_code = UserCode.used_by(cells, project.module_folders)
        if notebook:
            has_gpu = why_untimeable(registry.GPU) is None
            package_code = digest_of_used_code([*user_code.trees, _SAVING], with_gpu=has_gpu)
        else:  # A script defines the study, and it may use anything.
            package_code = source_digest.code_digest()
        return cls(
            settings=str(project.stored_settings(profile, study)),
            measuring_cells=digest([source_digest.of_tree(cell) for cell in cells]),
            helpers=user_code.file_digests(),
            package_code=package_code,
        )

    def digest(self) -> str:
        return digest(asdict(self))


@dataclass(frozen=True)
class Origin:
    """The content of a folder's `.origin.json`."""

    finished_at: float
    """The time at which the run was saved, in seconds since 1970."""
    by_pipeline: bool
    design: str
    """The digest of the `Design` when the run began."""
    settings: str
    """The digest of the settings that the run really had, with its own parameters."""

    @classmethod
    def of(cls, folder: Path) -> "Origin | None":
        """Read a folder's record. A folder has none if it is empty, recorded, or of an earlier release."""
        try:
            return cls(**json.loads((folder / ORIGIN).read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{folder / ORIGIN} is damaged ({error}). Delete it.") from None

    def as_json(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"
