"""A study's own job, and the cases that it leaves unfinished."""

from dataclasses import dataclass

import pandas as pd
import pytest

from cipherbench.measure.inputs import random_bytes
from cipherbench.measure.running import NOT_REACHED
from cipherbench.study import storage
from cipherbench.study.claims import faster
from cipherbench.study.study import Study

CBC = "aes-128-cbc"
CASE = {"cipher": CBC, "threads": 1, "operation": "encrypt", "timer": "file", "data": "zeros", "bytes": 64}


@dataclass(frozen=True)
class Runtimes:
    """C# takes the given time, and Java is missing."""

    seconds: float

    def check_resources(self):
        pass

    def run(self, journal, progress):
        if "csharp" not in journal:
            journal["csharp"] = self.seconds
        journal["no java"] = "java is not installed"

    def samples(self, journal):
        reading = {"backend": "csharp", "seconds": journal.get("csharp"), "disk": "first"}
        return [CASE | reading | {"repeat": repeat} for repeat in range(3) if "csharp" in journal]

    def unfinished(self, journal):
        return [{"backend": "java", "reason": journal.get("no java", NOT_REACHED)}]


@pytest.fixture
def new_study(tmp_path, monkeypatch):
    monkeypatch.setenv("CIPHERBENCH_RESULTS", str(tmp_path))
    monkeypatch.setattr("cipherbench.study.study.steady_the_allocator", lambda: None)
    settings = dict.fromkeys(["sizes", "repeats", "slow_repeats", "batch_volume"])
    return lambda **options: Study("key_mode_study", **settings, **options)


def test_unfinished_cases_are_kept_and_make_claims_not_testable(new_study):
    study = new_study()
    measured = study.run("files", Runtimes(2))
    assert study.run("chain", Runtimes(5)).where(backend="csharp").time(CBC, 64).value == 5
    study.finish(study.verdicts(at_paper_sizes=False))

    for results in (measured, new_study(samples_from=study.folder).run("files", Runtimes(9))):
        csharp, java = (
            results.where(backend=name, disk="first").time(CBC, 64) for name in ("csharp", "java")
        )
        assert csharp.value == 2
        assert faster(csharp, than=java).note == "java is not installed"
        assert results.where(backend="java").memory(CBC, 64).missing == "java is not installed"
        assert results.values("backend") == ["csharp", "java"]
        with pytest.raises(LookupError):
            results.where(backend="jav").time(CBC, 64)


def test_a_later_run_that_finishes_leaves_no_list_of_unfinished_cases(tmp_path):
    storage.write_folder(tmp_path / "study", {"samples.csv": b"", "unfinished.csv": b"old"})
    storage.write_folder(tmp_path / "study", {"samples.csv": b""})
    assert storage.read_unfinished([tmp_path / "study"]).empty


def test_a_damaged_list_of_unfinished_cases_is_named(tmp_path):
    pd.DataFrame([CASE]).to_csv(tmp_path / "unfinished.csv")
    with pytest.raises(ValueError, match=r"unfinished\.csv lacks the columns backend, reason"):
        storage.read_unfinished([tmp_path])


def test_a_slow_case_leaves_after_its_rounds_and_the_scale_counts_them(new_study):
    study = new_study(profile="paper")
    quick, slow = study.cases([CBC, "des-cbc"], "pycryptodome", operations="encrypt")
    results = study.measure("race", [quick, slow], [random_bytes(64)], repeats=lambda _: 10, fewer={slow: 6})
    rounds = results.rows.groupby("cipher")["repeat"].agg(list).to_dict()
    assert rounds == {CBC: list(range(10)), "des-cbc": list(range(6))}
    assert study.unfinished.empty
    assert [study.verdicts(True, least).scale for least in (6, 7)] == ["paper", "reduced"]
