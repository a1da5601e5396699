"""`benchmark`, `summarize` and `compare` as a user calls them."""

import getpass
import itertools
import json
import os
import platform
import sys

import numpy as np
import pandas as pd
import pytest
from support import CPU_BACKENDS, run_python

import cipherbench as cb
from cipherbench.crypto.buffers import address
from cipherbench.measure import inputs
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cases.shared_buffers import SharedBuffers
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.statistics.estimate import median
from cipherbench.measure.system import machine
from cipherbench.measure.timing import wall_clock
from cipherbench.measure.trial import Trial
from cipherbench.sizes import MiB
from cipherbench.study.results import Results

CASE = [
    "cipher",
    "backend",
    "threads",
    "operation",
    "timer",
    "data",
    "bytes",
    "messages",
    "aad_bytes",
    "keys",
]


def quick(ciphers="aes-128-ctr", backends="openssl", sizes=100, **options):
    return cb.benchmark(ciphers, backends, sizes, **{"repeats": 1, "progress": False} | options)


def test_a_row_for_each_sample(capsys):
    names = ["AES-128-CTR", "des-ecb+aes-128-ecb"]
    samples = quick(names, CPU_BACKENDS, [1001, "2 KB"], timers=["cipher", "call", "setup"], repeats=2)
    assert list(samples.drop(columns="core_kind", errors="ignore")) == [
        *CASE,
        *("repeat", "loops", "seconds", "cpu_seconds", "cycles", "baseline_bytes", "peak_bytes", "run"),
        *("machine", "method_version", "clock_from"),
        *("reference_seconds", "waited_seconds", "reference_task", "rekeys", "checked_by"),
    ]
    assert len(samples) == (4 + 3) * 2 * 2 * 3 * 2
    assert not samples.duplicated([*CASE, "repeat"]).any()
    assert set(samples["bytes"]) == {1001, 2048}
    assert set(samples["cipher"]) == {name.lower() for name in names}
    assert (samples["seconds"] > 0).all()
    assert samples["peak_bytes"].isna().all()
    assert samples["run"].nunique() == 1
    assert samples["run"][0] != quick()["run"][0]
    printed = capsys.readouterr()
    assert "openssl does not offer des-ecb+aes-128-ecb" in printed.err
    assert not printed.out


def test_cases_and_sizes_take_turns_in_changing_order():
    order = []

    def noting(case, source, out):
        call = TIMERS["cipher"].bind(case, source, out).call

        def loop(loops):
            order.append((case, len(source)))
            return wall_clock(call, loops)._replace(seconds=2.0)  # So long a call is made once for a sample.

        return Trial(loop=loop)

    quick(backends=CPU_BACKENDS[:2], sizes=[100, 200], repeats=4, timers=Timer("noting", noting, True))
    rounds = [tuple(order[start:][:8]) for start in range(-32, 0, 8)]
    assert all(len(set(each)) == 8 for each in rounds)
    assert len(set(rounds)) > 1
    for each in rounds:
        runs = itertools.groupby(each, key=lambda entry: (entry[0].operation, entry[1]))
        assert [len(list(together)) for _, together in runs] == [2] * 4


def test_a_buffer_too_large_for_a_cluster_goes_to_a_process_of_this_machine():
    options = {"operations": "encrypt", "repeats": 1, "processes": 1, "patience": 0}
    samples = cb.benchmark("aes-128-ctr", "openssl", data=bytes(2 << 20), **options)
    assert samples[["data", "bytes", "process"]].to_numpy().tolist() == [["buffer", 2 << 20, 0]]


def test_both_directions_read_the_same_buffer_after_the_first_process():
    places = []

    def noting(case, source, out):
        places.append(address(source))
        return TIMERS["cipher"].bind(case, source, out)

    timer = Timer("noting", noting, True)
    cases = [Case("aes-128-cbc", "openssl", 1, each, timer) for each in ("encrypt", "decrypt")]
    entered = contestants(cases, [inputs.random_bytes(size) for size in (100, 9000)])
    samples = driver.measure(Plan(dict.fromkeys(entered, 4), 2))
    assert list(map(len, samples.values())) == [4] * 4  # Each was checked, so each read its own input.
    assert len(set(places[-4:])) == 1


def test_rows_say_when_a_library_runs_the_key_schedule_for_each_message(tmp_path):
    names, backends = ["aes-128-ecb", "aes-128-cbc", "aes-128-gcm"], ["openssl", "pycryptodome"]
    cb.write_samples(quick(names, backends, operations="encrypt"), tmp_path / "a.csv")
    samples = cb.read_samples(tmp_path / "a.csv")
    for table in (cb.summarize(samples), cb.rank(samples)):
        assert set(table.loc[table["rekeys"], ["cipher", "backend"]].itertuples(index=False)) == {
            *[("aes-128-cbc", "openssl"), ("aes-128-cbc", "pycryptodome"), ("aes-128-gcm", "pycryptodome")]
        }


def test_a_size_that_a_cipher_cannot_take_is_left_out_and_named(capsys):
    samples = quick(["aes-128-xts", "aes-128-gcm"], sizes=[5, 64], operations="encrypt")
    assert set(samples[["cipher", "bytes", "checked_by"]].itertuples(index=False)) == {
        ("aes-128-xts", 64, "pycryptodome" if "aes-128-xts" in cb.ciphers("pycryptodome") else "numba-simd"),
        *(("aes-128-gcm", size, "pycryptodome") for size in (5, 64)),
    }
    assert "Left out: aes-128-xts at 5 B" in capsys.readouterr().err
    with pytest.raises(ValueError, match="Nothing is left"):
        quick("aes-128-xts", sizes=5)


def test_decryption_when_no_ciphertext_can_be_kept(monkeypatch):
    monkeypatch.setattr("cipherbench.measure.cases.shared_buffers.KEPT_CIPHERTEXT", 0)
    assert len(quick(["aes-128-ctr", "aes-256-ecb"], repeats=3)) == 12


def test_progress_shows_the_time_left(capsys):
    quick(progress=True)
    assert "00:00 left" in capsys.readouterr().err


def test_the_users_own_data(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "same.txt").write_bytes(b"x" * 30)
    (tmp_path / "é.bin").write_bytes(b"y" * 50)
    whole = quick(sizes=None, data=[str(tmp_path / "é.bin"), np.zeros(5), *tmp_path.glob("*/same.txt")])
    assert dict(zip(whole["data"], whole["bytes"], strict=True)) == {
        "é.bin": 50,
        "buffer": 40,
        **{str(tmp_path / folder / "same.txt"): 30 for folder in "ab"},
    }
    fitted = quick(sizes=[20, 120], data=tmp_path / "é.bin")
    assert dict(zip(fitted["data"], fitted["bytes"], strict=True)) == {"é.bin": 20, "é.bin, repeated": 120}
    assert bytes(inputs.from_buffer(b"abc", "letters", 7).load()) == b"abcabca"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"ciphers": ["rot13"]}, ValueError, "'rot13'.*aes-128-ecb"),
        ({"ciphers": []}, ValueError, "ciphers must hold at least one"),
        ({"ciphers": "des-ecb"}, ValueError, "Nothing is left.*openssl does not offer des-ecb"),
        ({"backends": ["rust"]}, ValueError, "'rust'.*openssl"),
        ({"sizes": ["big"]}, ValueError, "16 KiB.*'big'"),
        ({"operations": ["sign"]}, ValueError, "'sign'.*encrypt"),
        ({"timers": ["wall"]}, ValueError, "'wall'.*cipher, call"),
        ({"timers": ["kernel"]}, ValueError, "'kernel' timer is for numba-cuda"),
        ({"threads": [0]}, ValueError, "1 or more; got 0"),
        ({"repeats": 0}, ValueError, "repeats.*got 0"),
        ({"data": b""}, ValueError, "buffer is empty"),
        ({"data": "no such file"}, FileNotFoundError, "no such file"),
    ],
)
def test_mistakes_are_explained(arguments, error, message):
    with pytest.raises(error, match=message):
        quick(**arguments)


def test_a_size_that_cannot_fit_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(SharedBuffers, "__init__", lambda *_: pytest.fail("buffers were allocated"))
    with pytest.raises(MemoryError, match=r"64 TiB needs about .* is available"):
        quick(sizes=[100, "64 TB"])


def test_a_run_needs_no_writable_home(monkeypatch, tmp_path, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "file" / name)
    assert len(quick()) == 2
    assert "start again" in capsys.readouterr().err


def test_the_simulator_is_never_timed():
    code = """
import pytest, cipherbench as cb
assert "numba-cuda" in cb.backends()
with pytest.raises(cb.BackendUnavailable, match="simulated"):
    cb.benchmark("aes-128-ecb", "numba-cuda", 16)
print(cb.benchmark("aes-128-ecb", None, 16, repeats=1)["backend"].unique().tolist())
"""
    c_libraries = [each for each in ("libcrypto", "libgcrypt") if each in cb.backends()]
    assert run_python(code, NUMBA_ENABLE_CUDASIM=1).stdout == f"{CPU_BACKENDS + c_libraries}\n"


@pytest.mark.parametrize(
    ("name", "backend", "results"),
    [
        ("aes-128-cbc", "openssl", 1),
        ("rc4", "pycryptodome", 1),
        ("aes-128-ctr+aes-256-ecb", "pycryptodome", 2),
        ("des-ecb+aes-128-ecb", "numba-simd", 1),
    ],
)
def test_memory_is_the_result_and_nothing_more(name, backend, results):
    samples = quick(name, backend, 40 * MiB + 5, timers=["cipher", "call"], operations="encrypt", memory=True)
    peaks = cb.summarize(samples).set_index("timer")["peak_mib"]
    assert peaks["cipher"] < 4
    assert peaks["call"] == pytest.approx(40 * results, abs=4)
    assert (samples["baseline_bytes"] > 40 * MiB).all()


def test_memory_below_an_earlier_peak_is_still_seen():
    code = """
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.case import Case
b"x" * (200 << 20)
case = Case("aes-128-ctr", "openssl", 1, "encrypt", TIMERS["call"])
print(case.read_peak(memoryview(b"x" * (40 << 20)))["peak_bytes"] / 2**20)
"""
    assert float(run_python(code).stdout) == pytest.approx(40, abs=4)


def test_a_module_that_only_a_long_message_loads_is_not_the_calls_memory(tmp_path):
    (tmp_path / "bulky.py").write_text("TABLE = b'x' * (30 << 20)")
    code = """
from cipherbench.measure.system import memory
print(memory.growth_during(lambda: __import__("bulky"))[0]["peak_bytes"] / 2**20)
"""
    assert float(run_python(code, PYTHONPATH=str(tmp_path)).stdout) < 1


@pytest.mark.skipif(sys.platform != "linux", reason="It imitates gVisor, a sandbox for Linux")
@pytest.mark.parametrize("has_rusage", [True, False])
def test_without_vmhwm_memory_is_read_or_said_to_be_unavailable(has_rusage, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(f"""
import pathlib, resource, types
read = pathlib.Path.read_bytes
pathlib.Path.read_bytes = lambda path: read(path).replace(b"VmHWM:", b"Other:")
if not {has_rusage}:
    resource.getrusage = lambda who: types.SimpleNamespace(ru_maxrss=0)
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    samples = quick("aes-128-ctr", "openssl", 40 * MiB, timers="call", operations="encrypt", memory=True)
    estimate = Results(samples).memory("aes-128-ctr", 40 * MiB)
    if has_rusage:
        assert estimate.value == pytest.approx(40, abs=4)
    else:
        assert "peak memory" in estimate.missing
        with pytest.raises(ValueError, match="does not keep"):
            cb.plot_memory(samples)


def test_the_machine_record_names_nobody(monkeypatch):
    record, key = machine.record(), machine.key()
    assert {"processor", "features", "gpu", "versions", "commit"} <= set(record)
    assert "commit" not in machine.conditions()
    assert "bitsliced" in record["backends"]["numba-simd"]["des"]
    assert not {platform.node(), getpass.getuser()} & set(json.dumps(record).split('"'))
    monkeypatch.setenv("CIPHERBENCH_MACHINE_LABEL", "twin")
    assert machine.key() != key


def made_up(seconds, **columns):
    case = dict(
        zip(CASE, ["aes-128-ecb", "openssl", 1, "encrypt", "cipher", "zeros", 4 * MiB, 1, 0, 1], strict=True)
    )
    readings = {"seconds": seconds, "cpu_seconds": np.array(seconds) * 1.5, "peak_bytes": 3 * MiB}
    return pd.DataFrame(case | readings | {"run": "r", "machine": "m"} | columns)


def test_summarize_flags_noise_and_drops_nothing():
    steady, wild = [2.0, 1.99, 2.01, 2.0, 1.98, 2.02], [1, 2, 3, 4, 5, 600]
    summary = cb.summarize(pd.concat([made_up(steady), made_up(wild, machine="other")]))
    assert summary["ci_low_s"].tolist() == [median(steady).low, median(wild).low]
    assert summary["ci_high_s"].tolist() == [median(steady).high, median(wild).high]
    in_cycles = ["cycles", "cycles_per_byte"]
    assert summary[in_cycles].isna().all(axis=None)
    assert summary.drop(columns=[*CASE, *in_cycles, "ci_low_s", "ci_high_s"]).to_dict("list") == {
        "machine": ["m", "other"],
        "n": [6, 6],
        "median_s": [2, 3.5],
        "mib_per_s": [2, 4 / 3.5],
        "cpu_percent": pytest.approx([150, 150]),
        "peak_mib": [3, 3],
        "noisy": [False, True],
        "unit": ["round", "round"],
        "rekeys": [False, False],
        "messages_per_s": [1 / 2, 1 / 3.5],
        "unsafe": [True, True],
    }


def test_compare_matches_like_with_like(capsys):
    spread = np.linspace(0.99, 1.01, 9)
    samples = pd.concat(
        made_up(seconds * spread, backend=backend, bytes=size, machine=key)
        for seconds, backend, size, key in [
            (8, "pycryptodome", 1, "m"),
            (2, "openssl", 1, "m"),
            (3, "pycryptodome", 2, "m"),
            (6, "openssl", 2, "m"),
            (1, "openssl", 1, "has no baseline"),
        ]
    )
    result = cb.compare(samples, baseline={"backend": "pycryptodome"})
    assert result["speedup"].tolist() == pytest.approx([1, 4, 1, 0.5])
    assert 3.9 < result["ci_low"][1] < 4 < result["ci_high"][1] < 4.1
    assert "1 of 5" in capsys.readouterr().err

    assert cb.compare(samples, {"bytes": 1})["speedup"].tolist() == pytest.approx([1, 1, 16 / 3, 2 / 3, 1])
    runs = pd.concat([made_up(2 * spread, run="before"), made_up(spread, run="after")])
    assert cb.compare(runs, {"run": "before"})["speedup"].tolist() == pytest.approx([1, 2])
    with pytest.raises(ValueError, match=r"'botan'.*pycryptodome, openssl"):
        cb.compare(samples, {"backend": "botan"})
    with pytest.raises(ValueError, match=r"cipher, backend.*'library'"):
        cb.compare(samples, {"library": "openssl"})
    with pytest.raises(ValueError, match="lacks the columns seconds"):
        cb.summarize(samples.drop(columns="seconds"))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can be told to reuse pages")
@pytest.mark.parametrize(("pages", "paying"), [("reused", 0), ("fresh", 2)])
def test_no_sample_of_a_long_call_pays_for_fresh_pages_if_they_are_to_be_reused(pages, paying):
    code = f"""
import resource
from cipherbench.measure.engine import records, turns
from cipherbench.measure import timing
from cipherbench.measure.engine.contestant import Findings
from cipherbench.measure.system.pages import Pages
from cipherbench.measure.engine.schedule import Assignment
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.trial import Trial

class Allocating(Contestant):
    def labels(self):
        return [{{}}]

    def prepare(self, workspace, findings):
        return Trial(loop=self.time, check=lambda reading: None)

    def time(self, loops):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        result = b"." * 2**26
        return timing.Reading(1.0, resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before, result)

    def columns(self, reading):
        return [{{"faults": reading.cpu_seconds}}]

assignment = Assignment(0, Allocating(), [0, 1], Findings(loops=1, seconds=1.0))
reports = turns.take_turns([assignment], "seed", None, Pages({pages!r}))
first, second = (each.rows[0]["faults"] for each in reports if isinstance(each, records.Sample))
print((first > 16) + (second > 16))
"""
    assert int(run_python(code).stdout) == paying
