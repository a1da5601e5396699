"""Where things are in a checkout, and the profiles in its `params.yaml`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cipherbench.study.yaml_files import read_yaml

PROFILE_VARIABLE = "CIPHERBENCH_PROFILE"
RESULTS_VARIABLE = "CIPHERBENCH_RESULTS"
"""Names a folder to use instead of `paper_repro`, so that tests leave a user's results alone."""
RESERVED_NAMES = ("overview", "inputs", "measured")
"""The pipeline has folders of these names beside the studies' own."""
_HOW_TO_START = "`cipherbench new-study NAME` starts one."
_OPTIONAL_SETTINGS = {"processes": 6, "minutes": 0}


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Project | None":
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
        return self.resolve(os.environ.get(RESULTS_VARIABLE) or "paper_repro")

    def resolve(self, path: Any) -> Path:
        """A relative path starts at the root, so that it means the same in JupyterLab, DVC and a shell."""
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"Expected the path of a folder; got {path!r}.")
        return self.root / Path(path).expanduser()

    def shown(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def notebooks(self) -> dict[str, Path]:
        """Each study's notebook, such as `01_multilevel_gpu.ipynb` for `multilevel_gpu`."""
        numbered = sorted(self.root.glob("notebooks/[0-9][0-9]_*.ipynb"))
        return {path.stem[3:]: path for path in numbered if path != self.overview}

    @property
    def module_folders(self) -> list[Path]:
        """Where a notebook finds the reader's own modules: beside itself, and then at the root."""
        return [self.root / "notebooks", self.root]

    @property
    def overview(self) -> Path:
        return self.root / "notebooks" / "00_overview.ipynb"

    def notebook(self, study: str) -> Path:
        if study not in (notebooks := self.notebooks()):
            known = f"The studies are {', '.join(notebooks)}." if notebooks else _HOW_TO_START
            raise ValueError(f"Unknown study {study!r}: there is no notebooks/NN_{study}.ipynb. {known}")
        return notebooks[study]

    def reported(self, study: str) -> Path:
        return self.root / "data" / "source" / study / "reported.csv"

    def schemas(self, study: str) -> Path:
        return self.reported(study).with_name("schemas")

    def generated(self, profile: str, study: str) -> Path:
        return self.root / "data" / "generated" / profile / study

    @property
    def recorded(self) -> Path:
        return self.root / "paper_repro" / "recorded"

    @property
    def journals(self) -> Path:
        """Outside the output of every measuring stage, which DVC deletes when that stage starts."""
        return self.results / ".journals"

    def output(self, profile: str, study: str, output_dir: Any = None, reanalysis: bool = False) -> Path:
        if output_dir is not None:
            return self.resolve(output_dir) / study
        return self.results / ("reanalysed" if reanalysis else profile) / study

    def measured(self, profile: str, study: str) -> Path:
        """What the pipeline's measuring stage hands to its reporting stage."""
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
        """The one asked for, else that of the environment, else that of `params.yaml`."""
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
        """A study's settings under a profile. `overrides` names every one, and replaces those not None."""
        stored = self.stored_settings(profile, study)
        if not isinstance(stored, dict) or {*stored, *_OPTIONAL_SETTINGS} != {
            *overrides,
            *_OPTIONAL_SETTINGS,
        }:
            found = ", ".join(map(str, stored)) if isinstance(stored, dict) else "nothing"
            raise ValueError(
                f"params.yaml: profiles.{profile}.{study} must set {', '.join(overrides)}; it sets {found}."
            )
        return (
            _OPTIONAL_SETTINGS
            | stored
            | {name: value for name, value in overrides.items() if value is not None}
        )
