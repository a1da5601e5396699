"""Scenarios with many messages at once. `scenarios.py` runs them."""

import functools
import random
import threading
import time
from unittest import mock

import numpy as np
import pytest
from scenario_tools import (
    Case,
    as_rows,
    batch_of,
    ciphers,
    counting_launches,
    foreign,
    modules,
    random_bytes,
    scenario,
    to_device,
    to_host,
    to_rows,
)

import cipherbench as cb
from cipherbench.crypto.backends import cuda


@scenario
def many_messages_of_every_cipher(chunk):
    for name in [*ciphers(chunk), "blowfish-ecb+chacha20+rc6-ctr"]:
        case = Case(name, "pkcs7")
        messages, ivs, ciphertexts = batch_of(
            case, [37, 0, 1, 16, 8, 23, *[chunk + cuda.ROOM_FOR_TAGS + 1, 200] * (name == "chacha20")]
        )
        genuine = cuda.NumbaCuda.prepare
        with mock.patch.object(
            cuda.NumbaCuda, "prepare", autospec=True, side_effect=genuine
        ) as for_one_message:
            assert case.cipher.encrypt_many(messages, ivs=ivs) == ciphertexts, name
            assert case.cipher.decrypt_many(ciphertexts, ivs=ivs) == messages, name
        assert for_one_message.called == (name == "chacha20"), name


@scenario
def a_batch_takes_a_launch_for_each_chunk(chunk):
    for name in ("rc6-ctr", "rc6-ecb", "chacha20"):
        case, count = Case(name, "pkcs7"), 9
        messages, ivs, ciphertexts = batch_of(case, [(chunk + cuda.ROOM_FOR_TAGS) // 64 * 16 - 1] * count)
        with counting_launches() as launches:
            encrypted = case.cipher.encrypt_many(as_rows(messages), ivs=ivs)
        assert launches.call_count == 3, name
        assert np.array_equal(encrypted, as_rows(ciphertexts)), name
        assert np.array_equal(case.cipher.decrypt_many(encrypted, ivs=ivs), as_rows(messages)), name


@scenario
def a_batch_on_the_card_stays_there(chunk):
    _, device = modules()
    for name, size, bytes_read in (
        ("aes-128-ctr", 37, 0),
        ("chacha20", 131, 0),
        ("rc6-ecb", 0, 5 * 16),
        ("blowfish-ecb", 21, 5 * 8),
        ("blowfish-ecb+rc6-ctr", 16, 5 * 8),
    ):
        case = Case(name, "pkcs7")
        messages, ivs, ciphertexts = batch_of(case, [size] * 5)
        on_gpu = device.cuda.to_device(as_rows(messages))
        ivs = device.cuda.to_device(as_rows(ivs)) if name == "aes-128-ctr" else ivs
        with mock.patch.object(device, "download", wraps=device.download) as down:
            encrypted = case.cipher.encrypt_many(on_gpu, ivs=ivs)
            assert not down.called
            assert np.array_equal(encrypted.copy_to_host(), as_rows(ciphertexts)), name
            same = foreign(encrypted, shape=(encrypted.size,)) if bytes_read else encrypted
            decrypted = case.cipher.decrypt_many(encrypted, ivs=ivs, out=same)
        assert sum(call.args[2] for call in down.call_args_list) == bytes_read, name
        assert (decrypted.shape, to_host(decrypted)) == ((5, size), b"".join(messages)), name


@scenario
def a_failed_batch_names_its_positions(chunk):
    case, to_gpu = Case("rc6-ecb", "pkcs7"), modules()[1].cuda.to_device
    received = as_rows(batch_of(case, [20, 20, 21, 20])[2])
    for place in (np.copy, to_gpu):
        with pytest.raises(ValueError, match=r"position 2.*cannot form an array"):
            case.cipher.decrypt_many(place(received))
    case.padding = None
    received[[0, 3]] = as_rows([case.expected(bytes(32)), case.expected(bytes(31) + b"\x02")])
    on_gpu = to_gpu(received)
    for messages, out in ((received, None), (list(received), None), (on_gpu, on_gpu)):
        with pytest.raises(cb.DecryptionError) as caught:
            case.cipher.decrypt_many(messages, out=out)
        assert caught.value.indices == [0, 3]
    assert to_host(on_gpu) == received.tobytes()
    for ivs, text in (
        ([bytes(16), b"\xff" * 16], "position 1.*wrap"),
        ([bytes(16), b"x"], "position 1.*16 bytes"),
    ):
        for place in (np.copy, to_gpu):
            with pytest.raises(ValueError, match=text):
                Case("chacha20").cipher.encrypt_many(place(np.zeros((2, 65), np.uint8)), ivs=ivs)


@scenario
def a_batch_on_the_card_follows_the_rules_of_the_host(chunk):
    case, to_gpu = Case("rc6-ctr"), modules()[1].cuda.to_device
    messages, ivs, ciphertexts = batch_of(case, [48] * 40)
    on_gpu = to_gpu(as_rows(messages))
    flat = to_device(b"".join(messages))
    for error, words, given, options in (
        (ValueError, "row order", foreign(flat, shape=(40, 48), strides=(1, 40)), {}),
        (TypeError, "array of objects", foreign(flat, shape=(40, 6), typestr="|O"), {}),
        (ValueError, "position 1.*aad must be None", on_gpu, {"aads": [None, b"x", *[None] * 38]}),
        (ValueError, "aads must have one item", on_gpu, {"aads": [None]}),
    ):
        with pytest.raises(error, match=words):
            case.cipher.encrypt_many(given, ivs=ivs, out=flat, **options)
    assert to_host(flat) == b"".join(messages)

    def refilled(nonce):
        for nonce[:] in ivs:
            yield nonce

    encrypted = case.cipher.encrypt_many(on_gpu, ivs=refilled(bytearray(16)))
    assert to_host(encrypted) == b"".join(ciphertexts)

    # The results of the first messages land on the IVs of later ones.
    out = to_device(b"".join(ivs).ljust(40 * 48))
    case.cipher.encrypt_many(on_gpu, ivs=foreign(out, shape=(40, 16)), out=out)
    assert to_host(out) == b"".join(ciphertexts)


@scenario
def long_rows_are_shared_among_teams(chunk):
    """Each size has another team. The counters of AES carry while a thread keeps its lookups."""
    sizes = [17] if cuda.simulated() else [300, 513, 8 * 1024 + 5, 32 * 1024 + 21]
    for name in "aes-128-ctr", "chacha20", "blowfish-ecb":
        for size in sizes:
            case = Case(name, "pkcs7")
            messages, ivs, ciphertexts = batch_of(case, [size] * 2)
            if name == "aes-128-ctr":
                case.ivs = ivs[1:] = [random_bytes(8) + (2**64 - 1 - size // 32).to_bytes(8)]
                ciphertexts[1] = case.expected(messages[1])
            encrypted = case.cipher.encrypt_many(to_rows(messages), ivs=ivs)
            assert to_host(encrypted) == b"".join(ciphertexts), (name, size)


@scenario
def a_list_of_arrays_on_the_card_gives_such_a_list(chunk):
    for name in "rc6-ecb", "chacha20", "aes-128-gcm", "blowfish-ecb+chacha20-poly1305":
        case = Case(name, "pkcs7")
        messages, ivs, ciphertexts = batch_of(case, [37, 0, 64, 5])
        encrypted = case.cipher.encrypt_many(list(map(to_device, messages)), ivs=ivs)
        assert list(map(to_host, encrypted)) == ciphertexts, name
        outs = [to_device(b"?" * (len(message) + 2)) for message in messages]
        decrypted = case.cipher.decrypt_many(encrypted, ivs=ivs, out=[foreign(each, 1) for each in outs])
        assert list(map(to_host, decrypted)) == messages, name
        assert list(map(to_host, outs)) == [b"?" + message + b"?" for message in messages], name


@scenario
def messages_on_the_host_may_be_bound_for_the_card(chunk):
    for name in "rc6-ecb", "aes-128-gcm":
        case = Case(name, "pkcs7")
        messages, ivs, ciphertexts = batch_of(case, [21, 3, 40])
        outs = [to_device(bytes(len(message))) for message in messages]
        case.cipher.decrypt_many(map(bytearray, ciphertexts), ivs=iter(ivs), out=outs)
        assert list(map(to_host, outs)) == messages, name
        alone = case.cipher.decrypt(ciphertexts[0], iv=ivs[0], out=to_device(bytes(64)))
        assert to_host(alone) == messages[0], name

        messages, ivs, ciphertexts = batch_of(case, [24] * 3)
        for given in ciphertexts, as_rows(ciphertexts):
            out = to_rows([bytes(24)] * 3)
            case.cipher.decrypt_many(given, ivs=ivs, out=out)
            assert to_host(out) == b"".join(messages), name


@scenario
def wrong_lists_for_the_card_are_refused_and_nothing_is_written(chunk):
    case, out = Case("aes-128-gcm"), to_device(bytes(96))
    messages, ivs, _ = batch_of(case, [8, 9])
    on_gpu = list(map(to_device, messages))
    for error, words, given, options in (
        (TypeError, "position 1.*so all must be", [on_gpu[0], messages[1]], {}),
        (TypeError, "position 1.*so all must be", [messages[0], on_gpu[1]], {}),
        (ValueError, "aads may be on a GPU only if", messages, {"aads": to_rows([b"a", b"b"])}),
        (TypeError, "out must be too", on_gpu, {"out": [bytearray(32), bytearray(32)]}),
        (TypeError, "position 1.*data must be", [messages[0], "text"], {"out": out}),
        (ValueError, "position 1.*cannot form an array", on_gpu, {"out": out}),
        (ValueError, "no room.*position 1", on_gpu, {"out": [foreign(out, 0, 24), foreign(out, 24, 48)]}),
        (ValueError, "overlap each other", on_gpu, {"out": [foreign(out, 0, 40), foreign(out, 23)]}),
        (ValueError, "out must have one item", on_gpu, {"out": [out]}),
        (ValueError, "aads must have one item", on_gpu, {"aads": [out]}),
        (
            ValueError,
            "overlap each other",
            [on_gpu[0]] * 2,
            {"out": foreign(out, shape=(2, 24), strides=(8, 1))},
        ),
        (ValueError, "backwards", foreign(out, 48, shape=(2, 8), strides=(-8, 1)), {}),
    ):
        with pytest.raises(error, match=words):
            case.cipher.encrypt_many(given, ivs=ivs, **options)
    with pytest.raises(cb.DecryptionError, match=r"positions 0, 1.*ends in a tag"):
        case.cipher.decrypt_many(on_gpu, ivs=ivs, out=out)
    with pytest.raises(ValueError, match="12 bytes; got an array on a GPU"):
        case.cipher.encrypt(on_gpu[0], iv=to_device(ivs[0]), out=out)
    with pytest.raises(ValueError, match="2 rows of 12 bytes; got 2 of 8 or 12"):
        case.cipher.encrypt_many(on_gpu, ivs=[to_device(ivs[0]), on_gpu[0]], out=out)
    with pytest.raises(TypeError, match="aad must be on the host"):
        case.cipher.encrypt(messages[0], iv=ivs[0], aad=out)
    assert to_host(out) == bytes(96)


@scenario
def batches_of_nothing_give_nothing(chunk):
    for name, growth in ("aes-128-gcm", 16), ("rc6-ecb", 16), ("chacha20", 0):
        case, none = Case(name, "pkcs7"), foreign(to_device(bytes(1)), shape=(0, 32))
        ivs = [] if case.ivs[0] else None
        assert case.cipher.encrypt_many(none, ivs=ivs).shape == (0, 32 + growth), name
        assert case.cipher.decrypt_many(none, ivs=ivs).shape == (0, 32 - growth), name
        assert case.cipher.encrypt_many([], ivs=ivs) == [], name
        assert case.cipher.encrypt_many(none, ivs=ivs, out=[]) == [], name
        messages, ivs, ciphertexts = batch_of(case, [0, 0])
        assert case.cipher.encrypt_many(as_rows(messages), ivs=ivs).tobytes() == b"".join(ciphertexts), name
        assert case.cipher.decrypt_many(as_rows(ciphertexts), ivs=ivs).shape == (2, 0), name
        assert case.cipher.decrypt_many(ciphertexts, ivs=ivs) == messages, name


@scenario
def pinned_rows_are_copied_directly_through_every_slot(chunk):
    if cuda.simulated():
        return "the simulator pins nothing"
    _, device = modules()
    case, size, count = Case("chacha20-poly1305"), chunk // 2, 2 * cuda.SLOTS + 3
    messages, ivs, ciphertexts = batch_of(case, [size] * count)
    source, out = (device.allocate_pinned(count * each).reshape(count, each) for each in (size + 16, size))
    source[:] = as_rows(ciphertexts)
    with (
        mock.patch.object(device, "upload", wraps=device.upload) as up,
        mock.patch.object(device, "download", wraps=device.download) as down,
    ):
        case.cipher.decrypt_many(source, ivs=ivs, out=out)
    assert np.array_equal(out, as_rows(messages))
    assert sum(np.may_share_memory(call.args[1], source) for call in up.call_args_list) == cuda.SLOTS + 2
    assert sum(np.may_share_memory(call.args[0], out) for call in down.call_args_list) == cuda.SLOTS + 2


@scenario
def rows_that_are_longer_than_a_chunk_go_straight_to_their_targets(chunk):
    for name in "aes-128-gcm", "chacha20":
        case = Case(name)
        aads = [b"first", b"other"] if name == "aes-128-gcm" else None
        messages, ivs, ciphertexts = batch_of(case, [chunk + 2 * cuda.ROOM_FOR_TAGS + 5] * 2, aads)
        with mock.patch.object(cuda.NumbaCuda, "prepare", side_effect=AssertionError("a message went alone")):
            encrypted = case.cipher.encrypt_many(as_rows(messages), ivs=ivs, aads=aads)
            assert np.array_equal(encrypted, as_rows(ciphertexts)), name
            assert np.array_equal(case.cipher.decrypt_many(encrypted, ivs=ivs, aads=aads), as_rows(messages))
            if aads:
                with pytest.raises(cb.DecryptionError, match=r"position 1.*tag"):
                    case.cipher.decrypt_many(encrypted, ivs=ivs, aads=[b"first", b"wrong"])


@scenario
def long_messages_bound_for_the_card_are_not_copied_on_the_host(chunk):
    from cipherbench.crypto.batches import gpu_columns

    _, device = modules()
    case = Case("chacha20-poly1305")
    messages, ivs, ciphertexts = batch_of(case, [40, 0, 33])
    given = [np.frombuffer(each, np.uint8) for each in ciphertexts]
    outs = [to_device(bytes(len(each))) for each in messages]
    with (
        mock.patch.object(gpu_columns, "_WORTH_ITS_OWN_COPY", 16),
        mock.patch.object(device, "upload", wraps=device.upload) as up,
    ):
        case.cipher.decrypt_many(given, ivs=ivs, out=outs)
    assert list(map(to_host, outs)) == messages
    assert all(any(np.may_share_memory(call.args[1], each) for call in up.call_args_list) for each in given)


@scenario
def arrays_that_lie_among_each_other_need_no_copy_and_one_wait(chunk):
    """The results go between the messages, and then over them. Each message has its own nonce before it."""
    _, device = modules()
    case, aads = Case("aes-128-gcm"), [b"one", b"", b"three"]
    messages, ivs, ciphertexts = batch_of(case, [20, 7, 33], aads)
    array = to_device(b"".join((iv + each).ljust(128) for iv, each in zip(ivs, ciphertexts, strict=True)))
    nonces = [foreign(array, 128 * row, 128 * row + 12) for row in range(3)]
    given = [foreign(array, 128 * row + 12, 128 * row + 12 + len(ciphertexts[row])) for row in range(3)]
    between = [foreign(array, 128 * row + 64, 128 * row + 128) for row in range(3)]
    aads_on_gpu = [to_device(each) if each else None for each in aads]
    case.cipher.decrypt_many(given, ivs=nonces, aads=aads_on_gpu)  # This allocates the buffers that are kept.
    for out in between, given:
        with (
            mock.patch.object(device, "wait_for", wraps=device.wait_for) as wait,
            mock.patch.object(row_layout().Rows, "allocate", side_effect=AssertionError("a temporary copy")),
        ):
            results = case.cipher.decrypt_many(given, ivs=nonces, aads=aads_on_gpu, out=out)
        assert list(map(to_host, results)) == messages
        assert wait.call_count == 4, "one for each argument"


def row_layout():
    from cipherbench.crypto.backends.cuda import row_layout

    return row_layout


@scenario
def rows_overlap_just_if_they_share_a_byte(chunk):
    memory, rows_type, generator = modules()[1].Memory, row_layout().Rows, random.Random(0)

    def random_rows():
        count, start = generator.randrange(1, 4), generator.randrange(100, 130)
        if generator.random() < 0.5:
            width, stride = generator.randrange(6), generator.randrange(20)
            return rows_type(
                memory(start, width and stride * (count - 1) + width, None), count, width, stride
            )
        each = [memory(generator.randrange(100, 160), generator.randrange(6), None) for _ in range(count)]
        return rows_type.scattered(each)

    def addresses(rows):
        return {each.address + offset for each in rows.each() for offset in range(len(each))}

    outcomes = []
    for _ in range(2000):
        first, second = random_rows(), random_rows()
        outcomes.append(first.overlaps(second))
        assert outcomes[-1] == bool(addresses(first) & addresses(second)), (first, second)
    assert 200 < sum(outcomes) < 1800


@scenario
def a_batch_on_the_card_and_a_first_message_do_not_wait_for_each_other(chunk):
    """One thread has the GPU when the other first needs the pipeline, and then needs that itself."""
    case, other = Case("rc6-ctr"), Case("rc6-ctr")
    messages, ivs, ciphertexts = batch_of(case, [16])
    outcomes, second = [], threading.Thread(target=other.check, args=[16], daemon=True)

    def late_ivs():
        second.start()
        time.sleep(0.2)
        yield from ivs

    def run_batch():
        outcomes.append(to_host(case.cipher.encrypt_many(to_rows(messages), ivs=late_ivs())))

    with mock.patch.object(cuda, "_pipeline", functools.cache(cuda._pipeline.__wrapped__)):
        (first := threading.Thread(target=run_batch, daemon=True)).start()
        for thread in first, second:
            thread.join(120)
    assert outcomes == ciphertexts and not second.is_alive()
