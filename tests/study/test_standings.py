"""A claim's standing over the recorded runs, and a user's run beside it."""

import base64
import itertools
import json
import math
from xml.etree import ElementTree

import pytest
from support import ROOT

from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.claims import all_of, between, either, untestable
from cipherbench.study.folders import storage
from cipherbench.study.project import Project
from cipherbench.study.report.agreement import Agreement, compare
from cipherbench.study.report.claim_notes import read_claim_notes
from cipherbench.study.report.findings import Findings
from cipherbench.study.report.finished import Run, recorded_runs
from cipherbench.study.report.interval_chart import interval_chart, panels_of
from cipherbench.study.report.paper_results import PaperResults, standings_table
from cipherbench.study.report.standings import standings_from, standings_of
from cipherbench.study.report.votes import votes_in
from cipherbench.study.verdicts import Verdicts, read_verdicts


def lead(value, give_or_take=0.01):
    measured = Estimate(value, value - give_or_take, value + give_or_take).described(relative=True)
    return between(measured, 3, 5, "the lead")


HOLDS, BELOW, ABOVE, NOISY, ABSENT = lead(4), lead(1.3), lead(7.5), lead(3, 1), untestable("it is absent")


def pages(fresh, reused):
    return either({"fresh": fresh, "reused": reused}, choice="the memory")


def table_of(check, scale="paper", role="central"):
    """A dictionary is a check for each platform."""
    verdicts = Verdicts(scale)
    if isinstance(check, dict):
        verdicts.judge_on(check, "C1", "It leads", lambda each: each, role=role)
    else:
        verdicts.judge("C1", "It leads", check, role=role)
    return verdicts.table()


def votes(label, check, **options):
    """The label's first letter is the machine."""
    return votes_in(table_of(check, **options), label, machine=label[0])


def standing(**newest_first):
    return standings_from(vote for label, check in newest_first.items() for vote in votes(label, check))["C1"]


@pytest.mark.parametrize(
    ("runs", "verdict", "depends_on", "machines"),
    [
        ({"a": HOLDS, "b": HOLDS}, "holds", [], 2),
        ({"a": BELOW, "b": BELOW}, "fails", [], 2),
        ({"a": HOLDS, "b": ABOVE}, "depends", ["the machine"], 2),
        ({"a": BELOW, "b": ABOVE}, "depends", ["the machine"], 2),
        ({"a": HOLDS, "b": NOISY, "c": ABSENT}, "holds", [], 1),
        ({"a": NOISY, "b": ABSENT}, "inconclusive", [], 0),
        ({"a": ABSENT}, "not testable", [], 0),
        ({"a": pages(BELOW, HOLDS), "b": pages(ABSENT, HOLDS)}, "depends", ["the memory"], 2),
        ({"a": pages(BELOW, ABOVE), "b": pages(ABSENT, HOLDS)}, "depends", ["the memory", "the machine"], 2),
        ({"a": pages(HOLDS, HOLDS), "b": pages(ABSENT, ABOVE)}, "depends", ["the machine"], 2),
        ({"a": pages(BELOW, NOISY), "b": pages(ABSENT, HOLDS)}, "depends", ["the memory"], 2),
        ({"a": pages(HOLDS, NOISY), "b": pages(ABSENT, HOLDS)}, "holds", [], 2),
        ({"a": pages(NOISY, HOLDS), "b": pages(ABSENT, HOLDS)}, "inconclusive", [], 2),
        (
            {"a": {"CPU": BELOW, "GPU": ABSENT}, "b": {"CPU": HOLDS, "GPU": NOISY}},
            "depends",
            ["the machine"],
            1,
        ),
        ({"a": {"CPU": BELOW, "GPU": ABSENT}, "b": {"CPU": HOLDS, "GPU": BELOW}}, "fails", [], 2),
    ],
)
def test_machines_are_compared_reading_by_reading(runs, verdict, depends_on, machines):
    for order in itertools.permutations(runs.items()):
        result = standing(**dict(order))
        assert (result.verdict, result.depends_on, len(result.machines)) == (verdict, depends_on, machines)
        assert result.explanation.endswith(".")


def test_a_machine_counts_once_by_its_newest_run_that_decides():
    result = standing(a3=NOISY, a2=HOLDS, a1=BELOW)
    assert (result.verdict, len(result.machines), result.contradicted_by) == ("holds", 1, ["a1"])
    assert result.explanation == "This rests on 1 machine. An older run found the opposite: a1."


def test_an_older_run_votes_on_the_reading_that_the_newer_left_open():
    assert standing(a2=pages(HOLDS, NOISY), a1=pages(ABSENT, HOLDS)).verdict == "holds"


def test_a_reduced_run_changes_no_standing():
    result = standings_from([*votes("b", ABOVE, scale="reduced"), *votes("a", HOLDS)])["C1"]
    assert (result.verdict, result.range) == ("holds", (4, 4))
    assert not standings_from(votes("b", ABOVE, scale="reduced"))


def test_a_standing_says_which_half_it_lacks():
    result = standing(a={"CPU": HOLDS, "GPU": ABSENT}, b={"CPU": HOLDS, "GPU": NOISY})
    assert result.verdict == "holds"
    assert "No run has decided the half on the GPU" in result.explanation
    assert "GPU" not in standing(a={"CPU": HOLDS, "GPU": ABSENT}, b={"CPU": HOLDS, "GPU": HOLDS}).explanation


def test_a_half_that_fails_wherever_it_ran_is_a_failure():
    result = standing(a={"CPU": HOLDS, "GPU": ABSENT}, b={"CPU": HOLDS, "GPU": lead(0.5)})
    assert (result.verdict, result.contradicted_by) == ("fails", [])
    assert result.explanation.startswith("On the CPU: it holds on a and b. On the GPU: it is below")


def test_a_run_that_was_judged_without_readings_still_votes():
    assert standing(a=BELOW, b=pages(HOLDS, HOLDS)).depends_on == ["the machine"]


def test_an_inconclusive_standing_says_what_is_decided():
    assert standing(a=pages(NOISY, HOLDS)).explanation == (
        "Reused: it holds on a. This rests on 1 machine. No run has decided the reading “fresh”."
    )


def test_the_range_is_of_the_decided_runs():
    assert standing(a2=lead(4.5), a1=lead(6, 3), b=HOLDS).range == (4, 4.5)


def test_the_overview_has_the_claims_that_only_the_users_run_has(tmp_path):
    record(tmp_path, "old", HOLDS)
    verdicts = Verdicts("reduced")
    verdicts.judge("C1", "Reworded", BELOW, role="detail")
    verdicts.judge("C2", "New", HOLDS)
    (own := tmp_path / "paper_repro/quick/mine").mkdir(parents=True)
    (own / "verdicts.csv").write_bytes(csv_bytes(verdicts.table()))
    (own / "machine.json").write_bytes(storage.machines_json({"key": {}}))
    project = Project(tmp_path)
    paper = PaperResults([*recorded_runs(project, "mine"), Run(project, own)])
    assert [entry[:4] for entry in paper.entries] == [
        ("C2", "New", "central", "holds"),
        ("C1", "Reworded", "detail", "holds"),
    ]
    assert standings_table([paper])["standing"].tolist() == ["holds", "not testable"]


def test_the_lead_comes_before_its_size():
    assert standing(a=pages(BELOW, ABOVE), b=pages(ABSENT, HOLDS)).explanation == (
        "The lead is always there, and was 1.3 to 7.5 times. Fresh: it is below the claimed range on a. "
        "Reused: it is above the claimed range on a, and holds on b. This rests on 2 machines."
    )
    one_part_is_reversed = all_of({"far ahead": lead(20), "behind": lead(0.9)})
    assert "always" not in standing(a=one_part_is_reversed, b=HOLDS).explanation


def record(root, label, check, finished=None, machine="key"):
    folder = root / "paper_repro/recorded" / label / "mine"
    folder.mkdir(parents=True)
    (folder / "verdicts.csv").write_bytes(csv_bytes(table_of(check)))
    (folder / "machine.json").write_bytes(storage.machines_json({machine: {}}))
    if finished:
        (folder / storage.RUN_FACTS).write_text(json.dumps({"finished": f"{finished}T00:00:00+00:00"}))


def test_the_date_tells_the_newest_run_and_failing_that_the_label(tmp_path):
    for label, check in [("zen-3", BELOW), ("zen-3-2", BELOW), ("zen-3-10", HOLDS)]:
        record(tmp_path, label, check)
    assert list(standings_of(Project(tmp_path), "mine")["C1"].by_run) == ["zen-3-10", "zen-3-2", "zen-3"]
    record(tmp_path, "zen-3-4", ABOVE, finished="2027-01-01")
    record(tmp_path, "zen-3-5", HOLDS, finished="2026-01-01")
    result = standings_of(Project(tmp_path), "mine")["C1"]
    assert (result.verdict, len(result.machines)) == ("fails", 1)


def test_an_interval_without_an_upper_end_is_read_back(tmp_path):
    record(tmp_path, "noisy", between(Estimate(4, 1, math.inf), 3, 5))
    [vote] = standings_of(Project(tmp_path), "mine")["C1"].votes
    assert vote.measured == Estimate(4, 1, math.inf)
    assert interval_chart([vote])


def test_a_ratio_of_two_readings_of_zero_has_no_figure():
    """A short message can raise the peak of a process by nothing that the system sees."""
    nothing = Estimate.certain(0, give_or_take=0.5)
    findings = Findings(table_of(between(nothing / nothing, 3, 5)))
    assert not findings.chart("C1")
    assert "inconclusive" in findings._repr_html_()


def test_the_verdicts_of_an_earlier_release_open_and_have_no_vote():
    path = next((ROOT / "tests/stored").rglob("verdicts.csv"))
    assert len(read_verdicts(path)) and not votes_in(read_verdicts(path), "old", "key")


@pytest.mark.parametrize(
    ("recorded", "own", "said"),
    [
        ({"a": HOLDS}, votes("b", HOLDS), "agree on 1, and differ on none"),
        ({"a": HOLDS, "b": BELOW}, votes("c", ABOVE), "agree on 1, and differ on none"),
        ({"a": HOLDS}, votes("b", BELOW), "Here: fails. Standing: holds. Why: the machine differs"),
        ({"a": HOLDS}, votes("a", BELOW, scale="reduced"), "Why: the sizes are smaller"),
        ({"a": HOLDS}, votes("b", BELOW, scale="reduced"), "Why: both the machine and the sizes differ"),
        ({"a": HOLDS}, votes("a", BELOW), "look to the software or to noise"),
        ({"a": pages(BELOW, HOLDS)}, votes("b", pages(HOLDS, HOLDS)), "Standing: depends on the memory."),
        ({"a": pages(BELOW, HOLDS)}, votes("b", pages(ABSENT, HOLDS)), "agree on 1, and differ on none"),
        ({"a": pages(BELOW, HOLDS)}, votes("b", pages(ABSENT, BELOW)), "differ on 1: C1"),
        ({"a": HOLDS}, votes("b", NOISY), "Inconclusive here: C1."),
        ({"a": HOLDS}, votes("b", ABSENT), "Not testable here: C1."),
        ({"a": NOISY}, votes("b", HOLDS), "Decided here, and not by the recorded runs: C1."),
    ],
)
def test_a_run_is_set_beside_the_standing(recorded, own, said):
    comparisons = compare(own, {"C1": standing(**recorded)})
    assert said in " ".join(str(Agreement(list(comparisons.values()))).split())


@pytest.mark.parametrize("options", [{"scale": "smoke"}, {"role": "duplicate"}])
def test_a_smoke_run_and_a_duplicate_are_not_counted_as_disagreeing(options):
    comparisons = compare(votes("b", BELOW, **options), {"C1": standing(a=HOLDS)})
    assert str(Agreement(list(comparisons.values()))) == ""


def test_the_figure_has_each_interval_on_its_side_of_the_threshold():
    recorded = [*votes("a<&", pages(BELOW, ABOVE)), *votes("b", pages(ABSENT, NOISY))]
    fresh, reused = panels_of(recorded)
    [below], [above, noisy] = fresh.rows, reused.rows
    assert below.high < fresh.holds_from == reused.holds_from < reused.holds_to < above.low
    assert noisy.low < reused.holds_from < noisy.high
    # The axis is logarithmic.
    steps = (reused.holds_to - reused.holds_from) / (above.value - below.value)
    assert steps == pytest.approx(math.log(5 / 3) / math.log(7.5 / 1.3), abs=0.01)
    picture = ElementTree.fromstring(base64.b64decode(interval_chart(recorded).partition(",")[2]))
    assert {"a<&", "✗ 7.50 (7.49 to 7.51)"} <= {element.text for element in picture.iter()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("C1: some words", "C1 has none"),
        ("C1:\n  tolerence: x", "C1 has tolerence"),
        ("- C1", "such as `C1:`"),
    ],
)
def test_a_mistake_in_the_notes_on_claims_is_named(tmp_path, content, message):
    (tmp_path / "data/source/mine").mkdir(parents=True)
    (tmp_path / "data/source/mine/claims.yaml").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_claim_notes(Project(tmp_path), "mine")


@pytest.mark.parametrize(
    ("folder", "warns"), [("zen-3/symmetric_comparison", False), ("zen-5/aes_platforms", True)]
)
def test_a_recorded_run_warns_of_noise_only_if_its_ciphers_lost_time(folder, warns):
    """Both were stored with a warning. The Zen 3 was quiet, and the Zen 5 shared its cores."""
    run = Run(Project(ROOT), ROOT / "paper_repro/recorded" / folder)
    assert bool(run.findings.caveats) == warns
