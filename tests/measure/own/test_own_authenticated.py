"""A user's ciphers with a tag, as Python functions and as C libraries."""

import hashlib
import random
import shutil
import sys
from pathlib import Path

import cloudpickle
import pytest
from c_libraries import IETF, SODIUM, build, needs_compiler, needs_sodium
from Crypto.Cipher import AES
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import expected

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.measure.own import installed

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As a notebook's functions are.

# The second example in the paper on EAX.
EAX_ANSWER = (
    "91945D3F4DCBEE0BF45EF52255F095A4",
    "BECAF043B0A23D843194BA972C66DEBD",
    "FA3BFD4806EB53FA",
    "F7FB",
    "19DD5C4C9331049D0BDAB0277408F67967E5",
)


def quick(*args, **options):
    return cb.benchmark(*args, **{"repeats": 1, "progress": False} | options)


def eax(key, iv, aad):
    return AES.new(key, AES.MODE_EAX, iv).update(aad)


def seal(data, key, iv, aad):
    return b"".join(eax(key, iv, aad).encrypt_and_digest(data))


def unseal(data, key, iv, aad):
    return eax(key, iv, aad).decrypt_and_verify(data[:-16], data[-16:])


def check_like(name, backend, reference, key_size, iv_size):
    rng = random.Random(name)
    key, iv = rng.randbytes(key_size), rng.randbytes(iv_size)
    cipher = cb.Cipher(name, key, backend=backend)
    for size, aad in [(0, None), (1, b"header"), (4096, bytearray(b"x")), (70_001, b"")]:
        message = rng.randbytes(size)
        sealed = reference(message, key, iv, bytes(aad or b""))
        assert cipher.encrypt(message, iv=iv, aad=aad) == sealed
        assert cipher.encrypt_many([message] * 2, ivs=[iv] * 2, aads=[aad] * 2) == [sealed] * 2
        assert cipher.decrypt(sealed, iv=iv, aad=aad) == message
        buffer, apart = bytearray(sealed), bytearray(size)
        for out in (None, apart, buffer):
            with pytest.raises(cb.DecryptionError):
                cipher.decrypt(buffer, iv=iv, aad=b"other", out=out)
        assert (buffer, any(apart)) == (sealed, False)
        assert cipher.decrypt(buffer, iv=iv, aad=aad, out=buffer) == message
        with pytest.raises(cb.DecryptionError) as caught:
            cipher.decrypt_many([sealed] * 2, ivs=[iv] * 2, aads=[aad, b"other"])
        assert caught.value.indices == [1]


def test_a_new_cipher_is_used_and_timed_like_any_other():
    cb.add_authenticated_cipher("eax", seal, unseal, known_answer=EAX_ANSWER)
    check_like("eax", "own-python", seal, 16, 16)
    samples = quick("eax", sizes=[1, 3000], timers=["cipher", "call", "setup"])
    assert len(samples) == 12
    assert set(cb.rank(samples)[["safety", "authenticated", "recommended"]].itertuples(False, None)) == {
        ("unvetted", True, False)
    }


def test_a_back_end_of_gcm():
    cb.add_backend(
        "mine",
        "aes-256-gcm",
        lambda data, gcm, iv, aad: gcm.encrypt(iv, data, aad),
        lambda data, gcm, iv, aad: gcm.decrypt(iv, data, aad),
        expand_key=AESGCM,
    )
    check_like(
        "aes-256-gcm", "mine", lambda m, k, iv, aad: expected("aes-256-gcm", [k], [iv], m, aad=aad), 32, 12
    )
    assert len(quick("aes-256-gcm", "mine", 1000, timers=["cipher", "file"])) == 2


def half_a_tag(data, key, iv, aad):
    plaintext = eax(key, iv, aad).decrypt(data[:-16])
    if seal(plaintext, key, iv, aad)[:-8] != data[:-8]:
        raise ValueError
    return plaintext


@pytest.mark.parametrize(
    ("encrypt", "decrypt", "message"),
    [
        (seal, lambda data, key, iv, aad: eax(key, iv, aad).decrypt(data[:-16]), "forged.*byte 0 of its IV"),
        (seal, half_a_tag, "forged.*byte 45 of its ciphertext"),
        (
            lambda data, key, iv, aad: seal(data, key, iv, aad[:8]),
            lambda data, key, iv, aad: unseal(data, key, iv, aad[:8]),
            "forged.*byte 8 of its associated data",
        ),
        (lambda *given: seal(*given)[:-1], unseal, "must turn 2 bytes into 18; got 17"),
        (seal, lambda *given: None, "must raise"),
        (seal, lambda *given: 1 / 0, "decrypting.*ZeroDivisionError"),
    ],
)
def test_what_does_not_authenticate_is_refused(encrypt, decrypt, message):
    with pytest.raises(cb.VerificationError, match=message):
        cb.add_authenticated_cipher("eax", encrypt, decrypt, known_answer=EAX_ANSWER)
    assert "eax" not in cb.ciphers()


def test_one_that_checks_only_short_messages_is_not_timed():
    def lazy(data, key, iv, aad):
        return unseal(data, key, iv, aad) if len(data) < 5000 else eax(key, iv, aad).decrypt(data[:-16])

    cb.add_authenticated_cipher("eax", seal, lazy, known_answer=EAX_ANSWER)
    with pytest.raises(cb.VerificationError, match="accepts a forged message"):
        quick("eax", sizes=6000)


@needs_sodium
def test_libsodium_offers_one_of_our_ciphers():
    name = "chacha20-poly1305"
    cb.add_library("sodium", name, SODIUM, prefix=IETF)
    check_like(name, "sodium", lambda m, k, iv, aad: expected(name, [k], [iv], m, aad=aad), 32, 12)
    _, _, digest = registry.load("sodium").describe()[name].partition(", SHA-256 ")
    assert digest == hashlib.sha256(Path(installed.IMPLEMENTATIONS[0].encrypt.path).read_bytes()).hexdigest()
    assert len(quick(name, ["sodium", "openssl"], 2000, processes=1)) == 4


@needs_sodium
def test_two_builds_of_a_library_with_a_new_cipher_take_turns(tmp_path):
    from Crypto.Cipher import ChaCha20_Poly1305

    def reference(message, key, iv, aad):
        cipher = ChaCha20_Poly1305.new(key=key, nonce=iv)
        cipher.update(aad)
        return b"".join(cipher.encrypt_and_digest(message))

    answer = (bytes(32), bytes(24), b"aad", b"text", reference(b"text", bytes(32), bytes(24), b"aad"))
    options = {"prefix": "crypto_aead_xchacha20poly1305_ietf", "known_answer": answer}
    cb.add_library("first", "xchacha", SODIUM, **options)
    path = installed.IMPLEMENTATIONS[0].encrypt.path
    cb.add_library("second", "xchacha", shutil.copy(path, tmp_path), **options)
    check_like("xchacha", "second", reference, 32, 24)
    assert set(quick("xchacha", sizes=100)["backend"]) == {"first", "second"}


@needs_sodium
@pytest.mark.parametrize(
    ("cipher", "options", "error", "message"),
    [
        ("chacha20-poly1305", {}, ValueError, r"^\S+ has no function crypto_aead_encrypt\. Is prefix=.*\?$"),
        ("chacha20-poly1305", {"path": "no/such.so"}, ValueError, "cannot be loaded"),
        ("chacha20", {"prefix": IETF}, ValueError, "cipher with a tag"),
        ("aes-256-gcm", {"prefix": IETF}, cb.VerificationError, "fails the known answer"),
        (
            "new",
            {"prefix": IETF, "known_answer": ("00", "", "", "", "00")},
            cb.VerificationError,
            "adds 16 bytes",
        ),
    ],
)
def test_mistakes_with_a_library_are_explained(cipher, options, error, message):
    with pytest.raises(error, match=message):
        cb.add_library("sodium", cipher, **{"path": SODIUM} | options)
    assert "sodium" not in cb.backends()


def add_built(folder, fault=""):
    path = folder / "libbuilt.so"
    build(path, before_encrypting=fault)
    cb.add_library("built", "chacha20-poly1305", path)


@needs_sodium
@needs_compiler
def test_a_crash_while_it_is_added_is_an_error(tmp_path):
    with pytest.raises(cb.VerificationError, match="crashed while it was checked"):
        add_built(tmp_path, "if (mlen) abort()")


@needs_sodium
@needs_compiler
def test_a_library_that_is_built_again_runs_its_new_code(tmp_path):
    def encrypt():
        return cb.Cipher("chacha20-poly1305", bytes(32), backend="built").encrypt(bytes(777), iv=bytes(12))

    add_built(tmp_path)
    assert len(encrypt()) == 793
    add_built(tmp_path, "if (mlen == 777) return 5")
    with pytest.raises(ValueError, match="refused 777 bytes, with status 5"):
        encrypt()
