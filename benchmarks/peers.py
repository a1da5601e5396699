"""Other libraries, each called as directly as Python can: a ready key, a ready buffer, no cipherbench."""

import ctypes
import ctypes.util
import functools
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import Crypto
import numpy as np
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20
from cryptography.hazmat.backends.openssl import backend
from cryptography.hazmat.decrepit.ciphers import algorithms as decrepit
from cryptography.hazmat.decrepit.ciphers import modes as decrepit_modes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cipherbench.runtimes import toolchains

Call = Callable[[], object]
SPARE = 16
"""OpenSSL wants this much room beyond the message."""


def pycryptodome_object(name: str, key: bytes, iv: bytes | None, **options: bool) -> Callable[[], Any]:
    """Gives an object at the start of a message. Only one in ECB can serve a second message."""
    if name == "rc4":
        return functools.partial(ARC4.new, key)
    if name == "chacha20":  # The IV's counter must be 0.
        return lambda: ChaCha20.new(key=key, nonce=iv[4:])
    mode = name.rpartition("-")[2]
    module = DES3 if "ede" in name else {"aes": AES, "des": DES, "blowfish": Blowfish}[name.split("-")[0]]
    settings = {
        "ecb": {},
        "cfb": {"iv": iv, "segment_size": 8 * module.block_size},
        "ctr": {"nonce": b"", "initial_value": iv},
        "gcm": {"nonce": iv},
    }
    new = functools.partial(
        module.new, key, getattr(module, f"MODE_{mode.upper()}"), **settings.get(mode, {"iv": iv}), **options
    )
    return itertools.repeat(new()).__next__ if mode == "ecb" else new


def pycryptodome(
    name: str,
    key: bytes,
    iv: bytes | None,
    source: memoryview,
    out: memoryview,
    operation: str = "encrypt",
    **options: bool,
) -> Call | None:
    if name.startswith("rc6"):
        return None
    start, target = pycryptodome_object(name, key, iv, **options), out[: len(source)]
    if name == "rc4":  # It has no `output`. Returning its result spares it a copy.
        return lambda: start().encrypt(source)
    if name.endswith("ecb"):
        return functools.partial(getattr(start(), operation), source, output=target)
    return lambda: getattr(start(), operation)(source, output=target)


def openssl_context(name: str, key: bytes, iv: bytes | None, operation: str = "encrypt") -> Callable[[], Any]:
    """Gives a context at the start of a message. Only one in ECB, CTR or ChaCha20 can serve a second."""
    begin, mode = getattr(Cipher, f"{operation}or"), name.rpartition("-")[2]
    if name == "rc4":
        return functools.partial(begin, Cipher(decrepit.ARC4(key), None))
    if name == "chacha20":
        context = begin(Cipher(algorithms.ChaCha20(key, iv), None))
    else:
        kind = {"aes": algorithms.AES, "des": decrepit.TripleDES, "blowfish": decrepit.Blowfish}
        algorithm = kind[name.split("-")[0]](key + key[:8] if name.startswith("des-ede-") else key)
        if chained := {"cbc": modes.CBC, "cfb": decrepit_modes.CFB, "ofb": decrepit_modes.OFB}.get(mode):
            return lambda: begin(Cipher(algorithm, chained(iv)))
        context = begin(Cipher(algorithm, modes.CTR(iv) if iv else modes.ECB()))
    return (lambda: context.reset_nonce(iv) or context) if iv else itertools.repeat(context).__next__


def openssl(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    if not name.startswith("aes") and name not in ("chacha20", "des-ede3-ecb", "blowfish-ecb"):
        return None
    start = openssl_context(name, key, iv)
    return lambda: start().update_into(source, out)


class PeerMissing(Exception):
    """Says how to install it."""


def _install(debian: str, fedora: str, homebrew: str) -> str:
    return f"Run `sudo apt-get install {debian}`, `sudo dnf install {fedora}` or `brew install {homebrew}`."


def _from_conda_forge(package: str, pattern: str) -> Path | None:
    """A library that the system lacks. With micromamba or conda, it is installed beside the runtimes."""
    prefix = toolchains.INSTALLED / package
    if not any(prefix.glob(pattern)):
        toolchains.from_conda_forge(package, prefix)
    return min(prefix.glob(pattern), default=None)


@functools.cache
def gcrypt_library() -> ctypes.CDLL:
    path = ctypes.util.find_library("gcrypt") or _from_conda_forge("libgcrypt", "lib/libgcrypt.*")
    if path is None:
        raise PeerMissing(_install("libgcrypt20", "libgcrypt", "libgcrypt"))
    library = ctypes.CDLL(str(path))
    library.gcry_check_version.restype = ctypes.c_char_p
    library.gcry_check_version(None)
    return library


def libgcrypt(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    if name.startswith("rc6"):
        return None
    library, is_stream = gcrypt_library(), name == "chacha20"
    algorithm = name if is_stream else name.rpartition("-")[0].replace("des-ede3", "3des").replace("-", "")
    ecb_mode, stream_mode, ctr_mode = 1, 4, 6
    mode = stream_mode if is_stream else ctr_mode if iv else ecb_mode
    handle, size = ctypes.c_void_p(), ctypes.c_size_t(len(source))
    origin, target = _pointer(source), _pointer(out)
    number = library.gcry_cipher_map_name(algorithm.encode())
    _succeed(library.gcry_cipher_open(ctypes.byref(handle), number, mode, 0))
    _succeed(library.gcry_cipher_setkey(handle, key, ctypes.c_size_t(len(key))))
    restart = library.gcry_cipher_setiv if is_stream else library.gcry_cipher_setctr

    def call() -> None:
        if iv:
            _succeed(restart(handle, iv, ctypes.c_size_t(len(iv))))
        _succeed(library.gcry_cipher_encrypt(handle, target, size, origin, size))

    return call


def _pointer(view: memoryview) -> ctypes.c_void_p:
    return np.asarray(view).ctypes.data_as(ctypes.c_void_p)


def _succeed(status: int) -> None:
    if status:
        raise RuntimeError(f"libgcrypt returned the error {status:#x}.")


@functools.cache
def cryptopp_library() -> ctypes.CDLL:
    """Crypto++ has no C interface, so a little C++ is built. CXX may name a compiler and its options."""
    cure = _install("g++ libcrypto++-dev", "gcc-c++ cryptopp-devel", "cryptopp")
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if shutil.which(compiler[0]) is None:
        raise PeerMissing(f"There is no C++ compiler {compiler[0]!r}. {cure}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, built = Path(__file__).with_name("cryptopp_rc6.cpp"), Path(folder, "rc6.so")
        command = [*compiler, "-O2", "-shared", "-fPIC", source, "-o", built]
        process = subprocess.run([*command, "-lcryptopp"], capture_output=True, text=True)
        if process.returncode and (archive := _from_conda_forge("cryptopp", "lib/libcryptopp.a")):
            command += [archive, "-I", archive.parents[1] / "include"]
            process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            raise PeerMissing(f"The compiler said: {process.stderr.strip().partition(chr(10))[0]}. {cure}")
        library = ctypes.CDLL(str(built))
    library.rc6_new.restype = ctypes.c_void_p
    return library


def cryptopp(name: str, key: bytes, iv: bytes | None, source: memoryview, out: memoryview) -> Call | None:
    if not name.startswith("rc6"):
        return None
    library = cryptopp_library()
    cipher = ctypes.c_void_p(library.rc6_new(key, ctypes.c_size_t(len(key)), iv))
    size = ctypes.c_size_t(len(source))
    return functools.partial(library.rc6_encrypt, cipher, iv, _pointer(out), _pointer(source), size)


PEERS = {"PyCryptodome": pycryptodome, "OpenSSL": openssl, "libgcrypt": libgcrypt, "Crypto++": cryptopp}
"""Each makes a call for a cipher and a message, or returns None if it lacks the cipher."""

_VERSIONS = {
    "PyCryptodome": lambda: Crypto.__version__,
    "OpenSSL": lambda: backend.openssl_version_text().split()[1],
    "libgcrypt": lambda: gcrypt_library().gcry_check_version(None).decode(),
    "Crypto++": lambda: ".".join(str(cryptopp_library().version())),
}


@functools.cache
def found() -> dict[str, str]:
    """The version of each peer that is there. For each of the others, the cure is printed."""
    versions = {}
    for peer, version in _VERSIONS.items():
        try:
            versions[peer] = version()
        except PeerMissing as cure:
            print(f"{peer} is missing, so its targets cannot be judged. {cure}", file=sys.stderr)
    return versions
