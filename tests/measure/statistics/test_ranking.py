"""The ranking and its recommendation, on made-up samples whose right answers are known."""

import json

import pandas as pd
import pytest
from made_up_speeds import ENDS, made_up

import cipherbench as cb
from cipherbench.cli.main import main
from cipherbench.sizes import KiB, MiB


def test_only_authenticated_ciphers_are_recommended_however_slow():
    speeds = {"rc4": 900, "aes-128-ecb": 800, "mine": 700, "chacha20": 600, "aes-128-gcm+aes-128-cbc": 500}
    speeds |= {"aes-256-gcm": 100, "aes-128-gcm": 99, "aes-192-gcm": 50}
    table = cb.rank(made_up(speeds))
    assert list(table["cipher"]) == list(speeds) and list(table["rank"]) == list(range(1, 9))
    assert list(table["safety"]) == ["unsafe", "unsafe", "unvetted", *["safe"] * 5]
    assert list(table["cipher"][table["recommended"]]) == ["aes-256-gcm", "aes-128-gcm"]
    assert list(table["authenticated"]) == [False] * 4 + [True] * 4
    assert list(table.loc[0, ["mib_per_s", "ci_low", "ci_high"]]) == pytest.approx([900, *900 / ENDS])


def test_single_samples_show_no_tie():
    table = cb.rank(made_up({"aes-128-gcm": 9, "aes-256-gcm": 1}, spread=[1]))
    assert list(table["recommended"]) == [True, False]


@pytest.mark.parametrize("backend", ["numba-scalar", "numba-simd", "numba-cuda", "my library"])
def test_only_a_maintained_library_is_recommended(backend, capsys):
    fast = made_up({"aes-128-gcm": 9}, backend=[backend])
    table = cb.rank(pd.concat([fast, made_up({"aes-128-gcm": 1}, backend=["pycryptodome"])]))
    assert table[["safety", "recommended"]].to_numpy().tolist() == [["unvetted", False], ["safe", True]]
    assert not capsys.readouterr().err


def test_a_short_key_is_unsafe():
    short = ["rc6-8-ctr", "rc6-120-cbc", "blowfish-32-ctr", "rc4-40", "rc6-64-ctr+aes-256-gcm"]
    samples = made_up(dict.fromkeys([*short, "rc6-128-ctr"], 1), [KiB], ["cipher"], backend=["numba-scalar"])
    assert list(cb.rank(samples)["safety"]) == ["unsafe"] * 5 + ["unvetted"]
    assert list(cb.summarize(samples)["unsafe"]) == [True] * 5 + [False]


def test_without_a_recommendation_the_output_says_what_to_add(capsys):
    samples = made_up({"aes-256-ctr": 3, "rc4": 2, "des-ctr+aes-128-gcm": 1})
    assert not cb.rank(samples)["recommended"].any()
    assert "Add aes-256-gcm on openssl" in capsys.readouterr().err


@pytest.mark.parametrize(
    "asked",
    ["--cipher aes-128-ctr --backend pycryptodome --threads 2", "--cipher rc4 --backend numba-scalar"],
)
def test_the_command_says_what_to_add_and_that_is_then_recommended(asked, capsys):
    words = f"bench {asked} --size 1k --processes 1 --repeats 1 --quiet".split()
    assert main(words) == 0
    nothing, _, flags = capsys.readouterr().out.splitlines()[-1].partition(" Add ")
    assert nothing.startswith("Nothing is recommended")
    assert main([*words, *flags.rstrip(".").split(), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert {row["cipher"] for row in result["ranking"] if row["recommended"]} == {"aes-256-gcm"}
    assert "Packets (1 KiB), from Python: aes-256-gcm on " in result["advice"]


def test_a_ranking_is_by_the_time_for_all_inputs():
    small = made_up({"chacha20": 1, "aes-128-gcm": 4}, [MiB])
    large = made_up({"chacha20": 9, "aes-128-gcm": 3}, [9 * MiB])
    table = cb.rank(pd.concat([small, large]))
    assert list(table["mib_per_s"]) == pytest.approx([10 / (1 + 1), 10 / (1 / 4 + 3)])
    assert set(table["bytes"]) == {10 * MiB}


@pytest.mark.parametrize(("speed", "said"), [(9, True), (3.01, False), (2, False)])
def test_different_winners_are_named_only_if_both_are_sure(speed, said, capsys):
    small = made_up({"rc4": 1, "aes-128-gcm": 4}, [KiB])
    cb.rank(pd.concat([small, made_up({"rc4": speed, "aes-128-gcm": 3}, [MiB])]))
    assert ("on openssl at 1 KiB, and rc4 on openssl (unsafe) at 1 MiB" in capsys.readouterr().err) == said


def test_machines_operations_and_other_inputs_are_ranked_apart():
    both = made_up({"chacha20": 2, "rc4": 1}, machine=["a", "b"], operation=["encrypt", "decrypt"])
    table = cb.rank(pd.concat([both, made_up({"aes-128-gcm": 9}, [MiB], machine=["a"])]))
    assert list(table["rank"]) == [1, 2] * 4 + [1]
