"""The system's C libraries: how they are found, and what happens if one is missing or broken.

Their results are checked with those of every other back end, in the other files of this folder.
"""

import ctypes
import importlib.metadata
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from c_libraries import IETF, SODIUM, compile_library, needs_compiler, needs_sodium, sha256
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from support import C_LIBRARIES, EXTRAS, expected, offered, random_secrets, run_python

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.c_libraries import finding
from cipherbench.crypto.backends.c_libraries.libsodium import Libsodium

KEY, NONCE = bytes(range(32)), bytes(range(12))
IN_EVERY_BUILD = {
    "libcrypto": {"aes-128-gcm", "aes-256-xts", "aes-128-ccm", "aes-192-cbc", "chacha20-poly1305"},
    "libsodium": {"chacha20-poly1305", "chacha20"},
    "libgcrypt": {"aes-128-gcm", "aes-256-xts", "aes-128-ocb", "des-ede3-cbc", "chacha20-poly1305", "rc4"},
}


@pytest.mark.skipif(sys.platform != "linux", reason="not every library is packaged for other systems")
@pytest.mark.parametrize("name", C_LIBRARIES)
def test_each_library_is_installed_and_has_its_ciphers(name):
    """This is not skipped, so that CI cannot pass without one. `make runtimes` installs what is missing."""
    assert registry.why_unavailable(name) is None
    assert name in cb.backends()
    assert IN_EVERY_BUILD[name] <= set(cb.ciphers(name))


def test_a_cipher_that_differs_from_our_definition_is_not_offered():
    assert not [name for name in cb.ciphers("libsodium") if name.startswith("aegis")]
    with pytest.raises(ValueError, match="does not offer"):
        cb.Cipher("aegis-128l", bytes(16), backend="libsodium")


def test_libaegis_has_all_of_aegis_and_verifies_the_wide_ones():
    pytest.importorskip("pyaegis")
    assert set(cb.ciphers("libaegis")) == {name for name in cb.ciphers() if name.startswith("aegis")}
    assert importlib.metadata.version("pyaegis") in registry.load("libaegis").describe()["library"]
    assert cb.Cipher("aegis-128x4", bytes(16)).backend == "libaegis"
    for name, _ in offered(["aegis-256x2"], ["numba-simd"]):
        samples = cb.benchmark(name, "numba-simd", 1500, repeats=2, processes=1, progress=False)
        assert set(samples["checked_by"]) == {"libaegis"}


def test_the_version_is_the_one_that_the_library_reports():
    backend = registry.load("libsodium")
    ask = ctypes.CDLL(backend.library.path).sodium_version_string
    ask.restype = ctypes.c_char_p
    assert backend.describe()["library"].split()[:2] == ["libsodium", ask().decode()]


@pytest.mark.parametrize(
    ("name", "backend"), offered(filter(cipher_names.authenticates, cb.ciphers()), [*C_LIBRARIES, *EXTRAS])
)
def test_a_context_remembers_nothing_of_earlier_messages(name, backend):
    """Each message follows others of other lengths, with and without associated data, and some forged."""
    rng = random.Random(name)
    keys, _ = random_secrets(name, rng)
    cipher = cb.Cipher(name, keys, backend=backend)
    for _ in range(40):
        _, [iv] = random_secrets(name, rng)
        message, aad = (rng.randbytes(rng.choice([0, 0, 1, 16, 45, 300])) for _ in range(2))
        sealed = expected(name, keys, [iv], message, aad=aad)
        out = rng.choice([None, bytearray(len(sealed))])
        assert cipher.encrypt(message, iv=iv, aad=aad, out=out) == sealed
        if rng.random() < 0.5:
            with pytest.raises(cb.DecryptionError):
                cipher.decrypt(sealed, iv=iv, aad=aad + b"!", out=out)
            assert not any(out[: len(message)] if out else b"")
        assert cipher.decrypt(sealed, iv=iv, aad=aad, out=out) == message


@pytest.mark.parametrize("name", C_LIBRARIES)
@pytest.mark.parametrize("with_out", [False, True])
def test_threads_may_share_a_cipher(name, with_out):
    """A library's context takes one message at a time, and these are long enough to release the GIL."""
    cipher = cb.Cipher("chacha20-poly1305", KEY, backend=name)
    messages = [bytes([number]) * 30_000 for number in range(200)]

    def encrypt(message):
        out = bytearray(len(message) + 16) if with_out else None
        return bytes(cipher.encrypt(message, iv=message[:12], out=out))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(encrypt, messages))
    assert results == [ChaCha20Poly1305(KEY).encrypt(message[:12], message, None) for message in messages]


def test_a_missing_library_is_named_with_the_ways_to_install_it(monkeypatch):
    monkeypatch.delenv(finding.PATH_VARIABLE, raising=False)
    absent = Libsodium.PACKAGE._replace(name="libabsent")
    with pytest.raises(cb.BackendUnavailable, match=r"libabsent was not found.*apt-get install libsodium23"):
        finding.load(absent)


def test_a_misspelt_folder_does_not_go_unnoticed(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(finding.PATH_VARIABLE, str(tmp_path / "biuld"))
    finding.load(Libsodium.PACKAGE)
    assert "biuld, which is not a folder" in capsys.readouterr().err


def build_libsodium(folder, source):
    """Build a `libsodium.so` with these functions. It takes all others from the real library."""
    real = [SODIUM, f"-Wl,-rpath,{Path(SODIUM).parent}"] if "/" in SODIUM else [f"-l:{SODIUM}"]
    compile_library(folder / "libsodium.so", source, "-Wl,--no-as-needed", *real)


@needs_compiler
@needs_sodium
@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("__attribute__((constructor)) void start(void) { __builtin_trap(); }", "crashes when it is loaded"),
        ('char *sodium_version_string(void) { return "1.0.3"; }', "is version 1.0.3, and must be 1.0.12"),
        (None, "does not load"),
    ],
)
def test_a_broken_library_in_the_named_folder_is_refused_and_not_replaced(
    source, problem, tmp_path, monkeypatch
):
    if source:
        build_libsodium(tmp_path, source)
    else:
        (tmp_path / "libsodium.so").write_text("This is no library.")
    monkeypatch.setenv(finding.PATH_VARIABLE, str(tmp_path))
    with pytest.raises(cb.BackendUnavailable, match=f"{problem}.*{finding.PATH_VARIABLE}"):
        finding.load(Libsodium.PACKAGE)


@needs_compiler
@needs_sodium
def test_a_crash_costs_only_its_own_cases(tmp_path):
    source = f"""
    char *sodium_version_string(void) {{ return "1.0.99"; }}
    int {IETF}_encrypt(void) {{ __builtin_trap(); }}
    """
    build_libsodium(tmp_path, source)
    code = """
import json, cipherbench as cb
samples = cb.benchmark(
    ["chacha20-poly1305", "chacha20"], ["libsodium", "libgcrypt"], 64,
    operations="encrypt", timers="native", repeats=2, progress=False,
)
timed = sorted(set(zip(samples["cipher"], samples["version"])))
print(json.dumps([timed, [(case["cipher"], case["backend"]) for case in samples.attrs["unfinished"]]]))
"""
    timed, unfinished = json.loads(run_python(code, CIPHERBENCH_LIBRARY_PATH=tmp_path).stdout)
    assert [(cipher, version.split()[0]) for cipher, version in timed] == [
        ("chacha20", "libgcrypt"),
        ("chacha20", "libsodium"),
        ("chacha20-poly1305", "libgcrypt"),
    ]
    assert ["chacha20", f"libsodium 1.0.99 (sha256 {sha256(tmp_path / 'libsodium.so')[:12]})"] in timed
    assert unfinished == [["chacha20-poly1305", "libsodium"]]
