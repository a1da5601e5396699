"""A digest of source code changes with what the code does, and with nothing else."""

import json
import os

import pytest

from cipherbench.measure import source_digest

CODE = 'def area(side):\n    return side * side\n\n\nUNIT = "m"\n'


@pytest.fixture
def digest_of(tmp_path):
    def digest(text, suffix):
        path = tmp_path / f"source{suffix}"
        path.write_bytes(text.encode())
        return source_digest.of_file(path)

    return digest


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [
        (".py", CODE, CODE.replace("\n", "  # A comment.\r\n")),
        (".py", CODE, f'"""A module."""\n{CODE}"""The unit."""\n'.replace(":\n", ':\n    """A square."""\n')),
        (".py", CODE, CODE.replace('"m"', "(\n    'm'\n)")),
        (".cs", 'Write("a");\n', '// A comment.\r\nWrite("a"); // And another.\r\n'),
        (".java", "line.append(' ');\n", "line.append(' '); // It's a space.\n"),
        (".vb", 'Write("a")\n', "' A comment.\nWrite(\"a\") ' And another.\n"),
    ],
)
def test_comments_docstrings_and_layout_do_not_count(digest_of, suffix, first, second):
    assert digest_of(first, suffix) == digest_of(second, suffix)


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [
        (".py", "x = 1", "x = 1.0"),
        (".py", "x = 1", "x = True"),
        (".py", "x = ''", "x = None"),
        (".py", "x = y[1:]", "x = y[:1]"),
        (".py", "x = f'{y}'", "x = f'{y!r}'"),
        (".py", "def f(*, a=1, b): ...", "def f(*, a, b=1): ..."),
        (".py", "if x:\n    a()\nb()", "if x:\n    a()\n    b()"),
        (".py", "not Python 1", "not Python 2"),
        (".cs", 'Get("http://a");', 'Get("http://b");'),
        (".cs", 'Get(@"\n// a\n");', 'Get(@"\n// b\n");'),
        (".java", "/* // */ a();", "/* // */ b();"),
        (".vb", 'Write("it\'s a")', 'Write("it\'s b")'),
        (".so", "a\r\n", "a\n"),
    ],
)
def test_everything_else_counts(digest_of, suffix, first, second):
    assert digest_of(first, suffix) != digest_of(second, suffix)


def test_a_digest_is_the_same_under_every_python(digest_of):
    """Python 3.11, 3.12 and 3.13 each gave this value, though their trees of this code differ."""
    code = "class A:\n    def f(self, n):\n        return f'{n:>{self.width}} \\u20ac'\n"
    assert digest_of(code, ".py") == "3ed8de7a4dbb1539"


def test_modules_are_taken_from_their_files():
    assert source_digest.of_modules(json) == source_digest.of_modules(json)
    assert source_digest.of_modules(json) != source_digest.of_modules(json, os)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The one file of a made-up package, which stands in for cipherbench."""
    path = tmp_path / "package/module.py"
    path.parent.mkdir()
    path.write_text(CODE)
    monkeypatch.setattr(source_digest, "PACKAGE_FOLDER", path.parent)
    return path


digest_in_a_new_process = source_digest.code_digest.__wrapped__


def test_the_digest_of_the_package_sees_code_and_not_comments(module):
    before = digest_in_a_new_process()
    module.write_text(f"# A comment.\n{CODE}")
    assert digest_in_a_new_process() == before
    module.write_text(CODE.replace("*", "+"))
    assert digest_in_a_new_process() != before


@pytest.mark.parametrize("can_write_beside_the_package", [True, False])
def test_a_later_process_parses_nothing(module, monkeypatch, can_write_beside_the_package):
    if not can_write_beside_the_package:
        module.with_name("__pycache__").touch()
    first = digest_in_a_new_process()
    monkeypatch.setattr(source_digest, "of_tree", None)
    assert digest_in_a_new_process() == first


def test_a_process_from_before_an_upgrade_leaves_no_stale_digest(module, monkeypatch):
    right = digest_in_a_new_process()
    [cache] = module.parent.glob("__pycache__/*")
    cache.unlink()
    with monkeypatch.context() as older:
        older.setattr(source_digest, "_THIS_MODULE_AS_LOADED", b"older rules")
        older.setattr(source_digest, "of_tree", lambda tree: "0123")
        assert digest_in_a_new_process() != right
    assert digest_in_a_new_process() == right


@pytest.mark.parametrize("content", [b"", b"\xff", b"one two three"])
def test_a_damaged_cache_is_ignored(module, content):
    first = digest_in_a_new_process()
    [cache] = module.parent.glob("__pycache__/*")
    cache.write_bytes(content)
    assert digest_in_a_new_process() == first
