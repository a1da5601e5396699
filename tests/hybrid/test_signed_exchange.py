"""The sender's signature in the exchange, against PyCryptodome."""

import random
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

import pytest
from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.PublicKey import RSA
from Crypto.Signature import pss

from cipherbench import DecryptionError
from cipherbench.hybrid import certificates, exchange
from cipherbench.hybrid.certificates import CertificateError, Purpose

RECEIVER, SENDER = "bank.example", "shop.example"
DATA = b"account,amount\nTEST000000000001,1000.00\n"


class Parties:
    """An authority, a certified receiver and sender, and the key of a third party."""

    def __init__(self):
        self.authority = certificates.Authority.new()
        self.trusted = self.authority.certificate
        self.receivers_key, self.senders_key, self.third_key = (
            certificates.new_private_key() for _ in range(3)
        )
        self.certificate = self.authority.issue(certificates.signing_request(self.receivers_key, RECEIVER))
        self.sender = self.signer(self.senders_key)

    def signer(self, key, name=SENDER, authority=None, purpose=Purpose.SIGNING, **dates):
        request = certificates.signing_request(key, name)
        return exchange.Sender(key, (authority or self.authority).issue(request, purpose=purpose, **dates))

    def send(self, sender, data=DATA):
        return exchange.send(data, self.certificate, RECEIVER, self.trusted, sender=sender)

    def receive(self, envelope, sender=SENDER):
        return exchange.receive_signed(envelope, self.receivers_key, sender, self.trusted)


@pytest.fixture(scope="module")
def parties():
    return Parties()


@pytest.fixture
def nothing_is_decrypted(monkeypatch):
    for step in ("unwrap_key", "decrypt"):
        monkeypatch.setattr(exchange, step, lambda *_, **__: pytest.fail("It decrypted before it refused."))


@pytest.mark.parametrize("data", [b"", DATA])
def test_a_signed_message_arrives(parties, data):
    envelope = parties.send(parties.sender, data)
    assert parties.receive(envelope) == data
    assert exchange.receive(envelope, parties.receivers_key) == data


def test_pycryptodome_accepts_the_signature_and_the_tag(parties):
    envelope = parties.send(parties.sender)
    numbers = parties.receivers_key.public_key().public_numbers()
    parts = [b"cipherbench signed envelope 1", RSA.construct((numbers.n, numbers.e)).export_key("DER")]
    parts += [getattr(envelope, each.name) for each in fields(envelope) if each.name != "signature"]
    digest = SHA256.new(b"".join(len(part).to_bytes(8) + part for part in parts))
    pss.new(RSA.import_key(envelope.sender)).verify(digest, envelope.signature)

    key = exchange.unwrap_key(parties.receivers_key, envelope.wrapped_key)
    gcm = AES.new(key, AES.MODE_GCM, nonce=envelope.nonce).update(envelope.sender)
    assert gcm.decrypt_and_verify(envelope.ciphertext, envelope.tag) == DATA


def test_an_unsigned_envelope_is_refused(parties, nothing_is_decrypted):
    signed = parties.send(parties.sender)
    for envelope in (parties.send(None), replace(signed, signature=b""), replace(signed, sender=b"")):
        with pytest.raises(exchange.UnsignedMessage, match="should be from shop"):
            parties.receive(envelope)
    with pytest.raises(exchange.UnsignedMessage):
        parties.receive(parties.send(None), sender=None)


def test_a_sender_without_the_right_certificate_is_refused(parties, nothing_is_decrypted):
    key, long_ago = parties.third_key, datetime.now(UTC) - timedelta(days=60)
    for sender, error, message in [
        (parties.signer(key, "other.example"), certificates.WrongName, "not for shop"),
        (parties.signer(key, authority=certificates.Authority.new()), CertificateError, "not signed by"),
        (parties.signer(key, start=long_ago), certificates.ExpiredCertificate, "expired"),
        (parties.signer(key, purpose=Purpose.WRAPPING), CertificateError, "does not allow its key to sign"),
    ]:
        with pytest.raises(error, match=message):
            parties.receive(parties.send(sender))
    with pytest.raises(CertificateError, match="cannot be read"):
        parties.receive(replace(parties.send(parties.sender), sender=b"not a certificate"))


def test_a_copied_certificate_does_not_make_a_sender(parties, nothing_is_decrypted):
    with pytest.raises(CertificateError, match="for another key"):
        exchange.Sender(parties.third_key, parties.sender.certificate)
    forged = exchange.sign(
        parties.send(parties.sender), parties.third_key, parties.receivers_key.public_key()
    )
    with pytest.raises(exchange.ForgedSender):
        parties.receive(forged)


@pytest.mark.filterwarnings("ignore:Parsed a .*serial number")
@pytest.mark.parametrize("part", [each.name for each in fields(exchange.Envelope)])
def test_the_signature_covers_every_part(parties, nothing_is_decrypted, part):
    envelope = parties.send(parties.sender)
    content = getattr(envelope, part)
    bits = random.Random(part).sample(range(8 * len(content)), 50)
    flipped = [(int.from_bytes(content) ^ 1 << bit).to_bytes(len(content)) for bit in bits]
    for altered in [*flipped, content[:-1], content + b"\0"]:
        with pytest.raises((DecryptionError, CertificateError)):
            parties.receive(replace(envelope, **{part: altered}))


def test_no_byte_can_move_from_one_part_to_the_next(parties, nothing_is_decrypted):
    sent = parties.send(parties.sender)
    moved = replace(sent, ciphertext=sent.ciphertext[:-1], tag=sent.ciphertext[-1:] + sent.tag)
    with pytest.raises(exchange.ForgedSender):
        parties.receive(moved)


def test_a_signature_holds_only_for_the_intended_receiver(parties):
    envelope = parties.send(parties.sender)
    with pytest.raises(exchange.ForgedSender):
        exchange.check_signature(envelope, parties.third_key.public_key(), SENDER, parties.trusted)


def test_nobody_can_pass_for_the_author_of_anothers_message(parties):
    other = parties.signer(parties.third_key, "other.example")
    taken_over = replace(parties.send(parties.sender), sender=other.encoded_certificate)
    signed_again = exchange.sign(taken_over, other.private_key, parties.receivers_key.public_key())
    with pytest.raises(exchange.AlteredMessage):
        parties.receive(signed_again, sender="other.example")


def test_a_certificate_for_signing_does_not_receive(parties):
    with pytest.raises(CertificateError, match="does not allow its key to wrap"):
        exchange.send(DATA, parties.sender.certificate, SENDER, parties.trusted)
