"""`costs`, on made-up times that lie on known lines."""

import numpy as np
import pandas as pd
import pytest
from made_up_speeds import SPREAD, made_up

import cipherbench as cb

SIZES = (16, 64, 1500, 16384, 1 << 20)


def on_a_line(fixed=40e-9, per_byte=0.1e-9, sizes=SIZES, cipher="aes-128-gcm", **columns):
    """Samples from nine processes of a machine at 4 GHz."""
    samples = made_up({cipher: 1}, sizes, ["native"], **columns)
    seconds = (fixed + per_byte * samples["bytes"]) * SPREAD[samples["repeat"]]
    return samples.assign(seconds=seconds, cycles=4e9 * seconds, process=samples["repeat"])


def test_both_costs_are_found_with_their_intervals():
    [row] = cb.costs(on_a_line()).to_dict("records")
    found = [row[name] for name in ("fixed_s", "per_byte_s", "fixed_cycles", "cycles_per_byte")]
    assert found == pytest.approx([40e-9, 0.1e-9, 160, 0.4], rel=1e-6, abs=0)
    assert 38e-9 < row["fixed_ci_low_s"] < 39.9e-9 and 40.1e-9 < row["fixed_ci_high_s"] < 42e-9
    assert (
        0.095e-9 < row["per_byte_ci_low_s"] < 0.0998e-9 and 0.1002e-9 < row["per_byte_ci_high_s"] < 0.105e-9
    )
    assert (row["sizes"], row["misfit"], row["unsafe"]) == (5, pytest.approx(0, abs=1e-6), False)


def test_an_error_at_the_longest_size_does_not_swamp_the_fixed_cost():
    samples = on_a_line()
    samples.loc[samples["bytes"] == 1 << 20, "seconds"] *= 1.3
    [row] = cb.costs(samples).to_dict("records")
    assert row["fixed_s"] == pytest.approx(40e-9, rel=0.03, abs=0)
    assert 0.1 < row["misfit"] < 0.3


def test_each_workload_has_its_own_line_and_a_mix_is_on_none():
    samples = pd.concat(
        [
            on_a_line(aad_bytes=[0], keys=[1]),
            on_a_line(fixed=55e-9, aad_bytes=[13], keys=[1]),
            on_a_line(fixed=90e-9, aad_bytes=[0], keys=[1000]),
            on_a_line(fixed=500e-9, sizes=[340], data=["imix"], aad_bytes=[0], keys=[1]),
            on_a_line(sizes=[64], cipher="rc4"),
        ]
    )
    table = cb.costs(samples)
    assert table[["aad_bytes", "keys", "sizes"]].to_numpy().tolist() == [[0, 1, 5], [13, 1, 5], [0, 1000, 5]]
    assert (table["fixed_s"] * 1e9).tolist() == pytest.approx([40, 55, 90])


def test_cycles_are_given_only_if_every_size_has_some():
    samples = on_a_line()
    some_lost = samples.assign(cycles=samples["cycles"].mask(samples["repeat"].isin([0, 8])))
    assert cb.costs(some_lost)["fixed_cycles"].item() == pytest.approx(160)
    a_size_lost = samples.assign(cycles=samples["cycles"].mask(samples["bytes"] == 64))
    for table in (a_size_lost, samples.drop(columns="cycles")):
        assert np.isnan(cb.costs(table)["fixed_cycles"].item())


@pytest.mark.parametrize("other", [{"sizes": [64], "data": ["a file"]}, {"sizes": [340], "data": ["imix"]}])
def test_one_size_makes_no_line(other):
    with pytest.raises(ValueError, match="two sizes or more"):
        cb.costs(pd.concat([on_a_line(sizes=[64]), on_a_line(**other)]))
