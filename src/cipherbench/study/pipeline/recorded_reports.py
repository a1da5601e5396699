"""The reports of the recorded runs, written beside an overview so that its folder stands alone.

A recorded run keeps no figures. To draw them, its notebook must run on its samples, which takes some seconds.
A run that is not drawn gets a page of its stored verdicts and tables.
"""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.folders import atomic_folder, storage
from cipherbench.study.pipeline.notebook_page import study_page
from cipherbench.study.pipeline.replaying import notebook_pool, replay
from cipherbench.study.report.finished import INDEX, RECORDED_REPORTS, Run
from cipherbench.study.report.paper_results import PaperResults
from cipherbench.study.report.run_page import address, page_of


def write_reports(papers: Sequence[PaperResults], results: Path, to_draw: Collection[Run]) -> None:
    """Replace the recorded runs' reports in the folder `results`, which holds the overview's page."""
    if (results / RECORDED_REPORTS).exists():
        shutil.rmtree(results / RECORDED_REPORTS)
    # Today's notebook would give a run of an earlier release other verdicts than those of the overview.
    drawn = [run for run in to_draw if run.is_recorded and run.is_current]
    with notebook_pool() as pool:
        # A new `Run` has read no samples yet, so none are pickled for the worker.
        pending = {run: pool.submit(_draw, Run(run.project, run.folder, run.label), results) for run in drawn}
        for paper in papers:
            for run in (run for run in paper.runs if run.is_recorded and run not in drawn):
                folder = run.report_folder(results)
                shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns(".*"))
                page = page_of(run, run.folder, overview=address(results / INDEX, folder), story=paper.story)
                write_whole(folder / storage.REPORT, page.encode())
        for run, future in pending.items():
            try:
                future.result()
            except ValueError as error:
                raise ValueError(f"The report of {run.label}/{run.study} was not made: {error}") from None


def _draw(run: Run, results: Path) -> None:
    folder = run.report_folder(results)
    executed = replay(run.project, run.folder, folder.parent)
    # The report offers the samples as they were recorded, which is a tenth of the size.
    for name in ("samples.csv", atomic_folder.WRITTEN):
        (folder / name).unlink(missing_ok=True)
    for samples in run.folder.glob("samples.csv*"):
        shutil.copy(samples, folder)
    page = study_page(executed, Run(run.project, folder, run.label), overview=results / INDEX)
    write_whole(folder / storage.REPORT, page.encode())
