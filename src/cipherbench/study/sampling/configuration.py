"""The checked parameters of one run of a study."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cipherbench.crypto.cipher import positive_count
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.progress import say
from cipherbench.sizes import parse_size
from cipherbench.study import input_checks
from cipherbench.study.folders import recorded, storage
from cipherbench.study.notebooks.parameters import RUN_OPTIONS, as_meant, unknown_parameter
from cipherbench.study.project import VERDICTS_ONLY_VARIABLE, Project
from cipherbench.study.sampling import named_machine


@dataclass(frozen=True)
class Configuration:
    """What a run measures and where its results go. `docs/studies.md` explains each parameter."""

    project: Project
    study: str
    profile: str
    settings: dict[str, Any]
    """The study's entry in `params.yaml`, in which the notebook's parameters have replaced some values."""
    folder: Path
    """The folder for the results."""
    saved_folders: list[Path]
    """The folders that `samples_from` or a recorded label names. There are none if the study measures."""
    scheduler: Any
    machine: object
    """The key or label of the machine to analyse, or None."""
    counted_only: bool
    time_limit: float | None
    """In minutes."""
    verdicts_only: bool
    """Whether only the verdicts and tables of a saved run are wanted."""

    @classmethod
    def from_parameters(cls, project: Project, study: str, parameters: Mapping[str, Any]) -> "Configuration":
        """Check the parameters and the study's files, so that a mistake is found before any measuring."""
        given = {name: as_meant(value) for name, value in parameters.items()}
        overrides = {name: value for name, value in given.items() if name not in RUN_OPTIONS}
        profile = project.profile(given.get("profile"))
        _refuse_unknown_settings(project, profile, study, overrides)
        scheduler = given.get("scheduler")
        saved_folders = _saved_folders(project, study, given)
        is_reanalysis = bool(saved_folders)
        if is_reanalysis:
            _warn_that_they_have_no_effect(overrides | {"scheduler": scheduler})

        settings = project.settings(profile, study, overrides)
        input_checks.check_settings(project, study, settings)
        input_checks.check_paper(project, study)
        return cls(
            project=project,
            study=study,
            profile=profile,
            settings=settings,
            folder=project.output(profile, study, given.get("output_dir"), reanalysis=is_reanalysis),
            saved_folders=saved_folders,
            scheduler=scheduler,
            machine=given.get("machine"),
            counted_only=bool(given.get("counted_only")),
            time_limit=_checked_time_limit(given.get("time_limit")),
            verdicts_only=is_reanalysis and VERDICTS_ONLY_VARIABLE in os.environ,
        )

    @property
    def recorded_keys(self) -> dict[str, str]:
        """The key of the machine that each recorded label stands for. It is needed only if one is named."""
        if self.machine is None:
            return {}
        keys = recorded.machine_keys(self.project.recorded)
        for folder in self.saved_folders:  # A cluster's studies may differ in the machine that they analyse.
            if label := recorded.label_of(self.project.recorded, folder):
                keys[label] = next(iter(storage.read_machines(folder)))
        return keys

    @property
    def pipeline_folder(self) -> Path:
        """The folder into which the pipeline's measuring stage writes this study's samples."""
        return self.project.measured(self.profile, self.study)

    @property
    def by_pipeline(self) -> bool:
        return self.folder == self.pipeline_folder

    def count(self, setting: str) -> int:
        return positive_count(self.settings[setting], setting)

    def counts(self, setting: str) -> list[int]:
        def checked(count: Any) -> int:
            return positive_count(count, f"Each of {setting}")

        return input_checks.series(self.settings[setting], setting, checked)

    def sizes(self, setting: str) -> list[int]:
        return sorted(listed(self.settings[setting], setting, parse_size))

    def series(self, setting: str) -> list[int]:
        return input_checks.series(self.settings[setting], setting)


def _refuse_unknown_settings(project: Project, profile: str, study: str, names: Iterable[str]) -> None:
    """A notebook may have been saved with a misspelt name, so only `params.yaml` knows the right ones."""
    stored = project.stored_settings(profile, study)
    if not stored or not isinstance(stored, dict):  # `Project.settings` says what the entry must hold.
        return
    settings = project.settings(profile, study, overrides=dict.fromkeys(stored))
    for name in names:
        if name not in settings:
            raise ValueError(
                f"{unknown_parameter(name, [*map(str, settings), *RUN_OPTIONS])} "
                f"If the name is right, then in params.yaml, profiles.{profile}.{study} must set {name}; "
                f"it sets {', '.join(map(str, stored))}."
            )


def _saved_folders(project: Project, study: str, parameters: Mapping[str, Any]) -> list[Path]:
    if run := named_machine.run_named_by(project, study, parameters):
        say(f"Nothing is measured: this is an analysis of the recorded run in {project.shown(run)}.")
        return [run]
    if parameters.get("samples_from") is None:
        return []
    folders = listed(parameters["samples_from"], "samples_from", project.resolve)
    return named_machine.runs_to_read(project, folders, parameters.get("machine"))


def _warn_that_they_have_no_effect(parameters: Mapping[str, Any]) -> None:
    given = [name for name, value in parameters.items() if value is not None]
    if given:
        say(f"With a saved run nothing is measured, so these have no effect: {', '.join(given)}.")


def _checked_time_limit(minutes: Any) -> float | None:
    if minutes is not None and not (isinstance(minutes, int | float) and minutes > 0):
        raise ValueError(f"time_limit must be a number of minutes above 0; got {minutes!r}.")
    return minutes
