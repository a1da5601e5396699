"""PKCS#7 padding (RFC 5652, section 6.3), for the modes that need whole blocks.

Padding is 1 to `block_size` bytes, each of which holds their count. All Python code takes the rule from here.
"""

from typing import Any

from cipherbench.errors import DecryptionError

_PADDINGS = [bytes([count]) * count for count in range(256)]


def padding_for(size: int, block_size: int) -> bytes:
    """The bytes to append to a message of this size."""
    return _PADDINGS[block_size - size % block_size]


def padded_size(size: Any, block_size: int) -> Any:
    """The size of a message with its padding. `size` is a number, or a NumPy array of them."""
    return size + block_size - size % block_size


def padding_length(plaintext: bytes | bytearray, block_size: int, cipher: str) -> int:
    """How many bytes of padding a plaintext ends in. `cipher` is named in the error for bad padding."""
    count = plaintext[-1]
    if not 1 <= count <= block_size or not plaintext.endswith(_PADDINGS[count]):
        raise bad_padding(cipher)
    return count


def padding_lengths(last_blocks: Any) -> Any:
    """`padding_length` for a NumPy array that has a last block in each row. Bad padding gives 0."""
    import numpy as np  # A single message must not load NumPy.

    block_size = last_blocks.shape[1]
    counts = last_blocks[:, -1].astype(int)
    is_padding = np.arange(block_size, 0, -1) <= counts[:, None]
    holds_count = last_blocks == counts[:, None]
    is_valid = (holds_count | ~is_padding).all(axis=1) & (counts <= block_size)
    return np.where(is_valid, counts, 0)


def pad(message: bytearray, block_size: int) -> None:
    """Append the padding."""
    message += padding_for(len(message), block_size)


def unpad(plaintext: bytearray, block_size: int, cipher: str) -> None:
    """Check the padding and remove it."""
    del plaintext[-padding_length(plaintext, block_size, cipher) :]


def bad_padding(cipher: str) -> DecryptionError:
    return DecryptionError(
        f"The {cipher} ciphertext does not end in valid PKCS#7 padding: "
        "the key is wrong, the data was changed, or it was encrypted with padding=None."
    )
