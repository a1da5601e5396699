"""The adapters of a library with SUPERCOP's `crypto_aead` interface: libsodium, or a user's own."""

import numpy as np

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.native.adapters import call_c, compile_adapter, message_at, packed, record
from cipherbench.crypto.kernels.simd.pointers import (
    CACHE_LINE,
    address_in,
    array_at,
    copy,
    pointer_to,
    scratch,
)

STATE = record("function", "for_the_key")
KEY = CACHE_LINE
"""The offset in the state of the key, or of what the library has made of it."""
_LENGTH = np.dtype(np.int64)
_ROOM_FOR_ANY_TAG = 1024


def state(function: int, key: bytes, for_the_key: int = 0) -> bytes:
    """The state for the function `<prefix>_encrypt` or `<prefix>_decrypt`, whose last argument is `key`.

    `for_the_key` is the function that the adapter of a key calls, if it calls any.
    """
    return packed(STATE, function=function, for_the_key=for_the_key).ljust(KEY, b"\0") + key


@inline
def _encrypt_with(
    function: int, key: int, source: int, size: int, target: int, iv: int, aad: int, aad_size: int
) -> bool:
    length = address_in(scratch(8))
    return call_c(function, (target, length, source, size, aad, aad_size, 0, iv, key)) == 0


def _encrypt(address: int) -> bool:
    message = message_at(address)
    function, key = array_at(message.state, 1, STATE)[0].function, message.state + KEY
    return _encrypt_with(
        function, key, message.source, message.size, message.target, message.iv, message.aad, message.aad_size
    )


def _decrypt(address: int) -> bool:
    message = message_at(address)
    function, key = array_at(message.state, 1, STATE)[0].function, message.state + KEY
    source, size, aad, aad_size = message.source, message.size, message.aad, message.aad_size
    length = address_in(scratch(8))
    array_at(length, 1, _LENGTH)[0] = size  # As SUPERCOP does.
    return call_c(function, (message.target, length, 0, source, size, aad, aad_size, message.iv, key)) == 0


def _expand_key(address: int) -> bool:
    """Call `for_the_key(ready_key, key)`. If there is no such function, the key is ready as it is."""
    message = message_at(address)
    expand = array_at(message.state, 1, STATE)[0].for_the_key
    if expand:
        return call_c(expand, (message.state + KEY, message.source)) == 0
    copy(pointer_to(message.state, KEY), pointer_to(message.source, 0), message.size)
    return True


def _encrypt_nothing(address: int) -> bool:
    """Take the key, and give it to `for_the_key`, which is the function that encrypts, with no message."""
    message = message_at(address)
    encrypt, key = array_at(message.state, 1, STATE)[0].for_the_key, message.state + KEY
    copy(pointer_to(key, 0), pointer_to(message.source, 0), message.size)
    tag = address_in(scratch(_ROOM_FOR_ANY_TAG))
    return _encrypt_with(encrypt, key, message.source, 0, tag, message.iv, message.aad, 0)


def for_a_message(decrypt: bool) -> int:
    if decrypt:
        return compile_adapter("a native call to crypto_aead_decrypt", _decrypt)
    return compile_adapter("a native call to crypto_aead_encrypt", _encrypt)


def for_a_key() -> int:
    """The adapter for a library that has a function to make a key ready, or has no need of one."""
    return compile_adapter("a native call to a key schedule for crypto_aead", _expand_key)


def for_an_empty_message() -> int:
    """The adapter for a library that schedules its key inside every call, where alone it can be timed."""
    return compile_adapter("a native call to crypto_aead_encrypt on nothing", _encrypt_nothing)
