"""The overview as a page: `index.html` of a profile's results, and of the site."""

import tempfile
from pathlib import Path

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.pipeline.notebook_execution import execute
from cipherbench.study.pipeline.notebook_page import notebook_page
from cipherbench.study.pipeline.recorded_reports import write_reports
from cipherbench.study.project import Project
from cipherbench.study.report.finished import INDEX, OVERVIEW, RECORDED_REPORTS
from cipherbench.study.report.overview import Overview
from cipherbench.study.report.paper_results import advice_on_outdated_runs, agreement_of, find_papers
from cipherbench.study.report.run_page import files_in
from cipherbench.study.report.templating import TEMPLATES


def write_index(project: Project, results: Path, draw_every_run: bool = False) -> None:
    """Write the overview of the studies in a folder, and the reports of the recorded runs to which it links.

    By default a recorded run's figures are drawn only if the overview leads to it for a claim.
    """
    results = results.absolute()
    papers = find_papers(project, results)
    if draw_every_run:
        to_draw = [run for paper in papers for run in paper.runs]
    else:
        to_draw = [paper.evidence_of(entry) for paper in papers for entry in paper.entries]
    write_reports(papers, results, dict.fromkeys(to_draw))
    write_whole(results / INDEX, _page(project, results).encode())


def _page(project: Project, results: Path) -> str:
    """A project without an overview notebook gets a plain page."""
    if project.overview.exists():
        notebook = execute(project, project.overview, {"results": str(results), "links_from": str(results)})
        return notebook_page(
            notebook, files=files_in(results / OVERVIEW, results), folder_of_files=f"{OVERVIEW}/"
        )
    overview = Overview(results=results, links_from=results)
    overview.save()
    return TEMPLATES.get_template("page.html").render(
        title="What survived",
        papers=overview.papers,
        agreement=agreement_of(overview.papers),
        advice=advice_on_outdated_runs(overview.papers),
        links=overview.links,
        files=files_in(results / OVERVIEW, results),
    )


def write_site(project: Project, site: Path) -> None:
    """Build the whole report from the recorded runs. An earlier site stays until the new one is whole."""
    is_a_site = (site / RECORDED_REPORTS).is_dir() and {path.name for path in site.iterdir()} <= {
        INDEX,
        OVERVIEW,
    }
    if site.exists() and any(site.iterdir()) and not is_a_site:
        raise FileExistsError(
            f"{site} holds other files than a site, which would be lost. Name another folder."
        )
    site.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=site.parent, prefix=".site-") as scratch:
        draft = Path(scratch, "site")
        draft.mkdir()
        write_index(project, draft, draw_every_run=True)
        for lock in list(draft.rglob(".lock")):  # Nothing will write to these folders again.
            lock.unlink()
        if site.exists():
            site.rename(Path(scratch, "earlier"))
        draft.rename(site)
