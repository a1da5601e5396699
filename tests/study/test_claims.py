"""The vocabulary of claims, on made-up samples whose answer is known."""

import itertools
import math
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from cipherbench.measure.csv_tables.writer import csv_bytes, from_csv_bytes
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.sizes import MiB
from cipherbench.study import claims
from cipherbench.study.claims import all_of, ascending, between, faster, is_true, lowest, within
from cipherbench.study.printed import Printed, as_printed
from cipherbench.study.report.findings import Findings, noise_caveats
from cipherbench.study.report.table import Table, with_estimates_restored
from cipherbench.study.results import Results
from cipherbench.study.verdicts import PAPERS_NUMBERS, Verdicts, read_verdicts

AES = "aes-128-ecb"


RUNS = itertools.count()


def machine(spread=0.02, **seconds_by_backend):
    """A run of eleven rounds, over which the machine drifts by `spread` either side of each time."""
    frames = [
        pd.DataFrame(
            {
                "seconds": seconds * np.linspace(1 - spread, 1 + spread, 11),
                "backend": backend.replace("_", "-"),
            }
        )
        for backend, seconds in seconds_by_backend.items()
    ]
    case = {
        "cipher": AES,
        "threads": 1,
        "operation": "encrypt",
        "timer": "call",
        "data": "zeros",
        "bytes": 16,
    }
    samples = pd.concat(frames).reset_index(names="repeat")
    return Results(samples.assign(**case, run=next(RUNS), baseline_bytes=20 * MiB, peak_bytes=10 * MiB))


def time(seconds):
    """None stands for a GPU that is not there."""
    results = machine(openssl=seconds or 1).where(backend="openssl" if seconds else "numba-cuda")
    return results.time(AES, 16)


def three(a, b, c):
    return {"a": time(a), "b": time(b), "c": time(c)}


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        (faster(time(1), than=time(1.2)), "holds"),
        (faster(time(1), than=time(1.01)), "fails"),
        (faster(time(2), than=time(1)), "fails"),
        (faster(time(1), than=time(1.06)), "inconclusive"),
        (faster(time(None), than=time(1)), "not testable"),
        (within(time(8) / time(1), 0.25, of=8.13), "holds"),
        (within(time(5) / time(1), 0.25, of=8.13), "fails"),
        (within(time(11) / time(1), 0.25, of=8.13), "fails"),
        (within(time(10.1) / time(1), 0.25, of=8.13), "inconclusive"),
        (within(time(8) / time(None), 0.25, of=8.13), "not testable"),
        (between(time(1) / time(1), 0.999, 1.001), "inconclusive"),
        (claims.below(time(1), 1.1), "holds"),
        (claims.above(time(1), 1.1), "fails"),
        (ascending(three(1, 2, 3)), "holds"),
        (ascending(three(1, 3, 2)), "fails"),
        (ascending(three(1, 1.05, 3)), "inconclusive"),
        (ascending(three(1, 1.05, 0.5)), "fails"),
        (ascending(three(1, 2, None)), "not testable"),
        (lowest("b", among=three(3, 1, 2)), "holds"),
        (lowest("c", among=three(3, 1, 2)), "fails"),
        (lowest("b", among=three(3, 1, 1.05)), "inconclusive"),
        (lowest("b", among=three(3, None, 2)), "not testable"),
        (claims.highest("a", among=three(3, 1, 2)), "holds"),
        (claims.highest("c", among=three(3, 1, 2)), "fails"),
        (claims.alike(three(1, 1.05, 1.02).values(), 1.15), "holds"),
        (claims.alike(three(1.1, 1, 1.3).values(), 1.15), "fails"),
        (claims.alike(three(1, 1.14, 1.02).values(), 1.15), "inconclusive"),
        (claims.alike(three(1, None, 1).values(), 1.15), "not testable"),
        (claims.most_of({name: claims.below(t, 2) for name, t in three(1, 9, 1).items()}), "holds"),
        (claims.most_of({name: claims.below(t, 2) for name, t in three(9, 9, 1).items()}), "fails"),
        (claims.most_of({name: claims.below(t, 2) for name, t in three(1, 9, 2).items()}), "inconclusive"),
        (is_true(True, "round trip"), "holds"),
        (is_true(False, "round trip"), "fails"),
    ],
)
def test_verdicts(check, verdict):
    assert check.verdict == verdict


def test_drift_cancels_between_cases_that_took_turns_and_no_others():
    def times(results):
        return (results.where(backend=backend).time(AES, 16) for backend in ("openssl", "pycryptodome"))

    quick, slow = times(machine(spread=0.4, openssl=1, pycryptodome=1.2))
    _, slow_another_day = times(machine(spread=0.4, openssl=1, pycryptodome=1.2))
    assert faster(quick, than=slow).verdict == "holds"
    assert ((16 / quick) / (16 / slow)).low == pytest.approx(1.2)
    assert faster(quick, than=slow_another_day).verdict == "inconclusive"


def test_a_claim_shows_its_worst_part():
    check = all_of(
        {name: faster(time(1), than=time(other)) for name, other in [("x", 9), ("y", 0.5), ("z", 0.9)]}
    )
    assert check.worst.measured.value == pytest.approx(0.5)
    assert check.note == "worst of 3 parts (fails: 2, holds: 1): y"
    assert ascending(three(1, 9, 18)).worst.label == "c ÷ b"
    with pytest.raises(ValueError, match="at least one part"):
        all_of({})


def judged(results, scale="paper"):
    platforms = {"CPU": results.where(backend="openssl"), "GPU": results.where(backend="numba-cuda")}
    verdicts = Verdicts(scale)
    verdicts.judge("X10", "It works", is_true(True, "round trip"))
    for _ in range(2):  # As when a cell is run again.
        verdicts.judge_on(
            platforms, "X2", "It is quick", lambda on: claims.below(on.time(AES, 16), 2, "seconds")
        )
    return verdicts.table()


def test_a_claim_is_judged_on_the_platforms_that_are_present():
    table = judged(machine(openssl=1))
    assert table[["claim", "variant", "verdict"]].values.tolist() == [
        ["X2", "as published", "holds"],
        ["X2", "CPU", "holds"],
        ["X2", "GPU", "not testable"],
        ["X10", "as published", "holds"],
    ]
    assert table.loc[0, ["measured", "ci_low", "ci_high"]].tolist() == pytest.approx(
        [1, 0.987, 1.013], abs=0.004
    )
    assert table["expected"][0] == "seconds below 2"
    assert "GPU not tested, as the machine had no usable CUDA GPU" in table["note"][0]
    assert math.isnan(table["ci_low"][3])
    assert table["kind"].tolist() == ["counted", "platform", "platform", "counted"]
    assert judged(machine(openssl=1, numba_cuda=3))["verdict"].tolist() == [
        "fails",
        "holds",
        "fails",
        "holds",
    ]


def test_smoke_verdicts_are_marked():
    assert judged(machine(openssl=1), "smoke")["note"].str.contains("means nothing").all()


def test_a_question_without_one_answer_is_an_error_and_not_a_verdict():
    results = machine(openssl=1, pycryptodome=2)
    with pytest.raises(LookupError, match="found 2 cases"):
        results.time(AES, 16)
    with pytest.raises(LookupError, match="found 0 cases"):
        results.where(backend="openssl").time(AES, 32)


def test_memory_carries_the_resolution_of_its_reading():
    assert str(machine(openssl=1).memory(AES, 16)) == "10.0 [9.50, 10.5]"
    assert machine(openssl=1).process_memory(AES, 16).value == 30


def test_tables_keep_text_as_text_and_numbers_as_numbers():
    table = Table(pd.DataFrame({"<b>": ["<script>"], "s": [time(2)]}, pd.Index(["<i>"], name="<u>")), "<p>")
    assert all(f"&lt;{tag}&gt;" in table._repr_html_() for tag in ("b", "script", "i", "u", "p"))
    assert "<script>" not in table._repr_html_()
    assert table.flat().loc[0].tolist() == ["<i>", "<script>", 2, time(2).low, time(2).high]
    assert with_estimates_restored(table.flat()).loc[0].tolist() == ["<i>", "<script>", time(2)]


def ratio(value, reach=1.01):
    return Estimate(value, value / reach, value * reach).described(relative=True)


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        (claims.above(ratio(2), 1.05), "holds"),
        (claims.above(ratio(0.5), 1.05), "reversed"),
        (claims.below(ratio(2), 0.95), "reversed"),
        (claims.above(ratio(0.97), 1.05), "tie"),
        (between(ratio(2), 3, 5), "differs"),
        (between(ratio(9), 3, 5), "differs"),
        (between(ratio(1), 3, 5), "tie"),
        (between(ratio(0.5), 0.9, 1.1), "differs"),
        (claims.alike(three(1, 1, 2).values(), 1.15), "differs"),
        (claims.above(ratio(1.05, 1.04), 1.05), "borderline"),
        (claims.above(ratio(1.05, 1.06), 1.05), "noisy"),
        (all_of({"a": claims.above(ratio(1.045), 1.05), "b": claims.above(ratio(2, 3), 1.05)}), "noisy"),
        (
            claims.either({"a": claims.above(ratio(2), 1.05), "b": claims.above(ratio(1), 1.05)}),
            "depends",
        ),
        (claims.either({"a": claims.above(ratio(2), 1.05), "b": claims.above(ratio(3), 1.05)}), "holds"),
        (claims.either({"a": claims.above(ratio(0.5), 1.05), "b": claims.above(ratio(1), 1.05)}), "tie"),
        (faster(time(None), than=time(1)), "no gpu"),
        (claims.of_the_papers_machine("its disks"), "paper's machine"),
        (claims.untestable("no runtime"), "missing"),
    ],
)
def test_outcomes(check, outcome):
    assert check.outcome == outcome


def test_a_part_among_many_needs_more_evidence_to_fail():
    unlucky, sound = claims.above(ratio(1, 1.04), 1.05), claims.above(ratio(2), 1.05)
    assert unlucky.verdict == "fails"
    assert all_of({"0": unlucky} | {str(n): sound for n in range(1, 60)}).verdict == "inconclusive"
    assert (
        all_of({"0": claims.above(ratio(0.5), 1.05)} | {str(n): sound for n in range(1, 60)}).verdict
        == "fails"
    )


def test_a_true_claim_seldom_fails_however_many_parts_it_has():
    simulation = runpy.run_path(str(ROOT / "benchmarks/false_failures.py"))
    noise = simulation["recorded_noise"]()
    for name, claim in simulation["CLAIMS"].items():
        assert simulation["failure_rate"](claim, noise, trials=100 if "60" in name else 300) <= 0.05, name

    def false_claim(draw):
        return faster(draw(), than=draw() / 2)

    assert simulation["failure_rate"](false_claim, noise, trials=100) > 0.9


PAPER = Printed(
    pd.DataFrame(
        [
            ["aes", MiB, "encrypt", "time", 0.002],
            ["aes", MiB, "decrypt", "time", 0.0022],
            ["des", MiB, "encrypt", "speed", 50.0],
            ["aes", MiB, "encrypt", "memory", 12.0],
            ["des", MiB, "encrypt", "memory", 30.0],
            ["aes", 4 * MiB, "encrypt", "memory", 15.0],
        ],
        columns=["cipher", "bytes", "operation", "metric", "value"],
    )
).worded({"aes": "AES", "des": "DES"})


@pytest.mark.parametrize(
    ("check", "finding"),
    [
        (
            faster(PAPER.time("des", MiB), than=PAPER.time("aes", MiB)),
            "AES was 10 times as fast as DES (2.00 ms against 20.0 ms), encrypting 1 MiB",
        ),
        (
            between(PAPER.time("aes", MiB, "decrypt") / PAPER.time("aes", MiB), 0.5, 2),
            "AES encrypting was 10% faster than decrypting (2.00 ms against 2.20 ms), at 1 MiB",
        ),
        (
            claims.lower(PAPER.memory("aes", MiB), than=PAPER.memory("des", MiB)),
            "the memory of DES was 2.5 times that of AES (30.0 MiB against 12.0 MiB), encrypting 1 MiB",
        ),
        (
            claims.lower(PAPER.memory("aes", MiB), than=PAPER.memory("aes", 4 * MiB)),
            "the memory of AES at 4 MiB was 25% above that at 1 MiB (15.0 MiB against 12.0 MiB), encrypting",
        ),
        (claims.above(PAPER.speed("aes", MiB), 100), "the speed of AES was 500 MiB/s, encrypting 1 MiB"),
    ],
)
def test_a_finding_has_names_and_units(check, finding):
    assert check.finding == finding


@pytest.mark.parametrize(
    ("rounds_of_b", "ending"),
    [
        ([1.1, 2.2, 3.3], ""),
        ([1.01, 2.2, 3.03], ", but round by round the gap was 1%"),
        ([0.999, 2.2, 2.997], ", but round by round there was no gap"),
        ([0.8, 2.2, 2.4], ", but round by round the gap was 25% the other way"),
    ],
)
def test_a_finding_gives_the_gap_that_was_judged_if_its_medians_suggest_another(rounds_of_b, ending):
    a, b = (
        median_of_rounds(dict(enumerate(seconds))).named(name, "time", "s")
        for name, seconds in [("A", [1.0, 2.0, 3.0]), ("B", rounds_of_b)]
    )
    start = "A was 10% faster than B (2.00 s against 2.20 s)"
    assert faster(a, than=b).finding == faster(b, than=a).finding == start + ending


@pytest.mark.parametrize(("value", "half"), [(14, 0.5), (14.0, 0.5), (1200, 0.5), (1.5, 0.05), (2e-5, 5e-6)])
def test_a_printed_number_is_good_to_half_of_its_last_digit(value, half):
    assert (as_printed(value).low, as_printed(value).high) == pytest.approx((value - half, value + half))


def test_a_number_can_come_first_in_a_sum_or_a_difference():
    share = Estimate(0.25, 0.125, 0.5)
    assert 1 - share == Estimate(0.75, 0.5, 0.875)
    assert sum([share, share]) == Estimate(0.5, 0.25, 1.0)


def test_a_claim_that_compares_nothing_says_why():
    one = Estimate(2, 1, 3)
    with pytest.raises(ValueError, match="'EAS' is not among AES, DES"):
        lowest("EAS", {"AES": one, "DES": one})
    with pytest.raises(ValueError, match="two estimates or more"):
        claims.alike([one], 1.1)


def test_a_studys_table_keeps_text_that_pandas_takes_for_a_gap():
    table = pd.DataFrame({"padding": ["None", "NA", "null"], "ms": [1.5, math.nan, 2]})
    pd.testing.assert_frame_equal(from_csv_bytes(csv_bytes(table)), table)


def test_of_equal_medians_a_finding_names_the_one_that_led_in_the_rounds():
    a, b = (
        median_of_rounds(dict(enumerate(seconds))).named(name, "time", "s")
        for name, seconds in [("A", [1.0, 2.0, 3.0]), ("B", [0.8, 2.002, 2.4])]
    )
    ending = "(2.00 s against 2.00 s), but round by round B was 25% ahead"
    assert faster(a, than=b).finding == faster(b, than=a).finding == f"A was as fast as B {ending}"


def test_the_papers_numbers_are_judged_as_far_as_they_go():
    def quick(*sizes):
        return all_of({str(size): claims.below(PAPER.time("aes", size), 1) for size in sizes})

    verdicts = Verdicts("paper")
    verdicts.judge("A", "It is quick", is_true(True, "so"), {PAPERS_NUMBERS: quick(MiB, 9 * MiB)})
    verdicts.judge("B", "It is quick", is_true(True, "so"), {PAPERS_NUMBERS: quick(9 * MiB)})
    verdicts.judge("C", "It is quick", claims.untestable("no GPU"), {PAPERS_NUMBERS: quick(9 * MiB)})
    theirs = verdicts.table().query("variant == @PAPERS_NUMBERS").set_index("claim")
    assert theirs["verdict"].to_dict() == {"A": "holds", "C": "not testable"}
    assert "prints too few" in theirs.loc["C", "finding"]
    assert (PAPER.time("aes", MiB).low, PAPER.time("aes", MiB).high) == pytest.approx((0.0015, 0.0025))


def test_slopes_and_pools():
    line = {size: Estimate.certain(3 * size + 5, 0.5) for size in (10, 20, 30)}
    assert (claims.slope(line).low, claims.slope(line).value, claims.slope(line).high) == pytest.approx(
        (2.95, 3, 3.05)
    )
    assert claims.slope(
        {n: Estimate.certain(n**2) for n in (1, 2, 8)}, logarithmic=True
    ).value == pytest.approx(2)
    assert claims.pooled([time(1), time(4)]).value == pytest.approx(2)


def test_verdicts_of_the_first_release_are_read_with_the_new_columns_empty(tmp_path):
    table = judged(machine(openssl=1))
    table.loc[:, :"note"].to_csv(tmp_path / "verdicts.csv", index=False)
    old = read_verdicts(tmp_path / "verdicts.csv")
    assert list(old) == list(table)
    assert old["verdict"].tolist() == table["verdict"].tolist()
    assert old[["outcome", "where", "finding", "evidence"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("references", "cost", "said"),
    [
        ([1.0] * 40 + [1.8] * 60, 1.2, "Other programs disturbed 60% of the samples, .* took 12% longer"),
        ([1.0] * 40 + [1.3] * 60, 1, "Of the paper"),
        ([1.0] * 40 + [1.8] * 60, 1.05, "Of the paper"),
        ([1.0] * 35 + [1.8] * 60 + [math.nan] * 5, 1.2, "Other programs disturbed 60% .* took 12% longer"),
        ([1.0, 1.8, 1.8], 1.3, "Other programs disturbed 67% of the samples, .* took 20% longer"),
        ([1.0] * 90 + [1.8] * 10, 1.2, "Of the paper"),
        ([1.0, 1.1, 1.2] * 30, 1, "Of the paper"),
        ([math.nan] * 10, 1, "Of the paper"),
    ],
)
def test_the_findings_warn_only_if_the_ciphers_lost_over_five_percent(references, cost, said):
    verdicts = Verdicts("reduced")
    verdicts.judge("C1", "AES is fast", claims.above(ratio(2), 1.05))
    case = dict.fromkeys(["experiment", *CASE_COLUMNS], 1)
    rows = [case | {"reference_seconds": each, "seconds": cost if each > 1 else 1} for each in references]
    findings = Findings(verdicts.table(), caveats=noise_caveats(pd.DataFrame(rows)))
    assert re.match(said, findings.summary[-1])


@pytest.mark.filterwarnings("error")
def test_the_summary_counts_each_finding_once():
    verdicts = Verdicts("paper")
    holds, ties, is_reversed = (claims.above(ratio(value), 1.05) for value in (2, 1, 0.5))
    verdicts.judge("C1", "One", holds, {PAPERS_NUMBERS: is_reversed})
    verdicts.judge("C2", "Two", ties, role="detail")
    verdicts.judge("C3", "Three", ties, {PAPERS_NUMBERS: holds}, role="duplicate", same_as="C2")
    verdicts.judge("C4", "Four", holds, role="unscored")
    verdicts.judge("C5", "Five", claims.either({"a": holds, "b": is_reversed}))
    verdicts.judge("C6", "Six", claims.untestable("there was no GPU"))
    findings = Findings(verdicts.table())
    assert findings.summary == [
        "Of the paper's 4 counted claims, run here at the paper's sizes, 1 holds, "
        "1 depends on a choice or the machine, 1 fails and 1 could not be tested.",
        "The paper prints enough to check 1 of them: its own numbers bear out none and contradict 1.",
    ]
    in_order = re.findall(r'<div id="(C\d)"', findings._repr_html_())
    assert in_order == ["C1", "C5", "C6", "C2", "C3", "C4"]
