"""Samples that went through a spreadsheet, and the verdict on two runs. The runs here are made up."""

import csv
import errno
import io
import os
import time

import numpy as np
import pandas as pd
import pytest
from support import made_up_run

import cipherbench as cb
from cipherbench.measure import noise, timing


def verdicts(before, after, **options):
    return cb.compare_runs(before, after, **options)["verdict"].tolist()


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "no slower"), (1.03, "no slower"), (1.2, "slower"), (0.8, "faster")]
)
def test_a_change_is_judged_against_the_tolerance(factor, verdict):
    table = cb.compare_runs(made_up_run(0), made_up_run(1, factor))
    assert table["verdict"].tolist() == [verdict] * 2
    assert table["speedup"].tolist() == pytest.approx([1 / factor] * 2, rel=0.01)


def test_a_wider_tolerance_lets_a_slowdown_pass():
    assert verdicts(made_up_run(0), made_up_run(1, 1.2), tolerance=0.3) == ["no slower"] * 2


def test_unlucky_processes_raise_no_alarm_and_one_lucky_one_hides_nothing():
    after = made_up_run(1)
    after.loc[after["process"] < 3, "seconds"] *= 1.6
    assert verdicts(made_up_run(0), after) == ["no slower"] * 2
    after = made_up_run(1, 1.3)
    after.loc[after["process"] == 0, "seconds"] /= 1.3
    assert verdicts(made_up_run(0), after) == ["too noisy"] * 2


def test_a_slower_machine_is_no_slowdown():
    after = made_up_run(1, 1.2)
    assert verdicts(made_up_run(0), after.assign(reference_seconds=1.2e-4)) == ["too noisy"] * 2
    waiting = after.assign(waited_seconds=after["seconds"] / 6)
    assert verdicts(made_up_run(0), waiting) == ["no slower"] * 2


@pytest.mark.parametrize(("factor", "verdict"), [(1, "no slower"), (1.2, "slower")])
def test_the_time_of_another_reference_task_is_no_change_in_the_machine(factor, verdict, capsys):
    after = made_up_run(1, factor).assign(reference_seconds=3e-4, reference_task=noise.REFERENCE_TASK)
    assert verdicts(made_up_run(0), after) == [verdict] * 2
    assert "Measure the baseline again" in capsys.readouterr().err


def test_a_call_that_sleeps_pays_for_it():
    def sample():
        time.sleep(0.01)
        return timing.Reading(0.01, 0.001, None)

    assert noise.NoiseMonitor().take(sample, one_thread=True)[1]["waited_seconds"] == 0


@pytest.mark.parametrize(("patience", "reference"), [(60, 1.2), (0, 2)])
def test_a_sample_waits_for_quiet_while_patience_lasts(patience, reference, monkeypatch):
    references = iter([2, 2, 2, 1.2, 1.1])
    monkeypatch.setattr(noise, "reference_seconds", lambda: next(references))
    reading = noise.NoiseMonitor(patience, best=1).take(lambda: timing.Reading(1, 1, None), True)[1]
    assert reading["reference_seconds"] == reference


def test_patience_runs_out(monkeypatch):
    monkeypatch.setattr(noise, "reference_seconds", lambda: 2)
    watch = noise.NoiseMonitor(0.01, best=1)
    assert watch.take(lambda: timing.Reading(1, 1, None), True)[1]["reference_seconds"] == 2
    assert watch.spent >= 0.01


def test_cases_of_one_run_are_named_and_runs_with_nothing_in_common_refused():
    before, after = made_up_run(0), made_up_run(1)
    assert verdicts(before, after.replace("chacha20", "rc4")) == ["no slower", "only before", "only after"]
    with pytest.raises(ValueError, match="One has bytes 1024, and the other 99"):
        cb.compare_runs(before, after.assign(bytes=99))


def test_two_machines_are_said_to_be_two(capsys):
    table = cb.compare_runs(made_up_run(0), made_up_run(1).assign(machine="other"))
    assert set(table["baseline_machine"]) == {"made-up"}
    assert "two machines" in capsys.readouterr().err


def test_each_process_counts_once_in_an_interval():
    run = made_up_run(0).query("cipher == 'chacha20'")
    run = run.assign(seconds=1.0 + run["process"])
    summary, one_each = cb.summarize(run), cb.summarize(run.drop_duplicates("process"))
    assert summary.loc[0, ["n", "median_s", "unit"]].tolist() == [24, 3.5, "process"]
    pd.testing.assert_frame_equal(summary.filter(like="ci_"), one_each.filter(like="ci_"))


def as_text(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def with_commas(rows):
    return [[cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row] for row in rows]


SAVED_AS = {
    "byte-order mark and CRLF": lambda rows: "\ufeff" + as_text(rows),
    "semicolons and decimal commas": lambda rows: as_text(with_commas(rows), ";"),
    "quoted decimal commas": lambda rows: as_text(with_commas(rows)),
    "tabs": lambda rows: as_text(rows, "\t"),
    "blank rows": lambda rows: as_text([[], rows[0], [""] * len(rows[0]), *rows[1:], []]),
    "capitals": lambda rows: as_text(rows).upper(),
    "reordered and extra columns": lambda rows: as_text([[*row[::-1], "note"] for row in rows]),
    "a title": lambda rows: as_text([["Ciphers, December"], [], *rows]),
    "thousands": lambda rows: as_text([[{"1024": "1,024"}.get(cell, cell) for cell in row] for row in rows]),
}


@pytest.fixture
def rows(tmp_path):
    cb.write_samples(made_up_run(1, 1.2), tmp_path / "clean.csv")
    return list(csv.reader((tmp_path / "clean.csv").read_text().splitlines()))


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_from_a_spreadsheet_gives_the_same_comparison(way, rows, tmp_path):
    (path := tmp_path / "saved.csv").write_bytes(SAVED_AS[way](rows).encode())
    found, expected = (
        cb.compare_runs(made_up_run(0), after) for after in (cb.read_samples(path), made_up_run(1, 1.2))
    )
    pd.testing.assert_frame_equal(found, expected)


def with_seconds(rows, *values):
    at = rows[0].index("seconds")
    return [
        rows[0],
        *([*row[:at], value, *row[at + 1 :]] for row, value in zip(rows[1:], values, strict=False)),
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: as_text(with_seconds(rows, "0.25", "0,25")), "mixes decimal points and decimal commas"),
        (lambda rows: as_text(with_seconds(rows, "0.25", "0")), "seconds must be a number above 0; line 3"),
        (lambda rows: as_text(with_seconds(rows, "####")), "line 2 has ####"),
        (lambda rows: as_text([row[1:] for row in rows]), "lacks the columns cipher"),
        (lambda rows: as_text([[*row, row[0]] for row in rows]), "more than one column named cipher"),
        (lambda rows: as_text(rows[:1]), "a header and no samples"),
        (lambda rows: "", "not a table of samples"),
        (lambda rows: as_text(rows).encode("utf-16").decode("latin-1"), "not a"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(spoil, message, rows, tmp_path):
    (path := tmp_path / "saved.csv").write_bytes(spoil(rows).encode("latin-1"))
    with pytest.raises(ValueError, match=message):
        cb.read_samples(path)


@pytest.mark.parametrize("name", ["=1+1", "'=1", "@x", "-2", ' <script>, "$x^2$"; é ', "NA", "007"])
@pytest.mark.parametrize("file", ["samples.csv", "samples.csv.gz"])
def test_a_name_is_no_formula_and_comes_back_as_it_was(name, file, tmp_path):
    cb.write_samples(run := made_up_run(0).assign(data=name), tmp_path / file)
    assert pd.read_csv(tmp_path / file, dtype=str, na_filter=False)["data"][0][0] not in "=+-@"
    back = cb.read_samples(tmp_path / file)
    assert set(back["data"]) == {name}
    assert np.array_equal(back["seconds"], run["seconds"])


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "samples.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*samples\.csv"):
        cb.write_samples(made_up_run(0), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
