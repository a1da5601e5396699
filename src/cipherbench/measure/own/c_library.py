"""A user's shared library with SUPERCOP's `crypto_aead` interface, called through ctypes."""

import ctypes
import random
import threading
import weakref
from collections.abc import Callable, Iterable
from ctypes import byref, c_char_p, c_ulonglong, c_void_p
from dataclasses import dataclass
from typing import Any

from cipherbench.crypto.backends.contract import Native, Prepared, Step
from cipherbench.crypto.buffers import Buffer, address, fill_bytes
from cipherbench.errors import VerificationError
from cipherbench.measure.own import builds
from cipherbench.measure.own.builds import Build

_BUFFER = (c_void_p, c_ulonglong)
_ENCRYPT = (c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_void_p, c_char_p, c_char_p)
"""`c, clen, m, mlen, ad, adlen, nsec, npub, k`"""
_DECRYPT = (c_void_p, c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_char_p, c_char_p)
"""`m, mlen, nsec, c, clen, ad, adlen, npub, k`"""
_SPARE = 1024
"""Spare bytes, in case the library takes a key, a nonce or a tag to be longer than the cipher's."""


@dataclass(frozen=True)
class CFunction:
    """One function of a library, by name, so that it can be sent to another process."""

    build: Build
    symbol: str

    @property
    def path(self) -> str:
        return str(self.build.files[0].path)

    @property
    def address(self) -> int:
        return ctypes.cast(builds.load(self.build)[self.symbol], c_void_p).value or 0

    def bound(self, decrypt: bool) -> Callable[..., int]:
        """Load the library, and return the function with the argument types of its direction."""
        function = builds.load(self.build)[self.symbol]
        function.argtypes = _DECRYPT if decrypt else _ENCRYPT
        return function


def prepare(step: Step, encrypt: CFunction, decrypt: CFunction) -> Prepared:
    return (_Decryption if step.decrypt else _Encryption)(step, encrypt, decrypt)


class _Direction(Prepared):
    def __init__(self, step: Step, encrypt: CFunction, decrypt: CFunction) -> None:
        super().__init__(step)
        self._encrypts = encrypt
        self._function = decrypt if step.decrypt else encrypt
        self._symbol = self._function.symbol
        self._call = self._function.bound(step.decrypt)

    def native(self, setup: bool) -> Native:
        """The interface has no ready key, so its set-up is timed as the encryption of an empty message."""
        from cipherbench.crypto.kernels.native import crypto_aead  # This loads Numba.

        state = crypto_aead.state(self._function.address, self.step.key, for_the_key=self._encrypts.address)
        for_a_key = crypto_aead.for_an_empty_message() if setup else 0
        return Native(crypto_aead.for_a_message(self.step.decrypt), state, for_a_key)


class _Encryption(_Direction):
    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        size, aad, key = len(source), aad or b"", self.step.key
        reported = c_ulonglong(len(target))
        status = self._call(
            address(target), byref(reported), _pointer(source), size, _pointer(aad), len(aad), None, iv, key
        )
        if status:
            raise ValueError(f"{self._symbol} refused {size:,} bytes, with status {status}.")
        if reported.value != len(target):
            raise _wrong_length(self._symbol, size, len(target), reported.value)
        return True


class _Decryption(_Direction):
    """SUPERCOP lets `decrypt` use as many bytes of its output as the ciphertext has, tag included.

    A caller's buffer has room only for the plaintext, so that is copied there from a buffer of ours.
    """

    def __init__(self, step: Step, encrypt: CFunction, decrypt: CFunction) -> None:
        super().__init__(step, encrypt, decrypt)
        self._kept = _kept_buffers.setdefault("for all keys", _KeptBuffer())

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        kept = self._kept
        if len(kept.room) < len(source):
            kept.room = memoryview(bytearray(len(source)))
        if not self._decrypt_into(kept.room, source, iv, aad):
            return False
        target[:] = kept.room[: len(target)]
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        """New `bytes` can be given the extra room and then be cut, which saves the copy."""
        is_right = True

        def fill(room: memoryview) -> int:
            nonlocal is_right
            is_right = self._decrypt_into(room, source, iv, aad)
            return self.step.result_size(len(source))

        plaintext = fill_bytes(len(source), fill)
        return plaintext if is_right else None

    def _decrypt_into(self, room: memoryview, source: Buffer, iv: bytes, aad: Buffer | None) -> bool:
        """Returns False for a wrong tag."""
        size, aad, key = len(source), aad or b"", self.step.key
        reported = c_ulonglong(size)
        status = self._call(
            address(room), byref(reported), None, _pointer(source), size, _pointer(aad), len(aad), iv, key
        )
        if status:
            return False
        if reported.value != self.step.result_size(size):
            raise _wrong_length(self._symbol, size, self.step.result_size(size), reported.value)
        return True


class _KeptBuffer(threading.local):
    """A buffer for each thread. A new one for each call would add the cost of page faults to the time."""

    room = memoryview(b"")


_kept_buffers: weakref.WeakValueDictionary[str, _KeptBuffer] = weakref.WeakValueDictionary()
"""All keys share one, so that a new key is as fast as an old one. It is freed with the last `Cipher`."""


def _wrong_length(symbol: str, given: int, wanted: int, reported: int) -> VerificationError:
    return VerificationError(
        f"{symbol} must turn {given:,} bytes into {wanted:,}, and reports a length of {reported:,}."
    )


def _pointer(buffer: Buffer) -> Any:
    """A buffer as ctypes takes it for a `void *`."""
    return buffer if type(buffer) is bytes else address(buffer)


def find(name: str, prefix: str) -> tuple[CFunction, CFunction]:
    """The functions that encrypt and decrypt, in a file or in a library that the system knows by name."""
    build = builds.find(name)
    encrypt, decrypt = CFunction(build, f"{prefix}_encrypt"), CFunction(build, f"{prefix}_decrypt")
    for function in (encrypt, decrypt):
        if not hasattr(builds.load(build), function.symbol):
            raise ValueError(f"{name} has no function {function.symbol}. Is prefix={prefix!r} right?")
    return encrypt, decrypt


def check_bounds(
    encrypt: CFunction, decrypt: CFunction, cipher: str, tag_size: int, lengths: Iterable[int]
) -> None:
    """Check that each function writes only where SUPERCOP allows. This must come before any other call."""
    seal, unseal = encrypt.bound(decrypt=False), decrypt.bound(decrypt=True)
    generator = random.Random(0)
    for size in lengths:
        iv, key = generator.randbytes(_SPARE), generator.randbytes(_SPARE)
        reported = c_ulonglong()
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
        self.name = name
        self.end = _SPARE + size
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
