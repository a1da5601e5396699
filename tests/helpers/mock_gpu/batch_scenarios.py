"""Scenarios with many messages at once. `scenarios.py` runs them."""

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
            case, [37, 0, 1, 16, 8, 23, *[chunk + 1, 200] * (name == "chacha20")]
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
        messages, ivs, ciphertexts = batch_of(case, [chunk // 64 * 16 - 1] * count)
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
    assert to_host(out) == bytes(96)


@scenario
def batches_of_nothing_give_nothing(chunk):
    for name, growth in ("aes-128-gcm", 16), ("rc6-ecb", 16), ("chacha20", 0):
        case, none = Case(name, "pkcs7"), foreign(to_device(bytes(1)), shape=(0, 32))
        ivs = [] if case.ivs[0] else None
        assert case.cipher.encrypt_many(none, ivs=ivs).shape == (0, 32 + growth), name
        assert case.cipher.decrypt_many(none, ivs=ivs).shape == (0, 32 - growth), name
        assert case.cipher.encrypt_many([], ivs=ivs) == [], name
        messages, ivs, ciphertexts = batch_of(case, [0, 0])
        assert case.cipher.encrypt_many(as_rows(messages), ivs=ivs).tobytes() == b"".join(ciphertexts), name
        assert case.cipher.decrypt_many(as_rows(ciphertexts), ivs=ivs).shape == (2, 0), name
        assert case.cipher.decrypt_many(ciphertexts, ivs=ivs) == messages, name


@scenario
def pinned_rows_are_copied_directly_through_every_slot(chunk):
    if cuda.simulated():
        return "the simulator pins nothing"
    _, device = modules()
    case, size, count = Case("chacha20-poly1305"), chunk // 2 - 19, 2 * cuda.SLOTS + 3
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
