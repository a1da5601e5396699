"""PyCryptodome, the library that the papers used: today's release, or the one of their time.

It cannot give a keyed object a new IV, so in every mode but ECB each message pays for the key schedule.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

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
from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.catalog import AEAD, STREAM, Spec
from cipherbench.errors import BackendUnavailable

_MODULES = {
    "aes": "AES",
    "des": "DES",
    "triple_des": "DES3",
    "blowfish": "Blowfish",
    "rc4": "ARC4",
    "chacha20": "ChaCha20",
    "chacha20_poly1305": "ChaCha20_Poly1305",
    "aegis": "AEGIS",
    "ascon": "Ascon",
}
_SHORT = 4096
"""Bytes. For so few, our own buffer and a copy are quicker than the result that the library makes."""
_WITHOUT_PARITY = bytes(byte & 0xFE for byte in range(256))
PACKAGES = {"pycryptodome": "Crypto", "pycryptodome-3.21": "Cryptodome"}
"""By back end. `pycryptodomex` is the same library under another name, so two releases can coexist."""


@functools.cache
def library_module(backend: str, name: str) -> Any:
    """Such as `Util.Padding`, for a paper's timer that calls the library itself."""
    return importlib.import_module(f"{PACKAGES[backend]}.{name}")


def cipher_module(backend: str, spec: Spec) -> Any:
    return library_module(backend, f"Cipher.{_MODULES[spec.algorithm.family]}")


class PyCryptodome:
    TRAITS = Traits(
        library=True, on_vectors=("aes", "chacha20"), worth_copying=1 << 17, longest_call=LONGEST_CALL
    )

    def __init__(self, name: str, only_version: str | None = None) -> None:
        self._name, self._package_name, self._only_version = name, PACKAGES[name], only_version
        self._has = functools.cache(self._probe)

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
        return spec.algorithm.family in _MODULES and self._has(spec)

    def _probe(self, spec: Spec) -> bool:
        """Releases differ in what they have."""
        try:
            self.check()
            module = cipher_module(self._name, spec)
        except BackendUnavailable:
            return True  # So that whoever asks for it is told the cure.
        except ImportError:
            return False
        return spec.mode.name in (STREAM, AEAD) or hasattr(module, _constant(spec))

    def in_parts(self, spec: Spec) -> bool:
        return spec.mode.in_parts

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
                if not tail or family == "rc4" or len(tail) > _SHORT:
                    return process(tail) if tail else b""
                process(bytes(tail), result := bytearray(len(tail)))
                return bytes(result)
            except ValueError as error:
                if family != "chacha20":
                    raise
                raise ValueError(
                    f"PyCryptodome {self._package.__version__} stops before the last block of chacha20's "
                    "32-bit counter. Use a later release, or backend='openssl'."
                ) from error

        return run

    def prepare_sealer(self, step: Step) -> Sealer:
        new, tag_size, decrypt = self._objects(step), step.spec.mode.tag_size, step.decrypt
        seal_into, open_into = _WRITERS.get(step.spec.mode.name, (_seal_into, _open_into))
        short = self.TRAITS.worth_copying

        def write(target: memoryview, cipher: Any, source: Buffer) -> int:
            if decrypt:
                open_into(cipher, source[:-tag_size], bytes(source[-tag_size:]), target)
            else:
                target[len(source) :] = seal_into(cipher, source, target[: len(source)])
            return len(target)

        def run(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer | None:
            cipher = new(iv)
            if aad:
                cipher.update(aad)
            try:
                if target is not None:
                    write(target, cipher, memoryview(source) if decrypt else source)
                    return target
                if len(source) > short:
                    source = memoryview(source)
                    if seal_into is not _seal_and_copy:  # Before version 4 it would copy its result.
                        size = len(source) - tag_size if decrypt else len(source) + tag_size
                        return fill_bytes(size, write, cipher, source)
                if decrypt:
                    return cipher.decrypt_and_verify(source[:-tag_size], bytes(source[-tag_size:]))
                return b"".join(cipher.encrypt_and_digest(source))
            except ValueError:
                if decrypt:
                    return None
                raise

        return run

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
            return Stream(update, finish) if step.spec.mode.tag_size else Stream(update)

        return start

    def _objects(self, step: Step) -> Callable[[bytes], Any]:
        """A function that makes a keyed object for an IV."""
        spec, key = step.spec, step.key
        self.check()
        module = library_module(self._name, f"Cipher.{_MODULES[spec.algorithm.family]}")
        new = module.new
        match spec.algorithm.family:
            case "rc4":
                return lambda iv: new(key)
            case "chacha20":
                return lambda iv: _chacha20(module, key, iv)
            case "aegis":
                variant = getattr(module, spec.name.upper().replace("-", "_"))
                return lambda iv: new(key, variant, nonce=iv)
        if spec.mode.name == AEAD:
            return lambda iv: new(key=key, nonce=iv)
        mode = getattr(module, _constant(spec))
        match spec.mode.name:
            case "ecb":
                return lambda iv: new(key, mode)
            case "cfb":  # The library's default is to feed back only 8 bits.
                return lambda iv: new(key, mode, iv, segment_size=8 * len(iv))
            case "ctr":
                return lambda iv: new(key, mode, nonce=b"", initial_value=iv)
            case "xts":
                return lambda iv: new(key, mode, tweak=iv)
            case "gcm-siv":
                return lambda iv: new(key, mode, nonce=iv)
        return lambda iv: new(key, mode, iv)


def _constant(spec: Spec) -> str:
    return f"MODE_{spec.mode.name.upper().replace('-', '_')}"


def _seal_into(cipher: Any, source: Buffer, target: memoryview) -> bytes:
    cipher.encrypt(source, target)
    return cipher.digest()


def _open_into(cipher: Any, source: Buffer, tag: bytes, target: memoryview) -> None:
    cipher.decrypt(source, target)
    cipher.verify(tag)


def _seal_and_copy(cipher: Any, source: Buffer, target: memoryview) -> bytes:
    target[:], tag = cipher.encrypt_and_digest(source)
    return tag


def _open_and_copy(cipher: Any, source: Buffer, tag: bytes, target: memoryview) -> None:
    target[:] = cipher.decrypt_and_verify(source, tag)


_WRITERS: dict[str, tuple[Any, Any]] = {
    "ocb": (_seal_and_copy, _open_and_copy),
    "gcm-siv": (
        lambda cipher, source, target: cipher.encrypt_and_digest(source, target)[1],
        lambda cipher, source, tag, target: cipher.decrypt_and_verify(source, tag, target),
    ),
}
"""For the modes whose `encrypt` and `decrypt` cannot write into a buffer."""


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
