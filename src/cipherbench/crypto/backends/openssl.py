"""OpenSSL, through `cryptography`.

It has DES only as 3DES with three equal keys, which takes three times as long and so is not offered as DES.
It can give a kept key a new IV only in CTR, ChaCha20 and the one-shot ciphers with a tag. The chained modes,
XTS, RC4 and GCM in parts pay for the key schedule with each message.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cryptography
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.backends.openssl.backend import backend
from cryptography.hazmat.decrepit.ciphers import algorithms as old_algorithms
from cryptography.hazmat.decrepit.ciphers import modes as old_modes
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

from cipherbench.crypto.backends.chain import calls_for, chain, through_copies
from cipherbench.crypto.backends.protocol import (
    LONGEST_CALL,
    Opener,
    Sealer,
    Step,
    Stream,
    Traits,
    Transform,
    Whole,
)
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import SPECS, Spec

TRAITS = Traits(
    library=True, on_vectors=("aes", "chacha20"), worth_copying=1 << 15, longest_call=LONGEST_CALL
)
_SHORT = 1 << 12
"""Bytes. Copying a result of this size is quicker than finding out whether `update_into` will have it."""

_ALGORITHMS: dict[str, Any] = {
    "aes": algorithms.AES,
    "triple_des": lambda key: old_algorithms.TripleDES((key + key)[:24]),
    "blowfish": old_algorithms.Blowfish,
    "camellia": old_algorithms.Camellia,
    "sm4": algorithms.SM4,
    "rc4": old_algorithms.ARC4,
    "chacha20": algorithms.ChaCha20,
}
_MODES: dict[str, Any] = {
    "ecb": lambda iv: modes.ECB(),
    "cbc": modes.CBC,
    "cfb": old_modes.CFB,
    "ofb": old_modes.OFB,
    "ctr": modes.CTR,
    "gcm": modes.GCM,
    "xts": modes.XTS,
}
_AUTHENTICATED: dict[tuple[str, str], Any] = {
    ("aes", "gcm"): aead.AESGCM,
    ("aes", "gcm-siv"): aead.AESGCMSIV,
    ("aes", "ocb"): aead.AESOCB3,
    ("aes", "ccm"): aead.AESCCM,
    ("chacha20_poly1305", "aead"): aead.ChaCha20Poly1305,
}


def offers(spec: Spec) -> bool:
    return not spec.own and _supported(spec.plain.name)


@functools.cache
def _supported(name: str) -> bool:
    """Only AES and SM4 have CTR, and a build without the legacy provider lacks Blowfish and RC4."""
    spec = SPECS[name]
    step = Step(spec, bytes(range(spec.algorithm.key_size)), False)
    try:
        prepare_sealer(step) if spec.mode.tag_size else _contexts(step)(bytes(spec.iv_size))
    except (KeyError, UnsupportedAlgorithm):  # It has no row, or this build lacks it.
        return False
    return True


def in_parts(spec: Spec) -> bool:
    return spec.mode.in_parts


def check() -> None:
    """The import has shown that the library works."""


def describe() -> dict[str, str]:
    return {"library": f"{backend.openssl_version_text()}, through cryptography {cryptography.__version__}"}


def key_objection(spec: Spec, key: bytes) -> str | None:
    if spec.algorithm.family == "rc4" and 8 * len(key) not in (bits := old_algorithms.ARC4.key_sizes):
        return f"it has {len(key)} bytes, and not one of {', '.join(str(each // 8) for each in sorted(bits))}"
    return None


def keeps_key(spec: Spec) -> bool:
    return spec.mode.seekable or spec.mode.tag_size > 0


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(prepare_whole, steps)


def prepare_whole(step: Step) -> Whole:
    new, keeps, spare = _contexts(step), keeps_key(step.spec), _spare(step.spec)
    update = _update if step.spec.mode.in_parts else _update_once
    # A keyed context serves one thread at a time. Taking one from a list and putting it back is atomic.
    idle = [new(bytes(step.spec.iv_size))] if keeps else []

    def run(body: Buffer, target: Any, iv: bytes, tail: Buffer = b"") -> bytes:
        try:
            context = idle.pop() if keeps else new(iv)
        except IndexError:
            context = new(iv)
        if keeps and iv:
            context.reset_nonce(iv)
        if body:
            if (size := len(body)) <= _SHORT:
                target[:size] = context.update(body)
            else:
                update(context, spare, body, target)
        result = context.update(tail) if tail else b""
        if keeps:
            idle.append(context)
        return result

    return run


def prepare_sealer(step: Step) -> Sealer:
    # It works on a copy of its keyed context, so threads may share it.
    keyed = _AUTHENTICATED[step.spec.algorithm.family, step.spec.mode.name](step.key)
    new, into = (keyed.decrypt, keyed.decrypt_into) if step.decrypt else (keyed.encrypt, keyed.encrypt_into)

    def run(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer | None:
        try:
            if target is None:
                return new(iv, source, aad)
            into(iv, source, aad, target)
        except InvalidTag:
            return None
        return target

    return run


def prepare_stream(step: Step) -> Opener:
    new, spare = _contexts(step), _spare(step.spec)

    def start(iv: bytes, aad: memoryview | None) -> Stream:
        context = new(iv)
        for part in calls_for(aad) if aad else ():
            context.authenticate_additional_data(part)

        def finish(tag: bytes) -> bytes | None:
            try:
                return context.finalize_with_tag(tag) if step.decrypt else context.finalize() + context.tag
            except InvalidTag:
                return None

        update = functools.partial(_update, context, spare)
        return Stream(update, finish) if step.spec.mode.tag_size else Stream(update)

    return start


def _contexts(step: Step) -> Callable[[bytes], Any]:
    """A function that makes a keyed context for an IV."""
    family, start = step.spec.algorithm.family, Cipher.decryptor if step.decrypt else Cipher.encryptor
    if family == "chacha20":
        return lambda iv: start(Cipher(_ALGORITHMS[family](step.key, iv), None))
    algorithm = _ALGORITHMS[family](step.key)
    if family == "rc4":
        rc4 = Cipher(algorithm, None)
        return lambda iv: start(rc4)
    mode = _MODES[step.spec.mode.name]
    return lambda iv: start(Cipher(algorithm, mode(iv)))


def _spare(spec: Spec) -> int:
    """The room that `update_into` wants beyond its result."""
    return spec.algorithm.block_size if spec.mode.whole_blocks else 0


def _update(context: Any, spare: int, source: Buffer, target: memoryview) -> None:
    size = len(source)
    try:
        if size <= _SHORT:
            target[:size] = context.update(source)
        elif size + spare <= len(target):
            context.update_into(source, target)
        else:
            source, body = memoryview(source), size - spare
            context.update_into(source[:body], target)
            target[body:size] = context.update(source[body:])
    except ValueError:  # Since version 51 `update_into` refuses, before it starts, to work in place.
        through_copies(context.update, source, target[:size])


def _update_once(context: Any, spare: int, source: Buffer, target: memoryview) -> None:
    """XTS starts again with each call."""
    try:
        context.update_into(source, target)
    except ValueError:  # In place, or a release that wants room to spare.
        target[: len(source)] = context.update(source)
