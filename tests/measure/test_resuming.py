"""When an interrupted run goes on. The library's time is a pause that the tests set, so it is steady."""

import contextlib
import itertools
import json
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from Crypto.Cipher.ARC4 import ARC4Cipher

import cipherbench as cb
from cipherbench.measure import noise, timing
from cipherbench.measure.engine.turns import Sampler

PAUSE = 0.01
ENCRYPT = ARC4Cipher.encrypt


class Clock:
    """Stands in for the `time` module, so that the tests neither wait nor depend on the machine's load."""

    now = 0.0

    def advance(self, seconds):
        self.now += seconds * random.uniform(1, 1.001)  # No two samples are equal, so each can be recognised.

    def perf_counter(self):
        return self.now

    process_time = perf_counter


@pytest.fixture
def run(monkeypatch):
    """A benchmark in this process. A message of 999 bytes takes `pause`, and any other a millisecond."""
    clock = Clock()
    monkeypatch.setattr(timing, "time", clock)
    monkeypatch.setattr(noise, "reference_seconds", lambda: 1)

    def measure(pause=PAUSE, interrupt_at=None, sizes=999, **options):
        def encrypt(self, data):
            if len(data) == 999 and next(calls) == interrupt_at:
                raise KeyboardInterrupt
            clock.advance(pause if len(data) == 999 else 0.001)
            return ENCRYPT(self, data)

        calls = itertools.count()
        monkeypatch.setattr(ARC4Cipher, "encrypt", encrypt)
        return cb.benchmark("rc4", "pycryptodome", sizes, operations="encrypt", progress=False, **options)

    return measure


@pytest.fixture
def earlier(run):
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(interrupt_at=14)
    assert 2 <= len(interruption.value.samples) < 10
    return interruption.value.samples


def kept(earlier, samples):
    return samples["seconds"].isin(earlier["seconds"]).sum()


def age(folder, hours):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - 3600 * hours,) * 2)


def test_an_interrupted_run_resumes_and_a_complete_one_does_not(run, earlier, tmp_path):
    assert earlier["partial"].all()
    age(tmp_path, 23)
    samples = run()
    assert (len(samples), kept(earlier, samples)) == (10, len(earlier))
    assert set(samples["run"]) == set(earlier["run"])
    assert "partial" not in samples
    assert not kept(samples, run())


@pytest.mark.parametrize("hours", [25, -25])
def test_not_after_a_day(run, earlier, tmp_path, hours):
    age(tmp_path, hours)
    assert not kept(earlier, run())


@pytest.mark.parametrize("options", [{"pause": 5 * PAUSE}, {"pause": PAUSE / 5}, {"fresh": True}])
def test_not_if_the_speed_has_changed_or_a_fresh_run_is_asked_for(run, earlier, options):
    samples = run(**options)
    assert (len(samples), kept(earlier, samples)) == (10, 0)


@pytest.mark.parametrize("later", [1, 1 / 4])
def test_a_change_of_the_whole_machine_costs_no_run(run, monkeypatch, later):
    monkeypatch.setattr(noise, "reference_seconds", lambda: 1 / 2)
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(interrupt_at=14)
    monkeypatch.setattr(noise, "reference_seconds", lambda: later)
    assert kept(earlier := interruption.value.samples, run(2 * later * PAUSE)) == len(earlier)


@pytest.mark.parametrize(("samples", "slowness", "resumes"), [(1, 2, True), (1, 5, False), (2, 2, False)])
def test_one_disturbed_sample_costs_no_run(run, monkeypatch, samples, slowness, resumes):
    def sample_or_stop(*arguments):
        if next(taken) == samples:
            raise KeyboardInterrupt
        return sample(*arguments)

    taken, sample = itertools.count(), Sampler.sample
    monkeypatch.setattr(Sampler, "sample", sample_or_stop)
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(slowness * 2 * PAUSE)
    assert kept(interruption.value.samples, run(2 * PAUSE)) == samples * resumes


def test_not_if_only_the_long_messages_have_changed(run):
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(interrupt_at=14, sizes=[5, 999])
    assert not kept(interruption.value.samples, run(5 * PAUSE, sizes=[5, 999]))


def test_ctrl_c_during_the_check_gives_no_unchecked_sample(run, earlier):
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(interrupt_at=0)
    assert interruption.value.samples.empty
    assert kept(earlier, run())


@pytest.mark.parametrize("name", ["OPENSSL_ia32cap", "PYCRYPTODOME_DISABLE_GMP", "MALLOC_ARENA_MAX"])
def test_not_under_other_variables(run, earlier, monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert not kept(earlier, run())


def test_samples_and_the_record_name_the_variables_but_no_path(run, command, monkeypatch):
    cb.write_samples(run(repeats=2), "before")
    monkeypatch.setenv("OPENSSL_armcap", "0x0")
    monkeypatch.setenv("OPENSSL_CONF", "/home/somebody/openssl.cnf")
    cb.write_samples(run(repeats=2), "after")
    assert "the second OPENSSL_armcap=0x0." in command("compare", "before", "after").err
    variables = json.loads(command("doctor", "--json").out)["machine"]["variables"]
    assert variables["OPENSSL_armcap"] == "0x0"
    assert "somebody" not in variables["OPENSSL_CONF"]


def test_a_changed_digit_in_the_journal_is_no_sample(run, earlier, tmp_path):
    genuine = float(earlier["seconds"].max())
    [journal] = [path for path in tmp_path.rglob("*.*") if repr(genuine) in path.read_text()]
    journal.write_text(journal.read_text().replace(repr(genuine), "0.0777"))
    samples = run()
    assert kept(earlier, samples) == len(earlier) - 1
    assert 0.0777 not in set(samples["seconds"])


def test_a_damaged_record_of_the_verification_costs_no_column(run, tmp_path):
    def interrupt(samples):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(save=interrupt)
    [journal] = tmp_path.rglob("*.jsonl")
    journal.write_text(journal.read_text().replace("Prepared", "Damaged"))
    assert run()["checked_by"].tolist() == ["openssl"] * 10


CASE = "--cipher rc4 --backend pycryptodome --size 999 --operation encrypt --repeats 3 --patience 0"
PAUSING = """
import pathlib, time
from Crypto.Cipher.ARC4 import ARC4Cipher
genuine, pause = ARC4Cipher.encrypt, float(pathlib.Path(__file__).with_name("pause").read_text())
ARC4Cipher.encrypt = lambda self, data: time.sleep(pause * (len(data) == 999)) or genuine(self, data)
"""


@pytest.fixture
def bench(command, tmp_path, monkeypatch):
    """The same on the command line, whose measuring processes take the pause from a file."""
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(PAUSING)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    def measure(words, pause=PAUSE, status=0):
        (site / "pause").write_text(str(pause))
        return command("bench", *CASE.split(), *words.split(), status=status)

    return measure


def test_a_killed_run_leaves_no_process_and_resumes(bench, tmp_path):
    (tmp_path / "site/pause").write_text(str(PAUSE))
    # No variable moves the cache folder on every system, so the program is told of it directly.
    start = (
        "import pathlib, platformdirs\n"
        "platformdirs.user_cache_path = lambda name: pathlib.Path('cache', name)\n"
        "import cipherbench.__main__"
    )
    line = [sys.executable, "-c", start, "bench", *CASE.split(), "--processes", "2", "--repeats", "50"]
    options = {"cwd": tmp_path}

    def journalled():
        text = "".join(path.read_text() for path in tmp_path.rglob("*.jsonl"))
        return set(map(float, re.findall(r'"seconds": ([^,]+), "cpu', text)))

    with subprocess.Popen(line, **options) as process:
        while len(journalled()) < 55:
            assert process.poll() is None
            time.sleep(0.02)
        [child] = psutil.Process(process.pid).children()
        process.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        assert any(child.status() == psutil.STATUS_ZOMBIE or time.sleep(0.1) for _ in range(100))
    finished = journalled()
    subprocess.run([*line, "--out", "a.csv"], check=True, **options)
    samples = cb.read_samples(tmp_path / "a.csv")
    assert samples["repeat"].tolist() == list(range(100))
    assert finished <= set(samples["seconds"])


needs_a_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@needs_a_full_disk
@pytest.mark.parametrize("fresh", [False, True])
def test_samples_that_a_full_disk_refuses_are_saved_later(bench, fresh):
    refused = bench("--processes 1 --out /dev/full --json", status=2)
    assert "samples are kept" in refused.err.splitlines()[-1]
    saved = bench("--processes 1 --out a.csv --json" + " --fresh" * fresh)
    assert (json.loads(saved.out)["cases"] != json.loads(refused.out)["cases"]) == fresh
    assert len(cb.read_samples("a.csv")) == 3


@needs_a_full_disk
def test_kept_samples_hide_no_slowdown_from_the_gate(bench, command):
    bench("--processes 2 --out before.csv")
    bench("--processes 2 --out /dev/full", status=2)
    bench("--processes 2 --out after.csv", pause=8 * PAUSE)
    command("compare", "before.csv", "after.csv", "--fail-slower", "5%", status=1)
