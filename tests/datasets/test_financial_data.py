"""The synthetic financial tables, and their workbook."""

import csv
import hashlib
import io
import ipaddress
import json
import random

import openpyxl
import pandas as pd
import pytest
from support import ROOT, run_python

from cipherbench.datasets import financial, synthetic
from cipherbench.sizes import KiB, MiB

SCHEMAS = ROOT / "data/source/financial_datasets/schemas"
FIELDS = dict(zip([financial.CUSTOMERS, *financial.LARGE_TABLES], [39, 31, 11, 18, 12], strict=True))
SETTINGS = {"seed": 7, "sizes": ["8 KB", "4 KB"], "large_sizes": ["3 KB"] * 4, "workbook_size": "20 KB"}


def table(name, size, seed=1):
    return b"".join(synthetic.generate(synthetic.Schema.read(SCHEMAS / f"{name}.yaml"), size, seed))


def frame(name, **options):
    return pd.read_csv(io.BytesIO(table(name, MiB)), **options)


@pytest.mark.parametrize("name", FIELDS)
def test_a_table_has_exactly_its_size_in_whole_rows_whatever_the_batch(name, monkeypatch):
    longest = pd.read_csv(io.BytesIO(table(name, 40 * KiB)))
    monkeypatch.setattr(synthetic, "ROWS_IN_A_BATCH", 7)
    for size in random.Random(name).sample(range(1500, 20 * KiB), 4):
        content = table(name, size)
        assert len(content) == size and content.endswith(b"\n")
        assert {len(row) for row in csv.reader(io.StringIO(content.decode("ascii")))} == {FIELDS[name]}
        rows = pd.read_csv(io.BytesIO(content), dtype=longest.dtypes.to_dict())
        pd.testing.assert_frame_equal(rows, longest.head(len(rows)))


def test_the_seed_alone_decides_the_bytes():
    code = f"""
import hashlib, test_financial_data
print(hashlib.sha256(test_financial_data.table("customers", {MiB})).hexdigest())
"""
    printed = run_python(code, PYTHONPATH=str(ROOT / "tests/datasets")).stdout
    assert printed.strip() == hashlib.sha256(table("customers", MiB)).hexdigest()
    assert table("customers", 4 * KiB, seed=2) != table("customers", 4 * KiB)


def passes_luhn(number):
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(number[::-1])) % 10 == 0


def test_customers_are_plausible_and_fictitious():
    rows = frame("customers", dtype={"card_number": str})
    assert rows["customer_id"].is_unique and rows["transaction_id"].is_unique
    assert rows["email"].str.fullmatch(r"[\w.]+@example\.(com|net|org)").all()
    assert rows["phone_number"].str.fullmatch(r"\(\d{3}\) 555-01\d\d").all()
    assert rows["social_security_number"].str.fullmatch(r"000-\d\d-\d{4}").all()
    assert all(map(passes_luhn, rows["card_number"].unique()))
    networks = {"3": "American Express", "4": "Visa", "5": "Mastercard", "6": "Discover"}
    assert (rows["card_number"].str[0].map(networks) == rows["card_type"]).all()
    assert (rows["remaining_balance"] < rows["loan_amount"]).all()
    assert pd.to_datetime(rows["transaction_timestamp"]).between("2020-01-01", "2025-01-01").all()
    assert rows["transaction_amount"].between(1, 10_000).all()
    assert (rows["transaction_status"] == "Completed").mean() == pytest.approx(0.92, abs=0.03)


def test_the_large_tables_follow_their_schemas():
    components = frame("card_fraud")
    assert components["V1"].std() == pytest.approx(2, rel=0.05) and abs(components["V1"].mean()) < 0.15
    assert abs(components["V1"].corr(components["V2"])) < 0.08
    fraud = frame("fraud_detection")
    assert (fraud["fraud_type"].notna() == fraud["is_fraud"]).all() and fraud["is_fraud"].any()
    assert not any(ipaddress.ip_address(address).is_global for address in fraud["ip_address"].unique())
    assert set(fraud["velocity_score"]) == set(range(1, 21))


def test_generation_holds_little_memory():
    code = f"""
from pathlib import Path
from cipherbench.datasets import synthetic
from cipherbench.measure.system.memory import high_water_mark
schema = synthetic.Schema.read(Path({str(SCHEMAS / "customers.yaml")!r}))
before = high_water_mark()
assert sum(map(len, synthetic.generate(schema, {100 * MiB}, 1))) == {100 * MiB}
print(high_water_mark() - before)
"""
    assert int(run_python(code).stdout) < 60 * MiB


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("columns: {a: '{b}'}", "no field called b"),
        ("columns: {a: {serial: 1, follows: c}}", "no field called c"),
        ("columns: {a: {words: 1}}", "a must be one of serial, integer"),
        ("columns: {a: {choice: ['x,y']}}", "no comma"),
        ("columns: {a: {integer: [5, 1]}}", "must ascend"),
        ("columns: [", "not the schema of a table"),
    ],
)
def test_a_wrong_schema_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        synthetic.Schema.read(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": "x"}, "seed must be a whole number"),
        ({"large_sizes": ["1 MB"]}, "a size for each of card_fraud"),
        ({"sizes": [100]}, r"customers needs \d+ bytes for its header and a row; got 100"),
    ],
)
def test_wrong_settings_are_explained(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        financial.Collection.of(SETTINGS | change, SCHEMAS).write(tmp_path)


def test_stored_files_are_those_made_in_memory_and_never_stale(tmp_path):
    tables = financial.Collection.of(SETTINGS, SCHEMAS)
    tables.write(tmp_path)
    manifest = json.loads((tmp_path / financial.MANIFEST).read_bytes())
    assert len(manifest) == 7 and all("synthetic" in entry["data"] for entry in manifest.values())
    for recipe in [*tables.customers, *tables.large, tables.workbook]:
        stored = (tmp_path / recipe.file_name).read_bytes()
        assert recipe.load(tmp_path) == recipe.load(tmp_path / "absent") == stored
        assert recipe.input(tmp_path).size == len(stored)

    reseeded = financial.Collection.of(SETTINGS | {"seed": 8}, SCHEMAS).customers[0]
    assert reseeded.load(tmp_path) == table("customers", 4 * KiB, seed=8)
    (tmp_path / reseeded.file_name).write_bytes(bytes(4 * KiB))
    with pytest.raises(ValueError, match="changed after it was generated"):
        tables.customers[0].load(tmp_path)


def test_the_workbook_holds_the_same_rows(tmp_path):
    content = financial.Collection.of(SETTINGS, SCHEMAS).workbook.load(tmp_path)
    cells = list(openpyxl.load_workbook(io.BytesIO(content)).active.values)
    rows = list(csv.reader(io.StringIO(table("customers", 20 * KiB, seed=7).decode())))
    for stored, row in zip(cells, rows, strict=True):
        for cell, text in zip(stored, row, strict=True):
            assert cell == (text if isinstance(cell, str) else float(text))
    first = dict(zip(*cells[:2], strict=True))
    assert (type(first["card_number"]), type(first["cvv"])) == (str, int)
