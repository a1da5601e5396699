"""The rule for when a case has been measured in enough processes."""

import numpy as np
import pytest
from support import run_python

from cipherbench.measure.statistics.estimate import Estimate, median
from cipherbench.measure.statistics.stopping import MOST_PROCESSES, is_settled


def test_one_disturbed_process_in_six_leaves_a_case_settled():
    assert is_settled([1.0, 1.002, 1.9, 0.997, 1.004, 0.999])
    assert not is_settled([1.0, 1.002, 1.9, 0.997, 1.5, 0.999])
    assert not is_settled([1.0] * 5)
    assert [is_settled([1.0, 2.0] * half) for half in (14, 15)] == [False, True]


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.05])
def test_intervals_survive_the_stopping_rule(noise):
    rng = np.random.default_rng(0)

    def until_settled():
        times = rng.lognormal(0, noise, MOST_PROCESSES).tolist()
        return median(next(times[:n] for n in range(1, MOST_PROCESSES + 1) if is_settled(times[:n])))

    medians = [until_settled() for _ in range(2000)]
    assert np.mean([each.low <= 1 <= each.high for each in medians]) > 0.925
    assert np.median([each.high / each.low for each in medians]) < 1.05


def test_the_rule_is_checked_only_after_every_third_process():
    late_agreement = [1.0, 2.0, 1.5, 1.5, 1.5, 1.9] + [1.5] * 6
    assert median(late_agreement[:10]) == Estimate(1.5, pytest.approx(1.5), pytest.approx(1.5))
    assert [is_settled(late_agreement[:count]) for count in (10, 11, 12)] == [False, False, True]


def test_what_measuring_needs_is_imported_without_the_code_that_analyses():
    code = """
import sys
from cipherbench.measure.statistics import column_names, stopping
print({"scipy", "pandas", "cipherbench.measure.statistics.estimate"} & set(sys.modules))
import cipherbench.measure.statistics.estimate
print("scipy" in sys.modules)
"""
    assert run_python(code).stdout == "set()\nFalse\n"
