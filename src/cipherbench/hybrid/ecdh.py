"""Key agreement by ECDH on P-256, with HKDF-SHA256 (RFC 5869). It authenticates neither party."""

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def new_private_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def derive_key(own: ec.EllipticCurvePrivateKey, peer: ec.EllipticCurvePublicKey, size: int) -> bytes:
    """`size` bytes that the peer can derive too, from its private key and our public one."""
    return HKDF(hashes.SHA256(), size, salt=None, info=None).derive(own.exchange(ec.ECDH(), peer))
