"""The kernels for authenticated ciphers, XTS and many messages, below `Cipher`. Other paths: test_kernels."""

import random
import sys
import tracemalloc

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import expected

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import numba_simd
from cipherbench.crypto.backends.contract import Batch, Step
from cipherbench.crypto.backends.numba_simd import NumbaSimd
from cipherbench.crypto.kernels.guard import LONGEST_COPIED

if sys.platform == "win32":
    pytest.skip("needs mprotect", allow_module_level=True)

import modern_edges
from modern_edges import rows, wanted

SEALED = ["aes-128-gcm", "aes-192-gcm", "aes-256-gcm", "chacha20-poly1305", "aegis-128l", "aegis-256"]
SEALED += ["aegis-128x2", "aegis-128x4", "aegis-256x2", "aegis-256x4"]
XTS = ["aes-128-xts", "aes-256-xts"]
UNTAGGED = ["aes-128-ecb", "aes-128-cbc", "aes-256-cbc", "aes-128-ctr", "des-ede3-cbc", "des-ctr", "chacha20"]
UNTAGGED += ["blowfish-cbc", "blowfish-ecb"]


def step_of(name, decrypt=False):
    if not modern_edges.can_check(name):
        pytest.skip(f"this processor lacks {name}, or no library here can check it")
    spec = catalog.SPECS[name]
    return Step.of(spec, random.Random(name).randbytes(spec.algorithm.key_size), decrypt)


@pytest.mark.parametrize("name", SEALED + XTS + UNTAGGED)
def test_every_length_alone_and_among_many_and_every_forgery(name):
    step_of(name)
    modern_edges.check(name)


def test_many_messages_of_rc6():
    modern_edges.check_many("rc6-cbc", lambda name, key, iv, data, _: expected(name, [key], [iv], data, None))


@pytest.mark.parametrize("first", [b"\xff" * 16, bytes(16)])
def test_poly1305_of_a_ciphertext_that_is_all_ones_or_all_zeros(first):
    """Random blocks seldom carry as far."""
    step = step_of("chacha20-poly1305")
    seal = NumbaSimd().prepare(step).run
    for number in range(300):
        iv, ciphertext = number.to_bytes(12), first * (number + 1)
        message = wanted(step.spec.name, step.key, iv, ciphertext)[:-16]
        sealed = memoryview(bytearray(len(message) + 16))
        assert seal(message, sealed, iv, ciphertext)
        assert sealed == wanted(step.spec.name, step.key, iv, message, ciphertext)


@pytest.mark.parametrize("name", ["aes-128-gcm", "aes-256-xts", "chacha20-poly1305", "aegis-128l"])
def test_a_message_whose_counter_passes_two_bytes(name):
    step, message = step_of(name), random.Random(0).randbytes((1 << 22) + 4099)
    iv, cipher = bytes(range(step.spec.iv_size)), cb.Cipher(name, step.key, backend="numba-simd")
    assert (sealed := cipher.encrypt(message, iv=iv)) == wanted(name, step.key, iv, message)
    assert cipher.decrypt(sealed, iv=iv) == message


@pytest.mark.parametrize("name", ["aes-128-gcm", "chacha20-poly1305", "aegis-256"])
@pytest.mark.parametrize("size", [0, 64, 1500])
def test_the_positions_of_wrong_tags(name, size):
    step, count, forged = step_of(name), numba_simd.JOBS_AT_ONCE + 7, [0, 5, 6, 4095, 4096, 4102]
    ivs = rows([number.to_bytes(step.spec.iv_size) for number in range(count)])
    plain, sealed = np.ones((count, size), np.uint8), np.empty((count, size + 16), np.uint8)
    assert NumbaSimd().prepare_batch(step)(Batch(plain, sealed, ivs)) == []
    assert sealed[-1].tobytes() == wanted(name, step.key, ivs[-1].tobytes(), plain[-1].tobytes())
    sealed[forged, -1] ^= 1
    decrypt = NumbaSimd().prepare_batch(step._replace(decrypt=True))
    assert decrypt(Batch(sealed, plain, ivs)) == forged
    assert decrypt(Batch([row.tobytes() for row in sealed], [None] * count, ivs)) == forged


def test_what_does_not_fit_fails_and_the_rest_is_done():
    step, iv = step_of("aes-128-gcm", decrypt=True), bytes(12)
    good = AESGCM(step.key).encrypt(iv, b"abc", None)
    sources = [good, "text", good[:15], good, good, None, good]
    ivs, aads, targets = [iv, iv, iv, iv[1:], iv, iv, iv], [b""] * 4 + [7, b"", b""], [None] * 7
    decrypt = NumbaSimd().prepare_batch(step)
    assert decrypt(Batch(sources, targets, ivs, aads)) == [1, 2, 3, 4, 5]
    assert targets[0] == targets[6] == b"abc"
    for width in (2, 4):
        assert decrypt(Batch(rows([good] * 2), np.zeros((2, width), np.uint8), [iv, iv])) == [0, 1]
    xts = NumbaSimd().prepare_batch(step_of("aes-128-xts"))
    assert xts(Batch([bytes(size) for size in (15, 16, 2**24 + 1)], [None] * 3, [bytes(16)] * 3)) == [0, 2]


@pytest.mark.parametrize(
    "batch",
    [
        Batch([b"a"], [], [bytes(12)]),
        Batch(np.zeros((1, 4), np.uint8)[:, ::2], [None], [bytes(12)]),
        Batch(np.zeros((1, 4), np.uint16), [None], [bytes(12)]),
        Batch([b""], rows([bytes(16)]), [bytes(12)]),
    ],
    ids=["short column", "strided row", "wide items", "read-only target"],
)
def test_a_batch_that_compiled_code_could_not_trust_is_refused(batch):
    with pytest.raises(ValueError, match="batch"):
        NumbaSimd().prepare_batch(step_of("aes-128-gcm"))(batch)


@pytest.mark.parametrize("name", ["aes-128-cbc", "blowfish-cbc"])
def test_bad_padding_and_plaintexts_of_another_length(name):
    step = step_of(name, decrypt=True)
    block, iv = step.spec.algorithm.block_size, bytes(step.spec.iv_size)
    endings = [b"\2\2", b"\0", bytes([block + 1]) * (block + 1), b"\1\2", b"\1", b"\3\3\3", b"\2\2"]
    sealed = [wanted(name, step.key, iv, ending.rjust(80, b"x")) for ending in endings]
    decrypt, room = NumbaSimd().prepare_batch(step), np.full((7, 80), 0xA5, np.uint8)
    assert decrypt(Batch([*sealed, b"", b"x"], [None] * 9, [iv] * 9, padded=True)) == [1, 2, 3, 7, 8]
    assert decrypt(Batch(rows(sealed), room[:, :78], [iv] * 7, padded=True)) == [1, 2, 3, 4, 5]
    assert room[0, :78].tobytes() == b"x" * 78
    assert (room[:, 78:] == 0xA5).all()


def test_extra_memory_does_not_grow_with_the_batch():
    encrypt, peaks = NumbaSimd().prepare_batch(step_of("aes-128-cbc")), []
    for count in (10_000, 200_000):
        messages = np.zeros((count, 16), np.uint8)
        tracemalloc.start()
        assert encrypt(Batch(messages, messages, np.broadcast_to(messages[:1].copy(), messages.shape))) == []
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def guard_of(name, decrypt=False):
    step = step_of(name, decrypt)
    return NumbaSimd().prepare(step).guard(padded=False, longest=4096), step.key


def test_the_guard_takes_only_ordinary_calls():
    (seal, key), iv, room = guard_of("aes-128-gcm"), bytes(12), memoryview(bytearray(8192))
    data, out, objects = b"x" * 32, room[:48], np.zeros(4, object)
    for arguments in [
        *((each, iv, None, out) for each in ("x" * 32, None, np.zeros(64, np.uint8)[::2], room[1:33])),
        *((each, iv, None, out) for each in (objects, np.zeros((4, 8), np.uint8, order="F"))),
        *((data, each, None, out) for each in (None, bytes(11), bytes(33), 12, [iv, iv], room[40:52])),
        *((data, iv, each, out) for each in ("aad", objects, room[47:50])),
        *((data, iv, None, each) for each in (room[:47], out.toreadonly(), room[:96:2])),
        *((data, iv, None, each) for each in (out.cast("I"), out.cast("b"), out.cast("B", (2, 24)))),
        *((bytes(4097), iv, None, each) for each in (room[:4113], None)),
        (data, bytes(11), None, None),
    ]:
        assert seal(*arguments) is None
        assert not any(room)
    assert seal(data, iv, None, None) == AESGCM(key).encrypt(iv, data, None)
    assert len(seal(data, [iv], None, room)) == 48
    assert room == AESGCM(key).encrypt(iv, data, None).ljust(len(room), b"\0")
    buffers = [bytearray(data), bytearray(iv), bytearray(b"aad"), bytearray(48)]
    assert len(seal(*buffers)) == 48
    assert buffers[3] == AESGCM(key).encrypt(iv, data, b"aad")
    assert seal(*buffers[:3], None) == buffers[3]
    assert seal(*buffers[:3], b"read-only") is None
    for buffer in buffers:
        buffer.clear()  # Which a view that was never released would forbid.


def test_the_guard_knows_each_modes_rules():
    (ecb, _), (chacha, _), (unseal, key) = (
        guard_of("aes-128-ecb"),
        guard_of("chacha20"),
        guard_of("aes-128-gcm", decrypt=True),
    )
    assert len(ecb(bytes(16), None, None, bytearray(16))) == 16
    assert ecb(bytes(17), None, None, bytearray(17)) is None
    assert ecb(bytes(16), b"", None, bytearray(16)) is None
    assert ecb(bytes(16), None, b"", bytearray(16)) is None
    assert len(chacha(bytes(64), b"\xff" * 16, None, bytearray(64))) == 64
    assert chacha(bytes(65), b"\xff" * 16, None, bytearray(65)) is None
    assert unseal(bytes(15), bytes(12), None, bytearray()) is None
    message = memoryview(bytearray(sealed := AESGCM(key).encrypt(bytes(12), b"secret", b"aad")))
    assert unseal(message, bytes(12), None, message[:6]) is None
    assert message == sealed
    assert len(unseal(message, bytes(12), b"aad", message[:6])) == 6
    assert message[:6] == b"secret"


@pytest.mark.parametrize("name", ["aes-128-ecb", "aes-128-cbc", "des-ede3-cbc"])
def test_the_guard_removes_padding_and_writes_nothing_but_the_plaintext(name):
    step = step_of(name, decrypt=True)
    unpad = NumbaSimd().prepare(step).guard(padded=True, longest=1 << 16)
    iv, block = bytes(range(step.spec.iv_size)) or None, step.spec.algorithm.block_size
    for size in (*range(2 * block + 1), *range(LONGEST_COPIED - 1, LONGEST_COPIED + block + 1), 40_000):
        message = random.Random(size).randbytes(size)
        ciphertext, out = expected(name, [step.key], [iv], message), bytearray(b"?" * (size + block))
        if size:
            assert unpad(ciphertext, iv, None, memoryview(out)[: size - 1]) is None
            assert set(out) == set(b"?")
        assert unpad(ciphertext, iv, None, out) == message
        assert out[size:] == b"?" * block
        in_place = bytearray(ciphertext)
        assert unpad(in_place, iv, None, in_place) == message

    too_long = expected(name, [step.key], [iv], bytes(1 << 16))
    bad_endings = [b"\0", b"\1\2", bytes([block + 1]) * 2 * block]
    badly_padded = [
        expected(name, [step.key], [iv], ending.rjust(size, b"m"), None)
        for ending in bad_endings
        for size in (2 * block, 2 * LONGEST_COPIED)
    ]
    for ciphertext in (b"", too_long, *badly_padded):
        in_place = bytearray(ciphertext)
        assert unpad(in_place, iv, None, in_place) is None
        assert in_place == ciphertext


def test_the_guard_keeps_no_reference_and_loses_none():
    (ecb, _), message, longer = guard_of("aes-128-ecb"), bytearray(16), bytearray(32)
    view = memoryview(message)
    before = [sys.getrefcount(each) for each in (message, longer, view)]
    for _ in range(100_000):  # Each call that lost a reference to None would bring it nearer to being freed.
        assert ecb(view, None, None, view) == ecb(view, None, None, message)
        assert len(ecb(view, None, None, longer)) == 16
        assert ecb(view, b"", None, longer) is None
    assert [sys.getrefcount(each) for each in (message, longer, view)] == before
