"""A study's own contestants, and the cases that they leave unfinished."""

import io
import itertools
import sys
from dataclasses import dataclass

import cloudpickle
import pandas as pd
import pytest
from support import study_settings
from tqdm import tqdm

from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant, DroppedOut
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.schedule import work_left
from cipherbench.measure.inputs import random_bytes
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.study.claims import faster, is_true
from cipherbench.study.folders import storage
from cipherbench.study.sections import show_reasons
from cipherbench.study.study import Study

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's classes are.

CBC = "aes-128-cbc"
CASE = {"cipher": CBC, "threads": 1, "operation": "encrypt", "timer": "file", "data": "zeros", "bytes": 64}


@dataclass(frozen=True)
class Runtime(Contestant):
    """It takes the given time, or is missing."""

    backend: str
    seconds: float | None = None
    looped = False

    def labels(self):
        return [CASE | {"backend": self.backend}]

    def prepare(self, workspace, findings):
        if self.seconds is None:
            raise DroppedOut(f"{self.backend} is not installed")
        return Trial(loop=lambda loops: Reading(self.seconds, 0, None), check=lambda reading: None)

    def columns(self, reading):
        return [{"seconds": reading.seconds, "disk": "first"}]


def runtimes(seconds):
    return {Runtime("csharp", seconds): 3, Runtime("java"): 3}


@pytest.fixture
def new_study(tmp_path, monkeypatch):
    monkeypatch.setenv("CIPHERBENCH_RESULTS", str(tmp_path))
    return lambda **options: Study("key_mode_study", **study_settings("key_mode_study") | options)


def test_unfinished_cases_are_kept_and_make_claims_not_testable(new_study):
    study = new_study()
    measured = study.run("files", runtimes(2))
    assert study.run("chain", runtimes(5)).where(backend="csharp").time(CBC, 64).value == 5
    study.save()

    for results in (measured, new_study(samples_from=study.folder).run("files", runtimes(9))):
        csharp, java = (
            results.where(backend=name, disk="first").time(CBC, 64) for name in ("csharp", "java")
        )
        assert csharp.value == 2
        assert faster(csharp, than=java).note == "java is not installed"
        assert results.where(backend="java").memory(CBC, 64).missing == "java is not installed"
        assert results.values("backend") == ["csharp", "java"]
    with pytest.raises(LookupError):
        measured.where(backend="jav").time(CBC, 64)


@pytest.mark.parametrize("processes", [None, 3])
def test_the_time_left_holds_no_work_of_a_contestant_that_dropped_out(processes):
    plan, journal = Plan(runtimes(2), processes), Journal()
    bar = tqdm(total=work_left(plan, journal), file=io.StringIO())
    half = bar.total // 2
    driver.run(plan, journal, driver.in_this_process, bar)
    assert bar.n == bar.total == half


def test_a_saved_run_shows_a_notebook_only_the_experiments_that_it_has_reached(new_study):
    study = new_study()
    for experiment in ("files", "chain"):
        study.run(experiment, runtimes(2))
    study.save()
    again = new_study(samples_from=study.folder)
    again.run("files", {})
    assert set(again.analysed_samples["experiment"]) == {"files"}


def test_a_later_run_that_finishes_leaves_no_list_of_unfinished_cases(tmp_path):
    storage.write_folder(tmp_path / "study", {"samples.csv": b"", "unfinished.csv": b"old"})
    storage.write_folder(tmp_path / "study", {"samples.csv": b""})
    assert storage.read_unfinished([tmp_path / "study"]).empty


def test_a_damaged_list_of_unfinished_cases_is_named(tmp_path):
    pd.DataFrame([CASE]).to_csv(tmp_path / "unfinished.csv")
    with pytest.raises(ValueError, match=r"unfinished\.csv lacks the columns backend, reason"):
        storage.read_unfinished([tmp_path])


@pytest.mark.parametrize(("repeats", "samples"), [(None, 4), (lambda case, size: 7, 7)])
def test_an_experiment_aside_has_few_samples_unless_it_says_how_many(new_study, repeats, samples):
    study = new_study(processes=1, repeats=9)
    cases = study.cases(CBC, "pycryptodome", operations="encrypt")
    assert len(study.measure("race", cases, [random_bytes(64)], repeats=repeats, aside=True).rows) == samples


def test_the_reasons_alone_explain_each_claim_that_does_not_hold(new_study):
    study = new_study(processes=1)
    study.measure("race", study.cases(CBC, "pycryptodome"), [random_bytes(64)])
    verdicts = study.verdicts(at_paper_sizes=False)
    for claim, outcome in {"C1": True, "C2": False}.items():
        verdicts.judge(claim, "It is so", is_true(outcome, "it is so"))
    show_reasons(study, verdicts, {"C1": ("Not needed.", {}), "C2": ("It never was.", {"tries": 3})})
    study.save()
    reasons = pd.read_csv(study.folder / "tables/reasons.csv")
    assert reasons.to_numpy().tolist() == [["C2", "fails", "It never was.", "tries: 3"]]


def test_a_slow_case_has_fewer_samples_in_as_many_processes(new_study):
    study = new_study(processes=2)
    quick, slow = study.cases([CBC, "des-cbc"], "pycryptodome", operations="encrypt")
    counts = {quick: 10, slow: 6}
    results = study.measure("race", [quick, slow], [random_bytes(64)], repeats=lambda case, _: counts[case])
    rounds = results.rows.groupby(["cipher", "process"])["repeat"].agg(list).tolist()
    assert rounds == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [0, 1, 2], [5, 6, 7]]
    assert study.unfinished.empty


@pytest.mark.parametrize(("counts", "times"), [(False, [2, 3, 4]), (True, [1, 2, 3])])
def test_the_verifying_call_is_a_sample_only_where_it_counts_and_every_call_is_checked(counts, times):
    clock, checked = itertools.count(1), []

    class Counter(Runtime):
        first_call_counts = counts

        def prepare(self, workspace, findings):
            return Trial(loop=lambda loops: Reading(next(clock), 0, None), check=checked.append)

    [rows] = driver.measure(Plan({Counter("counter"): 3})).values()
    assert [row["seconds"] for row in rows] == times
    assert [reading.seconds for reading in checked] == list(range(1, times[-1] + 1))


def test_further_processes_go_to_the_uncertain_cases_and_now_and_then_to_the_others():
    factors = itertools.cycle([1, 9, 3, 7, 2, 5, 8])

    class Varying(Runtime):
        """Its time differs widely from one process to the next."""

        def prepare(self, workspace, findings):
            seconds = self.seconds * next(factors)
            return Trial(loop=lambda loops: Reading(seconds, 0, None), check=lambda reading: None)

    plan = Plan({Runtime("steady", 1e-3): 6, Varying("varying", 1e-3): 6}, 6, extra_seconds=600)
    steady, varying = ([row["process"] for row in rows] for rows in driver.measure(plan).values())
    assert (steady, varying) == ([*range(6), *range(6, 30, 3)], list(range(30)))


def test_a_disturbed_calibration_is_not_shared_by_the_later_processes():
    class Looped(Runtime):
        looped = True

        def prepare(self, workspace, findings):
            return Trial(
                loop=lambda loops: Reading(next(clocks[self.backend]), 0, None), check=lambda reading: None
            )

    clocks = {
        "calm": itertools.repeat(0.003),
        "disturbed": itertools.chain([0.009] * 2, itertools.repeat(0.003)),
    }
    plan = Plan(dict.fromkeys(map(Looped, clocks), 24), 12)
    calm, disturbed = ([row["loops"] for row in rows] for rows in driver.measure(plan).values())
    assert (calm[0], disturbed[0]) == (2, 1)
    assert calm[2:] == disturbed[2:] and set(calm[2:]) == {2, 3}
