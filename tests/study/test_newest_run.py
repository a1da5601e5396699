"""Which samples the pipeline reports on, after a run in an editor or by an earlier release."""

import json
import runpy
import shutil

import pytest
from study_projects import edit, inside, small_project, write

from cipherbench.study.notebooks.script import as_script
from cipherbench.study.pipeline.newest_run import samples_to_report


@pytest.fixture
def project(tmp_path):
    with inside(small_project(tmp_path / "a project")) as project:
        yield project


def run_all(project, **parameters):
    """As an editor does: the cells one after another, and nothing after them."""
    write({"cells.py": as_script(project.notebook("mine"), parameters)})
    runpy.run_path("cells.py")


def test_run_all_leaves_a_report_of_its_own_results(project):
    folder = project.output("smoke", "mine")
    write({folder / "report.html": "of the earlier run"})
    run_all(project)
    report = (folder / "report.html").read_text("utf-8")
    assert all(f'id="{anchor}"' in report for anchor in ("C1", "figure-speeds"))
    assert 'href="samples.csv"' in report

    # DVC's cache can bring back samples that are older, or that are of the settings of an earlier day.
    measured = shutil.copytree(folder, project.measured("smoke", "mine"))
    origin = json.loads((measured / ".origin.json").read_text())
    write({measured / ".origin.json": json.dumps(origin | {"finished_at": 0, "by_pipeline": True})})
    assert samples_to_report(project, "smoke", "mine") == folder
    edit("params.yaml", "repeats: 3", "repeats: 5")
    assert samples_to_report(project, "smoke", "mine") == measured
    assert len(list(project.results.glob("set_aside/smoke-*/mine/report.html"))) == 1

    edit(project.notebook("mine"), "verdicts.judge_each(", "# ")
    run_all(project, samples_from=str(folder))
    assert "judges no claim yet" in (project.results / "reanalysed/mine/report.html").read_text("utf-8")


def test_a_run_of_an_earlier_release_is_set_aside_and_not_destroyed(project):
    """Its folder says neither who measured it nor which files are the user's."""
    folder, measured = project.output("smoke", "mine"), project.measured("smoke", "mine")
    earlier = {"samples.csv": "a night's work", "machine.json": "{}", "tables/speeds.csv": "its table"}
    write({folder / name: text for name, text in earlier.items()} | {measured / "samples.csv": "new"})
    assert samples_to_report(project, "smoke", "mine") == measured
    [kept] = project.results.glob("set_aside/*/mine")
    assert {name: (kept / name).read_text() for name in earlier} == earlier
