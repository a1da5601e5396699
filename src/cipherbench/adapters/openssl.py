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
            context.update_into(source, target)
        elif source:
            # update_into wants a block of spare room, which the place of the last block provides.
            context.update_into(source[:-block_size], target)
            target[-block_size:] = context.update(source[-block_size:])
        idle.append(context)

    return run
