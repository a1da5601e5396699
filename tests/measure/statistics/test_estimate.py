"""Estimates and their intervals, on samples whose true values are known."""

import doctest
import math

import numpy as np
import pytest
from scipy import stats

from cipherbench.measure.statistics import estimate
from cipherbench.measure.statistics.estimate import Estimate, median, median_of_rounds, rounded
from cipherbench.measure.statistics.rounds import Round


@pytest.mark.parametrize(("count", "dropped"), [(3, 0), (6, 1), (10, 2), (30, 8)])
def test_the_interval_of_a_median_is_scipys_trimmed_one_with_an_allowance(count, dropped):
    values = np.random.default_rng(count).lognormal(0, 0.1, count)
    logs, limits = np.log(values), {"limits": ((dropped + 0.01) / count,) * 2}
    kept = np.sort(logs)[dropped : count - dropped]
    # Yuen's standard error, from SciPy's winsorized sample.
    squares = stats.mstats.winsorize(logs, **limits).var() * count
    reach = 1.15 * stats.t.ppf(0.975, len(kept) - 1) * math.sqrt(squares / len(kept) / (len(kept) - 1))
    centre = stats.mstats.trimmed_mean(logs, **limits)
    ends = (pytest.approx(math.exp(centre + each)) for each in (-reach, reach))
    assert median(values) == Estimate(np.median(values), *ends)


@pytest.mark.parametrize("count", [3, 6, 10, 30])
def test_intervals_cover_the_truth_19_times_in_20(count):
    rng, trials = np.random.default_rng(count), 600

    def timings(truth):  # Skewed, and now and then far too long, like real ones.
        noise = rng.normal(0, 0.05, count)
        return truth * np.exp(np.where(noise > 0.08, 10 * noise, noise))

    medians = [median(timings(2.0)) for _ in range(trials)]
    ratios = [each / median(timings(0.5)) for each in medians]
    assert np.mean([each.low <= 2 <= each.high for each in medians]) > 0.93
    assert np.mean([each.low <= 4 <= each.high for each in ratios]) > 0.93
    assert np.quantile([each.high / each.low for each in ratios], 0.25) < 1.5  # And not by being useless.


def test_ratios_by_round_cover_the_truth_on_a_machine_that_changes_speed():
    rng = np.random.default_rng(0)

    def ratio():
        speed = rng.choice([1, 1.6], 10)
        slow, quick = (dict(enumerate(truth * speed * rng.lognormal(0, 0.02, 10))) for truth in (3, 1))
        return median_of_rounds(slow) / median_of_rounds(quick)

    ratios = [ratio() for _ in range(600)]
    assert np.mean([each.low <= 3 <= each.high for each in ratios]) > 0.95
    assert max(each.high / each.low for each in ratios) < 1.2


@pytest.mark.parametrize(("shared", "paired"), [(12, True), (8, True), (7, False)])
def test_a_ratio_pairs_when_two_thirds_of_the_processes_are_shared(shared, paired):
    slow = {Round(process, 0): 3.0 + process for process in range(12)}
    quick = {key: slow[key] / 3 for key in list(slow)[:shared]}
    ratio = median_of_rounds(slow) / median_of_rounds(quick)
    assert (ratio.high == pytest.approx(ratio.low)) == paired


def test_one_sample_gives_no_confidence():
    assert median([3.0]) == Estimate(3, 0, math.inf)
    assert median([3.0]) / median([1.0]) == Estimate(3, 0, math.inf)


def test_arithmetic():
    assert 8 / Estimate(2, 1, 4) == Estimate(4, pytest.approx(2), pytest.approx(8))
    assert Estimate(2, 1, 4) / 2 == Estimate(1, 0.5, 2)
    assert Estimate(4, 3, 5) / Estimate(0, 0, 0.5) == Estimate(math.inf, 6, math.inf)
    assert Estimate(3, 2, 4) + Estimate(6, 4, 8) == Estimate(9, pytest.approx(6), pytest.approx(12))
    assert Estimate.certain(6, 1) / Estimate.certain(3, 1) == Estimate(2, 1.25, 3.5)
    assert Estimate.certain(6, 1) - Estimate.certain(3, 1) == Estimate(3, 1, 5)
    assert Estimate.certain(6, 1).widened(60) == Estimate(6, 5, 7)
    assert (Estimate(1, 1, 1) / Estimate.unavailable("no GPU") * 2).missing == "no GPU"


def test_independent_errors_add_in_quadrature_in_a_ratio_and_in_full_in_a_sum():
    time = Estimate(1, 1 / 1.03, 1.03)
    assert (time / time).high == pytest.approx(1.03 ** math.sqrt(2))
    assert (time + time).high == pytest.approx(2 * 1.03)


def test_widening_is_bonferronis_correction():
    time = median([1.0, 1.1, 1.2, 1.3])
    wide = time.widened(20)
    growth = stats.t.ppf(1 - 0.025 / 20, 3) / stats.t.ppf(1 - 0.025, 3)
    assert math.log(wide.high / wide.low) == pytest.approx(growth * math.log(time.high / time.low))


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.012345, "0.0123"), (4.1, "4.10"), (9.996, "10.0"), (12345.6, "12,346"), (1.234e-7, "1.23e-07")],
)
def test_a_number_is_rounded_to_three_digits(number, text):
    assert rounded(number) == text


def test_the_example_in_the_docstring():
    assert doctest.testmod(estimate) == (0, 2)
