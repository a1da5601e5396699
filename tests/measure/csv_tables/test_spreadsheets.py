"""Samples and verdicts that a spreadsheet in another language has saved."""

import pandas as pd
import pytest
from support import ROOT, made_up_run

import cipherbench as cb
from cipherbench.study.verdicts import read_verdicts


def saved(tmp_path, table):
    table.to_csv(path := tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    return path


@pytest.mark.parametrize("column", ["rekeys", "partial"])
@pytest.mark.parametrize("words", [("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("TRUE", "FALSE"), ("1", "0")])
def test_true_and_false_are_read_in_the_spreadsheets_language(tmp_path, column, words):
    samples = made_up_run(1).head(2).assign(**{column: words})
    assert cb.read_samples(saved(tmp_path, samples))[column].tolist() == [True, False]


def test_another_word_is_refused_with_its_line(tmp_path):
    with pytest.raises(ValueError, match="rekeys must be True or False; line 3 has perhaps"):
        cb.read_samples(saved(tmp_path, made_up_run(1).head(2).assign(rekeys=["False", "perhaps"])))


def test_a_misspelt_column_does_not_get_its_default(tmp_path):
    samples = made_up_run(1).drop(columns="messages", errors="ignore").assign(message=100)
    with pytest.raises(ValueError, match="a column 'message', and none named 'messages'"):
        cb.read_samples(saved(tmp_path, samples))


def test_verdicts_with_decimal_commas_keep_their_numbers(tmp_path):
    table = pd.read_csv(ROOT / "tests/stored/0.1/key_mode_study/verdicts.csv").round(3)
    numbers = ["measured", "ci_low", "ci_high"]
    read = read_verdicts(saved(tmp_path, table)).reset_index(drop=True)
    pd.testing.assert_frame_equal(read[numbers], table[numbers])


def test_the_name_of_the_reference_task_stays_text(tmp_path):
    samples = made_up_run(1).head(2).assign(reference_task=["2", None])
    first, second = cb.read_samples(saved(tmp_path, samples))["reference_task"]
    assert first == "2" and pd.isna(second)


def test_a_standard_timer_is_recognised_in_capitals_and_another_keeps_them(tmp_path):
    samples = made_up_run(1).head(2).assign(timer=["Cipher", "With RSA"])
    assert cb.read_samples(saved(tmp_path, samples))["timer"].tolist() == ["cipher", "With RSA"]


def test_a_sample_without_a_time_is_refused_with_its_line(tmp_path):
    with pytest.raises(ValueError, match="line 3 has no seconds"):
        cb.read_samples(saved(tmp_path, made_up_run(1).head(2).assign(seconds=[0.25, None])))
