"""PyCryptodome, the library that the papers used: today's release, or the one of their time.

It cannot give a keyed object a new IV, so in every mode but ECB each message pays for the key schedule.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from cipherbench.adapters.chain import calls_for, chain, through_copies
from cipherbench.adapters.protocol import Opener, Sealer, Step, Stream, Transform, Whole
from cipherbench.buffers import Buffer, fill_bytes
from cipherbench.catalog import GCM, Spec
from cipherbench.errors import BackendUnavailable

_MODULES = {
    "aes": "AES",
    "des": "DES",
    "triple_des": "DES3",
    "blowfish": "Blowfish",
    "rc4": "ARC4",
    "chacha20": "ChaCha20",
}
_WITHOUT_PARITY = bytes(byte & 0xFE for byte in range(256))
PACKAGES = {"pycryptodome": "Crypto", "pycryptodome-3.21": "Cryptodome"}
"""By back end. `pycryptodomex` is the same library under another name, so two releases can lie side by side."""


@functools.cache
def library_module(backend: str, name: str) -> Any:
    """Such as `Util.Padding`, for a paper's timer that calls the library itself."""
    return importlib.import_module(f"{PACKAGES[backend]}.{name}")


def cipher_module(backend: str, spec: Spec) -> Any:
    return library_module(backend, f"Cipher.{_MODULES[spec.algorithm.family]}")


class PyCryptodome:
    WORTH_COPYING = 1 << 17

    def __init__(self, name: str, only_version: str | None = None) -> None:
        self._name, self._package_name, self._only_version = name, PACKAGES[name], only_version
        self._module = functools.cache(lambda module: library_module(name, f"Cipher.{module}"))

    @functools.cached_property
    def _package(self) -> Any:
        wanted = self._only_version
        cure = f"Run: pip install pycryptodomex=={wanted}" if wanted else "Run: pip install pycryptodome"
        try:
            package = importlib.import_module(self._package_name)
        except ImportError as error:
            raise BackendUnavailable(f"{self._name} cannot load its library ({error}). {cure}") from error
        if wanted not in (None, package.__version__):
            raise BackendUnavailable(
                f"{self._name} needs pycryptodomex {wanted}, and {package.__version__} is installed. {cure}"
            )
        return package

    def offers(self, spec: Spec) -> bool:
        return spec.algorithm.family in _MODULES

    def check(self) -> None:
        _ = self._package

    def describe(self) -> dict[str, str]:
        return {"library": f"PyCryptodome {self._package.__version__}"}

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        if spec.algorithm.family == "triple_des":
            parts = (key + key).translate(_WITHOUT_PARITY)
            if parts[8:16] in (parts[:8], parts[16:24]):
                return "two neighbouring parts are equal, which reduces 3DES to DES"
        return None

    def keeps_key(self, spec: Spec) -> bool:
        return spec.mode.name == "ecb"

    def prepare(self, steps: Sequence[Step]) -> Transform:
        return chain(self.prepare_whole, steps)

    def prepare_whole(self, step: Step) -> Whole:
        new, decrypt, family = self._objects(step), step.decrypt, step.spec.algorithm.family
        kept = new(b"") if self.keeps_key(step.spec) else None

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
                    f"PyCryptodome {self._package.__version__} stops before the last block of chacha20's "
                    "32-bit counter. Use a later release, or backend='openssl'."
                ) from error

        return run

    def prepare_sealer(self, step: Step) -> Sealer:
        new, tag_size = self._objects(step), step.spec.mode.tag_size

        def seal(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer:
            gcm, size = new(iv).update(aad) if aad else new(iv), len(source)
            if target is None and size <= self.WORTH_COPYING:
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
            body = view[:-tag_size]
            result: Buffer | None = target
            # Before version 4 it would copy its result.
            if target is None and len(body) > self.WORTH_COPYING:
                result = fill_bytes(len(body), lambda blank: gcm.decrypt(body, blank) or len(body))
            elif target is None:
                result = gcm.decrypt(body)
            else:
                gcm.decrypt(body, target)
            return result if _is_right(gcm, bytes(view[-tag_size:])) else None

        return unseal if step.decrypt else seal

    def prepare_stream(self, step: Step) -> Opener:
        new = self._objects(step)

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

    def _objects(self, step: Step) -> Callable[[bytes], Any]:
        """A function that makes a keyed object for an IV."""
        family, key = step.spec.algorithm.family, step.key
        self.check()
        module = self._module(_MODULES[family])
        if family == "rc4":
            return lambda iv: module.new(key)
        if family == "chacha20":
            return lambda iv: _chacha20(module, key, iv)
        new, mode = module.new, getattr(module, f"MODE_{step.spec.mode.name.upper()}")
        match step.spec.mode.name:
            case "ecb":
                return lambda iv: new(key, mode)
            case "cfb":  # The library's default is to feed back only 8 bits.
                return lambda iv: new(key, mode, iv, segment_size=8 * len(iv))
            case "ctr":
                return lambda iv: new(key, mode, nonce=b"", initial_value=iv)
        return lambda iv: new(key, mode, iv)


def _is_right(gcm: Any, tag: bytes) -> bool:
    try:
        gcm.verify(tag)
    except ValueError:
        return False
    return True


def _chacha20(module: Any, key: bytes, iv: bytes) -> Any:
    chacha = module.new(key=key, nonce=iv[4:])
    if counter := int.from_bytes(iv[:4], "little"):
        chacha.seek(64 * counter)
    return chacha
