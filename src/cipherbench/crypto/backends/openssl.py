"""The back end `openssl`: the OpenSSL inside the `cryptography` package.

It has DES only as 3DES with three equal keys, which takes three times as long and so is not offered as DES.
It can give a scheduled key a new IV only in CTR, ChaCha20 and the one-shot authenticated ciphers. The chained
modes, XTS, RC4 and GCM in parts repeat the key schedule for each message.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import cryptography
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.backends.openssl.backend import backend
from cryptography.hazmat.decrepit.ciphers import algorithms as old_algorithms
from cryptography.hazmat.decrepit.ciphers import modes as old_modes
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

from cipherbench.crypto.backends.contract import Backend, Pieces, Prepared, Step, Stream, Traits
from cipherbench.crypto.backends.long_buffers import LONGEST_C_CALL, longest_pieces, through_copies
from cipherbench.crypto.buffers import SHORT, Buffer
from cipherbench.crypto.catalog import SPECS, Spec

_LONGEST_OWN_RESULT = 1 << 15
"""Up to this many bytes, `update`, which copies its result, is faster than `update_into` on new `bytes`."""
_LARGEST_BLOCK = 16
"""`update_into` wants a block of room beyond its result."""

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


class OpenSSL(Backend):
    TRAITS = Traits(
        library=True,
        python_library=True,
        spare_room=_LARGEST_BLOCK,
        on_vectors=("aes", "chacha20"),
        longest_call=LONGEST_C_CALL,
    )

    def offers(self, spec: Spec) -> bool:
        return not spec.own and _is_supported(spec.plain.name)

    def describe(self) -> dict[str, str]:
        return {
            "library": f"{backend.openssl_version_text()}, through cryptography {cryptography.__version__}"
        }

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        if spec.algorithm.family != "rc4" or 8 * len(key) in old_algorithms.ARC4.key_sizes:
            return None
        allowed = ", ".join(str(bits // 8) for bits in sorted(old_algorithms.ARC4.key_sizes))
        return f"it has {len(key)} bytes, and not one of {allowed}"

    def keeps_key(self, spec: Spec) -> bool:
        return spec.mode.seekable or spec.mode.tag_size > 0

    def in_parts(self, spec: Spec) -> bool:
        return spec.mode.in_parts

    def prepare(self, step: Step) -> Prepared:
        return _WithTag(step) if step.spec.mode.tag_size else _WithoutTag(step)


@functools.cache
def _is_supported(name: str) -> bool:
    """Try the cipher. Only AES and SM4 have CTR, and only the legacy provider has Blowfish and RC4."""
    spec = SPECS[name]
    step = Step(spec, bytes(range(spec.algorithm.key_size)), False)
    try:
        if spec.mode.tag_size:
            _WithTag(step)
        else:
            _context_maker(step)(bytes(spec.iv_size))
    except (KeyError, UnsupportedAlgorithm):  # The tables above lack it, or this build does.
        return False
    return True


class _WithoutTag(Prepared):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        spec = step.spec
        self._new_context = _context_maker(step)
        self._reuses_contexts = spec.mode.seekable
        # A context serves one thread at a time. Taking one from a list and putting it back is atomic.
        self._idle = [self._new_context(bytes(spec.iv_size))] if self._reuses_contexts else []
        self._spare = spec.algorithm.block_size if spec.mode.whole_blocks else 0

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        context = self._context_for(iv)
        if self.step.spec.mode.in_parts:
            _update(context, self._spare, source, target)
        else:
            _update_once(context, source, target)
        if self._reuses_contexts:
            self._idle.append(context)
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        if len(source) > _LONGEST_OWN_RESULT:
            return super().run_to_bytes(source, iv, aad)
        context = self._context_for(iv)
        result: bytes = context.update(source)
        if self._reuses_contexts:
            self._idle.append(context)
        return result

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        return Stream(functools.partial(_update, self._new_context(iv), self._spare))

    def own_calls(self, pieces: Pieces, iv: bytes, aad: bytes | None) -> list[Callable[[], object]]:
        if self._reuses_contexts:
            context = self._idle[-1]
            restart = [functools.partial(context.reset_nonce, iv)] if iv else []
            return [*restart, *(functools.partial(context.update_into, *piece) for piece in pieces)]

        new_context = self._new_context

        def call() -> None:
            context = new_context(iv)
            for source, target in pieces:
                context.update_into(source, target)

        return [call]

    def _context_for(self, iv: bytes) -> Any:
        if not self._reuses_contexts:
            return self._new_context(iv)
        try:
            context = self._idle.pop()
        except IndexError:  # Other threads have them all.
            return self._new_context(iv)
        if iv:
            context.reset_nonce(iv)
        return context


class _WithTag(Prepared):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        # Each call works on a copy of this object's keyed context, so threads may share it.
        keyed = _AUTHENTICATED[step.spec.algorithm.family, step.spec.mode.name](step.key)
        self._to_bytes: Callable[..., bytes] = keyed.decrypt if step.decrypt else keyed.encrypt
        self._into = keyed.decrypt_into if step.decrypt else keyed.encrypt_into

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        try:
            self._into(iv, source, aad, target)
        except InvalidTag:
            return False
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        try:
            return self._to_bytes(iv, source, aad)
        except InvalidTag:
            return None

    def own_calls(self, pieces: Pieces, iv: bytes, aad: bytes | None) -> list[Callable[[], object]]:
        [(source, target)] = pieces
        exactly_the_result = memoryview(target)[: self.step.result_size(len(source))]
        return [functools.partial(self._into, iv, source, aad, exactly_the_result)]

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        context = _context_maker(self.step)(iv)
        for piece in longest_pieces(aad):
            context.authenticate_additional_data(piece)

        def finish(tag: bytes) -> bytes | None:
            if not self.step.decrypt:
                return bytes(context.finalize() + context.tag)
            try:
                return bytes(context.finalize_with_tag(tag))
            except InvalidTag:
                return None

        return Stream(functools.partial(_update, context, 0), finish)


def _context_maker(step: Step) -> Callable[[bytes], Any]:
    """A function that runs the key schedule, and returns a context for the IV that it is given."""
    family = step.spec.algorithm.family
    start = Cipher.decryptor if step.decrypt else Cipher.encryptor
    if family == "chacha20":
        return lambda iv: start(Cipher(_ALGORITHMS[family](step.key, iv), None))
    algorithm = _ALGORITHMS[family](step.key)
    if family == "rc4":
        rc4 = Cipher(algorithm, None)
        return lambda iv: start(rc4)
    mode = _MODES[step.spec.mode.name]
    return lambda iv: start(Cipher(algorithm, mode(iv)))


def _update(context: Any, spare: int, source: Buffer, target: memoryview) -> None:
    """Fill `target`. `update_into` wants `spare` bytes of room beyond its result, so those are copied."""
    size = len(source)
    if size <= SHORT:
        target[:] = context.update(source)
        return
    view, body = memoryview(source), size - spare
    try:
        context.update_into(view[:body], target)
    except ValueError:  # Since version 51 it refuses, before it starts, to work in place.
        through_copies(context.update, view, target)
        return
    if spare:
        target[body:] = context.update(view[body:])


def _update_once(context: Any, source: Buffer, target: memoryview) -> None:
    """Fill `target` in a single call, since XTS starts a new message with each one."""
    if len(source) > SHORT:
        # It refuses to work in place, and some releases want spare room.
        with contextlib.suppress(ValueError):
            context.update_into(source, target)
            return
    target[:] = context.update(source)
