"""A process clock that ticks, as on Windows. The samples are made up, so their true CPU use is known."""

import numpy as np
import pandas as pd
import pytest
from support import made_up_run

import cipherbench as cb
from cipherbench.study import claims
from cipherbench.study.results import Results

WINDOWS = 1 / 64
LOOPS, SIZE = 10, 1024


def ticked(seconds, count, share=1.0, tick=WINDOWS, seed=0, threads=1, cipher="aes-256-gcm"):
    """Samples that last about `seconds`. Each starts at a random point between two ticks."""
    rng = np.random.default_rng(seed)
    wall = seconds * rng.uniform(0.99, 1.01, count)
    busy = tick * np.floor(rng.random(count) + share * wall / tick)
    case = {"cipher": cipher, "backend": "openssl", "threads": threads, "operation": "encrypt"}
    case |= {"timer": "cipher", "data": "random bytes", "bytes": SIZE, "messages": 1, "machine": "made-up"}
    rounds = {"repeat": np.arange(count), "process": np.arange(count) % 6, "loops": LOOPS, "peak_bytes": None}
    return pd.DataFrame(case | rounds | {"seconds": wall / LOOPS, "cpu_seconds": busy / LOOPS})


@pytest.mark.parametrize("tick", [WINDOWS, 0.0156, 0.01, 1 / 300])
@pytest.mark.parametrize(("seconds", "share"), [(0.005, 1), (0.005, 0.5), (0.02, 1), (0.3, 0.9)])
def test_cpu_time_and_use_cover_the_truth(tick, seconds, share):
    covered, times = [], []
    for seed in range(25):
        results = Results(ticked(seconds, 60, share, tick, seed))
        time, use = results.cpu_time("aes-256-gcm", SIZE), results.cpu_percent("aes-256-gcm", SIZE)
        times.append(time.value)
        covered += [time.low <= share * seconds / LOOPS <= time.high, use.low <= 100 * share <= use.high]
    assert min(times) > 0
    assert np.mean(times) == pytest.approx(share * seconds / LOOPS, rel=0.12)
    assert np.mean(covered) >= 0.9


def test_readings_that_all_round_the_same_way_are_not_taken_as_exact():
    samples = ticked(0.9 * WINDOWS, 6, share=0.95).assign(cpu_seconds=WINDOWS / LOOPS)
    use = Results(samples).cpu_percent("aes-256-gcm", SIZE)
    assert use.low < 95 < use.high


def test_ticks_decide_a_claim_between_equals_no_more_often_than_an_interval_may_miss():
    verdicts = []
    for seed in range(60):
        both = [ticked(0.005, 12, seed=seed), ticked(0.007, 12, seed=seed + 99, cipher="des-ecb")]
        results = Results(pd.concat(both, ignore_index=True))
        aes, des = (results.cpu_percent(cipher, SIZE) for cipher in ("aes-256-gcm", "des-ecb"))
        verdicts += [claims.lower(aes, than=des).verdict, claims.lower(des, than=aes).verdict]
    assert verdicts.count("holds") <= 0.025 * len(verdicts)


@pytest.mark.parametrize("ticks", [[0, 0, 0], [0, 1, 0], [0] * 40])
def test_too_few_ticks_give_a_reason_and_no_number(ticks):
    samples = ticked(0.005, len(ticks)).assign(cpu_seconds=np.array(ticks) * WINDOWS / LOOPS)
    assert "process clock" in Results(samples).cpu_time("aes-256-gcm", SIZE).missing
    assert cb.summarize(samples)["cpu_percent"].isna().all()


def test_the_summary_gives_cpu_use_only_where_the_ticks_allow():
    assert cb.summarize(ticked(0.005, 24))["cpu_percent"].isna().all()
    [percent] = cb.summarize(ticked(1, 24, share=1.8, threads=2))["cpu_percent"]
    assert percent == pytest.approx(180, abs=1)


def test_the_rounding_of_a_tick_is_not_taken_for_time_that_others_had():
    samples = ticked(0.017, 24, tick=0.01)
    samples["waited_seconds"] = (samples["seconds"] - samples["cpu_seconds"]).clip(lower=0)
    assert samples["waited_seconds"].max() > 0.3 * samples["seconds"].max()
    assert cb.compare_runs(samples, samples)["before_s"].tolist() == pytest.approx([0.0017], rel=0.02)


def test_a_fine_clock_keeps_its_narrow_interval():
    run = made_up_run(0)
    run["cpu_seconds"] *= np.random.default_rng(0).uniform(0.79, 0.81, len(run))
    use = Results(run).cpu_percent("aes-256-gcm", SIZE)
    assert 79 < use.low < 80 < use.high < 81
