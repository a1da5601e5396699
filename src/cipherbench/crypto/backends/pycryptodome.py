"""The back ends `pycryptodome` and `pycryptodome-3.21`: the installed release, and that fixed one.

The library cannot give a scheduled key a new IV, so every mode but ECB repeats the key schedule for each
message.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from cipherbench.crypto.backends.contract import Backend, Pieces, Prepared, Step, Stream, Traits
from cipherbench.crypto.backends.long_buffers import LONGEST_C_CALL, longest_pieces, through_copies
from cipherbench.crypto.buffers import SHORT, Buffer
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
_WITHOUT_PARITY = bytes(byte & 0xFE for byte in range(256))
_WORTH_COPYING = 1 << 17
"""A call to this library takes about as long as copying this many bytes."""
_ALL = slice(None)
PACKAGES = {"pycryptodome": "Crypto", "pycryptodome-3.21": "Cryptodome"}
"""The package of each back end. `pycryptodomex` is the same library renamed, so two releases can coexist."""


@functools.cache
def library_module(backend: str, name: str) -> Any:
    """A module of the back end's release of the library, such as `Util.Padding`."""
    return importlib.import_module(f"{PACKAGES[backend]}.{name}")


def cipher_module(backend: str, spec: Spec) -> Any:
    """The library's module for a cipher, such as `Crypto.Cipher.AES`."""
    return library_module(backend, f"Cipher.{_MODULES[spec.algorithm.family]}")


class PyCryptodome(Backend):
    TRAITS = Traits(
        library=True,
        python_library=True,
        on_vectors=("aes", "chacha20"),
        worth_copying=_WORTH_COPYING,
        longest_call=LONGEST_C_CALL,
    )

    def __init__(self, name: str, only_version: str | None = None) -> None:
        self._name = name
        self._only_version = only_version
        self._has = functools.cache(self._release_has)

    @functools.cached_property
    def _package(self) -> Any:
        wanted = self._only_version
        advice = f"Run: pip install pycryptodomex=={wanted}" if wanted else "Run: pip install pycryptodome"
        try:
            package = importlib.import_module(PACKAGES[self._name])
        except ImportError as error:
            raise BackendUnavailable(f"{self._name} cannot load its library ({error}). {advice}") from error
        if wanted not in (None, package.__version__):
            raise BackendUnavailable(
                f"{self._name} needs pycryptodomex {wanted}, and {package.__version__} is installed. {advice}"
            )
        return package

    def offers(self, spec: Spec) -> bool:
        return spec.algorithm.family in _MODULES and spec.algorithm.degree == 1 and self._has(spec)

    def _release_has(self, spec: Spec) -> bool:
        try:
            self.check()
            module = cipher_module(self._name, spec)
        except BackendUnavailable:
            return True  # Whoever asks for the cipher is then told how to install the library.
        except ImportError:
            return False
        return spec.mode.name in (STREAM, AEAD) or hasattr(module, _mode_constant(spec))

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

    def in_parts(self, spec: Spec) -> bool:
        return spec.mode.in_parts

    def prepare(self, step: Step) -> Prepared:
        self.check()
        new_cipher = _cipher_maker(cipher_module(self._name, step.spec), step)
        if step.spec.mode.tag_size:
            return _WithTag(step, new_cipher)
        return _WithoutTag(step, new_cipher, self._package.__version__)


class _WithoutTag(Prepared):
    def __init__(self, step: Step, new_cipher: Callable[[bytes], Any], version: str) -> None:
        super().__init__(step)
        self._new_cipher = new_cipher
        self._version = version
        self._family = step.spec.algorithm.family

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        try:
            self._fill(self._method_for(iv), source, target)
        except ValueError as error:
            if self._family != "chacha20":
                raise
            raise ValueError(
                f"PyCryptodome {self._version} stops before the last block of chacha20's "
                "32-bit counter. Use a later release, or backend='openssl'."
            ) from error
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        if self._family == "rc4" and len(source) <= _WORTH_COPYING:
            return bytes(self._method_for(iv)(source))
        if len(source) > SHORT:
            return super().run_to_bytes(source, iv, aad)
        # The library takes `bytes` and a `bytearray` faster than views, and than it makes its own result.
        result: Buffer = bytearray(len(source))
        self.run(bytes(source), result, iv, aad)
        return bytes(result)

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        return Stream(functools.partial(_update, functools.partial(self._fill, self._method_for(iv))))

    def own_calls(self, pieces: Pieces, iv: bytes, aad: bytes | None) -> list[Callable[[], object]]:
        if self.step.spec.mode.name == "ecb":
            return [functools.partial(self._method_for(iv), *piece) for piece in pieces]
        new_cipher, decrypt = self._new_cipher, self.step.decrypt
        if self._family == "rc4":
            [(source, target)] = pieces
            if len(source) <= _WORTH_COPYING:
                return [lambda: target.__setitem__(_ALL, new_cipher(iv).encrypt(source))]
            return [functools.partial(self.run, source, target, iv, None)]

        def call() -> None:
            cipher = new_cipher(iv)
            for source, target in pieces:
                (cipher.decrypt if decrypt else cipher.encrypt)(source, target)

        return [call]

    def _method_for(self, iv: bytes) -> Any:
        cipher = self._new_cipher(iv)
        return cipher.decrypt if self.step.decrypt else cipher.encrypt

    def _fill(self, process: Any, source: Buffer, target: memoryview) -> None:
        if self._family == "rc4":  # ARC4 cannot write into a buffer.
            through_copies(process, source, target)
        elif len(source):
            process(source, target)


class _WithTag(Prepared):
    def __init__(self, step: Step, new_cipher: Callable[[bytes], Any]) -> None:
        super().__init__(step)
        self._new_cipher = new_cipher
        self._mode = step.spec.mode.name
        self._tag_size = step.spec.mode.tag_size

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        cipher = self._start(iv, aad)
        if not self.step.decrypt:
            size = len(source)
            target[size:] = self._encrypt_into(cipher, source, target[:size])
            return True
        try:
            self._decrypt_into(cipher, *self._without_tag(memoryview(source)), target)
        except ValueError:
            return False
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        if len(source) > _WORTH_COPYING:
            source = memoryview(source)
            if self._mode != "ocb":  # The library would copy a long result that it made itself.
                return super().run_to_bytes(source, iv, aad)
        cipher = self._start(iv, aad)
        if not self.step.decrypt:
            return b"".join(cipher.encrypt_and_digest(source))
        try:
            plaintext: bytes = cipher.decrypt_and_verify(*self._without_tag(source))
        except ValueError:
            return None
        return plaintext

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        cipher = self._new_cipher(iv)
        for piece in longest_pieces(aad):
            cipher.update(piece)

        def finish(tag: bytes) -> bytes | None:
            if not self.step.decrypt:
                return bytes(cipher.digest())
            try:
                cipher.verify(tag)
            except ValueError:
                return None
            return b""

        process = cipher.decrypt if self.step.decrypt else cipher.encrypt
        return Stream(functools.partial(_update, process), finish)

    def own_calls(self, pieces: Pieces, iv: bytes, aad: bytes | None) -> list[Callable[[], object]]:
        [(source, target)] = pieces
        if self.step.decrypt:
            ciphertext, tag = self._without_tag(source)
            return [lambda: self._decrypt_into(self._start(iv, aad), ciphertext, tag, target)]
        body, room_for_tag = memoryview(target)[: len(source)], memoryview(target)[len(source) :]

        def call() -> None:
            room_for_tag[:] = self._encrypt_into(self._start(iv, aad), source, body)

        return [call]

    def _start(self, iv: bytes, aad: Buffer | None) -> Any:
        cipher = self._new_cipher(iv)
        if aad:
            cipher.update(aad)
        return cipher

    def _without_tag(self, ciphertext: Buffer) -> tuple[Buffer, bytes]:
        """The ciphertext without its tag, and the tag."""
        return ciphertext[: -self._tag_size], bytes(ciphertext[-self._tag_size :])

    def _encrypt_into(self, cipher: Any, source: Buffer, target: memoryview) -> bytes:
        """Returns the tag. OCB cannot write into a buffer, and GCM-SIV only in its one-shot call."""
        tag: bytes
        if self._mode == "ocb":
            target[:], tag = cipher.encrypt_and_digest(source)
        elif self._mode == "gcm-siv":
            _, tag = cipher.encrypt_and_digest(source, target)
        else:
            cipher.encrypt(source, target)
            tag = cipher.digest()
        return tag

    def _decrypt_into(self, cipher: Any, source: Buffer, tag: bytes, target: memoryview) -> None:
        """Raises `ValueError` for a wrong tag."""
        if self._mode == "ocb":
            target[:] = cipher.decrypt_and_verify(source, tag)
        elif self._mode == "gcm-siv":
            cipher.decrypt_and_verify(source, tag, target)
        else:
            cipher.decrypt(source, target)
            cipher.verify(tag)


def _update(process: Callable[[Buffer, memoryview], object], source: Buffer, target: memoryview) -> None:
    for piece, result in zip(longest_pieces(source), longest_pieces(target), strict=True):
        process(piece, result)


def _cipher_maker(module: Any, step: Step) -> Callable[[bytes], Any]:
    """A function that returns the library's cipher object for the IV that it is given."""
    key, new = step.key, module.new
    match step.spec.algorithm.family:
        case "rc4":
            return lambda iv: new(key)
        case "chacha20":
            return lambda iv: _chacha20(module, key, iv)
        case "aegis":
            variant = getattr(module, step.spec.name.upper().replace("-", "_"))
            return lambda iv: new(key, variant, nonce=iv)
    if step.spec.mode.name == AEAD:
        return lambda iv: new(key=key, nonce=iv)
    return _block_cipher_maker(module, step)


def _block_cipher_maker(module: Any, step: Step) -> Callable[[bytes], Any]:
    key, new = step.key, module.new
    mode = getattr(module, _mode_constant(step.spec))
    match step.spec.mode.name:
        case "ecb":  # The object has no state, so one serves every message.
            cipher = new(key, mode)
            return lambda iv: cipher
        case "cfb":  # The library's default is to feed back only 8 bits.
            return lambda iv: new(key, mode, iv, segment_size=8 * len(iv))
        case "ctr":
            return lambda iv: new(key, mode, nonce=b"", initial_value=iv)
        case "xts":
            return lambda iv: new(key, mode, tweak=iv)
        case "gcm-siv":
            return lambda iv: new(key, mode, nonce=iv)
    return lambda iv: new(key, mode, iv)


def _mode_constant(spec: Spec) -> str:
    return f"MODE_{spec.mode.name.upper().replace('-', '_')}"


def _chacha20(module: Any, key: bytes, iv: bytes) -> Any:
    chacha = module.new(key=key, nonce=iv[4:])
    counter = int.from_bytes(iv[:4], "little")
    if counter:
        chacha.seek(64 * counter)
    return chacha
