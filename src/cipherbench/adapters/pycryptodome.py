"""PyCryptodome, the library that the papers used.

It cannot give a keyed object a new IV, so in every mode but ECB each message pays for the key schedule.
"""

from collections.abc import Sequence
from typing import Any

import Crypto
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20

from cipherbench.adapters.chain import chain, through_copies
from cipherbench.adapters.protocol import Opener, Step, Stream, Transform
from cipherbench.catalog import GCM, Spec

_BLOCK_CIPHERS: dict[str, Any] = {"aes": AES, "des": DES, "triple_des": DES3, "blowfish": Blowfish}


def offers(spec: Spec) -> bool:
    return spec.algorithm.family in (*_BLOCK_CIPHERS, "rc4", "chacha20")


def check() -> None:
    """The import has shown that the library works."""


def describe() -> dict[str, str]:
    return {"library": f"PyCryptodome {Crypto.__version__}"}


def key_objection(spec: Spec, key: bytes) -> str | None:
    if spec.algorithm.family == "triple_des":
        try:
            DES3.adjust_key_parity(key)
        except ValueError:
            return "two neighbouring parts are equal, which reduces 3DES to DES"
    return None


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    if step.spec.mode.name == "ecb":
        ecb = _new(step, b"")
        run_ecb = ecb.decrypt if step.decrypt else ecb.encrypt
        return lambda source, target, iv: run_ecb(source, output=target)
    return lambda source, target, iv: _new(step, iv).encrypt(source, output=target)


def prepare_stream(step: Step) -> Opener:
    def start(iv: bytes, aad: memoryview | None) -> Stream:
        cipher = _new(step, iv)
        run = cipher.decrypt if step.decrypt else cipher.encrypt

        def update(source: memoryview, target: memoryview) -> None:
            run(source, output=target)

        def finish(tag: bytes) -> bytes | None:
            try:
                return (cipher.verify(tag) or b"") if step.decrypt else cipher.digest()
            except ValueError:
                return None

        if step.spec.algorithm.family == "rc4":  # ARC4 has no `output`.
            return Stream(lambda source, target: through_copies(run, source, target))
        if aad:
            cipher.update(aad)
        return Stream(update, finish) if step.spec.mode == GCM else Stream(update)

    return start


def _new(step: Step, iv: bytes) -> Any:
    family, mode = step.spec.algorithm.family, step.spec.mode.name
    if family == "rc4":
        return ARC4.new(step.key)
    if family == "chacha20":
        chacha = ChaCha20.new(key=step.key, nonce=iv[4:])
        chacha.seek(64 * int.from_bytes(iv[:4], "little"))
        return chacha
    module = _BLOCK_CIPHERS[family]
    match mode:
        case "ecb":
            return module.new(step.key, module.MODE_ECB)
        case "cbc":
            return module.new(step.key, module.MODE_CBC, iv=iv)
        case "cfb":  # The library's default is to feed back only 8 bits.
            return module.new(step.key, module.MODE_CFB, iv=iv, segment_size=8 * len(iv))
        case "ofb":
            return module.new(step.key, module.MODE_OFB, iv=iv)
        case "ctr":
            return module.new(step.key, module.MODE_CTR, nonce=b"", initial_value=iv)
    return module.new(step.key, module.MODE_GCM, nonce=iv)
