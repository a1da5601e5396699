"""What the back end must do on any platform. Prints the outcome of each scenario as JSON.

    python scenarios.py simulator|mock|card [folder for the mock driver]

A process can have only one of the three. Sizes are counted in chunks, which are tiny where kernels are slow.
"""

import json
import os
import random
import signal
import sys
import threading
import time
import traceback
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from Crypto.Cipher import AES, DES
from Crypto.Util.Padding import pad

import cipherbench as cb
from cipherbench import catalog
from cipherbench.adapters import numba_cuda
from cipherbench.adapters.protocol import Step

# The mock's chunk is more than one stride of its grid, and ends in the middle of a warp.
CHUNK_SIZES = {"simulator": 48, "mock": 33 * 1024 + 16, "card": numba_cuda.CHUNK_SIZE}
SCENARIOS = {}
random_bytes = random.Random(0).randbytes


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


class Case:
    """A cipher with random keys, on the GPU and by PyCryptodome."""

    def __init__(self, name, padding=None):
        self.specs = catalog.parse(name)
        self.padding = padding
        self.keys = [random_bytes(spec.algorithm.key_size) for spec in self.specs]
        self.ivs = [random_bytes(spec.iv_size) or None for spec in self.specs]
        self.cipher = cb.Cipher(name, self.keys, backend="numba-cuda", padding=padding)

    def expected(self, data):
        for spec, key, iv in zip(self.specs, self.keys, self.ivs, strict=True):
            module = {"aes": AES, "des": DES}[spec.algorithm.family]
            if iv:
                data = module.new(key, module.MODE_CTR, nonce=b"", initial_value=iv).encrypt(data)
            else:
                data = pad(data, module.block_size) if self.padding else data
                data = module.new(key, module.MODE_ECB).encrypt(data)
        return data

    def check(self, size):
        data = random_bytes(size)
        expected = self.expected(data)
        what = f"{self.cipher.name}, {size} bytes"
        assert self.cipher.encrypt(data, iv=self.ivs) == expected, f"encrypting {what}"
        assert self.cipher.decrypt(expected, iv=self.ivs) == data, f"decrypting {what}"

    def resident(self, data):
        steps = [Step(spec, key, False) for spec, key in zip(self.specs, self.keys, strict=True)]
        return numba_cuda.resident(steps, memoryview(data), [iv or b"" for iv in self.ivs])


def modules():
    from cipherbench.adapters import cuda_pipeline
    from cipherbench.kernels.cuda import device

    return cuda_pipeline, device


@scenario
def every_cipher_with_padding(chunk):
    for name in cb.ciphers("numba-cuda"):
        Case(name, "pkcs7").check(chunk + 21)


@scenario
def short_messages(chunk):
    for size in 0, 1, 8, 15, 16, 17:
        Case("aes-128-ctr").check(size)
        Case("des-ecb", "pkcs7").check(size)
    Case("aes-128-ecb").check(0)


@scenario
def more_chunks_than_slots_with_uneven_tails(chunk):
    Case("aes-128-ecb").check(numba_cuda.SLOTS * chunk)
    Case("aes-128-ctr").check(7 * chunk + 1)
    Case("des-ecb").check(4 * chunk + 8)
    Case("des-ctr").check(5 * chunk - 3)


@scenario
def counters_carry_and_wrap(chunk):
    """The carry falls inside a chunk, between the two blocks of a vector, and between chunks."""
    for name, size in ("aes-128-ctr", 16), ("des-ctr", 8):
        for bits in sorted({32, 64, 8 * size}):
            for blocks_before in 1, chunk // size:
                case = Case(name)
                case.ivs = [(2**bits - blocks_before).to_bytes(size)]
                data = random_bytes(chunk + 20)
                assert case.cipher.encrypt(data, iv=case.ivs) == case.expected(data), (name, case.ivs)


@scenario
def cascades(chunk):
    Case("des-ecb+aes-128-ecb", "pkcs7").check(2 * chunk + 5)
    Case("aes-256-ctr+des-ctr").check(2 * chunk + 5)
    Case("des-ctr+aes-192-ecb+des-ecb", "pkcs7").check(chunk + 9)


@scenario
def cascade_crosses_the_link_once(chunk):
    _, device = modules()
    case, data = Case("des-ecb+aes-128-ctr+aes-128-ecb"), random_bytes(2 * chunk + 16)
    with (
        mock.patch.object(device, "upload", wraps=device.upload) as up,
        mock.patch.object(device, "download", wraps=device.download) as down,
        mock.patch.object(device.cuda, "device_array", side_effect=AssertionError("a new device buffer")),
        mock.patch.object(device.cuda, "pinned_array", side_effect=AssertionError("a new pinned buffer")),
    ):
        assert case.cipher.encrypt(data, iv=case.ivs) == case.expected(data)
    for copy in up, down:
        assert [call.args[2] for call in copy.call_args_list] == [chunk, chunk, 16]


@scenario
def in_place_and_unaligned(chunk):
    case, data = Case("aes-128-ctr"), random_bytes(4 * chunk + 7)
    buffer = bytearray(b"<" + data + b">")
    view = memoryview(buffer)[1:-1]
    case.cipher.encrypt(view, iv=case.ivs, out=view)
    assert buffer == b"<" + case.expected(data) + b">"


@scenario
def host_memory_does_not_grow_with_the_message(chunk):
    _, device = modules()
    case, data = Case("aes-128-ctr"), bytes(8 << 20)
    out = bytearray(len(data))
    case.check(1)
    with (
        mock.patch.object(numba_cuda, "CHUNK_SIZE", CHUNK_SIZES["card"]),
        mock.patch.object(numba_cuda, "_pipeline", numba_cuda._pipeline.__wrapped__),
        mock.patch.object(device, "launcher", lambda *_: lambda *_: None),  # Kernels use no host memory.
        mock.patch.object(device, "allocate_pinned", wraps=device.allocate_pinned) as pin,
    ):
        cipher = cb.Cipher("aes-128-ctr", case.keys, backend="numba-cuda").prepare()
        tracemalloc.start()
        cipher.encrypt(data, iv=case.ivs, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum(call.args[0] for call in pin.call_args_list) == numba_cuda.staging_bytes() <= 12 << 20
    assert peak < 1 << 20


@scenario
def an_error_does_not_spoil_the_next_message(chunk):
    cuda_pipeline, _ = modules()
    case = Case("aes-128-ctr")
    failing = mock.patch.object(cuda_pipeline._Slot, "receive", side_effect=KeyboardInterrupt)
    with failing, pytest.raises(KeyboardInterrupt):
        case.cipher.encrypt(bytes(4 * chunk), iv=case.ivs)
    case.check(3 * chunk)


@scenario
def ctrl_c_during_a_kernel_does_not_spoil_the_next_message(chunk):
    if not numba_cuda.simulated():
        return "only the simulator can be stopped inside a kernel"
    if not hasattr(signal, "pthread_kill"):
        return "this system cannot send a signal to a thread"
    from cipherbench.kernels.cuda import memory

    store, interrupted = memory._store_words, threading.Event()

    def store_late(*arguments):
        if not interrupted.is_set():
            interrupted.set()
            time.sleep(0.05)  # The caller is then waiting for the kernel.
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        store(*arguments)

    case, threads = Case("aes-128-ctr"), threading.active_count()
    with mock.patch.object(memory, "_store_words", store_late), pytest.raises(KeyboardInterrupt):
        case.cipher.encrypt(bytes(chunk), iv=case.ivs)
    assert threading.active_count() == threads, "a kernel is still running"
    case.check(chunk)


@scenario
def several_threads(chunk):
    cases = [Case("aes-128-ctr"), Case("des-ecb")] * 2
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(lambda case: case.check(chunk + 16), cases))


@scenario
def several_blocks_and_threads_share_the_work(chunk):
    if not numba_cuda.simulated():
        return "every other scenario shows this outside the simulator"
    case, data = Case("aes-128-ctr"), random_bytes(14 * 16 + 3)
    with mock.patch.object(modules()[1], "SIMULATED_SHAPE", (2, 3)):
        on_device = case.resident(data)
        on_device.run()
    assert on_device.result() == case.expected(data)


@scenario
def resident_runs_are_repeatable(chunk):
    for name, size in ("des-ecb+aes-128-ctr", chunk + 8), ("aes-128-ctr", 5), ("aes-128-ecb", 0):
        case, data = Case(name), random_bytes(size)
        on_device = case.resident(data)
        on_device.run()
        on_device.run()
        assert on_device.result() == case.expected(data)


@scenario
def only_a_card_is_timed(chunk):
    case, data = Case("aes-128-ctr"), random_bytes(chunk)
    on_device = case.resident(data)
    if numba_cuda.simulated():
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
def description(chunk):
    record = numba_cuda.describe()
    details = [] if numba_cuda.simulated() else ["compute capability", "memory", "driver", "device buffers"]
    assert list(record) == ["gpu", *details]
    assert all(value and isinstance(value, str) for value in record.values())
    assert (record["gpu"] == "simulator") == numba_cuda.simulated()
    assert "numba-cuda" in cb.backends()


@scenario
def outside_vectors(chunk):
    if "CIPHERBENCH_TEST_DATA" not in os.environ:
        return "CIPHERBENCH_TEST_DATA is not set"
    files = sorted(Path(os.environ["CIPHERBENCH_TEST_DATA"], "vectors").glob("*.jsonl"))
    vectors = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    on_card = chunk == CHUNK_SIZES["card"]
    checked = 0
    for name in cb.ciphers("numba-cuda"):
        ours = [
            each for each in vectors if each["cipher"] == name and (on_card or len(each["plaintext"]) <= 160)
        ]
        for vector in ours if on_card else random.Random(0).sample(ours, min(4, len(ours))):
            key, iv, plaintext, ciphertext = (
                bytes.fromhex(vector.get(field, "")) for field in ("key", "iv", "plaintext", "ciphertext")
            )
            cipher = cb.Cipher(name, key, backend="numba-cuda", padding=None)
            assert cipher.encrypt(plaintext, iv=iv or None) == ciphertext, vector
            assert cipher.decrypt(ciphertext, iv=iv or None) == plaintext, vector
            checked += 1
    assert checked


def outcome(function, chunk):
    """A scenario that does not apply returns the reason."""
    try:
        return {"skipped": function(chunk)}
    except Exception:
        return {"failed": traceback.format_exc()}


if __name__ == "__main__":
    platform = sys.argv[1]
    if platform == "mock":
        from mock_driver import Driver

        Driver().install(sys.argv[2])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("error", RuntimeWarning)
    numba_cuda.CHUNK_SIZE = CHUNK_SIZES[platform]
    json.dump({name: outcome(each, numba_cuda.CHUNK_SIZE) for name, each in SCENARIOS.items()}, sys.stdout)
