"""Sending data under AES-256-GCM, with a fresh key wrapped by RSA-OAEP (SHA-256) for a certified receiver.

It keeps the data secret and shows any change on the way. It does not say who the sender is, and whoever later
gets the receiver's private key can open every earlier message.
"""

import os
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.messages.arguments import flat_bytes
from cipherbench.errors import DecryptionError
from cipherbench.hybrid.certificates import certified_key

KEY_SIZE, NONCE_SIZE, TAG_SIZE = 32, 12, 16
_OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), label=None)


class WrongPrivateKey(DecryptionError):
    """The message is for the holder of another key."""


class AlteredKey(DecryptionError):
    """The wrapped key was changed."""


class AlteredMessage(DecryptionError):
    """The nonce, the ciphertext or the tag was changed. One tag covers them all, so GCM cannot say which."""


@dataclass(frozen=True)
class Envelope:
    """All that travels. None of it is secret."""

    receiver: bytes
    """The identifier of the receiver's public key, as in its certificate."""
    wrapped_key: bytes
    nonce: bytes
    ciphertext: bytes = field(repr=False)
    tag: bytes


def send(data: Buffer, certificate: x509.Certificate, name: str, trusted: x509.Certificate) -> Envelope:
    """Seal `data` for `name`. Nothing is encrypted unless the certificate passes."""
    public_key = certified_key(certificate, name, trusted)
    key, wrapped_key = new_wrapped_key(public_key)
    return Envelope(_identifier(public_key), wrapped_key, *encrypt(key, data))


def receive(envelope: Envelope, private_key: rsa.RSAPrivateKey) -> bytes:
    """The data, once all of it has proved unchanged."""
    if envelope.receiver != _identifier(private_key.public_key()):
        raise WrongPrivateKey("This private key is not the one that the message is addressed to.")
    key = unwrap_key(private_key, envelope.wrapped_key)
    return decrypt(key, envelope.nonce, envelope.ciphertext, envelope.tag)


def new_wrapped_key(public_key: rsa.RSAPublicKey) -> tuple[bytes, bytes]:
    """A key for one message, in the clear and wrapped."""
    key = os.urandom(KEY_SIZE)
    return key, public_key.encrypt(key, _OAEP)


def unwrap_key(private_key: rsa.RSAPrivateKey, wrapped_key: bytes) -> bytes:
    try:
        key = private_key.decrypt(wrapped_key, _OAEP)
    except ValueError:
        key = b""  # One error for every cause, since telling them apart helps an attacker (Manger, 2001).
    if len(key) != KEY_SIZE:
        raise AlteredKey("The wrapped key does not unwrap to an AES-256 key: it was altered.")
    return key


def encrypt(key: bytes, data: Buffer) -> tuple[bytes, bytes, bytes]:
    """The nonce, the ciphertext and the tag."""
    nonce = os.urandom(NONCE_SIZE)
    encryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce)).encryptor()
    ciphertext = _through(encryptor, data)
    encryptor.finalize()
    return nonce, ciphertext, encryptor.tag


def decrypt(key: bytes, nonce: bytes, ciphertext: bytes, tag: bytes) -> bytes:
    for part, value, size in (("nonce", nonce, NONCE_SIZE), ("tag", tag, TAG_SIZE)):
        if len(value) != size:
            raise AlteredMessage(f"The {part} was altered: it has {len(value)} bytes, not {size}.")
    decryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce, tag)).decryptor()
    unchecked = _through(decryptor, ciphertext)
    try:
        decryptor.finalize()
    except InvalidTag:
        del unchecked  # Or the traceback would keep it.
        raise AlteredMessage("The tag does not match: the nonce, ciphertext or tag was altered.") from None
    return unchecked


def _through(context: CipherContext, data: Buffer) -> bytes:
    """`update` would write the result and then copy it, which takes longer than the cipher does."""
    source = flat_bytes(data, "data")
    return fill_bytes(len(source), lambda result: context.update_into(source, result))


def _identifier(public_key: rsa.RSAPublicKey) -> bytes:
    return x509.SubjectKeyIdentifier.from_public_key(public_key).digest
