"""The `cipherbench` command."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import ROOT, made_up_run, run_python

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.cases.standard_timers import TIMERS

QUICK = ["--backend", "openssl", "--processes", "1", "--repeats", "2", "--patience", "0", "--quiet"]


def test_bench_saves_plots_and_recommends_only_what_is_safe(command, tmp_path):
    cases = ["--cipher", "AES-128-ECB", "--cipher", "aes-256-gcm", "--size", "4k", "--size", "64 kb"]
    printed = command(
        "bench", *cases, *QUICK, "--processes", "2", "--out", "a.csv", "--plot", "a.png", "--memory"
    )
    samples = cb.read_samples(tmp_path / "a.csv")
    assert len(samples) == 2 * 2 * 2 * 4
    assert samples.groupby("process")["repeat"].unique().map(sorted).tolist() == [[0, 1], [2, 3]]
    assert samples[["reference_seconds", "baseline_bytes"]].gt(0).all(axis=None)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    rows = [line for line in printed.out.splitlines() if line.startswith("aes-")]
    assert rows and all(("no tag" in row) == ("ecb" in row) for row in rows)
    assert all(("unsafe" in row) == ("ecb" in row) for row in rows)
    assert "\nunsafe: the cipher or its mode is broken" in printed.out and "unvetted" not in printed.out
    assert "\nno tag: the cipher authenticates nothing" in printed.out
    packets, bulk = printed.out.partition("maintained library to encrypt:\n\n")[2].splitlines()
    assert packets.startswith("Packets (4 KiB), from Python: aes-256-gcm on openssl (")
    assert bulk.startswith("Bulk data (64 KiB), from Python: aes-256-gcm on openssl (")


@pytest.mark.parametrize("name", ["doctor", "bench", "compare", "new-study"])
def test_every_command_has_help(command, name):
    assert f"\n    {name}" in command("--help").out
    assert command(name, "--help").out.startswith(f"usage: cipherbench {name}")


def test_the_help_explains_every_timer(command):
    assert re.findall(r"(?m)^  (\w[\w-]*)  ", command("bench", "--help").out) == list(TIMERS)


def test_the_advice_is_about_all_sizes_when_a_cipher_lacks_one(command):
    cases = "--cipher aes-128-ccm aes-128-gcm --size 1MiB 16MiB --operation encrypt"
    printed = command("bench", *cases.split(), *QUICK)
    assert "Left out: aes-128-ccm at 16 MiB" in printed.err
    assert re.search(r"16 MiB\), from Python: aes-128-gcm on openssl \(.*\)\.\n$", printed.out)


def test_the_survey_starts_with_authenticated_ciphers(command):
    rows = command("bench", "--size", "64", *QUICK).out.splitlines()[3:]
    names = [row.split()[0] for row in rows[: rows.index("")]]
    sealed = [name for name in names if cipher_names.authenticates(name)]
    assert names[: len(sealed)] == sealed != names
    assert {"aes-256-gcm", "chacha20-poly1305"} <= set(sealed)


@pytest.mark.parametrize("page", ["README.md", "docs/cli.md"])
def test_the_commands_in_the_docs_run(command, tmp_path, page):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/first.txt").write_bytes(b"some text")
    for name, *words in map(
        str.split, re.findall(r"(?m)^    cipherbench (.*)", (ROOT / page).read_text("utf-8"))
    ):
        if name == "compare":  # Two real runs this short cannot be judged, and can differ by chance.
            command(name, "before.csv", "after.csv")
            for seed, path in enumerate(["before.csv", "after.csv"]):
                cb.write_samples(made_up_run(seed), path)
        if "native" in words:  # The back end of the quick options can be called only from Python.
            words += ["--backend", "numba-simd"]
        assert command(name, *words, *QUICK * (name == "bench")).out
    assert {"speed.png", "after.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_json_is_alone_on_standard_output_and_a_folder_is_accounted_for(command, tmp_path):
    (folder := tmp_path / "reports").mkdir()
    (folder / "=$x^2$.txt").write_bytes(b"some text")
    (folder / "nothing").touch()
    printed = command("bench", "--cipher", "chacha20", "--data", "reports", *QUICK[:-1], "--json")
    result = json.loads(printed.out)
    assert result["complete"]
    assert {(case["data"], case["bytes"]) for case in result["cases"]} == {("reports/=$x^2$.txt", 9)}
    assert "empty" in printed.err and "100%" in printed.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bench --cipher chacha21", "Did you mean 'chacha20'"),
        ("bench --size 1,5MB", "A size is"),
        ("bench --cipher rc4 --backend openssl --size 900TB", "needs about"),
        ("bench --backend opensl", "openssl"),
        ("bench --data absent", "absent: No such file"),
        ("bench --out absent/a.csv", "no folder absent"),
        ("bench --plot a.txt", "--plot must end in"),
        ("bench --data a.csv --out a.csv", "would overwrite"),
        ("bench --repeats 0", "1 or more"),
        ("bench --cipher rc6-ctr --backend openssl", "Nothing is left"),
        ("compare a.csv b.csv", "a.csv: No such file"),
        ("compare a.csv b.csv --fail-slower 0.05", "ambiguous"),
        ("encrypt", "invalid choice"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(command, words, message):
    printed = command(*words.split(), status=2)
    assert not printed.out
    [line] = printed.err.splitlines()
    assert message in line


def test_only_a_sure_slowdown_beyond_the_limit_gives_status_1(command):
    noisy = made_up_run(1)
    noisy["seconds"] *= 1.07 ** noisy["process"]
    for name, run in {"before": made_up_run(0), "slower": made_up_run(1, 1.2), "noisy": noisy}.items():
        cb.write_samples(run, name)
    assert "2 slower" in command("compare", "before", "slower", "--fail-slower", "5%", status=1).out
    assert "2 slower" in command("compare", "before", "slower").out
    assert "2 no slower" in command("compare", "before", "slower", "--fail-slower", "25").out
    assert json.loads(command("compare", "slower", "before", "--json").out)["verdicts"] == {"faster": 2}
    assert "too noisy to tell" in command("compare", "before", "noisy", "--fail-slower", "5%").err


def test_doctor_gives_the_cure_for_what_is_missing(command, monkeypatch, tmp_path):
    monkeypatch.setattr("cipherbench.cli.noise_sources._WATCH_SECONDS", 0.05)
    monkeypatch.setenv("OPENSSL_armcap", "0")
    report = json.loads(command("doctor", "--json").out)
    assert [name for name, entry in report["backends"].items() if entry["available"]] == cb.backends()
    assert list(report["runtimes"]) == ["csharp", "visual-basic", "java", "openssl-cli"]
    assert any("OPENSSL_armcap is set" in each["detail"] and each["disturbs"] for each in report["timing"])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert "conda-forge" in command("doctor").out


@pytest.mark.skipif(sys.platform == "win32", reason="a signal cannot be sent to one process there")
def test_ctrl_c_keeps_what_was_measured_and_an_earlier_file(tmp_path):
    cb.write_samples(made_up_run(0), tmp_path / "a.csv")
    earlier = (tmp_path / "a.csv").read_bytes()
    words = ["bench", "--cipher", "chacha20", *QUICK, "--repeats", "3000", "--out", "a.csv", "--json"]
    start = "import signal; signal.signal(2, signal.default_int_handler); import cipherbench.__main__"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", start, *words], **options) as process:
        while not any(b"seconds" in path.read_bytes() for path in tmp_path.rglob("*.jsonl")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 130 and b"Traceback" not in err
    assert not json.loads(out)["complete"]
    assert (tmp_path / "a.csv").read_bytes() == earlier
    assert cb.read_samples(tmp_path / "a.partial.csv")["partial"].all()
    assert len(cb.read_samples(tmp_path / "a.partial.csv")) == sum(
        case["n"] for case in json.loads(out)["cases"]
    )


def test_doctor_gives_each_c_librarys_version_or_how_to_install_it(command, monkeypatch):
    monkeypatch.setattr("cipherbench.cli.noise_sources._WATCH_SECONDS", 0.05)
    backends = json.loads(command("doctor", "--json").out)["backends"]
    for name in registry.C_LIBRARIES:
        assert re.search(r"\d+\.\d+" if backends[name]["available"] else "install", backends[name]["detail"])
        if backends[name]["available"] and sys.platform == "linux":
            assert Path(backends[name]["detail"].partition("; file: ")[2]).is_file()

    # In a fresh process, since a library that has been found stays loaded.
    printed = run_python(
        "from cipherbench.crypto.backends.c_libraries import finding\n"
        "from cipherbench.cli import main, noise_sources\n"
        "finding._usual_places, noise_sources._WATCH_SECONDS = lambda package: [], 0.05\n"
        "raise SystemExit(main.main(['doctor']))",
        CIPHERBENCH_LIBRARY_PATH="",
    ).stdout
    for name in registry.C_LIBRARIES:
        assert re.search(rf"{name} +missing +{name} was not found. Run `(sudo apt-get|pip) install ", printed)
