"""A user's own ciphers and back ends. PyCryptodome, wrapped as a user's functions, gives the answers."""

import random
import struct
import sys
import threading

import cloudpickle
import numba
import numpy as np
import pytest
from Crypto.Cipher import AES, ARC2, Salsa20
from Crypto.Util.Padding import pad
from support import expected, random_secrets

import cipherbench as cb
from cipherbench.measure.cases.selection import select_cases
from cipherbench.measure.own import notices
from cipherbench.sizes import MiB

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's functions are.

MODES = ("ecb", "cbc", "cfb", "ofb", "ctr")
RC2_ANSWER = ("88bca90e90875a7f0f79c384627bafb2", "00" * 8, "2269552ab0f85ca6")  # RFC 2268, section 5.
TEA_ANSWER = (bytes(16), bytes(8), "41ea3a0a 94baa940")
MASK = 0xFFFFFFFF


def quick(*args, **options):
    return cb.benchmark(*args, **{"repeats": 1, "progress": False, "operations": "encrypt"} | options)


def rc2(key, mode="ecb", iv=None):
    options = {"ecb": {}, "cfb": {"iv": iv, "segment_size": 64}, "ctr": {"nonce": b"", "initial_value": iv}}
    mode_number = getattr(ARC2, f"MODE_{mode.upper()}")
    return ARC2.new(key, mode_number, effective_keylen=128, **options.get(mode, {"iv": iv}))


def forward(block, cipher):
    return cipher.encrypt(block)


def backward(block, cipher):
    return cipher.decrypt(block)


def add_rc2(name="rc2", encrypt=forward, decrypt=backward, **options):
    cb.add_block_cipher(name, encrypt, decrypt, **{"known_answer": RC2_ANSWER, "expand_key": rc2} | options)


def salsa(data, key, iv):
    return Salsa20.new(key, iv).encrypt(data)


def add_salsa():
    answer = ("80" + "00" * 15, bytes(8), bytes(8), "4dfa5e481da23ea0")  # eSTREAM, set 1, vector 0.
    cb.add_stream_cipher("salsa20", salsa, known_answer=answer)


def tea_encrypt(block, key):
    (left, right), total = block, 0
    for _ in range(32):
        total = total + 0x9E3779B9 & MASK
        left = left + ((right << 4) + key[0] ^ right + total ^ (right >> 5) + key[1]) & MASK
        right = right + ((left << 4) + key[2] ^ left + total ^ (left >> 5) + key[3]) & MASK
    return left, right


def tea_decrypt(block, key):
    (left, right), total = block, 0xC6EF3720
    for _ in range(32):
        right = right - ((left << 4) + key[2] ^ left + total ^ (left >> 5) + key[3]) & MASK
        left = left - ((right << 4) + key[0] ^ right + total ^ (right >> 5) + key[1]) & MASK
        total = total - 0x9E3779B9 & MASK
    return left, right


def tea_words(key):
    return struct.unpack(">4I", key)


@pytest.mark.parametrize("mode", MODES)
def test_a_block_function_gets_the_standard_modes(mode):
    add_rc2()
    rng = random.Random(mode)
    for length in (0, 1, 7, 8, 9, 100, 4099):
        key, message = rng.randbytes(16), rng.randbytes(length)
        iv = None if mode == "ecb" else b"\xff" * 7 + rng.randbytes(1)  # A counter that wraps.
        cipher = cb.Cipher(f"RC2-{mode}", key)
        ciphertext = cipher.encrypt(message, iv=iv)
        assert ciphertext == rc2(key, mode, iv).encrypt(pad(message, 8) if mode in MODES[:2] else message)
        buffer = bytearray(ciphertext)
        assert cipher.decrypt(buffer, iv=iv, out=buffer) == message


def test_numba_functions_agree_with_the_same_in_python():
    options = {"expand_key": tea_words, "words": ">2I"}
    cb.add_block_cipher("tea", tea_encrypt, tea_decrypt, known_answer=TEA_ANSWER, **options)
    cb.add_backend("jitted", "tea", numba.njit(tea_encrypt), numba.njit(tea_decrypt), **options)
    rng = random.Random(0)
    key, message, iv = rng.randbytes(16), rng.randbytes(1001), b"\xff" * 7 + b"\xf0"
    for name in ("tea-cbc", "tea-ctr"):
        jitted = cb.Cipher(name, key, backend="jitted")
        assert jitted.encrypt(message, iv=iv) == cb.Cipher(name, key).encrypt(message, iv=iv)
    long = rng.randbytes(MiB + 3)
    shared = cb.Cipher("tea-ctr", key, backend="jitted", threads=2)
    assert shared.encrypt(long, iv=iv) == jitted.encrypt(long, iv=iv)


def test_a_numba_function_on_bytes():
    @numba.njit
    def mirrored(block, key):
        result = np.empty_like(block)
        for at in range(len(block)):
            result[at] = block[len(block) - 1 - at] ^ key[0]
        return result

    cb.add_block_cipher("mirror", mirrored, mirrored, known_answer=(b" ", b"abcdef", b"FEDCBA"))
    cipher = cb.Cipher("mirror-ecb", b"\1", padding=None)
    assert (cipher.backend, cipher.encrypt(b"012345abcdef")) == ("own-numba", b"452301gdebc`")


@pytest.mark.parametrize(
    "name", ["aes-128-cbc", "aes-128-cfb", "aes-128-ofb", "aes-128-ctr", "chacha20", "rc4"]
)
def test_a_back_end_of_whole_messages(name):
    def encrypt(data, key, iv):
        return expected(name, [key], [iv], data, padding=None)

    def decrypt(data, key, iv):
        return cb.Cipher(name, key, padding=None).decrypt(data, iv=iv)

    cb.add_backend("mine", name, encrypt, decrypt if name.endswith(("cbc", "cfb")) else None)
    rng = random.Random(name)
    for length in (0, 5, 16, 5003):
        (keys, ivs), message = random_secrets(name, rng), rng.randbytes(length)
        cipher = cb.Cipher(name, keys, backend="mine")
        assert cipher.encrypt(message, iv=ivs) == expected(name, keys, ivs, message)
        assert cipher.decrypt(expected(name, keys, ivs, message), iv=ivs) == message
    assert cb.Cipher(name, keys).backend != "mine"


def test_it_is_timed_and_ranked_like_any_other_and_never_recommended(capsys):
    add_rc2("=<script>$x^2$")
    add_salsa()
    cb.add_backend("mine", "aes-128", forward, backward, expand_key=lambda key: AES.new(key, AES.MODE_ECB))
    names = ["=<script>$x^2$-ctr", "salsa20", "aes-128-ctr"]
    samples = quick(names, ["own-python", "mine", "openssl"], 100, timers=["cipher", "setup", "file"])
    assert set(cb.rank(samples)[["cipher", "backend", "safety", "recommended"]].itertuples(False, None)) == {
        (names[0], "own-python", "unvetted", False),
        ("salsa20", "own-python", "unvetted", False),
        ("aes-128-ctr", "mine", "unvetted", False),
        ("aes-128-ctr", "openssl", "safe", False),
    }
    printed = "".join(capsys.readouterr())
    assert printed.count("Nothing independent implements salsa20, so it is checked only against its") == 1
    assert printed.count("aes-128 on mine is checked against openssl") == 1
    assert "takes a message of salsa20 whole" in printed
    assert set(quick("salsa20", sizes=10)["backend"]) == {"own-python"}
    assert "Left out" not in capsys.readouterr().err


def test_memory_is_read_in_a_process_that_never_saw_the_functions():
    add_salsa()
    [peak] = cb.summarize(quick("salsa20", sizes=20 * MiB, memory=True))["peak_mib"]
    assert 18 < peak < 45  # The library allocates its result, and then copies it.


def test_a_case_takes_the_functions_along():
    add_rc2()
    cb.add_backend("second", "rc2", forward, backward, expand_key=rc2)
    assert list(quick("rc2-cbc", "second", 50, processes=2)["backend"]) == ["second"] * 2


def test_functions_that_cannot_travel_are_named():
    lock = threading.Lock()
    add_rc2(encrypt=lambda block, cipher: lock and cipher.encrypt(block))
    assert len(quick("rc2-ctr", sizes=8)) == 1
    with pytest.raises(ValueError, match=r"rc2 on own-python cannot be sent.*lock"):
        quick("rc2-ctr", sizes=8, memory=True)


def test_edited_functions_do_not_resume_the_old_ones_run():
    def digest():
        return select_cases("rc2-ctr")[0].code()

    add_rc2()
    before = digest()
    assert digest() == before
    add_rc2()
    assert digest() != before


def flipped(function, when=lambda block: True):
    def wrong(block, cipher):
        result = bytearray(function(block, cipher))
        result[3] ^= when(block)
        return result

    return wrong


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encrypt": flipped(forward)}, "known answer of rc2: byte 3 is 0x2b, not 0x2a"),
        ({"decrypt": flipped(backward)}, "decrypting: byte 3 is 0x01, not 0x00"),
        ({"encrypt": flipped(forward, any)}, "does not decrypt back"),
        ({"encrypt": lambda block, cipher: block[:4]}, "must return 8 bytes; got 4 bytes"),
        ({"encrypt": lambda block, cipher: None}, "type NoneType"),
        ({"encrypt": lambda block, cipher: (1 << 32, 0), "words": ">2I"}, "4294967296"),
    ],
)
def test_a_wrong_cipher_is_refused_and_its_old_self_is_gone(options, message):
    add_rc2()
    with pytest.raises(cb.VerificationError, match=message):
        add_rc2(**options)
    assert "rc2-ecb" not in cb.ciphers()
    assert "own-python" not in cb.backends()


def test_a_back_end_that_is_wrong_only_late_in_a_message_gives_no_row():
    def encrypt(data, key, iv):
        result = bytearray(expected("aes-128-ctr", [key], [iv], data))
        result[300_000:300_001] = bytes(each ^ 1 for each in result[300_000:300_001])
        return result

    cb.add_backend("mine", "aes-128-ctr", encrypt)
    with pytest.raises(cb.VerificationError, match=r"disagrees with openssl.*byte 300,000"):
        quick("aes-128-ctr", "mine", "300 KiB")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: add_rc2("AES"), "one of the package's ciphers.*add_backend"),
        (lambda: add_rc2("a+b"), "without '\\+'"),
        (lambda: add_rc2(known_answer=("00", "zz", "00")), "its plaintext is 'zz'"),
        (lambda: add_rc2(known_answer=("00", "0000", "00")), "1, 2 and 1 bytes"),
        (lambda: add_rc2(words=">4I"), "16 bytes, but a block has 8"),
        (lambda: add_rc2(words="2I"), "byte order"),
        (lambda: add_rc2(decrypt=None), "decrypt must be a function"),
        (lambda: cb.add_backend("OpenSSL", "rc4", salsa), "another name"),
        (lambda: cb.add_backend("mine", "aes-128-cbc", salsa), "needs a decrypt"),
        (lambda: cb.add_backend("mine", "aes-128-gcm", salsa, salsa, words=">2I"), "no words"),
        (lambda: cb.add_backend("mine", "rc4+rc4", salsa), "one cipher"),
        (lambda: cb.add_backend("mine", "seed-cbc", salsa, salsa), "needs a known_answer"),
        (lambda: cb.remove_own("rc2"), "No cipher or back end 'rc2'"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_removing_a_cipher_removes_its_other_back_ends():
    add_rc2()
    add_salsa()
    cb.add_backend("second", "rc2", forward, backward, expand_key=rc2)
    cb.remove_own("rc2")
    assert cb.ciphers("own-python") == ["salsa20"]
    with pytest.raises(ValueError, match="Unknown back end 'second'"):
        cb.ciphers("second")


def test_a_run_that_would_seem_to_hang_is_announced(monkeypatch, capsys):
    add_rc2()
    monkeypatch.setattr(notices, "_LONG_RUN_SECONDS", 0)
    quick("rc2-ctr", sizes=100)
    assert "minutes on these inputs" in capsys.readouterr().err


def test_a_cipher_of_a_library_needs_only_its_whole_message_functions():
    key, iv, message = bytes(range(16)), bytes(range(8)), bytes(range(100))
    answer = (RC2_ANSWER[0], bytes(8), *RC2_ANSWER[1:])  # Under an IV of zeros, CBC starts as ECB does.
    cb.add_backend(
        "wrapped",
        "rc2-cbc",
        lambda data, key, iv: rc2(key, "cbc", iv).encrypt(data),
        lambda data, key, iv: rc2(key, "cbc", iv).decrypt(data),
        known_answer=answer,
    )
    cb.add_backend(
        "wrapped",
        "rc2-cfb",
        lambda data, key, iv: rc2(key, "cfb", iv).encrypt(data),
        lambda data, key, iv: rc2(key, "cfb", iv).decrypt(data),
        known_answer=answer,
    )
    assert cb.Cipher("rc2-cbc", key).encrypt(message, iv=iv) == rc2(key, "cbc", iv).encrypt(pad(message, 8))
    assert cb.Cipher("rc2-cfb", key).encrypt(message, iv=iv) == rc2(key, "cfb", iv).encrypt(message)
    cascade = cb.Cipher("rc2-cfb+rc2-cbc", [key, key])
    assert cascade.decrypt(cascade.encrypt(message, iv=[iv, iv]), iv=[iv, iv]) == message
    samples = quick(["rc2-cbc", "rc2-cfb"], sizes=5000, timers=["cipher", "file"], operations="decrypt")
    assert len(samples) == 3


@pytest.mark.parametrize("name", ["sm4", "camellia-128"])
def test_a_cipher_may_take_one_of_the_newer_names_until_it_is_removed(name):
    key, ours = bytes.fromhex(RC2_ANSWER[0]), cb.Cipher(f"{name}-ecb", bytes(16)).encrypt(b"x")
    add_rc2(name)
    assert cb.Cipher(f"{name}-ecb", key).encrypt(b"x") == rc2(key).encrypt(pad(b"x", 8))
    assert set(cb.rank(quick(f"{name}-cbc", sizes=8))["safety"]) == {"unvetted"}
    cb.remove_own()
    assert cb.Cipher(f"{name}-ecb", bytes(16)).encrypt(b"x") == ours
