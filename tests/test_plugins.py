"""`bench --plugin`, and a reader's C library under the gate. The libraries wrap the real libsodium."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import examples
from test_own_authenticated import IETF, SODIUM, WRAPPER, needs_compiler, needs_sodium

import cipherbench as cb

NAME = "chacha20-poly1305"
QUICK = ["--processes", "2", "--repeats", "2", "--patience", "0", "--quiet"]


@pytest.fixture(autouse=True)
def nothing_stays(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    cb.remove_own()


def build(path, fault=""):
    Path(path).parent.mkdir(exist_ok=True)
    linked = [SODIUM, f"-Wl,-rpath,{Path(SODIUM).parent}"] if Path(SODIUM).is_absolute() else [f"-l:{SODIUM}"]
    source = "#include <unistd.h>\n" + WRAPPER.replace("IETF", IETF).replace("FAULT", fault)
    command = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *linked]
    subprocess.run(command, input=source, text=True, check=True)
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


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
    before, after, gate = (line.partition("cipherbench ")[2].split() for line in script.splitlines())
    for words, fault in ((before, ""), (after, "usleep(3000)")):
        digest = build("build/libmine.so", fault)
        record = json.loads(command(*words, *QUICK, "--processes", "6", "--size", "1k", "--json").out)[
            "machines"
        ]
        assert f"libmine.so, SHA-256 {digest}" in json.dumps(record) and "build/" not in json.dumps(record)
        assert cb.read_samples(words[-1])["version"].str.endswith(digest).all()
    command(*gate, status=1)


@needs_sodium
@needs_compiler
@pytest.mark.parametrize("when", ["1", "++calls > 40 && !usleep(1)"], ids=["at once", "while timed"])
def test_a_crash_costs_only_the_cases_that_crash(tmp_path, when, capsys):
    for name, fault in {"good": "", "bad": f"static int calls; if (mlen == 5000 && {when}) abort()"}.items():
        build(tmp_path / f"{name}.so", fault)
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
    build("./bad.so", "if (mlen == 5000) abort()")
    Path("plugin.py").write_text(f"import cipherbench as cb\ncb.add_library('bad', '{NAME}', 'bad.so')")
    words = ["bench", "--plugin", "plugin.py", "--size", "5000", *QUICK, "--backend", "bad"]
    assert "No case finished" in command(*words, status=3).err.splitlines()[-1]
    command(*words, "openssl", "--out", "a.csv", status=3)
    assert cb.read_samples("a.csv")["backend"].tolist() == ["openssl"] * 8
