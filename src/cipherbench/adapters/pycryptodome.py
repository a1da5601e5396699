"""PyCryptodome, the library that the papers used."""

from collections.abc import Sequence
from typing import Any

import Crypto
from Crypto.Cipher import AES, DES

from cipherbench.adapters.chain import chain
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.catalog import Spec

_MODULES: dict[str, Any] = {"aes": AES, "des": DES}


def offers(spec: Spec) -> bool:
    return spec.algorithm.family in _MODULES


def check() -> None:
    """The import has shown that the library works."""


def describe() -> dict[str, str]:
    return {"library": f"PyCryptodome {Crypto.__version__}"}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    module = _MODULES[step.spec.algorithm.family]
    if step.spec.mode.name == "ecb":
        ecb = module.new(step.key, module.MODE_ECB)
        run_ecb = ecb.decrypt if step.decrypt else ecb.encrypt
        return lambda source, target, iv: run_ecb(source, output=target)

    # The library cannot give a keyed object a new counter, so each message pays for the key schedule.
    return lambda source, target, iv: module.new(
        step.key, module.MODE_CTR, nonce=b"", initial_value=iv
    ).encrypt(source, output=target)
