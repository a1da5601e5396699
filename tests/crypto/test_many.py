"""`encrypt_many` and `decrypt_many` agree with a library, and release nothing on failure."""

import itertools
import pickle
import random
import tracemalloc

import numpy as np
import pytest
from support import CASCADES, expected, offered, random_secrets

import cipherbench as cb
from cipherbench.crypto import catalog, cipher_names
from cipherbench.crypto.batches import dispatch

NAMES = [
    *(
        "aes-128-ecb",
        "aes-128-cbc",
        "aes-128-ctr",
        "aes-128-gcm",
        "aes-128-xts",
        "aes-256-ccm",
        "aes-128-ofb",
    ),
    *("des-ede3-cbc", "rc4", "chacha20", "chacha20-poly1305", "aegis-128l", "aegis-256x4"),
    *("des-ecb+aes-128-ecb", "aes-128-ctr+aes-128-gcm", CASCADES[4]),
]
KEY = bytes(range(16))


class Sample:
    def __init__(self, name, backend, sizes, **options):
        rng = random.Random(name)
        keys = random_secrets(name, rng)[0]
        self.cipher = cb.Cipher(name, keys, backend=backend, **options)
        self.plain = [rng.randbytes(size) for size in sizes]
        ivs = [random_secrets(name, rng)[1] for _ in sizes]
        aads = [rng.randbytes(rng.randrange(40)) for _ in sizes]
        self.given = {
            "ivs": ivs if "+" in name else [iv for [iv] in ivs],
            "aads": aads if cipher_names.authenticates(name) else None,
        }
        self.sealed = [
            expected(name, keys, iv, message, aad=aad)
            for iv, message, aad in zip(ivs, self.plain, aads, strict=True)
        ]


def rows(messages):
    return np.frombuffer(bytearray().join(messages), np.uint8).reshape(len(messages), len(messages[0]))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(dispatch, "_MOST_MESSAGES", 16)


@pytest.fixture
def no_single_calls(monkeypatch):
    """A batch that is in order must not be done a message at a time."""

    def forbid(sample):
        monkeypatch.setattr(
            sample.cipher._batch_door._dispatcher,
            "_run_alone",
            lambda *_: pytest.fail("a message went alone"),
        )

    return forbid


@pytest.mark.parametrize(("name", "backend"), offered(NAMES))
def test_a_list_of_mixed_lengths(name, backend, small_chunks, no_single_calls):
    sample = Sample(name, backend, [*range(16 * ("xts" in name), 70), 255, 4096, 9001])
    no_single_calls(sample)
    sealed = sample.cipher.encrypt_many(sample.plain, **sample.given)
    assert sealed == sample.sealed
    plain = sample.cipher.decrypt_many(map(bytearray, sealed), **sample.given)
    assert plain == sample.plain
    assert set(map(type, sealed + plain)) == {bytes}
    assert sample.cipher.encrypt_many([], ivs=[]) == sample.cipher.decrypt_many([]) == []


@pytest.mark.parametrize(("name", "backend"), offered(NAMES))
@pytest.mark.parametrize("size", [0, 48, 101])
def test_an_array_apart_and_in_place(name, backend, size, small_chunks):
    sample = Sample(name, backend, [max(size, 16 * ("xts" in name))] * 37)
    plain, sealed, cipher, given = rows(sample.plain), rows(sample.sealed), sample.cipher, sample.given
    if isinstance(given["ivs"][0], bytes):
        given["ivs"] = rows(given["ivs"])
    for result, wanted in [
        (cipher.encrypt_many(plain, **given), sealed),
        (cipher.decrypt_many(sealed, **given), plain),
    ]:
        np.testing.assert_array_equal(result, wanted, strict=True)
    assert cipher.encrypt_many(plain[:0]).shape == (0, sealed.shape[1])

    space = np.full((37, 200), 7, np.uint8)
    space[:, : plain.shape[1]] = plain
    written = cipher.encrypt_many(space[:, : plain.shape[1]], out=space, **given)
    np.testing.assert_array_equal(written, sealed)
    assert (space[:, sealed.shape[1] :] == 7).all()
    np.testing.assert_array_equal(cipher.decrypt_many(written, out=space, **given), plain)
    np.testing.assert_array_equal(space[:, : plain.shape[1]], plain)


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-gcm"]))
def test_the_forms_of_messages_and_of_out(name, backend):
    sample = Sample(name, backend, [48] * 5)
    encrypt, sealed = sample.cipher.encrypt_many, rows(sample.sealed)
    images = rows(sample.plain).view(">f4").reshape(5, 2, 2, 3)
    records = rows(sample.plain).view("S48")[:, 0]
    for messages in (images, records, np.repeat(images, 2, axis=0)[::2]):
        np.testing.assert_array_equal(encrypt(messages, **sample.given), sealed)
    assert encrypt(tuple(images), **sample.given) == sample.sealed

    flat, apart = bytearray(400), [bytearray(70) for _ in range(5)]
    assert encrypt(sample.plain, out=flat, **sample.given).tobytes() == flat[:320] == sealed.tobytes()
    assert encrypt(images, out=apart, **sample.given) == sample.sealed == [each[:64] for each in apart]
    flat[:240] = images.tobytes()
    shifted = encrypt(np.frombuffer(flat, np.uint8, 240).reshape(5, 48), out=flat, **sample.given)
    np.testing.assert_array_equal(shifted, sealed)


@pytest.mark.parametrize(
    ("name", "backend"),
    offered(["aes-128-gcm", "chacha20-poly1305", "aes-128-cbc", "aes-128-ctr+aes-128-gcm"]),
)
def test_a_failed_batch_names_its_positions_and_releases_nothing(name, backend, small_chunks):
    sample = Sample(name, backend, [64] * 50)
    received = rows(sample.sealed)
    received[[20, 21, 49], -17] ^= 0x80  # In CBC this spoils the last byte of the padding.
    in_place, apart = received.copy(), np.zeros_like(received)
    for messages, out in [(received, None), (list(received), None), (received, apart), (in_place, in_place)]:
        with pytest.raises(
            cb.DecryptionError, match="3 of 50 messages failed, at positions 20, 21, 49"
        ) as caught:
            sample.cipher.decrypt_many(messages, out=out, **sample.given)
        assert caught.value.indices == pickle.loads(pickle.dumps(caught.value)).indices == [20, 21, 49]
    assert not apart.any()
    np.testing.assert_array_equal(in_place, received)


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-cbc"]))
def test_plaintexts_of_different_lengths_form_no_array(name, backend):
    sample, out = Sample(name, backend, [20, 20, 21, 20, 19]), np.zeros((5, 32), np.uint8)
    with pytest.raises(ValueError, match=r"positions 2, 4.*21 bytes and the first has 20") as caught:
        sample.cipher.decrypt_many(rows(sample.sealed), out=out, **sample.given)
    assert not isinstance(caught.value, cb.DecryptionError)
    assert not out.any()


THREE, NONCES = [b"a", b"bc", b""], [bytes(12)] * 3
MISTAKES = [
    ("gcm", THREE, {"ivs": NONCES[:2]}, "3 messages; got 2, which leaves position 2 without"),
    ("gcm", THREE, {"ivs": NONCES, "aads": [b""] * 5}, "positions 3, 4 over"),
    ("gcm", [b"x"] * 12, {"ivs": bytes(12)}, "a row for each message; got one bytes"),
    ("gcm", [b"x"] * 12, {"ivs": np.zeros(12, np.uint8)}, "got one ndarray"),
    ("gcm", THREE, {}, "positions 0, 1, 2.*must be 12 bytes; got none"),
    ("gcm", THREE, {"ivs": [bytes(12), bytes(16), None]}, "positions 1, 2.*got 16 bytes"),
    ("gcm", b"abc", {"ivs": NONCES}, "got one bytes"),
    ("gcm", np.array([b"a", b"b", b"cd"], object), {"ivs": NONCES}, "ragged.*position 2"),
    ("gcm", np.zeros((3, 8), np.uint8)[:, ::2], {"ivs": NONCES}, "must be contiguous"),
    (
        "gcm",
        np.zeros((3, 8), np.uint8),
        {"ivs": NONCES, "out": np.zeros((3, 23), np.uint8)},
        "at least 24 bytes",
    ),
    ("gcm", THREE, {"ivs": NONCES, "out": [bytearray(17) for _ in THREE]}, "no room.*position 1"),
    ("ecb", [bytes(16), bytes(17)], {}, "position 1.*multiple of 16"),
    ("ecb", [bytes(16)], {"ivs": [bytes(16)]}, "takes no IV"),
    ("ecb", [bytes(16)] * 2, {"aads": [None, b"x"]}, "position 1.*authenticates nothing"),
]


@pytest.mark.parametrize("backend", ["openssl", "numba-simd"])
@pytest.mark.parametrize(("mode", "messages", "given", "text"), MISTAKES, ids=[each[3] for each in MISTAKES])
def test_mistakes_name_their_positions(backend, mode, messages, given, text):
    if f"aes-128-{mode}" not in cb.ciphers(backend):
        pytest.skip("this processor cannot multiply without carries")
    with pytest.raises(ValueError, match=text):
        cb.Cipher(f"aes-128-{mode}", KEY, backend=backend, padding=None).encrypt_many(messages, **given)


@pytest.mark.parametrize(("name", "backend"), offered(["chacha20"]))
def test_no_counter_wraps(name, backend):
    cipher, ivs = cb.Cipher(name, KEY * 2, backend=backend), [bytes(16), b"\xfe\xff\xff\xff" + bytes(12)]
    messages = [bytes(129), bytes(64)]
    wanted = [expected(name, [KEY * 2], [iv], each) for iv, each in zip(ivs, messages, strict=True)]
    assert cipher.encrypt_many(messages, ivs=ivs) == wanted
    for given in (ivs, rows(ivs)):
        with pytest.raises(ValueError, match=r"position 1.*would wrap"):
            cipher.encrypt_many(np.zeros((2, 129), np.uint8), ivs=given)


def test_threads_share_a_batch(monkeypatch):
    monkeypatch.setattr("cipherbench.crypto.messages.keyed.min_bytes_per_thread", lambda *_: 500)
    shared, run_in_threads = [], dispatch.run_in_threads
    monkeypatch.setattr(dispatch, "run_in_threads", lambda *args: shared.append(run_in_threads(*args)))
    sample = Sample("aes-128-cbc", "numba-simd", [100] * 300, threads=3)
    assert sample.cipher.encrypt_many(sample.plain, **sample.given) == sample.sealed
    received = rows(sample.sealed)
    np.testing.assert_array_equal(sample.cipher.decrypt_many(received, **sample.given), rows(sample.plain))
    received[[7, 299], -17] ^= 0x80
    with pytest.raises(cb.DecryptionError) as caught:
        sample.cipher.decrypt_many(received, **sample.given)
    assert (caught.value.indices, len(shared)) == ([7, 299], 3)


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-ctr"], ["openssl", "numba-simd"]))
@pytest.mark.parametrize("in_place", [False, True])
def test_extra_memory_does_not_grow_with_the_batch(name, backend, in_place):
    cipher, peaks = cb.Cipher(name, KEY, backend=backend), []
    for count in (40_000, 40_000, 160_000):
        messages, ivs = np.zeros((count, 64), np.uint8), np.zeros((count, 16), np.uint8)
        out = messages if in_place else messages.copy()
        tracemalloc.start()
        cipher.encrypt_many(messages, ivs=ivs, out=out)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 50_000


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-ctr", "aes-256-ctr"]))
def test_counters_carry_wherever_a_message_has_got_to(name, backend):
    rng, key = random.Random(name), bytes(catalog.SPECS[name].algorithm.key_size)
    starts = [(5 << bits) - before for bits in (8, 32, 64, 120) for before in (1, 16, 17, 40, 300)]
    ivs, plain = [], []
    for start, size in itertools.product(starts, (255, 256, 257, 700, 1024, 40_000)):
        ivs.append(start.to_bytes(16, "big"))
        plain.append(rng.randbytes(size))
    sealed = cb.Cipher(name, key, backend=backend).encrypt_many(plain, ivs=ivs)
    assert sealed == [expected(name, [key], [iv], each) for iv, each in zip(ivs, plain, strict=True)]


@pytest.mark.parametrize("name", ["aes-128-gcm", "chacha20-poly1305", "aes-128-cbc", "aes-128-ctr"])
def test_a_short_list_needs_no_batch_and_fails_as_a_long_one_does(name):
    sample = Sample(name, "numba-simd", [0, 5, 16, 100])
    assert sample.cipher.encrypt_many(sample.plain, **sample.given) == sample.sealed
    assert sample.cipher.decrypt_many(sample.sealed, **sample.given) == sample.plain
    assert "_batch_door" not in vars(sample.cipher)
    with pytest.raises(ValueError, match="ivs"):
        sample.cipher.encrypt_many(sample.plain, ivs=sample.given["ivs"][:3])
    if name != "aes-128-ctr":
        damaged = [*sample.sealed[:2], bytes(len(sample.sealed[2])), sample.sealed[3]]
        with pytest.raises(cb.DecryptionError) as caught:
            sample.cipher.decrypt_many(damaged, **sample.given)
        assert list(caught.value.indices) == [2]
