"""A reader's shared library with SUPERCOP's `crypto_aead` interface, called through ctypes."""

import ctypes
import random
import threading
import weakref
from collections.abc import Callable, Iterable
from ctypes import byref, c_char_p, c_ulonglong, c_void_p
from dataclasses import dataclass
from typing import Any

from cipherbench.crypto.backends.protocol import Sealer, Step
from cipherbench.crypto.buffers import Buffer, address, fill_bytes
from cipherbench.errors import VerificationError
from cipherbench.measure.own import builds
from cipherbench.measure.own.builds import Build

_BUFFER = (c_void_p, c_ulonglong)
_ENCRYPT = (c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_void_p, c_char_p, c_char_p)
"""`c, clen, m, mlen, ad, adlen, nsec, npub, k`"""
_DECRYPT = (c_void_p, c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_char_p, c_char_p)
"""`m, mlen, nsec, c, clen, ad, adlen, npub, k`"""
_SHORT = 4096
"""Up to this many bytes, copying a result is faster than writing it straight into new `bytes`."""
_SPARE = 1024
"""Bytes. Room for a key, a nonce or a tag that the library takes to be longer than the cipher's."""

_Call = Callable[[memoryview, Buffer, bytes, Buffer | None], int | None]
"""`call(room, source, iv, aad)` gives the length of the result in `room`, or None for a wrong tag."""


@dataclass(frozen=True)
class CFunction:
    build: Build
    symbol: str

    @property
    def path(self) -> str:
        return str(self.build.files[0].path)

    def sealer(self, step: Step) -> Sealer:
        return self._opener(step) if step.decrypt else self._sealer(step)

    def bound(self, decrypt: bool) -> Callable[..., int]:
        function = builds.load(self.build)[self.symbol]
        function.argtypes = _DECRYPT if decrypt else _ENCRYPT
        return function

    def _sealer(self, step: Step) -> Sealer:
        function, key, tag_size = self.bound(decrypt=False), step.key, step.spec.mode.tag_size

        def encrypt(room: memoryview, source: Buffer, iv: bytes, aad: Buffer | None) -> int:
            size, aad = len(source), aad or b""
            reported = c_ulonglong(size + tag_size)
            status = function(
                address(room), byref(reported), _pointer(source), size, _pointer(aad), len(aad), None, iv, key
            )
            if status:
                raise ValueError(f"{self.symbol} refused {size:,} bytes, with status {status}.")
            if reported.value != size + tag_size:
                raise self._wrong_length(size, size + tag_size, reported.value)
            return size + tag_size

        def seal(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer | None:
            if target is None:
                return _in_new_bytes(len(source) + tag_size, encrypt, source, iv, aad)
            encrypt(target, source, iv, aad)
            return target

        return seal

    def _opener(self, step: Step) -> Sealer:
        """SUPERCOP lets `decrypt` use as many bytes of its output as the ciphertext has, tag included.

        A caller's buffer has room only for the plaintext, so that is copied there from a buffer of ours.
        """
        function, key, tag_size = self.bound(decrypt=True), step.key, step.spec.mode.tag_size
        kept = _kept_buffers.setdefault("for all keys", _KeptBuffer())

        def decrypt(room: memoryview, source: Buffer, iv: bytes, aad: Buffer | None) -> int | None:
            size, aad = len(source), aad or b""
            reported = c_ulonglong(size)
            status = function(
                address(room), byref(reported), None, _pointer(source), size, _pointer(aad), len(aad), iv, key
            )
            if status:
                return None
            if reported.value != size - tag_size:
                raise self._wrong_length(size, size - tag_size, reported.value)
            return size - tag_size

        def unseal(source: Buffer, target: memoryview | None, iv: bytes, aad: Buffer | None) -> Buffer | None:
            if target is None:
                return _in_new_bytes(len(source), decrypt, source, iv, aad)
            if len(kept.room) < len(source):
                kept.room = memoryview(bytearray(len(source)))
            if (size := decrypt(kept.room, source, iv, aad)) is None:
                return None
            target[:] = kept.room[:size]
            return target

        return unseal

    def _wrong_length(self, given: int, wanted: int, reported: int) -> VerificationError:
        return VerificationError(
            f"{self.symbol} must turn {given:,} bytes into {wanted:,}, and reports a length of {reported:,}."
        )


class _KeptBuffer(threading.local):
    """One for each thread. A new one for each call would put the cost of fresh pages into the timer."""

    room = memoryview(b"")


_kept_buffers: weakref.WeakValueDictionary[str, _KeptBuffer] = weakref.WeakValueDictionary()
"""Shared, so that a new key is as fast as an old one. It is freed with the last `Cipher` that decrypts."""


def _pointer(buffer: Buffer) -> Any:
    return buffer if type(buffer) is bytes else address(buffer)


def _in_new_bytes(room_size: int, call: _Call, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
    if room_size <= _SHORT:
        room = memoryview(bytearray(room_size))
        size = call(room, source, iv, aad)
        return None if size is None else room[:size].tobytes()
    # A result this long is never empty, so an empty one stands for a wrong tag.
    return fill_bytes(room_size, lambda room: call(room, source, iv, aad) or 0) or None


def find(name: str, prefix: str) -> tuple[CFunction, CFunction]:
    """The two functions of a file, or of a library that the system knows by name."""
    build = builds.find(name)
    encrypt, decrypt = CFunction(build, f"{prefix}_encrypt"), CFunction(build, f"{prefix}_decrypt")
    for function in (encrypt, decrypt):
        if not hasattr(builds.load(build), function.symbol):
            raise ValueError(f"{name} has no function {function.symbol}. Is prefix={prefix!r} right?")
    return encrypt, decrypt


def check_bounds(
    encrypt: CFunction, decrypt: CFunction, cipher: str, tag_size: int, lengths: Iterable[int]
) -> None:
    """Each function must write only where SUPERCOP allows. This comes before any other call."""
    seal, unseal, generator = encrypt.bound(decrypt=False), decrypt.bound(decrypt=True), random.Random(0)
    for size in lengths:
        iv, key, reported = generator.randbytes(_SPARE), generator.randbytes(_SPARE), c_ulonglong()
        sealed_size = size + tag_size
        message, aad = _Fenced("m", size, generator), _Fenced("ad", size, generator)
        sealed, opened = _Fenced("c", sealed_size, generator), _Fenced("m", sealed_size, generator)

        status = seal(sealed.start, byref(reported), message.start, size, aad.start, size, None, iv, key)
        if status:
            raise VerificationError(f"{encrypt.symbol} cannot encrypt {size} bytes: status {status}.")
        if reported.value != sealed_size:
            raise VerificationError(
                f"{encrypt.symbol} adds {reported.value - size} bytes to a message of {size}, "
                f"and {cipher} has a tag of {tag_size}."
            )
        _require_bounds(f"{encrypt.symbol}, on a message of {size} bytes,", sealed, message, aad)

        for forged in (False, True):  # The code that clears the output after a wrong tag may overrun too.
            if forged:
                sealed.change_last_byte()
            reported.value = sealed_size
            unseal(opened.start, byref(reported), None, sealed.start, sealed_size, aad.start, size, iv, key)
            _require_bounds(f"{decrypt.symbol}, on a message of {size} bytes,", opened, sealed, aad)


class _Fenced:
    """An argument with random bytes in it and on both sides of it, which show where a function wrote."""

    def __init__(self, name: str, size: int, generator: random.Random) -> None:
        self.name, self.end = name, _SPARE + size
        self.now = ctypes.create_string_buffer(generator.randbytes(self.end + _SPARE))
        self.before = self.now.raw
        self.start = ctypes.addressof(self.now) + _SPARE

    def change_last_byte(self) -> None:
        self.now[self.end - 1] = bytes([self.before[self.end - 1] ^ 1])
        self.before = self.now.raw


def _require_bounds(call: str, output: _Fenced, *inputs: _Fenced) -> None:
    for each in inputs:
        if each.now.raw != each.before:
            raise VerificationError(f"{call} writes to its input {each.name}.")
    now = output.now.raw
    if now[:_SPARE] != output.before[:_SPARE] or now[output.end :] != output.before[output.end :]:
        raise VerificationError(f"{call} writes outside the clen bytes of its output {output.name}.")
    output.before = now
