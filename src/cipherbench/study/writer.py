"""Writes a study's folder of results: its samples, tables, figures, verdicts and report."""

from pathlib import Path

from IPython.display import display

from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.summary import summarize
from cipherbench.measure.system.capacity import require_disk
from cipherbench.sizes import MiB
from cipherbench.study.changes.origin import ORIGIN
from cipherbench.study.folders import archive, atomic_folder, storage
from cipherbench.study.project import Project
from cipherbench.study.report.exhibits import Exhibits
from cipherbench.study.report.finished import Run
from cipherbench.study.report.run_page import page_of
from cipherbench.study.report.table import Table
from cipherbench.study.sampling.experiments import Experiments
from cipherbench.study.sampling.source import SampleSource
from cipherbench.study.sampling.workloads import RACE
from cipherbench.study.verdicts import Verdicts

_DISK_NEEDED = 50 * MiB
_VERDICTS_FILE = "verdicts.csv"


class ResultsWriter:
    """Creating one checks that the folder can be written, so that this fails before any measuring."""

    def __init__(self, project: Project, folder: Path, exhibits: Exhibits) -> None:
        self._project = project
        self._folder = folder
        self._exhibits = exhibits
        require_disk(_DISK_NEEDED, folder, "A study")
        atomic_folder.make_ready(folder)

    def save(self, source: SampleSource) -> None:
        """Replace the folder's results with all that there is so far. With verdicts, that has a report."""
        files = _files_of_samples(source) | self._exhibits.files
        storage.write_folder(self._folder, files, self._report if _VERDICTS_FILE in files else None)
        source.results_were_saved()

    def finish(self, source: SampleSource, verdicts: Verdicts) -> None:
        """Show the tables that close a run on several machines, add the verdicts, and save."""
        self._compare_machines(source.experiments)
        _show_lost_cases(source.experiments)

        table = verdicts.table()
        # A verdict must not point to a figure or a table that this run did not make.
        table["evidence"] = table["evidence"].where(table["evidence"].isin(self._exhibits.files))
        self._exhibits.files[_VERDICTS_FILE] = csv_bytes(table)
        self.save(source)

        say(f"The results are in {self._project.shown(self._folder)}.")
        if archive.on_colab():
            archive.download(self._folder)

    def _report(self, folder: Path) -> str:
        """A kernel cannot see its notebook's outputs. `study run` and the pipeline add them afterwards."""
        return page_of(Run(self._project, folder), seen_from=folder)

    def _compare_machines(self, experiments: Experiments) -> None:
        if len(experiments.machines) < 2 or RACE not in experiments.outcomes:
            return
        summary = summarize(experiments.outcomes[RACE].samples.query("threads == 1"))
        if summary.empty:
            return
        summary["machine"] = summary["machine"].map(experiments.machine_name)
        rows = ["machine", "bytes", "backend", "timer"]
        speeds = summary.pivot_table(index=rows, columns="cipher", values="mib_per_s")
        speeds = speeds.round(1).rename_axis(columns=None)
        self._exhibits.table("machines", speeds, "MiB/s on each machine, on one thread")


def _files_of_samples(source: SampleSource) -> dict[str, bytes]:
    experiments = source.experiments
    # The analysed machine goes first, which tells a later reading of the folder whose tables it holds.
    analysed = {experiments.machine_key: experiments.machines[experiments.machine_key]}
    files = {
        "samples.csv": source.samples_csv(),
        "machine.json": storage.machines_json(analysed | experiments.machines),
    }
    unfinished = experiments.together.unfinished
    if len(unfinished):
        files[storage.UNFINISHED] = csv_bytes(unfinished)
    if origin := source.origin():
        files[ORIGIN] = origin.as_json()
    return files


def _show_lost_cases(experiments: Experiments) -> None:
    lost = experiments.together.lost
    if len(lost):
        counts = lost.groupby(["machine", "experiment", "reason"], sort=False).size().to_frame("cases")
        display(Table(counts, f"Unfinished cases. {storage.UNFINISHED} names each."))
