"""Supplies a study's samples from the folders of earlier runs, which the parameter `samples_from` names."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from cipherbench.measure.case import Case
from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.engine.outcome import Outcome
from cipherbench.study.changes.origin import Origin
from cipherbench.study.folders import storage
from cipherbench.study.sampling.configuration import Configuration
from cipherbench.study.sampling.experiments import Experiments
from cipherbench.study.sampling.named_machine import recorded_names
from cipherbench.study.sampling.workloads import WorkloadOn


class SavedRuns:
    """A `SampleSource` that measures nothing. It reads every experiment when it is created."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._folders = configuration.saved_folders
        self._overwrites_its_source = self._folders == [configuration.folder]
        self._has_supplied_an_experiment = False

        samples, machines = storage.read_runs(self._folders)
        saved = Outcome(samples, storage.read_unfinished(self._folders))
        names = [*saved.samples["experiment"].unique(), *saved.unfinished["experiment"].unique()]
        outcomes = {name: saved.where("experiment", name) for name in names}
        self.experiments = Experiments(
            machines,
            outcomes,
            configuration.machine,
            recorded_keys=configuration.recorded_keys,
            recorded_names=recorded_names(configuration.project, self._folders),
        )

    @property
    def has_its_data(self) -> bool:
        """A saved run keeps no data. But one that the pipeline reports on may have had these settings."""
        if self._folders == [self._configuration.pipeline_folder]:
            return True
        origin = self.origin() if self._overwrites_its_source else None
        return origin is not None and origin.settings == digest(self._configuration.settings)

    def select_cases(self, *args: Any, **options: Any) -> list[Case]:
        return []

    def run(self, experiment: str, workload_on: WorkloadOn) -> None:
        """There is nothing to do, since the saved experiments have been read already."""

    def run_postponed(self) -> Iterator[str]:
        return iter(())

    def require(self, experiment: str) -> None:
        """An older run may lack an experiment. One that lacks the notebook's first is of another study."""
        if experiment in self.experiments.outcomes:
            self._has_supplied_an_experiment = True
        elif not self._has_supplied_an_experiment:
            study = self._configuration.study
            raise ValueError(f"The saved runs lack the experiment {experiment!r}. Are they of {study}?")

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> bytes | None:
        for folder in self._folders:
            path = folder / "tables" / f"{name}.csv"
            # A folder's tables are those of the first machine in its `machine.json`.
            first_machine = next(iter(storage.read_machines(folder)))
            if first_machine == self.experiments.machine_key and path.exists():
                return path.read_bytes()
        return None

    def samples_csv(self) -> bytes:
        path = self._configuration.folder / "samples.csv"
        if self._overwrites_its_source and path.exists():
            return path.read_bytes()  # This is the only copy, so not a byte of it may change.
        return csv_bytes(self.experiments.together.samples)

    def origin(self) -> Origin | None:
        return Origin.of(self._folders[0]) if len(self._folders) == 1 else None

    def results_were_saved(self) -> None:
        """There is nothing to delete."""
