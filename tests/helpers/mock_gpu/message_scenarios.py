"""Scenarios with one message at a time. `scenarios.py` runs them."""

import json
import os
import random
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scenario_tools import (
    CHUNK_SIZES,
    Case,
    ciphers,
    foreign,
    is_quick,
    modules,
    random_bytes,
    reference,
    scenario,
    to_device,
    to_host,
)

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import cuda
from cipherbench.crypto.backends.contract import Step


@scenario
def every_cipher_with_padding(chunk):
    for name in ciphers(chunk):
        slow_to_imitate = not is_quick(chunk) and name.startswith(("aes-192", "aes-256", "des-ede"))
        Case(name, "pkcs7").check(21 if slow_to_imitate else chunk + 21)
        if name.startswith("des") and chunk != CHUNK_SIZES["simulator"]:
            Case(name).check(1048)  # Too short to be bitsliced.


@scenario
def known_answers(chunk):
    for name in "rc6-ecb", "rc6-ctr", "chacha20":
        key, iv, plaintext, ciphertext, _ = catalog.SPECS[name].known_answer
        cipher = cb.Cipher(name, key, backend="numba-cuda", padding=None)
        assert cipher.encrypt(plaintext, iv=iv) == ciphertext, name
        assert cipher.decrypt(ciphertext, iv=iv) == plaintext, name


@scenario
def key_lengths_in_names(chunk):
    for name in "blowfish-32-ecb", "blowfish-448-ctr", "rc6-8-ecb", "rc6-256-ctr", "rc6-2040-ctr":
        Case(name).check(32)


@scenario
def short_messages(chunk):
    for size in 0, 1, 8, 15, 16, 17:
        Case("rc6-ctr").check(size)
        Case("blowfish-ecb", "pkcs7").check(size)
    for size in 0, 1, 63, 64, 65:
        Case("chacha20").check(size)
    Case("aes-128-ecb").check(0)


@scenario
def more_chunks_than_slots_with_uneven_tails(chunk):
    Case("rc6-ecb").check(cuda.SLOTS * chunk)
    Case("rc6-ctr").check(7 * chunk + 1)
    Case("blowfish-ecb").check(4 * chunk + 8)
    Case("blowfish-ctr").check(5 * chunk - 3)
    Case("chacha20").check(4 * chunk + 17)


@scenario
def counters_carry_and_wrap(chunk):
    """The carry falls inside a chunk, between the two blocks of a vector, and between chunks."""
    for name, size in ("aes-128-ctr", 16), ("blowfish-ctr", 8):
        for bits in sorted({32, 64, 8 * size}):
            for blocks_before in 1, chunk // size:
                case = Case(name)
                case.ivs = [(2**bits - blocks_before).to_bytes(size)]
                data = random_bytes(chunk + 20)
                assert case.cipher.encrypt(data, iv=case.ivs) == case.expected(data), (name, case.ivs)


@scenario
def aes_remembers_lookups_only_while_they_hold(chunk):
    """Each thread takes several blocks, and the upper bytes of the counter change between two of them."""
    size = 4 * chunk + 9
    for name in "aes-128-ctr", "aes-256-ctr":
        case, data = Case(name), random_bytes(size)
        for carry_at in 2**8, 2**16, 2**24, 2**32:
            first = (carry_at - size // 16 // 3) % 2**32
            case.ivs = [random_bytes(12) + first.to_bytes(4)]
            on_device = case.resident(data)
            on_device.run()
            assert on_device.result() == case.expected(data), (name, carry_at)


@scenario
def the_counter_of_chacha20_carries_and_reaches_its_last_value(chunk):
    for first in 2**16 - 1, 2**24 - chunk // 64, 2**31 - 1:
        case = Case("chacha20")
        case.ivs = [first.to_bytes(4, "little") + random_bytes(12)]
        case.check(chunk + 70)
    iv, data = b"\xfe\xff\xff\xff" + random_bytes(12), random_bytes(128)
    on_cpu = cb.Cipher("chacha20", case.keys, backend="numba-scalar")  # PyCryptodome stops a block short.
    assert case.cipher.encrypt(data, iv=iv) == on_cpu.encrypt(data, iv=iv)


@scenario
def bitsliced_des_takes_long_messages(chunk):
    """Whole tiles, a part of one, and a counter that carries and wraps within a thread's blocks."""
    from cipherbench.crypto.backends.cuda import stage

    size = 328 if cuda.simulated() else 17_000
    for name in "des-ecb", "des-ctr", "des-ede-ctr", "des-ede3-ecb":
        with mock.patch.object(stage, "BITSLICED_FROM", 0):
            case = Case(name)
            case.cipher.prepare("encrypt").prepare("decrypt")
        if case.ivs[0]:
            case.ivs = [(2 ** (32 if name == "des-ctr" else 64) - 7).to_bytes(8)]
        with mock.patch.object(stage.Program, "bind", autospec=True, side_effect=stage.Program.bind) as bind:
            case.check(size)
        assert {call.args[0].name for call in bind.call_args_list} == {f"bitsliced_des_{name[-3:]}"}


@scenario
def each_blowfish_key_meets_its_own_tables(chunk):
    """Within a cascade, between ciphers that take turns, and while another message waits on the GPU."""
    cascade, single = Case("blowfish-ecb+blowfish-ctr"), Case("blowfish-ctr")
    waiting, data = Case("blowfish-ctr+blowfish-ecb"), random_bytes(24)
    on_device = waiting.resident(data)
    cascade.check(cuda.SLOTS * chunk + 8)
    single.check(9)
    single.resident(data).run()
    cascade.check(8)
    on_device.run()
    assert on_device.result() == waiting.expected(data)


@scenario
def a_new_key_allocates_nothing_on_the_card(chunk):
    _, device = modules()
    Case("blowfish-ctr").check(8)
    with mock.patch.object(device, "allocate", side_effect=AssertionError("a new device buffer")):
        with mock.patch.object(device, "upload", side_effect=AssertionError("an upload")):
            case = Case("blowfish-ctr")
            case.cipher.prepare()
        case.check(8)


@scenario
def cascades(chunk):
    Case("des-ecb+aes-128-ecb", "pkcs7").check(2 * chunk + 5)
    Case("aes-128-ctr+des-ctr").check(2 * chunk + 5)
    Case("des-ctr+aes-128-ecb+des-ecb", "pkcs7").check(chunk + 9)
    Case("blowfish-ecb+chacha20+rc6-ecb", "pkcs7").check(chunk + 9)
    Case("chacha20+des-ede3-ctr").check(77)


@scenario
def cascade_crosses_the_link_once(chunk):
    _, device = modules()
    case, data = Case("des-ecb+aes-128-ctr+aes-128-ecb"), random_bytes(2 * chunk + 16)
    case.check(len(data))  # Bitsliced DES sends its key to each stream, the first time.
    with (
        mock.patch.object(device, "upload", wraps=device.upload) as up,
        mock.patch.object(device, "download", wraps=device.download) as down,
        mock.patch.object(device.cuda, "device_array", side_effect=AssertionError("a new device buffer")),
        mock.patch.object(device.cuda, "pinned_array", side_effect=AssertionError("a new pinned buffer")),
    ):
        assert case.cipher.encrypt(data, iv=case.ivs) == case.expected(data)
    for copy in up, down:
        assert sorted(call.args[2] for call in copy.call_args_list) == [16, chunk, chunk]


@scenario
def in_place_and_unaligned(chunk):
    case, data = Case("aes-128-ctr"), random_bytes(4 * chunk + 7)
    buffer = bytearray(b"<" + data + b">")
    view = memoryview(buffer)[1:-1]
    case.cipher.encrypt(view, iv=case.ivs, out=view)
    assert buffer == b"<" + case.expected(data) + b">"


@scenario
def padding_survives_a_debugger_that_keeps_the_buffers(chunk):
    """compute-sanitizer keeps the variables of each Python frame that calls the driver, as this mock does."""
    pipeline = modules()[0].Pipeline
    with mock.patch.object(pipeline, "through", autospec=True, side_effect=pipeline.through):
        Case("blowfish-ecb", "pkcs7").check(1)
        Case("blowfish-ecb+rc6-ecb", "pkcs7").check(21)


@scenario
def host_memory_does_not_grow_with_the_message(chunk):
    _, device = modules()
    case, data = Case("aes-128-ctr"), bytes(8 << 20)
    out = bytearray(len(data))
    case.check(1)
    with (
        mock.patch.object(cuda, "CHUNK_SIZE", CHUNK_SIZES["card"]),
        mock.patch.object(cuda, "_pipeline", cuda._pipeline.__wrapped__),
        mock.patch.object(device.Kernel, "bind", lambda *_: lambda: None),  # Kernels use no host memory.
        mock.patch.object(device, "allocate_pinned", wraps=device.allocate_pinned) as pin,
    ):
        cipher = cb.Cipher("aes-128-ctr", case.keys, backend="numba-cuda").prepare()
        tracemalloc.start()
        cipher.encrypt(data, iv=case.ivs, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum(call.args[0] for call in pin.call_args_list) == cuda.staging_bytes() < 17 << 20
    assert peak < 1 << 20


@scenario
def an_error_does_not_spoil_the_next_message(chunk):
    case = Case("blowfish-ctr")
    failing = mock.patch.object(modules()[1], "download", side_effect=KeyboardInterrupt)
    with failing, pytest.raises(KeyboardInterrupt):
        case.cipher.encrypt(bytes(4 * chunk), iv=case.ivs)
    Case("blowfish-ctr").check(3 * chunk)


@scenario
def ctrl_c_during_a_kernel_does_not_spoil_the_next_message(chunk):
    if not cuda.simulated():
        return "only the simulator can be stopped inside a kernel"
    if not hasattr(signal, "pthread_kill"):
        return "this system cannot send a signal to a thread"
    from cipherbench.crypto.kernels.cuda import memory

    store, interrupted = memory.store_words, threading.Event()

    def store_late(*arguments):
        if not interrupted.is_set():
            interrupted.set()
            time.sleep(0.05)  # The caller is then waiting for the kernel.
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        store(*arguments)

    case, threads = Case("aes-128-ecb"), threading.active_count()
    with mock.patch.object(memory, "store_words", store_late), pytest.raises(KeyboardInterrupt):
        case.cipher.encrypt(bytes(chunk), iv=case.ivs)
    assert threading.active_count() == threads, "a kernel is still running"
    case.check(chunk)


@scenario
def several_threads(chunk):
    cases = [Case("blowfish-ctr"), Case("blowfish-ecb")] * 2
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(lambda case: case.check(chunk + 16), cases))


@scenario
def several_blocks_and_threads_share_the_work(chunk):
    """Each message is more than one stride of the grid, also of the mock's."""
    for name, size in ("blowfish-ctr", 4 * chunk + 3), ("chacha20", 7 * chunk + 3):
        case, data = Case(name), random_bytes(size)
        with mock.patch.object(modules()[1], "SIMULATED_SHAPE", (2, 3)):
            on_device = case.resident(data)
            on_device.run()
        assert on_device.result() == case.expected(data)


@scenario
def resident_runs_are_repeatable(chunk):
    for name, size in ("des-ecb+aes-128-ctr", chunk + 8), ("chacha20", 5), ("blowfish-ecb", 0):
        case, data = Case(name), random_bytes(size)
        on_device = case.resident(data)
        on_device.run()
        on_device.run()
        assert on_device.result() == case.expected(data)


@scenario
def only_a_card_is_timed(chunk):
    case, data = Case("aes-128-ctr"), random_bytes(chunk)
    on_device = case.resident(data)
    if cuda.simulated():
        with pytest.raises(cb.BackendUnavailable, match="simulator"):
            on_device.seconds(1)
    else:
        assert 0 < on_device.seconds(3) < 1
        assert on_device.result() == case.expected(data)


@scenario
def resident_refuses_what_does_not_fit(chunk):
    full = mock.patch.object(modules()[1], "free_memory", return_value=2000)
    with full, pytest.raises(MemoryError, match="2,048 bytes are needed and 2,000 are free"):
        Case("aes-128-ecb").resident(bytes(1024))


@scenario
def arrays_on_the_card_are_encrypted_there(chunk):
    """Only a decrypted block with padding in it may reach the host."""
    _, device = modules()
    for name, padding, size, blocks_read in (
        ("aes-128-ctr", None, chunk + 71, []),
        ("chacha20", None, 130, []),
        ("rc6-ecb", None, 128, []),
        ("rc6-ctr", None, 0, []),
        ("rc6-ecb", "pkcs7", 0, [16]),
        ("blowfish-ecb+chacha20+rc6-ecb", "pkcs7", 191, [16, 8]),
    ):
        case, data = Case(name, padding), random_bytes(size)
        with mock.patch.object(device, "download", wraps=device.download) as down:
            encrypted = case.cipher.encrypt(to_device(data), iv=case.ivs)
            assert not down.called
            decrypted = case.cipher.decrypt(encrypted, iv=case.ivs)
        assert [call.args[2] for call in down.call_args_list] == blocks_read, name
        assert to_host(encrypted) == case.expected(data), name
        assert to_host(decrypted) == data, name


@scenario
def arrays_on_the_card_may_be_unaligned_and_overlap(chunk):
    """And no byte beside the result changes."""
    case, size = Case("blowfish-ecb+rc6-ctr", "pkcs7"), chunk + 35
    for source, target in (0, 0), (3, 3), (0, 16), (32, 0), (1, 6), (0, chunk + 64), (0, chunk + 41):
        before = random_bytes(2 * chunk + 128)
        array, expected = to_device(before), case.expected(before[source : source + size])
        data, out = foreign(array, source, source + size), foreign(array, target)
        assert to_host(case.cipher.encrypt(data, iv=case.ivs, out=out)) == expected, (source, target)
        assert to_host(array) == before[:target] + expected + before[target + len(expected) :]


@scenario
def an_array_on_the_card_is_taken_as_its_raw_bytes(chunk):
    case, data = Case("rc6-ctr"), random_bytes(96)
    for strides in None, (16, 4, 4), (16, 999, 4):
        array = foreign(to_device(data), shape=(6, 1, 4), typestr="<f4", strides=strides)
        assert to_host(case.cipher.encrypt(array, iv=case.ivs)) == case.expected(data)


@scenario
def work_queued_on_an_array_comes_first(chunk):
    """On the stream that `data` or `out` names, or on any stream if it names none, as in PyTorch."""
    if cuda.simulated():
        return "the simulator has no streams"
    _, device = modules()
    case, data, stream = Case("rc6-ctr"), random_bytes(chunk), device.new_stream()
    pinned, idle = device.allocate_pinned(chunk), device.new_stream()
    pinned[:] = np.frombuffer(data, np.uint8)
    for entries in {"stream": int(stream)}, {"version": 2}:
        for busy in range(2):
            arrays = [to_device(data if busy else bytes(chunk)), to_device(bytes(chunk))]
            arrays[busy].copy_to_device(pinned, stream)
            source, out = (
                foreign(array, **entries if index == busy else {"stream": int(idle)})
                for index, array in enumerate(arrays)
            )
            case.cipher.encrypt(source, iv=case.ivs, out=out)
            stream.synchronize()
            assert to_host(arrays[1]) == case.expected(data), (entries, busy)


@scenario
def work_queued_on_managed_and_mapped_arrays_comes_first(chunk):
    """They are NumPy arrays too, so any back end can read them, and each must wait for the GPU."""
    if cuda.simulated():
        return "the simulator has no streams"
    _, device = modules()
    case, data, stream = Case("aes-128-ctr"), random_bytes(4096), device.new_stream()
    pinned, expected = device.allocate_pinned(len(data)), case.expected(data)
    pinned[:] = np.frombuffer(data, np.uint8)
    ballast = device.allocate_pinned(16 * chunk)
    [room] = device.allocate(len(ballast), 1)

    def being_filled(make, shape=pinned.shape):
        """Long copies come first, so that on a real GPU too the data has not arrived yet."""
        array = make(shape, np.uint8, stream=stream)
        np.asarray(array)[:] = 0
        for _ in range(8):
            device.upload(room, ballast, len(ballast), stream)
        device.upload(device.Memory(array.ctypes.data, len(data), array), pinned, len(data), stream)
        return array

    for backend in "numba-cuda", "openssl":
        cipher, [iv] = cb.Cipher("aes-128-ctr", case.keys, backend=backend).prepare(), case.ivs
        for make in device.cuda.managed_array, device.cuda.mapped_array:
            what = backend, make.__name__
            assert cipher.encrypt(being_filled(make), iv=iv) == expected, what
            assert cipher.encrypt(being_filled(make)[:32], iv=iv) == expected[:32], what
            assert cipher.encrypt_many([being_filled(make)], ivs=[iv]) == [expected], what
            rows = cipher.encrypt_many(being_filled(make, (1, len(data))), ivs=[iv])
            assert (to_host(rows) if hasattr(rows, "copy_to_host") else rows.tobytes()) == expected, what

            out = being_filled(make)
            cipher.encrypt(data, iv=iv, out=out)
            stream.synchronize()
            assert bytes(memoryview(out)) == expected, what

            from_data = reference(case.specs[0], case.keys[0], data[:16], data)
            assert cipher.encrypt(data, iv=being_filled(make)[:16]) == from_data, what
            assert cipher.encrypt_many([data], ivs=being_filled(make, (256, 16))[:1]) == [from_data], what
            assert cipher.encrypt(memoryview(being_filled(make)), iv=iv) == expected, what

    for make in device.cuda.managed_array, device.cuda.mapped_array:  # With an array that only the GPU has.
        on_gpu = case.cipher.encrypt(being_filled(make), iv=iv, out=to_device(bytes(len(data))))
        assert to_host(on_gpu) == expected, make.__name__
        case.cipher.encrypt(to_device(data), iv=iv, out=(out := being_filled(make)))
        stream.synchronize()
        assert bytes(memoryview(out)) == expected, make.__name__


@scenario
def wrong_arrays_on_the_card_are_refused_and_nothing_is_written(chunk):
    case, array, out = Case("rc6-ecb", "pkcs7"), to_device(bytes(32)), to_device(bytes(48))
    read_only = foreign(out, data=(modules()[1].interface(out)["data"][0], True))
    for error, words, data, target in (
        (ValueError, "contiguous", foreign(array, shape=(16,), strides=(2,)), out),
        (ValueError, "row order", foreign(array, shape=(4, 8), strides=(1, 4)), out),
        (ValueError, "row order", array, foreign(out, shape=(4, 12), strides=(1, 4))),
        (TypeError, "array of objects", foreign(array, shape=(4,), typestr="|O"), out),
        (TypeError, "array of objects", array, foreign(out, shape=(6,), typestr="|O")),
        (TypeError, "array of objects", foreign(array, shape=(4,), typestr="|V8", descr=[("a", "|O")]), out),
        (ValueError, "mask", foreign(array, mask=array), out),
        (ValueError, "writable", array, read_only),
        (ValueError, "48 bytes of the result", array, foreign(out, 1)),
        (TypeError, "out must be too", array, bytearray(48)),
    ):
        with pytest.raises(error, match=words):
            case.cipher.encrypt(data, out=target)
    with pytest.raises(cb.DecryptionError, match="padding"):
        case.cipher.decrypt(to_device(reference(case.specs[0], case.keys[0], None, bytes(32))), out=out)
    with pytest.raises(ValueError, match="aad must be None"):
        case.cipher.encrypt(array, aad=b"x", out=out)
    with pytest.raises(TypeError, match="backend='numba-cuda'"):
        cb.Cipher("aes-128-ecb", bytes(16)).encrypt(array)
    with pytest.raises(TypeError, match="out must be on the host"):
        cb.Cipher("aes-128-ecb", bytes(16)).encrypt(bytes(32), out=out)
    if not cuda.simulated():
        on_host = np.zeros(32, np.uint8)
        with pytest.raises(ValueError, match="in no GPU's memory"):
            case.cipher.encrypt(foreign(array, data=(on_host.ctypes.data, False)), out=out)
    assert to_host(out) == bytes(48)


@scenario
def a_failed_call_on_the_card_leaves_an_overlapping_input_whole(chunk):
    case = Case("rc6-ecb", "pkcs7")
    before = bytes(16) + reference(case.specs[0], case.keys[0], None, bytes(96))  # Its padding is bad.
    array = to_device(before)
    for start in 0, 16, 21:
        out = foreign(array, start)
        with pytest.raises(cb.DecryptionError):
            case.cipher.decrypt(foreign(array, 16), out=out)
        with pytest.raises(cb.DecryptionError):
            case.cipher.decrypt_many(foreign(array, 16, shape=(3, 32)), out=out)
        assert to_host(array) == before, start


@scenario
def pinned_memory_is_copied_directly(chunk):
    if cuda.simulated():
        return "the simulator pins nothing"
    _, device = modules()
    case, data = Case("blowfish-ctr"), random_bytes((cuda.SLOTS + 1) * chunk + 5)
    case.check(cuda.SLOTS * chunk)
    for pins in (True, True), (True, False), (False, True):
        source, out = (
            device.allocate_pinned(len(data)) if pin else np.empty(len(data), "u1") for pin in pins
        )
        source[:] = np.frombuffer(data, np.uint8)
        with (
            mock.patch.object(device, "upload", wraps=device.upload) as up,
            mock.patch.object(device, "download", wraps=device.download) as down,
        ):
            assert case.cipher.encrypt(source, iv=case.ivs, out=out) == case.expected(data)
        assert any(np.may_share_memory(call.args[1], source) for call in up.call_args_list) == pins[0]
        assert any(np.may_share_memory(call.args[0], out) for call in down.call_args_list) == pins[1]


@scenario
def a_chain_feeds_each_block_to_the_next(chunk):
    spec, key, first = catalog.SPECS["aes-128-ecb"], random_bytes(16), random_bytes(16)
    for count in 0, 1, 5:
        block = first
        for _ in range(count):
            block = reference(spec, key, None, block)
        assert cuda.chained(Step(spec, key, False), first, count) == block
    for step, block, count in (Step(spec, key, False), b"short", 1), (Step(spec, key, False), first, -1):
        with pytest.raises(ValueError, match="a block of 16 and a count of 0 or more"):
            cuda.chained(step, block, count)
    with pytest.raises(ValueError, match="Only AES in ECB"):
        cuda.chained(Step(catalog.SPECS["rc6-ecb"], key, False), first, 1)


@scenario
def a_message_larger_than_the_free_memory_is_encrypted(chunk):
    case = Case("rc6-ctr")
    case.check(1)
    with mock.patch.object(modules()[1], "free_memory", return_value=0):
        case.check((cuda.SLOTS + 2) * chunk)


@scenario
def description(chunk):
    record = cuda.NumbaCuda().describe()
    details = (
        ["gcm"] if cuda.simulated() else ["compute capability", "memory", "driver", "gcm", "device buffers"]
    )
    assert list(record) == ["gpu", *details]
    assert all(value and isinstance(value, str) for value in record.values())
    assert (record["gpu"] == "simulator") == cuda.simulated()
    assert "numba-cuda" in cb.backends()


@scenario
def outside_vectors(chunk):
    if "CIPHERBENCH_TEST_DATA" not in os.environ:
        return "CIPHERBENCH_TEST_DATA is not set"
    files = sorted(Path(os.environ["CIPHERBENCH_TEST_DATA"], "vectors").rglob("*.jsonl"))
    vectors = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    checked = 0
    for name in ciphers(chunk):
        ours = [each for each in vectors if each["cipher"] == name]
        shortest = sorted(ours, key=lambda each: len(each["plaintext"]))[: max(2, len(ours) // 2)]
        for vector in ours if is_quick(chunk) else random.Random(0).sample(shortest, min(2, len(ours))):
            fields = "key", "iv", "aad", "plaintext", "ciphertext"
            key, iv, aad, plaintext, ciphertext = (bytes.fromhex(vector.get(field, "")) for field in fields)
            cipher = cb.Cipher(name, key, backend="numba-cuda", padding=None)
            assert cipher.encrypt(plaintext, iv=iv or None, aad=aad or None) == ciphertext, vector
            assert cipher.decrypt(ciphertext, iv=iv or None, aad=aad or None) == plaintext, vector
            checked += 1
    assert checked
