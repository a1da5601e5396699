"""A study's folder and a new study's files are written whole or not at all, and the user's files stay."""

import errno
import itertools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

from cipherbench.study.folders import atomic_folder, storage
from cipherbench.study.pipeline import new

OLD = {"samples.csv": b"old", "tables/gone.csv": b"old", "figures/speed.png": b"old"}
NEW = {"samples.csv": b"new", "tables/added.csv": b"new", "figures/speed.png": b"new"}
MINE = {"notes.md": b"mine", "figures/mine.svg": b"mine", "tables/mine.csv": b"mine", "a/b/c.txt": b"mine"}
FULL_DISK = OSError(errno.ENOSPC, "No space left on device")
STEPS = ("mkdir", "fsync", "replace", "rename", "link", "unlink", "rmdir")


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def visible(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_each_step(monkeypatch, before, steps=STEPS):
    """Calls `before` ahead of every call by which Python changes the disk."""

    def watched(call):
        def step(*arguments, **options):
            before()
            return call(*arguments, **options)

        return step

    for name in steps:
        monkeypatch.setattr(os, name, watched(getattr(os, name)))


def failing_at(step, error):
    steps = itertools.count()

    def fail():
        if next(steps) == step:
            raise error

    return fail


def states_during(work, folder, copies):
    """A copy of the folder as it was ahead of each step, which is what a kill there would leave."""
    kept, copying = [], []

    def copy():
        if not copying:
            copying.append(True)
            kept.append(shutil.copytree(folder, copies / str(len(kept))))
            copying.clear()

    with pytest.MonkeyPatch.context() as patch:
        with_each_step(patch, copy)
        work()
    assert len(kept) > 10
    return kept


@pytest.fixture(params=["exchanged", "renamed twice"])
def folder(request, tmp_path, monkeypatch):
    """Earlier results with the user's files, on a disk that can swap two folders and on one that cannot."""
    if request.param == "renamed twice":
        monkeypatch.setattr(atomic_folder, "_exchange", lambda first, second: False)
    folder = tmp_path / "results/study"
    storage.write_folder(folder, OLD)
    put(folder, MINE)
    return folder


def test_our_files_are_replaced_and_the_users_stay(folder):
    storage.write_folder(folder, NEW)
    assert visible(folder) == NEW | MINE
    assert {path.name for path in folder.parent.iterdir()} <= {"study", ".lock"}


def test_the_users_file_stays_when_the_study_takes_its_name(folder):
    storage.write_folder(folder, NEW | {"tables/mine.csv": b"new"})
    assert visible(folder) == NEW | MINE | {"tables/mine.csv": b"new", "tables/mine (yours).csv": b"mine"}


def test_a_folder_of_an_earlier_release_keeps_what_may_be_the_users(tmp_path):
    put(tmp_path / "study", MINE | {"report.html": b"old", "tables/reasons.csv": b"old"})
    storage.write_folder(tmp_path / "study", NEW)
    assert visible(tmp_path / "study") == NEW | MINE


def test_links_stay_links(folder):
    (folder / "paper.pdf").symlink_to("../nowhere.pdf")
    (link := folder.with_name("link")).symlink_to(folder)
    storage.write_folder(link, NEW)
    assert link.is_symlink() and (folder / "paper.pdf").is_symlink()
    assert visible(folder) == NEW | MINE


@pytest.mark.parametrize("error", [FULL_DISK, KeyboardInterrupt()])
def test_an_error_at_any_step_leaves_one_whole_result(folder, error):
    outcomes = []
    for step in range(60):
        with pytest.MonkeyPatch.context() as patch, suppress(OSError, KeyboardInterrupt):
            with_each_step(patch, failing_at(step, error))
            storage.write_folder(folder, NEW)
        outcomes.append([OLD | MINE, NEW | MINE].index(visible(folder)))
        storage.write_folder(folder, OLD)
    assert set(outcomes) == {0, 1}


def test_a_kill_at_any_step_leaves_one_whole_result_for_the_next_run(folder, tmp_path):
    for state in states_during(lambda: storage.write_folder(folder, NEW), folder.parent, tmp_path / "copies"):
        assert visible(state / "study") in (OLD | MINE, NEW | MINE, {})
        atomic_folder.make_ready(state / "study")
        assert visible(state / "study") in (OLD | MINE, NEW | MINE)
        assert {path.name for path in state.iterdir()} <= {"study", ".lock"}


def test_a_report_that_cannot_be_made_costs_no_results(folder):
    with pytest.raises(ZeroDivisionError):
        storage.write_folder(folder, NEW, report_of=lambda draft: 1 / 0)
    assert visible(folder) == OLD | MINE


def test_two_writers_at_once_leave_one_whole_result(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: storage.write_folder(folder, files), [OLD, NEW] * 6))
    assert visible(folder) in (OLD | MINE, NEW | MINE)


@pytest.mark.parametrize("earlier", [[], ["first"]])
def test_a_new_study_on_a_full_disk_changes_nothing(tmp_path, earlier):
    for name in earlier:
        new.start(name, tmp_path)
    before = everything(tmp_path)
    for step in itertools.count():
        with pytest.MonkeyPatch.context() as patch, suppress(OSError):
            with_each_step(patch, failing_at(step, FULL_DISK), steps=("mkdir", "fsync", "replace"))
            new.start("second", tmp_path)
            break
        assert everything(tmp_path) == before
    assert step > 10


def test_the_same_command_finishes_a_new_study_that_was_killed(tmp_path):
    def without_cell_ids(folder):
        return {name: name.endswith(".ipynb") or text for name, text in visible(folder).items()}

    (root := tmp_path / "project").mkdir()
    new.start("first", root)
    for state in states_during(lambda: new.start("second", root), root, tmp_path / "copies"):
        if not (state / "notebooks/02_second.ipynb").exists():
            new.start("second", state)
        assert without_cell_ids(state) == without_cell_ids(root)


def test_a_new_study_never_replaces_the_users_numbers(tmp_path):
    put(tmp_path, {"data/source/mine/reported.csv": b"typed in"})
    with pytest.raises(FileExistsError):
        new.start("mine", tmp_path)
    assert visible(tmp_path) == {"data/source/mine/reported.csv": b"typed in"}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_takes_a_new_projects_sources_and_neither_caches_nor_results(tmp_path):
    def git(*words):
        return subprocess.run(
            ["git", *words], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    put(tmp_path, {".gitignore": b"*.log\r\n*.bak"})
    written = {path.relative_to(tmp_path).as_posix() for path in new.start("mine", tmp_path)}
    ignored = [".dvc/cache/files/a", ".dvc/tmp/lock", "paper_repro/quick/index.html", "a.log", "a.bak"]
    ignored += ["notebooks/__pycache__/helper.pyc", "paper_repro/recorded/laptop/.lock"]
    recorded = "paper_repro/recorded/laptop/mine/verdicts.csv"
    put(tmp_path, dict.fromkeys([*ignored, recorded], b""))
    assert set(git("ls-files", "--others", "--exclude-standard").split()) == {*written, recorded}


def test_dvc_owns_no_folder_of_this_project_that_people_write_into(pytestconfig):
    stages = yaml.safe_load((pytestconfig.rootpath / "dvc.yaml").read_bytes())["stages"]
    reporting = [stage for name, stage in stages.items() if name.startswith(("reproduce_", "write_"))]
    options = [each for stage in reporting for out in stage["outs"] for each in out.values()]
    assert options == [{"persist": True, "cache": False}] * 7
