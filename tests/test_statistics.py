"""Calibration on a fake clock, and intervals on samples whose truth is known."""

import math

import numpy as np
import pytest
from scipy import stats

from cipherbench.measure import sampling
from cipherbench.results.estimate import Estimate, median, median_of_rounds
from cipherbench.sizes import format_size, parse_size


class FakeClock:
    """Stands in for the `time` module. Only `call` moves it."""

    def __init__(self, cost):
        self.cost, self.calls = cost, 0

    def call(self):
        self.calls += 1
        return self.calls

    def perf_counter(self):
        return self.calls * self.cost

    def process_time(self):
        return self.calls * self.cost / 2


@pytest.mark.parametrize("cost", [3e-8, 2e-6, 1e-3, 4.9e-3])
def test_a_short_call_is_looped_to_a_few_milliseconds(cost, monkeypatch):
    clock = FakeClock(cost)
    monkeypatch.setattr(sampling, "time", clock)
    calibration = sampling.calibrate(clock.call, sampling.wall_clock, seconds=0.01)
    assert 0.005 <= calibration.loops * cost < 0.01
    before = clock.calls
    reading = sampling.sample(clock.call, sampling.wall_clock, calibration)
    assert reading == (pytest.approx(cost), pytest.approx(cost / 2), before + 1 + calibration.loops)


def test_a_long_call_runs_once_for_each_sample(monkeypatch):
    clock = FakeClock(2.0)
    monkeypatch.setattr(sampling, "time", clock)
    calibration = sampling.calibrate(clock.call, sampling.wall_clock, seconds=2.0)
    assert sampling.sample(clock.call, sampling.wall_clock, calibration) == (2.0, 1.0, 1)


@pytest.mark.parametrize("count", [6, 7, 10, 15, 40])
def test_the_interval_of_a_median_is_scipys(count):
    values = np.random.default_rng(count).random(count)
    interval = stats.quantile_test(values).confidence_interval(0.95)
    assert median(values) == Estimate(np.median(values), interval.low, interval.high)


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


def test_one_sample_gives_no_confidence():
    assert median([3.0]) == Estimate(3, 0, math.inf)
    assert median([3.0]) / median([1.0]) == Estimate(3, 0, math.inf)


def test_arithmetic():
    assert 8 / Estimate(2, 1, 4) == Estimate(4, pytest.approx(2), pytest.approx(8))
    assert Estimate(2, 1, 4) / 2 == Estimate(1, 0.5, 2)
    assert Estimate(4, 3, 5) / Estimate(0, 0, 0.5) == Estimate(math.inf, 6, math.inf)
    assert (Estimate(1, 1, 1) / Estimate.unavailable("no GPU") * 2).missing == "no GPU"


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
