"""Reading any CSV file by its layout."""

import pytest

from cipherbench.measure.csv_tables.reader import Kind, Layout, read_table


def read_column(tmp_path, kind, cells):
    path = tmp_path / "table.csv"
    path.write_text("A title\nRow;The value\n" + "".join(f"x;{cell}\n" for cell in cells), "utf-8")
    layout = Layout(required=["row", "the_value"], kinds={"the_value": kind})
    return read_table(path, layout)["the_value"]


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        (Kind.TEXT, [" Ab ", "007", "'=1"], ["Ab", "007", "=1"]),
        (Kind.NAME, [" Ab "], ["ab"]),
        (Kind.EXACT_TEXT, [" Ab "], [" Ab "]),
        (Kind.COUNT, ["1,024", "3"], [1024, 3]),
        (Kind.DECIMAL, ["1,234.5", "1.024"], [1234.5, 1.024]),
        (Kind.DECIMAL, ["1.234,5", "1.024"], [1234.5, 1024]),
        (Kind.DECIMAL, ["1 234,5", "1'000", "2E-3"], [1234.5, 1000, 0.002]),
        (Kind.AMOUNT, ["1.000,5 KB", "large"], ["1000.5 KB", "large"]),
        (Kind.FLAG, ["WAHR", "0"], [True, False]),
        (Kind.INFERRED, ["1", "2"], [1, 2]),
        (Kind.INFERRED, ["TRUE", "false"], [True, False]),
        (Kind.INFERRED, ["1", "two"], ["1", "two"]),
    ],
)
def test_each_kind_of_column(tmp_path, kind, cells, values):
    assert read_column(tmp_path, kind, cells).to_dict() == dict(enumerate(values, start=3))


@pytest.mark.parametrize(
    ("kind", "cells", "message"),
    [
        (Kind.COUNT, ["1", "1.5"], "the_value must be a whole number; line 4 has 1.5"),
        (Kind.DECIMAL, ["1e999"], "the_value must be a number; line 3 has 1e999"),
        (Kind.DECIMAL, ["1,024"], "line 3 has 1,024 the_value, which may have decimals or thousands"),
        (Kind.DECIMAL, ["0.5", "0,5"], "mixes decimal points and decimal commas"),
        (Kind.TEXT, ["a;b"], "line 3 has 3 cells, and the header 2"),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_line(tmp_path, kind, cells, message):
    with pytest.raises(ValueError, match=message):
        read_column(tmp_path, kind, cells)
