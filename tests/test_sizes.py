"""Reading sizes as people type them, and writing them."""

import random

import pytest

from cipherbench.sizes import format_size, parse_size

SIZES = {
    16 << 20: [
        "16MiB",
        "16 mb",
        "16M",
        " 16\N{NO-BREAK SPACE}Mi ",
        "16 megabytes",
        "16,777,216",
        16.0 * 2**20,
    ],
    3 << 29: ["1.5 GB", "1.5g"],
    4096: ["4k", "4 kB", "4096 bytes", "4096B"],
    512: [".5k"],
    10**6: ["1_000_000", "1e6", "1,000,000"],
}


@pytest.mark.parametrize("count", SIZES)
def test_sizes_as_typed(count):
    assert [parse_size(each) for each in SIZES[count]] == [count] * len(SIZES[count])


@pytest.mark.parametrize("size", ["1,5 GB", "1,500", "1.5", "16 Mbit", "-4k", "1e999k", float("nan"), 2.5])
def test_a_size_in_doubt_is_refused(size):
    with pytest.raises(ValueError, match="whole number of bytes"):
        parse_size(size)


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


@pytest.mark.parametrize(
    ("count", "text"),
    [(999, "999 B"), (1000, "1,000 B"), (1024, "1 KiB"), (1500, "1,500 B"), (65535, "65,535 B")],
)
def test_a_packet_is_written_in_bytes(count, text):
    assert format_size(count) == text


def test_a_size_that_was_written_is_read_again():
    for count in range(1, 100_000):
        assert parse_size(format_size(count)) == count
    generator = random.Random(0)
    for _ in range(1000):
        count = round(2 ** generator.uniform(16, 49))
        assert parse_size(format_size(count)) == pytest.approx(count, rel=5e-4)


def test_no_bytes_are_a_size_only_where_that_is_allowed():
    assert [parse_size(each, least=0) for each in (0, "0", "0 B", 13)] == [0, 0, 0, 13]
    for each in (-1, "none", False, 0.5):
        with pytest.raises(ValueError, match="0 or more"):
            parse_size(each, least=0)
