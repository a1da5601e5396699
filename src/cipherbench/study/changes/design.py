"""`Design`: the settings and the code on which a study's samples depend. Its digest changes with them."""

import ast
from dataclasses import asdict, dataclass

from cipherbench.crypto.backends import registry
from cipherbench.measure import source_digest
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.study.changes.used_code import digest_of_used_code
from cipherbench.study.changes.user_files import UserCode
from cipherbench.study.notebooks.cells import measuring_cells, syntax_trees
from cipherbench.study.project import Project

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
