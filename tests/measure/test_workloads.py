"""Associated data, several keys and mixes of lengths, together with the other arguments of `benchmark`."""

import pandas as pd
import pytest
from support import expected

import cipherbench as cb
from cipherbench.measure import inputs
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.turns import Sampler
from cipherbench.measure.trial import Trial
from cipherbench.sizes import GiB, MiB

AWKWARD = cb.mix([0, 0, 1, 15, 16, 17, 1500, 70_001], name="awkward")


@pytest.fixture(autouse=True)
def short_series(monkeypatch):
    monkeypatch.setattr("cipherbench.measure.mixes._ENOUGH_MESSAGES", 24)
    monkeypatch.setattr("cipherbench.measure.engine.contestant.Contestant.sample_seconds", 0.001)


def quick(ciphers="aes-128-gcm", backends="openssl", sizes=64, **options):
    return cb.benchmark(ciphers, backends, sizes, **{"repeats": 1, "progress": False} | options)


def values(samples, *columns):
    return set(samples[list(columns)].itertuples(index=False, name=None))


def test_a_mix_with_empty_and_long_messages_passes_on_every_kind_of_call():
    names, backends = ["aes-128-gcm", "aes-128-cbc", "chacha20"], ["openssl", "pycryptodome", "numba-simd"]
    samples = quick(names, backends, AWKWARD, timers=["native", "cipher", "call"], aad=5, keys=3)
    assert len(samples) == 3 * 2 * (1 + 3 + 3)
    assert values(samples, "data", "bytes") == {("awkward, mix of 8 lengths", 8944)}


def test_a_row_claims_only_what_ran(capsys):
    timers = ["native", "cipher", "call", "native-setup", "setup"]
    samples = quick(["aes-128-gcm", "chacha20"], "numba-simd", "imix", timers=timers, aad=13, keys=4)
    assert values(samples.query("cipher == 'aes-128-gcm'"), "timer", "aad_bytes", "keys") == {
        *[("native", 13, 4), ("cipher", 13, 4), ("call", 13, 1), ("native-setup", 0, 1), ("setup", 0, 1)]
    }
    assert set(samples.query("cipher == 'chacha20'")["aad_bytes"]) == {0}
    notices = capsys.readouterr().err
    assert "since they authenticate nothing: chacha20" in notices
    assert "one key under the 'call' timer" in notices


@pytest.mark.parametrize("options", [{"keys": 3}, {"messages": 5}, {"threads": 2}, {"timers": "call"}])
def test_cascades_batches_and_threads_take_a_mix_and_associated_data(options):
    names = ["aes-128-ctr+aes-128-gcm", "aes-128-gcm+aes-128-ecb", "rc6-ctr"]
    samples = quick(names, "numba-simd", [100, cb.mix([0, 33, 200])], aad=13, **options)
    assert len(samples) == 3 * 2 * 2
    for name, value in options.items():
        assert set(samples["timer" if name == "timers" else name]) == {value}


def test_a_mix_of_a_users_data_reaches_a_users_timer(tmp_path):
    (tmp_path / "log.txt").write_bytes(b"0123456789")
    seen = set()

    def bind_series(case, messages):
        seen.update(bytes(message.source) for message in messages)

        def one_pass():
            return [
                expected(case.cipher, each.keys, each.ivs, each.source, aad=case.aad) for each in messages
            ]

        return Trial(one_pass, facts={"version": "7"})

    timer = Timer("mine", TIMERS["cipher"].bind, bind_series=bind_series)
    options = {"data": tmp_path / "log.txt", "timers": timer, "operations": "encrypt", "aad": 2}
    samples = quick(sizes=cb.mix([2, 12], name="rows"), **options)
    assert seen == {b"01", b"012345678901"}
    assert values(samples, "data", "bytes", "version") == {
        ("log.txt, repeated, rows, mix of 2 lengths", 7, "7")
    }


def test_a_call_on_a_mix_holds_one_result_at_a_time():
    mix = cb.mix([8 * MiB] * 6 + [40 * MiB])
    samples = quick("aes-128-ctr", sizes=mix, timers="call", operations="encrypt", memory=True)
    assert samples["peak_bytes"].item() == pytest.approx(40 * MiB, abs=12 * MiB)


def test_an_interrupted_run_of_a_mix_resumes_but_not_as_another_workload(monkeypatch, capsys):
    sample, taken = Sampler.sample, []

    def interrupt_the_third(*arguments):
        taken.append(None)
        if len(taken) == 3:
            raise KeyboardInterrupt
        return sample(*arguments)

    monkeypatch.setattr(Sampler, "sample", interrupt_the_third)
    monkeypatch.setattr("cipherbench.measure.engine.resuming._agree", lambda *_: True)
    options = {"sizes": cb.mix([1, 3], name="same"), "aad": 13, "keys": 2, "repeats": 3}
    with pytest.raises(KeyboardInterrupt) as interruption:
        quick(**options)
    for change in ({"sizes": cb.mix([2, 2], name="same")}, {"aad": 14}, {"keys": 3}):
        quick(**options | change)
    assert "Resuming" not in capsys.readouterr().err
    resumed = quick(**options)
    assert len(resumed) == 6
    assert values(interruption.value.samples, "seconds", "cycles") < values(resumed, "seconds", "cycles")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aad": b"header"}, "aad is a number of bytes.*b'header'"),
        ({"aad": -1}, "aad is a number of bytes"),
        ({"keys": 0}, "keys must be a whole number"),
        ({"sizes": "imx"}, "got 'imx'.*'imix'"),
        ({"sizes": [cb.mix([1], "a"), cb.mix([2], "a")]}, "the same name"),
        ({"keys": 2, "messages": 2}, "a batch of messages has one key"),
        ({"keys": 2, "timers": "file"}, "takes one key"),
        ({"aad": 1, "timers": "file"}, "takes no associated data"),
        ({"timers": "native"}, "openssl can be called only from Python"),
        (
            {"timers": "native", "backends": "numba-simd", "ciphers": "chacha20+aes-128-gcm"},
            "takes no cascade",
        ),
        ({"timers": "native", "backends": "numba-simd", "ciphers": "chacha20", "threads": 2}, "one thread"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options)


def test_a_length_that_a_cipher_cannot_take_costs_it_the_mix(capsys):
    samples = quick(["aes-128-xts", "aes-128-gcm"], sizes=cb.mix([3, 64], name="short"))
    assert set(samples["cipher"]) == {"aes-128-gcm"}
    assert "short, mix of 2 lengths, which has aes-128-xts at 3 B" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"keys": 10**12},
        {"keys": 10**12, "sizes": "imix"},
        {"messages": 10**12, "sizes": "imix"},
        {"aad": "64 TB", "ciphers": "aes-128-gcm", "backends": "pycryptodome"},
        {"aad": "64 TB", "keys": 2},
        {"sizes": cb.mix([1, 2**46]), "ciphers": "aes-128-ctr"},
    ],
)
def test_a_workload_that_cannot_fit_is_refused_before_any_work(options):
    with pytest.raises(MemoryError, match=r"needs about .* TiB of memory"):
        quick(**options)


def test_back_ends_share_the_long_messages_of_many_keys(monkeypatch):
    cases = [
        Case("aes-128-gcm", backend, 1, operation, TIMERS["cipher"], key_count=1000)
        for backend in ("numba-scalar", "numba-simd", "pycryptodome")
        for operation in ("encrypt", "decrypt")
    ]
    plan = Plan(dict.fromkeys(contestants(cases, [inputs.random_bytes(MiB)]), 1))
    monkeypatch.setattr("cipherbench.measure.system.capacity.available_memory", lambda: 3 * GiB)
    plan.require_room()
    monkeypatch.setattr("cipherbench.measure.system.capacity.available_memory", lambda: GiB)
    with pytest.raises(MemoryError, match="a valid message for each key"):
        plan.require_room()


def test_the_new_columns_survive_a_file_and_older_files_get_their_usual_values(tmp_path):
    samples = quick(sizes=[64, "imix"], aad=[0, 13], keys=[1, 3], operations="encrypt")
    assert set(samples["method_version"]) == {2}
    hertz = samples["cycles"] / samples["seconds"]
    assert hertz.between(1e8, 1e10).all()
    assert samples["clock_from"].str.startswith("a chain of").all()

    new = ["aad_bytes", "keys", "cycles", "clock_from", "method_version"]
    cb.write_samples(samples, tmp_path / "new.csv")
    read = cb.read_samples(tmp_path / "new.csv")
    pd.testing.assert_frame_equal(read[["data", *new]], samples[["data", *new]], check_dtype=False)
    summary = cb.summarize(read)
    assert len(summary) == 8
    assert summary["cycles_per_byte"].tolist() == pytest.approx(list(samples["cycles"] / samples["bytes"]))

    samples.head(1).drop(columns=new).to_csv(tmp_path / "old.csv", index=False)
    [old] = cb.summarize(cb.read_samples(tmp_path / "old.csv")).to_dict("records")
    assert (old["aad_bytes"], old["keys"]) == (0, 1)
    assert pd.isna(old["cycles"]) and pd.isna(old["cycles_per_byte"])


def test_a_case_on_a_gpu_has_no_cycles(monkeypatch):
    monkeypatch.setattr("cipherbench.crypto.backends.registry.GPU", "pycryptodome")
    monkeypatch.setattr("cipherbench.measure.cases.selection.why_untimeable", lambda name: None)
    samples = quick(backends=["pycryptodome", "openssl"], sizes=[64, 1500], operations="encrypt")
    for table, column in (
        (samples, "cycles"),
        (cb.summarize(samples), "cycles"),
        (cb.costs(samples), "fixed_cycles"),
    ):
        assert table[column].isna().tolist() == (table["backend"] == "pycryptodome").tolist()
