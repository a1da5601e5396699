"""An interrupted run of a user's code resumes in the next process, unless the code has changed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from c_libraries import NAME, build_with_core, needs_compiler, needs_sodium

PLUGIN = """
import ctypes, dataclasses, os
import cipherbench as cb, helper

@dataclasses.dataclass
class Keys:
    raw: bytes

libc, WORDS, SETTING = ctypes.CDLL(None), {"a", "set", "in", "any", "order"}, os.environ.get("SETTING")

def rc4(data, keys, iv):
    assert libc.abs(-1) and "set" in WORDS and SETTING != "broken"
    return helper.encrypt(data, keys.raw)

cb.add_backend("mine", "rc4", rc4, expand_key=Keys)
"""
HELPER = """
import time
from Crypto.Cipher import ARC4

def encrypt(data, key):
    time.sleep(0.01 if len(data) == 999 else 0)  # A time that is steady on any machine.
    return ARC4.new(key).encrypt(data)
"""
CHECKING = "Checking that an interrupted run's samples agree"
"""It is said once the journal is found. What the check then decides depends on the machine's noise."""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plugin.py").write_text(PLUGIN)
    Path("helper.py").write_text(HELPER)


@pytest.fixture
def finds_the_journal(command, monkeypatch):
    """Ctrl-C comes while the samples are saved, when the journal has all of them."""

    def interrupt(*arguments):
        raise KeyboardInterrupt

    def run():
        words = "bench --plugin plugin.py --backend mine --size 999 --operation encrypt --out run.csv"
        words += " --processes 1 --repeats 2 --patience 0 --quiet"
        return CHECKING in command(*words.split(), status=130).err

    monkeypatch.setattr("cipherbench.cli.saving.save_samples", interrupt)
    return run


def test_a_plugin_resumes_until_it_or_its_module_or_its_settings_change(finds_the_journal, monkeypatch):
    assert not finds_the_journal()
    assert finds_the_journal()
    Path("helper.py").write_text(HELPER + "UNUSED = 1")
    assert not finds_the_journal()
    Path("plugin.py").write_text(PLUGIN + "helper.UNUSED = 2")
    assert not finds_the_journal()
    monkeypatch.setenv("SETTING", "other")
    assert not finds_the_journal()


@needs_sodium
@needs_compiler
@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are linked files known")
def test_a_library_resumes_until_its_core_is_built_again(finds_the_journal):
    Path("plugin.py").write_text(f"import cipherbench as cb; cb.add_library('mine', '{NAME}', 'libmine.so')")
    build_with_core(".", 1)
    assert not finds_the_journal()
    assert finds_the_journal()
    build_with_core(".", 2)
    assert not finds_the_journal()


def test_a_script_resumes_too():
    Path("script.py").write_text(f"""{PLUGIN}
import json

def interrupt(samples):
    print(json.dumps(samples["run"].iloc[0]))
    raise SystemExit

cb.benchmark("rc4", "mine", 999, operations="encrypt", repeats=2, progress=False, save=interrupt)
""")
    runs = set()
    for seed in ("1", "2"):
        variables = {"XDG_CACHE_HOME": str(Path("cache").absolute()), "PYTHONHASHSEED": seed}
        printed = subprocess.check_output(
            [sys.executable, "script.py"], env=os.environ | variables, text=True
        )
        runs.add(json.loads(printed.splitlines()[-1]))
    assert len(runs) == 1
