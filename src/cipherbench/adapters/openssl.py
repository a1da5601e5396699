"""OpenSSL, through `cryptography`.

It has DES only as 3DES with three equal keys, which takes three times as long and so is not offered as DES.
"""

from collections.abc import Sequence
from typing import Any

import cryptography
from cryptography.hazmat.backends.openssl.backend import backend
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cipherbench.adapters.chain import chain
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.catalog import Spec

_IN_PLACE_CHUNK = 1 << 16


def offers(spec: Spec) -> bool:
    return spec.algorithm.family == "aes"


def check() -> None:
    """The import has shown that the library works."""


def describe() -> dict[str, str]:
    return {"library": f"{backend.openssl_version_text()}, through cryptography {cryptography.__version__}"}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    block_size = step.spec.algorithm.block_size
    spare = block_size if step.spec.mode.whole_blocks else 0

    def new_context() -> Any:
        mode = modes.CTR(bytes(block_size)) if step.spec.mode.name == "ctr" else modes.ECB()
        cipher = Cipher(algorithms.AES(step.key), mode)
        return cipher.decryptor() if step.decrypt else cipher.encryptor()

    # A keyed context serves one thread at a time. Taking one from a list and putting it back is atomic.
    idle = [new_context()]

    def run(source: memoryview, target: memoryview, iv: bytes) -> None:
        try:
            context = idle.pop()
        except IndexError:
            context = new_context()
        if iv:
            context.reset_nonce(iv)
        try:
            _update(context, source, target, spare)
        except ValueError:
            # `cryptography` refuses, before it starts, to work in place. So each chunk is copied aside first.
            for start in range(0, len(source), _IN_PLACE_CHUNK):
                span = slice(start, start + _IN_PLACE_CHUNK)
                _update(context, memoryview(source[span].tobytes()), target[span], spare)
        idle.append(context)

    return run


def _update(context: Any, source: memoryview, target: memoryview, spare: int) -> None:
    """`update_into` wants `spare` bytes beyond its result, so the last block is done apart."""
    split = len(source) - spare
    if split > 0:
        context.update_into(source[:split], target)
    if spare and source:
        target[split:] = context.update(source[split:])
