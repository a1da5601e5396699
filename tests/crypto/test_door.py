"""What goes into a cipher: any call gives one result or one error, however and wherever it runs."""

import collections
import contextlib
import functools
import io
import itertools
import threading
import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from odd_calls import REFUSED_KINDS, Subject, outcomes_agree
from support import C_LIBRARIES, CPU_BACKENDS, expected, offered, pycryptodome_has_the_last_block, run_python

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.crypto.messages import threads
from cipherbench.crypto.messages.door import Door
from cipherbench.hybrid import exchange

BACKENDS = [each for each in cb.backends() if each in (*CPU_BACKENDS, *C_LIBRARIES, "pycryptodome-3.21")]
SUBJECTS = [
    *[("aes-128-gcm", None), ("chacha20-poly1305", None), ("aes-128-ocb", None), ("aes-128-xts", None)],
    *[("aes-128-ctr", None), ("chacha20", None), ("rc4", None)],
    *itertools.product(["aes-128-ecb", "aes-128-cbc"], ["pkcs7", None]),
    *[("aes-128-ctr+aes-128-ecb", "pkcs7"), ("chacha20+aes-128-cbc", "pkcs7")],
    ("aes-128-cbc+aes-128-gcm", "pkcs7"),
]
KEY, NONCE = bytes(range(16)), bytes(12)
GCM_BACKENDS = [backend for _, backend in offered(["aes-128-gcm"])]


@pytest.fixture
def small_pieces(monkeypatch):
    """Short messages then go in parts and to several threads, and small batches take several chunks."""
    for backend in map(registry.load, BACKENDS):
        monkeypatch.setattr(backend, "TRAITS", backend.TRAITS._replace(worth_copying=8192))
    monkeypatch.setattr("cipherbench.crypto.messages.keyed.min_bytes_per_thread", lambda *_: 512)
    monkeypatch.setattr("cipherbench.crypto.batches.dispatch._MOST_MESSAGES", 4)


class Ciphers:
    """A subject on every back end that offers it: cold, warm, and warm with threads."""

    def __init__(self, subject, backends=BACKENDS):
        self._new = functools.partial(cb.Cipher, subject.name, subject.keys, padding=subject.padding)
        self._backends = [backend for _, backend in offered([subject.name], backends)]
        self._warm = {
            (backend, "warm", count): self._new(backend=backend, threads=count)
            for backend in self._backends
            for count in (1, 3)
        }

    def for_next_call(self):
        return {(backend, "cold"): self._new(backend=backend) for backend in self._backends} | self._warm


def kinds_of_outcome(outcomes):
    return collections.Counter(each.error[0] if each.error else "result" for each in outcomes)


@pytest.mark.parametrize(("name", "padding"), SUBJECTS)
def test_one_message_has_one_outcome(name, padding, small_pieces):
    subject = Subject(name, padding)
    ciphers = Ciphers(subject)
    calls = [functools.partial(subject.one, seed) for seed in range(120)]
    kinds = kinds_of_outcome(outcomes_agree(call, ciphers.for_next_call()) for call in calls)
    assert kinds["result"] > 30 and kinds[ValueError] and kinds[TypeError]
    assert kinds[cb.DecryptionError] or not (subject.authenticates or padding)


@pytest.mark.parametrize(("name", "padding"), SUBJECTS)
def test_a_batch_has_one_outcome(name, padding, small_pieces):
    subject = Subject(name, padding)
    ciphers = Ciphers(subject)
    calls = [functools.partial(subject.batch, seed) for seed in range(30)]
    kinds = kinds_of_outcome(outcomes_agree(call, ciphers.for_next_call()) for call in calls)
    assert kinds["result"] > 10
    assert kinds[cb.DecryptionError] or not (subject.authenticates or padding)


@pytest.mark.parametrize(("name", "padding"), SUBJECTS)
def test_a_message_fares_alike_alone_and_in_a_batch(name, padding):
    subject = Subject(name, padding)
    ciphers = [cb.Cipher(name, subject.keys, backend=each, padding=padding) for _, each in offered([name])]
    for seed, cipher in itertools.product(range(60), ciphers):
        call = subject.one(seed)
        alone, many = getattr(cipher, call.method), getattr(cipher, f"{call.method}_many")
        iv, aad = call.options["iv"], call.options.get("aad")
        try:
            result = alone(call.data, iv=iv, aad=aad)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)) as caught:
                many([call.data], ivs=[iv], aads=[aad])
            assert type(caught.value) is type(error) and str(caught.value).endswith(str(error)), seed
        else:
            assert many([call.data], ivs=[iv], aads=[aad]) == [result], seed


@pytest.mark.parametrize(
    ("name", "backend"),
    offered(["aes-128-gcm", "chacha20", "aes-128-cbc", "aes-128-ecb"], ["numba-simd", "libcrypto"]),
)
def test_the_compiled_guard_agrees_with_the_door(name, backend):
    subject, calls = Subject(name, "pkcs7"), 2500 if "cbc" in name else 1500
    guarded, unguarded = (cb.Cipher(name, subject.keys, backend=backend) for _ in range(2))
    unguarded._keyed.guard = lambda decrypt: lambda *arguments: None
    with (
        mock.patch.object(guarded._door, "run", wraps=guarded._door.run) as declined,
        mock.patch.object(unguarded._door, "run", wraps=unguarded._door.run) as through_the_door,
    ):
        for seed in range(calls):
            outcomes_agree(
                functools.partial(subject.one, seed), {"the door": unguarded, "the guard": guarded}
            )
    assert through_the_door.call_count == calls
    assert calls - declined.call_count > 30


@pytest.mark.parametrize(
    ("name", "backend"), offered(["aes-128-ctr", "aes-128-cbc"], ["numba-simd", *C_LIBRARIES])
)
def test_the_first_call_takes_the_way_of_every_later_one(name, backend):
    cipher = cb.Cipher(name, KEY, backend=backend)
    with mock.patch.object(Door, "run", side_effect=AssertionError("the guard declined")):
        for _ in range(2):
            result = cipher.encrypt(b"m" * 64, iv=bytes(16), out=bytearray(80))
            assert result == expected(name, [KEY], [bytes(16)], b"m" * 64)
            assert cipher.decrypt(result, iv=bytes(16), out=bytearray(64)) == b"m" * 64
            assert (plain := cipher.encrypt(b"m" * 64, iv=bytes(16))) == result and type(plain) is bytes
            assert cipher.decrypt(plain, iv=bytes(16)) == b"m" * 64


def test_the_gpu_back_end_has_the_same_outcomes():
    code = """
import functools
import cipherbench as cb
from odd_calls import Subject, outcomes_agree

subject = Subject("aes-128-ctr+aes-128-ecb", "pkcs7", sizes=[0, 17, 48])
ciphers = {name: cb.Cipher(subject.name, subject.keys, backend=name) for name in ("openssl", "numba-cuda")}
calls = [functools.partial(subject.one, seed) for seed in range(40)]
calls += [functools.partial(subject.batch, seed) for seed in range(8)]
print({outcomes_agree(call, ciphers).error is None for call in calls} == {True, False})
"""
    assert run_python(code, NUMBA_ENABLE_CUDASIM=1).stdout == "True\n"


@pytest.fixture
def users_gcm():
    """A user's back end, which raises for any IV that is put into the list that this gives."""
    troubles = []

    def encrypt(data, gcm, iv, aad):
        if iv in troubles:
            raise RuntimeError("The user's code broke.")
        return gcm.encrypt(iv, data, aad)

    def decrypt(data, gcm, iv, aad):
        return gcm.decrypt(iv, data, aad)

    cb.add_backend("mine", "aes-128-gcm", encrypt, decrypt, expand_key=AESGCM)
    yield troubles
    cb.remove_own()


def test_a_users_back_end_has_the_same_outcomes(users_gcm, small_pieces):
    """Its message for a wrong tag quotes the user's own error."""
    subject = Subject("aes-128-gcm", None)
    theirs, ours = (cb.Cipher(subject.name, subject.keys, backend=each) for each in ("mine", "openssl"))
    for make, seed in itertools.product([subject.one, subject.batch], range(80)):
        first, second = make(seed).on(theirs), make(seed).on(ours)
        assert first.result == second.result
        assert (first.error and first.error[::2]) == (second.error and second.error[::2])


def test_a_users_code_that_breaks_loses_no_batch(users_gcm, small_pieces):
    nonces = [bytes([number]) * 12 for number in range(20)]
    users_gcm.append(nonces[-1])
    table = np.full((20, 48), 7, np.uint8)
    with pytest.raises(RuntimeError, match="broke"):
        cb.Cipher("aes-128-gcm", KEY, backend="mine").encrypt_many(table[:, :32], ivs=nonces, out=table)
    assert (table == 7).all()


@pytest.mark.parametrize("size", [128, 8192])
@pytest.mark.parametrize("backend", ["pycryptodome", "pycryptodome-3.21"])
def test_a_library_that_gives_up_at_the_last_block_loses_no_message(backend, size):
    if backend not in BACKENDS or (backend == "pycryptodome" and pycryptodome_has_the_last_block()):
        pytest.skip("this release is absent, or does not give up")
    message, iv = bytearray(b"m" * size), (2**32 - size // 64).to_bytes(4, "little") + NONCE
    with pytest.raises(ValueError, match="stops before the last block"):
        cb.Cipher("chacha20", KEY * 2, backend=backend).encrypt(message, iv=iv, out=message)
    assert message == b"m" * size


def test_a_tables_text_is_refused_and_its_bytes_are_messages():
    gcm, nonces = cb.Cipher("aes-128-gcm", KEY), [NONCE, b"\x01" * 12]
    table = pd.DataFrame({"note": [b"first note", b"other note"]})
    for mistake in (
        lambda: gcm.encrypt(table["note"].to_numpy(), iv=NONCE),
        lambda: gcm.encrypt(b"", iv=NONCE, out=table["note"].to_numpy().copy()),
        lambda: gcm.encrypt_many(table.to_numpy(), ivs=nonces),
        lambda: exchange.encrypt(KEY * 2, table["note"].to_numpy()),
        lambda: cb.benchmark("aes-128-gcm", "openssl", data=[table["note"].to_numpy()], progress=False),
    ):
        with pytest.raises(TypeError, match="array of objects"):
            mistake()
    wanted = [AESGCM(KEY).encrypt(*each, None) for each in zip(nonces, table["note"], strict=True)]
    assert gcm.encrypt_many(table["note"], ivs=nonces) == wanted
    assert list(map(bytes, gcm.encrypt_many(table["note"].to_numpy(), ivs=nonces))) == wanted


def test_a_tables_numbers_are_refused_in_column_order():
    values = np.asfortranarray(pd.DataFrame({"a": [1, 2, 3], "b": [10, 20, 30]}).to_numpy())
    gcm = cb.Cipher("aes-128-gcm", KEY)
    for encrypt in (functools.partial(gcm.encrypt, iv=NONCE), functools.partial(exchange.encrypt, KEY * 2)):
        with pytest.raises(ValueError, match=r"in column order.*ascontiguousarray"):
            encrypt(values)
    sealed = gcm.encrypt(np.ascontiguousarray(values), iv=NONCE)
    assert sealed == AESGCM(KEY).encrypt(NONCE, values.tobytes(), None)


@pytest.mark.parametrize("kind", REFUSED_KINDS)
def test_a_key_follows_the_same_rules(kind):
    with pytest.raises(ValueError):
        cb.Cipher("aes-128-gcm", kind(memoryview(KEY)))


@pytest.mark.parametrize("backend", GCM_BACKENDS)
@pytest.mark.parametrize("size", [1008, 1009, 9000])
def test_a_packet_is_sealed_and_opened_over_its_own_header(backend, size):
    gcm, header, body = cb.Cipher("aes-128-gcm", KEY, backend=backend), b"twenty header bytes.", b"b" * size
    sealed = AESGCM(KEY).encrypt(NONCE, body, header)
    packet = memoryview(bytearray(header + body))
    assert gcm.encrypt(packet[20:], iv=NONCE, aad=packet[:20], out=packet) == sealed

    packet = memoryview(bytearray(NONCE + header + sealed))
    parts = {"data": packet[32:], "iv": packet[:12], "aad": packet[12:32], "out": packet}
    with pytest.raises(cb.DecryptionError):
        cb.Cipher("aes-128-gcm", KEY[::-1], backend=backend).decrypt(**parts)
    assert packet == NONCE + header + sealed
    assert gcm.decrypt(**parts) == body


def sealed_batch(count):
    """Rows of nonces, of aads, of plaintexts and of their ciphertexts."""
    rng = np.random.default_rng(0)
    nonces, aads, plain = (rng.integers(0, 256, (count, width), np.uint8) for width in (12, 20, 64))
    sealed = b"".join(
        AESGCM(KEY).encrypt(*map(bytes, each)) for each in zip(nonces, plain, aads, strict=True)
    )
    return nonces, aads, plain, np.frombuffer(bytearray(sealed), np.uint8).reshape(count, -1)


@pytest.mark.parametrize("backend", GCM_BACKENDS)
def test_one_bad_tag_loses_no_ciphertext_of_a_batch(backend, small_pieces):
    gcm, (nonces, aads, _, rows) = cb.Cipher("aes-128-gcm", KEY, backend=backend), sealed_batch(100)
    rows[57, 0] ^= 1
    before = rows.copy()
    for messages, out in itertools.product([rows, list(rows)], [rows, rows.reshape(-1), list(rows)]):
        with pytest.raises(cb.DecryptionError) as caught:
            gcm.decrypt_many(messages, ivs=nonces, aads=aads, out=out)
        assert caught.value.indices == [57]
        np.testing.assert_array_equal(rows, before)


@pytest.mark.parametrize("backend", GCM_BACKENDS)
@pytest.mark.parametrize("role", ["ivs", "aads"])
@pytest.mark.parametrize("form", [np.asarray, list])
def test_results_may_land_on_the_ivs_or_aads_of_later_messages(backend, role, form, small_pieces):
    nonces, aads, plain, sealed = sealed_batch(20)
    given, out = {"ivs": nonces, "aads": aads}, np.zeros_like(plain)
    inside_out = out[::-1, : given[role].shape[1]]
    inside_out[:] = given[role]
    given[role], before = form(inside_out), out.copy()
    with pytest.raises(cb.DecryptionError):
        cb.Cipher("aes-128-gcm", KEY[::-1], backend=backend).decrypt_many(sealed, out=out, **given)
    np.testing.assert_array_equal(out, before)
    cb.Cipher("aes-128-gcm", KEY, backend=backend).decrypt_many(sealed, out=out, **given)
    np.testing.assert_array_equal(out, plain)


def test_threads_let_go_of_the_buffers_when_the_call_ends(small_pieces):
    """The pool is kept busy, so that the call's own work is still in its queue after the call."""
    ctr, message, release = cb.Cipher("aes-128-ctr", KEY, threads=2), bytearray(8192), threading.Event()
    threads._pool(1).submit(release.wait, 60)
    try:
        ctr.encrypt(message, iv=bytes(16))
        message.clear()  # This raises `BufferError` while a view of it is alive.
    finally:
        release.set()


def test_generators_that_share_one_source_are_read_in_step():
    def records():
        file, nonce, message = io.BytesIO(bytes(range(48))), bytearray(12), bytearray(4)
        while file.readinto(nonce) and file.readinto(message):
            yield nonce, message

    wanted = [AESGCM(KEY).encrypt(bytes(nonce), bytes(message), None) for nonce, message in records()]
    first, second = itertools.tee(records())
    messages, nonces = (message for _, message in first), (nonce for nonce, _ in second)
    assert cb.Cipher("aes-128-gcm", KEY).encrypt_many(messages, ivs=nonces) == wanted


@pytest.mark.parametrize("form", [list, iter])
def test_endless_nonces_are_refused(form):
    nonces = (number.to_bytes(12) for number in itertools.count())
    with pytest.raises(ValueError, match="each of the 2 messages; got more"):
        cb.Cipher("aes-128-gcm", KEY).encrypt_many(form([b"a", b"b"]), ivs=nonces)


def test_results_cannot_overwrite_each_other():
    ecb, room = cb.Cipher("aes-128-ecb", KEY), np.zeros(32, np.uint8)
    for out in ([room] * 2, [room[8:], room], np.lib.stride_tricks.as_strided(room, (2, 16), (8, 1))):
        with pytest.raises(ValueError, match="overlap each other"):
            ecb.encrypt_many([b"a", b"b"], out=out)
    assert not room.any()


@contextlib.contextmanager
def traced_peak():
    peak = []
    tracemalloc.start()
    try:
        yield peak
        peak.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("backend", GCM_BACKENDS[1:])
def test_a_batch_under_a_wrong_key_keeps_only_the_positions(backend, monkeypatch):
    monkeypatch.setattr("cipherbench.crypto.batches.dispatch._MOST_MESSAGES", 256)
    gcm, count = cb.Cipher("aes-128-gcm", KEY, backend=backend), 10_000
    sealed, nonces, out = (np.ones((count, width), np.uint8) for width in (80, 12, 64))
    with pytest.raises(cb.DecryptionError):  # What is loaded on first use is not counted.
        gcm.decrypt_many(sealed[:2], ivs=nonces[:2], out=out[:2])
    with traced_peak() as peak, pytest.raises(cb.DecryptionError) as caught:
        gcm.decrypt_many(sealed, ivs=nonces, out=out)
    assert caught.value.indices == list(range(count))
    assert peak[0] < 64 * count


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_records_are_encrypted_in_place_beside_their_ivs_without_a_copy(backend, monkeypatch):
    monkeypatch.setattr("cipherbench.crypto.batches.dispatch._MOST_MESSAGES", 64)
    ctr, records = cb.Cipher("aes-128-ctr", KEY, backend=backend), np.zeros((2000, 1016), np.uint8)
    ivs, bodies = records[:, :16], records[:, 16:]
    ctr.encrypt_many(bodies[:2], ivs=ivs[:2])
    with traced_peak() as peak:
        ctr.encrypt_many(bodies, ivs=ivs, out=bodies)
    assert set(map(bytes, bodies)) == {expected("aes-128-ctr", [KEY], [bytes(16)], bytes(1000))}
    assert peak[0] < records.nbytes / 4


class Managed(np.ndarray):
    """Stands for Numba's managed and mapped arrays. `mock_gpu/scenarios.py` tries the real ones."""

    __cuda_ndarray__ = True


@pytest.mark.parametrize("backend", GCM_BACKENDS)
@pytest.mark.parametrize("role", ["key", "data", "iv", "aad", "out"])
def test_the_gpu_is_waited_for_in_every_role(backend, role, monkeypatch):
    contents = {"key": KEY, "data": b"m" * 32, "iv": b"n" * 12, "aad": b"header", "out": bytes(48)}
    sealed, queued = AESGCM(KEY).encrypt(contents["iv"], contents["data"], contents["aad"]), []

    def finish_queued_work():
        while queued:
            queued.pop()[:] = np.frombuffer(contents[role], np.uint8)

    def arguments(form, plain_form):
        managed = np.full(len(contents[role]), 0xEE, np.uint8).view(Managed)
        queued.append(managed)
        given = {name: plain_form(bytearray(content)) for name, content in contents.items()}
        return given | {role: form(managed)}

    monkeypatch.setattr("cipherbench.crypto.backends.cuda.wait_for_gpu", finish_queued_work)
    gcm = cb.Cipher("aes-128-gcm", arguments(np.asanyarray, bytes)["key"], backend=backend)
    if role == "key":
        assert gcm.encrypt(contents["data"], iv=contents["iv"], aad=contents["aad"]) == sealed
        return
    for form in (np.asanyarray, np.asanyarray, memoryview):  # From the second on, the cipher is warm.
        given = arguments(form, memoryview)
        result = gcm.encrypt(given["data"], iv=given["iv"], aad=given["aad"], out=given["out"])
        finish_queued_work()
        assert result == sealed
    for form in (lambda row: [row], lambda row: row[np.newaxis], lambda row: memoryview(row[np.newaxis])):
        given = arguments(form, lambda row: [row])
        result = gcm.encrypt_many(given["data"], ivs=given["iv"], aads=given["aad"], out=given["out"])
        finish_queued_work()
        assert bytes(result[0]) == sealed


def test_ordinary_buffers_load_no_cuda():
    code = """
import sys, numpy as np, cipherbench as cb
ecb, rows = cb.Cipher("aes-128-ecb", bytes(16), padding=None), np.zeros((2, 16), np.uint8)
ecb.encrypt(rows, out=rows), ecb.encrypt_many(rows, out=rows)
print("numba" in sys.modules)
"""
    assert run_python(code).stdout == "False\n"


@pytest.mark.parametrize(
    ("name", "keys", "unsafe"),
    [
        ("rc6-ctr", [b"a"], True),
        ("rc6-ctr", [bytes(15)], True),
        ("rc6-ctr", [bytes(16)], False),
        ("aes-128-ctr+rc6-ctr", [KEY, bytes(15)], True),
    ],
)
def test_a_short_key_is_unsafe_whatever_the_name_says(name, keys, unsafe):
    cipher = cb.Cipher(name, keys)
    assert cipher.unsafe == ("unsafe for real data" in repr(cipher)) == unsafe


def in_array_of_objects(rows):
    objects = np.empty(len(rows), object)
    for at, row in enumerate(rows):
        objects[at] = row
    return objects


@pytest.mark.parametrize("form", [iter, collections.deque, in_array_of_objects])
@pytest.mark.parametrize("role", ["messages", "ivs", "aads"])
def test_a_bad_tag_loses_no_input_that_was_copied_out_of_out(form, role):
    sealed = AESGCM(KEY).encrypt(NONCE, bytes(range(32)), b"header")
    packets = np.array([list(sealed + NONCE + b"header")] * 3, np.uint8)
    packets[1, 0] ^= 1
    before = packets.copy()
    fields = {"messages": slice(48), "ivs": slice(48, 60), "aads": slice(60, None)}
    given = {name: before[:, field] for name, field in fields.items()}
    given[role] = form(packets[:, fields[role]])
    with pytest.raises(cb.DecryptionError):
        cb.Cipher("aes-128-gcm", KEY).decrypt_many(**given, out=packets.reshape(-1))
    assert np.array_equal(packets, before)


def test_a_refused_item_inside_out_is_left_as_it_was():
    table = np.arange(1, 17, dtype=np.uint8).reshape(4, 4)
    before = table.copy()
    with pytest.raises(ValueError, match="contiguous"):
        cb.Cipher("rc4", KEY).encrypt_many([b"four", b"more", table[:, 0], table[:, 1]], out=table)
    assert np.array_equal(table, before)


def test_ivs_and_aads_from_one_source_are_read_in_step_beside_a_list():
    def headers():
        header = bytearray(14)
        for number in range(3):
            header[:] = bytes([number]) * 14
            yield header

    wanted = [AESGCM(KEY).encrypt(header[:12], b"text", header[12:]) for header in headers()]
    first, second = itertools.tee(headers())
    nonces, aads = (header[:12] for header in first), (header[12:] for header in second)
    assert cb.Cipher("aes-128-gcm", KEY).encrypt_many([b"text"] * 3, ivs=nonces, aads=aads) == wanted


def test_fields_picked_from_records_with_objects_are_refused():
    """Such a view still spans the whole records, with the addresses in the fields that it hides."""
    amounts = pd.DataFrame({"amount": [1, 2], "note": [b"a", b"b"]}).to_records(index=False)[["amount"]]
    with pytest.raises(TypeError, match="array of objects"):
        cb.Cipher("aes-128-gcm", KEY).encrypt(amounts, iv=NONCE)


def test_text_is_refused_even_if_numpy_holds_it():
    """NumPy's strings lend their memory as UTF-32, so four letters would pass for a key of 16 bytes."""
    words = np.array(["pass", "word"])
    with pytest.raises(ValueError, match="key"):
        cb.Cipher("aes-128-gcm", words[0])
    with pytest.raises(TypeError, match="got str_"):
        cb.Cipher("aes-128-gcm", KEY).encrypt_many(list(words), ivs=[NONCE, b"\x01" * 12])
