"""Reading and writing sizes in bytes."""

import pytest

from cipherbench.sizes import format_size, parse_size


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (7, 7),
        ("4096", 4096),
        ("1 KiB", 1024),
        ("15KB", 15360),
        ("16 mb", 1 << 24),
        ("1.5 GB", 3 << 29),
        ("4k", 4096),
    ],
)
def test_sizes(text, count):
    assert parse_size(text) == count == parse_size(format_size(count))


@pytest.mark.parametrize("text", [0, -1, 1.5, True, None, "", "1.5", "1,000", "ten", "3 parsecs", "-1 MB"])
def test_bad_sizes(text):
    with pytest.raises(ValueError, match=f"such as.*got {text!r}"):
        parse_size(text)
