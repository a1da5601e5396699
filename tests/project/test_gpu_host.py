"""The round trip to a GPU host with no network, on a copy of its environment and over the mock driver."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
import zipfile
from types import SimpleNamespace

import hosts
import mock_host
import pandas as pd
import pytest
from hosts import needs_mock, run
from support import ROOT

from cipherbench.study.folders import storage

pytestmark = [pytest.mark.hosts, needs_mock]
RUN = "cipherbench/tools/gpu_run.py"
PACKAGES = "dist/for-the-host/packages-3.12.tar.xz"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Packed here, and unpacked there."""
    here, there = hosts.commit_this_tree(tmp_path_factory.mktemp("here")), tmp_path_factory.mktemp("there")
    run(sys.executable, "tools/gpu_pack.py", "--processor", platform.machine(), cwd=here)
    packages = hosts.listed("tools/h100_host.txt", "tests/environments/cuda_toolkit.txt")
    python = hosts.build(there / "environment", "3.12", packages)
    run(python, "-m", "zipfile", "-e", here / "dist/cipherbench-gpu.zip", ".", cwd=there)
    (programs := there / "bin").mkdir()  # Neither .NET nor Java is among them.
    for name in "cc", "as", "ld", "openssl":
        (programs / name).symlink_to(shutil.which(name))
    bare = hosts.alone(python) | {"PATH": os.pathsep.join([str(python.parent), str(programs)])}
    variables = mock_host.with_a_card(there, bare) | {"PIP_NO_INDEX": "1"}
    return SimpleNamespace(here=here, there=there, python=python, variables=variables)


def on(host, *arguments, status=0, **variables):
    return run(host.python, *arguments, cwd=host.there, status=status, variables=host.variables | variables)


def reports(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name).decode() for name in opened.namelist() if name.endswith(".txt")}


def test_the_pack_holds_what_the_host_lacks_and_no_more(host):
    with tarfile.open(host.here / PACKAGES) as packages:
        packed = {
            name.partition("-")[0].lower() for name in packages.getnames() if name.endswith(".dist-info")
        }
    assert {"cryptography", "pycryptodome", "platformdirs", "ipython", "xlsxwriter", "numpy"} < packed
    assert not {"numba", "pandas", "scipy", "pygments", "jedi"} & packed
    with zipfile.ZipFile(host.here / "dist/cipherbench-gpu.zip") as archive:
        assert sum(each.file_size for each in archive.infolist()) < 64 << 20


def test_the_hosts_own_numpy_is_named_as_the_cause(host):
    (site := host.there / "all but numpy").mkdir()
    with tarfile.open(host.here / PACKAGES) as packages:
        packages.extractall(site, [each for each in packages if not each.name.startswith("numpy")])
    paths = f"{site}:{host.there / 'cipherbench/src'}:{host.variables['PYTHONPATH']}"
    said = on(host, "cipherbench/tools/gpu_answers.py", status=1, PYTHONPATH=paths).stderr
    assert "it needs numpy<2.5, and 2.5.2 is installed" in said
    assert "nvidia-smi" not in said


def test_everything_runs_there_and_is_recorded_here(host, tmp_path):
    printed = on(host, RUN, "--rehearse", "--out", out := tmp_path / "results.zip").stdout
    steps = [line.partition(":")[0] for line in printed.splitlines() if ": done, " in line]
    assert steps == [
        "answers",
        "speed",
        "multilevel_gpu",
        "answers",
        "aes_platforms",
        "answers",
        "tag_speed",
        "financial_datasets",
        "answers",
        "tests",
        "sanitizer",
    ]

    record = [sys.executable, "-m", "cipherbench.study", "record", "h100", "--from", out]
    assert "is of a rehearsal" in run(*record, cwd=host.here, status=1).stderr
    run(*record, "--into", tmp_path, cwd=host.here)
    kept = tmp_path / "h100"
    assert "9 targets were judged" in (kept / "speed.txt").read_text()
    # The host has no assembler for that, so the kernels must have come with the pack.
    assert "gcm: GHASH by clmad" in (kept / "tag_speed.txt").read_text()
    for study in "multilevel_gpu", "financial_datasets":
        race = storage.read_samples(kept / study).query("experiment == 'at its best' and timer == 'kernel'")
        assert "chacha20-poly1305" in set(race["cipher"])
        assert set(race.loc[race["cipher"].str.endswith("gcm"), "version"]) == {"GHASH by integers"}
    assert "numpy: 2.4" in (kept / "card.txt").read_text()
    verdicts = pd.concat(
        map(pd.read_csv, (kept / study / "verdicts.csv" for study in ("multilevel_gpu", "aes_platforms")))
    )
    # AP4 needs files of gigabytes.
    untested = verdicts.query("variant == 'as published' and verdict == 'not testable' and claim != 'AP4'")
    assert set(untested["outcome"]) == {"paper's machine"}
    samples = storage.read_samples(kept / "aes_platforms")
    languages = samples[samples["backend"].isin(["csharp", "visual-basic", "java"])]
    assert languages["backend"].nunique() == 3 and languages["version"].str.endswith("trimmed").all()
    assert set(samples.loc[samples["backend"] == "numba-cuda", "timer"]) == {
        *("file", "file, plain loop", "chain", "chain, in one kernel", "independent blocks"),
        *("chain of chunks", "cipher", "kernel"),
    }
    for study in "multilevel_gpu", "aes_platforms":
        again = ["-p", "samples_from", kept / study, "-p", "output_dir", tmp_path / "again"]
        run(sys.executable, "-m", "cipherbench.study", "run", study, *again, cwd=ROOT)

    out.write_bytes(out.read_bytes()[:-99])
    assert "not a whole archive" in run(*record, cwd=host.here, status=1).stderr


def test_a_step_is_cut_off_at_its_limit_and_a_killed_run_keeps_what_had_finished(host, tmp_path):
    command = [
        host.python,
        RUN,
        "speed",
        "tests",
        "--rehearse",
        "--limit",
        "0.5",
        "--out",
        tmp_path / "out.zip",
    ]
    environment = os.environ | host.variables | {"CIPHERBENCH_RESULTS": str(tmp_path)}
    with subprocess.Popen(
        command, cwd=host.there, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        ending = next(
            line for line in process.stdout if line.startswith("speed:") and "into its command" in line
        )
        process.kill()
    assert "cut off by the time limit" in ending
    assert reports(tmp_path / "out.zip")["answers.txt"].count("gives its known answer") == 4


def test_a_kernel_that_fails_its_known_answer_is_not_timed(host, tmp_path):
    kernel = host.there / "cipherbench/src/cipherbench/crypto/kernels/cuda/des.py"
    right = kernel.read_text()
    kernel.write_text(
        right + "\nENCRYPT = DECRYPT = GpuCipher(encrypt_block, fixed(des.SP.ravel()[::-1].copy()))\n"
    )
    try:
        steps = ["speed", "multilevel_gpu", "--rehearse", "--out", tmp_path / "out.zip"]
        done = on(host, RUN, *steps, status=1, CIPHERBENCH_RESULTS=tmp_path)
    finally:
        kernel.write_text(right)
    assert "multilevel_gpu: not run, since des-ecb failed the known answer" in done.stdout
    assert "--leave-out des-ecb des-ctr" in done.stdout
    assert "aes-128-ctr on numba-cuda gives its known answer" in reports(tmp_path / "out.zip")["answers.txt"]
