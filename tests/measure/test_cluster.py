"""Many machines: a real scheduler and worker processes, all on loopback."""

import _thread
import contextlib
import itertools
import json
import os
import pickle
import platform
import random
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import psutil
import pytest
from Crypto.Cipher import ARC4
from support import examples, study_settings

import cipherbench as cb
from cipherbench.datasets.cifar import load_images
from cipherbench.measure import inputs
from cipherbench.measure.case import Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.cluster import remote_host
from cipherbench.measure.cluster.coordinator import Cluster
from cipherbench.measure.cluster.dask_link import DaskLink
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.records import Sample
from cipherbench.measure.system import machine
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.sizes import MiB
from cipherbench.study.folders import storage
from cipherbench.study.study import Study

distributed = pytest.importorskip("distributed")
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's functions are.

CTR, LOOPBACK = "aes-128-ctr", "127.0.0.1"


class Farm:
    def __init__(self, client):
        self.client, self.processes = client, []

    def set_up(self, folder, *machines):
        """Two workers, each playing the machine that is given as a label and a host."""
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.client.scheduler.address]
        command += ["--host", LOOPBACK, "--no-nanny", "--nthreads", "2", "--local-directory", str(folder)]
        command += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        while sum(process.poll() is None for process in self.processes) < 2:
            self.processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        self.client.wait_for_workers(2, timeout=120)
        self.pids = self.client.run(os.getpid)
        self.addresses = sorted(self.pids)
        for address, (label, host) in zip(self.addresses, machines, strict=True):
            (folder / host).mkdir(exist_ok=True)
            self.client.run(play, label, host, str(folder / host), workers=[address])

    def kill(self, address):
        [process] = [each for each in self.processes if each.pid == self.pids[address]]
        process.kill()
        process.wait()

    def measuring_processes(self):
        return [child for pid in self.pids.values() for child in psutil.Process(pid).children()]


def play(label, host, folder):
    os.environ.update(CIPHERBENCH_MACHINE_LABEL=label, TMPDIR=folder)
    os.chdir(folder)
    machine.host = lambda: host


@pytest.fixture(scope="module")
def farm():
    quiet = {"dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=0, host=LOOPBACK, protocol="tcp://", **quiet) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield (farm := Farm(client))
        for process in farm.processes:
            process.kill()
            process.wait()


def benchmark(farm, backends="openssl", sizes=(100, 200), **options):
    return cb.benchmark(CTR, backends, sizes, repeats=3, progress=False, client=farm.client, **options)


def steady(case, source, out):
    """Its times always agree with a journal's, however busy the machine is."""

    call = TIMERS["cipher"].bind(case, source, out).call
    return Trial(loop=lambda loops: Reading(0.01 + random.random() / 1e6, 0.01, call()))


STEADY = Timer("steady", steady, uses_out=True)


def labels(samples):
    return samples["machine"].map({key: record["label"] for key, record in samples.attrs["machines"].items()})


def after_samples(monkeypatch, count, label, action):
    """Acts once, while a machine that has sent so many samples waits to be asked for the next."""
    iterate, seen = DaskLink.iterate, itertools.count(1)

    def watched(link, key, host, address, steps):
        is_that_machine = link.workers()[address].record["label"] == label
        with contextlib.closing(iterate(link, key, host, address, steps)) as reports:
            for report in reports:
                yield report
                if isinstance(report, Sample) and is_that_machine and next(seen) == count:
                    action()

    monkeypatch.setattr(DaskLink, "iterate", watched)


@dataclass(frozen=True)
class Sleeper(Contestant):
    """Leaves a file while it prepares, and waits a while to see whether another machine's is there too."""

    folder: Path
    seconds: float
    looped = False

    def labels(self):
        return [{"bytes": 1}]

    def prepare(self, workspace, findings):
        (own := self.folder / f"{os.getpid()}.busy").touch()
        workspace.callback(own.unlink)
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline and not (self.folder / "met").exists():
            if len(list(self.folder.glob("*.busy"))) > 1:
                (self.folder / "met").touch()
            time.sleep(0.02)
        return Trial(loop=lambda loops: Reading(1, 1, None), check=lambda reading: None)

    def columns(self, reading):
        return [{"dask_loaded": "distributed" in sys.modules, "pid": os.getpid()}]


def run_everywhere(cluster, job):
    return cluster.run(dict.fromkeys(cluster.records, Plan({job: 1})), Journal(), progress=False)


def test_twins_on_two_hosts_work_side_by_side_and_are_not_pooled(farm, tmp_path):
    farm.set_up(tmp_path, ("", "first"), ("", "second"))
    samples, _ = run_everywhere(Cluster(farm.client), Sleeper(tmp_path, seconds=60))
    assert (tmp_path / "met").exists()
    assert samples["machine"].nunique() == 2
    assert not samples["dask_loaded"].any()
    assert not set(samples["pid"]) & set(farm.pids.values())


def test_one_host_runs_one_job_at_a_time(farm, tmp_path):
    farm.set_up(tmp_path, ("a", "host"), ("b", "host"))
    farm.client.run(lambda: os.environ.update(TMPDIR="."), workers=farm.addresses[:1])
    farm.client.run(
        os.chdir, tmp_path, workers=farm.addresses[:1]
    )  # As containers, which share no lock file.
    assert len(run_everywhere(Cluster(farm.client), Sleeper(tmp_path, seconds=1.5)).samples) == 2
    assert not (tmp_path / "met").exists()


def test_ctrl_c_stops_the_measuring_and_lets_it_tidy_up(farm, tmp_path):
    farm.set_up(tmp_path, ("a", "host"), ("a", "host"))

    cluster = Cluster(farm.client)

    def interrupt():
        while not list(tmp_path.glob("*.busy")):
            time.sleep(0.05)
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run_everywhere(cluster, Sleeper(tmp_path, seconds=120))
    assert not farm.measuring_processes()
    assert not list(tmp_path.glob("*.busy"))
    assert cluster.call(*cluster.records, lambda: "it goes on") == "it goes on"


def test_ctrl_c_gives_the_samples_so_far(farm, tmp_path, monkeypatch):
    farm.set_up(tmp_path, ("only", "host"), ("only", "host"))

    def interrupt():
        raise KeyboardInterrupt

    after_samples(monkeypatch, 5, "only", interrupt)
    with pytest.raises(KeyboardInterrupt) as interruption:
        benchmark(farm, timers=STEADY)
    assert len(interruption.value.samples) == 5 and interruption.value.samples["partial"].all()


def test_a_lost_worker_costs_no_finished_sample(farm, tmp_path, monkeypatch, capsys):
    farm.set_up(tmp_path, ("kept", "first"), ("lost", "second"))
    orphans = []

    def kill():
        orphans.extend(psutil.Process(farm.pids[farm.addresses[1]]).children())
        farm.kill(farm.addresses[1])

    after_samples(monkeypatch, 11, "lost", kill)
    samples = benchmark(farm, timers=STEADY)
    assert labels(samples).value_counts().to_dict() == {"kept": 12, "lost": 11}
    assert samples["partial"].all()
    key, operation, size = samples.value_counts(["machine", "operation", "bytes"]).idxmin()
    [unfinished] = samples.attrs["unfinished"]
    assert [unfinished[each] for each in ("machine", "operation", "bytes")] == [key, operation, size]
    assert unfinished["cause"] == "machine lost"
    line = f"{CTR} on openssl ({operation}, timer steady, threads 1), random bytes: {size} B"
    assert line in capsys.readouterr().err

    [orphan] = orphans
    with contextlib.suppress(psutil.NoSuchProcess):
        assert any(orphan.status() == psutil.STATUS_ZOMBIE or time.sleep(0.1) for _ in range(100))

    farm.set_up(tmp_path, ("kept", "first"), ("lost", "second"))
    whole = benchmark(farm, timers=STEADY)
    assert len(whole) == 24
    assert set(samples["seconds"]) < set(whole["seconds"])
    assert not whole.attrs["unfinished"]
    assert not list(tmp_path.rglob("*.jsonl"))


def test_two_workers_of_a_machine_measure_once_and_stand_in_for_each_other(farm, tmp_path, monkeypatch):
    farm.set_up(tmp_path, ("a", "host"), ("a", "host"))
    after_samples(monkeypatch, 11, "a", lambda: farm.kill(farm.addresses[0]))
    samples = benchmark(farm)
    assert len(samples) == 12
    assert len(samples.attrs["machines"]) == 1
    assert [process.poll() is None for process in farm.processes].count(True) == 1


@contextlib.contextmanager
def replaced(farm, address, module, name, value):
    def swap(new):
        old = getattr(sys.modules[module], name)
        setattr(sys.modules[module], name, new or sys.original)
        sys.original = old

    farm.client.run(swap, value, workers=[address])
    try:
        yield
    finally:
        farm.client.run(swap, None, workers=[address])


def test_a_worker_with_other_code_is_refused(farm, tmp_path, monkeypatch):
    farm.set_up(tmp_path, ("a", "first"), ("b", "second"))
    monkeypatch.setattr(Cluster, "run", lambda *_: pytest.fail("something was measured"))

    with (
        replaced(farm, farm.addresses[1], "cipherbench.measure.source_digest", "code_digest", lambda: "0123"),
        pytest.raises(ValueError, match=f"Refused: {farm.addresses[1]}, which has the code 0123"),
    ):
        benchmark(farm)


def test_each_machine_gets_the_cases_that_it_can_run(farm, tmp_path):
    farm.set_up(tmp_path, ("gpu", "first"), ("plain", "second"))
    with replaced(
        farm, farm.addresses[0], remote_host.__name__, "offers_here", lambda: {"numba-cuda": [CTR]}
    ):
        cluster = Cluster(farm.client)
    cases = cluster.select([CTR, "rc4"], ["numba-cuda", "pycryptodome"], operations="encrypt")
    given = {
        record["label"]: [(case.cipher, case.backend) for case in cluster.runnable(key, cases)]
        for key, record in cluster.records.items()
    }
    assert given["gpu"] == [(CTR, "numba-cuda")]
    assert [each for each in given["plain"] if each[1] != "numba-cuda"] == [
        (CTR, "pycryptodome"),
        ("rc4", "pycryptodome"),
    ]
    assert ((CTR, "numba-cuda") in given["plain"]) == ("numba-cuda" in cb.backends())


def test_data_that_a_machine_cannot_have_is_refused_before_any_work(farm, tmp_path, monkeypatch):
    farm.set_up(tmp_path, ("a", "first"), ("b", "second"))
    monkeypatch.setattr(driver, "run", lambda *_: pytest.fail("something was measured"))
    with pytest.raises(ValueError, match=r"no bulk data: buffer is 2 MiB.*give the path"):
        benchmark(farm, sizes=None, data=bytes(2 * MiB))
    with pytest.raises(MemoryError, match=r"On the machine .*64 TiB needs about"):
        benchmark(farm, sizes="64 TB")


def test_a_file_travels_as_its_path_and_must_have_the_same_content(tmp_path, monkeypatch):
    content = np.random.default_rng(0).bytes(2 * MiB)
    for folder in ("client", "worker"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "é b.bin").write_bytes(content)
    monkeypatch.chdir(tmp_path / "client")
    sent = pickle.dumps(inputs.from_file(Path("é b.bin"), "file", 3 * MiB))
    assert len(sent) < 1000

    monkeypatch.chdir(tmp_path / "worker")
    (tmp_path / "client/é b.bin").unlink()
    assert bytes(pickle.loads(sent).load()) == content + content[:MiB]
    Path("é b.bin").write_bytes(content[:-1] + b"x")
    with pytest.raises(ValueError, match=r"é b\.bin differs from that of the client"):
        pickle.loads(sent)
    Path("é b.bin").unlink()
    with pytest.raises(FileNotFoundError, match="its own copy"):
        pickle.loads(sent)


def test_a_buffer_travels_only_if_small_and_images_as_their_recipe():
    assert bytes(pickle.loads(pickle.dumps(inputs.from_buffer(b"abc", "letters", 4))).load()) == b"abca"
    images = load_images("photographs")
    sent = pickle.dumps((images, images.first(10_000)))
    assert len(sent) < 1000
    copy, message = pickle.loads(sent)
    assert np.array_equal(copy.pixels, images.pixels)
    assert np.array_equal(message.load(), np.resize(images.pixels, 10_000 * 3072))
    changed = cloudpickle.dumps(inputs.from_buffer(b"abc", "letters", remake=lambda: b"abd"))
    with pytest.raises(ValueError, match="letters differs"):
        pickle.loads(changed).load()


def test_wrong_output_on_a_worker_is_an_error_and_no_row(farm, tmp_path):
    farm.set_up(tmp_path, ("a", "host"), ("a", "host"))
    idle = Timer("idle", lambda case, source, out: Trial(lambda: source))
    with pytest.raises(cb.VerificationError, match=r"On the machine .*timer 'idle'.*disagrees"):
        benchmark(farm, timers=idle, operations="encrypt")


def test_a_users_cipher_travels_to_the_workers(farm, tmp_path):
    def mask(data, key, iv):
        return ARC4.new(key).encrypt(data)

    farm.set_up(tmp_path, ("a", "one"), ("a", "one"))
    cb.add_stream_cipher("mask", mask, known_answer=("0102030405", "", "0000", "b239"))  # RFC 6229.
    try:
        samples = cb.benchmark("mask", sizes=100, repeats=1, progress=False, client=farm.client)
    finally:
        cb.remove_own()
    assert samples["backend"].tolist() == ["own-python"] * 2


def test_a_study_keeps_every_machine_and_analyses_one_that_was_not_lost(farm, tmp_path, monkeypatch):
    farm.set_up(tmp_path, ("a", "first"), ("b", "second"))
    monkeypatch.setenv("CIPHERBENCH_RESULTS", str(tmp_path))
    settings = study_settings("key_mode_study")
    study = Study("key_mode_study", scheduler=farm.client.scheduler.address, **settings)
    first, second = study.machines
    assert study.machine_key == first

    def crash():
        for process in psutil.Process(
            farm.pids[farm.addresses["ab".index(study.machine["label"])]]
        ).children():
            process.kill()

    after_samples(monkeypatch, 1, study.machine["label"], crash)
    sources = [inputs.random_bytes(100), inputs.from_buffer(b"abc", "letters", 200)]
    study.measure("sizes", study.cases(CTR, "openssl"), sources)
    assert study.machine_key == second
    seen = study.observe("label", lambda: pd.DataFrame({"label": [os.environ[machine.LABEL_VARIABLE]]}))
    assert seen["label"].tolist() == [study.machine["label"]]
    study.save()

    saved = Study("key_mode_study", samples_from=study.folder, **settings)
    assert saved.machine_key == second
    kept, lost = saved.by_machine("sizes").values()
    [(size, operation)] = lost.rows[["bytes", "operation"]].to_numpy()
    assert "its measuring process ended" in lost.time(CTR, 300 - size, operation).missing
    assert kept.time(CTR, 300 - size, operation).value > 0
    assert not (
        kept.time(CTR, size, operation) / lost.time(CTR, size, operation)
    ).rounds  # Two machines share no rounds.

    assert list(storage.read_machines(study.folder)) == [second, first]
    for name in ("machine.json", "samples.csv", "unfinished.csv"):
        assert LOOPBACK not in (study.folder / name).read_text()
    assert platform.node() not in json.dumps(study.machines).split('"')
    assert Study("key_mode_study", samples_from=study.folder, machine=first, **settings).machine_key == first
    with pytest.raises(ValueError, match=f"machine must name one of {second}, {first}; got 'c'"):
        Study("key_mode_study", samples_from=study.folder, machine="c", **settings)


def test_something_that_is_no_client_is_named():
    with pytest.raises(ValueError, match=r"distributed\.Client.*got 'scheduler'"):
        cb.benchmark(CTR, client="scheduler")


def test_the_example_in_the_docs_runs(farm, tmp_path):
    farm.set_up(tmp_path, ("laptop", "one"), ("server", "two"))
    [example], names = examples("docs/cluster.md"), {"client": farm.client}
    code, replaced = re.subn(r'Client\("tcp://[^"]+"\)', "client", example)
    assert replaced == 1
    exec(code, names)
    assert set(labels(names["samples"])) == {"laptop", "server"}
