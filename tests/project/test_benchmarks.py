"""The scripts in `benchmarks/` race the right code. No test here judges a speed."""

import random
import sys

import numpy as np
import pytest
from Crypto.Cipher import AES
from support import ROOT, expected

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.errors import DecryptionError

sys.path.append(str(ROOT / "benchmarks"))

import calls
import many
import peers
import racing
import scalar
import sweep


@pytest.fixture(scope="module")
def built_ipsec_mb():
    """Its entry is kept out of the registry between tests, so that no other test meets it."""
    if not peers.is_there(peers.IPSEC_MB):
        pytest.skip("ipsec-mb or a C compiler is missing")
    entry = registry.added_entry(peers.IPSEC_MB)
    registry.unregister(peers.IPSEC_MB)
    return entry


@pytest.fixture
def ipsec_mb(built_ipsec_mb):
    registry.register(built_ipsec_mb)
    yield peers.IPSEC_MB
    registry.unregister(peers.IPSEC_MB)


@pytest.mark.parametrize("size", [0, 48, 140_000])
def test_ipsec_mb_agrees_with_pycryptodome_even_on_a_message_of_several_jobs(ipsec_mb, size):
    generator = random.Random(size)
    for name in cb.ciphers(ipsec_mb):
        spec = catalog.SPECS[name]
        key, iv = generator.randbytes(spec.algorithm.key_size), generator.randbytes(spec.iv_size) or None
        message = generator.randbytes(size)
        cipher = cb.Cipher(name, key, backend=ipsec_mb)
        ciphertext = bytearray(cipher.encrypt(message, iv=iv))
        assert ciphertext == expected(name, [key], [iv], message), name
        assert cipher.decrypt(ciphertext, iv=iv, out=ciphertext) == message, name


def test_ipsec_mb_finds_the_forged_message_of_a_batch(ipsec_mb):
    cipher, ivs = cb.Cipher("aes-128-gcm", bytes(16), backend=ipsec_mb), np.eye(12, dtype=np.uint8)
    sealed = cipher.encrypt_many(np.zeros((12, 40), np.uint8), ivs=ivs)
    assert sealed[7].tobytes() == expected("aes-128-gcm", [bytes(16)], [ivs[7].tobytes()], bytes(40))
    sealed[7, 3] ^= 1
    with pytest.raises(DecryptionError):
        cipher.decrypt_many(sealed, ivs=ivs)


def test_a_shim_reaches_the_worker_and_takes_turns_with_a_python_library(ipsec_mb):
    options = {"operations": ["encrypt", "decrypt"], "by": ["operation", "backend"], "rounds": 3}
    speeds = racing.run_race("aes-128-gcm", [ipsec_mb, "openssl"], 64, **options)
    assert len(speeds) == 4
    assert len((speeds["decrypt", ipsec_mb] / speeds["decrypt", "openssl"]).rounds) == 3


def test_a_ratio_of_a_race_is_the_one_that_compare_gives(monkeypatch):
    samples = cb.benchmark("aes-128-ctr", ["openssl", "pycryptodome"], 64, operations="encrypt", repeats=5)
    monkeypatch.setattr(cb, "benchmark", lambda *what, **options: samples)
    speeds = racing.run_race(by="backend", rounds=5)
    ratio = speeds["openssl"] / speeds["pycryptodome"]
    row = cb.compare(samples, {"backend": "pycryptodome"}).set_index("backend").loc["openssl"]
    assert [ratio.value, ratio.low, ratio.high] == pytest.approx([row.speedup, row.ci_low, row.ci_high])

    samples.attrs["unfinished"] = [{"reason": "a peer crashed"}]
    with pytest.raises(SystemExit, match="a peer crashed"):
        racing.run_race(by="backend", rounds=5)


def test_a_batch_that_is_padded_beforehand_passes_verification_in_both_directions():
    options = {"timers": many.ON_ROWS, "messages": 3, "operations": ["encrypt", "decrypt"], "rounds": 1}
    speeds = racing.run_race("aes-128-cbc", "openssl", 64, by="operation", **options)
    assert set(speeds) == {"encrypt", "decrypt"}


@pytest.mark.parametrize("timer", [calls.PLAIN_CALL, racing.AS_ALLOCATED], ids=lambda timer: timer.name)
def test_a_call_on_other_buffers_than_the_benchmarks_passes_verification(timer):
    options = {"operations": ["encrypt", "decrypt"], "aad": 13, "rounds": 1}
    assert len(calls.over_cryptography(["chacha20-poly1305"], 100, timer, **options)) == 2


def test_the_peer_of_the_portable_kernels_never_uses_aes_instructions(monkeypatch):
    asked, new = [], AES.new
    monkeypatch.setattr(AES, "new", lambda *given, **options: asked.append(options) or new(*given, **options))
    step = Step.of(catalog.SPECS["aes-128-cbc"], bytes(16), decrypt=False)
    prepared = scalar.WithoutAesInstructions("pycryptodome").prepare(step)
    [call] = prepared.own_calls([(bytes(16), bytearray(16))], bytes(16), None)
    call()
    assert asked == [{"use_aesni": False}]


def test_a_race_of_chosen_ciphers_leaves_out_the_targets_of_the_sweep():
    assert sweep.checks([]) == {}
