"""A claim under the readings that its paper leaves open, within one run."""

import itertools
import random

import pytest

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.claims import above, all_of, any_of, between, either, lower, pooled, untestable
from cipherbench.study.verdicts import Verdicts


def ratio(value, give_or_take=0.01):
    return Estimate(value, value - give_or_take, value + give_or_take).described(relative=True)


def time(name, seconds, size):
    about = {"name": (name, f"at {size}"), "quantity": "time", "unit": "s"}
    return Estimate.certain(seconds).described(**about)


INSIDE, BELOW, ABOVE = (between(ratio(value), 3, 5, "the lead") for value in (4, 1.3, 7.5))
NOISY, ABSENT = between(ratio(3, 1), 3, 5, "the lead"), untestable("the run lacks it")


@pytest.mark.parametrize(
    ("readings", "verdict"),
    [
        ([INSIDE, INSIDE], "holds"),
        ([BELOW, BELOW], "fails"),
        ([INSIDE, BELOW], "depends"),
        ([ABOVE, BELOW], "depends"),
        ([INSIDE, NOISY, BELOW], "depends"),
        ([INSIDE, NOISY], "inconclusive"),
        ([BELOW, NOISY], "inconclusive"),
        ([INSIDE, ABSENT], "holds"),
        ([ABOVE, ABSENT], "fails"),
        ([ABSENT, ABSENT], "not testable"),
    ],
)
def test_the_verdict_of_several_readings_in_any_order(readings, verdict):
    for order in itertools.permutations(readings):
        check = either(dict(zip("abc", order, strict=False)), choice="the library")
        assert check.verdict == verdict
        assert check.depends_on == (["the library"] if verdict == "depends" else [])
        assert check.finding


def test_a_part_that_fails_under_every_reading_is_a_clear_failure():
    never = above(ratio(0.5), 2)
    check = all_of({"moves": either({"a": BELOW, "b": ABOVE}), "never": never})
    assert check.verdict == "fails"


def test_only_the_choice_that_matters_is_named():
    def under(library):
        return either({"scalar": BELOW, "vector": library}, choice="the RC6")

    only_rc6 = either({"one": under(INSIDE), "two": under(INSIDE)}, choice="the library")
    both = either({"one": under(INSIDE), "two": under(BELOW)}, choice="the library")
    assert only_rc6.depends_on == ["the RC6"]
    assert both.depends_on == ["the library", "the RC6"]
    assert [each.name for each in both.readings] == [
        "one, scalar",
        "one, vector",
        "two, scalar",
        "two, vector",
    ]


def test_checks_with_the_same_choice_are_combined_reading_by_reading():
    first, second = either({"a": INSIDE, "b": BELOW}), either({"a": BELOW, "b": INSIDE})
    assert all_of({"first": first, "second": second}).verdict == "fails"
    assert any_of({"first": first, "second": second}).verdict == "holds"


def test_noise_never_makes_a_claim_depend():
    """Every interval contains the same true value, so no two readings can disagree."""
    generator = random.Random(1)
    for _ in range(500):
        truth = generator.uniform(2, 6)
        readings = {}
        for name in "abc":
            low, high = truth - generator.random(), truth + generator.random()
            readings[name] = between(Estimate(generator.uniform(low, high), low, high), 3, 5)
        assert either(readings).verdict != "depends"


def test_a_lead_that_is_always_there_comes_first():
    assert either({"fresh": BELOW, "reused": ABOVE}).finding.startswith("the lead is always there")
    no_lead = between(ratio(0.9), 3, 5)
    assert "always" not in either({"fresh": no_lead, "reused": ABOVE}).finding


def test_a_finding_gives_the_typical_case_and_then_the_worst():
    leads = {"1 KiB": 4.5, "1 MiB": 45, "1 GiB": 46}
    check = all_of(
        {size: lower(time("AES", 1, size), time("DES", lead, size)) for size, lead in leads.items()}
    )
    assert check.finding == (
        "AES was 45 times as fast as DES (1.00 s against 45.0 s), at 1 MiB; at the closest, "
        "AES was 4.5 times as fast as DES (1.00 s against 4.50 s), at 1 KiB; all 3 comparisons hold"
    )


def test_a_finding_quotes_no_mean_of_times_at_different_sizes():
    fast, slow = (
        pooled([time(name, seconds, "1 MiB"), time(name, 100 * seconds, "100 MiB")])
        for name, seconds in [("AES", 1), ("DES", 3)]
    )
    assert lower(fast, slow).finding == "AES was 3.0 times as fast as DES, over 2 sizes"


def test_each_reading_has_a_row():
    verdicts = Verdicts("paper")
    verdicts.judge("C1", "One", either({"fresh": BELOW, "reused": ABOVE}, "the memory"), {"other": INSIDE})
    columns = ["variant", "kind", "verdict", "outcome", "depends_on", "side", "role"]
    assert verdicts.table()[columns].values.tolist() == [
        ["as published", "counted", "depends", "depends", "the memory", "", "central"],
        ["fresh", "reading", "fails", "differs", "", "below", "central"],
        ["reused", "reading", "fails", "differs", "", "above", "central"],
        ["other", "variant", "holds", "holds", "", "", "central"],
    ]


def test_an_unknown_role_is_refused():
    with pytest.raises(ValueError, match="central, detail, duplicate, unscored; got 'main'"):
        Verdicts("paper").judge("C1", "One", INSIDE, role="main")
