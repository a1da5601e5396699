"""The vocabulary of claims, on made-up samples whose answer is known."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from cipherbench.sizes import MiB
from cipherbench.study import claims
from cipherbench.study.claims import all_of, ascending, between, faster, is_true, lowest, within
from cipherbench.study.display import Table, verdict_table
from cipherbench.study.results import Results
from cipherbench.study.verdicts import Verdicts, tally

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
    assert table.loc[0, ["measured", "ci_low", "ci_high"]].tolist() == pytest.approx([1, 0.984, 1.016])
    assert table["expected"][0] == "seconds below 2"
    assert "GPU not tested, as the machine had no usable CUDA GPU" in table["note"][0]
    assert math.isnan(table["ci_low"][3])
    assert tally(table) == {"holds": 2, "fails": 0, "inconclusive": 0, "not testable": 0}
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
    assert not any(tag in table._repr_html_()[6:] for tag in ("<b>", "<script>", "<i>", "<u>", "<p>"))
    assert table.flat().loc[0].tolist() == ["<i>", "<script>", 2, pytest.approx(1.968), pytest.approx(2.032)]
    assert "1.00 [0.984, 1.02]" in repr(verdict_table(judged(machine(openssl=1)), ["claim", "measured"]))
