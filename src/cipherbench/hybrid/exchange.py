"""Hybrid encryption: the data goes under AES-256-GCM, and its key under the receiver's RSA public key.

RSA is slow and takes only short messages. So the sender makes a new AES key for each message, encrypts the
data with it, and encrypts ("wraps") only that key with RSA-OAEP, using SHA-256. `send` and `receive` do all
of this. The single steps are public too, so that each can be timed.

This keeps the data secret, and detects any change on the way. It does not prove who the sender is. Nor has it
forward secrecy: whoever later gets the receiver's private key can open every earlier message.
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

KEY_SIZE = 32
NONCE_SIZE = 12
TAG_SIZE = 16
_OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), label=None)


class WrongPrivateKey(DecryptionError):
    """The message is for the holder of another key."""


class AlteredKey(DecryptionError):
    """The wrapped key was changed."""


class AlteredMessage(DecryptionError):
    """The nonce, the ciphertext or the tag was changed. One tag covers them all, so GCM cannot say which."""


@dataclass(frozen=True)
class Envelope:
    """Everything that the sender transmits. None of it needs to be kept secret."""

    receiver: bytes
    """The identifier of the receiver's public key, as in its certificate."""
    wrapped_key: bytes
    nonce: bytes
    ciphertext: bytes = field(repr=False)
    tag: bytes


def send(data: Buffer, certificate: x509.Certificate, name: str, trusted: x509.Certificate) -> Envelope:
    """Encrypt `data` for `name`, after checking that the authority `trusted` issued it the certificate."""
    public_key = certified_key(certificate, name, trusted)
    key, wrapped_key = new_wrapped_key(public_key)
    nonce, ciphertext, tag = encrypt(key, data)
    return Envelope(_identifier(public_key), wrapped_key, nonce, ciphertext, tag)


def receive(envelope: Envelope, private_key: rsa.RSAPrivateKey) -> bytes:
    """Decrypt the data. If anything was altered, this raises an error and returns no part of it."""
    if envelope.receiver != _identifier(private_key.public_key()):
        raise WrongPrivateKey("This private key is not the one that the message is addressed to.")
    key = unwrap_key(private_key, envelope.wrapped_key)
    return decrypt(key, envelope.nonce, envelope.ciphertext, envelope.tag)


def new_wrapped_key(public_key: rsa.RSAPublicKey) -> tuple[bytes, bytes]:
    """A new AES key for one message, and the same key encrypted with the public key."""
    key = os.urandom(KEY_SIZE)
    return key, public_key.encrypt(key, _OAEP)


def unwrap_key(private_key: rsa.RSAPrivateKey, wrapped_key: bytes) -> bytes:
    """Decrypt the AES key that `new_wrapped_key` wrapped."""
    try:
        key = private_key.decrypt(wrapped_key, _OAEP)
    except ValueError:
        # Every cause gives the same error below, since telling them apart helps an attacker (Manger, 2001).
        key = b""
    if len(key) != KEY_SIZE:
        raise AlteredKey("The wrapped key does not unwrap to an AES-256 key: it was altered.")
    return key


def encrypt(key: bytes, data: Buffer) -> tuple[bytes, bytes, bytes]:
    """Encrypt with AES-256-GCM under a random nonce. Return the nonce, the ciphertext and the tag."""
    nonce = os.urandom(NONCE_SIZE)
    encryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce)).encryptor()
    ciphertext = _update(encryptor, data)
    encryptor.finalize()
    return nonce, ciphertext, encryptor.tag


def decrypt(key: bytes, nonce: bytes, ciphertext: bytes, tag: bytes) -> bytes:
    """Decrypt with AES-256-GCM, and return the plaintext only if the tag matches."""
    for part, value, size in (("nonce", nonce, NONCE_SIZE), ("tag", tag, TAG_SIZE)):
        if len(value) != size:
            raise AlteredMessage(f"The {part} was altered: it has {len(value)} bytes, not {size}.")
    decryptor = Cipher(algorithms.AES256(key), modes.GCM(nonce, tag)).decryptor()
    unchecked = _update(decryptor, ciphertext)
    try:
        decryptor.finalize()
    except InvalidTag:
        del unchecked  # Otherwise the traceback would keep the unauthenticated plaintext.
        raise AlteredMessage("The tag does not match: the nonce, ciphertext or tag was altered.") from None
    return unchecked


def _update(context: CipherContext, data: Buffer) -> bytes:
    """Like `context.update(data)`, but without its final copy, which takes longer than the cipher does."""
    source = flat_bytes(data, "data")
    return fill_bytes(len(source), lambda result: context.update_into(source, result))


def _identifier(public_key: rsa.RSAPublicKey) -> bytes:
    return x509.SubjectKeyIdentifier.from_public_key(public_key).digest
