"""Key agreement by elliptic-curve Diffie-Hellman (ECDH) on the curve P-256.

Each party combines its own private key with the other's public key, and both arrive at the same secret.
Nothing here proves to either party who the other is.
"""

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def new_private_key() -> ec.EllipticCurvePrivateKey:
    """A new key on P-256."""
    return ec.generate_private_key(ec.SECP256R1())


def derive_key(own: ec.EllipticCurvePrivateKey, peer: ec.EllipticCurvePublicKey, size: int) -> bytes:
    """A key of `size` bytes, which the peer can derive too, from its private key and our public one."""
    shared_secret = own.exchange(ec.ECDH(), peer)
    # The secret is a point's coordinate, whose bits are not uniform. HKDF (RFC 5869) makes a key of it.
    return HKDF(hashes.SHA256(), length=size, salt=None, info=None).derive(shared_secret)
