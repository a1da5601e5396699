"""Seeded property tests of `Cipher` against PyCryptodome."""

import array
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import CASCADES, CPU_BACKENDS, check_lengths_and_carries, expected, offered, random_secrets

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.buffers import SHORT
from cipherbench.crypto.messages.threads import MIN_PER_THREAD, run_in_threads

EVERY_PAIR = offered([*cb.ciphers(), *CASCADES])
SOME_NAMES = [
    "aes-128-ecb",
    "aes-256-ctr",
    "aes-128-cbc",
    "aes-128-gcm",
    "aes-128-ocb",
    "aes-256-gcm-siv",
    "aes-128-ccm",
    "aes-128-xts",
    "chacha20-poly1305",
    "aegis-128l",
    "aegis-128x4",
    "des-ecb",
    "des-ctr",
    "blowfish-cfb",
]
SOME_PAIRS = offered([*SOME_NAMES, "blowfish-ctr", "rc4", "chacha20", "aes-128-ctr+aes-256-ecb", *CASCADES])
FAST_PAIRS = [(name, backend) for name, backend in SOME_PAIRS if "rc6" not in name and "ede" not in name]


@pytest.mark.parametrize(("name", "backend"), EVERY_PAIR)
def test_lengths_and_counter_carries(name, backend):
    check_lengths_and_carries(name, backend)


@pytest.mark.parametrize(("name", "backend"), SOME_PAIRS)
@pytest.mark.parametrize("padding", ["pkcs7", None])
def test_unaligned_buffers_with_no_room_to_spare(name, backend, padding):
    rng = random.Random(1)
    keys, ivs = random_secrets(name, rng)
    cipher = cb.Cipher(name, keys, backend=backend, padding=padding)
    for shift in (0, 1, 3, 8, 31):
        message = rng.randbytes(rng.randrange(16, 9000) if padding else 16 * rng.randrange(1, 600))
        ciphertext = expected(name, keys, ivs, message, padding)
        for run, given, wanted in [
            (cipher.encrypt, message, ciphertext),
            (cipher.decrypt, ciphertext, message),
        ]:
            fenced = bytearray(b"<" * shift + bytes(len(wanted)) + b">" * 64)
            out = memoryview(fenced)[shift : shift + len(wanted)]
            written = run(memoryview(bytes(shift) + given)[shift:], iv=ivs, out=out)
            assert isinstance(written, memoryview)
            assert written == wanted
            assert fenced == b"<" * shift + wanted + b">" * 64


@pytest.mark.parametrize(("name", "backend"), SOME_PAIRS)
@pytest.mark.parametrize("shift", [0, 1, 16, -5, -4096])
def test_out_may_be_the_data_or_overlap_it(name, backend, shift):
    rng = random.Random(2)
    keys, ivs = random_secrets(name, rng)
    cipher, message = cb.Cipher(name, keys, backend=backend), rng.randbytes(70_001)
    space = memoryview(bytearray(80_000))
    space[4096 : 4096 + len(message)] = message
    ciphertext = cipher.encrypt(space[4096 : 4096 + len(message)], iv=ivs, out=space[4096 + shift :])
    assert ciphertext == expected(name, keys, ivs, message)
    assert cipher.decrypt(ciphertext, iv=ivs, out=space[4096:]) == message


@pytest.mark.parametrize(("name", "backend"), FAST_PAIRS)
def test_threads_change_nothing(name, backend, monkeypatch):
    monkeypatch.setattr("cipherbench.crypto.messages.keyed.min_bytes_per_thread", lambda *_: MIN_PER_THREAD)
    rng = random.Random(3)
    keys, ivs = random_secrets(name, rng)
    if "chacha20" not in name:
        ivs = [iv and b"\xff" * (len(iv) - 2) + iv[-2:] for iv in ivs]  # It wraps part of the way through.
    message = rng.randbytes(3 * MIN_PER_THREAD + 13)
    ciphertext = expected(name, keys, ivs, message)
    for threads in (1, 2, 64):
        cipher = cb.Cipher(name, keys, backend=backend, threads=threads)
        assert cipher.encrypt(message, iv=ivs) == ciphertext
        buffer = bytearray(ciphertext)
        assert cipher.decrypt(buffer, iv=ivs, out=buffer) == message


def test_a_thread_that_is_held_up_leaves_its_part_to_the_caller():
    size, caller, spans = 40 * MIN_PER_THREAD + 5, threading.current_thread(), {True: [], False: []}
    helper_began, caller_ended = threading.Event(), threading.Event()

    def run_span(start, stop):
        if threading.current_thread() is caller:
            assert helper_began.wait(60)
        else:
            helper_began.set()
            assert caller_ended.wait(60)
        spans[threading.current_thread() is caller].append((start, stop))
        if stop == size:
            caller_ended.set()

    run_in_threads(run_span, size, 48, 2, MIN_PER_THREAD)
    starts, stops = zip(*sorted(spans[True] + spans[False]), strict=True)
    assert len(spans[False]) == 1
    assert (*starts, size) == (0, *stops)
    assert not any(start % 48 for start in starts)


def test_an_error_in_another_thread_reaches_the_caller():
    caller, failed = threading.current_thread(), threading.Event()

    def run_span(start, stop):
        if threading.current_thread() is not caller:
            failed.set()
            raise MemoryError
        assert failed.wait(60)

    with pytest.raises(MemoryError):
        run_in_threads(run_span, 4 * MIN_PER_THREAD, 16, 2, MIN_PER_THREAD)


@pytest.mark.parametrize(
    ("name", "size", "shared"),
    [
        ("rc6-ctr", 4 * MIN_PER_THREAD - 1, False),
        ("rc6-ctr", 4 * MIN_PER_THREAD, True),
        ("aes-128-ctr", 16 * MIN_PER_THREAD - 1, False),
        ("aes-128-ctr", 16 * MIN_PER_THREAD, True),
    ],
)
def test_only_a_message_that_repays_it_wakes_a_thread(name, size, shared, monkeypatch):
    calls, message = [], bytearray(size)
    monkeypatch.setattr(
        "cipherbench.crypto.messages.in_parts.run_in_threads", lambda *args: calls.append(args)
    )
    cb.Cipher(name, bytes(16), backend="numba-simd", threads=2).encrypt(message, iv=bytes(16), out=message)
    assert bool(calls) == shared


@pytest.mark.parametrize(
    ("name", "backend"),
    offered(
        [
            "aes-128-ecb",
            "aes-128-cbc",
            "des-ctr",
            "chacha20",
            "aes-128-gcm",
            "aes-128-xts",
            "chacha20-poly1305",
        ]
    ),
)
@pytest.mark.parametrize("padding", ["pkcs7", None])
def test_short_messages_may_overlap_out_and_leave_the_rest_of_it(name, backend, padding):
    rng = random.Random(7)
    keys, [iv] = random_secrets(name, rng)
    cipher = cb.Cipher(name, keys, backend=backend, padding=padding)
    for size in (16, 1040, SHORT - 16, SHORT, SHORT + 16):
        message = rng.randbytes(size)
        ciphertext = expected(name, keys, [iv], message, padding)
        for run, given, wanted in [
            (cipher.encrypt, message, ciphertext),
            (cipher.decrypt, ciphertext, message),
        ]:
            for start in (0, 31, 32, 33, 48):
                before = bytes(32) + given + bytes(64)
                space = memoryview(bytearray(before))
                assert run(space[32 : 32 + len(given)], iv=iv, out=space[start:]) == wanted
                assert space == before[:start] + wanted + before[start + len(wanted) :]


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_one_cipher_serves_many_callers_at_once(backend):
    rng = random.Random(4)
    key, messages = rng.randbytes(16), [(rng.randbytes(200_001), rng.randbytes(16)) for _ in range(24)]
    cipher = cb.Cipher("aes-128-ctr", key, backend=backend)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda pair: cipher.encrypt(pair[0], iv=pair[1]), messages))
    assert results == [expected("aes-128-ctr", [key], [iv], message) for message, iv in messages]


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_any_contiguous_buffer_is_taken_as_its_bytes(backend):
    grid = np.arange(60, dtype=">f4").reshape(3, 4, 5)
    cipher = cb.Cipher("AES-128-ECB", np.zeros(4, np.uint32), backend=backend)
    for data, raw in [
        (grid, grid.tobytes()),
        (np.arange(3).astype("datetime64[s]"), np.arange(3, dtype=np.int64).tobytes()),
        (array.array("H", range(9)), array.array("H", range(9)).tobytes()),
        (np.zeros((0, 3)), b""),
    ]:
        result = cipher.encrypt(data)
        assert type(result) is bytes
        assert result == expected("aes-128-ecb", [bytes(16)], [None], raw)
    out = np.zeros((8, 8))
    assert cipher.encrypt(grid, out=out) == out.tobytes()[:256] == cipher.encrypt(grid)


def test_a_key_changed_later_does_not_change_the_cipher():
    key = bytearray(16)
    cipher = cb.Cipher("aes-128-ecb", key)
    key[0] = 1
    assert cipher.encrypt(b"x") == expected("aes-128-ecb", [bytes(16)], [None], b"x")


def test_a_library_is_chosen_by_default():
    assert cb.Cipher("aes-128-ctr", bytes(16)).backend == "openssl"
    assert cb.Cipher("des-ecb+aes-128-ecb", [bytes(8), bytes(16)]).backend == "pycryptodome"
    assert cb.backends()[:4] == CPU_BACKENDS
    assert "des-ecb" not in cb.ciphers("openssl")
    assert cb.Cipher("rc6-cbc", bytes(16)).backend == "numba-scalar"
    assert cb.Cipher("rc4", b"key").backend == "pycryptodome"


def test_what_each_back_end_offers():
    names = set(cb.ciphers())
    newer = {name for name in names if re.search("camellia|sm4|gcm|ocb|ccm|xts|poly|aegis|ascon", name)}
    assert len(names - newer) == 8 * 5 + 2
    assert len(newer) == 3 * 4 + 5 + 3 + 2 + 3 + 3 + 2 + 1 + 6 + 1
    assert set(cb.ciphers("numba-scalar")) == names - newer
    parallel = {name for name in names - newer if name.endswith(("ecb", "ctr", "chacha20"))}
    assert set(cb.ciphers("numba-simd")) >= parallel
    with_a_tag = {"aes-128-gcm", "aes-192-gcm", "aes-256-gcm", "chacha20-poly1305"}
    assert set(cb.ciphers("numba-cuda")) == parallel | with_a_tag
    assert newer - set(cb.ciphers("openssl")) == {name for name in newer if re.match("aegis|ascon", name)}
    assert not {"des-ede3-ctr", "blowfish-ctr"} & set(cb.ciphers("openssl"))


@pytest.mark.parametrize(
    ("name", "backend"),
    offered(
        [
            *filter(cipher_names.authenticates, cb.ciphers()),
            "aes-128-gcm+blowfish-cbc",
            "aes-128-ccm+aes-128-ocb",
        ]
    ),
)
def test_associated_data(name, backend):
    rng = random.Random(5)
    keys, ivs = random_secrets(name, rng)
    cipher = cb.Cipher(name, keys, backend=backend)
    for message, aad in [(b"", b"header"), (rng.randbytes(999), np.arange(7)), (b"x", b"")]:
        ciphertext = cipher.encrypt(message, iv=ivs, aad=aad)
        assert ciphertext == expected(name, keys, ivs, message, aad=bytes(aad))
        assert cipher.decrypt(ciphertext, iv=ivs, aad=aad) == message


def test_a_name_may_fix_the_length_of_the_key():
    key = bytes(range(24))
    assert cb.Cipher("RC4-192", key).encrypt(b"text") == expected("rc4", [key], [None], b"text")
    assert cb.Cipher("rc6-192-ecb", key).encrypt(b"text") == expected("rc6-ecb", [key], [None], b"text")


def test_unsafe_ciphers_are_marked():
    unsafe = {name for name in cb.ciphers() if name.startswith(("des", "blowfish", "rc4")) or "ecb" in name}
    for name in dict(offered(cb.ciphers())):
        cipher = cb.Cipher(name, random_secrets(name, random.Random(6))[0])
        assert cipher.unsafe == ("unsafe for real data" in repr(cipher)) == (name in unsafe)


@pytest.mark.parametrize(
    ("name", "backend"), offered(["aes-128-ctr", "aes-128-cbc", "aes-128-gcm", "aes-128-xts", "chacha20"])
)
def test_a_repeated_call_into_a_buffer_that_fits_is_checked_like_the_first(name, backend):
    """The first call prepares the back end's compiled guard, if it has one."""
    keys, [iv] = random_secrets(name, rng := random.Random(8))
    cipher = cb.Cipher(name, keys, backend=backend, padding=None)
    for size in (32, 32, 8000, 48):
        message = rng.randbytes(size)
        ciphertext = expected(name, keys, [iv], message, None)
        space = memoryview(bytearray(len(ciphertext)))
        assert cipher.encrypt(message, iv=iv, out=space) == ciphertext
        assert cipher.decrypt(space, iv=iv, out=space[:size]) == message
    for mistake in ({"iv": iv[1:]}, {"iv": None}, {"out": space.toreadonly()}, {"out": space[1:]}):
        with pytest.raises(ValueError):
            cipher.encrypt(message, **{"iv": iv, "out": space} | mistake)
    if "gcm" in name:
        space[:] = ciphertext
        with pytest.raises(cb.DecryptionError):
            cipher.decrypt(space, iv=iv, aad=b"other", out=space[:size])
        assert space == ciphertext
