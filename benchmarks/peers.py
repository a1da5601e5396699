"""Other libraries, each called as directly as Python can: a ready key, a ready buffer, no cipherbench."""

import ctypes
import ctypes.util
import functools
from collections.abc import Callable

import numpy as np
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

Call = Callable[[], object]
SPARE = 16
"""OpenSSL wants this much room beyond the message."""


def pycryptodome(
    name: str,
    key: bytes,
    iv: bytes | None,
    source: memoryview,
    out: memoryview,
    operation: str = "encrypt",
    **options: bool,
) -> Call:
    """Only an ECB object can serve a second message, so the other modes make a new one each time."""
    target, mode = out[: len(source)], name.rpartition("-")[2]
    if name == "rc4":  # It has no `output`. Returning its result spares it a copy.
        return lambda: ARC4.new(key).encrypt(source)
    if name == "chacha20":
        return lambda: ChaCha20.new(key=key, nonce=iv[4:]).encrypt(source, output=target)
    module = DES3 if "ede" in name else {"aes": AES, "des": DES, "blowfish": Blowfish}[name.split("-")[0]]
    settings = {
        "ecb": {},
        "cfb": {"iv": iv, "segment_size": 8 * module.block_size},
        "ctr": {"nonce": b"", "initial_value": iv},
    }
    new = functools.partial(
        module.new, key, getattr(module, f"MODE_{mode.upper()}"), **settings.get(mode, {"iv": iv}), **options
    )
    if mode == "ecb":
        return functools.partial(getattr(new(), operation), source, output=target)
    return lambda: getattr(new(), operation)(source, output=target)


def openssl(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    if not name.startswith("aes"):
        return None
    context = Cipher(algorithms.AES(key), modes.CTR(iv) if iv else modes.ECB()).encryptor()

    def call() -> None:
        if iv:
            context.reset_nonce(iv)
        context.update_into(source, out)

    return call


@functools.cache
def gcrypt_library() -> ctypes.CDLL | None:
    path = ctypes.util.find_library("gcrypt")
    if path is None:
        return None
    library = ctypes.CDLL(path)
    library.gcry_check_version.restype = ctypes.c_char_p
    library.gcry_check_version(None)
    return library


def libgcrypt(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    library = gcrypt_library()
    if library is None:
        return None
    algorithm = library.gcry_cipher_map_name(name.rpartition("-")[0].replace("-", "").encode())
    ecb_mode, ctr_mode = 1, 6
    handle, size = ctypes.c_void_p(), ctypes.c_size_t(len(source))
    origin, target = (np.asarray(view).ctypes.data_as(ctypes.c_void_p) for view in (source, out))
    _succeed(library.gcry_cipher_open(ctypes.byref(handle), algorithm, ctr_mode if iv else ecb_mode, 0))
    _succeed(library.gcry_cipher_setkey(handle, key, ctypes.c_size_t(len(key))))

    def call() -> None:
        if iv:
            _succeed(library.gcry_cipher_setctr(handle, iv, ctypes.c_size_t(len(iv))))
        _succeed(library.gcry_cipher_encrypt(handle, target, size, origin, size))

    return call


def _succeed(status: int) -> None:
    if status:
        raise RuntimeError(f"libgcrypt returned the error {status:#x}.")


PEERS = {"PyCryptodome": pycryptodome, "OpenSSL": openssl, "libgcrypt": libgcrypt}
