"""`messages`: many to a call, verified as single ones are, and reported as one."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import expected, made_up_run

import cipherbench as cb
from cipherbench.measure import inputs
from cipherbench.measure.case import Case, Timer, ivs_at
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cases.selection import select_cases
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.timing import Reading
from cipherbench.measure.verify.expected_output import encrypt_independently

NAMES = ["aes-128-gcm", "aes-128-cbc", "aes-128-ecb", "chacha20", "rc6-cbc", "des-ecb+aes-128-ctr"]


def quick(ciphers="aes-128-gcm", backends="openssl", sizes=21, **options):
    return cb.benchmark(ciphers, backends, sizes, **{"repeats": 1, "progress": False} | options)


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_is_judged_against_each_message_under_its_own_iv(name):
    case, plaintext = (
        Case(name, "numba-scalar", 1, "encrypt", TIMERS["cipher"], messages=5),
        bytes(range(105)),
    )
    ivs = [ivs_at(case.iv_rows(), at) for at in range(5)]
    alone = [expected(name, case.keys, iv, plaintext[21 * at :][:21]) for at, iv in enumerate(ivs)]
    out = memoryview(bytearray(case.ciphertext_size(105)))
    assert encrypt_independently(case, memoryview(plaintext), out) == b"".join(alone)
    assert len(set(map(tuple, ivs))) == (1 if name == "aes-128-ecb" else 5)


def test_batches_and_single_messages_take_turns(capsys):
    samples = quick(
        NAMES, ["pycryptodome", "numba-scalar"], messages=[1, 7], timers=["cipher", "call", "setup"]
    )
    assert set(samples["bytes"]) == {21}
    counts = samples.groupby(["messages", "timer"]).size()
    assert counts[7].to_dict() == counts[1].drop("setup").to_dict()
    assert set(samples.query("messages == 7")["cipher"]) == set(NAMES)
    assert "the 'setup' timer takes one message to a call" in capsys.readouterr().err


def test_times_and_sizes_are_those_of_one_message():
    def a_second(case, source, out):
        assert len(source) % case.messages == 0
        trial = TIMERS["cipher"].bind(case, source, out)
        return replace(trial, loop=lambda loops: Reading(1.0, 0.5, trial.call()))

    timer = Timer("a second", a_second, uses_out=True, batches=True)
    samples = quick(sizes=None, data=b"twelve bytes", messages=[1, 50], timers=timer, operations="decrypt")
    assert samples[["data", "bytes", "seconds", "cpu_seconds"]].values.tolist() == [
        *(["buffer", 12, 1, 0.5], ["buffer", 12, 0.02, 0.01])
    ]
    assert cb.summarize(samples)["messages_per_s"].tolist() == [1, 50]
    assert cb.compare(samples, {"messages": 1})["speedup"].tolist() == [1, 50]
    assert cb.rank(samples)[["rank", "messages"]].values.tolist() == [[1, 1], [1, 50]]
    assert "50 to a call" in cb.plot_ranking(samples).axes[1].get_title(loc="left").replace("\n", " ")


@pytest.mark.parametrize("culprits", [{"openssl"}, {"openssl", "pycryptodome"}])
def test_a_wrong_batch_gives_no_sample_even_if_the_references_is_as_wrong(culprits, monkeypatch):
    genuine = cb.Cipher.encrypt_many

    def one_iv_for_all(cipher, messages, *, ivs, aads, out):
        ivs = np.repeat(ivs[:1], len(ivs), axis=0) if cipher.backend in culprits else ivs
        return genuine(cipher, messages, ivs=ivs, aads=aads, out=out)

    monkeypatch.setattr(cb.Cipher, "encrypt_many", one_iv_for_all)
    with pytest.raises(cb.VerificationError, match=r"disagrees with|differs from itself alone"):
        quick(messages=9, operations="encrypt")


def test_a_study_cuts_one_input_into_each_number_of_messages(capsys):
    cases = select_cases("aes-128-gcm", "openssl", operations="encrypt", messages=[1, 4, 7])
    labels = [each.labels()[0] for each in contestants(cases, [inputs.random_bytes(100)])]
    assert [(each["messages"], each["bytes"]) for each in labels] == [(1, 100), (4, 25)]
    assert "100 bytes as 7 equal messages" in capsys.readouterr().err


def test_the_command_shows_messages_a_second_and_reads_memory(command):
    words = (
        "bench --cipher aes-128-gcm --backend openssl --operation decrypt --processes 2 --repeats 1 --quiet"
    )
    header = command(*words.split(), "--messages", "300").out.splitlines()[2]
    assert "MiB/s" in header and "messages/s" in header
    more = "--messages 20000 --size 1k --timer call --memory --json --processes 1"
    [case] = json.loads(command(*words.split(), *more.split()).out)["cases"]
    assert (case["messages"], case["bytes"], case["peak_mib"]) == (20000, 1024, pytest.approx(20, abs=3))


def test_an_older_file_has_one_message_to_a_call(tmp_path):
    cb.write_samples(made_up_run(0), tmp_path / "old.csv")
    old = cb.read_samples(tmp_path / "old.csv")
    assert set(old["messages"]) == {1}
    verdicts = cb.compare_runs(old, made_up_run(1).assign(messages=[1] * 24 + [9] * 24))["verdict"]
    assert verdicts.tolist() == ["no slower", "only before", "only after"]
