"""Other libraries, each called as directly as Python can: a ready key, a ready buffer, no cipherbench."""

import ctypes
import ctypes.util
import functools
from collections.abc import Callable

import numpy as np
from Crypto.Cipher import AES, DES
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

Call = Callable[[], object]
SPARE = 16
"""OpenSSL wants this much room beyond the message."""


def pycryptodome(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    module, target = DES if name.startswith("des") else AES, out[: len(source)]
    if iv is None:
        return functools.partial(module.new(key, module.MODE_ECB).encrypt, source, output=target)
    return lambda: module.new(key, module.MODE_CTR, nonce=b"", initial_value=iv).encrypt(
        source, output=target
    )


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
