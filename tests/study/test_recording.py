"""Recording runs, judging them again, and naming them by their labels. One tiny run stands for them all."""

import json
import runpy
import shutil
from datetime import UTC, datetime

import pandas as pd
import pytest
from study_projects import add_cell, as_published, inside, small_project, study_command, write

from cipherbench.measure.system import machine
from cipherbench.study import Study
from cipherbench.study.folders import archive, storage
from cipherbench.study.notebooks.parameters import setting_names
from cipherbench.study.notebooks.script import as_script
from cipherbench.study.project import Project

FINISHED = datetime(2020, 2, 3, 4, 5, 6, tzinfo=UTC)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A project whose study has been run once, with a table that stands for an observation."""
    with inside(small_project(tmp_path_factory.mktemp("a project"))) as project:
        write({"cells.py": as_script(project.notebook("mine"), {})})
        runpy.run_path("cells.py")
    folder = project.output("smoke", "mine", output_dir="paper_repro/smoke")
    write({folder / "tables/seen.csv": "reading\n1.50\n"})
    write({folder / ".written": (folder / ".written").read_text() + "tables/seen.csv\n"})
    origin = json.loads((folder / ".origin.json").read_text())
    write({folder / ".origin.json": json.dumps(origin | {"finished_at": FINISHED.timestamp()})})
    return project


@pytest.fixture
def project(measured, tmp_path):
    with inside(Project(shutil.copytree(measured.root, tmp_path / "a copy"))) as project:
        yield project


def results(project, run, key="small", study="mine", rows=slice(None), **columns):
    """A folder of results, in which the study has these of its samples as another run of another machine."""
    original = project.output("smoke", "mine")
    folder = shutil.copytree(original, project.root / "runs" / run / study, dirs_exist_ok=True)
    samples = storage.read_samples(original)[rows].assign(run=run, machine=key, **columns)
    samples.to_csv(folder / "samples.csv", index=False)
    [record] = storage.read_machines(original).values()
    (folder / "machine.json").write_bytes(storage.machines_json({key: record}))
    return folder.parent


def record(label, source, *options):
    return study_command("record", label, "--from", source, *options)


def runs_by_label(project):
    folders = project.recorded.glob("*/mine")
    return {folder.parent.name: storage.read_samples(folder)["run"][0] for folder in folders}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def study_with(project, **parameters):
    return Study("mine", **dict.fromkeys(setting_names(project.notebook("mine"))), **parameters)


def test_a_recorded_run_is_whole_and_says_when_it_was_finished(project):
    folder, kept = project.output("smoke", "mine"), project.recorded / "laptop/mine"
    write({folder / "tables/notes.csv": "the user's"})
    assert study_command("record", "laptop") == "Recorded paper_repro/recorded/laptop/mine\n"
    pd.testing.assert_frame_equal(storage.read_samples(kept), storage.read_samples(folder))
    assert (kept / "tables/seen.csv").exists() and not (kept / "tables/notes.csv").exists()
    assert json.loads((kept / "run.json").read_text()) == {"finished": "2020-02-03T04:05:06+00:00"}
    assert storage.read_finished(kept) == FINISHED and storage.read_finished(folder) is None

    (results(project, "undated") / "mine/.origin.json").unlink()
    record("undated", "runs/undated")
    assert storage.read_finished(project.recorded / "undated/mine") > FINISHED
    with pytest.raises(SystemExit, match="A label is"):
        study_command("record", "../up")


def test_a_further_run_takes_the_next_free_label_of_its_machine(project):
    record("zen-3", results(project, "a"))
    assert "zen-3-2/mine, since zen-3 holds another run" in record("zen-3", results(project, "b"))
    record("zen-3-3", results(project, "c", key="large"))
    record("zen-3-2", results(project, "d"))
    assert runs_by_label(project) == {"zen-3": "a", "zen-3-2": "b", "zen-3-3": "c", "zen-3-4": "d"}


def test_a_label_is_for_one_machine_in_all_its_studies(project):
    record("laptop", results(project, "a", study="other"), "--study", "other")
    before = files_in(project.recorded)
    write({results(project, "b", key="large") / "speed.txt": "fast"})
    with pytest.raises(SystemExit, match="holds a run of another machine, small"):
        record("laptop", "runs/b")
    with pytest.raises(SystemExit, match="ran on several: mine on large; other on small"):
        record("new", results(project, "b", study="other"), "--study", "mine", "--study", "other")
    assert files_in(project.recorded) == before


def test_a_run_is_recorded_once_and_replaced_only_by_more_of_itself(project):
    record("laptop", results(project, "a", rows=slice(0, 4)))
    assert "laptop/mine again" in record("elsewhere", results(project, "a", rows=slice(0, 6)))
    assert len(storage.read_samples(project.recorded / "laptop/mine")) == 6

    before = files_in(project.recorded)
    for rows in slice(0, 6), slice(0, 2):
        assert "Already recorded" in record("elsewhere", results(project, "a", rows=rows))
    with pytest.raises(SystemExit, match="has changed its samples"):
        record("laptop", results(project, "a", rows=slice(1, None)))
    assert files_in(project.recorded) == before


def test_the_archives_of_one_visit_to_a_gpu_share_a_label_and_no_report_is_lost(project):
    def record_archive(run=None, **reports):
        folder = results(project, run) if run else project.root / "runs/only reports"
        write({folder / f"{name}.txt": text for name, text in reports.items()})
        archive.write(project.root / "results.zip", folder.iterdir())
        shutil.rmtree(folder)
        record("gpu", "results.zip")

    for _ in range(2):
        record_archive(speed="first", answers="of speed")
        record_archive("a", answers="of the study")
        record_archive("b", speed="second", answers="of speed")
        record_archive(tests="passed", answers="of tests")
        record_archive(speed="third")
    assert runs_by_label(project) == {"gpu": "a", "gpu-2": "b"}
    assert {name: text for name, text in files_in(project.recorded).items() if name.endswith(".txt")} == {
        "gpu/speed.txt": b"first",
        "gpu/answers.txt": b"of speed",
        "gpu/answers-2.txt": b"of the study",
        "gpu-2/speed.txt": b"second",
        "gpu-2/answers.txt": b"of speed",
        "gpu-2/answers-2.txt": b"of tests",
        "gpu-2/tests.txt": b"passed",
        "gpu-3/speed.txt": b"third",
    }


def test_rejudging_replaces_verdicts_and_tables_and_no_measurement(project):
    study_command("record", "laptop")
    record("broken", results(project, "a"))
    kept = project.recorded / "laptop/mine"
    expected = files_in(kept)
    verdict = as_published(kept).loc["C1", "verdict"]
    pd.read_csv(kept / "verdicts.csv").assign(verdict="unheard of").to_csv(kept / "verdicts.csv", index=False)
    for table in kept.glob("tables/*.csv"):
        if table.stem != "seen":
            table.write_text("outdated")
    broken = files_in(project.recorded / "broken")
    add_cell(project, "assert 'broken' not in samples_from, 'a fault'")

    with pytest.raises(SystemExit, match="could not be judged: broken/mine"):
        study_command("rejudge", "--label", "broken")
    assert files_in(project.recorded / "broken") == broken
    printed = study_command("rejudge", "--study", "mine", "--label", "laptop")
    assert f"C1: unheard of -> {verdict}" in printed and "no longer used: tables/seen.csv" in printed
    assert files_in(kept) == expected
    with pytest.raises(SystemExit, match="The labels are broken, laptop"):
        study_command("rejudge", "--label", "server")


def test_a_label_alone_analyses_its_recorded_run(project):
    record("server", results(project, "a"))
    before = files_in(project.output("smoke", "mine"))
    assert "Nothing is measured" in study_command("run", "mine", "-p", "machine", "server")
    assert set(storage.read_samples(project.results / "reanalysed/mine")["run"]) == {"a"}
    assert files_in(project.output("smoke", "mine")) == before
    with pytest.raises(SystemExit, match=r"got 'sever'\. The labels are server"):
        study_command("run", "mine", "-p", "machine", "sever")


def test_a_name_of_this_very_machine_measures(project, monkeypatch):
    record("laptop", results(project, "a"))
    assert not study_with(project, machine="laptop").measuring
    assert study_with(project, machine=machine.key()).measuring
    monkeypatch.setenv(machine.LABEL_VARIABLE, "laptop")
    assert study_with(project, machine="laptop").measuring


def test_a_label_chooses_a_machine_and_a_run_among_saved_ones(project):
    for label, key in ("laptop", "small"), ("server", "large"):
        record(label, results(project, f"first on {key}", key))
        record(label, results(project, f"second on {key}", key, data="others"))
    folders = sorted(project.recorded.glob("*/mine"))
    with pytest.raises(ValueError, match="cannot be pooled"):
        study_with(project, samples_from=folders)

    study = study_with(project, samples_from=folders, machine="server-2")
    assert study.machine_key == "large"
    assert set(study.samples["run"]) == {"first on small", "second on large"}
    assert [study.machine_name(key) for key in study.machines] == ["server-2", "laptop"]

    unrecorded = [results(project, f"third on {key}", key) / "mine" for key in ("small", "large")]
    study = study_with(project, samples_from=unrecorded, machine="server")
    assert study.machine_key == study.machine_name("large") == "large"
    with pytest.raises(ValueError, match="Their labels are laptop, laptop-2, server, server-2"):
        study_with(project, samples_from=unrecorded, machine="desktop")
