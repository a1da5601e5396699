"""Hybrid encryption: the data goes under AES-256-GCM, and its key under the receiver's RSA public key.

RSA is slow and takes only short messages. So the sender makes a new AES key for each message, encrypts the
data with it, and encrypts ("wraps") only that key with RSA-OAEP, using SHA-256. `send` and `receive` do all
of this. The single steps are public too, so that each can be timed.

This keeps the data secret, and detects any change on the way. But anybody can encrypt for a public key, so it
does not prove who the sender is. For that, a certified `Sender` signs the envelope with RSA-PSS, and the
receiver calls `receive_signed`.

There is no forward secrecy: whoever later gets the receiver's private key can open every earlier message.
Nor is an envelope noticed that is delivered twice.
"""

import os
from dataclasses import dataclass, field, replace

from cryptography import x509
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa, utils
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.messages.arguments import flat_bytes
from cipherbench.errors import DecryptionError
from cipherbench.hybrid.certificates import CertificateError, Purpose, certified_key

KEY_SIZE = 32
NONCE_SIZE = 12
TAG_SIZE = 16
OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), label=None)
PSS = padding.PSS(padding.MGF1(hashes.SHA256()), salt_length=padding.PSS.DIGEST_LENGTH)
_SIGNED_CONTEXT = b"cipherbench signed envelope 1"
"""It is signed first, so that a signature which the same key made for another use cannot pass for this."""


class WrongPrivateKey(DecryptionError):
    """The message is for the holder of another key."""


class AlteredKey(DecryptionError):
    """The wrapped key was changed."""


class AlteredMessage(DecryptionError):
    """The sender, nonce, ciphertext or tag was changed. One tag covers them all, so GCM cannot say which."""


class UnsignedMessage(DecryptionError):
    """The receiver asked for a sender, and the envelope has no signature."""


class ForgedSender(DecryptionError):
    """The sender did not sign this envelope for this receiver. Somebody else did, or it was changed since."""


@dataclass(frozen=True)
class Envelope:
    """Everything that the sender transmits. None of it needs to be kept secret."""

    receiver: bytes
    """The identifier of the receiver's public key, as in its certificate."""
    wrapped_key: bytes
    nonce: bytes
    ciphertext: bytes = field(repr=False)
    tag: bytes
    sender: bytes = field(default=b"", repr=False)
    """The sender's certificate in DER, if it signs. Until `receive_signed` has passed, it proves nothing."""
    signature: bytes = b""


@dataclass(frozen=True, repr=False)
class Sender:
    """A sender who signs: its private key, and that key's certificate for `Purpose.SIGNING`."""

    private_key: rsa.RSAPrivateKey
    certificate: x509.Certificate

    def __post_init__(self) -> None:
        if self.certificate.public_key() != self.private_key.public_key():
            raise CertificateError("The sender's certificate is for another key than its private key.")

    @property
    def encoded_certificate(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.DER)


def send(
    data: Buffer,
    certificate: x509.Certificate,
    name: str,
    trusted: x509.Certificate,
    *,
    sender: Sender | None = None,
) -> Envelope:
    """Encrypt `data` for `name`, after checking that the authority `trusted` issued it the certificate.

    With `sender`, the envelope is also signed.
    """
    public_key = certified_key(certificate, name, trusted)
    key, wrapped_key = new_wrapped_key(public_key)
    # The tag covers the sender's certificate. Otherwise anybody could replace the certificate and the
    # signature by their own, and pass for the author of a message that they cannot read.
    senders_certificate = sender.encoded_certificate if sender else b""
    nonce, ciphertext, tag = encrypt(key, data, associated=senders_certificate)
    envelope = Envelope(key_identifier(public_key), wrapped_key, nonce, ciphertext, tag, senders_certificate)
    return sign(envelope, sender.private_key, public_key) if sender else envelope


def receive(envelope: Envelope, private_key: rsa.RSAPrivateKey) -> bytes:
    """Decrypt the data, whoever sent it. If it was altered, this raises an error and returns no part of it.

    A signature is not looked at. To know the sender, call `receive_signed`.
    """
    _require_addressed_to(envelope, private_key)
    key = unwrap_key(private_key, envelope.wrapped_key)
    return decrypt(key, envelope.nonce, envelope.ciphertext, envelope.tag, associated=envelope.sender)


def receive_signed(
    envelope: Envelope, private_key: rsa.RSAPrivateKey, sender: str, trusted: x509.Certificate
) -> bytes:
    """Like `receive`, but nothing is decrypted unless the one whom `trusted` knows as `sender` signed it."""
    _require_addressed_to(envelope, private_key)
    check_signature(envelope, private_key.public_key(), sender, trusted)
    return receive(envelope, private_key)


def sign(envelope: Envelope, private_key: rsa.RSAPrivateKey, receiver: rsa.RSAPublicKey) -> Envelope:
    """Return the envelope with a signature over all its other parts, and over the receiver's public key."""
    signature = private_key.sign(_digest(envelope, receiver), PSS, utils.Prehashed(hashes.SHA256()))
    return replace(envelope, signature=signature)


def check_signature(
    envelope: Envelope, receiver: rsa.RSAPublicKey, sender: str, trusted: x509.Certificate
) -> None:
    """Raise an error unless the certified sender of that name signed this envelope for this receiver."""
    if not (envelope.sender and envelope.signature):
        raise UnsignedMessage(f"The message should be from {sender}, but it is not signed.")
    try:
        certificate = x509.load_der_x509_certificate(envelope.sender)
    except (ValueError, x509.InvalidVersion):
        raise CertificateError("The sender's certificate cannot be read.") from None
    senders_key = certified_key(certificate, sender, trusted, purpose=Purpose.SIGNING)
    digest = _digest(envelope, receiver)
    try:
        senders_key.verify(envelope.signature, digest, PSS, utils.Prehashed(hashes.SHA256()))
    except InvalidSignature:
        raise ForgedSender(f"{sender} did not sign this envelope for this receiver.") from None


def new_wrapped_key(public_key: rsa.RSAPublicKey) -> tuple[bytes, bytes]:
    """A new AES key for one message, and the same key encrypted with the public key."""
    key = os.urandom(KEY_SIZE)
    return key, public_key.encrypt(key, OAEP)


def unwrap_key(private_key: rsa.RSAPrivateKey, wrapped_key: bytes) -> bytes:
    """Decrypt the AES key that `new_wrapped_key` wrapped."""
    try:
        key = private_key.decrypt(wrapped_key, OAEP)
    except ValueError:
        # Every cause gives the same error below, since telling them apart helps an attacker (Manger, 2001).
        key = b""
    if len(key) != KEY_SIZE:
        raise AlteredKey("The wrapped key does not unwrap to an AES-256 key: it was altered.")
    return key


def encrypt(key: bytes, data: Buffer, associated: bytes = b"") -> tuple[bytes, bytes, bytes]:
    """Encrypt with AES-256-GCM under a random nonce. Return the nonce, the ciphertext and the tag.

    The tag also covers `associated`, which is not encrypted.
    """
    nonce = os.urandom(NONCE_SIZE)
    encryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce)).encryptor()
    encryptor.authenticate_additional_data(associated)
    ciphertext = _update(encryptor, data)
    encryptor.finalize()
    return nonce, ciphertext, encryptor.tag


def decrypt(key: bytes, nonce: bytes, ciphertext: bytes, tag: bytes, associated: bytes = b"") -> bytes:
    """Decrypt with AES-256-GCM, and return the plaintext only if the tag matches."""
    for part, value, size in (("nonce", nonce, NONCE_SIZE), ("tag", tag, TAG_SIZE)):
        if len(value) != size:
            raise AlteredMessage(f"The {part} was altered: it has {len(value)} bytes, not {size}.")
    decryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce, tag)).decryptor()
    decryptor.authenticate_additional_data(associated)
    unchecked = _update(decryptor, ciphertext)
    try:
        decryptor.finalize()
    except InvalidTag:
        del unchecked  # Otherwise the traceback would keep the unauthenticated plaintext.
        parts = "sender, nonce, ciphertext or tag"
        raise AlteredMessage(f"The tag does not match: the {parts} was altered.") from None
    return unchecked


def key_identifier(public_key: rsa.RSAPublicKey) -> bytes:
    """The identifier by which an envelope names its receiver."""
    return x509.SubjectKeyIdentifier.from_public_key(public_key).digest


def _update(context: CipherContext, data: Buffer) -> bytes:
    """Like `context.update(data)`, but without its final copy, which takes longer than the cipher does."""
    source = flat_bytes(data, "data")
    return fill_bytes(len(source), lambda result: context.update_into(source, result))


def _require_addressed_to(envelope: Envelope, private_key: rsa.RSAPrivateKey) -> None:
    if envelope.receiver != key_identifier(private_key.public_key()):
        raise WrongPrivateKey("This private key is not the one that the message is addressed to.")


def _digest(envelope: Envelope, receiver: rsa.RSAPublicKey) -> bytes:
    """The SHA-256 of all that is signed. Each part follows its length, so no byte can move to the next."""
    parts = [
        _SIGNED_CONTEXT,
        receiver.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo),
        envelope.receiver,
        envelope.wrapped_key,
        envelope.nonce,
        envelope.ciphertext,
        envelope.tag,
        envelope.sender,
    ]
    digest = hashes.Hash(hashes.SHA256())
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.finalize()
