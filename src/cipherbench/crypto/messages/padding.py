"""PKCS#7 padding (RFC 5652, section 6.3), applied to the last few bytes of a message."""

from cipherbench.errors import DecryptionError

PADDINGS = [bytes([count]) * count for count in range(256)]


def pad(tail: bytearray, block_size: int) -> None:
    tail += PADDINGS[block_size - len(tail) % block_size]


def unpad(tail: bytearray, block_size: int, cipher: str) -> None:
    del tail[-padding_length(tail, block_size, cipher) :]


def padding_length(tail: bytes | bytearray, block_size: int, cipher: str) -> int:
    count = tail[-1]
    if not 1 <= count <= block_size or not tail.endswith(PADDINGS[count]):
        raise bad_padding(cipher)
    return count


def bad_padding(cipher: str) -> DecryptionError:
    return DecryptionError(
        f"The {cipher} ciphertext does not end in valid PKCS#7 padding: "
        "the key is wrong, the data was changed, or it was encrypted with padding=None."
    )
