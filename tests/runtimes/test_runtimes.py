"""The real runtimes against PyCryptodome, and stand-ins for them that go wrong in every way."""

import itertools
import json
import os
import pickle
import random
import shutil
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from Crypto.Cipher import AES
from Crypto.Util.Padding import pad
from support import ROOT, run_python

from cipherbench.errors import VerificationError
from cipherbench.measure.engine.contestant import DroppedOut, Findings
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.inputs import random_part
from cipherbench.measure.local_run import Machines
from cipherbench.measure.streaming.scratch_files import scratch_files
from cipherbench.measure.streaming.streamer import Streamer
from cipherbench.runtimes import __main__ as command
from cipherbench.runtimes import toolchains
from cipherbench.runtimes.aes_job import python_case
from cipherbench.runtimes.chains import Chain, Way
from cipherbench.runtimes.file_job import COPY, FileRun
from cipherbench.runtimes.program import LANGUAGES, OPENSSL_CLI, RUNTIMES, ready
from cipherbench.sizes import MiB

posix_only = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")
TOOLCHAIN = dict(zip(RUNTIMES, [toolchains.DOTNET, *toolchains.TOOLCHAINS], strict=True))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / "l'été de José; 100% $HOME"


@pytest.fixture(autouse=True)
def one_cache_with_an_awkward_name(journals_apart, cache, monkeypatch):
    cache.mkdir(exist_ok=True)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name, **options: cache)
    monkeypatch.setenv("LC_ALL", "C")


def present(name):
    try:
        TOOLCHAIN[name].find()
    except DroppedOut as failure:
        pytest.skip(str(failure))
    return name


def output_of(program, arguments, message):
    with scratch_files() as pair:
        pair.fill([message])
        pair.rewind()
        program.run(list(map(str, arguments)), pair.source, pair.target, 60)
        return pair.read_output(0, pair.output_size)


def outcome(entered, repeats=1, journal=None):
    return Machines().run({"here": Plan(dict.fromkeys(entered, repeats))}, journal or Journal(), False)


@pytest.mark.parametrize("name", LANGUAGES)
def test_each_program_agrees_with_pycryptodome(name):
    program, rng = ready(present(name)), random.Random(name)
    key = rng.randbytes(16)
    aes = AES.new(key, AES.MODE_ECB)
    for size in (0, 128, 141):
        message = rng.randbytes(size)
        assert output_of(program, ["file", key.hex(), 64], message) == aes.encrypt(pad(message, 16))
    block = rng.randbytes(16)
    third = aes.encrypt(aes.encrypt(aes.encrypt(block)))
    assert output_of(program, ["chain", key.hex(), 16, 3, 1, "renew"], block) == 2 * third


def test_a_program_is_built_once(monkeypatch):
    first = ready(present("java"))
    monkeypatch.setattr(shutil, "copyfile", lambda *arguments: pytest.fail("It was built again."))
    assert ready("java") == first


def test_the_chain_is_each_output_encrypted_again():
    entrant = Chain("java", 50)
    aes, block = AES.new(python_case("java").keys[0], AES.MODE_ECB), entrant.start()
    for _ in range(50):
        block = aes.encrypt(block)
    assert entrant.expected() == block


def test_files_give_a_row_for_each_clock(cache):
    entrants = [
        FileRun(name, MiB + 3, cache) for name in (present("java"), present(OPENSSL_CLI), "openssl", COPY)
    ]
    before = set(cache.iterdir())
    samples, unfinished = outcome(pickle.loads(pickle.dumps(entrants)))
    assert unfinished.empty
    assert set(cache.iterdir()) - before <= {cache / "runtimes", *cache.glob("reference-*")}
    rows = samples.set_index(["backend", "timer"])
    whole = "file, whole process"
    assert rows.index.tolist() == [
        *[("java", "file"), ("java", whole), (OPENSSL_CLI, whole), ("openssl", "file"), (COPY, "file")]
    ]
    assert rows.loc[("java", "file"), "seconds"] < rows.loc[("java", whole), "seconds"]
    split = samples.query("timer == 'file'")
    assert (split[["read_seconds", "cipher_seconds", "write_seconds"]].sum(axis=1) <= split["seconds"]).all()
    assert "Runtime Environment" in rows.loc[("java", "file"), "version"]


def test_an_output_that_goes_wrong_after_the_first_is_caught(cache, monkeypatch):
    passes, genuine = itertools.count(), Streamer.time

    def spoiling_the_second_sample(streamer, pair):
        reading = genuine(streamer, pair)
        if pair.input_size == 100 and next(passes):
            pair.target.write(b"!")
        return reading

    monkeypatch.setattr(Streamer, "time", spoiling_the_second_sample)
    with pytest.raises(VerificationError, match="then gave another result on a file of 100 bytes"):
        outcome([FileRun("openssl", 100, cache)], 2)


@pytest.mark.parametrize("size", [0, 1984 << 10, (2 * 1984 << 10) + 5])
def test_one_wrong_byte_anywhere_in_a_file_is_found(size):
    """The sizes put the padding in a span of its own, and at the end of one."""
    case, message = python_case("csharp"), bytes(random_part(0, size))
    right = AES.new(case.keys[0], AES.MODE_ECB).encrypt(pad(message, 16))

    def check(output, findings):
        with scratch_files() as pair:
            pair.fill([message])
            pair.target.write(output)
            FileRun("csharp", size).check(pair, findings)

    verified = Findings()
    check(right, verified)
    check(right, verified)
    for at in {0, size // 2, len(right) - 1}:
        for findings in Findings(), verified:
            with pytest.raises(DroppedOut, match="csharp"):
                check(right[:at] + bytes([right[at] ^ 1]) + right[at + 1 :], findings)
    with pytest.raises(DroppedOut, match=f"not {len(right):,}"):
        check(right[:-16], Findings())


def test_the_gpus_three_readings_are_right_in_the_simulator():
    code = """
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.local_run import Machines
from cipherbench.runtimes.chains import Chain, Way
chains = [Chain("numba-cuda", 2, way) for way in (Way.CALLS, Way.IN_ONE_KERNEL, Way.INDEPENDENT)]
print(*(bytes(chain._python_call()()) == chain.expected() for chain in chains))
samples, unfinished = Machines().run({"here": Plan(dict.fromkeys(chains, 1))}, Journal(), False)
print(len(samples), *set(unfinished["cause"] + ": " + unfinished["reason"]))
"""
    printed = run_python(code, NUMBA_ENABLE_CUDASIM=1).stdout.splitlines()
    assert printed == ["True True True", "0 no gpu: the machine had no usable CUDA GPU"]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script on PATH, where the real runtimes then are not."""
    folder = tmp_path / "outils privés"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(toolchains, "INSTALLED", tmp_path / "installed")

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}\n")
        (folder / name).chmod(0o755)

    return write


def openssl_that(script, version="OpenSSL 3.0.0"):
    return f'[ "$1" = version ] && echo {version} && exit\n{script}'


JOBS = [
    [FileRun(OPENSSL_CLI, 100), FileRun("openssl", 100)],
    [Chain(OPENSSL_CLI, 9, Way.AS_CBC), Chain("openssl", 9)],
]


@posix_only
@pytest.mark.parametrize("job", JOBS, ids=["files", "chain"])
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "OpenSSL is missing.*`make runtimes`.*installs openssl"),
        ('echo "$0 is unwell" >&2; exit 3', "ended with status 3: .../openssl is unwell"),
        ("kill -SEGV $$", "ended with status -11: it said nothing"),
        ("echo stuck >&2; sleep 600", "hung, and was stopped after .* s: stuck"),
        ("cat", "openssl-cli disagrees with pycryptodome.*byte . is"),
        ("true", "it gave 0 bytes"),
    ],
)
def test_a_runtime_that_goes_wrong_is_named_and_costs_nothing_else(
    job, script, reason, stand_in, monkeypatch
):
    if script:
        stand_in("openssl", openssl_that(script))
    if "sleep" in str(script):
        run = toolchains.run
        monkeypatch.setattr(toolchains, "PATIENCE_SECONDS", 0.5)
        monkeypatch.setattr(toolchains, "run", lambda *what, **how: run(*what, **how | {"allowance": 0}))
    samples, unfinished = outcome(job, 2)
    assert samples["backend"].tolist() == ["openssl"] * 2
    assert unfinished["backend"].tolist() == [OPENSSL_CLI]
    assert unfinished["reason"].str.contains(reason).all(), unfinished["reason"][0]
    assert not [child for child in psutil.Process().children(recursive=True) if child.name() == "sleep"]


@posix_only
def test_a_later_failure_costs_only_its_size_and_a_cure_resumes(tmp_path, request):
    real, calls = TOOLCHAIN[present(OPENSSL_CLI)].find().commands["openssl"], tmp_path / "calls"
    stand_in, journal = request.getfixturevalue("stand_in"), Journal()
    job = [FileRun(OPENSSL_CLI, 50), FileRun(OPENSSL_CLI, 100)]
    counted = f'echo >> "{calls}"; [ $(wc -l < "{calls}") = 6 ] && exec cat; exec "{real}" "$@"'
    stand_in("openssl", openssl_that(counted))
    first = outcome(job, 2, journal)  # The sixth call is in the last round.
    [kept], [lost] = set(first.samples["bytes"]), first.unfinished["bytes"]
    assert (len(first.samples), {kept, lost}) == (2, {50, 100})

    second = outcome(job, 2, journal)
    assert set(first.samples["seconds"]) < set(second.samples["seconds"])
    assert len(second.samples) == 4 and second.unfinished.empty

    stand_in("openssl", openssl_that(counted, version="OpenSSL 4.0.0"))
    upgraded = outcome(job, 2, journal).samples
    assert set(upgraded["version"]) == {"OpenSSL 4.0.0"}
    assert not set(upgraded["seconds"]) & set(second.samples["seconds"])


@posix_only
def test_a_runtime_that_fails_is_tried_once_for_all_its_chains(stand_in, tmp_path):
    stand_in("javac", "true")
    version = "echo 'Runtime Environment (build 99)'"
    stand_in("java", f'[ "$1" = -version ] && {version} && exit\necho >> "{tmp_path}/calls"; exit 1')
    chains = [Chain("java", 9, way) for way in (Way.RENEWED, Way.CHUNKS, Way.CALLS)]
    assert outcome(chains).samples.empty
    assert (tmp_path / "calls").read_text() == "\n"


@posix_only
def test_a_build_that_fails_is_reported_and_not_kept(stand_in, cache):
    stand_in("dotnet", '[ "$1" = --version ] && echo 99.0.1 && exit\necho "error in $PWD/Program.cs"; exit 1')
    before = set(cache.glob("runtimes/*/"))
    with pytest.raises(DroppedOut, match=r"Building csharp ended with status 1: error in \.\.\./Program"):
        ready("csharp")
    assert set(cache.glob("runtimes/*/")) == before


@posix_only
def test_only_what_is_missing_is_installed_and_a_failure_stops_nothing(
    stand_in, tmp_path, monkeypatch, capsys
):
    stand_in("openssl", openssl_that(""))
    stand_in("dotnet", "echo 3.1.4")
    stand_in(
        "micromamba",
        f'echo "$9" >> "{tmp_path}/asked"; [ "$9" = dotnet-sdk=10 ] || exit 1\nmkdir -p "$5/lib/dotnet"\n'
        'printf "#!/bin/sh\\necho 10.0.1" > "$5/lib/dotnet/dotnet"; chmod +x "$5/lib/dotnet/dotnet"',
    )
    for arguments in ([], ["--versions", str(tmp_path / "versions.json")]):
        monkeypatch.setattr(sys, "argv", ["runtimes", *arguments])
        command.main()
    assert (tmp_path / "asked").read_text().split() == ["dotnet-sdk=10", "openjdk=25"]
    assert "java: its claims will be not testable" in capsys.readouterr().out
    versions = json.loads(Path(tmp_path, "versions.json").read_text())
    assert versions == {"dotnet": "10.0.1", "java": None, "openssl": "OpenSSL 3.0.0"}


def test_conda_brings_the_same_packages():
    packages = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert all(toolchain.package in packages for toolchain in toolchains.TOOLCHAINS)


def test_a_wrong_storage_folder_is_named_first(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere does not exist"):
        outcome([FileRun(COPY, 1, tmp_path / "nowhere")])
    with pytest.raises(OSError, match="needs 2,048 TiB of disk"):
        outcome([FileRun(COPY, 2**50, tmp_path)])
