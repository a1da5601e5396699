"""A reader's project, in which JupyterLab, `study run` and DVC take turns at one folder."""

import json
import runpy
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from test_jobs import runtimes
from test_new_study import run

from cipherbench.study import new, pipeline
from cipherbench.study.finished import Paper
from cipherbench.study.notebooks import as_script, measuring_cells, parameter_names
from cipherbench.study.project import Project
from cipherbench.study.study import Study

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


@pytest.fixture
def project(tmp_path, monkeypatch):
    (root := tmp_path / "a project").mkdir()
    new.start("mine", root)
    monkeypatch.chdir(root)
    monkeypatch.delenv("CIPHERBENCH_RESULTS")
    edit("params.yaml", "profile: quick", "profile: smoke")
    return Project(root)


def edit(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), "utf-8")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def add_cell(project, source, before_measuring=True):
    notebook = nbformat.read(path := project.notebook("mine"), 4)
    notebook.cells.insert(2 if before_measuring else len(notebook.cells), nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, path)


def run_all(project, **parameters):
    """As an editor does: the cells one after another, and nothing after them."""
    write({"cells.py": as_script(project.notebook("mine"), parameters)})
    runpy.run_path("cells.py")


def test_notes_and_newer_runs_outlast_dvc_and_an_edited_helper_is_measured(project):
    notebook = nbformat.read(path := project.notebook("mine"), 4)
    notebook.metadata.kernelspec.name = "the-editors-own-kernel"
    [measuring] = (cell for cell in notebook.cells if "measure" in cell.metadata.get("tags", ()))
    measuring.source = measuring.source.replace('"openssl"', "choices.BACKEND")
    setup = nbformat.v4.new_code_cell("%matplotlib inline\nimport choices, at_the_root\nopen('beside.txt')")
    pasted = nbformat.v4.new_markdown_cell(
        "![](attachment:a.png)", attachments={"a.png": {"image/png": PIXEL}}
    )
    shown = nbformat.v4.new_code_cell("import IPython\nIPython.display.Markdown('**A remark**')")
    notebook.cells = [setup, *notebook.cells, pasted, shown]
    nbformat.write(notebook, path)
    write({"notebooks/choices.py": "BACKEND = 'openssl'", "notebooks/beside.txt": "", "at_the_root.py": ""})
    folder = project.output("smoke", "mine")
    notes = {folder / name: "a day's work" for name in ("notes.md", "tables/mine.csv", "../overview/a.md")}

    def backends(folder):
        return set(pd.read_csv(folder / "samples.csv")["backend"])

    run(project.root, "-m", "dvc", "repro")
    report = (folder / "report.html").read_text("utf-8")
    assert f"base64,{PIXEL}" in report and "<strong>A remark</strong>" in report
    assert "at_the_root" in report and str(project.root) not in report
    write(notes)
    run(project.root, "-m", "cipherbench.study", "run", "mine", "-p", "repeats", "4")
    newer = (folder / "samples.csv").read_bytes()
    assert newer != (project.measured("smoke", "mine") / "samples.csv").read_bytes()
    write({"data/source/mine/paper.yaml": "title: A better title"})
    assert "is of the newer run" in run(project.root, "-m", "dvc", "repro")
    assert (folder / "samples.csv").read_bytes() == newer
    assert "A better title" in (folder / "report.html").read_text("utf-8")

    write({"notebooks/choices.py": "BACKEND = 'pycryptodome'"})
    run(project.root, "-m", "dvc", "repro", "reproduce_mine")
    assert backends(folder) == {"pycryptodome"}
    assert [path.read_bytes() for path in project.results.glob("set_aside/*/mine/samples.csv")] == [newer]
    assert {path: path.read_text() for path in notes} == notes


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
    assert pipeline.samples_to_report(project, "smoke", "mine") == folder
    edit("params.yaml", "repeats: 3", "repeats: 5")
    assert pipeline.samples_to_report(project, "smoke", "mine") == measured
    assert len(list(project.results.glob("set_aside/smoke-*/mine/report.html"))) == 1

    edit(project.notebook("mine"), "verdicts.judge_each(", "# ")
    run_all(project, samples_from=str(folder))
    assert "judges no claim yet" in (project.results / "reanalysed/mine/report.html").read_text("utf-8")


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
def test_a_slip_is_found_before_anything_is_measured(project, file, old, typed, message):
    edit(next(project.root.rglob(file)), old, typed)
    with pytest.raises(ValueError, match=message):
        Study("mine", sizes=None, repeats=None)
    with pytest.raises(ValueError, match=message):
        pipeline.describe(project, "smoke")


def test_an_unfinished_last_cell_stops_the_pipeline_at_once_and_not_the_editor(project):
    add_cell(project, "for each in", before_measuring=False)
    assert Study("mine", sizes=None, repeats=None).measuring
    with pytest.raises(ValueError, match=r"01_mine\.ipynb is not Python"):
        pipeline.describe(project, "smoke")


def test_a_file_in_the_place_of_the_results_is_found_before_measuring(project):
    write({project.output("smoke", "mine"): ""})
    with pytest.raises(NotADirectoryError):
        Study("mine", sizes=None, repeats=None)


def test_the_head_of_the_report_is_the_text_that_was_typed(project):
    write({"data/source/mine/paper.yaml": "title: No\npublished: 2010.10\nauthors: Ada Lovelace\nnote:\n"})
    assert Paper.of(project, "mine") == Paper("mine", "No", "mine", ("Ada Lovelace",), "2010.10")


@pytest.fixture
def records(project, monkeypatch):
    """What the measuring stage and the reporting stage depend on."""
    monkeypatch.setattr("cipherbench.measure.machine.conditions", dict)

    def described():
        pipeline.describe(project, "smoke")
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
    write({"helper.py": "# In bytes.\r\nSIZE=1\r\n", "unused.py": ""})
    write({"notebooks/log.txt": "a line", "notebooks/log.csv": "a row"})
    assert records() == (measuring, reporting)
    write({"drawing.py": "WIDTH = 2"})
    assert records()[0] == measuring and records()[1] != reporting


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


def notebook_of(path, *cells):
    tagged = [nbformat.v4.new_code_cell(code, metadata={"tags": tags.split()}) for tags, code in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=tagged), path)
    return path


@pytest.mark.parametrize(
    ("between", "last", "needed"),
    [
        ("size = 2", "measure(size)", True),
        ("def pick():\n    return 2", "measure(lambda: pick())", True),
        ("sizes.append(2)", "measure(sizes)", True),
        ("sizes[0] = 2", "sizes += [3]", True),
        ("plan['aes']['size'] = 2", "measure(plan)", True),
        ("plan['aes'].append(2)", "measure(plan)", True),
        ("study.settings['repeats'] = 2", "study.measure()", True),
        ("plan.setdefault('aes', 2)", "measure(plan)", True),
        ("cb.add_library('mine', 'aes-128-gcm', 'libmine.so')", "study.measure()", True),
        ("draw(sizes)", "measure(sizes)", False),
        ("size = 2", "for size in sizes:\n    measure(size)", False),
        ("size = 2", "sizes += [size for size in sizes]", False),
        ("size = 2", "def count(size):\n    return size", False),
        ("size = 2", "size = 3\nmeasure(size)", False),
    ],
)
def test_the_measuring_stage_runs_the_untagged_cells_that_it_needs(tmp_path, between, last, needed):
    cells = [
        ("", "register()"),
        ("measure", "sizes = [1]"),
        ("", between),
        ("measure", last),
        ("", "size = 4"),
    ]
    chosen = measuring_cells(notebook_of(tmp_path / "a.ipynb", *cells))
    assert [cell.position for cell in chosen] == ([0, 1, 2, 3] if needed else [0, 1, 3])


def test_the_measuring_stage_sets_what_an_earlier_function_reads(tmp_path):
    cells = [
        ("measure", "size = 1\ndef cases():\n    return [size]"),
        ("", "size = 2"),
        ("measure", "measure(cases())"),
        ("", "size = 4"),
    ]
    chosen = measuring_cells(notebook_of(tmp_path / "a.ipynb", *cells))
    assert [cell.position for cell in chosen] == [0, 1, 2]


def test_a_run_of_an_earlier_release_is_set_aside_and_not_destroyed(project):
    """Its folder says neither who measured it nor which files are a person's own."""
    folder, measured = project.output("smoke", "mine"), project.measured("smoke", "mine")
    earlier = {"samples.csv": "a night's work", "machine.json": "{}", "tables/speeds.csv": "its table"}
    write({folder / name: text for name, text in earlier.items()} | {measured / "samples.csv": "new"})
    assert pipeline.samples_to_report(project, "smoke", "mine") == measured
    [kept] = project.results.glob("set_aside/*/mine")
    assert {name: (kept / name).read_text() for name in earlier} == earlier


def test_only_variables_are_parameters(tmp_path):
    code = "%matplotlib inline\nimport os\nsizes = [2**power for power in range(3)]\nrepeats = None"
    assert parameter_names(notebook_of(tmp_path / "a.ipynb", ("parameters", code))) == ["sizes", "repeats"]
