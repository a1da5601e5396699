"""`bench --plugin`, and a user's C library under `compare --fail-slower`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from c_libraries import NAME, build, needs_compiler, needs_sodium, sha256
from support import examples

import cipherbench as cb

QUICK = ["--processes", "2", "--repeats", "2", "--patience", "0", "--quiet"]


@pytest.fixture(autouse=True)
def nothing_stays():
    yield
    cb.remove_own()


def test_a_plugins_functions_and_modules_reach_the_measuring_processes(command):
    Path("mine").mkdir()
    Path("mine/masking.py").write_text("from Crypto.Cipher.ARC4 import new\ndef start(key): return new(key)")
    Path("mine/plugin.py").write_text("""
import cipherbench as cb, masking
print("Not on standard output")
def mask(data, key, iv):
    return masking.start(key).encrypt(data)
cb.add_stream_cipher("mask", mask, known_answer=("0102030405", "", "0000", "b239"))  # RFC 6229.
""")
    cases = json.loads(command("bench", "--plugin", "mine/plugin.py", "--size", "99", "--json", *QUICK).out)[
        "cases"
    ]
    assert {(case["cipher"], case["n"]) for case in cases} == {("mask", 4)}


@pytest.mark.parametrize(
    ("source", "message", "status"),
    [
        (None, "plugin.py: No such file", 2),
        ("\nnonsense", "In plugin.py, line 2: NameError", 2),
        ("def (", "SyntaxError", 2),
        ("raise SystemExit(1)", "line 1: SystemExit", 2),
        ("import os; os._exit(9)", "plugin.py ended its process, with status 9", 3),
        (f"cb.add_library('a', '{NAME}', './absent.so')", "'./absent.so' cannot be loaded", 2),
        ("cb.add_backend('a', 'rc4', lambda data, key, iv: data)", "known answer", 3),
    ],
)
def test_a_faulty_plugin_gives_one_line(command, source, message, status):
    if source:
        Path("plugin.py").write_text("import cipherbench as cb; " * source.startswith("cb") + source)
    [line] = command("bench", "--plugin", "plugin.py", status=status).err.splitlines()
    assert message in line


@needs_sodium
@needs_compiler
def test_the_gate_in_the_docs_catches_a_slower_build(command):
    [plugin], [script] = examples("docs/cli.md"), examples("docs/cli.md", "sh")
    Path("gate.py").write_text(plugin)
    bench, gate = (line.split()[1:] for line in script.splitlines() if line.startswith("cipherbench "))
    Path("base").mkdir()
    builds = {"old": "base/build/libmine.so", "new": "build/libmine.so"}
    build(builds["old"])
    build(builds["new"], before_encrypting="if (mlen == 64) usleep(300)")
    result = json.loads(command(*bench, *QUICK, "--processes", "6", "--json").out)
    assert result["advice"] is None  # Nobody who gates a build wants to be told of another cipher.
    records = json.dumps(result["machines"])
    samples = cb.read_samples(gate[1])
    assert "build/" not in records
    for backend, path in builds.items():
        assert f"libmine.so, SHA-256 {sha256(path)}" in records
        assert samples.loc[samples["backend"] == backend, "version"].str.endswith(sha256(path)).all()
    cases = json.loads(command(*gate, "--json", status=1).out)["cases"]
    assert {(each["operation"], each["bytes"]) for each in cases if each["speedup"] < 0.1} == {
        ("encrypt", 64)
    }


@needs_sodium
@needs_compiler
@pytest.mark.parametrize("when", ["1", "++calls > 40 && !usleep(1)"], ids=["at once", "while timed"])
def test_a_crash_costs_only_the_cases_that_crash(tmp_path, when, capsys):
    for name, fault in {"good": "", "bad": f"static int calls; if (mlen == 5000 && {when}) abort()"}.items():
        build(tmp_path / f"{name}.so", before_encrypting=fault)
        cb.add_library(name, NAME, tmp_path / f"{name}.so")
    samples = cb.benchmark(NAME, None, [100, 5000], operations="encrypt", repeats=3, progress=False)
    counts = samples.groupby(["backend", "bytes"]).size()
    assert set(counts) == {3} and ("bad", 5000) not in counts
    assert all(each in counts for each in [("bad", 100), ("good", 5000), ("openssl", 5000)])
    [lost] = samples.attrs["unfinished"]
    assert (lost["backend"], lost["bytes"]) == ("bad", 5000)
    assert "crashed" in lost["reason"] and lost["reason"] in capsys.readouterr().err


@needs_sodium
@needs_compiler
def test_after_a_crash_the_command_saves_the_rest_and_ends_with_status_3(command):
    build("./bad.so", before_encrypting="if (mlen == 5000) abort()")
    Path("plugin.py").write_text(f"import cipherbench as cb\ncb.add_library('bad', '{NAME}', 'bad.so')")
    words = ["bench", "--plugin", "plugin.py", "--size", "5000", *QUICK, "--backend", "bad"]
    assert "No case finished" in command(*words, status=3).err.splitlines()[-1]
    command(*words, "openssl", "--out", "a.csv", status=3)
    samples = cb.read_samples("a.csv")
    assert samples["backend"].tolist() == ["openssl"] * 8
    assert (samples["unfinished_cases"] == 4).all()  # Both directions, from C and from Python.


ONCE = ["--size", "64", "--operation", "encrypt", "--processes", "1", "--repeats", "2", "--patience", "0"]
RC4 = """
from Crypto.Cipher import ARC4
import cipherbench as cb
def rc4(data, key, iv):
    return ARC4.new(key).encrypt(data)
"""


def in_a_process(*words):
    """Output that goes straight to a file descriptor shows only from outside."""
    line = [sys.executable, "-m", "cipherbench", "bench", *ONCE, "--quiet", *words]
    cache = {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | cache)


def measured(command, *words):
    return json.loads(command("bench", *ONCE, "--quiet", "--json", *words).out)["cases"]


def test_what_runs_as_a_script_runs_as_a_plugin(command):
    Path("mine").mkdir()
    Path("mine/table.txt").write_text("found")
    Path("mine/settings.py").write_text("ready = False")
    Path("mine/colorsys.py").write_text("BESIDE_THE_SCRIPT = True")  # Python has one too.
    source = """from __future__ import annotations
import argparse, ctypes, dataclasses, enum, functools, os, pickle, sys, threading, typing
from pathlib import Path
from Crypto.Cipher import ARC4
import cipherbench as cb, colorsys, settings

class Größe(enum.Enum):
    SMALL = 1

@dataclasses.dataclass
class Keys:
    raw: bytes
    size: Größe = Größe.SMALL

@functools.cache
def constant():
    return 3

absolute, lock = ctypes.CDLL(None).abs, threading.Lock()

def rc4(data, keys, iv):
    assert settings.ready and colorsys.BESIDE_THE_SCRIPT and absolute(-3) == constant()
    with lock:
        return ARC4.new(pickle.loads(pickle.dumps(keys)).raw).encrypt(data)

def main():
    argparse.ArgumentParser().parse_args()
    os.chdir(os.path.dirname(__file__))
    assert Path("table.txt").read_text() == "found" and typing.get_type_hints(Keys)["size"] is Größe
    settings.ready = True
    try:
        cb.add_backend("mine", "rc4", lambda data, keys, iv: data)
    except cb.VerificationError:
        cb.add_backend("mine", "rc4", rc4, expand_key=Keys)
    return 0

if __name__ == "__main__":
    sys.exit(main())
"""
    Path("mine/plugin.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    Path("input.bin").write_bytes(bytes(100))
    subprocess.run([sys.executable, "mine/plugin.py"], check=True)
    options = ["--backend", "mine", "--data", "input.bin", "--memory", "--out", "run.csv"]
    [case] = measured(command, "--plugin", "mine/plugin.py", *options)
    assert (case["backend"], case["n"]) == ("mine", 2)
    assert len(cb.read_samples("run.csv")) == 2


@pytest.mark.parametrize("output", [["--json"], ["--out", "-"]], ids=["JSON", "CSV"])
def test_the_commands_output_stays_clean_whatever_a_plugin_does(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    Path("noisy.py").write_text("print('noise from a module')")
    Path("plugin.py").write_text(f"""{RC4}
import atexit, builtins, ctypes, io, os, subprocess, sys, tempfile, threading, time, noisy
folder = tempfile.TemporaryDirectory(dir=".", prefix="scratch")
os.write(1, b"noise from a descriptor\\n")
subprocess.run([sys.executable, "-c", "print('noise from a program')"])
ctypes.CDLL(None).puts(b"noise from C")
atexit.register(os.write, 1, b"noise at the end")
def chatter():
    while True:
        print("noise from a thread")
        time.sleep(0.05)
threading.Thread(target=chatter, daemon=True).start()
cb.add_backend("mine", "rc4", lambda *given: print("noise from a call") or rc4(*given))
sys.stdout = io.StringIO()
builtins.print = lambda *words, **options: os.write(1, b"noise from a patch") and None
""")
    process = in_a_process("--plugin", "plugin.py", "--backend", "mine", *output)
    assert process.returncode == 0, process.stderr
    assert "noise from" not in process.stdout and "noise at" not in process.stdout
    assert all(f"noise from a {each}" in process.stderr for each in ("module", "descriptor", "program"))
    if output == ["--json"]:
        assert json.loads(process.stdout)["complete"]
    else:
        assert len(process.stdout.splitlines()) == 3
    assert not list(Path().glob("scratch*"))


def test_two_plugins_each_have_their_own_modules(command):
    for name in ("old", "new"):
        Path(name).mkdir()
        Path(name, "core.py").write_text(f"{RC4}\nNAME = {name!r}")
        Path(name, "plugin.py").write_text("from core import *\ncb.add_backend(NAME, 'rc4', rc4)")
    cases = measured(command, "--plugin", "old/plugin.py", "new/plugin.py", "--backend", "old", "new")
    assert {case["backend"] for case in cases} == {"old", "new"}


def test_the_variables_that_a_plugin_sets_are_recorded(command):
    Path("plugin.py").write_text(f"{RC4}\nimport os; os.environ['MALLOC_ARENA_MAX'] = '7'")
    words = ["--plugin", "plugin.py", "--cipher", "rc4", "--backend", "pycryptodome", "--json"]
    [record] = json.loads(command("bench", *ONCE, "--quiet", *words).out)["machines"].values()
    assert record["variables"]["MALLOC_ARENA_MAX"] == "7" != os.environ.get("MALLOC_ARENA_MAX")


@pytest.mark.parametrize(
    ("options", "seconds"),
    [
        ("", 0),
        ("--out a.csv", 5),
        ("--out a.csv --backend OLD new", 5),
        ("--out a.csv --backend new openssl", 120),
        ("--out a.csv --patience 60", 60),
    ],
)
def test_builds_that_take_turns_hardly_wait_for_a_quiet_machine(command, monkeypatch, options, seconds):
    asked = {}
    monkeypatch.setattr("cipherbench.cli.bench.benchmark", lambda *_, **arguments: asked.update(arguments))
    monkeypatch.setattr("cipherbench.crypto.backends.registry.added_names", lambda: ["old", "new"])
    monkeypatch.setattr("cipherbench.crypto.backends.registry._entries", dict.fromkeys(["old", "new"]))
    command("bench", "--cipher", "rc4", *options.split())
    assert asked["patience"] == seconds
