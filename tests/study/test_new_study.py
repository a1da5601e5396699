"""A student's own paper, outside the checkout, by the page of the manual."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml
from support import examples

from cipherbench.sizes import KiB, MiB
from cipherbench.study import new
from cipherbench.study.paper_numbers import read_printed

PAGE = "docs/your-paper.md"
HEADER = "source,algorithm,operation,size,size_unit,metric,value,unit\n"
GOOD = "T1,AES-128-CBC,encrypt,1,KB,time,4.5,us\n"


def run(folder, *words, status=0, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CIPHERBENCH_")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= {"DVC_SITE_CACHE_DIR": str(folder / ".dvc/site"), **variables}
    ran = subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr


def test_the_page_leads_from_a_table_to_a_report(tmp_path):
    run(tmp_path, "-m", "cipherbench", "new-study", "my_paper")
    (tmp_path / "data/source/my_paper/reported.csv").write_text(*examples(PAGE, "csv"))
    params = yaml.safe_load((tmp_path / "params.yaml").read_text()) | {"profile": "smoke"}
    params["profiles"]["smoke"] = yaml.safe_load(*examples(PAGE, "yaml"))
    params["profiles"]["smoke"]["my_paper"] |= {"repeats": 3, "processes": 1, "minutes": 0}
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    notebook = nbformat.read(path := tmp_path / "notebooks/01_my_paper.ipynb", 4)
    [measuring] = (cell for cell in notebook.cells if "measure" in cell.metadata.get("tags", ()))
    measuring.source, notebook.cells[-1].source = examples(PAGE)
    nbformat.write(notebook, path)
    assert sum(bool(line) for code in examples(PAGE) for line in code.splitlines()) < 40

    run(tmp_path, "-m", "dvc", "repro")
    results = tmp_path / "paper_repro/smoke"
    verdicts = pd.read_csv(results / "my_paper/verdicts.csv").set_index(["variant", "claim"])
    assert verdicts.loc["the paper's numbers", "verdict"].to_dict() == dict.fromkeys(
        ["C1", "C2", "C3"], "holds"
    )
    assert verdicts.loc[("the paper's numbers", "C3"), "measured"] == pytest.approx(118 / 14)
    assert verdicts.loc["as published", "measured"].notna().all()
    assert "my_paper/report.html#C3" in (results / "index.html").read_text("utf-8")
    run(tmp_path, "-m", "cipherbench.study", "record", "mine")
    assert (tmp_path / "paper_repro/recorded/mine/my_paper/verdicts.csv").exists()


@pytest.mark.parametrize("name", ["first", "../up", "My Paper", "overview", "no", "aux", ""])
def test_a_taken_or_unusable_name_changes_nothing(tmp_path, name):
    new.start("first", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises((ValueError, FileExistsError), match="name"):
        new.start(name, tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_the_settings_of_another_program_are_left_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("learning_rate: 0.1\n")
    with pytest.raises(ValueError, match=r"params\.yaml cannot take the study"):
        new.start("first", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


@pytest.mark.parametrize(
    ("module", "words", "status", "extra"),
    [("cipherbench", ["new-study", "x"], 2, "notebooks"), ("cipherbench.study", ["run", "x"], 1, "studies")],
)
def test_a_missing_extra_is_named(tmp_path, module, words, status, extra):
    code = f"import sys, runpy; sys.modules['yaml'] = None; runpy.run_module({module!r}, run_name='__main__')"
    printed = run(tmp_path, "-c", code, *words, status=status)
    assert f"pip install 'cipherbench[{extra}]'" in printed
    assert "Traceback" not in printed


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + GOOD).encode(),
        (HEADER + GOOD).replace("\n", "\r\n").encode("utf-8-sig"),
        (HEADER.title() + GOOD).replace(",", "; ").replace("4.5", "4,5").encode(),
        f"My notes\n\n{HEADER}\n{GOOD.replace('us', 'µs')},,,,,,,\n".encode(),
        b"algorithm,size,metric,value,unit\naes-128-cbc,1024,time,0.0045,ms",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "reported.csv").write_bytes(content)
    printed = read_printed(tmp_path / "reported.csv")
    time = printed.time("aes-128-cbc", KiB)
    assert (time.low, time.value, time.high) == pytest.approx((4.45e-6, 4.5e-6, 4.55e-6))
    assert printed.speed("aes-128-cbc", KiB).value == pytest.approx(KiB / MiB / 4.5e-6)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("us", "MB/s", "no unit of time"),
        ("AES-128-CBC", "AES-128-CBD", "Unknown cipher"),
        ("time", "tiem", "Unknown metric"),
        ("encrypt", "encode", "Unknown operation"),
        ("4.5", "fast", "must be a number"),
        ("4.5", "", "must be a number"),
        ("1,KB", "1,KX", "A size is"),
        ("T1", "T2", "Line 2 has the same"),
    ],
)
def test_a_slip_names_its_line(tmp_path, right, wrong, message):
    (tmp_path / "reported.csv").write_text(HEADER + GOOD + GOOD.replace(right, wrong))
    with pytest.raises(ValueError, match=message) as error:
        read_printed(tmp_path / "reported.csv")
    assert "line 3" in str(error.value)


def last_row(tmp_path, text):
    (tmp_path / "reported.csv").write_text(text)
    row = read_printed(tmp_path / "reported.csv").rows.iloc[-1]
    return row["bytes"], row["operation"], pytest.approx(row["value"])


@pytest.mark.parametrize(
    ("size", "value", "meant"),
    [
        ("1.000;KB", "1,5", (1000 * KiB, 1.5)),
        ("1.000 KB;", "1,5", (1000 * KiB, 1.5)),
        ("1,125;MB", "1,5", (1152 * KiB, 1.5)),
        ("1,000;KB", "1.5", (1000 * KiB, 1.5)),
        ("0,5 MB;", "1.250", (512 * KiB, 1250)),
        ("1.048.576;B", "1,250", (MiB, 1.25)),
        ("1,048,576;B", "1,250", (MiB, 1250)),
    ],
)
def test_one_number_in_the_file_settles_the_decimal_mark_for_all(tmp_path, size, value, meant):
    text = HEADER.replace(",", ";") + f"T1;aes-128-cbc;decrypt;{size};time;{value};s\n"
    assert last_row(tmp_path, text) == (meant[0], "decrypt", meant[1])


@pytest.mark.parametrize(
    ("separator", "size"), [(";", "1.000;KB"), (";", "1,125;MB"), (";", "1.000 KB;"), (",", '"1,125",MB')]
)
def test_a_size_that_reads_in_two_ways_is_refused(tmp_path, separator, size):
    text = (HEADER + "T1,aes-128-cbc,encrypt,SIZE,time,140,ms\n").replace(",", separator)
    with pytest.raises(ValueError, match=r"line 2 has 1.* size, which may have decimals or thousands"):
        last_row(tmp_path, text.replace("SIZE", size))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        *(("size_unit", each) for each in ("size_units", "SizeUnit", "unit of size")),
        *(("operation", each) for each in ("operations", "opertaion", "direction")),
    ],
)
def test_a_column_under_another_name_is_not_passed_over(tmp_path, right, wrong):
    with pytest.raises(ValueError, match=f"'{wrong}'.*'{right}'"):
        last_row(tmp_path, HEADER.replace(right, wrong) + GOOD.replace("encrypt", "decrypt"))


@pytest.mark.parametrize("word", ["Decrypt", "decryption", "DEC"])
def test_a_column_of_operations_is_known_however_a_paper_spells_them(tmp_path, word):
    with pytest.raises(ValueError, match=f"'direction' holds {word}.*'operation'"):
        last_row(tmp_path, HEADER.replace("operation", "direction") + GOOD.replace("encrypt", word))


@pytest.mark.parametrize(("cells", "column"), [(",16,MB", "operation"), ("decrypt,16,", "size_unit")])
def test_merged_cells_are_refused_where_they_would_change_a_row(tmp_path, cells, column):
    rows = f"T1,aes-128-cbc,decrypt,8,MB,time,14,s\n,aes-128-cbc,{cells},time,28,s\n"
    with pytest.raises(ValueError, match=f"line 3: Its {column} is empty"):
        last_row(tmp_path, HEADER + rows)


def test_empty_cells_are_read_where_they_can_mean_only_one_thing(tmp_path):
    assert last_row(tmp_path, HEADER + GOOD + ",aes-128-cbc,,16 MB,,time,28,s\n") == (16 * MiB, "encrypt", 28)
