"""A user's own files in place of the synthetic ones."""

import pytest
from support import ROOT, outside_data

from cipherbench.datasets.chosen_files import own_files


def test_own_files_are_taken_whole(tmp_path):
    (tmp_path / "año 1").mkdir()
    (tmp_path / "año 1/b.xlsx").write_bytes(b"12345")
    (tmp_path / "a.csv").write_bytes(b"\xff\xfe1")
    found = own_files(["año 1", "a.csv"], tmp_path)
    assert [(each.label, bytes(each.load())) for each in found] == [
        ("a.csv", b"\xff\xfe1"),
        ("b.xlsx", b"12345"),
    ]
    with pytest.raises(ValueError, match=r"got 'c\.csv'"):
        own_files("c.csv", tmp_path)


def test_real_transactions_are_taken_whole():
    path = outside_data("samples/purchase_card_transactions.csv")
    [found] = own_files(str(path), ROOT)
    assert bytes(found.load()) == path.read_bytes()


def test_a_checkpoint_of_jupyter_is_not_one_of_the_files(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints/a-checkpoint.csv").write_bytes(b"old")
    (tmp_path / "a.csv").write_bytes(b"new")
    assert [each.label for each in own_files(str(tmp_path), tmp_path)] == ["a.csv"]
