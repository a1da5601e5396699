"""Summaries, comparisons, rankings and studies all give a case the same time."""

import pytest
from support import made_up_run

import cipherbench as cb
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.results import Results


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
