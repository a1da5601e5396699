"""How many calls go into one sample, on a fake clock."""

from dataclasses import dataclass

import pytest

from cipherbench.measure import timing
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.local_run import Machines
from cipherbench.measure.trial import Trial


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

    def prepare(self, workspace, findings):
        return Trial(self.clock.call, check=lambda reading: None)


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
