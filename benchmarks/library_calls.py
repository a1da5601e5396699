"""The ordinary ways to take one message through each library, keeping all that outlasts a message.

A way writes to `out`, which has room to spare, or returns new bytes if that is None. Padding is done by
hand, which is quicker than the libraries' helpers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import peers
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from peers import Call

TAG = 16
_PADDINGS = [bytes([count]) * count for count in range(17)]


class Message(NamedTuple):
    name: str
    key: bytes
    iv: bytes | None
    operation: str
    block: int
    """What to pad to, or 0."""
    source: bytes | memoryview
    out: memoryview | None


def openssl(message: Message) -> dict[str, Call]:
    name, key, iv, operation, block, source, out = message
    if name.endswith("gcm"):
        method = getattr(AESGCM(key), operation if out is None else f"{operation}_into")
        if out is None:
            return {"one call": lambda: method(iv, source, None)}
        exact = out[: len(source) + (TAG if operation == "encrypt" else -TAG)]
        return {"one call": lambda: method(iv, source, None, exact)}

    start = peers.openssl_context(name, key, iv, operation)
    if out is None:
        return _padded(message, lambda data=source: start().update(data))
    ways = _padded(message, lambda data=source: start().update_into(data, out))

    def in_two_calls() -> None:
        context = start()
        written = context.update_into(source, out)
        context.update_into(_PADDINGS[block - len(source) % block], out[written:])

    return ways | ({"two calls": in_two_calls} if block and operation == "encrypt" else {})


def pycryptodome(message: Message) -> dict[str, Call]:
    name, key, iv, operation, block, source, out = message
    start, size = peers.pycryptodome_object(name, key, iv), len(source)
    if name.endswith("gcm"):
        return {"one call": _pycryptodome_gcm(start, message)}
    process = getattr(type(start()), operation)
    if out is None:
        return _padded(message, lambda data=source: process(start(), data))
    pads = block and operation == "encrypt"
    exact = out[: size + block - size % block if pads else size]

    def copied() -> None:
        exact[:] = process(start(), source)

    def in_two_calls() -> None:
        cipher, body = start(), size - size % block
        process(cipher, source[:body], out[:body])
        process(cipher, b"".join((source[body:], _PADDINGS[block - size % block])), exact[body:])

    if name == "rc4":  # It has no `output`.
        return {"one call": copied}
    ways = _padded(message, lambda data=source: process(start(), data, exact))
    return ways | ({"two calls": in_two_calls} if pads else {})


def _pycryptodome_gcm(start: Callable[[], Any], message: Message) -> Call:
    source, out = message.source, message.out
    if message.operation == "decrypt":
        view, exact = memoryview(source), out and out[: len(source) - TAG]
        return lambda: start().decrypt_and_verify(view[:-TAG], view[-TAG:], exact)
    if out is None:
        return lambda: b"".join(start().encrypt_and_digest(source))
    body, tag = out[: len(source)], out[len(source) : len(source) + TAG]

    def encrypt() -> None:
        _, tag[:] = start().encrypt_and_digest(source, body)

    return encrypt


def _padded(message: Message, run: Callable[..., Any]) -> dict[str, Call]:
    """`run(data)` takes whole blocks, by default the message's."""
    block, source, out, size = message.block, message.source, message.out, len(message.source)

    def encrypt() -> Any:
        return run(b"".join((source, _PADDINGS[block - size % block])))

    def decrypt() -> Any:
        padded = run()
        padded = padded if out is None else out
        count = padded[size - 1]
        if not 1 <= count <= block or padded[size - count : size] != _PADDINGS[count]:
            raise ValueError("The padding is wrong.")
        return padded[: size - count]

    return {"one call": run if not block else encrypt if message.operation == "encrypt" else decrypt}


WAYS = {"openssl": openssl, "pycryptodome": pycryptodome}
