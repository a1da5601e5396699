"""The ordinary ways to take one message through each library, keeping all that outlasts a message.

A way writes to `out`, which has room to spare, or returns new bytes if that is None. Padding is done by
hand, which is quicker than the libraries' helpers.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import peers
from Crypto.Cipher import AES, Ascon
from cryptography.hazmat.decrepit.ciphers import algorithms as decrepit
from cryptography.hazmat.decrepit.ciphers import modes as decrepit_modes
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from peers import Call

from cipherbench.crypto import catalog

TAG = 16
_PADDINGS = [bytes([count]) * count for count in range(17)]
_AEADS = {"gcm": aead.AESGCM, "gcm-siv": aead.AESGCMSIV, "ocb": aead.AESOCB3, "ccm": aead.AESCCM}
_CHAINED = {"cbc": modes.CBC, "cfb": decrepit_modes.CFB, "ofb": decrepit_modes.OFB}
_ONLY_HERE = {"camellia": decrepit.Camellia, "sm4": algorithms.SM4}
"""The races of `peers` have no use for these."""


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
    if (mode := catalog.SPECS[name].mode).tag_size:
        keyed = _AEADS.get(mode.name, aead.ChaCha20Poly1305)(key)
        method = getattr(keyed, operation if out is None else f"{operation}_into")
        if out is None:
            return {"one call": lambda: method(iv, source, None)}
        exact = out[: len(source) + (TAG if operation == "encrypt" else -TAG)]
        return {"one call": lambda: method(iv, source, None, exact)}

    start = _openssl_context(name, key, iv, operation)
    if out is None:
        return _padded(message, lambda data=source: start().update(data))
    ways = _padded(message, lambda data=source: start().update_into(data, out))

    def in_two_calls() -> None:
        context = start()
        written = context.update_into(source, out)
        context.update_into(_PADDINGS[block - len(source) % block], out[written:])

    return ways | ({"two calls": in_two_calls} if block and operation == "encrypt" else {})


def _openssl_context(name: str, key: bytes, iv: bytes | None, operation: str) -> Callable[[], Any]:
    spec, begin = catalog.SPECS[name], getattr(Cipher, f"{operation}or")
    if spec.algorithm.family not in _ONLY_HERE:
        return peers.openssl_context(name, key, iv, operation)
    algorithm = _ONLY_HERE[spec.algorithm.family](key)
    if chained := _CHAINED.get(spec.mode.name):
        return lambda: begin(Cipher(algorithm, chained(iv)))
    context = begin(Cipher(algorithm, modes.CTR(iv) if iv else modes.ECB()))
    return (lambda: context.reset_nonce(iv) or context) if iv else lambda: context


def _pycryptodome_object(name: str, key: bytes, iv: bytes | None) -> Callable[[], Any]:
    if name.startswith("ascon"):
        return functools.partial(Ascon.new, key=key, nonce=iv)
    if (mode := catalog.SPECS[name].mode.name) in _AEADS:
        return functools.partial(
            AES.new, key, getattr(AES, f"MODE_{mode.upper().replace('-', '_')}"), nonce=iv
        )
    return peers.pycryptodome_object(name, key, iv)


def pycryptodome(message: Message) -> dict[str, Call]:
    name, key, iv, operation, block, source, out = message
    start, size = _pycryptodome_object(name, key, iv), len(source)
    if catalog.SPECS[name].mode.tag_size:
        return {"one call": _pycryptodome_with_tag(start, message)}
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


def _pycryptodome_with_tag(start: Callable[[], Any], message: Message) -> Call:
    source, out, decrypts = message.source, message.out, message.operation == "decrypt"
    view, size = memoryview(source), len(source) - TAG * decrypts
    if out is None and decrypts:
        return lambda: start().decrypt_and_verify(view[:size], bytes(view[size:]))
    if out is None:
        return lambda: b"".join(start().encrypt_and_digest(source))
    body, tag = out[:size], out[size : size + TAG]

    def written() -> None:
        cipher = start()
        if decrypts:
            cipher.decrypt(view[:size], body)
            cipher.verify(bytes(view[size:]))
        else:
            cipher.encrypt(source, body)
            tag[:] = cipher.digest()

    def copied() -> None:
        if decrypts:
            body[:] = start().decrypt_and_verify(view[:size], bytes(view[size:]))
        else:
            body[:], tag[:] = start().encrypt_and_digest(source)

    return copied if message.name.endswith(("ocb", "gcm-siv")) else written  # They have no `output`.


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
