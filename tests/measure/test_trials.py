"""The contract for a thing to time, and the core that it is timed on."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest
from Crypto.Cipher import ARC4

import cipherbench as cb
from cipherbench.measure.case import Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.system import cores, machine
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.runtimes.chains import Chain
from cipherbench.runtimes.file_job import FileRun

ALLOWED = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
can_pin = pytest.mark.skipif(len(ALLOWED) < 2, reason="needs sched_setaffinity and two cores")


@dataclass(eq=False)
class Given(Contestant):
    trial: Trial

    def labels(self):
        return [{}]

    def prepare(self, workspace, findings):
        return self.trial


def samples_of(trial):
    [rows] = driver.measure(Plan({Given(trial): 2}, noise=None)).values()
    return rows


def benchmark(bind=None, **options):
    timer = Timer("mine", bind, uses_out=True, batches=True) if bind else "cipher"
    options = {"operations": "encrypt", "repeats": 2, "progress": False} | options
    return cb.benchmark("aes-128-ctr", "openssl", 64, timers=timer, **options)


def test_a_trial_needs_something_to_time_and_a_check():
    with pytest.raises(TypeError, match="needs a call to time, or a loop"):
        Trial()
    with pytest.raises(TypeError, match="nothing is timed unchecked"):
        samples_of(Trial(lambda: 1))
    with pytest.raises(cb.VerificationError, match="fails its timer's own check"):
        samples_of(Trial(lambda: 1, is_right=lambda result: result == 2))
    assert len(samples_of(Trial(lambda: 2, is_right=lambda result: result == 2))) == 2


def test_a_call_can_be_prepared_anew_for_each_loop():
    def prepare():
        return iter(range(1, 9)).__next__

    trial = Trial.prepared_each_time(prepare)
    assert [trial.time(loops).returned for loops in (3, 2)] == [3, 2]


def test_a_loop_of_its_own_gives_its_counters_and_facts_as_columns():
    def bind(case, source, out):
        call = TIMERS["cipher"].bind(case, source, out).call
        return Trial(loop=lambda loops: Reading(0.5, 0.5, call(), {"cycles": 1000}), facts={"clock": "tsc"})

    samples = benchmark(bind, messages=[1, 4], repeats=1)
    assert samples[["cycles", "clock"]].values.tolist() == [[1000, "tsc"], [250, "tsc"]]


@can_pin
@pytest.mark.parametrize(("threads", "pinned"), [(1, True), (2, False)])
def test_only_a_sample_on_one_thread_is_kept_to_one_core(threads, pinned, monkeypatch):
    seen = []

    def note_the_cores(make_calls, loops):
        seen.append(os.sched_getaffinity(0))
        return Reading(1, 1, make_calls())

    monkeypatch.setattr("cipherbench.measure.cases.python_timer.timed", note_the_cores)
    benchmark(threads=threads)
    *untimed, first, second = seen
    assert untimed and all(each == ALLOWED for each in untimed)
    assert len(first) == len(second) == (1 if pinned else len(ALLOWED))
    assert os.sched_getaffinity(0) == ALLOWED


@can_pin
def test_a_process_that_a_users_timer_starts_has_every_core():
    def count_cores():
        line = [sys.executable, "-S", "-c", "import os; print(len(os.sched_getaffinity(0)))"]
        return int(subprocess.check_output(line))

    samples = benchmark(lambda *_: Trial(count_cores, is_right=lambda count: count == len(ALLOWED)))
    assert len(samples) == 2


@can_pin
def test_a_users_back_end_is_never_pinned():
    seen = set()

    def encrypt(data, key, iv):
        seen.add(len(os.sched_getaffinity(0)))
        return ARC4.new(key).encrypt(data)

    try:
        cb.add_backend("mine", "rc4", encrypt, encrypt)
        cb.benchmark("rc4", "mine", 64, operations="encrypt", repeats=2, progress=False)
    finally:
        cb.remove_own()
    assert seen == {len(ALLOWED)}


def test_other_runtimes_and_the_gpu_are_never_pinned():
    backends = ["openssl", "java", "numba-cuda"]
    for job in (FileRun, Chain):
        assert [job(backend, 16).on_one_thread() for backend in backends] == [True, False, False]


@can_pin
def test_no_thread_stays_pinned_even_after_an_error():
    may_end = threading.Event()
    thread = threading.Thread(target=may_end.wait)

    def work(core):
        thread.start()
        assert os.sched_getaffinity(thread.native_id) == {core}
        raise KeyboardInterrupt

    try:
        with pytest.raises(KeyboardInterrupt):
            cores.on_one_core(work)
        assert os.sched_getaffinity(0) == os.sched_getaffinity(thread.native_id) == ALLOWED
    finally:
        may_end.set()


@can_pin
def test_a_system_that_refuses_to_pin_is_measured_all_the_same(monkeypatch):
    def refuse(thread, wanted):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setaffinity", refuse)
    assert len(benchmark()) == 2


@pytest.fixture
def devices(tmp_path, monkeypatch):
    """Stands in for /sys/devices."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        cores.core_kinds.cache_clear()

    monkeypatch.setattr(cores, "DEVICES", tmp_path)
    yield write
    cores.core_kinds.cache_clear()


def capacities(*values):
    return {f"system/cpu/cpu{core}/cpu_capacity": value for core, value in enumerate(values)}


@pytest.mark.parametrize(
    ("files", "initials"),
    [
        ({"cpu_core/cpus": "0-1,4", "cpu_atom/cpus": "2-3"}, "ppeep"),
        (capacities(400, 870, 1024), "epp"),
        (capacities(1024, 1024), ""),
        ({}, ""),
    ],
)
def test_the_kinds_of_core_are_read(devices, files, initials):
    devices(files)
    assert "".join(kind[0] for _, kind in sorted(cores.core_kinds().items())) == initials


@can_pin
def test_a_hybrid_processor_keeps_its_key_and_its_samples_name_their_core(devices, tmp_path):
    devices({})
    key, conditions = machine.key(), machine.conditions()
    assert "core_kind" not in benchmark()

    devices({"cpu_core/cpus": "9999", "cpu_atom/cpus": f"0-{max(ALLOWED)}"})
    cb.write_samples(benchmark(), tmp_path / "a.csv")
    assert cb.read_samples(tmp_path / "a.csv")["core_kind"].tolist() == ["efficiency"] * 2
    assert machine.record()["core_kinds"] == {"performance": 1, "efficiency": max(ALLOWED) + 1}
    assert (machine.key(), machine.conditions()) == (key, conditions)
