"""GHASH and Poly1305 straight from their standards, in Python's integers, for messages too long to make.

Each function encrypts `data` as the bytes at `offset` of a message of `size` bytes. It returns that with the
tag that results if no other block of the ciphertext is added to the hash.
"""

from Crypto.Cipher import AES, ChaCha20
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

PRIME = 2**130 - 5


def field_product(x, y):
    """Algorithm 1 of SP 800-38D."""
    z = 0
    for bit in reversed(range(128)):
        z ^= y * (x >> bit & 1)
        y = y >> 1 ^ (0xE1 << 120) * (y & 1)
    return z


def field_power(x, exponent):
    result = 1 << 127
    for bit in bin(exponent)[2:]:
        result = field_product(result, result)
        result = field_product(result, x) if bit == "1" else result
    return result


def _terms(aad, size, offset, ciphertext, lengths):
    """Each block, and the power of the key that multiplies it."""
    message_blocks = -(-size // 16)
    first_exponents = {
        aad: -(-len(aad) // 16) + message_blocks + 1,
        ciphertext: message_blocks + 1 - offset // 16,
    }
    for data, exponent in first_exponents.items():
        for at in range(0, len(data), 16):
            yield data[at : at + 16].ljust(16, b"\0"), exponent - at // 16
    yield lengths, 1


def gcm(key, nonce, aad, size, offset, data):
    block_cipher = AES.new(key, AES.MODE_ECB)
    h = int.from_bytes(block_cipher.encrypt(bytes(16)))
    ciphertext = AES.new(key, AES.MODE_CTR, nonce=nonce, initial_value=2 + offset // 16).encrypt(data)
    tag = int.from_bytes(block_cipher.encrypt(nonce + (1).to_bytes(4)))
    lengths = (8 * len(aad)).to_bytes(8) + (8 * size).to_bytes(8)
    for block, exponent in _terms(aad, size, offset, ciphertext, lengths):
        tag ^= field_product(int.from_bytes(block), field_power(h, exponent))
    return ciphertext + tag.to_bytes(16)


def chacha20_poly1305(key, nonce, aad, size, offset, data):
    one_time_key = ChaCha20.new(key=key, nonce=nonce).encrypt(bytes(32))
    r = int.from_bytes(one_time_key[:16], "little") & 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF
    # PyCryptodome stops a block short of the counter's end, and OpenSSL does not.
    counter = (1 + offset // 64).to_bytes(4, "little")
    ciphertext = Cipher(algorithms.ChaCha20(key, counter + nonce), None).encryptor().update(data)
    lengths = len(aad).to_bytes(8, "little") + size.to_bytes(8, "little")
    terms = _terms(aad, size, offset, ciphertext, lengths)
    total = sum(
        int.from_bytes(block + b"\1", "little") * pow(r, exponent, PRIME) for block, exponent in terms
    )
    tag = (total % PRIME + int.from_bytes(one_time_key[16:], "little")) % 2**128
    return ciphertext + tag.to_bytes(16, "little")
