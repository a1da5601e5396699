"""The operations of RSA, DSA, DH, ECDH and ECDSA, each as a `Trial` that checks its own result.

The library `cryptography` does the work that is timed. PyCryptodome or Python's integers check it, and make
the ciphertexts and signatures that it is given. Every key has a strength of about 128 bits.

`cryptography` has deprecated DSA and DH. They are imported where they are used, so that the others will still
run once those are gone.
"""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from Crypto.Cipher import PKCS1_OAEP
from Crypto.Hash import SHA256
from Crypto.PublicKey import DSA, ECC, RSA
from Crypto.Signature import DSS, pss
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from cipherbench.hybrid import certificates, ecdh, exchange, groups
from cipherbench.measure.trial import Trial

MESSAGE = hashlib.sha256(b"a statement").digest()
"""What is encrypted or signed. It has the size of an AES-256 key."""
RSA_BITS = 3072

KEY_PAIR = "make a key pair"
ENCRYPT, DECRYPT = "encrypt", "decrypt"
SIGN, VERIFY = "sign", "verify"
AGREE = "agree on a key"
"""One party's work, once both have their key pairs: it computes the shared secret."""
TRANSPORT = "transport a key"
"""Both parties' work: one chooses a key and wraps it, and the other unwraps it."""

Operations = dict[str, Trial]


@functools.cache
def rsa_operations() -> Operations:
    """RSA encrypts with OAEP and signs with PSS, both over SHA-256."""
    private = certificates.new_private_key(RSA_BITS)
    public = private.public_key()
    numbers = private.private_numbers()
    components = (numbers.public_numbers.n, numbers.public_numbers.e, numbers.d, numbers.p, numbers.q)
    reference_key = RSA.construct(components)
    reference = PKCS1_OAEP.new(reference_key, hashAlgo=SHA256)
    ciphertext = reference.encrypt(MESSAGE)

    def opened(sent: bytes) -> bytes | None:
        try:
            return reference.decrypt(sent)
        except ValueError:
            return None

    def transport() -> tuple[bytes, bytes, bytes]:
        chosen, wrapped = exchange.new_wrapped_key(public)
        return chosen, wrapped, exchange.unwrap_key(private, wrapped)

    def has_arrived(result: tuple[bytes, bytes, bytes]) -> bool:
        chosen, wrapped, received = result
        return chosen == received == opened(wrapped)

    return {
        KEY_PAIR: Trial(lambda: certificates.new_private_key(RSA_BITS), is_right=_is_an_rsa_pair),
        ENCRYPT: Trial(
            lambda: public.encrypt(MESSAGE, exchange.OAEP),
            is_right=lambda sent: opened(sent) == MESSAGE,
        ),
        DECRYPT: Trial(
            lambda: private.decrypt(ciphertext, exchange.OAEP), is_right=lambda back: back == MESSAGE
        ),
        **_signature_operations(private, (exchange.PSS, hashes.SHA256()), pss.new(reference_key)),
        TRANSPORT: Trial(transport, is_right=has_arrived),
    }


@functools.cache
def dsa_operations() -> Operations:
    from cryptography.hazmat.primitives.asymmetric import dsa

    group = groups.DSA_3072
    parameters = dsa.DSAParameterNumbers(p=group.p, q=group.q, g=group.g).parameters()
    private = parameters.generate_private_key()
    numbers = private.private_numbers()
    components = (numbers.public_numbers.y, group.g, group.p, group.q, numbers.x)
    # Its own check would test the fixed primes again, which takes long.
    reference_key = DSA.construct(components, consistency_check=False)
    reference = DSS.new(reference_key, "fips-186-3", encoding="der")
    return {
        KEY_PAIR: Trial(parameters.generate_private_key, is_right=functools.partial(_is_a_pair_in, group)),
        **_signature_operations(private, (hashes.SHA256(),), reference),
    }


@functools.cache
def dh_operations() -> Operations:
    from cryptography.hazmat.primitives.asymmetric import dh

    group = groups.FFDHE_3072
    parameters = dh.DHParameterNumbers(p=group.p, g=group.g, q=group.q).parameters()
    own, peer = parameters.generate_private_key(), parameters.generate_private_key()
    peers_public = peer.public_key()
    peers_secret = pow(own.public_key().public_numbers().y, peer.private_numbers().x, group.p)
    return {
        KEY_PAIR: Trial(parameters.generate_private_key, is_right=functools.partial(_is_a_pair_in, group)),
        AGREE: Trial(
            lambda: own.exchange(peers_public), is_right=lambda secret: int.from_bytes(secret) == peers_secret
        ),
    }


@functools.cache
def ecdh_operations() -> Operations:
    own, peer = ecdh.new_private_key(), ecdh.new_private_key()
    peers_public = peer.public_key()
    peers_secret = int((_on_p256(own).pointQ * _on_p256(peer).d).x)
    return {
        KEY_PAIR: Trial(ecdh.new_private_key, is_right=_is_a_p256_pair),
        AGREE: Trial(
            lambda: own.exchange(ec.ECDH(), peers_public),
            is_right=lambda secret: int.from_bytes(secret) == peers_secret,
        ),
    }


@functools.cache
def ecdsa_operations() -> Operations:
    private = ecdh.new_private_key()  # A key on P-256 is the same for either algorithm.
    reference = DSS.new(_on_p256(private), "fips-186-3", encoding="der")
    return {
        KEY_PAIR: Trial(ecdh.new_private_key, is_right=_is_a_p256_pair),
        **_signature_operations(private, (ec.ECDSA(hashes.SHA256()),), reference),
    }


def _signature_operations(private: Any, scheme: tuple[Any, ...], reference: Any) -> Operations:
    """Signing and verifying. `scheme` is what `cryptography` takes after the message."""
    public = private.public_key()
    signature = reference.sign(SHA256.new(MESSAGE))

    def accepts(message: bytes) -> bool:
        return _passes(lambda: public.verify(signature, message, *scheme))

    return {
        SIGN: Trial(
            lambda: private.sign(MESSAGE, *scheme),
            is_right=lambda made: _passes(lambda: reference.verify(SHA256.new(MESSAGE), made)),
        ),
        # A verifier that accepted everything would be quick, so it must also refuse another message.
        VERIFY: Trial(lambda: accepts(MESSAGE), is_right=lambda accepted: accepted and not accepts(b"other")),
    }


def _passes(verification: Callable[[], object]) -> bool:
    """Both libraries refuse a signature by raising an error."""
    try:
        verification()
    except (InvalidSignature, ValueError):
        return False
    return True


def _is_an_rsa_pair(key: rsa.RSAPrivateKey) -> bool:
    numbers = key.private_numbers()
    public = numbers.public_numbers
    message = int.from_bytes(MESSAGE)
    decrypts = pow(pow(message, public.e, public.n), numbers.d, public.n) == message
    return decrypts and public.n == numbers.p * numbers.q and public.n.bit_length() == RSA_BITS


def _is_a_pair_in(group: groups.Group, key: Any) -> bool:
    numbers = key.private_numbers()
    return 0 < numbers.x < group.q and numbers.public_numbers.y == pow(group.g, numbers.x, group.p)


def _is_a_p256_pair(key: ec.EllipticCurvePrivateKey) -> bool:
    public, point = key.public_key().public_numbers(), _on_p256(key).pointQ
    return (public.x, public.y) == (int(point.x), int(point.y))


def _on_p256(key: ec.EllipticCurvePrivateKey) -> ECC.EccKey:
    """The same private key in PyCryptodome, which computes the public point for itself."""
    return ECC.construct(curve="P-256", d=key.private_numbers().private_value)
