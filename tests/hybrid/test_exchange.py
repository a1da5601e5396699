"""The certified RSA exchange, against the openssl command and PyCryptodome."""

import dataclasses
import os
import random
import shutil
import subprocess
import traceback
from datetime import UTC, datetime, timedelta

import pytest
from Crypto.Cipher import AES
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from support import ROOT

from cipherbench.hybrid import certificates, exchange
from cipherbench.hybrid.certificates import CertificateError

NAME = "bank.example"
DATA = b"account,amount\nTEST000000000001,1000.00\n" * 3
NOW, DAY = datetime.now(UTC), timedelta(days=1)
PEM = serialization.Encoding.PEM


@pytest.fixture(scope="module")
def authority():
    return certificates.Authority.new()


@pytest.fixture(scope="module")
def key():
    return certificates.new_private_key()


@pytest.fixture(scope="module")
def asked(key):
    return certificates.signing_request(key, NAME)


@pytest.fixture(scope="module")
def send(authority, asked):
    issued = authority.issue(asked)
    return lambda data=DATA, certificate=issued: exchange.send(data, certificate, NAME, authority.certificate)


def test_any_message_arrives_under_a_key_and_nonce_of_its_own(send, key):
    rng = random.Random(4)
    messages = [rng.randbytes(size) for size in (0, 1, 16, *rng.sample(range(100_000), 10))]
    envelopes = [send(memoryview(message)) for message in messages]
    assert [exchange.receive(envelope, key) for envelope in envelopes] == messages
    assert len({exchange.unwrap_key(key, each.wrapped_key) for each in envelopes}) == len(messages)
    assert len({each.nonce for each in envelopes}) == len(messages)


@pytest.mark.skipif(not shutil.which("openssl"), reason="the openssl command is not on PATH")
def test_openssl_accepts_the_certificate_and_unwraps_the_key(authority, asked, key, send, tmp_path):
    def openssl(*arguments):
        return subprocess.run(["openssl", *arguments], cwd=tmp_path, capture_output=True)

    envelope = send()
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    for name, content in {
        "authority.pem": authority.certificate.public_bytes(PEM),
        "receiver.pem": authority.issue(asked).public_bytes(PEM),
        "key.pem": private,
        "wrapped": envelope.wrapped_key,
    }.items():
        (tmp_path / name).write_bytes(content)

    verify = ["verify", "-x509_strict", "-CAfile", "authority.pem", "-verify_hostname"]
    assert openssl(*verify, NAME, "receiver.pem").stdout.strip() == b"receiver.pem: OK"
    assert openssl(*verify, "shop.example", "receiver.pem").returncode
    options = ["rsa_padding_mode:oaep", "rsa_oaep_md:sha256", "rsa_mgf1_md:sha256"]
    unwrap = ["pkeyutl", "-decrypt", "-inkey", "key.pem", "-in", "wrapped"]
    unwrapped = openssl(*unwrap, *(word for option in options for word in ("-pkeyopt", option))).stdout
    assert len(unwrapped) == 32
    gcm = AES.new(unwrapped, AES.MODE_GCM, nonce=envelope.nonce)
    assert gcm.decrypt_and_verify(envelope.ciphertext, envelope.tag) == DATA


def test_each_bad_certificate_has_its_own_error(authority, asked, key, send):
    other_name = certificates.signing_request(key, "shop.example")
    for certificate, error, message in [
        (authority.issue(asked, NOW - 2 * DAY, DAY), certificates.ExpiredCertificate, "expired on 2"),
        (authority.issue(asked, NOW + DAY), certificates.ExpiredCertificate, "not valid before 2"),
        (certificates.Authority.new().issue(asked), certificates.UntrustedCertificate, "not signed by"),
        (certificates.Authority.new("X").issue(asked), certificates.UntrustedCertificate, "not signed by"),
        (authority.issue(other_name), certificates.WrongName, "for shop.example, not for bank.example"),
        (authority.certificate, CertificateError, "no DNS name"),
    ]:
        with pytest.raises(error, match=message):
            send(certificate=certificate)


def test_an_expired_authority_vouches_for_nobody(asked):
    lapsed = certificates.Authority.new(lifetime=timedelta(minutes=1))
    with pytest.raises(certificates.ExpiredCertificate, match="authority's own certificate expired"):
        exchange.send(DATA, lapsed.issue(asked), NAME, lapsed.certificate)


def test_unsound_requests_and_weak_keys_are_refused(authority, asked, send):
    encoded = asked.public_bytes(serialization.Encoding.DER)
    with pytest.raises(CertificateError, match="not signed by the key"):
        authority.issue(x509.load_der_x509_csr(encoded.replace(b"bank", b"tank")))
    with pytest.raises(CertificateError, match="must hold an RSA key"):
        authority.issue(certificates.signing_request(ec.generate_private_key(ec.SECP256R1()), NAME))
    with pytest.raises(ValueError, match="2048 bits or more; got 1024"):
        certificates.new_private_key(1024)
    weak = certificates.signing_request(rsa.generate_private_key(65537, 1024), NAME)
    with pytest.raises(CertificateError):
        send(certificate=authority.issue(weak))


def test_the_wrong_private_key_is_named(send):
    with pytest.raises(exchange.WrongPrivateKey):
        exchange.receive(send(), certificates.new_private_key())


@pytest.mark.parametrize("part", ["wrapped_key", "nonce", "ciphertext", "tag"])
def test_any_alteration_is_refused_and_releases_no_plaintext(send, key, part):
    envelope, rng = send(), random.Random(part)
    content = getattr(envelope, part)
    number = int.from_bytes(content)
    flipped = [(number ^ 1 << bit).to_bytes(len(content)) for bit in rng.sample(range(8 * len(content)), 20)]
    error = exchange.AlteredKey if part == "wrapped_key" else exchange.AlteredMessage
    for altered in [*flipped, content[:-1], content + b"\0", b""]:
        with pytest.raises(error, match=part.replace("_", " ")) as refusal:
            exchange.receive(dataclasses.replace(envelope, **{part: altered}), key)
        frames = [frame for frame, _ in traceback.walk_tb(refusal.tb)]
        assert not any("TEST" in repr(frame.f_locals) for frame in frames[1:])


def test_a_key_of_another_length_is_refused(key):
    oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    with pytest.raises(exchange.AlteredKey):
        exchange.unwrap_key(key, key.public_key().encrypt(os.urandom(16), oaep))


def test_no_private_key_is_in_the_source_or_the_notebooks():
    files = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("src/**/*.py"), *ROOT.glob("data/source/**/*.*")]
    assert len(files) > 50
    assert not [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
