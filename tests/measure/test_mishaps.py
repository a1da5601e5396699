"""Odd paths, a power cut, Ctrl-Z and tight limits cost no file and give no traceback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import made_up_run, run_python

import cipherbench as cb

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files, limits and signals")

CASE = "--cipher chacha20 --backend openssl --operation encrypt --size 1k"
BENCH = f"bench {CASE} --processes 1 --repeats 2 --patience 0 --quiet"
PROGRAM = f"'{sys.executable}' -m cipherbench"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))

    def run(line, status=0):
        process = subprocess.run(line, shell=True, capture_output=True, text=True)
        assert process.returncode == status and "Traceback" not in process.stderr, process.stderr
        return process

    return run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data reports --out reports/q1.csv", "not a table of samples"),
        ("--out link", "not a table of samples"),
        ("--data reports --plot reports/scan.png", "among the files of --data"),
        ("--out reports", "is a folder"),
        ("--out new/", "must name a file"),
        ("--out=", "must name a file"),
        ("--out reports/q1.csv/a.csv", "Not a directory"),
        ("--out loop", "symbolic links"),
        (f"--out {'a' * 300}", "too long"),
        ("--out /dev/fd/987", "not open for writing"),
        ("--out - --json", "both write to standard output"),
    ],
    ids=lambda value: value[:40],
)
def test_an_odd_path_is_refused_before_anything_is_measured(command, words, message):
    Path("reports").mkdir()
    files = {Path("reports/q1.csv"): b"month,sales\n1,2\n", Path("reports/scan.png"): b"\x89PNG"}
    for path, content in files.items():
        path.write_bytes(content)
    Path("link").symlink_to("reports/q1.csv")
    Path("loop").symlink_to("loop")
    printed = command(*BENCH.split(), *words.split(), status=2)
    [line] = printed.err.splitlines()
    assert message in line and not printed.out
    assert {path: path.read_bytes() for path in Path("reports").iterdir()} == files


def test_an_earlier_table_is_replaced_and_keeps_its_mode_and_its_link(command):
    cb.write_samples(made_up_run(0), table := Path("private.csv.gz"))
    table.chmod(0o600)
    Path("latest.csv.gz").symlink_to(table)
    command(*BENCH.split(), "--out", "latest.csv.gz")
    assert len(cb.read_samples(table)) == 2
    assert table.stat().st_mode & 0o777 == 0o600


def test_a_dash_is_a_standard_stream(shell):
    process = shell(f"{PROGRAM} {BENCH} --out - | tee a.csv")
    assert len(process.stdout.splitlines()) == 1 + len(cb.read_samples("a.csv")) == 3
    assert "MiB/s" in process.stderr and not Path("-").exists()
    assert "chacha20" in shell(f"gzip < a.csv | {PROGRAM} compare a.csv -").stdout


def test_a_file_in_the_current_folder_is_never_taken_for_a_library(shell):
    for name in ("cryptography", "numpy", "cloudpickle", "pyarrow", "numexpr"):
        Path(f"{name}.py").write_text("open('executed', 'w')")
    shell(f"{PROGRAM} {BENCH} --memory")
    assert not Path("executed").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_a_size_beyond_a_limit_of_the_shell_gives_one_line(shell, limit):
    [line] = shell(f"ulimit {limit} 3000000; {PROGRAM} {BENCH} --size 2GiB", status=2).stderr.splitlines()
    assert "2 GiB needs about" in line


@pytest.mark.slow
def test_a_run_goes_on_after_ctrl_z(shell):
    line = f"exec {PROGRAM} {BENCH} --repeats 600 --out a.csv"
    with subprocess.Popen(line, shell=True, stdout=subprocess.DEVNULL) as process:
        while not any(b"seconds" in path.read_bytes() for path in Path("home").rglob("*.jsonl")):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(signal.SIGSTOP)
        time.sleep(45)
        process.send_signal(signal.SIGCONT)
    assert process.returncode == 0
    assert len(cb.read_samples("a.csv")) == 600


ENCRYPT = """
import cipherbench as cb
print(cb.Cipher("rc4", b"Secret", backend="numba-scalar").encrypt(b"Attack at dawn").hex())
"""
CIPHERTEXT = "45a01f645fc35b383552544b9bf5\n"


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    def encrypt(**variables):
        process = run_python(ENCRYPT, NUMBA_CACHE_DIR=tmp_path, **variables)
        assert process.stdout == CIPHERTEXT
        return process.stderr.count("Compiling")

    kernels = encrypt()
    for path in tmp_path.rglob("*.*"):
        if path.is_file():
            path.write_bytes(b"")
    assert encrypt() == kernels > 0
    largest = max(tmp_path.rglob("*.nbc"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:  # A hole in the machine code, which still unpickles.
        file.seek(1024)
        file.write(bytes(512))
    assert encrypt() == 1
    assert encrypt() == 0
    assert encrypt(NUMBA_OPT=0) == kernels, "a kernel served other settings than it was compiled under"


def test_kernels_that_cannot_be_compiled_are_named_with_the_cure(shell):
    report = json.loads(shell(f"NUMBA_DISABLE_JIT=1 {PROGRAM} doctor --json").stdout)["backends"]
    assert "NUMBA_DISABLE_JIT" in report["numba-simd"]["detail"] and report["openssl"]["available"]
    code = "import pytest, cipherbench as cb\nwith pytest.raises(cb.BackendUnavailable, match='DISABLE_JIT'):"
    run_python(code + " cb.Cipher('rc6-ecb', bytes(16)).encrypt(b'')", NUMBA_DISABLE_JIT=1)


@pytest.mark.skipif(not hasattr(os, "uname") or os.uname().machine != "x86_64", reason="names its features")
def test_instructions_that_the_processor_lacks_are_refused(shell):
    line = f"NUMBA_CPU_FEATURES=+xop,+avx512f {PROGRAM} {BENCH} --backend numba-simd"  # None has both.
    assert "this processor lacks" in shell(line, status=2).stderr
