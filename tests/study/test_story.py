"""A study's written findings, its thing to try, and its site, on the project that `new-study` writes."""

import re
import shutil

import pandas as pd
import pytest
from pages import broken_links
from study_projects import as_published, edit, inside, small_project, study_command

from cipherbench.study import Story, try_change, trying
from cipherbench.study.notebooks.cells import measuring_cells


@pytest.fixture(scope="module")
def recorded_once(tmp_path_factory):
    """A project whose one recorded run counts as one at the paper's sizes, in which C1 holds by 2.5."""
    with inside(small_project(tmp_path_factory.mktemp("project"))) as project:
        study_command("run", "mine")
        study_command("record", "laptop")
    path = project.recorded / "laptop/mine/verdicts.csv"
    pd.read_csv(path).assign(scale="paper", verdict="holds", measured=2.5).to_csv(path, index=False)
    return project


@pytest.fixture
def project(recorded_once, tmp_path):
    shutil.copytree(recorded_once.root, tmp_path / "copy")
    with inside(type(recorded_once)(tmp_path / "copy")) as copy:
        yield copy


def story_of(project, content):
    project.reported("mine").with_name("story.yaml").write_text(content, "utf-8")
    return Story("mine")


def text_of(story):
    return re.sub(r"<[^>]+>", "", " ".join(story.paragraphs(story.file.found)))


def test_numbers_and_standings_come_from_the_recorded_runs(project):
    pd.DataFrame({"cipher": ["a", "b"], "speed": [123_456.0, 1000.0]}).to_csv(
        project.recorded / "laptop/mine/tables/mine.csv", index=False
    )
    story = story_of(
        project,
        """
found: It {C1 holds} by {lead}, or {share}. A has {speed}, {over} times B, and {lost}.
numbers:
  lead: {claim: C1}
  share: {claim: C1, inverse: yes}
  speed: {table: mine, row: a, column: speed}
  over: {table: mine, row: a, column: speed, over_row: b}
  lost: {table: mine, row: c, column: speed}
""",
    )
    assert (
        text_of(story) == "It (✓ C1 holds) by 2.5, or 0.40. A has 120,000, 120 times B, and (not recorded)."
    )
    assert story.outdated == []


def test_a_changed_standing_outdates_the_sentence_and_the_page_says_so(project):
    edit(project.recorded / "laptop/mine/verdicts.csv", ",holds,", ",fails,")
    story = Story("mine")
    assert story.outdated == ["C1"]
    assert "C1 fails" in text_of(story)
    study_command("index")
    page = project.results / "smoke/overview/runs/laptop/mine/report.html"
    assert "out of date: a newer run has changed the standing of C1" in page.read_text("utf-8")
    assert story.file.reasons["C1"] not in (project.results / "smoke/index.html").read_text("utf-8")


def test_the_text_stays_text(project):
    story = story_of(project, "found: a <script> & {{ 1 + 1 }}")
    assert story.paragraphs(story.file.found) == ["a &lt;script&gt; &amp; {{ 1 + 1 }}"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("fuond: x", "it sets fuond"),
        ("found: by {lead}", "{lead} is not one of the `numbers`"),
        ("found: so {C1 hold}", "{C1 hold} must end in one of"),
        ("found: {C1 holds}", "found has a colon or starts with a bracket"),
        ("numbers: {lead: {clam: C1}}", "the number lead may set .* it sets clam"),
        ("numbers: {lead: {claim: C1, inverse: true}}", "must have `yes` or `no` for inverse; got true"),
        ("numbers: {lead: {claim: C1, over_row: b}}", "must name either a claim, or else a table"),
        ("numbers: {lead: {table: speeds, row: a}}", "must name either a claim, or else a table"),
        ("reasons: none", "reasons must have lines"),
        ("figure: {run: laptop}", "the figure lacks table"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_is_measured(project, content, message):
    project.reported("mine").with_name("story.yaml").write_text(content, "utf-8")
    with pytest.raises(SystemExit, match=message):
        study_command("describe")


def test_the_pipeline_neither_measures_for_the_story_nor_runs_the_thing_to_try(project):
    assert not any({"story", "try"} & cell.tags for cell in measuring_cells(project.notebook("mine")))
    edit(project.notebook("mine"), "try_change({", "1 / 0 or try_change({")
    study_command("run", "mine")
    assert '<span class="mi">0</span> <span class="ow">or</span>' in (
        project.output("smoke", "mine") / "report.html"
    ).read_text("utf-8")


def test_a_thing_to_try_charts_before_and_after_and_writes_nothing(tmp_path, monkeypatch):
    charts = []
    draw = trying.figures.bar_chart
    monkeypatch.setattr(trying.figures, "bar_chart", lambda *a, **k: charts.append(a[0]) or draw(*a, **k))
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    before = {"ciphers": ["aes-128-ctr", "chacha20"], "backends": "openssl", "sizes": 64, "repeats": 2}
    try_change(before, backends="pycryptodome")
    assert {title: list(bars) for title, bars in charts[0].items()} == {
        "Before, backends = openssl": before["ciphers"],
        "After, backends = pycryptodome": before["ciphers"],
    }
    assert not list(folder.iterdir())
    with pytest.raises(ValueError, match="needs an argument"):
        try_change(before)


def test_the_site_stands_alone_and_has_figures_tables_and_references_to_cite(project):
    edit(project.reported("mine").with_name("paper.yaml"), "The title of the paper", "100% AES & more")
    study_command("site")
    site = project.root / "dist/site"
    run = site / "overview/runs/laptop/mine"
    assert broken_links(site) == []
    assert "overview/runs/laptop/mine/report.html#C1" in (site / "index.html").read_text("utf-8")
    assert 'href="#figure-speeds"' in (run / "report.html").read_text("utf-8")
    assert (run / "samples.csv.gz").read_bytes() == (
        project.recorded / "laptop/mine/samples.csv.gz"
    ).read_bytes()
    assert list(as_published(run).index) == ["C1"]

    assert (run / "tables/speeds.tex").read_text("utf-8").startswith("\\begin{tabular}{rrrrr}")
    pdf = (run / "figures/speeds.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    assert b"Bold" not in pdf  # Only the caption is set in a bold font.
    references = (site / "overview/references.bib").read_text("utf-8")
    assert references == "@misc{mine,\n  title = {{100\\% AES \\& more}},\n}\n"

    (site / "index.html").write_text(
        '<a href="gone.html"></a><a href="#gone"></a><a href="../../params.yaml">'
    )
    assert len(broken_links(site)) == 3


def test_the_site_replaces_no_folder_of_the_users(project):
    with pytest.raises(SystemExit, match="holds other files than a site"):
        study_command("site", "--into", project.root / "notebooks")
    assert project.notebook("mine").exists()
