"""A run gets a warning only if its ciphers lost time to other programs."""

import pytest
from support import ROOT, made_up_run

import cipherbench as cb
from cipherbench.measure.statistics.disturbance import WORTH_A_WARNING, time_lost


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("paper_repro/recorded/zen-3/*/samples.csv.gz")),
    ids=lambda path: path.parent.name,
)
def test_the_recorded_runs_of_a_quiet_machine_get_no_warning(path):
    assert time_lost(cb.read_samples(path)) < WORTH_A_WARNING


def test_a_slow_reference_counts_only_as_far_as_the_ciphers_slowed_too():
    run = made_up_run(0)
    shared = run["repeat"] % 2 == 0
    run.loc[shared, "reference_seconds"] *= 1.6
    assert time_lost(run) == pytest.approx(0, abs=0.005)
    run.loc[shared, "seconds"] *= 1.4
    assert time_lost(run) == pytest.approx(0.2, abs=0.01)


def test_waiting_for_the_core_counts_though_the_reference_never_met_it():
    run = made_up_run(0)
    interrupted = run["repeat"] % 4 == 0
    run.loc[interrupted, "waited_seconds"] = run["seconds"]
    run["seconds"] += run["waited_seconds"]
    assert time_lost(run) == pytest.approx(0.25, abs=0.01)


def test_samples_from_before_noise_was_recorded_get_no_warning():
    assert time_lost(made_up_run(0).drop(columns=["reference_seconds", "waited_seconds"])) == 0
