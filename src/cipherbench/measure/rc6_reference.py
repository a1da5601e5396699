"""RC6-32/20 in plain Python, from "The RC6 Block Cipher" (1998), sharing no code with the kernels.

No library has RC6, so this is what verifies it. It is slow, and so checks a message block by block: in every
mode, a block of ciphertext follows from its plaintext and the block before it alone.
"""

import struct

W, R, BLOCK = 32, 20, 16
MODULUS = 2**W


def _rol(x: int, y: int) -> int:
    x, y = x % MODULUS, y % W
    return (x << y | x >> (W - y)) % MODULUS


def key_schedule(key: bytes) -> list[int]:
    c = max(1, -(-len(key) // 4))
    words = list(struct.unpack(f"<{c}I", key.ljust(4 * c, b"\0")))
    s = [(0xB7E15163 + i * 0x9E3779B9) % MODULUS for i in range(2 * R + 4)]
    a = b = i = j = 0
    for _ in range(3 * max(c, len(s))):
        a = s[i] = _rol(s[i] + a + b, 3)
        b = words[j] = _rol(words[j] + a + b, a + b)
        i, j = (i + 1) % len(s), (j + 1) % c
    return s


def encrypt(s: list[int], block: bytes) -> bytes:
    a, b, c, d = struct.unpack("<4I", block)
    b, d = b + s[0], d + s[1]
    for i in range(1, R + 1):
        t, u = _rol(b * (2 * b + 1), 5), _rol(d * (2 * d + 1), 5)
        a, b, c, d = b, _rol(c ^ u, t) + s[2 * i + 1], d, _rol(a ^ t, u) + s[2 * i]
    return struct.pack("<4I", *(x % MODULUS for x in (a + s[2 * R + 2], b, c + s[2 * R + 3], d)))


def encrypt_span(
    s: list[int], mode: str, iv: bytes, start: int, plaintext: bytes, before: tuple[bytes, bytes]
) -> bytes:
    """A message's part from byte `start`. `before` is the plaintext and ciphertext of the block before."""
    feedback = iv if start == 0 else _xor(*before) if mode == "ofb" else before[1]
    result = bytearray()
    for offset in range(0, len(plaintext), BLOCK):
        block = plaintext[offset : offset + BLOCK]
        if mode == "ecb":
            result += encrypt(s, block)
        elif mode == "cbc":
            result += (feedback := encrypt(s, _xor(block, feedback)))
        elif mode == "cfb":
            result += (feedback := _xor(block, encrypt(s, feedback)))
        elif mode == "ofb":
            result += _xor(block, feedback := encrypt(s, feedback))
        else:
            counter = (int.from_bytes(iv) + (start + offset) // BLOCK) % 2**128
            result += _xor(block, encrypt(s, counter.to_bytes(BLOCK)))
    return bytes(result)


def _xor(a: bytes, b: bytes) -> bytes:
    return bytes(x ^ y for x, y in zip(a, b, strict=False))
