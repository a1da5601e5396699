"""`bench --mix`: files of lengths, as people and programs save them."""

import pytest

from cipherbench.cli import mix_files

CLEAN = "60\n1500\n0\n60\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n").rstrip(),
        "\n# From a capture\nIPv4 length\n" + CLEAN,
        '"Length"\n"60"\n"1500"\n"0"\n"60"\n',
        CLEAN.replace("\n", ";;\n") + ";;\n",
        CLEAN.replace("\n", ".0\n"),
    ],
    ids=["clean", "BOM", "CRLF", "CR", "blanks", "header", "quotes", "empty columns", "floats"],
)
def test_the_lengths_are_read_however_the_file_was_saved(tmp_path, content):
    path = tmp_path / "a.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    mix = mix_files.read(path)
    assert (mix.lengths, mix.mean, mix.label) == ((0, 60, 60, 1500), 405, "a.csv, mix of 4 lengths")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not text in UTF-8"),
        (CLEAN.encode("utf-16-le"), "line 1 must be one length"),
        (b"length\n", "holds no length"),
        (b"0\n0\n", "holds no length of 1 byte or more"),
        (b"60\n1,500\n", "line 2 must be one length"),
        (b"60\n1.000\n", "line 2 must be one length"),
        (b"60\n1,0\n", "line 2 must be one length"),
        (b"size\n#DIV/0!\n60\n", "line 2 must be one length"),
        (b"-5\n60\n", "line 1 must be one length"),
        (b"size\n60\nNaN\n", "line 3 must be one length"),
        (b"60\n" + b"9" * 5000, "line 2 must be one length"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_could_be_misread_gives_one_line_and_status_2(command, tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    [line] = command("bench", "--mix", "a.csv", status=2).err.splitlines()
    assert "a.csv" in line and message in line
