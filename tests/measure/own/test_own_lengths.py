"""A user's code that is wrong at a single short length is refused when it is added."""

import pytest
from Crypto.Cipher import AES, Salsa20
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import cipherbench as cb

KEY, IV = bytes(range(32)), bytes(range(12))


def add_gcm(used_aad=lambda length, aad: aad, name="aes-256-gcm", **options):
    """Both directions have the same fault, so a round trip cannot show it."""
    cb.add_backend(
        "mine",
        name,
        lambda data, gcm, iv, aad: gcm.encrypt(iv, data, used_aad(len(data), aad)),
        lambda data, gcm, iv, aad: gcm.decrypt(iv, data, used_aad(len(data) - 16, aad)),
        expand_key=AESGCM,
        **options,
    )


def spoiled(result, length):
    return result[:-1] + bytes([result[-1] ^ 1]) if len(result) == length else result


def test_every_length_of_message_and_of_associated_data_is_tried():
    seen = set()
    add_gcm(lambda length, aad: seen.add((length, len(aad))) or aad)
    assert {(length, 0) for length in range(301)} <= seen
    assert {(length, aad) for length in (0, 67) for aad in range(41)} <= seen


@pytest.mark.parametrize("wrong", [1, 47, 300])
def test_a_tag_that_is_wrong_at_one_length_of_message(wrong):
    with pytest.raises(cb.VerificationError, match=f"message of {wrong} bytes, .* disagrees with openssl"):
        add_gcm(lambda length, aad: aad + b"x" if length == wrong else aad)
    assert "mine" not in cb.backends()


@pytest.mark.parametrize("wrong", [1, 13, 40])
def test_a_tag_that_is_wrong_at_one_length_of_associated_data(wrong):
    with pytest.raises(cb.VerificationError, match=f"and {wrong} bytes of associated data, .* disagrees"):
        add_gcm(lambda length, aad: aad + b"x" if len(aad) == wrong else aad)


def test_a_new_cipher_that_drops_the_end_of_its_associated_data_at_one_length():
    answer = (KEY, IV, b"aad", b"text", AESGCM(KEY).encrypt(IV, b"text", b"aad"))
    with pytest.raises(cb.VerificationError, match=r"13 bytes of associated data, .* accepts a forged"):
        add_gcm(lambda length, aad: aad[:12] if len(aad) == 13 else aad, "new", known_answer=answer)


def test_a_tag_that_is_not_checked_at_one_length():
    def decrypt(data, key, iv, aad):
        if len(data) == 47 + 16:
            return AES.new(key, AES.MODE_GCM, iv).decrypt(data[:-16])
        return AESGCM(key).decrypt(iv, data, aad)

    with pytest.raises(cb.VerificationError, match=r"47 bytes, .* accepts a forged"):
        cb.add_backend(
            "mine", "aes-256-gcm", lambda data, key, iv, aad: AESGCM(key).encrypt(iv, data, aad), decrypt
        )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda result: spoiled(result, 47), "disagrees with openssl"),
        (lambda result: result[: len(result) + 0 // (len(result) - 47)], "raises ZeroDivisionError"),
    ],
)
def test_a_cipher_without_a_tag(fault, message):
    def encrypt(data, key, iv):
        return fault(AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=iv).encrypt(data))

    with pytest.raises(cb.VerificationError, match=f"47 bytes, .* {message}"):
        cb.add_backend("mine", "aes-128-ctr", encrypt)


def test_decrypting_alone_is_wrong_at_one_length():
    with pytest.raises(cb.VerificationError, match=r"47 bytes, .* does not decrypt back"):
        cb.add_backend(
            "mine",
            "aes-128-cfb",
            lambda data, key, iv: AES.new(key, AES.MODE_CFB, iv, segment_size=128).encrypt(data),
            lambda data, key, iv: spoiled(AES.new(key, AES.MODE_CFB, iv, segment_size=128).decrypt(data), 47),
        )


def test_a_new_stream_cipher_is_its_own_reference_and_then_that_of_other_back_ends():
    def right(data, key, iv):
        return Salsa20.new(key, iv).encrypt(data)

    def wrong(data, key, iv):
        return spoiled(right(data, key, iv), 47)

    answer = ("80" + "00" * 15, bytes(8), bytes(8), "4dfa5e481da23ea0")  # eSTREAM, set 1, vector 0.
    with pytest.raises(cb.VerificationError, match=r"47 bytes, .* another keystream"):
        cb.add_stream_cipher("salsa20", wrong, known_answer=answer)
    cb.add_stream_cipher("salsa20", right, known_answer=answer)
    with pytest.raises(cb.VerificationError, match=r"47 bytes, .* disagrees with own-python"):
        cb.add_backend("second", "salsa20", wrong)


def test_a_cipher_is_not_asked_for_lengths_that_its_standard_forbids():
    def xts(operation):
        return lambda data, key, iv: getattr(cb.Cipher("aes-128-xts", key), operation)(data, iv=iv)

    cb.add_backend("mine", "aes-128-xts", xts("encrypt"), xts("decrypt"))
    assert cb.ciphers("mine") == ["aes-128-xts"]
