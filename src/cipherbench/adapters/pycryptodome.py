"""PyCryptodome, the library that the papers used.

It cannot give a keyed object a new IV, so in every mode but ECB each message pays for the key schedule.
"""

from collections.abc import Callable, Sequence
from typing import Any

import Crypto
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20

from cipherbench.adapters.chain import calls_for, chain, through_copies
from cipherbench.adapters.protocol import Opener, Sealer, Step, Stream, Transform, Whole
from cipherbench.buffers import Buffer, fill_bytes
from cipherbench.catalog import GCM, Spec

WORTH_COPYING = 1 << 17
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


def keeps_key(spec: Spec) -> bool:
    return spec.mode.name == "ecb"


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(prepare_whole, steps)


def prepare_whole(step: Step) -> Whole:
    new, decrypt, family = _objects(step), step.decrypt, step.spec.algorithm.family
    kept = new(b"") if keeps_key(step.spec) else None

    def run(body: Buffer, target: Any, iv: bytes, tail: Buffer = b"") -> bytes:
        try:
            cipher = kept or new(iv)
            process = cipher.decrypt if decrypt else cipher.encrypt
            if size := len(body):
                if size < len(target):
                    target = target[:size]
                if family == "rc4":  # ARC4 has no `output`.
                    through_copies(process, memoryview(body), target)
                else:
                    process(body, target)
            return process(tail) if tail else b""
        except ValueError as error:
            if family != "chacha20":
                raise
            raise ValueError(
                f"PyCryptodome {Crypto.__version__} stops before the last block of chacha20's 32-bit "
                "counter. Upgrade it, or use backend='openssl'."
            ) from error

    return run


def prepare_sealer(step: Step) -> Sealer:
    new, tag_size = _objects(step), step.spec.mode.tag_size

    def seal(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer:
        gcm, size = new(iv).update(aad) if aad else new(iv), len(source)
        if target is None and size <= WORTH_COPYING:
            return gcm.encrypt(source) + gcm.digest()

        def write(result: memoryview) -> int:
            gcm.encrypt(source, result[:size])
            result[size:] = gcm.digest()
            return size + tag_size

        if target is None:
            return fill_bytes(size + tag_size, write)
        write(target)
        return target

    def unseal(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer | None:
        gcm, view = new(iv).update(aad) if aad else new(iv), memoryview(source)
        body, result = view[:-tag_size], target
        if target is None and len(body) > WORTH_COPYING:  # Before version 4 it would copy its result.
            result = fill_bytes(len(body), lambda blank: gcm.decrypt(body, blank) or len(body))
        elif target is None:
            result = gcm.decrypt(body)
        else:
            gcm.decrypt(body, target)
        return result if _is_right(gcm, bytes(view[-tag_size:])) else None

    return unseal if step.decrypt else seal


def prepare_stream(step: Step) -> Opener:
    new = _objects(step)

    def start(iv: bytes, aad: memoryview | None) -> Stream:
        cipher = new(iv)
        process = cipher.decrypt if step.decrypt else cipher.encrypt

        def update(source: memoryview, target: memoryview) -> None:
            for part, result in zip(calls_for(source), calls_for(target), strict=True):
                process(part, result)

        def finish(tag: bytes) -> bytes | None:
            return (b"" if _is_right(cipher, tag) else None) if step.decrypt else cipher.digest()

        if step.spec.algorithm.family == "rc4":
            return Stream(lambda source, target: through_copies(process, source, target))
        for part in calls_for(aad) if aad else ():
            cipher.update(part)
        return Stream(update, finish) if step.spec.mode == GCM else Stream(update)

    return start


def _is_right(gcm: Any, tag: bytes) -> bool:
    try:
        gcm.verify(tag)
    except ValueError:
        return False
    return True


def _objects(step: Step) -> Callable[[bytes], Any]:
    """A function that makes a keyed object for an IV."""
    family, key = step.spec.algorithm.family, step.key
    if family == "rc4":
        return lambda iv: ARC4.new(key)
    if family == "chacha20":
        return lambda iv: _chacha20(key, iv)
    module = _BLOCK_CIPHERS[family]
    new, mode = module.new, getattr(module, f"MODE_{step.spec.mode.name.upper()}")
    match step.spec.mode.name:
        case "ecb":
            return lambda iv: new(key, mode)
        case "cfb":  # The library's default is to feed back only 8 bits.
            return lambda iv: new(key, mode, iv, segment_size=8 * len(iv))
        case "ctr":
            return lambda iv: new(key, mode, nonce=b"", initial_value=iv)
    return lambda iv: new(key, mode, iv)


def _chacha20(key: bytes, iv: bytes) -> Any:
    chacha = ChaCha20.new(key=key, nonce=iv[4:])
    if counter := int.from_bytes(iv[:4], "little"):
        chacha.seek(64 * counter)
    return chacha
