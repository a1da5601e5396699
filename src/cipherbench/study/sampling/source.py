"""What a `Study` needs from the source of its samples."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import pandas as pd

from cipherbench.measure.case import Case
from cipherbench.study.changes.origin import Origin
from cipherbench.study.sampling.experiments import Experiments
from cipherbench.study.sampling.workloads import WorkloadOn


class SampleSource(Protocol):
    """`Measuring` takes the samples now, and `SavedRuns` reads them. A notebook runs the same on both."""

    experiments: Experiments

    @property
    def has_its_data(self) -> bool:
        """Whether the data that the settings name is the data on which the samples were taken."""

    def select_cases(self, *args: Any, **options: Any) -> list[Case]:
        """Return the cases that at least one machine can measure. The arguments are `Study.cases`'s."""

    def run(self, experiment: str, workload_on: WorkloadOn) -> None:
        """Put the outcome of an experiment into `experiments`, if this source can supply it."""

    def run_postponed(self) -> Iterator[str]:
        """Measure the cases that `counted_only` left out. Yield each experiment's name when it is done."""

    def require(self, experiment: str) -> None:
        """Raise a `ValueError` if it is a mistake to ask for the results of this experiment."""

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> bytes | None:
        """Return the table of a measurement that is not a timing, as CSV. Return None if there is none."""

    def samples_csv(self) -> bytes:
        """Return the content for the `samples.csv` of the results."""

    def origin(self) -> Origin | None:
        """Return when and how the samples were measured, if that is known."""

    def results_were_saved(self) -> None:
        """Delete whatever was kept in case the run should be interrupted."""
