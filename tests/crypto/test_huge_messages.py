"""Messages beyond the reach of a 32-bit length, signed or unsigned. Run with `pytest -m slow`."""

import functools
import mmap
import zlib

import numpy as np
import pytest
from Crypto.Cipher import AES, ChaCha20
from support import offered

import cipherbench as cb
from cipherbench.sizes import GiB, MiB

KEY = bytes(range(32))
IVS = {
    "aes-256-ecb": None,
    "aes-256-ctr": b"\x01" * 12 + b"\xff" * 4,
    "aes-256-gcm": bytes(12),
    "chacha20": bytes(16),
}
PIECE = 64 * MiB


def plaintext_pieces(size):
    """Every word differs, so a block that lands in the wrong place is noticed."""
    for start in range(0, size, PIECE):
        yield start, np.arange(start, start + PIECE, 8, np.uint64).view(np.uint8)[: size - start].data


@functools.cache
def checksums(name, size):
    """Of the plaintext and of the ciphertext, which PyCryptodome makes in pieces far below any limit."""
    library = {
        "aes-256-ecb": lambda: AES.new(KEY, AES.MODE_ECB),
        "aes-256-ctr": lambda: AES.new(KEY, AES.MODE_CTR, nonce=b"", initial_value=IVS[name]),
        "aes-256-gcm": lambda: AES.new(KEY, AES.MODE_GCM, nonce=IVS[name]),
        "chacha20": lambda: ChaCha20.new(key=KEY, nonce=bytes(12)),
    }[name]()
    plain = encrypted = 0
    for _, piece in plaintext_pieces(size):
        plain, encrypted = zlib.crc32(piece, plain), zlib.crc32(library.encrypt(piece), encrypted)
    return plain, zlib.crc32(library.digest(), encrypted) if "gcm" in name else encrypted


@pytest.mark.slow
@pytest.mark.parametrize(("name", "backend"), offered(IVS))
@pytest.mark.parametrize("size", [2 * GiB + 4112, 4 * GiB + 4112])
def test_huge_messages(name, backend, size):
    """Encrypted from one buffer to another and decrypted in place, since the two take different paths."""
    source, target = (memoryview(mmap.mmap(-1, size + 16)) for _ in range(2))
    for start, piece in plaintext_pieces(size):
        source[start : start + len(piece)] = piece
    cipher = cb.Cipher(name, KEY, backend=backend, padding=None)
    ciphertext = cipher.encrypt(source[:size], iv=IVS[name], out=target)
    encrypted = zlib.crc32(ciphertext)
    assert (zlib.crc32(cipher.decrypt(ciphertext, iv=IVS[name], out=ciphertext)), encrypted) == checksums(
        name, size
    )
