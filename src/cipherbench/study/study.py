"""`Study`: one run of one paper's notebook, from its settings to its folder of results."""

import functools
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import positive_count
from cipherbench.measure import csv_tables
from cipherbench.measure.case import Case, source_code
from cipherbench.measure.cluster import Cluster, connect
from cipherbench.measure.contestant import Contestant
from cipherbench.measure.engine import Plan, work_left
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import Journal, digest, journal_path, open_journal
from cipherbench.measure.local_run import Machines, Outcome, Record, contestants
from cipherbench.measure.memory import Pages, require_disk
from cipherbench.measure.plots import figures
from cipherbench.measure.progress import say
from cipherbench.measure.selection import listed, why_untimeable
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.statistics.samples import summarize
from cipherbench.sizes import MiB, parse_size
from cipherbench.study import PAPERS_LIBRARY, archive, atomic_folder, postponing, storage, typed_input
from cipherbench.study.display import Exhibits, Table
from cipherbench.study.experiments import Experiments
from cipherbench.study.finished import Run
from cipherbench.study.notebooks import NO_SETTINGS, as_meant, parameter_names, refuse_unknown_parameters
from cipherbench.study.origin import ORIGIN, Design, Origin
from cipherbench.study.paper_numbers import read_printed, read_reported
from cipherbench.study.project import Project
from cipherbench.study.results import RACE, Printed, Results
from cipherbench.study.verdicts import AS_PUBLISHED, PAPERS_NUMBERS, TODAYS_LIBRARY, Verdicts

_DISK_NEEDED = 50 * MiB
_FEW, _SHARE_OF_AN_ASIDE = 4, 15
"""An aside gets a fifteenth of the samples, and at least four."""


class Study:
    """In a notebook, `Study(name, globals())` takes the values of the cell that is tagged `parameters`.

    They may be given by name instead. One that is None comes from `params.yaml`.

    With `samples_from`, nothing is measured: `measure` and `observe` answer from the saved runs.
    With `scheduler`, the address of a Dask scheduler or a client of one, they run on its cluster instead of
    here. `machines` has the record of every machine by its key. Verdicts never mix machines, so one is
    analysed, `machine_key`: the one that `machine` names by key or label, else the one with most to show.
    With `counted_only`, the cases that only a variant needs are left out, until `measure_variants`.
    With `time_limit`, in minutes from now, an experiment takes only as many of its processes as fit.
    """

    def __init__(self, name: str, namespace: Mapping[str, Any] | None = None, **parameters: Any) -> None:
        if shell := get_ipython():
            refuse_unknown_parameters(shell.user_ns["In"])
        self.name = name
        self.project = Project.find()
        if namespace is not None:
            parameters = {
                each: namespace[each] for each in parameter_names(self.project.notebook(name))
            } | parameters
        settings = {key: as_meant(value) for key, value in parameters.items()}
        profile, samples_from, output_dir, scheduler, machine, self._counted_only, time_limit = (
            settings.pop(each, None) for each in NO_SETTINGS
        )
        given = [key for key, value in (settings | {"scheduler": scheduler}).items() if value is not None]
        if samples_from is not None and given:
            say(f"With samples_from nothing is measured, so these have no effect: {', '.join(given)}.")
        self.profile = self.project.profile(profile)
        self.settings = self.project.settings(self.profile, name, settings)
        typed_input.check_settings(self.project, name, self.settings)
        typed_input.check_paper(self.project, name)
        self.repeats = self.count("repeats")
        self.processes = self.count("processes")
        if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
            raise ValueError(f"time_limit must be a number of minutes above 0; got {time_limit!r}.")
        self._deadline = time.monotonic() + 60 * (time_limit or math.inf)
        self.reported = read_reported(self.project.reported(name)).reset_index(drop=True)
        self.measuring = samples_from is None
        self.folder = self.project.output(self.profile, name, output_dir, reanalysis=not self.measuring)
        require_disk(_DISK_NEEDED, self.folder, "A study")
        atomic_folder.make_ready(self.folder)

        self._exhibits, self._reached = Exhibits(), set[str]()
        self._files = self._exhibits.files
        self._postponed: dict[str, dict[str, Plan]] = {}
        self._own_client = connect(scheduler) if self.measuring and isinstance(scheduler, str) else None
        if self.measuring:
            self._design = Design.of(self.project, self.profile, name)
            run = (name, self.profile, self.settings, self._design.helpers, scheduler is None)
            self._journal = journal_path(self.project.journals, code_digest(), *run)
            self._where = Machines() if scheduler is None else Cluster(self._own_client or scheduler)
            self._experiments = Experiments(self._where.records)
            if scheduler is None and (reason := why_untimeable(registry.GPU)):
                say(reason)
        else:
            self._saved_folders = listed(samples_from, "samples_from", self.project.resolve)
            self._experiments = Experiments.saved_in(self._saved_folders)
        self.machines, self._asked_for = self._experiments.machines, machine
        self._choose_machine()
        figures.use_style()

    def _choose_machine(self) -> None:
        self.machine_key = self._experiments.to_analyse(self._asked_for)
        self.machine = self.machines[self.machine_key]

    def machine_name(self, key: str) -> str:
        """For a legend: the machine's label if no other has it, else its key."""
        return self._experiments.machine_name(key)

    def count(self, setting: str) -> int:
        return positive_count(self.settings[setting], setting)

    def series(self, setting: str, check: Callable[[Any], int] = parse_size) -> list[int]:
        """A setting that lists sizes, in ascending order."""
        return typed_input.series(self.settings[setting], setting, check)

    def source(self, setting: str, stand_in: str) -> Any:
        """A setting that names data. Saved runs bring none, so their notebook shows the stand-in."""
        return self.settings[setting] if self.has_its_data else stand_in

    @property
    def has_its_data(self) -> bool:
        """A saved run that the pipeline reports on has, if it is of these very settings."""
        if self.measuring or self._saved_folders == [self.project.measured(self.profile, self.name)]:
            return True
        origin = Origin.of(self.folder) if self._reanalysed_in_place else None
        return origin is not None and origin.settings == digest(self.settings)

    @property
    def by_pipeline(self) -> bool:
        """Whether this is the pipeline's measuring stage."""
        return self.folder == self.project.measured(self.profile, self.name)

    @property
    def _reanalysed_in_place(self) -> bool:
        return not self.measuring and self._saved_folders == [self.folder]

    def cases(self, *args: Any, **options: Any) -> list[Case]:
        """`select_cases` for the measuring machines, each of which runs those that it can. None if saved."""
        return self._where.select(*args, **options) if self.measuring else []

    def measure(
        self,
        experiment: str,
        cases: Sequence[Case] | Callable[[Record], Sequence[Case]],
        inputs: Sequence[Input],
        memory: Sequence[Case] = (),
        repeats: Callable[[Case, int], int] | None = None,
        aside: Collection[Case] | bool = False,
        pages: Pages = Pages.REUSED,
        variants: Collection[Case] = (),
    ) -> Results:
        """Verify and time every case on every input, and read the memory of the cases in `memory`.

        `cases` may be a function of a machine's record, such as of its `usable_cores`. `repeats` gives the
        samples of a case at a size, which may be 0, where that is not the study's own number. The cases in
        `aside`, or with True all, only explain the verdicts. They get no further processes, and few samples,
        unless all are aside and `repeats` says how many. No counted verdict needs the cases in `variants`,
        or any of an experiment that is all aside.
        """

        def is_variant(contestant: Any) -> bool:
            return aside is True or contestant.case in variants

        def plan_for(key: str) -> Plan:
            own = self._where.runnable(key, cases(self.machines[key]) if callable(cases) else cases)
            counts: dict[Contestant, int] = {}
            asides: set[Contestant] = set()
            for each in contestants(own, inputs, memory):
                count = repeats(each.case, each.source.size) if repeats else self.repeats
                if aside if isinstance(aside, bool) else each.case in aside:
                    asides.add(each)
                    if not (aside is True and repeats):
                        count = min(count, max(_FEW, self.repeats // _SHARE_OF_AN_ASIDE))
                if count:
                    counts[each] = count
            return self._plan(counts, asides, pages)

        return self._run(experiment, plan_for, is_variant)

    def race(self, ciphers: Iterable[str], source: Input, padding: str | None = "pkcs7") -> Results:
        """Every back end under the `cipher` timer, on one core and on all, and a GPU's kernel alone."""

        def cases(machine: Record) -> list[Case]:
            cores, options = (
                sorted({1, machine["usable_cores"]}),
                {"operations": "encrypt", "padding": padding},
            )
            cpus = [backend for backend in machine["backends"] if backend != registry.GPU]
            chosen = self.cases(list(ciphers), cpus, threads=cores, **options)
            if registry.GPU in machine["backends"]:
                chosen += self.cases(list(ciphers), registry.GPU, timers=["cipher", "kernel"], **options)
            return chosen

        return self.measure(RACE, cases, [source], aside=True)

    def run(
        self,
        experiment: str,
        entered: Mapping[Contestant, int],
        aside: Iterable[Contestant] = (),
        variants: Collection[Contestant] = (),
    ) -> Results:
        """Measure any contestants, each with its number of samples, or look them up in the saved runs.

        Like `measure`, it returns the analysed machine's part. `by_machine` gives the other machines'
        results, and `unfinished` what had to be left.
        """
        plan = self._plan(entered, aside, Pages.REUSED)
        return self._run(experiment, lambda key: plan, lambda contestant: contestant in variants)

    def measure_variants(self) -> None:
        """What `counted_only` left out, the least work first. The study is saved after each experiment."""

        def work(experiment: str) -> int:
            return sum(work_left(plan, Journal()) for plan in self._postponed[experiment].values())

        for experiment in sorted(filter(work, self._postponed), key=work):
            variants = self._take_samples(experiment, self._postponed.pop(experiment), {})
            self._experiments[experiment] = postponing.completed(self._experiments[experiment], variants)
            self.save()

    def _plan(self, counts: Mapping[Contestant, int], asides: Iterable[Contestant], pages: Pages) -> Plan:
        extra = 60 * self.settings["minutes"]
        return Plan(
            counts, self.processes, extra, pages=pages, asides=frozenset(asides), deadline=self._deadline
        )

    def _take_samples(self, experiment: str, plans: Mapping[str, Plan], later: Mapping[str, Plan]) -> Outcome:
        """The cases of the `later` plans are listed as unfinished."""
        with open_journal(self._journal) as journal:
            say(f"Experiment: {experiment}")
            outcomes = [self._where.run(plans, journal.part(experiment))]
            outcomes += [postponing.postponed(plan, journal.run_id, key) for key, plan in later.items()]
        labels = {"experiment": experiment, "profile": self.profile}
        return Outcome(*(table.assign(**labels) for table in Outcome.joined(outcomes)))

    def _run(
        self, experiment: str, plan_for: Callable[[str], Plan], is_variant: Callable[[Contestant], bool]
    ) -> Results:
        if self.measuring:
            plans = {key: plan_for(key) for key in self.machines}
            later = self._postponed[experiment] = {}
            if self._counted_only:
                for key in self.machines:
                    plans[key], later[key] = postponing.split(plans[key], is_variant)
            outcome = self._experiments[experiment] = self._take_samples(experiment, plans, later)
            if len(outcome.lost) and self.samples.empty:
                raise ConnectionError("Every machine was lost before it finished a case.")
            if len(self._experiments) == 1:  # Later, the notebook has built on the choice.
                self._choose_machine()
        return self._results(experiment, self.machine_key)

    def by_machine(self, experiment: str) -> dict[str, Results]:
        """An experiment's results on each machine that has it, by key, the analysed one first."""
        keys = dict.fromkeys([self.machine_key, *self.machines])
        every = {key: self._results(experiment, key) for key in keys}
        return {key: each for key, each in every.items() if len(each.samples) or len(each.unfinished)}

    def _results(self, experiment: str, key: str) -> Results:
        """An older run may lack any experiment but the notebook's first."""
        if experiment not in self._experiments:
            if self.measuring:
                raise ValueError(f"The experiment {experiment!r} has not been run yet.")
            if not self._reached:
                raise ValueError(
                    f"The saved runs lack the experiment {experiment!r}. Are they of {self.name}?"
                )
        self._reached.add(experiment)
        return self._experiments.results(experiment, key, saved=not self.measuring)

    @functools.cached_property
    def printed(self) -> Printed:
        """`reported.csv`, ready for the same questions as a run's results."""
        return read_printed(self.project.reported(self.name))

    def with_paper(self, results: Results) -> dict[str, Results]:
        """For `Verdicts.judge_each`: this run, and the paper's own numbers."""
        return {AS_PUBLISHED: results, PAPERS_NUMBERS: self.printed.worded(results.words.names)}

    def on_papers_library(self, results: Results) -> Results:
        """Those of the PyCryptodome of the papers' day. In a run without it, those of the one that ran."""
        if PAPERS_LIBRARY in results.values("backend") or "pycryptodome" not in results.values("backend"):
            return results.where(backend=PAPERS_LIBRARY)
        release = self.machine["versions"]["pycryptodome"]
        return results.where(backend="pycryptodome").worded(caveat=f"on PyCryptodome {release}")

    def by_library(self, results: Results, ciphers: Collection[str]) -> dict[str, Results]:
        """For `Verdicts.judge_each`: the papers' library, and each other CPU back end with these ciphers."""
        published = self.on_papers_library(results)
        others = {
            TODAYS_LIBRARY if name == "pycryptodome" else name: results.where(backend=name)
            for name in results.offering(ciphers)
            if name not in (published.chosen["backend"], registry.GPU)
        }
        return {AS_PUBLISHED: published} | others

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
        """A measurement that is not a timing, kept as `tables/<name>.csv`. None if there is none.

        It is made on the analysed machine, so on a cluster `observation` is pickled with all that it names.
        """
        file = f"tables/{name}.csv"
        if self.measuring:
            with open_journal(self._journal) as journal:
                entry = digest(name, self.machine_key, source_code(observation))
                if (text := journal.observation(entry)) is None:
                    try:
                        table = self._where.call(self.machine_key, observation)
                        text = csv_tables.csv_bytes(table).decode()
                        journal.record_observation(entry, text)
                    except ChildProcessError as error:  # No verdict rests on it, so the study goes on.
                        print(f"The process that measures {name} failed: {str(error).splitlines()[-1]}")
                        return None
                self._files[file] = text.encode()
        else:
            # A folder's tables are those of the first machine in its record.
            ours = (
                folder
                for folder in self._saved_folders
                if self.machine_key == next(iter(storage.read_machines(folder)))
            )
            if saved := next((folder / file for folder in ours if (folder / file).exists()), None):
                self._files[file] = saved.read_bytes()
        return csv_tables.read_own(self._files[file]) if file in self._files else None

    @property
    def samples(self) -> pd.DataFrame:
        """Every experiment so far, on every machine."""
        return self._experiments.together.samples

    @property
    def analysed_samples(self) -> pd.DataFrame:
        """The analysed machine's, up to this point of the notebook, though a saved run has the rest too."""
        samples = self.samples
        return samples[(samples["machine"] == self.machine_key) & samples["experiment"].isin(self._reached)]

    @property
    def unfinished(self) -> pd.DataFrame:
        """Their cases without samples, each with its `reason`. Kept as `unfinished.csv` if there are any."""
        return self._experiments.together.unfinished

    def verdicts(self, at_paper_sizes: bool) -> Verdicts:
        samples, unfinished = self._experiments.together.where("machine", self.machine_key)
        smoke = "smoke" in {*samples["profile"], *unfinished["profile"]}
        return Verdicts("smoke" if smoke else "paper" if at_paper_sizes else "reduced")

    def table(self, name: str, frame: pd.DataFrame, caption: str | None, folded: bool = False) -> None:
        """Show a table, unless its caption is None, and keep it as `tables/<name>.csv`."""
        self._exhibits.table(name, frame, caption, folded)

    def figure(self, name: str, figure: Any, caption: str) -> None:
        """Show a figure under its caption, and keep it as `figures/<name>.png` and `.pdf`."""
        self._exhibits.figure(name, figure, caption)

    def finish(self, verdicts: Verdicts) -> None:
        """Write the results, whole or not at all."""
        if len(self.machines) > 1 and RACE in self._experiments:
            self._compare_machines()
        if len(lost := self._experiments.together.lost):
            counts = lost.groupby(["machine", "experiment", "reason"], sort=False).size().to_frame("cases")
            display(Table(counts, f"Unfinished cases. {storage.UNFINISHED} names each."))
        table = verdicts.table()
        table["evidence"] = table["evidence"].where(table["evidence"].isin(self._files))
        self._files["verdicts.csv"] = csv_tables.csv_bytes(table)
        self.save()
        say(f"The results are in {self.project.shown(self.folder)}.")
        if archive.on_colab():
            archive.download(self.folder)

    def save(self) -> None:
        """Write all that there is so far. Then the journal goes, unless a machine was lost."""
        measured = {
            "samples.csv": csv_tables.csv_bytes(self.samples),
            "machine.json": storage.machines_json({self.machine_key: self.machine} | self.machines),
        }
        if len(self.unfinished):
            measured[storage.UNFINISHED] = csv_tables.csv_bytes(self.unfinished)
        if self._reanalysed_in_place and (samples := self.folder / "samples.csv").exists():
            measured["samples.csv"] = samples.read_bytes()  # It is the only copy, so no byte of it changes.
        if origin := self._origin():
            measured[ORIGIN] = origin.as_json()
        report_of = self._report_of if "verdicts.csv" in self._files else None
        storage.write_folder(self.folder, measured | self._files, report_of)
        if self._own_client:
            self._own_client.close()
        if self.measuring and len(self._experiments.together.lost):
            say("The same run will finish the lost machine's cases, once it is back.")
        elif self.measuring:
            self._journal.unlink(missing_ok=True)

    def _origin(self) -> Origin | None:
        if not self.measuring:
            return Origin.of(self._saved_folders[0]) if len(self._saved_folders) == 1 else None
        return Origin(time.time(), self.by_pipeline, self._design.digest(), digest(self.settings))

    def _report_of(self, folder: Path) -> str:
        """A kernel cannot see its notebook's outputs. `study run` and the pipeline add them afterwards."""
        return Run(self.project, folder).page(seen_from=folder)

    def _compare_machines(self) -> None:
        summary = summarize(self._experiments[RACE].samples.query("threads == 1"))
        if summary.empty:
            return
        table = summary.pivot_table(
            index=["machine", "bytes", "backend", "timer"], columns="cipher", values="mib_per_s"
        )
        caption = "MiB/s on each machine, on one thread"
        self.table("machines", table.round(1).rename_axis(columns=None), caption)
