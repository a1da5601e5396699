"""What `compare --fail-slower` lets pass. The runs are made up."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, made_up_run

import cipherbench as cb

GATE = ["compare", "before", "after", "--fail-slower", "5%"]


def save(before, after):
    cb.write_samples(before, "before")
    cb.write_samples(after, "after")


def one_lucky_process(factor):
    run = made_up_run(1, factor)
    run.loc[run["process"] == 0, "seconds"] /= factor
    return run


DOUBTFUL = {
    "first run is partial": (made_up_run(0).assign(partial=True), made_up_run(1)),
    "second run is partial": (made_up_run(0), made_up_run(1).assign(partial=True)),
    "only one process": (made_up_run(0).query("process == 0"), made_up_run(1, 24)),
    "second run lacks chacha20": (made_up_run(0), made_up_run(1).query("cipher != 'chacha20'")),
    "no case in common": (made_up_run(0), made_up_run(1).assign(bytes=99)),
    "noise could hide 1.6": (made_up_run(0), one_lucky_process(1.62)),
    "noise could hide 39": (made_up_run(0), made_up_run(1, 39.4).assign(reference_seconds=1e-2)),
}


@pytest.mark.parametrize("why", DOUBTFUL)
def test_what_cannot_be_judged_gets_status_4_and_a_line(command, why):
    save(*DOUBTFUL[why])
    assert why in command(*GATE, status=4).err.splitlines()[-1]


def test_a_run_on_another_machine_cannot_hide_behind_an_old_one(command):
    slow = made_up_run(2, 10).assign(machine="another")
    save(made_up_run(0), pd.concat([made_up_run(1), slow]))
    assert "keep only the run that you mean" in command(*GATE, status=4).err

    # A machine that has joined a cluster is part of a run that was judged.
    save(made_up_run(0), pd.concat([made_up_run(1), slow]).assign(run="on a cluster"))
    assert "only after" in command(*GATE).out


def test_json_says_why_and_only_the_gate_fails(command):
    save(*DOUBTFUL["first run is partial"])
    [why] = json.loads(command(*GATE, "--json", status=4).out)["not_judged"]
    assert "partial" in why
    assert "Not judged" in command(*GATE[:3]).err


def test_narrow_noise_and_a_new_case_pass(command):
    save(made_up_run(0).query("cipher == 'chacha20'"), one_lucky_process(1.08))
    assert "1 too noisy, 1 only after" in command(*GATE).out


def best_times(*micros, run="run"):
    """One case, with one sample from each process."""
    rows = made_up_run(0).head(len(micros)).drop(columns="cpu_seconds")
    numbers = range(len(micros))
    return rows.assign(seconds=np.array(micros) * 1e-6, process=numbers, repeat=numbers, run=run)


@pytest.mark.parametrize(
    ("before", "after", "tolerance", "status"),
    [
        ((1, 1.001), (1.052, 1.3), "5%", 1),
        ((1, 1.001), (1.049, 1.099), "5%", 0),
        ((1, 1.001), (1.049, 1.101), "5%", 4),
        ((1, 1.3), (1.35, 1.45), "5%", 4),
        ((1, 1.3), (1.35, 1.45), "22%", 4),
        ((1, 1.3), (1.35, 1.45), "23%", 0),
        ((1, 1.001), (1, 1.001), "0%", 4),
        ((1, 1.001), (0.9, 0.99), "0%", 0),
    ],
)
def test_a_case_passes_only_if_twice_the_tolerance_is_ruled_out(command, before, after, tolerance, status):
    save(best_times(*before), best_times(*after))
    printed = command(*GATE[:-1], tolerance, status=status)
    assert ("twice the --processes" in printed.err) == (status == 4)


def test_a_faster_machine_hides_no_slowdown(command):
    save(made_up_run(0), made_up_run(1).assign(reference_seconds=0.85e-4))
    assert "the machine itself was faster" in command(*GATE, status=4).err


def test_a_case_that_met_no_quiet_moment_raises_no_alarm(command):
    after = made_up_run(1)
    after.loc[after["cipher"] == "chacha20", ["seconds", "reference_seconds"]] *= 1.6
    save(made_up_run(0), after)
    assert "the machine itself was slower" in command(*GATE, status=4).err


def test_a_quiet_machine_is_seldom_too_noisy_to_judge():
    """Its reference task scatters by a quarter, though its ciphers repeat to a per cent or two."""
    recorded = cb.read_samples(ROOT / "paper_repro/recorded/zen-3/symmetric_comparison/samples.csv.gz")
    case = ["cipher", "backend", "operation", "timer", "bytes"]
    image = recorded.query("experiment == 'image' and process < 12")
    image = image[image.groupby(case)["process"].transform("nunique") == 12]
    image, rng = image.groupby([*case, "process"]).head(4), np.random.default_rng(0)
    assert len(image) >= 4 * 12 * 4
    for _ in range(8):
        is_first = image["process"].isin(rng.permutation(12)[:6])
        assert cb.compare_runs(image[is_first], image[~is_first])["ci_low"].min() > 1 / 1.1


SLOW = made_up_run(2, 10)
TWO_RUNS = {
    "named": pd.concat([made_up_run(1), SLOW]),
    "the slow one first": pd.concat([SLOW, made_up_run(1)]),
    "of one name": pd.concat([made_up_run(1), SLOW]).assign(run="nightly"),
    "of no name": pd.concat([made_up_run(1), SLOW]).drop(columns="run"),
    "one of a single process": pd.concat([made_up_run(1), SLOW.query("process == 0")]),
    "one without processes": pd.concat([made_up_run(1), SLOW.drop(columns="process")]),
    "two experiments": pd.concat([made_up_run(1).assign(experiment="a"), SLOW.assign(experiment="b")]),
}


@pytest.mark.parametrize("how", TWO_RUNS)
def test_a_fast_run_in_the_same_file_hides_no_slow_one(command, how):
    save(made_up_run(0), TWO_RUNS[how])
    assert "second file holds several runs" in command(*GATE, status=4).err


def test_a_baseline_of_two_runs_raises_no_alarm_on_one_of_them(command):
    save(TWO_RUNS["named"], made_up_run(3, 10))
    assert "first file holds several runs" in command(*GATE, status=4).err


@pytest.mark.parametrize(
    ("appended", "status"),
    [
        (made_up_run(1), 0),
        (SLOW, 1),
        (SLOW.assign(machine="other"), 1),
        (made_up_run(1).query("cipher == 'chacha20'"), 4),
    ],
)
def test_a_run_that_was_appended_to_the_baseline_is_judged_alone(command, appended, status):
    save(made_up_run(0), pd.concat([made_up_run(0), appended]))
    assert "Both tables hold the run run-0" in command(*GATE, status=status).err


def test_runs_that_agree_count_together(command):
    save(pd.concat(made_up_run(seed).query("process == 0") for seed in (0, 1, 2)), made_up_run(3))
    assert "2 no slower" in command(*GATE).out
    assert "2 no slower" in command("compare", "after", "after", *GATE[3:]).out


def test_the_wait_of_a_whole_batch_in_an_older_file_lowers_no_floor():
    run = made_up_run(0).assign(messages=10)
    run = run.assign(cpu_seconds=0.95 * run["seconds"], waited_seconds=10 * 0.05 * run["seconds"])
    assert cb.compare_runs(run, run)["before_s"].tolist() == pytest.approx([0.95e-6, 2.85e-3], rel=0.01)


def test_a_slowdown_counts_for_more_than_a_doubt(command):
    save(made_up_run(0), made_up_run(1, 2).query("cipher == 'chacha20'").assign(partial=True))
    assert "1 only before, 1 slower" in command(*GATE, status=1).out


def test_the_mark_of_a_partial_run_survives_a_spreadsheet_and_a_longer_table(command):
    save(pd.concat([made_up_run(0), made_up_run(2).assign(partial=True)]), made_up_run(1))
    Path("before").write_text(Path("before").read_text().upper())
    assert "first run is partial" in command(*GATE, status=4).err


@pytest.mark.parametrize(("fault", "status"), [(KeyError(1), 3), (SystemExit(1), 3), (MemoryError(), 2)])
def test_no_failure_passes_for_a_slowdown(command, monkeypatch, fault, status):
    def fail(*_, **__):
        raise fault

    save(made_up_run(0), made_up_run(1))
    monkeypatch.setattr(pd.DataFrame, "__init__", fail)
    assert len(command(*GATE, status=status).err.splitlines()) == 1


DAMAGE = {
    "cut short": lambda text: gzip.compress(text)[:-99],
    "garbled": lambda text: gzip.compress(text)[:10] + b"\xff" * 99,
    "wrong checksum": lambda text: gzip.compress(text)[:-8] + bytes(8),
    "zeros": lambda text: bytes(len(text)),
    "half a line": lambda text: text[:-30],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_gives_one_line_and_status_2(command, damage):
    save(made_up_run(0), made_up_run(1))
    Path("after.csv.gz").write_bytes(DAMAGE[damage](Path("after").read_bytes()))
    [line] = command("compare", "before", "after.csv.gz", "--fail-slower", "5%", status=2).err.splitlines()
    assert "after.csv.gz" in line


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_two_versions_of_the_method_are_not_judged(command, factor):
    save(made_up_run(0), made_up_run(1, factor).assign(method_version=2))
    printed = command(*GATE, status=4)
    assert "2 other method" in printed.out
    assert "measure the baseline again" in printed.err.splitlines()[-1]


def test_options_may_stand_between_the_two_files(command):
    save(made_up_run(0), made_up_run(1, 2))
    command("compare", "before", "--fail-slower", "5%", "after", status=1)
