"""Takes a study's samples now, on this machine or on a Dask cluster."""

import math
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from cipherbench.crypto.backends import registry
from cipherbench.measure.case import Case, source_code
from cipherbench.measure.cluster.coordinator import Cluster
from cipherbench.measure.cluster.dask_link import connect
from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.engine.contestant import NO_GPU
from cipherbench.measure.engine.journal import Journal, digest, journal_path, open_journal
from cipherbench.measure.engine.outcome import Outcome
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.schedule import work_left
from cipherbench.measure.local_run import Machines
from cipherbench.measure.progress import say
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.study.changes.design import Design
from cipherbench.study.changes.origin import Origin
from cipherbench.study.notebooks import syntax
from cipherbench.study.notebooks.cells import measuring_cells, syntax_trees
from cipherbench.study.sampling import postponing
from cipherbench.study.sampling.configuration import Configuration
from cipherbench.study.sampling.experiments import Experiments
from cipherbench.study.sampling.workloads import Workload, WorkloadOn

PlansByMachine = dict[str, Plan]


def _asks_for_the_gpu(configuration: Configuration) -> bool:
    """Whether a cell that measures names the GPU's back end, as `GPU` or by its name.

    A study that only races whichever back ends are there loses no verdict without a GPU.
    """
    notebook = configuration.project.notebooks().get(configuration.study)
    trees = syntax_trees(measuring_cells(notebook)) if notebook else []
    return any(
        registry.GPU in syntax.strings(tree) or any(name[-1] == "GPU" for name in syntax.dotted_names(tree))
        for tree in trees
    )


class Measuring:
    """A `SampleSource` that measures. It keeps a journal, from which an interrupted run resumes."""

    has_its_data = True

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._deadline = time.monotonic() + 60 * (configuration.time_limit or math.inf)
        self._postponed: dict[str, PlansByMachine] = {}

        project, scheduler = configuration.project, configuration.scheduler
        is_local = scheduler is None
        self._design = Design.of(project, configuration.profile, configuration.study)
        self._journal_path = journal_path(
            project.journals,
            self._design.package_code if is_local else code_digest(),
            configuration.study,
            configuration.profile,
            configuration.settings,
            self._design.helpers,
            is_local,
        )

        self._machines = Machines() if is_local else Cluster(self._client_for(scheduler))
        self.experiments = Experiments(
            self._machines.records,
            {},
            configuration.machine,
            recorded_keys=configuration.recorded_keys,
            recorded_names={},
        )
        self._reasons_given: frozenset[str] = frozenset()
        if is_local and _asks_for_the_gpu(configuration) and (reason := why_untimeable(registry.GPU)):
            say(f"This study goes on without a GPU, so claims that need one stay untested. {reason}")
            self._reasons_given = frozenset({NO_GPU})

    def select_cases(self, *args: Any, **options: Any) -> list[Case]:
        # A study is about its paper's libraries, and must measure the same cases whichever others are there.
        return self._machines.select(*args, **options, only_when_named=registry.C_LIBRARIES)

    def run(self, experiment: str, workload_on: WorkloadOn) -> None:
        now: PlansByMachine = {}
        later: PlansByMachine = {}
        for key in self.experiments.machines:
            workload = workload_on(self._machines, key)
            plan = self._plan(workload)
            if self._configuration.counted_only:
                now[key], later[key] = postponing.split(plan, workload.variants.__contains__)
            else:
                now[key] = plan
        self._postponed[experiment] = later

        outcome = self._take_samples(experiment, now, postponed=later)
        self.experiments.add(experiment, outcome)
        if len(outcome.lost) and self.experiments.together.samples.empty:
            raise ConnectionError("Every machine was lost before it finished a case.")

    def run_postponed(self) -> Iterator[str]:
        """The shortest experiment comes first, since a borrowed machine may be taken away at any time."""
        work = {
            experiment: sum(work_left(plan, Journal()) for plan in plans.values())
            for experiment, plans in self._postponed.items()
        }
        outcomes = self.experiments.outcomes
        for experiment in sorted(work, key=work.__getitem__):
            if work[experiment]:
                variants = self._take_samples(experiment, self._postponed.pop(experiment), postponed={})
                outcomes[experiment] = postponing.completed(outcomes[experiment], variants)
                yield experiment

    def require(self, experiment: str) -> None:
        if experiment not in self.experiments.outcomes:
            raise ValueError(f"The experiment {experiment!r} has not been run yet.")

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> bytes | None:
        machine_key = self.experiments.machine_key
        entry = digest(name, machine_key, source_code(observation))
        with open_journal(self._journal_path) as journal:
            text = journal.observation(entry)
            if text is None:
                try:
                    table = self._machines.call(machine_key, observation)
                except ChildProcessError as error:  # The timings are still good, so go on.
                    print(f"The process that measures {name} failed: {str(error).splitlines()[-1]}")
                    return None
                text = csv_bytes(table).decode()
                journal.record_observation(entry, text)
        return text.encode()

    def samples_csv(self) -> bytes:
        return csv_bytes(self.experiments.together.samples)

    def origin(self) -> Origin:
        return Origin(
            finished_at=time.time(),
            by_pipeline=self._configuration.by_pipeline,
            design=self._design.digest(),
            settings=digest(self._configuration.settings),
        )

    def results_were_saved(self) -> None:
        """The journal stays if a machine was lost, so that the same run can finish its cases."""
        if len(self.experiments.together.lost):
            say("A machine was lost. When it is back, run the study again to finish its cases.")
        else:
            self._journal_path.unlink(missing_ok=True)

    def _client_for(self, scheduler: Any) -> Any:
        """A client that the user passed is theirs to close. One that is made from an address is ours.

        Ours stays open for as long as the study exists, since it may measure more after it has saved.
        """
        if not isinstance(scheduler, str):
            return scheduler
        client = connect(scheduler)
        weakref.finalize(self, client.close)
        return client

    def _plan(self, workload: Workload) -> Plan:
        return Plan(
            workload.samples,
            processes=self._configuration.count("processes"),
            extra_seconds=60 * self._configuration.settings["minutes"],
            pages=workload.pages,
            secondary=workload.supporting,
            deadline=self._deadline,
            reasons_given=self._reasons_given,
        )

    def _take_samples(
        self, experiment: str, plans: Mapping[str, Plan], postponed: Mapping[str, Plan]
    ) -> Outcome:
        """Run each machine's plan. The outcome lists the cases of the postponed plans as unfinished."""
        with open_journal(self._journal_path) as journal:
            say(f"Experiment: {experiment}")
            outcomes = [self._machines.run(plans, journal.part(experiment))]
            for key, plan in postponed.items():
                outcomes.append(postponing.postponed(plan, journal.run_id, key))
        samples, unfinished = Outcome.joined(outcomes)
        labels = {"experiment": experiment, "profile": self._configuration.profile}
        return Outcome(samples.assign(**labels), unfinished.assign(**labels))
