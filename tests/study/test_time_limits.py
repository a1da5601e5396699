"""Measuring on a borrowed machine: the counted cases first, and only the processes that fit."""

import time
from dataclasses import dataclass

import pytest

from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.outcome import OUT_OF_TIME, Outcome
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.inputs import random_bytes
from cipherbench.measure.progress import progress_bar
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.study.folders import storage
from cipherbench.study.sampling.postponing import POSTPONED
from cipherbench.study.study import Study

SETTINGS = dict.fromkeys(["images", "image_counts", "best_count", "repeats", "processes", "minutes"])


@dataclass(frozen=True, eq=False)
class TenSeconds(Contestant):
    """Each of its calls moves an invented clock on."""

    clock: list
    looped = False
    first_call_counts = True

    def labels(self):
        return [{"cipher": "invented"}]

    def prepare(self, workspace, findings):
        def call(loops):
            self.clock[0] += 10
            return Reading(10, 10, None)

        return Trial(loop=call, check=lambda reading: None)


@pytest.mark.parametrize(("limit", "processes"), [(-1, 0), (5, 1), (43, 3), (45, 4), (1000, 6)])
def test_no_process_starts_that_would_end_after_the_deadline(limit, processes, monkeypatch):
    """A process is expected to take 14 seconds, which leaves room for checking its sample."""
    clock, journal = [0], Journal()
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    plan = Plan({TenSeconds(clock): 6}, processes=6, noise=None, deadline=limit)
    driver.run(plan, journal, driver.in_this_process, progress_bar(0, False))
    samples, unfinished = Outcome.of(plan, journal, "here")
    assert len(samples) == processes
    assert list(unfinished["reason"]) == ([] if processes == 6 else [OUT_OF_TIME])


def test_variants_wait_for_the_counted_cases_and_are_never_paired_with_them(tmp_path):
    study = Study("multilevel_gpu", **SETTINGS, counted_only=True, output_dir=tmp_path)
    counted, variant = study.cases("aes-128-ctr", ["openssl", "pycryptodome"], operations="encrypt")
    results = study.measure("race", [counted, variant], [random_bytes(64)], variants=[variant])
    assert results.where(backend="pycryptodome").time("aes-128-ctr", 64).missing == POSTPONED
    study.save()
    assert set(storage.read_samples(study.folder)["backend"]) == {"openssl"}

    study.measure_variants()
    samples, _ = storage.read_runs([study.folder])
    assert storage.read_unfinished([study.folder]).empty
    assert samples.groupby("backend").size().to_dict() == {"openssl": 3, "pycryptodome": 3}
    assert samples["run"].nunique() == 1
    assert samples.groupby("process")["backend"].nunique().tolist() == [1, 1]


@pytest.mark.parametrize("limit", [0, -1, "soon"])
def test_a_time_limit_that_is_no_time_is_refused(limit, tmp_path):
    with pytest.raises(ValueError, match="time_limit must be a number of minutes above 0"):
        Study("multilevel_gpu", **SETTINGS, time_limit=limit, output_dir=tmp_path)
