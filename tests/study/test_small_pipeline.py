"""The pipeline's mechanics, on the smallest study: DVC and `study run` take turns at one folder."""

import contextlib
import shutil
import time

import nbformat
import pandas as pd
import psutil
import pytest
from study_projects import as_published, dvc, edit, inside, run, small_project, start, study_command, write

from cipherbench.study.folders import storage
from cipherbench.study.project import Project

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
WAIT_TO_BE_KILLED = """
import os, time

if notice := os.environ.get("NOTICE_BEFORE_THE_KILL"):
    study.samples["seconds"].to_pickle(f"{notice}.tmp")
    os.rename(f"{notice}.tmp", notice)
    time.sleep(600)
later = study.measure("later", cases[:1], [random_bytes(16)])
"""


def make_it_a_users_notebook(project):
    """Give it an editor's kernel, modules and files of the user's, a pasted picture and two experiments."""
    path = project.notebook("mine")
    notebook = nbformat.read(path, 4)
    notebook.metadata.kernelspec.name = "the-editors-own-kernel"
    [measuring] = (cell for cell in notebook.cells if "measure" in cell.metadata.get("tags", ()))
    measuring.source = measuring.source.replace('"openssl"', "choices.BACKEND") + WAIT_TO_BE_KILLED
    setup = nbformat.v4.new_code_cell("%matplotlib inline\nimport choices, at_the_root\nopen('beside.txt')")
    pasted = nbformat.v4.new_markdown_cell(
        "![](attachment:a.png)", attachments={"a.png": {"image/png": PIXEL}}
    )
    shown = nbformat.v4.new_code_cell("import IPython\nIPython.display.Markdown('**A remark**')")
    notebook.cells = [setup, *notebook.cells, pasted, shown]
    nbformat.write(notebook, path)
    write({"notebooks/choices.py": "BACKEND = 'openssl'", "notebooks/beside.txt": "", "at_the_root.py": ""})


def kill_a_repro(project, notice):
    """Kill `dvc repro` between the study's two experiments. The notice then holds the first one's times."""
    process = start(project.root, "-m", "dvc", "repro", NOTICE_BEFORE_THE_KILL=str(notice))
    while not notice.exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.1)
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    process.communicate()


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    """A project in which `dvc repro` was killed while it measured, and then run again."""
    with inside(small_project(tmp_path_factory.mktemp("a project"))) as project:
        make_it_a_users_notebook(project)
        kill_a_repro(project, notice=project.root / "before_the_kill.pickle")
        assert not project.output("smoke", "mine").exists()
        assert list(project.journals.glob("*.jsonl"))
        dvc(project, "repro")
    return project


@pytest.fixture
def project(reproduced, tmp_path):
    """A copy of it, which a test may change."""
    root = shutil.copytree(reproduced.root, tmp_path / "a copy")
    with inside(Project(root)) as project:
        yield project


@pytest.fixture
def folder(project):
    return project.output("smoke", "mine")


def test_a_killed_run_keeps_its_finished_work(project, folder):
    samples = storage.read_samples(folder)
    before_the_kill = pd.read_pickle("before_the_kill.pickle")
    assert len(before_the_kill) and set(before_the_kill) < set(samples["seconds"])
    assert samples["run"].nunique() == 1
    assert not list(project.journals.glob("*.jsonl"))


def test_the_report_shows_the_notebook_and_the_overview_leads_to_it(reproduced, folder):
    report = (folder / "report.html").read_text("utf-8")
    assert f"base64,{PIXEL}" in report and "<strong>A remark</strong>" in report
    assert "at_the_root" in report and str(reproduced.root) not in report
    assert "mine/report.html#C1" in folder.with_name("index.html").read_text("utf-8")


def test_notes_and_newer_runs_outlast_dvc_and_only_an_edit_to_code_is_measured(project, folder):
    notes = {folder / name: "a day's work" for name in ("notes.md", "tables/mine.csv", "../overview/a.md")}
    write(notes)
    study_command("run", "mine", "-p", "repeats", "4")
    newer = (folder / "samples.csv").read_bytes()
    assert newer != (project.measured("smoke", "mine") / "samples.csv").read_bytes()

    write({"data/source/mine/paper.yaml": "title: A better title"})
    write({"notebooks/choices.py": '"""The choices."""\nBACKEND = "openssl"  # The fastest.'})
    edit(project.notebook("mine"), "A remark", "A new remark")
    printed = dvc(project, "repro", "reproduce_mine")
    assert "'measure_mine' didn't change" in printed and "is of the newer run" in printed
    assert (folder / "samples.csv").read_bytes() == newer
    report = (folder / "report.html").read_text("utf-8")
    assert "A better title" in report and "<strong>A new remark</strong>" in report

    write({"notebooks/choices.py": "BACKEND = 'pycryptodome'"})
    dvc(project, "repro")
    assert set(storage.read_samples(folder)["backend"]) == {"pycryptodome"}
    assert [path.read_bytes() for path in project.results.glob("set_aside/*/mine/samples.csv")] == [newer]
    assert {path: path.read_text() for path in notes} == notes


def test_a_misspelt_parameter_is_explained_and_costs_no_results(folder):
    before = (folder / "samples.csv").read_bytes()
    message = "Unknown parameter 'repeets'. The parameters are profile, sizes"
    with pytest.raises(SystemExit, match=message) as stop:
        study_command("run", "mine", "-p", "repeets", "3")
    assert "Traceback" not in str(stop.value)
    assert (folder / "samples.csv").read_bytes() == before


def test_a_notebook_exported_as_a_script_gives_the_same_verdicts(project, folder, tmp_path):
    edit(project.notebook("mine"), "%matplotlib inline", "")
    given = ["-p", "samples_from", folder, "-p", "output_dir", tmp_path]
    study_command("export", "mine", "exported.py", *given)
    run(project.root / "notebooks", "../exported.py")
    pd.testing.assert_frame_equal(as_published(tmp_path / "mine"), as_published(folder))
    with pytest.raises(SystemExit, match="Unknown parameter"):
        study_command("export", "mine", "x", "-p", "a", 1)


def test_runs_of_one_machine_are_pooled_only_if_alike(folder, tmp_path):
    samples = storage.read_samples(folder)
    shutil.copy(folder / "machine.json", tmp_path)
    samples.assign(run="again").to_csv(tmp_path / "samples.csv", index=False)
    assert len(storage.read_runs([folder, tmp_path, folder])[0]) == 2 * len(samples)
    samples.assign(run="again", data="others").to_csv(tmp_path / "samples.csv", index=False)
    with pytest.raises(ValueError, match="cannot be pooled"):
        storage.read_runs([folder, tmp_path])


def test_damaged_saved_results_are_named(folder, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no samples\.csv"):
        storage.read_runs([tmp_path])
    storage.read_samples(folder).assign(seconds="fast").to_csv(tmp_path / "samples.csv")
    with pytest.raises(ValueError, match="seconds must be a number above 0; line 2 has fast"):
        storage.read_runs([tmp_path])
    (tmp_path / "machine.json").write_text('{"format_version": 2, "machines": {}}')
    with pytest.raises(ValueError, match="format version 2"):
        storage.read_machines(tmp_path)
