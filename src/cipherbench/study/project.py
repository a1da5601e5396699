"""A project of studies: where its files are, and the profiles in its `params.yaml`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cipherbench.study.yaml_files import read_yaml

PROFILE_VARIABLE = "CIPHERBENCH_PROFILE"
RESULTS_VARIABLE = "CIPHERBENCH_RESULTS"
"""This variable names a folder to use instead of `paper_repro`, so tests leave a user's results alone."""
VERDICTS_ONLY_VARIABLE = "CIPHERBENCH_VERDICTS_ONLY"
"""By this variable `rejudge` tells a notebook's kernel to write no samples, figures or report."""
RESERVED_NAMES = ("overview", "inputs", "measured")
"""The pipeline has folders of these names beside the studies' own."""
_HOW_TO_START = "`cipherbench new-study NAME` starts one."
_DEFAULT_SETTINGS = {"processes": 6, "minutes": 0}


@dataclass(frozen=True)
class Project:
    """A folder with a `params.yaml` and a `data/source`: this repository, or one that `new-study` started."""

    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Project | None":
        """The project that is this folder or holds it, if there is one."""
        roots = (each for each in (folder, *folder.parents) if (each / "params.yaml").is_file())
        return next((cls(root) for root in roots if (root / "data" / "source").is_dir()), None)

    @classmethod
    def find(cls) -> "Project":
        """The project around the current folder or, failing that, the checkout around this package."""
        if project := cls.around(Path.cwd()) or cls.around(Path(__file__).parent):
            return project
        raise FileNotFoundError(f"There is no study in or above {Path.cwd()}. {_HOW_TO_START}")

    @property
    def results(self) -> Path:
        """The folder of all results."""
        return self.resolve(os.environ.get(RESULTS_VARIABLE) or "paper_repro")

    def resolve(self, path: Any) -> Path:
        """Make a path absolute. It starts at the root, so JupyterLab, DVC and a shell agree on it."""
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"Expected the path of a folder; got {path!r}.")
        return self.root / Path(path).expanduser()

    def shown(self, path: Path) -> str:
        """A path as a message gives it: relative to the root, if it is inside the project."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def notebooks(self) -> dict[str, Path]:
        """Each study's notebook, such as `01_multilevel_gpu.ipynb` for `multilevel_gpu`."""
        numbered = sorted(self.root.glob("notebooks/[0-9][0-9]_*.ipynb"))
        return {path.stem[3:]: path for path in numbered if path != self.overview}

    @property
    def module_folders(self) -> list[Path]:
        """Where a notebook finds the user's own modules: beside itself, and then at the root."""
        return [self.root / "notebooks", self.root]

    @property
    def overview(self) -> Path:
        """The notebook that sums up all studies. A project need not have one."""
        return self.root / "notebooks" / "00_overview.ipynb"

    def notebook(self, study: str) -> Path:
        notebooks = self.notebooks()
        if study not in notebooks:
            known = f"The studies are {', '.join(notebooks)}." if notebooks else _HOW_TO_START
            raise ValueError(f"Unknown study {study!r}: there is no notebooks/NN_{study}.ipynb. {known}")
        return notebooks[study]

    def reported(self, study: str) -> Path:
        """The table of the numbers that the study's paper printed."""
        return self.root / "data" / "source" / study / "reported.csv"

    def schemas(self, study: str) -> Path:
        """The folder that describes the study's synthetic tables."""
        return self.reported(study).with_name("schemas")

    def generated(self, profile: str, study: str) -> Path:
        """The folder for the data that is generated for a study."""
        return self.root / "data" / "generated" / profile / study

    @property
    def recorded(self) -> Path:
        """The folder of the runs that are kept in git."""
        return self.root / "paper_repro" / "recorded"

    @property
    def journals(self) -> Path:
        """The folder of the journals. It is outside the stages' outputs, which DVC deletes at each start."""
        return self.results / ".journals"

    def output(self, profile: str, study: str, output_dir: Any = None, reanalysis: bool = False) -> Path:
        """The folder for a study's results and report."""
        if output_dir is not None:
            return self.resolve(output_dir) / study
        return self.results / ("reanalysed" if reanalysis else profile) / study

    def measured(self, profile: str, study: str) -> Path:
        """The folder in which the pipeline's measuring stage leaves the samples for its reporting stage."""
        return self.results / profile / "measured" / study

    def params(self) -> dict[str, Any]:
        params = read_yaml(self.root / "params.yaml", "params.yaml")
        if (
            not isinstance(params, dict)
            or "profile" not in params
            or not isinstance(params.get("profiles"), dict)
        ):
            raise ValueError("params.yaml must have a `profile`, and the settings of each under `profiles`.")
        return params

    def profile(self, requested: str | None = None) -> str:
        """The profile to use: the requested one, else the environment's, else that of `params.yaml`."""
        params = self.params()
        name = requested or os.environ.get(PROFILE_VARIABLE) or params["profile"]
        if name not in list(params["profiles"]):
            raise ValueError(f"Unknown profile {name!r}. The profiles are {', '.join(params['profiles'])}.")
        return name

    def stored_settings(self, profile: str, study: str) -> Any:
        """A study's entry under a profile in `params.yaml`, unchecked."""
        studies = self.params()["profiles"][profile]
        return studies.get(study) if isinstance(studies, dict) else None

    def settings(self, profile: str, study: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A study's settings under a profile.

        `overrides` has a key for each setting that the study takes. A value other than None replaces the one
        in `params.yaml`.
        """
        stored = self.stored_settings(profile, study)
        required = overrides.keys() - _DEFAULT_SETTINGS.keys()
        if not isinstance(stored, dict) or stored.keys() - _DEFAULT_SETTINGS.keys() != required:
            found = ", ".join(map(str, stored)) if isinstance(stored, dict) else "nothing"
            raise ValueError(
                f"params.yaml: profiles.{profile}.{study} must set {', '.join(overrides)}; it sets {found}."
            )
        given = {name: value for name, value in overrides.items() if value is not None}
        return _DEFAULT_SETTINGS | stored | given
