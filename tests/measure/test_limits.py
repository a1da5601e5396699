"""What the surroundings do to a measurement: cgroups, the temporary folder, the allocator, absurd counts."""

import errno
import json
import os
import platform
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from support import run_python

import cipherbench as cb
from cipherbench.measure import timing
from cipherbench.measure.case import Timer
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cases.selection import select_cases
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.inputs import random_bytes
from cipherbench.measure.local_run import Machines
from cipherbench.measure.system import cgroups, machine
from cipherbench.measure.system.pages import Pages
from cipherbench.sizes import GiB, MiB
from cipherbench.study.results import Results

BENCH = ["bench", "--cipher", "aes-128-ctr", "--backend", "openssl", "--operation", "encrypt", "--quiet"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these")


def benchmark(size=1024, **options):
    options = {"operations": "encrypt", "repeats": 1, "patience": 0, "progress": False} | options
    return cb.benchmark("aes-128-ctr", "openssl", size, **options)


@pytest.fixture
def in_groups(tmp_path, monkeypatch):
    """Stands in for the kernel's files, in the formats of cgroups(7) and proc(5), on a large machine."""

    def arrange(membership, file_system, files, top="/"):
        mount_point = tmp_path / "mount point"
        for name, content in files.items():
            (mount_point / name).parent.mkdir(parents=True, exist_ok=True)
            (mount_point / name).write_text(f"{content}\n")
        escaped = str(mount_point).replace(" ", r"\040")
        mounts = (
            f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 {top} {escaped} rw shared:4 - {file_system}\n"
        )
        (tmp_path / "mountinfo").write_text(mounts)
        (tmp_path / "cgroup").write_text(f"{membership}\n")
        monkeypatch.setattr(cgroups, "PROCESS", tmp_path)

    memory = psutil.virtual_memory()._replace(available=1024 * GiB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    return arrange


V2, V1_MEMORY, V1_CPU = "cgroup2 cgroup2 rw", "cgroup cgroup rw,memory", "cgroup cgroup rw,cpu,cpuacct"
V1_NO_LIMIT = 9223372036854771712
# Each has a limit of 40 GiB, of which 30 GiB are held. Cached files fill the rest, and can be freed.
V2_USE = f"anon {29 * GiB}\nfile {11 * GiB}\nshmem {GiB}"
V1_USE = f"rss 0\ntotal_cache {11 * GiB}\ntotal_rss {29 * GiB}\ntotal_shmem {GiB}"
MEMORY_LIMITS = {
    "v2, a container": ("0::/", V2, {"memory.max": 40 * GiB, "memory.stat": V2_USE}),
    "v2, a Slurm job": (
        "0::/job/step",
        V2,
        {"job/memory.max": 40 * GiB, "job/memory.stat": V2_USE, "job/step/memory.max": "max"},
    ),
    "v2, throttled": (
        "0::/a",
        V2,
        {"a/memory.max": "max", "a/memory.high": 40 * GiB, "a/memory.stat": V2_USE},
    ),
    "v1, nested": (
        "4:memory:/job/step\n1:cpu:/\n0::/",
        V1_MEMORY,
        {"job/memory.limit_in_bytes": 40 * GiB, "job/memory.stat": V1_USE}
        | {"job/step/memory.limit_in_bytes": V1_NO_LIMIT},
    ),
    "v1, a container": (
        "4:memory:/docker/abc",
        V1_MEMORY,
        {"memory.limit_in_bytes": 40 * GiB, "memory.stat": V1_USE},
        "/docker/abc",
    ),
    "v1, set above the container": (
        "4:memory:/pod/abc",
        V1_MEMORY,
        {
            "memory.limit_in_bytes": V1_NO_LIMIT,
            "memory.stat": f"{V1_USE}\nhierarchical_memory_limit {40 * GiB}",
        },
        "/pod/abc",
    ),
}


@on_linux
@pytest.mark.parametrize("layout", MEMORY_LIMITS)
def test_a_memory_limit_is_seen(in_groups, layout):
    in_groups(*MEMORY_LIMITS[layout])
    # The size fits nowhere, so nothing is allocated even if the limit is missed.
    with pytest.raises(MemoryError, match="and 10 GiB is available"):
        benchmark("1 TiB")


@on_linux
@pytest.mark.parametrize(
    ("cores", "layout"),
    [
        (3, ("0::/a/b", V2, {"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"})),
        (1, ("0::/", V2, {"cpu.max": "5000 100000"})),
        (2, ("2:cpu,cpuacct:/a/b", V1_CPU, {"a/cpu.cfs_quota_us": 100000, "a/cpu.cfs_period_us": 50000})),
        (64, ("2:cpu,cpuacct:/", V1_CPU, {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000})),
        (64, ("0::/a", V2, {"a/cpu.max": "max 100000", "other/cpu.max": "100000 100000"})),
        (64, ("0::/../other", V2, {"cpu.max": "100000 100000"})),
    ],
)
def test_a_quota_of_processor_time_limits_the_usable_cores(in_groups, cores, layout):
    in_groups(*layout)
    assert machine.record()["usable_cores"] == cores


@pytest.mark.parametrize("name", ["unmounted", "a file"])
def test_the_file_timer_takes_no_other_folder_for_one_that_is_missing(command, tmp_path, monkeypatch, name):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("TMPDIR", str(tmp_path / name))
    [line] = command(*BENCH, "--timer", "file", status=2).err.splitlines()
    assert name in line and "TMPDIR" in line
    assert len(benchmark()) == 1, "the other timers need no folder"


def test_the_file_timer_takes_no_other_folder_for_one_that_is_full(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=f"{tmp_path.name}: No space left on device. Set TMPDIR"):
        benchmark(timers="file")


@on_linux
def test_the_timed_files_lie_where_tmpdir_points_now(tmp_path, monkeypatch):
    places, fsync = set(), os.fsync

    def noting(descriptor):
        places.add(Path(f"/proc/self/fd/{descriptor}").readlink().parent)
        fsync(descriptor)

    benchmark(timers="file")  # `tempfile` remembers the first folder that it finds.
    (disk := tmp_path / "disk").mkdir()
    monkeypatch.setenv("TMPDIR", str(disk))
    monkeypatch.setattr(os, "fsync", noting)
    benchmark(timers="file")
    assert places - set((tmp_path / "cache").glob("*")) == {disk}


TRIM = "MALLOC_TRIM_THRESHOLD_"
EXPECTING = f"""
import os, psutil, cipherbench as cb
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.case import Timer

def bind(case, source, out):
    assert psutil.Process().environ().get("{TRIM}") == EXPECTED, "as the measuring process started"
    return TIMERS["call"].bind(case, source, out)

def measure(**options):
    options |= dict(operations="encrypt", repeats=1, patience=0, fresh=True, timers=Timer("call", bind))
    return cb.benchmark("aes-128-ctr", "openssl", 1024, **options)
"""


@on_linux
@pytest.mark.parametrize(
    ("value", "inherited", "processes"), [("65536", None, 1), ("65536", None, None), ("7", "7", 1)]
)
def test_dasks_allocator_setting_is_dropped_and_a_users_is_named(value, inherited, processes, tmp_path):
    code = f"""EXPECTED = {inherited!r}{EXPECTING}
print(measure(processes={processes}).get("variables", [None])[0], os.environ["{TRIM}"])
"""
    named = inherited and f"{TRIM}={inherited}"
    assert run_python(code, XDG_CACHE_HOME=tmp_path, **{TRIM: value}).stdout == f"{named} {value}\n"


@on_linux
def test_a_worker_under_a_nanny_measures_without_its_allocator_setting(tmp_path):
    pytest.importorskip("distributed")
    code = f"""EXPECTED = None{EXPECTING}
import distributed, json
options = dict(dashboard_address="127.0.0.1:0", scheduler_kwargs=dict(dashboard=False), host="127.0.0.1")
with distributed.LocalCluster(n_workers=1, **options) as cluster, distributed.Client(cluster) as client:
    assert all(client.run(os.getenv, "{TRIM}").values())
    [record] = measure(client=client).attrs["machines"].values()
    measure(processes=1)
print(json.dumps(record["variables"]))
"""
    assert TRIM not in json.loads(run_python(code, XDG_CACHE_HOME=tmp_path).stdout)


@pytest.mark.parametrize("pages", [Pages.REUSED, Pages.FRESH])
def test_without_glibc_a_time_says_that_its_memory_was_not_arranged(pages, monkeypatch):
    [case] = contestants(select_cases("aes-128-ctr", "openssl", operations="encrypt"), [random_bytes(1024)])
    monkeypatch.setattr(platform, "libc_ver", lambda: ("", ""))
    samples = Machines().run({"here": Plan({case: 2}, pages=pages)}, Journal(), progress=False).samples
    assert set(samples["pages"]) == {"as they come"}
    assert "decides whether memory is reused" in Results(samples).time("aes-128-ctr", 1024).about.caveat
    assert "pages" not in benchmark()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"--repeats {10**12}", "at most 1,000,000 samples"),
        (f"--repeats {10**400}", "at most 1,000,000 samples"),
        ("--repeats 1000 --processes 5000", "at most 1,000,000 samples"),
        (f"--processes {10**12}", "processes must be at most 10,000"),
        (f"--messages {10**12}", "of memory"),
    ],
    ids=lambda value: value[:30],
)
def test_an_absurd_count_gets_one_line(command, words, message):
    [line] = command(*BENCH, *words.split(), status=2).err.splitlines()
    assert message in line


def test_samples_that_cannot_fit_are_refused(monkeypatch):
    memory = psutil.virtual_memory()._replace(available=500 * MiB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    with pytest.raises(MemoryError, match=r"Keeping 1,000,000 samples.*fewer repeats"):
        benchmark(repeats=10**6)


def test_the_longest_plan_starts_and_ends_with_ctrl_c(monkeypatch):
    def interrupted(steps):
        raise KeyboardInterrupt

    monkeypatch.setattr("cipherbench.measure.worker.iterate", interrupted)
    with pytest.raises(KeyboardInterrupt) as interruption:
        benchmark(processes=10_000, repeats=10)
    assert interruption.value.samples.empty


def test_the_wait_of_a_batch_is_that_of_one_message(monkeypatch):
    def bind(case, source, out):
        trial = TIMERS["cipher"].bind(case, source, out)
        return replace(trial, loop=lambda loops: timing.Reading(0.1, 0.08, trial.call()))

    def displaced(process):
        counts.append(counts[-1]._replace(involuntary=len(counts)))
        return counts[-1]

    counts = [psutil.Process().num_ctx_switches()]
    monkeypatch.setattr(psutil.Process, "num_ctx_switches", displaced)
    samples = benchmark(64, messages=4, timers=Timer("displaced", bind, uses_out=True, batches=True))
    assert samples.loc[0, ["seconds", "waited_seconds"]].tolist() == pytest.approx([0.025, 0.005])
