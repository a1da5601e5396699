"""The GPU's table layouts and lookups, compiled for the CPU. The simulator types integers differently."""

import random

import numba
import numpy as np
import pytest
from Crypto.Cipher import AES, DES, DES3, Blowfish
from numba.extending import overload

from cipherbench.kernels import scalar
from cipherbench.kernels.cuda import banks, library
from cipherbench.kernels.cuda.instructions import dot_bytes, pick_bytes

random_bytes = random.Random(0).randbytes


@overload(dot_bytes, target="cpu", strict=False)
def dot_bytes_without_the_instruction(a, b, start):
    return dot_bytes


@pytest.mark.parametrize(
    ("family", "module", "key_sizes", "mode", "decrypt"),
    [
        ("aes", AES, (16, 24, 32), "ecb", True),
        ("aes", AES, (16, 24, 32), "ctr", False),
        ("des", DES, (8,), "ctr", False),
        ("triple_des", DES3, (16, 24), "ctr", False),
        ("blowfish", Blowfish, (4, 56), "ecb", True),
    ],
)
def test_every_lane_agrees_with_pycryptodome(family, module, key_sizes, mode, decrypt):
    _, (table_words, table_word, from_key), process, _ = library.parts(family, mode, decrypt)

    @numba.njit
    def run(words, round_keys, iv):
        shared = np.zeros(table_words, np.uint32)
        for index in range(table_words):
            shared[index] = table_word(round_keys[len(round_keys) - from_key :], index)
        for thread, (a, b, c, d) in enumerate(words):
            words[thread] = process(
                (a, b, c, d), 16 * thread, round_keys, iv, (shared, banks.bank_offset(thread))
            )

    data = random_bytes(16 * 1024)
    iv = (2 ** (8 * module.block_size) - 101).to_bytes(module.block_size)
    for key in map(random_bytes, key_sizes):
        if mode == "ctr":
            reference = module.new(key, module.MODE_CTR, nonce=b"", initial_value=iv)
        else:
            reference = module.new(key, module.MODE_ECB)
        words = np.frombuffer(data, ">u4").astype(np.uint32).reshape(-1, 4)
        run(words, scalar.schedule(family)(key, decrypt), tuple(np.frombuffer(iv, ">u4").tolist()))
        assert words.astype(">u4").tobytes() == (reference.decrypt if decrypt else reference.encrypt)(data)


def test_the_lanes_of_a_warp_read_from_32_different_banks():
    word_numbers = np.arange(256 * 32, dtype=np.uint32)
    words = np.frombuffer(random_bytes(4 * 64), np.uint32)
    for warp in range(0, 32), range(32, 64):
        for index in range(4):
            read = [banks.entry((word_numbers, banks.bank_offset(lane)), words[lane], index) for lane in warp]
            assert sorted(number % 32 for number in read) == list(range(32))


def test_the_plain_instructions_on_worked_examples():
    assert dot_bytes(0x01020304, 0x0A1400FF, 7) == 7 + 1 * 10 + 2 * 20 + 4 * 255
    assert pick_bytes(0x33221100, 0x77665544, 0x7240) == 0x77224400
