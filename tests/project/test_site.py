"""The site of this repository's recorded runs. Building it takes two minutes, so it is in the heavy tier."""

import re

import pandas as pd
import pytest
from pages import Page, broken_links
from study_projects import as_published, study_command
from support import ROOT

from cipherbench.study.folders import recorded
from cipherbench.study.project import Project

pytestmark = pytest.mark.hosts
RUNS = recorded.runs(Project(ROOT).recorded)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist") / "site"
    study_command("site", "--into", folder)
    return folder


def test_every_link_works_within_the_folder_and_none_names_this_machine(site):
    assert broken_links(site) == []
    for page in site.rglob("*.html"):
        text = page.read_text("utf-8")
        assert str(ROOT) not in text and str(site.parent) not in text


@pytest.mark.parametrize("run", RUNS, ids=lambda path: "/".join(path.parts[-2:]))
def test_each_run_has_its_recorded_verdicts_and_the_evidence_for_each(site, run):
    folder = site / "overview/runs" / run.parent.name / run.name
    verdicts = as_published(folder)
    pd.testing.assert_series_equal(verdicts["verdict"], as_published(run)["verdict"])
    text = (folder / "report.html").read_text("utf-8")
    assert "../../../../index.html" in Page(folder / "report.html").links
    assert f"The recorded run {run.parent.name}" in text
    assert len(re.findall(r">See the (?:figure|table)</a>", text)) == len(verdicts)


def test_the_article_has_its_parts_and_its_references(site):
    page = Page(site / "index.html")
    assert {"Abstract", "How-a-cipher-benchmark-goes-wrong", "What-to-use-today"} <= page.ids
    assert (site / "overview/references.bib").read_text("utf-8").count("\n  title = ") == 5
