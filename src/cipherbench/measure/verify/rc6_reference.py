"""RC6-32/20 in plain Python, from "The RC6 Block Cipher" (1998). It shares no code with the kernels.

No library has RC6, so this is its reference implementation. It is slow, but it can check any span of a long
message by itself: in every mode, a block of ciphertext follows from its plaintext and the block before it.
The single letters are the paper's own names.
"""

import math
import struct

W = 32
"""The bits in a word."""
R = 20
"""The number of rounds."""
BLOCK = 16
MODULUS = 2**W
P32 = 0xB7E15163
Q32 = 0x9E3779B9


def _rotate_left(word: int, count: int) -> int:
    word %= MODULUS
    count %= W
    return (word << count | word >> (W - count)) % MODULUS


def key_schedule(key: bytes) -> list[int]:
    """Return the round keys, which the paper calls S."""
    c = max(1, math.ceil(len(key) / 4))
    words = list(struct.unpack(f"<{c}I", key.ljust(4 * c, b"\0")))
    s = [(P32 + i * Q32) % MODULUS for i in range(2 * R + 4)]
    a = b = i = j = 0
    for _ in range(3 * max(c, len(s))):
        a = s[i] = _rotate_left(s[i] + a + b, 3)
        b = words[j] = _rotate_left(words[j] + a + b, a + b)
        i = (i + 1) % len(s)
        j = (j + 1) % c
    return s


def encrypt(s: list[int], block: bytes) -> bytes:
    """Encrypt one block under the round keys `s`."""
    a, b, c, d = struct.unpack("<4I", block)
    b += s[0]
    d += s[1]
    for i in range(1, R + 1):
        t = _rotate_left(b * (2 * b + 1), 5)
        u = _rotate_left(d * (2 * d + 1), 5)
        a = _rotate_left(a ^ t, u) + s[2 * i]
        c = _rotate_left(c ^ u, t) + s[2 * i + 1]
        a, b, c, d = b, c, d, a
    a += s[2 * R + 2]
    c += s[2 * R + 3]
    return struct.pack("<4I", *(word % MODULUS for word in (a, b, c, d)))


def encrypt_span(
    s: list[int], mode: str, iv: bytes, start: int, plaintext: bytes, before: tuple[bytes, bytes]
) -> bytes:
    """Encrypt the part of a message that begins at byte `start`, which is a multiple of the block size.

    `before` holds the plaintext and the ciphertext of the block before it. It is not read if `start` is 0.
    """
    if start == 0:
        feedback = iv
    elif mode == "ofb":
        feedback = _xor(*before)  # This is the last block of the keystream.
    else:
        _, feedback = before

    result = bytearray()
    for offset in range(0, len(plaintext), BLOCK):
        block = plaintext[offset : offset + BLOCK]
        if mode == "ecb":
            result += encrypt(s, block)
        elif mode == "cbc":
            feedback = encrypt(s, _xor(block, feedback))
            result += feedback
        elif mode == "cfb":
            feedback = _xor(block, encrypt(s, feedback))
            result += feedback
        elif mode == "ofb":
            feedback = encrypt(s, feedback)
            result += _xor(block, feedback)
        else:
            counter = (int.from_bytes(iv) + (start + offset) // BLOCK) % 2**128
            result += _xor(block, encrypt(s, counter.to_bytes(BLOCK)))
    return bytes(result)


def _xor(a: bytes, b: bytes) -> bytes:
    """The result is as long as the shorter of the two, as a last, partial block needs."""
    return bytes(x ^ y for x, y in zip(a, b, strict=False))
