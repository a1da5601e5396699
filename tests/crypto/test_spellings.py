"""Cipher names as other tools spell them, and the suggestions for a name that is mistyped."""

import operator
import re

import pytest

import cipherbench as cb
from cipherbench.crypto import cipher_names

SPELLINGS = {
    "aes-256-gcm": [
        "AES-256-GCM",
        "aes256-gcm@openssh.com",
        "A256GCM",
        "id-aes256-GCM",
        "AES_256/GCM/NoPadding",
    ],
    "aes-128-ctr": ["aes128-ctr", "EVP_aes_128_ctr", "AES 128 CTR", "aes-ctr-128"],
    "aes-192-cfb": ["aes-192-cfb128"],
    "des-ede3-cbc": ["3des-cbc", "DESede/CBC/PKCS5Padding", "TripleDES-CBC", "DES3.MODE_CBC"],
    "blowfish-ctr": ["bf-ctr", "Blowfish/CTR/NoPadding"],
    "rc4": ["arc4", "ARCFOUR"],
    "rc4-40": ["RC4-40", "arc4-40"],
    "chacha20-poly1305": ["ChaCha20-Poly1305", "EVP_chacha20_poly1305", "ChaCha20-Poly1305/None/NoPadding"],
    "aes-256-ocb": ["AES-256-OCB", "aes256ocb", "AES_256/OCB/NoPadding"],
    "aes-128-ccm": ["id-aes128-CCM"],
    "aes-128-gcm-siv": ["AES-128-GCM-SIV", "AES_128/GCM-SIV/NoPadding"],
    "aes-256-xts": ["EVP_aes_256_xts"],
    "aegis-128l": ["AEGIS128L"],
    "aegis-128x4": ["AEGIS128X4", "AEGIS-128X4"],
    "ascon-aead128": ["Ascon-AEAD128"],
    "camellia-192-cfb": ["CAMELLIA-192-CFB", "EVP_camellia_192_cfb128"],
    "sm4-ctr": ["SM4-CTR"],
    "chacha20": ["ChaCha20", "chacha-20"],
    "des-ede3-ecb+aes-128-ctr": ["3DES-ECB + aes128-ctr"],
}


@pytest.mark.parametrize("ours", SPELLINGS)
def test_names_as_other_tools_spell_them(ours):
    assert {cipher_names.join(cipher_names.parse(each)) for each in SPELLINGS[ours]} == {ours}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aes-265-gcm", "Did you mean 'aes-256-gcm'"),
        ("chacha", "Did you mean 'chacha20'"),
        ("3des-cbd", "Did you mean 'des-ede3-cbc'"),
        ("blowfsh-ctr", "Did you mean 'blowfish-ctr'"),
        ("AES-256", "names no mode.*'aes-256-gcm' or 'aes-256-ctr'"),
        ("AES/GCM/NoPadding", "key's length.*'aes-128-gcm' or 'aes-192-gcm' or 'aes-256-gcm'"),
        ("DES.MODE_CFB", "8 bits"),
        ("DES/CBC/NoPadding", "padding=None"),
        # Other ciphers than ours, which must not be timed under these names.
        ("aes-128-cfb8", "Unknown cipher"),
        ("chacha20-poly1305@openssh.com", "OpenSSH's own construction"),
        ("ascon-128", "Unknown cipher"),
        ("aes-xts-256", "key's length.*'aes-128-xts' or 'aes-256-xts'"),
        ("camellia128", "names no mode.*'camellia-128-cbc'"),
        ("arcfour128", "discards"),
    ],
)
def test_a_near_miss_gets_a_suggestion_and_no_guess(name, message):
    with pytest.raises(ValueError, match=message):
        cipher_names.parse(name)


def suggested(name):
    with pytest.raises(ValueError) as refusal:
        cb.Cipher(name, bytes(16))
    hint = re.search(r"Did you mean (.*?)\?", str(refusal.value))
    return re.findall("'(.*?)'", hint[1]) if hint else []


@pytest.mark.parametrize(
    "name",
    [
        *("rc6-ocb", "aes-192-xts", "aes-256-eax", "aes-256-siv", "aes-256-cwc", "aes-256-ecv"),
        *("aes-256-cbc-hmac-sha256", "A256CBC-HS512", "blowfish-eax"),
        *("chacha20-poly1305@openssh.com", "xchacha20", "chacha20+poly1305"),
        *("aes-64", "aes-512-gcm", "aes-384-ctr", "aes-228-gcm", "aes-257-gcm"),
        *("twofish-ctr", "threefish-cbc", "idea-cbc", "ees-cbc", "aes-ede3-cbc", "rc5", "rc", "arcfour256"),
    ],
)
def test_nothing_is_suggested_where_all_that_looks_alike_is_weaker(name):
    assert suggested(name) == []


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("aes-256-obc", "aes-256-ocb"),
        ("aes-256-ecm", "aes-256-gcm"),  # As near to ECB.
        ("aes-182-gcm", "aes-192-gcm"),  # As near to 128.
        ("desx-cbc", "des-ede3-cbc"),  # As near to DES.
        ("AES_256/GMC/NoPadding", "aes-256-gcm"),
        ("rc6-2040-ctt", "rc6-2040-ctr"),
        ("aes-256-gcm+des-ebc", "aes-256-gcm+des-cbc"),
    ],
)
def test_the_strongest_reading_of_a_slip_is_suggested(name, meant):
    assert suggested(name) == [meant]


@pytest.mark.parametrize("name", ["aes-256-gcm", "aes-192-cbc", "aes-256-cfb", "rc6-ofb"])
def test_no_slip_leads_to_a_weaker_cipher(name):
    def strength(cipher):
        bits = re.search("[0-9]{3}", cipher)
        return "gcm" in cipher, not re.search("ecb|des|rc4|blowfish", cipher), int(bits[0]) if bits else 256

    places = [at for at, letter in enumerate(name) if letter != "-"]
    slips = {name[:at] + new + name[at + 1 :] for at in places for new in ("", *"bcde1248")}
    hints = [(slip, hint) for slip in slips - set(cb.ciphers()) for hint in suggested(slip)]
    assert len(hints) > 20
    assert [each for each in hints if any(map(operator.lt, strength(each[1]), strength(name)))] == []


@pytest.mark.parametrize("name", ["aes", "AES-128", "rc6", "3des"])
def test_ecb_is_not_among_the_choices_of_a_mode(name):
    assert (choices := suggested(name)) and not any("ecb" in each for each in choices)
