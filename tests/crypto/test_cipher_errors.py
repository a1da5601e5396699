"""A mistake gets an error that says what was given and what is allowed."""

import random

import numpy as np
import pytest
from cryptography.hazmat.primitives import ciphers
from support import (
    CPU_BACKENDS,
    expected,
    offered,
    pycryptodome_has_the_last_block,
    random_secrets,
    run_python,
)

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.errors import LengthError

KEY, IV = bytes(range(16)), bytes(16)


def aes(mode="ecb", **options):
    return cb.Cipher(f"aes-128-{mode}", KEY, **options)


def cascade():
    return cb.Cipher("des-ecb+aes-128-ctr", [bytes(8), KEY])


MISTAKES = [
    (lambda: cb.Cipher("aes-128-ebc", KEY), r"'aes-128-ebc'.*Did you mean 'aes-128-cbc'.*des-ctr"),
    (lambda: cb.Cipher("des-ecb+", KEY), r"'' in 'des-ecb\+'"),
    (lambda: cb.Cipher(None, KEY), r"string.*None"),
    (lambda: cb.Cipher("aes-256-ecb", KEY), r"must be 32 bytes; got 16 bytes"),
    (lambda: cb.Cipher("aes-128-ecb", "0123456789abcdef"), r"16 bytes; got a value of type str"),
    (lambda: cb.Cipher("aes-128-ecb", 16), r"16 bytes; got a value of type int"),
    (lambda: cb.Cipher("des-ecb+aes-128-ecb", KEY), r"list of 2 keys.*got 1"),
    (lambda: cb.Cipher("des-ecb+aes-128-ecb", [KEY, KEY]), r"des-ecb must be 8 bytes; got 16"),
    (lambda: cb.Cipher("des-ecb", bytes(8), backend="openssl"), r"not offer des-ecb.*pycryptodome"),
    (lambda: aes(backend="gpu"), r"'gpu'.*numba-cuda"),
    (lambda: cb.ciphers("gpu"), r"'gpu'.*numba-cuda"),
    (lambda: aes(threads=0), r"1 or more; got 0"),
    (lambda: aes(threads=1.5), r"whole number.*1\.5"),
    (lambda: aes(padding="zero"), r"'pkcs7' or None; got 'zero'"),
    (lambda: aes().prepare("sign"), r"'sign'.*encrypt, decrypt"),
    (lambda: aes("ctr").encrypt(b"x"), r"IV.*16 bytes; got none"),
    (lambda: aes("ctr").encrypt(b"x", iv=bytes(12)), r"16 bytes; got 12"),
    (lambda: aes().encrypt(b"x", iv=IV), r"takes no IV.*got 16 bytes"),
    (lambda: aes().encrypt(b"x", aad=b""), r"aad must be None"),
    (lambda: cascade().encrypt(b"x", iv=IV), r"list of 2 IVs"),
    (lambda: cascade().encrypt(b"x", iv=[IV, IV]), r"des-ecb takes no IV"),
    (lambda: aes(padding=None).encrypt(bytes(17)), r"multiple of 16 bytes; got 17"),
    (lambda: aes().decrypt(bytes(17)), r"multiple of 16 bytes; got 17"),
    (lambda: aes().decrypt(b""), r"one or more blocks.*got 0"),
    (lambda: aes().encrypt(bytes(16), out=bytearray(31)), r"32 bytes.*room for 31"),
    (lambda: aes().encrypt(b"x", out=bytes(16)), r"writable.*read-only bytes"),
    (lambda: aes("ctr").encrypt(b"xy", iv=IV, out=bytearray(1)), r"the 2 bytes.*room for 1"),
    (lambda: aes("ctr").encrypt(b"x", iv=IV, out=np.zeros(4)[::2]), r"out must be contiguous"),
    (lambda: aes("ctr").encrypt(b"x", iv=[IV, IV]), r"takes one IV; got 2"),
    (lambda: aes().decrypt(aes().encrypt(bytes(9)), out=bytearray(8)), r"the 9 bytes.*room for 8"),
    (lambda: aes().encrypt(np.zeros(64, np.uint8)[::2]), r"data must be contiguous"),
    (lambda: cb.Cipher("blowfish-ecb", bytes(57)), r"4 to 56 bytes; got 57"),
    (lambda: cb.Cipher("rc4-192", KEY), r"rc4-192 must be 24 bytes; got 16"),
    (lambda: cb.Cipher("rc6-100-ctr", KEY), r"8 to 2040 bits.*'rc6-100-ctr'"),
    (lambda: cb.Cipher("des-64-ecb", KEY), r"Unknown cipher 'des-64-ecb'"),
    (lambda: cb.Cipher("rc6-gcm", KEY), r"Unknown cipher 'rc6-gcm'"),
    (lambda: cb.Cipher("rc6-cfb+aes-128-gcm", [KEY, KEY]), r"No one back end"),
    (lambda: cb.Cipher("rc4", b"key", backend="openssl"), r"3 bytes.*5, 7, 8.*pycryptodome, numba-scalar"),
    (lambda: cb.Cipher("des-ede-cbc", bytes(16), backend="pycryptodome"), r"to DES.*openssl, numba-scalar"),
    (lambda: aes("ofb", backend="numba-simd"), r"not offer aes-128-ofb.*numba-scalar"),
    (lambda: aes("xts"), r"must be 32 bytes; got 16"),
    (lambda: cb.Cipher("aes-128-xts", KEY * 2), r"halves of a key.*must differ"),
    (lambda: cb.Cipher("aes-128-xts", KEY + IV).encrypt(bytes(15), iv=IV), r"at least 16 bytes; got 15"),
    (lambda: aes("ocb").encrypt(b"x", iv=bytes(12), out=bytearray(16)), r"the 17 bytes.*room for 16"),
    (lambda: aes("ocb").decrypt(b"x", iv=bytes(12)), r"tag of 16 bytes; got 1 bytes"),
    (lambda: aes("gcm").encrypt(b"x", iv=IV), r"must be 12 bytes; got 16"),
    (lambda: aes("gcm").decrypt(bytes(15), iv=bytes(12)), r"tag of 16 bytes; got 15"),
    (lambda: aes("cbc", padding=None).decrypt(bytes(17), iv=IV), r"multiple of 16 bytes; got 17"),
    (lambda: aes("cbc").decrypt(bytes(64), iv=IV, out=bytearray(9)), r"48 or more bytes.*room for 9"),
    (lambda: cb.Cipher("rc4", KEY).encrypt(b"x", iv=IV), r"rc4 takes no IV"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_a_wrong_length_carries_the_rule_that_it_breaks():
    with pytest.raises(LengthError) as caught:
        cb.Cipher("aes-128-xts", KEY + IV).encrypt(bytes(15), iv=IV)
    assert caught.value.rule == "a message of aes-128-xts has at least 16 bytes"
    with pytest.raises(LengthError) as caught:
        aes(padding=None).encrypt_many([bytes(17)])
    assert caught.value.rule == "aes-128-ecb with padding=None needs a multiple of 16 bytes"


def test_a_refusal_has_a_type_for_its_cause():
    des, rc4 = cipher_names.parse("des-ecb"), cipher_names.parse("rc4")
    assert registry.refusal("openssl", des, [bytes(8)]) == registry.NotOffered("openssl", "des-ecb")
    assert isinstance(registry.refusal("openssl", rc4, [b"key"]), registry.KeyRefused)
    assert registry.refusal("pycryptodome", rc4, [b"key"]) is None


def test_text_is_not_data():
    with pytest.raises(TypeError, match=r"must be bytes.*got str"):
        aes().encrypt("text")


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("ending", [b"\x00", b"\x11" * 17, b"\x01\x02", b"\x02\x03\x03"])
@pytest.mark.parametrize("size", [96, 9600, 160_000])
def test_bad_padding_is_refused_and_the_ciphertext_stays(backend, ending, size):
    ciphertext = expected("aes-128-ecb", [KEY], [None], ending.rjust(size, b"a"), padding=None)
    buffer = bytearray(ciphertext)
    with pytest.raises(cb.DecryptionError, match="padding"):
        aes(backend=backend).decrypt(buffer, out=buffer)
    assert buffer == ciphertext


def test_a_cascade_whose_inner_ciphertext_is_not_whole_blocks():
    ciphertext = expected("aes-128-ecb", [KEY], [None], bytes(43))
    with pytest.raises(cb.DecryptionError, match=r"des-ecb.*got 43 bytes"):
        cb.Cipher("des-ecb+aes-128-ecb", [bytes(8), KEY]).decrypt(ciphertext)


@pytest.mark.skipif("numba-cuda" in cb.backends(), reason="this machine has a GPU")
def test_no_gpu_is_an_error_and_not_a_cpu_result():
    with pytest.raises(cb.BackendUnavailable, match="numba-cuda"):
        aes(backend="numba-cuda")


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_chacha20_uses_its_last_block_and_refuses_to_wrap(backend):
    cipher, iv = cb.Cipher("chacha20", KEY * 2, backend=backend), b"\xfe\xff\xff\xff" + bytes(12)
    keystream = ciphers.Cipher(ciphers.algorithms.ChaCha20(KEY * 2, iv), None).encryptor().update(bytes(128))
    if backend == "pycryptodome" and not pycryptodome_has_the_last_block():
        with pytest.raises(ValueError, match="stops before the last block"):
            cipher.encrypt(bytes(128), iv=iv)
    else:
        assert cipher.encrypt(bytes(128), iv=iv) == keystream
    for run in (cipher.encrypt, cipher.decrypt):
        with pytest.raises(ValueError, match=r"would wrap.*128 bytes; got 129"):
            run(bytes(129), iv=iv)


AUTHENTICATED = [
    "aes-128-gcm",
    "aes-128-gcm-siv",
    "aes-128-ocb",
    "aes-128-ccm",
    "chacha20-poly1305",
    "aegis-256",
]


@pytest.mark.parametrize(
    ("name", "backend"),
    offered([*AUTHENTICATED, "aes-128-gcm+aes-128-cbc", "chacha20+aes-128-gcm", "aes-128-ocb+aes-128-ctr"]),
)
@pytest.mark.parametrize("words", [200, 30_000])
@pytest.mark.parametrize("changed", [0, 500, -1, "aad"])
def test_tampering_releases_no_plaintext_and_loses_no_ciphertext(name, backend, changed, words):
    keys, ivs = random_secrets(name, random.Random(0))
    received = bytearray(expected(name, keys, ivs, b"secret" * words, aad=b"header"))
    if changed != "aad":
        received[changed] ^= 1
    cipher, in_place, apart = (
        cb.Cipher(name, keys, backend=backend),
        received.copy(),
        bytearray(len(received)),
    )
    for data, out in [(received, None), (received, apart), (in_place, in_place)]:
        with pytest.raises(cb.DecryptionError):
            cipher.decrypt(data, iv=ivs, aad=b"Header" if changed == "aad" else b"header", out=out)
    assert in_place == received
    assert b"secret" not in apart


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-cbc"]))
@pytest.mark.parametrize("size", [96, 9600, 960_000])
def test_bad_cbc_padding_loses_nothing(name, backend, size):
    ciphertext = expected(name, [KEY], [IV], b"secret" * (size // 6), padding=None)
    in_place, apart = bytearray(ciphertext), bytearray(size)
    for data, out in [(ciphertext, None), (ciphertext, apart), (in_place, in_place)]:
        with pytest.raises(cb.DecryptionError, match="padding"):
            aes("cbc", backend=backend).decrypt(data, iv=IV, out=out)
    assert in_place == ciphertext
    assert b"secret" not in apart


@pytest.mark.parametrize(("name", "backend"), offered(["aes-128-xts", "aes-128-ccm"]))
def test_the_longest_message_that_a_standard_allows(name, backend):
    keys, ivs = random_secrets(name, random.Random(0))
    cipher, longest = cb.Cipher(name, keys, backend=backend), bytes(2**24 - ("ccm" in name))
    ciphertext = cipher.encrypt(longest, iv=ivs)
    assert ciphertext == expected(name, keys, ivs, longest)
    assert cipher.decrypt(ciphertext, iv=ivs) == longest
    for run, message in [(cipher.encrypt, longest), (cipher.decrypt, ciphertext)]:
        with pytest.raises(ValueError, match=f"at most {len(longest):,} bytes"):
            run(message + b"x", iv=ivs)


def test_a_cycle_that_holds_a_callers_view_can_be_collected():
    """As the frames of a kept error do."""
    code = """
import gc
from cipherbench.crypto.buffers import byte_view

view = memoryview(bytearray(100))[4:]
cycle = [view, byte_view(view, "data")]
cycle.append(cycle)
del view, cycle
gc.collect()
print("collected")
"""
    assert run_python(code).stdout == "collected\n"
