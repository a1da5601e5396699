"""`mix` and `imix`: which lengths stand for the given ones, and what is refused."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import cipherbench as cb
from cipherbench.measure.mixes import IMIX, MOST_LENGTHS, names_a_mix


def test_a_column_of_text_gives_its_lengths_in_bytes():
    column = pd.Series(["Zoë", None, "", "Bartholomew"])
    mix = cb.mix(column.dropna().str.encode("utf-8").str.len(), name="names")
    assert (mix.label, mix.lengths, mix.mean) == ("names, mix of 3 lengths", (0, 4, 11), 5)


@pytest.mark.parametrize(
    "lengths",
    [
        (9, 1, 2),
        iter([2, 9, 1]),
        [1.0, np.int8(2), 9],
        np.array([1, 2, 9], np.uint8),
        *(pd.Series([1, 2, 9], index=[7, 5, 3], dtype=kind) for kind in ("Int64", float, object, "category")),
    ],
)
def test_neither_the_container_nor_the_order_matters(lengths):
    assert cb.mix(lengths) == cb.mix([1, 2, 9])
    assert cb.mix([1, 2, 9]).label != cb.mix([1, 3, 8]).label


@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ([], "got none"),
        (40, "type int"),
        ("imix", "type str"),
        (bytearray(b"data"), "type bytearray"),
        (Counter({40: 7}), "type Counter"),
        (pd.DataFrame({40: [7], 576: [4]}), r"shape \(1, 2\)"),
        ([40, -1], "item 1 is -1"),
        ([40, 1.5], "item 1 is 1.5"),
        ([40, "576"], "item 1 is '576'"),
        ([40, True], "item 1 is True"),
        ([40, [1, 2]], r"item 1 is \[1, 2\]"),
        ([40, 10**400], "item 1 is 1000"),
        ([40, float("inf")], "item 1 is inf"),
        (pd.Series([40, None], dtype="Int64"), "item 1 is"),
        (pd.Series(["40"]), r"item 0 is '40'.*str\.len"),
        (pd.Series([40], dtype="timedelta64[s]"), "item 0 is"),
        ([0, 0, 1], "mean length"),
    ],
)
def test_what_is_no_list_of_lengths_is_refused(lengths, message):
    with pytest.raises(ValueError, match=message):
        cb.mix(lengths)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_column_is_represented_with_its_mean_and_its_spread(seed):
    generator = np.random.default_rng(seed)
    given = generator.lognormal(5, 1.5, generator.integers(MOST_LENGTHS + 1, 100_000)).astype(int)
    timed = np.array(cb.mix(given).lengths)
    assert len(timed) == MOST_LENGTHS
    assert timed.mean() == pytest.approx(given.mean(), abs=0.01)
    assert given.min() <= timed.min() and timed.max() <= given.max()
    fractions = [0.1, 0.5, 0.9]
    assert np.quantile(timed, fractions) == pytest.approx(np.quantile(given, fractions), rel=0.01, abs=1)


@pytest.mark.parametrize(
    ("keys", "batch_size"), [(1, 1), (1000, 1), (5000, 1), (1, 7), (1, 64), (1, 1000), (1, 4099)]
)
def test_imix_keeps_its_ratio_with_any_keys_or_batches(keys, batch_size):
    count = IMIX.message_count(at_least=keys, batch_size=batch_size)
    assert count >= keys and count % batch_size == 0
    assert Counter(IMIX.shuffled(count)) == {40: count * 7 // 12, 576: count * 4 // 12, 1500: count // 12}


def test_a_label_says_whether_it_is_that_of_a_mix():
    mixes = ["imix", "a.csv, repeated, imix", cb.mix([1]).label, cb.mix(range(2000), name="x").label]
    others = ["random bytes", "remix", "imix.pcap", "a mix of 2 lengths.txt", float("nan")]
    assert all(map(names_a_mix, mixes)) and not any(map(names_a_mix, others))
