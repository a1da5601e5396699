"""A reader's shared library with SUPERCOP's `crypto_aead` interface, called through ctypes."""

import ctypes
import ctypes.util
import functools
import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable
from ctypes import byref, c_char_p, c_ulonglong, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cipherbench.adapters.protocol import Sealer, Step
from cipherbench.buffers import Buffer, address, fill_bytes
from cipherbench.errors import BackendUnavailable, VerificationError

_BUFFER = (c_void_p, c_ulonglong)
_ENCRYPT = (c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_void_p, c_char_p, c_char_p)
"""`c, clen, m, mlen, ad, adlen, nsec, npub, k`"""
_DECRYPT = (c_void_p, c_void_p, c_void_p, *_BUFFER, *_BUFFER, c_char_p, c_char_p)
"""`m, mlen, nsec, c, clen, ad, adlen, npub, k`"""
_SHORT = 4096
_SPARE = 1024
"""Bytes. Room for a key, a nonce or a tag that the library takes to be longer than the cipher's."""

_first_loaded: dict[str, str] = {}
"""The digest of each file that this process has loaded."""


@dataclass(frozen=True)
class CFunction:
    """It travels to another process as a name, and is the same code there or an error."""

    path: str
    digest: str
    symbol: str

    def sealer(self, step: Step) -> Sealer:
        function, key, decrypt = self._bound(step.decrypt), step.key, step.decrypt
        growth = -step.spec.mode.tag_size if decrypt else step.spec.mode.tag_size

        def run(source: Buffer, target: Any, iv: bytes, aad: Buffer | None) -> Buffer | None:
            if target is None:
                return into_new_bytes(source, iv, aad)
            data, length = source if type(source) is bytes else address(source), byref(c_ulonglong())
            extra, extra_size = (aad if type(aad) is bytes else address(aad), len(aad)) if aad else (b"", 0)
            if decrypt:
                failed = function(
                    address(target), length, None, data, len(source), extra, extra_size, iv, key
                )
                return None if failed else target
            if status := function(
                address(target), length, data, len(source), extra, extra_size, None, iv, key
            ):
                raise ValueError(f"{self.symbol} refused {len(source):,} bytes, with status {status}.")
            return target

        def into_new_bytes(source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
            if (size := len(source) + growth) <= _SHORT:
                result = run(source, memoryview(bytearray(size)), iv, aad)
                return None if result is None else result.tobytes()
            return fill_bytes(size, lambda blank: len(run(source, blank, iv, aad) or b"")) or None

        return run

    def require_tag_size(self, wanted: int, cipher: str) -> None:
        """Of the encrypting function. A longer tag would be written beyond a result's buffer."""
        size, room, zeros = c_ulonglong(), ctypes.create_string_buffer(_SPARE), bytes(_SPARE)
        if status := self._bound(False)(room, byref(size), zeros, 0, zeros, 0, None, zeros, zeros):
            raise VerificationError(f"{self.symbol} cannot encrypt an empty message: status {status}.")
        if size.value != wanted:
            raise VerificationError(
                f"{self.symbol} adds {size.value} bytes, and {cipher} has a tag of {wanted}."
            )

    def _bound(self, decrypt: bool) -> Callable[..., int]:
        function = _load(self.path, self.digest)[self.symbol]
        function.argtypes = _DECRYPT if decrypt else _ENCRYPT
        return function


def find(name: str, prefix: str) -> tuple[CFunction, CFunction]:
    """The two functions of a file, or of a library that the system knows by name."""
    symbols, stem = (
        (f"{prefix}_encrypt", f"{prefix}_decrypt"),
        re.fullmatch(r"lib([\w+-]+)\.(so|dylib)", name),
    )
    if is_file := Path(name).is_file():
        name = str(Path(name).resolve())
    try:
        library = ctypes.CDLL(name)
    except OSError as error:
        # The name without a version is a link, which comes only with a system's package for developers.
        if not (versioned := stem and ctypes.util.find_library(stem[1])):
            raise ValueError(f"The library {name!r} cannot be loaded: {error}.") from None
        library = ctypes.CDLL(versioned)
    for symbol in symbols:
        if not hasattr(library, symbol):
            raise ValueError(f"{name} has no function {symbol}. Is prefix={prefix!r} right?")
    path = name if is_file else _file_of(library[symbols[0]])
    return CFunction(path, _digest(path), symbols[0]), CFunction(path, _digest(path), symbols[1])


def _file_of(function: Any) -> str:
    found: Any = (c_char_p * 4)()  # A `Dl_info`, which starts with the file's name.
    ctypes.CDLL(None).dladdr(function, found)
    return str(Path(found[0].decode()).resolve())


def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def _load(path: str, digest: str) -> ctypes.CDLL:
    if not Path(path).is_file() or _digest(path) != digest:
        raise BackendUnavailable(f"{path} is missing here, or has changed since it was added. Add it again.")
    if _first_loaded.setdefault(path, digest) == digest:
        library = ctypes.CDLL(path)
    else:  # It was built again, and under this name the system would hand out the old code.
        with tempfile.TemporaryDirectory(prefix=f"cipherbench-{digest[:16]}-") as folder:
            library = ctypes.CDLL(shutil.copy(path, folder))
    if hasattr(library, "sodium_init"):  # Without it, libsodium runs its slow portable code.
        library.sodium_init()
    return library
