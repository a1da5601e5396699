"""Generated text, and a user's own."""

import pytest
from support import run_python

from cipherbench.datasets.text import load_text


def test_generated_text_is_the_same_each_time_and_of_any_size():
    short, long = (load_text("generated", size).load() for size in (100, 5001))
    assert (len(long), long[:100]) == (5001, short)
    assert len(set(long.decode("ascii").split())) > 40


def test_own_text_is_its_bytes_whatever_the_encoding(tmp_path):
    content = "Привет\r\n".encode("utf-16")
    (tmp_path / "my notes.txt").write_bytes(content)
    text = load_text("my notes.txt", 2 * len(content), base=tmp_path)
    assert (text.label, bytes(text.load())) == ("text from my notes.txt, repeated", 2 * content)
    with pytest.raises(ValueError, match=r"'generated' or the path.*'missing\.txt'"):
        load_text("missing.txt", 10, base=tmp_path)


def test_making_text_imports_nothing_heavy():
    """A process that measures memory imports this module to load its input."""
    code = "import sys, cipherbench.datasets.text; print({'numba', 'pandas', 'PIL'} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"
