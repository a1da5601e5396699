"""Which ciphers are safe to use, so that no table of speeds reads as advice to use a broken one."""

import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry

SAFE = "safe"
UNSAFE = "unsafe"
"""The cipher or the mode is broken, or the key is too short."""
UNVETTED = "unvetted"
"""The cipher is not in the catalog, or the code is not a maintained library: our kernels, or a user's own."""


def safety(cipher: str, backend: str) -> str:
    """`SAFE`, `UNSAFE` or `UNVETTED`."""
    is_unsafe = cipher_names.is_unsafe(cipher)
    if is_unsafe:
        return UNSAFE
    if is_unsafe is None or not registry.is_maintained(backend):
        return UNVETTED
    return SAFE


def may_be_recommended(cipher: str, backend: str) -> bool:
    """Whether the cipher is safe on this back end, authenticates its messages, and is not a cascade.

    No library has cascades, so it is our code that joins their stages. And a stage that pads outside the
    authenticated one would give an attacker a padding oracle.
    """
    is_cascade = "+" in cipher
    return safety(cipher, backend) == SAFE and cipher_names.authenticates(cipher) and not is_cascade


def with_warning(text: str, cipher: str, backend: str) -> str:
    """The text, followed by `(unsafe)` or `(unvetted)` unless the cipher is safe on this back end."""
    level = safety(cipher, backend)
    return text if level == SAFE else f"{text} ({level})"


def with_unsafe_column(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a last column, `unsafe`, for the cipher of each row."""
    return table.assign(unsafe=table["cipher"].map(cipher_names.is_unsafe))
