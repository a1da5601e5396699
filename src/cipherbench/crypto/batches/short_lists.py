"""A short list of messages goes through the compiled guard, one by one.

Setting a batch up takes about as long as the guard needs for `MOST_MESSAGES` packets.
"""

import itertools
from typing import Any

from cipherbench.crypto.backends.contract import Guard
from cipherbench.crypto.messages.keyed import KeyedCipher

MOST_MESSAGES = 32
MOST_BYTES_WITHOUT_TAG = 1024
"""In all. Above this, a block cipher gains more from having several messages in its vector lanes."""


def is_short_list(messages: Any, cipher: KeyedCipher) -> bool:
    """Whether these messages are quicker one by one than as a batch."""
    if type(messages) is not list or not 0 < len(messages) <= MOST_MESSAGES or cipher.threads > 1:
        return False
    if cipher.backend.TRAITS.on_gpu or set(map(type, messages)) != {bytes}:
        return False
    return cipher.layout.authenticates or sum(map(len, messages)) <= MOST_BYTES_WITHOUT_TAG


def run(guard: Guard, messages: list[bytes], ivs: Any, aads: Any) -> list[Any] | None:
    """The results, or None if anything is unusual or wrong. The door for a batch then takes all of it."""
    for column in ivs, aads:
        if column is not None and (type(column) is not list or len(column) != len(messages)):
            return None
    nothing = itertools.repeat(None)
    results = list(map(guard, messages, ivs or nothing, aads or nothing, nothing))
    return None if None in results else results
