"""What `compare --fail-slower` lets pass. The runs are made up."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from support import made_up_run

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


def test_json_says_why_and_only_the_gate_fails(command):
    save(*DOUBTFUL["first run is partial"])
    [why] = json.loads(command(*GATE, "--json", status=4).out)["not_judged"]
    assert "partial" in why
    assert "Not judged" in command(*GATE[:3]).err


def test_narrow_noise_and_a_new_case_pass(command):
    save(made_up_run(0).query("cipher == 'chacha20'"), one_lucky_process(1.4))
    assert "1 too noisy, 1 only after" in command(*GATE).out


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
