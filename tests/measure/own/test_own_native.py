"""A user's C libraries and Numba functions under the timers `native` and `native-setup`.

`benchmark` verifies what each timer has written, so a case that has samples gave the right result.
"""

import itertools
import sys

import cloudpickle
import numba
import numpy as np
import pytest
from c_libraries import FROM_COMPILED_CODE, NAME, build, needs_compiler, needs_sodium

import cipherbench as cb
from cipherbench.measure.own.checks import every_length

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's functions are.

NATIVE = ["native", "native-setup"]
OPERATIONS = ["encrypt", "decrypt"]
PAUSE_SECONDS = 2e-4
REMEMBERS = """
#include <string.h>
static unsigned char last[8192];
static int is_as_last(unsigned char *in, unsigned long long size, unsigned char *npub, unsigned char *k) {
    int same = !memcmp(last, npub, 12) && !memcmp(last + 12, k, 32) && !memcmp(last + 44, in, size);
    memcpy(last, npub, 12), memcpy(last + 12, k, 32), memcpy(last + 44, in, size);
    return same;
}
"""


def quick(*args, **options):
    return cb.benchmark(*args, **{"repeats": 1, "progress": False, "timers": NATIVE} | options)


def cases(samples, *columns):
    return set(samples[list(columns)].itertuples(index=False, name=None))


@needs_sodium
@needs_compiler
def test_builds_with_the_same_symbols_stay_apart_and_a_crash_costs_only_its_cases(tmp_path):
    # SUPERCOP lets decrypt use as many bytes as the ciphertext has.
    build(tmp_path / "roomy/libmine.so", after_decrypting="if (clen >= 16) memset(m + clen - 16, 1, 16)")
    build(
        tmp_path / "crashing/libmine.so", before_encrypting=f"if (mlen == 99 && {FROM_COMPILED_CODE}) abort()"
    )
    for name in ("roomy", "crashing"):
        cb.add_library(name, NAME, tmp_path / name / "libmine.so")
    sizes, timers = [99, cb.mix([0, 48, 64, 112])], [*NATIVE, "cipher"]
    samples = quick(NAME, ["roomy", "crashing"], sizes, timers=timers, aad=13)

    # A key schedule is verified on the message, so that case crashes too.
    lost = {(each["backend"], each["timer"], each["operation"]) for each in samples.attrs["unfinished"]}
    assert lost == {("crashing", timer, "encrypt") for timer in NATIVE}
    wanted = set(itertools.product(["roomy", "crashing"], ["native", "cipher"], OPERATIONS, [99, 56]))
    found = cases(samples.query("timer != 'native-setup'"), "backend", "timer", "operation", "bytes")
    assert found == wanted - {("crashing", "native", "encrypt", 99)}
    of_keys = cases(samples.query("timer == 'native-setup'"), "backend", "operation")
    assert of_keys >= {("roomy", "encrypt"), ("roomy", "decrypt"), ("crashing", "decrypt")}


@needs_sodium
@needs_compiler
def test_a_library_that_is_wrong_only_in_the_compiled_loop_is_refused(tmp_path):
    build(tmp_path / "libmine.so", after_encrypting=f"if (mlen && {FROM_COMPILED_CODE}) c[mlen - 1] ^= 1")
    cb.add_library("mine", NAME, tmp_path / "libmine.so")
    with pytest.raises(cb.VerificationError, match="mine"):
        quick(NAME, "mine", 99, timers="native", operations="encrypt")


@needs_sodium
@needs_compiler
def test_a_library_gains_nothing_from_remembering_its_last_call(tmp_path):
    """It remembers only in the compiled loop, where the check that compares calls from Python is blind."""
    pause = f"usleep({PAUSE_SECONDS * 1e6:.0f})"
    build(
        tmp_path / "libmine.so",
        head=REMEMBERS,
        before_encrypting=f"if ({FROM_COMPILED_CODE} && !is_as_last(m, mlen, npub, k)) {pause}",
        before_decrypting=f"if ({FROM_COMPILED_CODE} && !is_as_last(c, clen, npub, k)) {pause}",
    )
    cb.add_library("mine", NAME, tmp_path / "libmine.so")
    samples = quick(NAME, "mine", [64, 5000], repeats=2)
    assert len(cases(samples, "timer", "operation")) == 4
    # A sample's first call may be like the call before it, but no other call is.
    assert (samples["seconds"] * samples["loops"] >= PAUSE_SECONDS * (samples["loops"] - 1)).all()
    assert (samples["loops"] > 1).any()


@numba.njit
def mixed(state, data):
    for byte in data:
        state = (state * 31 + byte + 1) * 0x45D9F3B & 0x7FFFFFFF
        state ^= state >> 15
    return state


@numba.njit
def as_array(key):
    return np.frombuffer(key, np.uint8)[::-1].copy()


@numba.njit
def masked(data, keys, iv):
    state, result = mixed(mixed(1, keys), iv), np.empty(len(data), np.uint8)
    for at in range(len(data)):
        state = (state * 1103515245 + 12345 + at) & 0x7FFFFFFF
        result[at] = data[at] ^ (state >> 16 & 0xFF)
    return result


@numba.njit
def tag_byte(ciphertext, keys, iv, aad, at):
    return mixed(mixed(mixed(mixed(at + 8 * len(aad), keys), iv), aad), ciphertext) >> 8 & 0xFF


@numba.njit
def seal(data, keys, iv, aad):
    ciphertext, result = masked(data, keys, iv), np.empty(len(data) + 8, np.uint8)
    for at in range(len(result)):
        result[at] = ciphertext[at] if at < len(data) else tag_byte(ciphertext, keys, iv, aad, at - len(data))
    return result


@numba.njit
def unseal(data, keys, iv, aad):
    for at in range(8):
        if data[len(data) - 8 + at] != tag_byte(data[:-8], keys, iv, aad, at):
            raise ValueError("The tag is wrong.")
    return masked(data[:-8], keys, iv)


@numba.njit
def mirrored(block, keys):
    result = np.empty_like(block)
    for at in range(len(block)):
        result[at] = block[len(block) - 1 - at] ^ keys[0]
    return result


KEY, IV, MESSAGE = bytes(range(16)), bytes(range(12)), np.frombuffer(b"a message", np.uint8)
WITH_AND_WITHOUT_A_SCHEDULE = pytest.mark.parametrize("expand_key", [as_array, None], ids=["schedule", "key"])


@pytest.fixture(autouse=True)
def no_optional_pairs_of_lengths(monkeypatch):
    monkeypatch.setattr(every_length, "_SECONDS_FOR_PAIRS", 0)


def round_keys(expand_key):
    return expand_key(KEY) if expand_key else KEY


@WITH_AND_WITHOUT_A_SCHEDULE
def test_a_numba_block_function(expand_key):
    answer = (b" ", b"abcdef", b"FEDCBA")
    cb.add_block_cipher("mirror", mirrored, mirrored, known_answer=answer, expand_key=expand_key)
    samples = quick("mirror-cbc", sizes=[100, 70_000])  # A long message has its padding in a second call.
    assert cases(samples, "timer", "operation") == set(itertools.product(NATIVE, OPERATIONS))


@WITH_AND_WITHOUT_A_SCHEDULE
def test_a_numba_stream_function(expand_key):
    answer = (KEY, IV, MESSAGE, masked(MESSAGE, round_keys(expand_key), IV))
    cb.add_stream_cipher("mask", masked, known_answer=answer, expand_key=expand_key)
    samples = quick("mask", sizes=100, keys=[1, 3], operations="encrypt")
    assert cases(samples, "timer", "keys") == {("native", 1), ("native", 3), ("native-setup", 1)}


@WITH_AND_WITHOUT_A_SCHEDULE
def test_numba_functions_with_a_tag(expand_key):
    answer = (KEY, IV, b"header", MESSAGE, seal(MESSAGE, round_keys(expand_key), IV, b"header"))
    cb.add_authenticated_cipher("sealed", seal, unseal, known_answer=answer, expand_key=expand_key)
    samples = quick("sealed", sizes=[100, cb.mix([0, 7, 200])], aad=13)
    assert cases(samples, "timer", "operation") == set(itertools.product(NATIVE, OPERATIONS))
    assert cases(samples.query("timer == 'native'"), "bytes", "aad_bytes") == {(100, 13), (69, 13)}


def test_python_is_left_out_with_the_reason(capsys):
    answer = (KEY, IV, MESSAGE, masked(MESSAGE, as_array(KEY), IV))
    cb.add_stream_cipher("mask", masked, known_answer=answer, expand_key=as_array.py_func)
    cb.add_backend("plain", "mask", masked.py_func, expand_key=lambda key: key[::-1])
    samples = quick("mask", ["own-numba", "plain"], 100, operations="encrypt")
    assert cases(samples, "backend", "timer") == {("own-numba", "native")}
    printed = capsys.readouterr().err
    assert "plain can be called only from Python" in printed
    assert "the key schedule of mask on own-numba is Python" in printed
