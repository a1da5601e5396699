"""Which edits to a user's files the pipeline's stages see."""

import pytest
from study_projects import add_cell, edit, inside, small_project, write
from test_jobs import runtimes

from cipherbench.study.pipeline import stage_inputs
from cipherbench.study.study import Study


@pytest.fixture
def project(tmp_path):
    with inside(small_project(tmp_path / "a project")) as project:
        yield project


@pytest.fixture
def records(project, monkeypatch):
    """What the measuring stage and the reporting stage depend on."""
    monkeypatch.setattr("cipherbench.measure.system.machine.conditions", dict)

    def described():
        stage_inputs.describe(project, "smoke")
        inputs = project.results / "smoke/inputs"
        return (inputs / "mine.json").read_text(), (inputs / "mine.report.json").read_text()

    return described


@pytest.mark.parametrize(
    ("cell", "helper", "others"),
    [
        ("import helper", "notebooks/helper.py", {}),
        ("from helper import SIZE", "helper.py", {}),
        ("import first", "notebooks/second.py", {"notebooks/first.py": "def f():\n    import second, first"}),
        ("from kit import sizes", "kit/sizes.py", {}),
        ("import kit", "kit/sizes.py", {"kit/__init__.py": "from . import sizes"}),
        ("import sys\nsys.path.append('../lib')\nimport helper", "lib/helper.py", {}),
        ("import importlib\nimportlib.import_module('helper')", "helper.py", {}),
        ("%run -i helper.py", "notebooks/helper.py", {}),
        ("%%time\nimport helper", "notebooks/helper.py", {}),
        ("LIBRARY = '../build/libmine.so'", "build/libmine.so", {}),
        ("!cc -shared -o libmine.so mine.c", "notebooks/mine.c", {}),
        ("text = open('../data/letter.txt').read()", "data/letter.txt", {}),
    ],
)
def test_an_edit_to_code_that_measures_is_seen(project, records, cell, helper, others):
    add_cell(project, cell)
    write(others | {helper: "SIZE = 1"})
    before, _ = records()
    write({helper: "SIZE = 2"})
    assert records()[0] != before


def test_a_comment_a_log_or_a_helper_that_only_draws_measures_nothing(project, records):
    add_cell(project, "import helper\nopen('log.txt', 'a')\nhelper.table.to_csv('log.csv')")
    add_cell(project, "import drawing", before_measuring=False)
    write({"helper.py": "SIZE = 1", "drawing.py": "WIDTH = 1"})
    measuring, reporting = records()
    write({"helper.py": "'Reads drawing.py'\r\n# In bytes.\r\nSIZE=1\r\n", "unused.py": ""})
    write({"notebooks/log.txt": "a line", "notebooks/log.csv": "a row"})
    assert records() == (measuring, reporting)
    write({"drawing.py": "WIDTH = 2"})
    assert records()[0] == measuring and records()[1] != reporting


def test_a_comment_or_docstring_in_a_measuring_cell_measures_nothing(project, records):
    add_cell(project, "def size():\n    return 1")
    before = records()
    edit(project.notebook("mine"), "    return 1", "    'In bytes.'\\n    return 1  # The least.")
    assert records() == before
    edit(project.notebook("mine"), "return 1", "return 2")
    assert records()[0] != before[0]


def test_the_files_that_existing_projects_depend_on_are_still_written(project, records):
    """A project keeps the `dvc.yaml` that it was started with."""
    records()
    names = ["conditions.json", "inputs/mine.json", "inputs/mine.report.json", "inputs/overview.json"]
    assert all((project.results / "smoke" / name).exists() for name in [*names, "measured/mine"])


def test_an_interrupted_run_does_not_resume_after_an_edit_to_a_helper(project):
    def run_name():
        """The run is never saved, as if it had been interrupted."""
        study = Study("mine", sizes=None, repeats=None)
        return study.run("made up", runtimes(2)).rows["run"].iloc[0]

    add_cell(project, "import helper")
    write({"helper.py": "SIZE = 1"})
    first = run_name()
    assert run_name() == first
    write({"helper.py": "SIZE = 2"})
    assert run_name() != first
