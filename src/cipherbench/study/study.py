"""`Study`, the object through which a paper's notebook measures, shows and saves its results.

It only connects the parts that do the work: a `SampleSource` supplies the samples, `Results` answers
questions about them, and a `ResultsWriter` writes the folder of results.
"""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cipherbench.measure.case import Case
from cipherbench.measure.csv_tables.writer import from_csv_bytes
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.inputs import Input
from cipherbench.measure.system.machine import MachineRecord
from cipherbench.measure.system.pages import Pages
from cipherbench.study import claim_sources
from cipherbench.study.folders import recorded
from cipherbench.study.printed import Printed
from cipherbench.study.project import Project
from cipherbench.study.report.exhibits import Exhibits, table_file
from cipherbench.study.report.votes import THIS_RUN, run_name
from cipherbench.study.reported_csv import read_printed, read_reported
from cipherbench.study.results import Results
from cipherbench.study.sampling.configuration import Configuration
from cipherbench.study.sampling.given_parameters import study_parameters
from cipherbench.study.sampling.measuring import Measuring
from cipherbench.study.sampling.saved_runs import SavedRuns
from cipherbench.study.sampling.source import SampleSource
from cipherbench.study.sampling.workloads import RACE, CasesOnInputs, Workload, race_cases
from cipherbench.study.verdicts import Verdicts, scale_of
from cipherbench.study.verdicts_only import UndrawnExhibits, VerdictsWriter
from cipherbench.study.writer import ResultsWriter


class Study:
    """One run of one paper's notebook, from its settings to its folder of results.

    In a notebook, `Study(name, globals())` takes the values of the cell that is tagged `parameters`. A script
    may pass them by keyword instead. A setting that is None comes from `params.yaml`.

    These parameters decide how the run is carried out:

    - `samples_from` names saved runs. Nothing is then measured: `measure` and `observe` return what is saved.
    - `scheduler` is the address of a Dask scheduler, or a client. Every machine of its cluster then measures.
    - `machine` is the key or label of the machine to analyse, since verdicts never mix machines. By default
      it is the one with the most back ends. The label of a recorded run, given alone, analyses that run.
    - `counted_only` leaves out the cases that only a variant needs, until `measure_variants` is called.
    - `time_limit` is in minutes from now. An experiment starts only as many of its processes as fit.
    """

    def __init__(self, name: str, namespace: Mapping[str, Any] | None = None, **parameters: Any) -> None:
        self.name = name
        self.project = Project.find()
        if namespace is not None:
            parameters = study_parameters(self.project.notebook(name), namespace) | parameters
        configuration = Configuration.from_parameters(self.project, name, parameters)
        self._configuration = configuration
        self.profile = configuration.profile
        self.settings = configuration.settings
        self.folder = configuration.folder
        self.repeats = self.count("repeats")
        self.processes = self.count("processes")
        self.reported = read_reported(self.project.reported(name)).reset_index(drop=True)
        """The paper's numbers in `reported.csv`, as a table."""
        self.measuring = not configuration.saved_folders
        """Whether this run takes its own samples."""
        self.verdicts_only = configuration.verdicts_only
        """Whether this run only judges a saved one again, so that nobody will see what it shows."""

        self._exhibits = UndrawnExhibits() if self.verdicts_only else Exhibits(self.run_name)
        writer = VerdictsWriter if self.verdicts_only else ResultsWriter
        self._writer = writer(self.project, self.folder, self._exhibits)
        self._source: SampleSource = Measuring(configuration) if self.measuring else SavedRuns(configuration)
        self._experiments = self._source.experiments
        self._experiments_so_far: set[str] = set()

    # Settings

    def count(self, setting: str) -> int:
        """Return a setting that is a whole number, 1 or more."""
        return self._configuration.count(setting)

    def counts(self, setting: str) -> list[int]:
        """Return a setting that lists two or more whole numbers, in ascending order."""
        return self._configuration.counts(setting)

    def sizes(self, setting: str) -> list[int]:
        """Return a setting that holds one or more sizes, in bytes and in ascending order."""
        return self._configuration.sizes(setting)

    def series(self, setting: str) -> list[int]:
        """Like `sizes`, for a setting that needs two sizes or more to show growth."""
        return self._configuration.series(setting)

    def source(self, setting: str, stand_in: str) -> Any:
        """Return a setting that names data, or `stand_in` for a saved run, which does not bring its data."""
        return self.settings[setting] if self.has_its_data else stand_in

    @property
    def has_its_data(self) -> bool:
        """Whether the data that the settings name is the data on which the samples were taken."""
        return self._source.has_its_data

    @property
    def by_pipeline(self) -> bool:
        """Whether this run is the pipeline's measuring stage."""
        return self._configuration.by_pipeline

    @property
    def label(self) -> str:
        """The label of the recorded run that is analysed, or else "this run"."""
        folders = self._configuration.saved_folders
        label = recorded.label_of(self.project.recorded, folders[0]) if len(folders) == 1 else None
        return label or THIS_RUN

    @property
    def run_name(self) -> str:
        """What a caption calls this run, such as "the recorded run zen-3"."""
        return run_name(self.label)

    # Machines

    @property
    def machines(self) -> dict[str, MachineRecord]:
        """The record of every machine, by its key."""
        return self._experiments.machines

    @property
    def machine_key(self) -> str:
        """The key of the machine that is analysed."""
        return self._experiments.machine_key

    @property
    def machine(self) -> MachineRecord:
        """The record of the machine that is analysed."""
        return self.machines[self.machine_key]

    def machine_name(self, key: str) -> str:
        """Return a name for a legend: the machine's recorded label, or its own label, or else its key."""
        return self._experiments.machine_name(key)

    # Measuring

    def cases(self, *args: Any, **options: Any) -> list[Case]:
        """Return every combination of ciphers, back ends, `operations`, `timers` and `threads` that can run.

        On a cluster, each machine measures those that it can. With saved runs the list is empty.
        """
        return self._source.select_cases(*args, **options)

    def measure(
        self,
        experiment: str,
        cases: Sequence[Case] | Callable[[MachineRecord], Sequence[Case]],
        inputs: Sequence[Input],
        memory: Sequence[Case] = (),
        *,
        repeats: Callable[[Case, int], int] | None = None,
        aside: Collection[Case] | bool = False,
        pages: Pages = Pages.REUSED,
        variants: Collection[Case] = (),
    ) -> Results:
        """Verify and time every case on every input, and return the results of the analysed machine.

        - `cases` may be a function of a machine's record, for example to use its `usable_cores`.
        - `memory` lists the cases whose peak memory is read too.
        - `repeats(case, size)` gives a number of samples in place of the study's own. 0 leaves the case out.
        - `aside` lists the supporting cases, which only help to explain the verdicts. They get few samples.
          True means every case, and then `repeats`, if it is given, sets the number of samples.
        - `pages` says whether a large result gets reused or fresh pages of memory.
        - `variants` lists the cases that no counted verdict needs. With `aside=True`, that is every case.
        """
        design = CasesOnInputs(
            cases=cases,
            inputs=inputs,
            memory=memory,
            usual_repeats=self.repeats,
            repeats=repeats,
            supporting=aside,
            variants=variants,
            pages=pages,
        )
        self._source.run(experiment, design.workload_on)
        return self._results(experiment, self.machine_key)

    def race(self, ciphers: Iterable[str], source: Input, padding: str | None = "pkcs7") -> Results:
        """Time encryption on every back end, on one core and on all. On a GPU, also time the kernel alone."""
        cases_on_machine = functools.partial(race_cases, self.cases, list(ciphers), padding)
        return self.measure(RACE, cases_on_machine, [source], aside=True)

    def run(
        self,
        experiment: str,
        samples: Mapping[Contestant, int],
        aside: Iterable[Contestant] = (),
        variants: Iterable[Contestant] = (),
    ) -> Results:
        """Like `measure`, for contestants of any kind, such as the programs of `cipherbench.runtimes`.

        `samples` gives the least number of samples of each. Those in `aside` get no more than that.
        """
        workload = Workload(samples, supporting=frozenset(aside), variants=frozenset(variants))
        self._source.run(experiment, lambda machines, key: workload)
        return self._results(experiment, self.machine_key)

    def measure_variants(self) -> None:
        """Measure the cases that `counted_only` left out, and save the study after each experiment."""
        for _experiment in self._source.run_postponed():
            self.save()

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
        """Make a measurement that is not a timing, and keep its table as `tables/<name>.csv`.

        The result is None if the measurement failed, or if the saved runs lack it. It is made on the analysed
        machine, so on a cluster `observation` is pickled together with every global variable that it names.
        """
        content = self._source.observe(name, observation)
        if content is None:
            return None
        self._exhibits.files[table_file(name)] = content
        return from_csv_bytes(content)

    # Results

    def by_machine(self, experiment: str) -> dict[str, Results]:
        """Return an experiment's results on each machine that has any, by key. The analysed one is first."""
        keys = dict.fromkeys([self.machine_key, *self.machines])
        every = {key: self._results(experiment, key) for key in keys}
        return {key: each for key, each in every.items() if len(each.samples) or len(each.unfinished)}

    def _results(self, experiment: str, machine_key: str) -> Results:
        self._source.require(experiment)
        self._experiments_so_far.add(experiment)
        samples, unfinished = self._experiments.on_machine(experiment, machine_key)
        return Results(samples, unfinished=unfinished, saved=not self.measuring)

    @property
    def samples(self) -> pd.DataFrame:
        """The samples of every experiment, on every machine."""
        return self._experiments.together.samples

    @property
    def analysed_samples(self) -> pd.DataFrame:
        """The analysed machine's samples of the experiments that the notebook has reached.

        A saved run also has the later experiments. Leaving them out makes it show what the live run showed.
        """
        samples = self._experiments.together.where("machine", self.machine_key).samples
        return samples[samples["experiment"].isin(self._experiments_so_far)]

    @property
    def unfinished(self) -> pd.DataFrame:
        """The cases that got no samples, on every machine, each with its `reason`."""
        return self._experiments.together.unfinished

    @functools.cached_property
    def printed(self) -> Printed:
        """The paper's numbers in `reported.csv`, ready for the same questions as a run's results."""
        return read_printed(self.project.reported(self.name))

    # Judging

    def verdicts(self, at_paper_sizes: bool) -> Verdicts:
        """Start the table of verdicts. `at_paper_sizes` says whether this run has the paper's sizes."""
        return Verdicts(
            scale_of(self._experiments.together.where("machine", self.machine_key), at_paper_sizes)
        )

    def with_paper(self, results: Results) -> dict[str, Results]:
        """Return these results and the paper's own numbers, for `Verdicts.judge_each`."""
        return claim_sources.with_paper(results, self.printed)

    def on_papers_library(self, results: Results) -> Results:
        """Narrow results to the papers' release of PyCryptodome or, in a run without it, to today's."""
        return claim_sources.on_papers_library(results, self.machine)

    def by_library(self, results: Results, ciphers: Collection[str]) -> dict[str, Results]:
        """Split results by the CPU back ends that have these ciphers, for `Verdicts.judge_each`."""
        return claim_sources.by_library(results, ciphers, self.machine)

    # Showing and saving

    def table(self, name: str, frame: pd.DataFrame, caption: str | None, folded: bool = False) -> None:
        """Show a table, unless its caption is None, and keep it as `tables/<name>.csv` and `.tex`."""
        self._exhibits.table(name, frame, caption, folded=folded)

    def figure(self, name: str, figure: Any, caption: str) -> None:
        """Show a figure under its caption, and keep it as `figures/<name>.png` and `.pdf`."""
        self._exhibits.figure(name, figure, caption)

    def save(self) -> None:
        """Write the samples, tables and figures that there are so far. It writes all of them or none."""
        self._writer.save(self._source)

    def finish(self, verdicts: Verdicts) -> None:
        """Write the complete results, with the verdicts and a report. It writes all of them or none."""
        self._writer.finish(self._source, verdicts)
