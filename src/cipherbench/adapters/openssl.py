"""OpenSSL, through `cryptography`.

It has DES only as 3DES with three equal keys, which takes three times as long and so is not offered as DES.
It can give a keyed context a new IV only in CTR and ChaCha20, so the chained modes pay for the key schedule
with each message.
"""

import functools
from collections.abc import Sequence
from typing import Any

import cryptography
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.backends.openssl.backend import backend
from cryptography.hazmat.decrepit.ciphers import algorithms as old_algorithms
from cryptography.hazmat.decrepit.ciphers import modes as old_modes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cipherbench.adapters.chain import chain, through_copies
from cipherbench.adapters.protocol import Opener, Step, Stream, Transform
from cipherbench.catalog import GCM, SPECS, Spec

_ALGORITHMS: dict[str, Any] = {
    "aes": lambda key, iv: algorithms.AES(key),
    "triple_des": lambda key, iv: old_algorithms.TripleDES((key + key)[:24]),
    "blowfish": lambda key, iv: old_algorithms.Blowfish(key),
    "rc4": lambda key, iv: old_algorithms.ARC4(key),
    "chacha20": algorithms.ChaCha20,
}
_MODES: dict[str, Any] = {
    "ecb": lambda iv: modes.ECB(),
    "cbc": modes.CBC,
    "cfb": old_modes.CFB,
    "ofb": old_modes.OFB,
    "ctr": modes.CTR,
    "gcm": modes.GCM,
    "stream": lambda iv: None,
}


def offers(spec: Spec) -> bool:
    return spec.algorithm.family in _ALGORITHMS and _supported(spec.plain.name)


@functools.cache
def _supported(name: str) -> bool:
    """Only AES has CTR, and a build without the legacy provider lacks Blowfish and RC4."""
    spec = SPECS[name]
    try:
        _context(Step(spec, bytes(range(spec.algorithm.key_size)), False), bytes(spec.iv_size))
    except UnsupportedAlgorithm:
        return False
    return True


def check() -> None:
    """The import has shown that the library works."""


def describe() -> dict[str, str]:
    return {"library": f"{backend.openssl_version_text()}, through cryptography {cryptography.__version__}"}


def key_objection(spec: Spec, key: bytes) -> str | None:
    if spec.algorithm.family == "rc4" and 8 * len(key) not in (bits := old_algorithms.ARC4.key_sizes):
        return f"it has {len(key)} bytes, and not one of {', '.join(str(each // 8) for each in sorted(bits))}"
    return None


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    # A keyed context serves one thread at a time. Taking one from a list and putting it back is atomic.
    idle = [_context(step, bytes(step.spec.iv_size))]

    def run(source: memoryview, target: memoryview, iv: bytes) -> None:
        try:
            context = idle.pop()
        except IndexError:
            context = _context(step, iv)
        if iv:
            context.reset_nonce(iv)
        _update(context, step.spec, source, target)
        idle.append(context)

    return run


def prepare_stream(step: Step) -> Opener:
    def start(iv: bytes, aad: memoryview | None) -> Stream:
        context = _context(step, iv)
        if aad:
            context.authenticate_additional_data(aad)

        def finish(tag: bytes) -> bytes | None:
            try:
                return context.finalize_with_tag(tag) if step.decrypt else context.finalize() + context.tag
            except InvalidTag:
                return None

        update = functools.partial(_update, context, step.spec)
        return Stream(update, finish) if step.spec.mode == GCM else Stream(update)

    return start


def _context(step: Step, iv: bytes) -> Any:
    cipher = Cipher(_ALGORITHMS[step.spec.algorithm.family](step.key, iv), _MODES[step.spec.mode.name](iv))
    return cipher.decryptor() if step.decrypt else cipher.encryptor()


def _update(context: Any, spec: Spec, source: memoryview, target: memoryview) -> None:
    # `update_into` wants a block of room beyond its result, so the last block is done apart.
    split = max(0, len(source) - spec.algorithm.block_size) if spec.mode.whole_blocks else len(source)
    try:
        if split:
            context.update_into(source[:split], target)
    except ValueError:  # It refuses, before it starts, to work in place.
        split = 0
    if split < len(source):
        through_copies(context.update, source[split:], target[split:])
