"""The paired gate, `compare RUN --baseline`, on made-up runs with clear effects."""

import itertools
import json
import random

import pandas as pd
import pytest

import cipherbench as cb

GATE = ["compare", "run.csv", "--baseline", "old", "--fail-slower", "2%"]


def took_turns(factors, processes=8, noise=0.002, timer="native", run="run-1"):
    """Back ends whose times are these multiples of the machine's own, which varies widely between rounds."""
    rng = random.Random(run)
    rows = []
    for repeat in range(4 * processes):
        state_of_the_machine = rng.uniform(1, 1.3)
        for size, (backend, factor) in itertools.product([64, 16384], factors.items()):
            seconds = 1e-9 * (100 + size) * factor * state_of_the_machine * (1 + rng.uniform(0, noise))
            rows.append(
                {"cipher": "aes-256-gcm", "backend": backend, "threads": 1, "operation": "encrypt"}
                | {"timer": timer, "data": "random bytes", "bytes": size, "repeat": repeat, "loops": 1000}
                | {"seconds": seconds, "cpu_seconds": seconds, "run": run, "machine": "made-up"}
                | {"process": repeat // 4, "reference_seconds": 1e-4, "waited_seconds": 0.0}
            )
    return pd.DataFrame(rows)


EQUAL = took_turns({"old": 1, "new": 1})


@pytest.mark.parametrize(
    ("factor", "verdict", "status"), [(1, "no slower", 0), (1.05, "slower", 1), (0.9, "faster", 0)]
)
def test_a_change_far_below_the_machines_own_is_judged(command, factor, verdict, status):
    cb.write_samples(took_turns({"old": 1, "new": factor}), "run.csv")
    result = json.loads(command(*GATE, "--json", status=status).out)
    assert (result["verdicts"], result["not_judged"], result["tolerance"]) == ({verdict: 2}, [], 0.02)
    for case in result["cases"]:
        assert (case["backend"], case["baseline"]) == ("new", "old")
        assert case["speedup"] == pytest.approx(1 / factor, rel=0.003)
        assert case["ci_low"] <= case["speedup"] <= case["ci_high"]
    assert f"2 {verdict}" in command(*GATE[:4], "--fail-slower", "2", status=status).out
    command(*GATE[:4])  # Without --fail-slower, nothing fails.


def test_every_other_back_end_and_every_run_is_judged_by_itself():
    first = took_turns({"old": 1, "same": 1, "slow": 1.5})
    second = took_turns({"old": 3, "same": 3, "slow": 1.5}, run="run-2")
    table = cb.compare_backends(pd.concat([first, second]), " OLD ")
    assert set(table[["run", "backend", "verdict"]].itertuples(index=False, name=None)) == {
        ("run-1", "same", "no slower"),
        ("run-1", "slow", "slower"),
        ("run-2", "same", "no slower"),
        ("run-2", "slow", "faster"),
    }


DOUBTFUL = {
    "the run is partial": EQUAL.assign(partial=True),
    "only one process": EQUAL.query("process == 0"),
    "has only one process": EQUAL.drop(columns="process"),
    "lacks aes-256-gcm on new (encrypt, 64 B": EQUAL.query("not (backend == 'new' and bytes == 64)"),
    "lacks aes-256-gcm on old (encrypt, 64 B": EQUAL.query("not (backend == 'old' and bytes == 64)"),
    "has only old": EQUAL.query("backend == 'old'"),
    "no back end 'old'": EQUAL.query("backend == 'new'"),
    "crashed": EQUAL.assign(unfinished_cases=2),  # A third build has left no row at all.
    "took turns": EQUAL.assign(run=EQUAL["backend"]),
    "noise could hide": EQUAL.assign(
        seconds=EQUAL["seconds"] * (0.7 + 0.6 * (EQUAL["process"] % 2)).where(EQUAL["backend"] == "new", 1)
    ),
}


@pytest.mark.parametrize("why", DOUBTFUL)
def test_what_cannot_be_judged_gets_status_4_and_a_line(command, why):
    cb.write_samples(DOUBTFUL[why], "run.csv")
    assert why in command(*GATE, status=4).err.splitlines()[-1]


def test_a_sure_slowdown_outranks_a_doubt(command):
    cb.write_samples(took_turns({"old": 1, "new": 1.5}).assign(partial=True), "run.csv")
    assert "partial" in command(*GATE, status=1).err


def test_a_library_of_ours_need_not_have_a_timer_that_it_never_offers(command):
    from_python = took_turns({"old": 1, "openssl": 1}, timer="cipher")
    cb.write_samples(pd.concat([took_turns({"old": 1}), from_python]), "run.csv")
    assert "2 no slower." in command(*GATE).out


def test_the_noise_of_python_is_forgiven_where_compiled_code_timed_the_same_case(command):
    from_python = DOUBTFUL["noise could hide"].assign(timer="cipher")
    cb.write_samples(pd.concat([EQUAL, from_python]), "run.csv")
    assert "native timer" in command(*GATE).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run.csv", "either two files"),
        ("run.csv run.csv --baseline old", "either two files"),
        ("run.csv --baseline older", "It has old, new"),
        ("absent.csv --baseline old --fail-slower 2%", "No such file"),
        ("run.csv --baseline old --json --format latex", "not allowed with"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(command, words, message):
    cb.write_samples(EQUAL, "run.csv")
    [line] = command("compare", *words.split(), status=2).err.splitlines()
    assert message in line


def test_a_table_with_only_the_required_columns(command):
    cb.write_samples(EQUAL.drop(columns=["run", "machine", "reference_seconds"]), "run.csv")
    assert "2 no slower" in command(*GATE).out
