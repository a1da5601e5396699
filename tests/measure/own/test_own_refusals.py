"""A user's code that leaves out work is refused, and honest code is not."""

import functools
import hashlib
import itertools
import random
import sys
import time
from unittest import mock

import cloudpickle
import numba
import numpy as np
import pytest
from Crypto.Cipher import AES, ARC4, ChaCha20

import cipherbench as cb
from cipherbench.measure.own.checks import caching

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's functions are.

TIMERS = ["cipher", "call", "setup", "file"]
KEY, IV = bytes(range(16)), bytes(range(8))
SIZE = 20_000
WORK = {"iterations": 1}
"""How slow `slowly` is. Only `run` raises it, because nothing is timed while a function is being added."""


@pytest.fixture
def short_rounds(monkeypatch):
    """Code with a cache is refused only after every round, which at their usual length takes a while."""
    monkeypatch.setattr(caching, "_ROUND_SECONDS", 0.001)


def run(name, backend=None, sizes=SIZE, **options):
    with mock.patch.dict(WORK, iterations=1000):
        return cb.benchmark(name, backend, sizes, **{"repeats": 2, "progress": False} | options)


def xor(first, second):
    return (np.frombuffer(first, np.uint8) ^ np.frombuffer(second, np.uint8)).tobytes()


def shake(key, iv, size):
    return hashlib.shake_128(key + iv).digest(size)


def add_stream(encrypt, iv=IV):
    """The known answer is the function's own, as that of a user who took it from the same code."""
    cb.add_stream_cipher("mine", encrypt, known_answer=(KEY, iv, bytes(8), encrypt(bytes(8), KEY, iv)))


def with_keystream(keystream):
    return lambda data, key, iv: xor(data, keystream(key, iv, len(data)))


def blanked(where):
    def keystream(key, iv, size):
        stream = np.frombuffer(shake(key, iv, size), np.uint8).copy()
        stream[where(size)] = 0
        return stream

    return keystream


def with_period(period):
    return lambda key, iv, size: np.resize(np.frombuffer(shake(key, iv, period), np.uint8), size)


def ctr(data, key, iv):
    return AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=iv).encrypt(data)


def slowly(function):
    """So that the work, and not the calls around it, is what takes the time."""

    def slow(*args):
        hashlib.pbkdf2_hmac("sha256", b"", b"", WORK["iterations"])
        return function(*args)

    return slow


def remembering(function, under, above=0):
    """Keeps the last result, and gives it again while `under(data, key, iv)` is the same."""
    kept = {}

    def remembered(data, key, iv):
        if len(data) <= above:
            return function(data, key, iv)
        if (name := (len(data), under(data, key, iv))) not in kept:
            kept.clear()
            kept[name] = function(data, key, iv)
        return kept[name]

    return remembered


def everything(data, key, iv):
    return bytes(data), key, iv


@pytest.mark.parametrize(
    ("keystream", "message"),
    [
        (blanked(lambda size: slice(64, None)), "leaves plaintext.*from byte 64"),
        (blanked(lambda size: slice(size // 64 * 64, None)), "leaves plaintext"),
        (blanked(lambda size: slice(0, 1)), "leaves plaintext in 1 of"),
        (lambda key, iv, size: bytes(each & 0x7F for each in shake(key, iv, size)), "bit 7 in 0%"),
        (lambda key, iv, size: shake(b"", iv, size), "ignores its key"),
        (lambda key, iv, size: shake(key, b"", size), "ignores its IV"),
        (lambda key, iv, size: shake(key[:15], iv, size), "ignores byte 15 of its key"),
        (lambda key, iv, size: shake(key, iv[1:], size), "ignores byte 0 of its IV"),
        (lambda key, iv, size: (shake(key, iv, 99) + shake(b"", iv, size))[:size], "its key.*byte 99"),
        (with_period(1), "repeats its keystream"),
        (with_period(64), "repeats its keystream"),
    ],
)
def test_a_stream_cipher_that_is_none_is_not_added(keystream, message):
    with pytest.raises(cb.VerificationError, match=message):
        add_stream(with_keystream(keystream))
    assert "mine" not in cb.ciphers()


@pytest.mark.parametrize("timer", TIMERS[:3])
@pytest.mark.parametrize(
    ("keystream", "message"),
    [
        (blanked(lambda size: slice(8192, None)), "leaves plaintext.*from byte 8,192"),
        (blanked(lambda size: [12_345] if size == SIZE else []), "leaves plaintext in 1 of"),
        (lambda key, iv, size: shake(key, iv * (size < SIZE), size), "ignores its IV"),
        (with_period(19_001), "repeats its keystream: at byte 0 and at 19,001"),
    ],
)
def test_a_fault_that_needs_the_size_that_is_timed(keystream, message, timer):
    add_stream(with_keystream(keystream))
    with pytest.raises(cb.VerificationError, match=message):
        run("mine", timers=timer)


def test_a_stream_cipher_that_skips_the_zeros_of_the_data():
    honest = with_keystream(shake)
    add_stream(lambda data, key, iv: honest(data, key, iv) if len(data) < SIZE or any(data) else bytes(data))
    with pytest.raises(cb.VerificationError, match="same keystream"):
        run("mine", data=bytes(SIZE))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda block, key: block, "leaves plaintext"),
        (lambda block, key: block[::-1], "ignores its key"),
        (lambda block, key: xor(block[:4], shake(key, block[4:], 4)) + block[4:], "leaves plaintext"),
        (lambda block, key: xor(block, shake(key, b"", 8)), "repeats its keystream"),
    ],
)
def test_a_block_cipher_that_is_none_is_not_added(function, message):
    with pytest.raises(cb.VerificationError, match=message):
        cb.add_block_cipher("mine", function, function, known_answer=(KEY, IV, function(IV, KEY)))


def add_aes(wrap, expand_key=lambda key: AES.new(key, AES.MODE_ECB)):
    answer = KEY, "00112233445566778899aabbccddeeff", "69c4e0d86a7b0430d8cdb78070b4c55a"  # FIPS 197, C.1.
    functions = wrap(lambda block, aes: aes.encrypt(block)), wrap(lambda block, aes: aes.decrypt(block))
    cb.add_block_cipher("mine", *functions, known_answer=answer, expand_key=expand_key)


def test_a_block_cipher_that_tires_in_a_long_message():
    add_aes(
        lambda function: lambda block, keys: function(block, keys[0]) if next(keys[1]) < 1000 else block,
        lambda key: (AES.new(key, AES.MODE_ECB), itertools.count()),
    )
    with pytest.raises(cb.VerificationError):
        run("mine-ecb", timers="call")


@pytest.mark.parametrize("timer", TIMERS)
@pytest.mark.parametrize(
    "under",
    [
        lambda data, key, iv: (key, iv),
        lambda data, key, iv: (bytes(data), iv),
        lambda data, key, iv: (bytes(data), key),
        lambda data, key, iv: (bytes(data[:64]), bytes(data[-64:]), key, iv),
    ],
)
def test_a_back_end_that_returns_a_stored_output(under, timer):
    cb.add_backend("mine", "aes-128-ctr", remembering(ctr, under, above=8192))
    with pytest.raises(cb.VerificationError, match=r"with openssl on a new key|does not decrypt back"):
        run("aes-128-ctr", "mine", timers=timer, operations="encrypt")


def test_a_back_end_that_ignores_the_counter_in_its_iv():
    with pytest.raises(cb.VerificationError, match="disagrees with openssl"):
        cb.add_backend(
            "mine", "chacha20", lambda data, key, iv: ChaCha20.new(key=key, nonce=iv[4:]).encrypt(data)
        )


@pytest.mark.parametrize("timer", TIMERS)
@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
def test_a_back_end_that_is_right_but_fast_only_on_a_repeat(timer, operation, short_rounds):
    cb.add_backend("mine", "aes-128-ctr", remembering(slowly(ctr), everything))
    with pytest.raises(cb.VerificationError, match="times as fast on a key, IV and message that it has seen"):
        run("aes-128-ctr", "mine", timers=timer, operations=operation)


def test_a_result_that_is_stored_with_its_key_after_some_repeats(short_rounds):
    def encrypt(data, keys, iv):
        results = keys["results"].setdefault((bytes(data), iv), [])
        if len(results) < 3:
            results.append(slowly(ctr)(data, keys["key"], iv))
        return results[-1]

    cb.add_backend("mine", "aes-128-ctr", encrypt, expand_key=lambda key: {"key": key, "results": {}})
    with pytest.raises(cb.VerificationError, match="that it has seen"):
        run("aes-128-ctr", "mine")


@pytest.mark.parametrize("iv", [IV, b""])
@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
def test_a_stored_keystream_is_refused_in_every_run(iv, operation, short_rounds):
    add_stream(with_keystream(functools.cache(slowly(shake))), iv)
    for _ in range(2):
        with pytest.raises(cb.VerificationError, match="that it has seen"):
            run("mine", sizes=64, operations=operation)


@pytest.mark.parametrize("mode", ["ecb", "cbc", "ctr"])
def test_stored_blocks(mode, short_rounds):
    add_aes(lambda function: functools.cache(slowly(function)))
    with pytest.raises(cb.VerificationError, match="that it has seen"):
        run(f"mine-{mode}", sizes=50, operations="decrypt")


def test_a_stored_key_schedule_is_refused_only_where_it_is_timed():
    add_aes(lambda function: function, functools.cache(slowly(lambda key: AES.new(key, AES.MODE_ECB))))
    assert len(run("mine-ctr", sizes=64)) == 4
    for timer in ("setup", "call"):
        with pytest.raises(cb.VerificationError, match="that it has seen"):
            run("mine-ctr", sizes=64, timers=timer)


def test_a_fresh_process_refuses_it_too():
    cb.add_backend("mine", "aes-128-ctr", remembering(slowly(ctr), everything))
    with pytest.raises(cb.VerificationError, match="that it has seen"):
        run("aes-128-ctr", "mine", processes=1, patience=0)


@pytest.mark.parametrize("data", [None, bytes(300)])
def test_honest_code_passes_on_every_timer_at_every_size(data):
    add_aes(lambda function: function)
    cb.add_backend("wrapped", "rc4", lambda data, key, iv: ARC4.new(key).encrypt(data))
    cb.add_backend("wrapped", "aes-128-ctr", ctr)
    names = ["mine-cbc", "mine-ctr+mine-ecb", "rc4", "aes-128-ctr"]
    samples = run(names, ["own-python", "wrapped"], [1, 300], data=data, timers=TIMERS, repeats=1)
    assert set(samples["cipher"]) == set(names)


def test_honest_code_passes_on_a_machine_that_stalls():
    honest, chance = with_keystream(shake), random.Random(0)

    def stalling(data, key, iv):
        if is_added and chance.random() < 0.6:
            time.sleep(0.003)
        return honest(data, key, iv)

    is_added = False
    add_stream(stalling)
    is_added = True
    assert len(run("mine", sizes=[1, 17, 1024], timers=TIMERS[:3])) == 36


def test_honest_code_passes_although_the_processor_learns_its_branches():
    @numba.njit
    def branchy(data, key, iv):
        state, result = np.uint64(1), data.copy()
        for byte in key:
            state = (state ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        for at in range(len(data)):
            state = state * np.uint64(6364136223846793005) + np.uint64(1)
            for _ in range(state >> np.uint64(62)):
                state ^= state >> np.uint64(29)
            result[at] ^= state >> np.uint64(40)
        return result

    zeros = np.zeros(8, np.uint8)
    cb.add_stream_cipher("mine", branchy, known_answer=(KEY, b"", zeros, branchy(zeros, KEY, b"")))
    assert len(run("mine", sizes=[256, 2048, 8192])) == 12
