"""A mistake in a study's files is found before anything is measured."""

import pytest
from study_projects import add_cell, edit, inside, small_project, write

from cipherbench.study.pipeline import stage_inputs
from cipherbench.study.project import Project
from cipherbench.study.report.citation import Paper
from cipherbench.study.study import Study


@pytest.fixture
def project(tmp_path):
    with inside(small_project(tmp_path / "a project")) as project:
        yield project


@pytest.mark.parametrize(
    ("file", "old", "typed", "message"),
    [
        (
            "paper.yaml",
            "The title of",
            "Ciphers: a survey of",
            r"paper\.yaml is not valid YAML at line 2.*quotes",
        ),
        ("paper.yaml", "authors", "author", "it sets author"),
        ("paper.yaml", "authors: []", "title: Another", "line 4 sets title a second time"),
        ("paper.yaml", "authors: []", "authors: [Editor: Ada]", "authors has a colon"),
        ("reported.csv", "95,MB/s", "95,MB", "line 2: 'MB' is no unit of throughput"),
        ("params.yaml", "processes: 1", "repeats: 4", "sets repeats a second time"),
        ("params.yaml", "processes: 1", "minutes: yes", "minutes must be a number"),
        ("params.yaml", "16 KB", "16 KX", "A size is"),
    ],
)
def test_a_mistake_is_found_before_anything_is_measured(project, file, old, typed, message):
    edit(next(project.root.rglob(file)), old, typed)
    with pytest.raises(ValueError, match=message):
        Study("mine", sizes=None, repeats=None)
    with pytest.raises(ValueError, match=message):
        stage_inputs.describe(project, "smoke")


def test_an_unfinished_last_cell_stops_the_pipeline_at_once_and_not_the_editor(project):
    add_cell(project, "for each in", before_measuring=False)
    assert Study("mine", sizes=None, repeats=None).measuring
    with pytest.raises(ValueError, match=r"01_mine\.ipynb is not Python"):
        stage_inputs.describe(project, "smoke")


def test_a_file_in_the_place_of_the_results_is_found_before_measuring(project):
    write({project.output("smoke", "mine"): ""})
    with pytest.raises(NotADirectoryError):
        Study("mine", sizes=None, repeats=None)


def test_the_head_of_the_report_is_the_text_that_was_typed(project):
    write({"data/source/mine/paper.yaml": "title: No\npublished: 2010.10\nauthors: Ada Lovelace\nnote:\n"})
    assert Paper.of(project, "mine") == Paper("mine", "No", "mine", ("Ada Lovelace",), "2010.10")


def test_profiles_and_settings(tmp_path, monkeypatch):
    text = "profile: a\r\nprofiles:\r\n  a: {s: {repeats: 1, size: 2}}\r\n  b: {s: {repeets: 1}}\r\n"
    (tmp_path / "params.yaml").write_bytes(text.encode("utf-8-sig"))
    project = Project(tmp_path)
    monkeypatch.setenv("CIPHERBENCH_PROFILE", "b")
    assert (project.profile(), project.profile("a")) == ("b", "a")
    monkeypatch.delenv("CIPHERBENCH_PROFILE")
    assert project.settings(project.profile(), "s", {"repeats": None, "size": 9}) == {
        "repeats": 1,
        "size": 9,
        "processes": 6,
        "minutes": 0,
    }
    with pytest.raises(ValueError, match=r"Unknown profile 'c'.*a, b"):
        project.profile("c")
    with pytest.raises(ValueError, match="must set repeats; it sets repeets"):
        project.settings("b", "s", {"repeats": None})
