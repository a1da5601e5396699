"""What a GPU thread does, in its layouts, compiled for the CPU. The simulator types integers differently."""

import functools
import json
import random
from collections import Counter

import numba
import numpy as np
import pytest
import support
from numba.extending import overload

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import (
    aes,
    banks,
    bitsliced_des,
    blowfish,
    des,
    instructions,
    library,
    memory,
    warps,
)
from cipherbench.crypto.kernels.cuda.memory import LANES, ROW_SIZE

T4, H100 = 64 << 10, 227 << 10
CASES = [(name, False) for name in registry.ciphers("numba-cuda") if catalog.SPECS[name].mode.seekable]
CASES += [(name, True) for name, _ in CASES if name.startswith("des")]
random_bytes = random.Random(0).randbytes

pytestmark = pytest.mark.skipif(LANES != 32, reason="the simulator has a layout of its own")


def without_the_instruction(function, operands):
    """Called by its address, since thousands of inlined copies would take minutes to compile."""
    compiled = numba.cfunc(numba.uint32(*[numba.uint32] * operands))(function)
    pointer = compiled.ctypes
    overload(function, target="cpu", strict=False)(lambda *words: lambda *words: pointer(*words))
    return compiled


@pytest.fixture(scope="module", autouse=True)
def instructions_for_the_cpu():
    overload(warps.wait_for_warp, target="cpu", strict=False)(lambda: lambda: None)
    overload(memory.shared_address, target="cpu", strict=False)(lambda shared: memory.shared_address)
    overload(memory.shared_word, target="cpu", strict=False)(lambda shared, at: memory.shared_word)
    return [
        without_the_instruction(getattr(instructions, name), 4 if name == "gate" else 3)
        for name in ("dot_bytes", "pick_bytes", "gate", "multiply_add", "funnel_left", "funnel_right")
    ]


@functools.cache
def one_warp(parts):
    process, entry, copies, rows, own_words = (
        parts.process,
        parts.table.entry,
        parts.copies,
        parts.rows,
        parts.own_words,
    )
    shared_words, table_words = parts.shared_bytes // 4, parts.table.entries * copies
    turns = (
        2 if parts.scratch_bytes else 1
    )  # Lanes that trade run twice, and find the second time what they need.

    @numba.njit(no_cfunc_wrapper=True)
    def run(source, target, size, round_keys, key_table, iv):
        shared, own = np.zeros(shared_words, np.uint32), np.zeros(own_words, np.uint32)
        for index in range(table_words):
            shared[index] = entry(key_table, index // copies)
        for start in range(0, size, rows * ROW_SIZE):
            for thread in range(turns * LANES):
                lane = thread % LANES
                process((source, target, size), start + 16 * lane, round_keys, iv, (lane, shared, own))

    return run


def as_on_a_gpu(spec, bitsliced, key, iv, data, decrypt):
    family, decrypt = spec.algorithm.family, decrypt and not spec.mode.self_inverse
    schedule = scalar.schedule(family)(key, decrypt)
    parts = library.parts(family, spec.mode.name, decrypt and family in ("aes", "rc6"), T4)
    if bitsliced:
        parts, schedule = library.bitsliced_parts(spec.mode.name), bitsliced_des.spread_key(schedule)
    key_words = len(schedule) - parts.table.key_words

    # One launch of a 128-bit counter ends where its last word carries.
    counts_a_word = spec.mode.name == "ctr" and len(iv) == 16
    if counts_a_word and (carry := 16 * (2**32 - int.from_bytes(iv[-4:]))) < len(data):
        first = as_on_a_gpu(spec, False, key, iv, data[:carry], False)
        return first + as_on_a_gpu(spec, False, key, spec.iv_at(iv, carry), data[carry:], False)

    source, target = (np.frombuffer(bytearray(data + bytes(ROW_SIZE)), np.uint8) for _ in range(2))
    words = tuple(np.frombuffer(iv, ">u4").tolist())
    one_warp(parts)(source, target, len(data), schedule[:key_words], schedule[key_words:], words)
    return target[: len(data)].tobytes()


@pytest.mark.parametrize(("name", "bitsliced"), CASES)
def test_every_lane_agrees_with_an_independent_implementation(name, bitsliced):
    spec = catalog.SPECS[name]
    key, data = random_bytes(spec.algorithm.key_size), random_bytes(10_000)
    iv = (
        (2 ** (8 * spec.iv_size) - 101).to_bytes(spec.iv_size)
        if spec.mode.name == "ctr"
        else random_bytes(spec.iv_size)
    )
    expected = support.expected(name, [key], [iv or None], data, padding=None)
    assert as_on_a_gpu(spec, bitsliced, key, iv, data, False) == expected
    assert as_on_a_gpu(spec, bitsliced, key, iv, expected, True) == data


def test_all_outside_vectors():
    files = support.outside_data("vectors").glob("*.jsonl")
    vectors = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    checked = set()
    for name, bitsliced in CASES:
        for vector in (each for each in vectors if each["cipher"] == name):
            key, iv, plaintext, ciphertext = (
                bytes.fromhex(vector.get(field, "")) for field in ("key", "iv", "plaintext", "ciphertext")
            )
            assert as_on_a_gpu(catalog.SPECS[name], bitsliced, key, iv, plaintext, False) == ciphertext, (
                vector
            )
            assert as_on_a_gpu(catalog.SPECS[name], bitsliced, key, iv, ciphertext, True) == plaintext, vector
            checked.add(catalog.SPECS[name].algorithm.family)
    assert checked == {"aes", "des", "triple_des", "blowfish", "rc6", "chacha20"}


@pytest.mark.parametrize(
    ("cipher", "shared_bytes", "lanes_in_a_bank"),
    [
        (aes.ENCRYPT, T4, 1),
        (aes.DECRYPT, T4, 1),
        (des.ENCRYPT, T4, 1),
        (blowfish.ENCRYPT, H100, 1),
        (blowfish.ENCRYPT, T4, 2),
    ],
)
def test_no_two_lanes_can_meet_in_a_bank_where_there_is_room(cipher, shared_bytes, lanes_in_a_bank):
    """Over every value of the byte that a lane looks up."""
    copies = cipher.table.copies(shared_bytes)
    assert 4 * cipher.table.entries * copies <= shared_bytes
    bank_of_word, visitors = np.arange(256 * copies, dtype=np.uint32) % 32, Counter()
    for thread in range(64, 96):
        copy = banks.own_copy(bank_of_word, thread, copies)
        visitors.update({int(banks.entry(copy, np.uint32(0x01010101 * x), x % 4)) for x in range(256)})
    assert visitors == dict.fromkeys(range(32), lanes_in_a_bank)


def test_the_plain_instructions_on_worked_examples():
    assert instructions.dot_bytes(0x01020304, 0x0A1400FF, 7) == 7 + 1 * 10 + 2 * 20 + 4 * 255
    assert instructions.pick_bytes(0x33221100, 0x77665544, 0x7240) == 0x77224400
    assert instructions.funnel_left(0x12345678, 0x9ABCDEF0, 36) == 0xABCDEF01
    assert instructions.funnel_right(0x12345678, 0x9ABCDEF0, 36) == 0x01234567
    assert instructions.gate(0x1A, 0xF0, 0xCC, 0xAA) == 0x1A  # The example in NVIDIA's manual of PTX.
    # (x^63 + x + 1)(x^2 + x) is x^65 + x^64 + x^3 + x.
    factors = 1 << 63 | 0b11, 0b110
    assert (instructions.carryless_high(*factors), instructions.carryless_low(*factors)) == (0b11, 0b1010)
