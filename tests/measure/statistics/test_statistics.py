"""Calibration on a fake clock, and intervals on samples whose truth is known."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats
from support import made_up_run, run_python

import cipherbench as cb
from cipherbench.measure import timing
from cipherbench.measure.contestant import Contestant, Ready
from cipherbench.measure.engine import Plan
from cipherbench.measure.journal import Journal
from cipherbench.measure.local_run import Machines
from cipherbench.measure.statistics.estimate import (
    MOST_PROCESSES,
    Estimate,
    Round,
    is_settled,
    median,
    median_of_rounds,
)
from cipherbench.sizes import format_size, parse_size
from cipherbench.study.results import Results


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


@dataclass(frozen=True)
class Ticking(Contestant):
    clock: FakeClock

    def labels(self):
        return [{}]

    def prepare(self, bench, proof):
        return Ready(functools.partial(timing.wall_clock, self.clock.call), lambda reading: None)


def calls_and_samples(cost, count, monkeypatch):
    monkeypatch.setattr(timing, "time", clock := FakeClock(cost))
    samples = Machines().run({"here": Plan({Ticking(clock): count})}, Journal(), progress=False).samples
    return clock.calls, samples


@pytest.mark.parametrize("cost", [3e-8, 2e-6, 1e-3, 4.9e-3])
def test_a_short_call_is_looped_to_a_few_milliseconds(cost, monkeypatch):
    (fewer, _), (calls, samples) = (calls_and_samples(cost, count, monkeypatch) for count in (1, 2))
    loops, *times = samples.loc[1, ["loops", "seconds", "cpu_seconds"]]
    assert 0.005 <= loops * cost < 0.01
    assert (*times, calls - fewer) == (pytest.approx(cost), pytest.approx(cost / 2), 1 + loops)


def test_a_long_call_runs_once_to_be_verified_and_once_for_each_sample(monkeypatch):
    calls, samples = calls_and_samples(2.0, 3, monkeypatch)
    assert (calls, samples[["seconds", "cpu_seconds", "loops"]].values.tolist()) == (4, [[2, 1, 1]] * 3)


@pytest.mark.parametrize(("count", "aside"), [(3, 0), (6, 1), (10, 2), (30, 8)])
def test_the_interval_of_a_median_is_scipys_trimmed_one_with_an_allowance(count, aside):
    values = np.random.default_rng(count).lognormal(0, 0.1, count)
    logs, limits = np.log(values), {"limits": ((aside + 0.01) / count,) * 2}
    kept = np.sort(logs)[aside : count - aside]
    # Yuen's standard error, from SciPy's winsorized sample.
    squares = stats.mstats.winsorize(logs, **limits).var() * count
    reach = 1.15 * stats.t.ppf(0.975, len(kept) - 1) * math.sqrt(squares / len(kept) / (len(kept) - 1))
    centre = stats.mstats.trimmed_mean(logs, **limits)
    ends = (pytest.approx(math.exp(centre + each)) for each in (-reach, reach))
    assert median(values) == Estimate(np.median(values), *ends)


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


def test_the_stopping_rule_is_imported_without_scipy():
    code = "import sys, cipherbench.measure.statistics.estimate; print('scipy' in sys.modules)"
    assert run_python(code).stdout == "False\n"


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


def drifting_run():
    run = made_up_run(0).assign(cipher="aes-256-gcm", backend=["openssl"] * 24 + ["pycryptodome"] * 24)
    return run.assign(seconds=run["seconds"] * (1 + run["repeat"] / 24), baseline_bytes=None)


@pytest.mark.parametrize(("without", "unit"), [([], "process"), (["process"], "round")])
def test_summaries_rankings_and_studies_agree(without, unit):
    run = drifting_run().drop(columns=without)
    quick, slow = (Results(run).where(backend=name) for name in ("openssl", "pycryptodome"))
    case = "aes-256-gcm", 1024
    summary, ranking, comparison = (
        cb.summarize(run),
        cb.rank(run),
        cb.compare(run, {"backend": "pycryptodome"}),
    )
    lead = slow.time(*case) / quick.time(*case)
    assert Estimate(*summary.loc[0, ["median_s", "ci_low_s", "ci_high_s"]]) == quick.time(*case)
    assert Estimate(*ranking.loc[0, ["mib_per_s", "ci_low", "ci_high"]]) == quick.speed(*case)
    assert Estimate(*comparison.loc[0, ["speedup", "ci_low", "ci_high"]]) == lead
    assert lead.high / lead.low < 1.05  # The drift of 100% has cancelled.
    assert {*summary["unit"], *ranking["unit"], *comparison["unit"]} == {unit}


@pytest.mark.parametrize(("without", "paired"), [([], True), (["process"], False), (["repeat"], False)])
def test_sizes_pair_only_where_they_are_known_to_have_taken_turns(without, paired):
    run = drifting_run().assign(backend="openssl", bytes=[1024] * 24 + [2048] * 24).drop(columns=without)
    larger = cb.compare(run, {"bytes": 1024}).iloc[1]
    assert (larger["ci_high"] / larger["ci_low"] < 1.05) == paired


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
