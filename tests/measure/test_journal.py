"""The journal's records on disk, and the causes of unfinished cases."""

import pandas as pd
import pytest
from support import ROOT

from cipherbench.measure.engine import records
from cipherbench.measure.engine.contestant import Cause, Findings
from cipherbench.measure.engine.journal import Journal, WorkDone
from cipherbench.measure.engine.outcome import Outcome, causes

FINDINGS = Findings(checksum=7, loops=3, seconds=0.25, facts={"version": "1"})
ROWS = [{"seconds": 0.5}, {"seconds": 0.75}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def test_every_kind_of_record_comes_back(path):
    journal = Journal(path)
    dropout = records.Dropout(1, Cause.NO_GPU, "there is none")
    for record in (
        records.Prepared(0, FINDINGS),
        records.Sample(0, 4, ROWS),
        records.PeakMemory(0, {"peak_bytes": None}),
        dropout,
        records.ExtraProcesses(7, 1.5),
    ):
        journal.add(record)
    again = Journal(path)
    assert again.done == {
        0: WorkDone(FINDINGS, {4: ROWS}, {"peak_bytes": None}),
        1: WorkDone(dropout=dropout),
    }
    assert again.done[1].dropout.cause is Cause.NO_GPU
    assert again.extra_processes == records.ExtraProcesses(7, 1.5)


def test_parts_share_the_run_and_nothing_else(path):
    journal = Journal(path)
    journal.record_observation("table", "a,b")
    for part in (journal.part("a"), journal.part("a").part("b"), journal.part("a: b")):
        part.add(records.Sample(0, 0, ROWS))
    journal.part("a").add(records.Discarded())

    again = Journal(path)
    parts = [again, again.part("a"), again.part("a").part("b"), again.part("a: b")]
    assert [len(each.done[0].samples) for each in parts] == [0, 0, 1, 1]
    assert [each.observation("table") for each in parts] == ["a,b", None, None, None]
    assert {each.run_id for each in parts} == {journal.run_id}


def test_discarding_one_contestant_leaves_those_whose_numbers_look_alike(path):
    journal = Journal(path)
    for number in (0, 1, 10):
        journal.add(records.Sample(number, 0, ROWS))
    journal.add(records.Discarded(0))
    journal.add(records.Discarded(1))
    assert [number for number, done in Journal(path).done.items() if done.samples] == [10]


def test_no_damaged_line_brings_discarded_samples_back(path):
    journal = Journal(path)
    journal.add(records.Sample(0, 0, ROWS))
    journal.add(records.Discarded())
    lines = path.read_bytes().splitlines()
    for damaged in range(len(lines)):
        path.write_bytes(b"\n".join([*lines[:damaged], lines[damaged][:-1], *lines[damaged + 1 :]]))
        assert not Journal(path).done[0].samples


@pytest.mark.parametrize("damage", [b"", b"[]", b"7", b'"text"', b"{}", b'{"crc32": 1}', b"\xff\x00"])
def test_a_damaged_first_line_costs_only_the_name_of_the_run(path, damage):
    Journal(path).part("a").part("b").add(records.Sample(0, 0, ROWS))
    path.write_bytes(b"\n".join([damage, path.read_bytes().splitlines()[-1]]))
    again = Journal(path)
    part = again.part("a").part("b")
    assert part.done[0].samples == {0: ROWS}
    assert part.run_id == again.run_id == Journal(path).run_id


def test_a_cause_does_not_depend_on_the_words_of_its_reason():
    unfinished = pd.DataFrame(
        {"cause": ["failed", "machine lost"], "reason": ["the machine was lost, it printed", "unplugged"]}
    )
    assert Outcome(pd.DataFrame(), unfinished).lost["reason"].tolist() == ["unplugged"]


def test_files_without_causes_are_still_understood():
    older = pd.DataFrame(
        {
            "reason": [
                "the machine was lost: its worker stopped answering",
                "the time limit came before its last sample",
                "only a variant needs it, and this run left it out",
                "java ended with status 1",
            ]
        }
    )
    expected = [Cause.MACHINE_LOST, Cause.OUT_OF_TIME, Cause.POSTPONED, Cause.FAILED]
    assert causes(older).tolist() == expected
    newer = pd.DataFrame({"cause": ["no gpu"], "reason": ["none"]})
    assert causes(pd.concat([older, newer])).tolist() == [*expected, Cause.NO_GPU]
    stored = pd.read_csv(ROOT / "tests/stored/0.1/aes_platforms/unfinished.csv")
    assert set(causes(stored)) == {Cause.NO_GPU}
