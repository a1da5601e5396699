"""Reading `reported.csv`, the table of a paper's numbers, as users really type it."""

import pytest

from cipherbench.sizes import KiB, MiB
from cipherbench.study.reported_csv import read_printed

HEADER = "source,algorithm,operation,size,size_unit,metric,value,unit\n"
GOOD = "T1,AES-128-CBC,encrypt,1,KB,time,4.5,us\n"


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
def test_a_mistake_names_its_line(tmp_path, right, wrong, message):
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
