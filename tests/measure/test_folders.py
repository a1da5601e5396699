"""Files and folders as inputs. Any file can be timed, and none is left out without a notice."""

import os
import random
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import cipherbench as cb
from cipherbench.measure import user_data
from cipherbench.measure.case import Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.files import discovery
from cipherbench.measure.timing import Reading

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and any bytes in a name")


def timed(data, sizes=None):
    return {
        each.label: each.size for each in user_data.inputs_from(discovery.items_of(data), sizes or [None])
    }


def statuses(data):
    table = cb.list_files(data)
    return {Path(row.path).name: row.status for row in table.itertuples()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs/deep").mkdir(parents=True)
    (tmp_path / "docs/a.txt").write_bytes(b"a" * 30)
    (tmp_path / "docs/deep/.hidden").write_bytes(b"\0" * 7)
    (tmp_path / "docs/nothing").touch()
    return tmp_path / "docs"


def test_a_folder_stands_for_all_files_below_it(folder, capsys):
    samples = cb.benchmark("aes-128-cbc", "openssl", data=folder, repeats=1, progress=False)
    assert dict(zip(samples["data"], samples["bytes"], strict=True)) == {
        "docs/a.txt": 30,
        "docs/deep/.hidden": 7,
    }
    assert f"Left out (empty): {folder / 'nothing'}." in capsys.readouterr().err
    assert timed(folder.glob("*.txt"), [60]) == {"a.txt, repeated": 60}
    assert timed([folder, folder / "a.txt", folder / "deep"]) == {"a.txt": 30, "docs/deep/.hidden": 7}


@posix
def test_what_cannot_be_timed_is_named(folder, monkeypatch, capsys):
    (folder / "dangling").symlink_to("gone")
    (folder / "circle").symlink_to("circle")
    (folder / "up").symlink_to("..")
    (folder / "alias").symlink_to("a.txt")
    (folder / "secret").write_text("x")
    os.mkfifo(folder / "pipe")

    def denying(function, name):  # The superuser may read anything, whatever its mode.
        def call(path, *args, **options):
            if str(path).endswith(name):
                raise PermissionError(13, "Permission denied")
            return function(path, *args, **options)

        return call

    monkeypatch.setattr(os, "open", denying(os.open, "secret"))
    monkeypatch.setattr(os, "scandir", denying(os.scandir, "deep"))
    left_out = {
        "dangling": "broken link",
        "circle": "broken link",
        "up": "link to a folder",
        "pipe": "not a regular file",
        "nothing": "empty",
        "secret": "unreadable (Permission denied)",
        "deep": "unreadable folder (Permission denied)",
    }
    assert statuses(folder) == left_out | {"a.txt": "timed", "alias": "timed"}
    assert timed(folder) == {"docs/a.txt": 30, "docs/alias": 30}
    printed = capsys.readouterr().err
    assert all(str(folder / name) in printed and reason in printed for name, reason in left_out.items())
    for name in ("pipe", "dangling", "nothing", "secret"):
        with pytest.raises(ValueError, match=f"No file is left.*{name}"):
            timed(folder / name)


def test_nothing_to_time_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="folder without files"):
        timed(tmp_path)
    with pytest.raises(FileNotFoundError, match="misspelt"):
        timed([__file__, tmp_path / "misspelt"])
    for nothing in ("", tmp_path.glob("*")):
        with pytest.raises(ValueError, match="at least one path"):
            timed(nothing)


def test_a_large_folder_is_sampled_by_size_and_accounted_for(tmp_path, capsys):
    sizes = [*range(1, 302), *[0] * 25]
    random.Random(0).shuffle(sizes)
    for number, size in enumerate(sizes):
        (tmp_path / f"{number}.bin").write_bytes(bytes(size))
    assert sorted(timed(tmp_path).values()) == list(range(1, 302, 20))
    printed = capsys.readouterr().err
    assert "16 of the 301 files" in printed
    assert "and 15 more" in printed
    counts = cb.list_files(tmp_path)["status"].value_counts().to_dict()
    assert counts == {"not in the sample": 285, "empty": 25, "timed": 16}
    assert len(timed(tmp_path.iterdir())) == 301


def test_a_ranking_is_for_the_whole_folder(tmp_path, monkeypatch, capsys):
    """Made-up times, of so much a call and so much a byte, whose sum over every file is known."""
    costs = {"aes-128-gcm": (1e-3, 1e-6), "aes-256-gcm": (9e-3, 1e-7)}

    def modelled(case, source, out):
        fixed, rate = costs[case.cipher]
        trial = TIMERS["cipher"].bind(case, source, out)
        return replace(trial, loop=lambda loops: Reading(fixed + rate * len(source), 0, trial.call()))

    monkeypatch.setattr(user_data, "LONGEST_TIMED", 100_000)
    (folder := tmp_path / "records").mkdir()
    sizes = [*(10 + number**2 // 90 for number in range(300)), 100_000, 100_000]
    for number, size in enumerate(sizes):
        (folder / f"{number}.bin").write_bytes(bytes(size))
    options = {"operations": "encrypt", "timers": Timer("model", modelled, True), "progress": False}
    cb.write_samples(
        cb.benchmark(list(costs), "openssl", data=folder, repeats=2, **options), tmp_path / "a.csv"
    )

    table = cb.rank(cb.read_samples(tmp_path / "a.csv"))
    totals = [len(sizes) * fixed + sum(sizes) * rate for fixed, rate in costs.values()]
    assert table[["cipher", "bytes"]].values.tolist() == [[name, sum(sizes)] for name in costs]
    assert table["mib_per_s"].tolist() == pytest.approx([sum(sizes) / 2**20 / total for total in totals])
    assert "aes-128-gcm on openssl at 10 B, and aes-256-gcm on openssl at" in capsys.readouterr().err

    (folder / "backup").write_bytes(bytes(777_000))  # Only its start is timed, and all of it counts.
    assert sum(each.size * each.weight for each in user_data.inputs_from([folder], [None])) == pytest.approx(
        sum(sizes) + 777_000
    )


def test_a_long_file_is_cut_only_if_it_was_not_asked_for(folder, monkeypatch):
    monkeypatch.setattr(user_data, "LONGEST_TIMED", 16)
    assert timed(folder)["docs/a.txt, first 16 B"] == 16
    assert timed(folder / "a.txt") == {"a.txt": 30}


@pytest.mark.skipif(sys.platform != "linux", reason="needs any bytes in a name")
def test_any_name_makes_a_label_that_can_be_saved(tmp_path):
    for name in (b"caf\xe9", b"two\nlines\x1b[2J", "<script>$x^2$ é".encode()):
        (tmp_path / os.fsdecode(name)).write_text("x")
    assert set(timed(tmp_path.iterdir())) == {r"caf\udce9", r"two\nlines\x1b[2J", "<script>$x^2$ é"}


@pytest.mark.parametrize("litter", [".ipynb_checkpoints/a-checkpoint.txt", "deep/.git/HEAD", ".DS_Store"])
def test_what_a_tool_left_is_skipped_unless_it_is_named(folder, litter, capsys):
    path = folder / litter
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"litter")
    assert timed(folder) == {"docs/a.txt": 30, "docs/deep/.hidden": 7}
    assert "Left out (left by a tool): " in capsys.readouterr().err
    assert timed([folder, path])[path.name] == 6
    assert 6 in timed(path.parent if path.parent != folder else path).values()
