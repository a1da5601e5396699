"""The key agreement, against PyCryptodome."""

import pytest
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.PublicKey import ECC

from cipherbench.hybrid import ecdh


@pytest.mark.parametrize("size", [16, 24, 32])
def test_both_parties_derive_the_key_that_pycryptodome_does(size):
    ours, theirs = ecdh.new_private_key(), ecdh.new_private_key()
    first, second = (
        ECC.construct(curve="P-256", d=key.private_numbers().private_value) for key in (ours, theirs)
    )
    shared = int((second.pointQ * first.d).x).to_bytes(32)
    expected = HKDF(shared, size, b"", SHA256)
    assert ecdh.derive_key(ours, theirs.public_key(), size) == expected
    assert ecdh.derive_key(theirs, ours.public_key(), size) == expected
