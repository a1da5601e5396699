"""Known answers: those of the standards, and the outside collection."""

import json

import pytest
from support import expected, offered, outside_data, pycryptodome_has_the_last_block

import cipherbench as cb
from cipherbench.crypto import catalog, cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.verify import rc6_reference


@pytest.mark.parametrize(("name", "backend"), offered(cb.ciphers()))
def test_the_catalogs_known_answer(name, backend):
    answer = catalog.SPECS[name].known_answer
    cipher = cb.Cipher(name, answer.key, backend=backend, padding=None)
    assert cipher.encrypt(answer.plaintext, iv=answer.iv, aad=answer.aad) == answer.ciphertext
    assert cipher.decrypt(answer.ciphertext, iv=answer.iv, aad=answer.aad) == answer.plaintext


def outside_vectors():
    for path in sorted(outside_data("vectors").rglob("*.jsonl")):
        for vector in map(json.loads, path.read_text().splitlines()):
            name, source = vector.pop("cipher"), vector.pop("source")
            yield name, source, {field: bytes.fromhex(value) for field, value in vector.items()}


@pytest.mark.parametrize(
    ("backend", "least"),
    [
        ("pycryptodome", 1719),
        ("openssl", 1211 + 388 - 121),
        ("numba-scalar", 1863),
        ("numba-simd", 1084),
        # These are the counts of builds without SM4 and, for libsodium, of a processor without AES.
        ("libcrypto", 1794),
        ("libsodium", 18),
        ("libgcrypt", 1930),
    ],
)
def test_outside_vectors(backend, least):
    passed, names = 0, cb.ciphers(backend)
    for name, source, vector in outside_vectors():
        # OpenSSL takes only some lengths of RC4 key. The count shows that nothing else was passed over.
        if name in names and not registry.refusal(backend, cipher_names.parse(name), [vector["key"]]):
            cipher = cb.Cipher(name, vector["key"], backend=backend, padding=None)
            options = {"iv": vector.get("iv"), "aad": vector.get("aad")}
            try:
                assert cipher.encrypt(vector["plaintext"], **options) == vector["ciphertext"], (name, source)
                assert cipher.decrypt(vector["ciphertext"], **options) == vector["plaintext"], (name, source)
            except ValueError as refusal:
                assert "stops before the last block" in str(refusal) and not pycryptodome_has_the_last_block()
            passed += 1
    assert passed >= least


@pytest.mark.parametrize("backend", ["pycryptodome", "openssl"])
@pytest.mark.parametrize(
    ("bits", "tag"),
    [
        (128, "67e944d23256c5e0b6c61fa22fdf1ea2"),
        (192, "f673f2c3e7174aae7bae986ca9f29e17"),
        (256, "d90eb8e9c977c88b79dd793d7ffa161c"),
    ],
)
def test_the_long_example_of_ocb(backend, bits, tag):
    """RFC 7253, at the end of appendix A."""
    cipher, made = cb.Cipher(f"aes-{bits}-ocb", (128).to_bytes(bits // 8), backend=backend), b""
    for size in range(128):
        zeros = bytes(size)
        for number, (message, aad) in enumerate([(zeros, zeros), (zeros, b""), (b"", zeros)], 3 * size + 1):
            made += cipher.encrypt(message, iv=number.to_bytes(12), aad=aad)
    assert cipher.encrypt(b"", iv=(385).to_bytes(12), aad=made).hex() == tag


def test_the_plain_python_rc6_has_the_specifications_answer():
    key, _, plaintext, ciphertext, _ = catalog.SPECS["rc6-ecb"].known_answer
    assert rc6_reference.encrypt(rc6_reference.key_schedule(key), plaintext) == ciphertext


def test_the_plain_python_rc6_passes_the_outside_vectors():
    vectors = [vector for name, _, vector in outside_vectors() if name == "rc6-ecb"]
    assert len(vectors) == 378
    for vector in vectors:
        assert expected("rc6-ecb", [vector["key"]], [None], vector["plaintext"], None) == vector["ciphertext"]
