"""`Study`: one run of one paper's notebook, from its settings to its folder of results."""

import io
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import yaml
from IPython.display import Image, display

from cipherbench import adapters
from cipherbench.cipher import positive_count
from cipherbench.measure import machine, protocol
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import digest, journal_path, open_journal
from cipherbench.measure.progress import say
from cipherbench.measure.resources import require_disk, steady_the_allocator
from cipherbench.measure.selection import listed, select_cases, why_untimeable
from cipherbench.measure.tables import CASE_COLUMNS, summarize
from cipherbench.sizes import MiB, parse_size
from cipherbench.study import figures, storage
from cipherbench.study.display import Table
from cipherbench.study.parameters import refuse_unknown_parameters
from cipherbench.study.project import Project
from cipherbench.study.results import Results
from cipherbench.study.storage import JOURNAL_NOTE, STAGING_VARIABLE
from cipherbench.study.verdicts import Verdicts

_DISK_NEEDED = 50 * MiB
_LEAST_REPEATS = 10
"""For a verdict at the scale of the paper."""


def _as_meant(value: Any) -> Any:
    """`papermill -p` passes a list as its text."""
    return yaml.safe_load(value) if isinstance(value, str) and value[:1] + value[-1:] == "[]" else value


class Study:
    """`settings` names each of the study's entries in `params.yaml`, and overrides those that are not None.

    With `samples_from`, nothing is measured: `measure` and `observe` answer from the saved runs.
    """

    def __init__(
        self,
        name: str,
        *,
        profile: Any = None,
        samples_from: Any = None,
        output_dir: Any = None,
        **settings: Any,
    ) -> None:
        refuse_unknown_parameters()
        samples_from, settings = (
            _as_meant(samples_from),
            {key: _as_meant(value) for key, value in settings.items()},
        )
        if samples_from is not None and (
            given := [key for key, value in settings.items() if value is not None]
        ):
            say(f"With samples_from nothing is measured, so these have no effect: {', '.join(given)}.")
        self.name = name
        self.project = Project.find()
        self.profile = self.project.profile(profile)
        self.settings = self.project.settings(self.profile, name, settings)
        self.repeats = self.count("repeats")
        self.reported = pd.read_csv(self.project.reported(name))
        self.measuring = samples_from is None
        self.folder = self.project.output(self.profile, name, output_dir, reanalysis=not self.measuring)
        require_disk(_DISK_NEEDED, self.folder, "A study")

        self._experiments: dict[str, pd.DataFrame] = {}
        self._files: dict[str, bytes] = {}
        if self.measuring:
            steady_the_allocator()
            self._journal = journal_path(self.project.journals, [name, self.profile, self.settings])
            self.machine_key = machine.key()
            self.machines = {self.machine_key: machine.record()}
            if reason := why_untimeable(adapters.GPU):
                say(reason)
        else:
            self._saved_folders = listed(samples_from, "samples_from", self.project.resolve)
            saved, self.machines = storage.read_runs(self._saved_folders)
            self._experiments = dict(list(saved.groupby("experiment", sort=False)))
            # No ratio may mix machines, so one is analysed: the first of those that ran the most back ends.
            self.machine_key = saved.groupby("machine", sort=False)["backend"].nunique().idxmax()
        self.machine = self.machines[self.machine_key]
        figures.use_style()

    def count(self, setting: str) -> int:
        return positive_count(self.settings[setting], setting)

    def series(self, setting: str, check: Callable[[Any], int] = parse_size) -> list[int]:
        """A setting that lists sizes, in ascending order."""
        values = sorted(listed(self.settings[setting], setting, check))
        if len(values) < 2:
            raise ValueError(f"{setting} must hold two sizes or more, to show growth; got {values}.")
        return values

    def source(self, setting: str, stand_in: str) -> Any:
        """A setting that names data. Saved runs bring none, so their notebook shows the stand-in."""
        return self.settings[setting] if self.measuring else stand_in

    def cases(self, *args: Any, **options: Any) -> list[Case]:
        """`select_cases`, but for saved runs, to which this machine's back ends do not matter."""
        return select_cases(*args, **options) if self.measuring else []

    def measure(
        self,
        experiment: str,
        cases: Sequence[Case],
        inputs: Sequence[Input],
        memory: Sequence[Case] = (),
        repeats: Callable[[int], int] | None = None,
    ) -> Results:
        """Verify and time every case on every input, and read the memory of the cases in `memory`.

        `repeats` gives the number of samples for a size, where that is not the study's own.
        """
        if self.measuring:
            groups = itertools.groupby(
                inputs, lambda source: repeats(source.size) if repeats else self.repeats
            )
            plans = [protocol.Plan(cases, list(sources), count, memory) for count, sources in groups]
            for plan in plans:
                plan.check_resources()
            with open_journal(self._journal) as journal:
                say(f"Experiment: {experiment}")
                samples = pd.concat([protocol.run(plan, journal) for plan in plans], ignore_index=True)
            self._experiments[experiment] = samples.assign(experiment=experiment, profile=self.profile)
        elif experiment not in self._experiments:
            raise ValueError(f"The saved runs lack the experiment {experiment!r}. Are they of {self.name}?")
        samples = self._experiments[experiment]
        return Results(samples[samples["machine"] == self.machine_key])

    def observe(self, name: str, observation: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
        """A measurement that is not a timing, kept as `tables/<name>.csv`. None if there is none."""
        file = f"tables/{name}.csv"
        if self.measuring:
            with open_journal(self._journal) as journal:
                entry = digest(name, protocol.source_code(observation))
                if entry not in journal:
                    try:
                        journal[entry] = storage.csv_bytes(observation()).decode()
                    except ChildProcessError as error:  # No verdict rests on it, so the study goes on.
                        print(f"The process that measures {name} failed: {str(error).splitlines()[-1]}")
                        return None
                self._files[file] = journal[entry].encode()
        else:
            ours = (
                folder for folder in self._saved_folders if self.machine_key in storage.read_machines(folder)
            )
            if saved := next((folder / file for folder in ours if (folder / file).exists()), None):
                self._files[file] = saved.read_bytes()
        return pd.read_csv(io.BytesIO(self._files[file])) if file in self._files else None

    @property
    def samples(self) -> pd.DataFrame:
        """Every experiment so far, on every machine."""
        return pd.concat(self._experiments.values(), ignore_index=True)

    def verdicts(self, at_paper_sizes: bool) -> Verdicts:
        samples = self.samples
        samples = samples[samples["machine"] == self.machine_key]
        enough = samples.groupby(["experiment", *CASE_COLUMNS]).size().min() >= _LEAST_REPEATS
        smoke = "smoke" in set(samples["profile"])
        return Verdicts("smoke" if smoke else "paper" if at_paper_sizes and enough else "reduced")

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Show a table, and keep it as `tables/<name>.csv`."""
        table = Table(frame, caption)
        self._files[f"tables/{name}.csv"] = storage.csv_bytes(table.flat())
        display(table)

    def figure(self, name: str, figure: Any, caption: str) -> None:
        """Show a figure under its caption, and keep it as `figures/<name>.png` and `.pdf`."""
        figure.suptitle(caption, fontweight="bold", fontsize="medium")
        for extension in ("png", "pdf"):
            content = io.BytesIO()
            figure.savefig(content, format=extension)
            self._files[f"figures/{name}.{extension}"] = content.getvalue()
        plt.close(figure)
        display(Image(self._files[f"figures/{name}.png"], alt=caption))

    def finish(self, verdicts: Verdicts) -> None:
        """Write the results, whole or not at all. The run is then complete, and its journal goes."""
        if len(self.machines) > 1:
            self._compare_machines()
        main_files = {
            "samples.csv": storage.csv_bytes(self.samples),
            "verdicts.csv": storage.csv_bytes(verdicts.table()),
            "machine.json": storage.machines_json({self.machine_key: self.machine} | self.machines),
        }
        storage.write_folder(self.folder, main_files | self._files)
        if staging := os.environ.get(STAGING_VARIABLE):
            if self.measuring:
                (Path(staging) / JOURNAL_NOTE).write_text(str(self._journal), "utf-8")
            return
        if self.measuring:
            self._journal.unlink(missing_ok=True)
        say(f"The results are in {self.project.shown(self.folder)}.")

    def _compare_machines(self) -> None:
        summary = summarize(self._experiments["at its best"].query("threads == 1"))
        table = summary.pivot_table(
            index=["machine", "bytes", "backend", "timer"], columns="cipher", values="mib_per_s"
        )
        caption = f"MiB/s on each saved machine. Everything above is from {self.machine_key}."
        self.table("machines", table.round(1).rename_axis(columns=None), caption)
