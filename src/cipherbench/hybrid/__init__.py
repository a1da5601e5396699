"""Hybrid encryption: public-key methods that establish a symmetric key.

`certificates` issues and checks X.509 certificates, `exchange` sends a message under a key that is wrapped
with RSA, and `ecdh` agrees on a key with elliptic curves. `comparison` times RSA, DSA, DH, ECDH and ECDSA,
whose operations are in `algorithms`, on the parameters in `groups`.
"""

from cipherbench.lazy_exports import lazy_exports

__all__ = ["certificates", "comparison", "ecdh", "exchange"]
__getattr__, __dir__ = lazy_exports(__name__)
