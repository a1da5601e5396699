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
from typing import Any, NamedTuple

import Crypto
import numpy as np
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20, ChaCha20_Poly1305
from cryptography.hazmat.backends.openssl import backend
from cryptography.hazmat.decrepit.ciphers import algorithms as decrepit
from cryptography.hazmat.decrepit.ciphers import modes as decrepit_modes
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

from cipherbench.crypto import catalog
from cipherbench.runtimes import toolchains

Call = Callable[[], object]
SPARE = 16
"""OpenSSL wants this much room beyond the message."""


class Task(NamedTuple):
    """One message. `out` has room to spare, and a ciphertext ends with its tag."""

    name: str
    key: bytes
    iv: bytes | None
    source: memoryview
    out: memoryview
    operation: str = "encrypt"

    @property
    def tag_size(self) -> int:
        return catalog.SPECS[self.name].mode.tag_size

    @property
    def decrypts(self) -> bool:
        return self.operation == "decrypt"

    @property
    def size(self) -> int:
        """Of the plaintext."""
        return len(self.source) - self.tag_size * self.decrypts


def pycryptodome_object(name: str, key: bytes, iv: bytes | None, **options: bool) -> Callable[[], Any]:
    """Gives an object at the start of a message. Only one in ECB can serve a second message."""
    if name == "rc4":
        return functools.partial(ARC4.new, key)
    if name == "chacha20":
        new, start = (
            functools.partial(ChaCha20.new, key=key, nonce=iv[4:]),
            64 * int.from_bytes(iv[:4], "little"),
        )
        return (lambda: (cipher := new()).seek(start) or cipher) if start else new
    if name == "chacha20-poly1305":
        return functools.partial(ChaCha20_Poly1305.new, key=key, nonce=iv)
    if name.startswith("aegis"):
        from Crypto.Cipher import AEGIS  # An older PyCryptodome can still race the others.

        return functools.partial(AEGIS.new, key, getattr(AEGIS, name.upper().replace("-", "_")), nonce=iv)
    mode = name.rpartition("-")[2]
    module = DES3 if "ede" in name else {"aes": AES, "des": DES, "blowfish": Blowfish}[name.split("-")[0]]
    settings = {
        "ecb": {},
        "cfb": {"iv": iv, "segment_size": 8 * module.block_size},
        "ctr": {"nonce": b"", "initial_value": iv},
        "gcm": {"nonce": iv},
        "xts": {"tweak": iv},
    }
    new = functools.partial(
        module.new, key, getattr(module, f"MODE_{mode.upper()}"), **settings.get(mode, {"iv": iv}), **options
    )
    return itertools.repeat(new()).__next__ if mode == "ecb" else new


def pycryptodome(task: Task, **options: bool) -> Call | None:
    name, key, iv, source, out, operation = task
    if name.startswith("rc6"):
        return None
    start, body, target = pycryptodome_object(name, key, iv, **options), source[: task.size], out[: task.size]
    if name == "rc4":  # It has no `output`. Returning its result spares it a copy.
        return lambda: start().encrypt(source)
    if name.endswith("ecb"):
        return functools.partial(getattr(start(), operation), source, output=target)
    if not task.tag_size:
        return lambda: getattr(start(), operation)(source, output=target)

    def call() -> None:
        getattr(cipher := start(), operation)(body, output=target)
        if task.decrypts:
            cipher.verify(source[len(body) :])
        else:
            out[len(body) : len(body) + task.tag_size] = cipher.digest()

    return call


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
        if mode == "xts":
            return lambda: begin(Cipher(algorithm, modes.XTS(iv)))
        if chained := {"cbc": modes.CBC, "cfb": decrepit_modes.CFB, "ofb": decrepit_modes.OFB}.get(mode):
            return lambda: begin(Cipher(algorithm, chained(iv)))
        context = begin(Cipher(algorithm, modes.CTR(iv) if iv else modes.ECB()))
    return (lambda: context.reset_nonce(iv) or context) if iv else itertools.repeat(context).__next__


def openssl(task: Task) -> Call | None:
    name, key, iv, source, out, operation = task
    if kind := {"gcm": aead.AESGCM, "poly1305": aead.ChaCha20Poly1305}.get(name.rpartition("-")[2]):
        target = out[: task.size + task.tag_size * (not task.decrypts)]
        return functools.partial(getattr(kind(key), f"{operation}_into"), iv, source, None, target)
    if not name.startswith("aes") and name not in (
        "chacha20",
        "des-ede3-ecb",
        "des-ede3-cbc",
        "blowfish-ecb",
    ):
        return None
    start = openssl_context(name, key, iv, operation)
    return lambda: start().update_into(source, out)


class PeerMissing(Exception):
    """Says how to install it."""


def _install(debian: str, fedora: str, homebrew: str) -> str:
    return f"Run `sudo apt-get install {debian}`, `sudo dnf install {fedora}` or `brew install {homebrew}`."


def _from_conda_forge(package: str, pattern: str) -> Path | None:
    """With micromamba or conda, it is installed beside the runtimes."""
    prefix = toolchains.INSTALLED / package
    if not any(prefix.glob(pattern)):
        toolchains.from_conda_forge(package, prefix)
    return min(prefix.glob(pattern), default=None)


def _newest(name: str, debian: str) -> ctypes.CDLL:
    """conda-forge's comes first, because a system's may be years older and several times slower."""
    path = _from_conda_forge(f"lib{name}", f"lib/lib{name}.[sd][oy]*") or ctypes.util.find_library(name)
    if path is None:
        raise PeerMissing(_install(debian, f"lib{name}", f"lib{name}"))
    return ctypes.CDLL(str(path))


def _built(
    source: str, variable: str, default: str, cure: str, *ways: Callable[[], list[Any]]
) -> ctypes.CDLL:
    """A little C or C++, linked in the first way that works. `variable` may name another compiler."""
    compiler = shlex.split(os.environ.get(variable, default))
    if shutil.which(compiler[0]) is None:
        raise PeerMissing(f"There is no compiler {compiler[0]!r}. {cure}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = Path(folder, "peer.so")
        command = [*compiler, "-O2", "-shared", "-fPIC", Path(__file__).with_name(source), "-o", built]
        for way in filter(None, (each() for each in ways)):
            if not (process := subprocess.run([*command, *way], capture_output=True, text=True)).returncode:
                return ctypes.CDLL(str(built))
    raise PeerMissing(f"The compiler said: {process.stderr.strip().partition(chr(10))[0]}. {cure}")


def _pointer(view: Any) -> ctypes.c_void_p:
    return np.asarray(view).ctypes.data_as(ctypes.c_void_p)


def _checked(function: Any, *arguments: Any) -> Call:
    """A call to C, where a result other than 0 is an error."""

    def call() -> None:
        if status := function(*arguments):
            raise RuntimeError(f"{function.__name__} returned {status:#x}.")

    return call


@functools.cache
def gcrypt_library() -> ctypes.CDLL:
    library = _newest("gcrypt", "libgcrypt20")
    library.gcry_check_version.restype = ctypes.c_char_p
    library.gcry_check_version(None)
    return library


def libgcrypt(task: Task) -> Call | None:
    name, key, iv, source, out, operation = task
    if name.startswith(("rc6", "aegis")):
        return None
    library, handle, size = gcrypt_library(), ctypes.c_void_p(), ctypes.c_size_t(task.size)
    algorithm, _, mode = name.rpartition("-") if "-" in name else (name, "", "stream")
    number = library.gcry_cipher_map_name(algorithm.replace("des-ede3", "3des").replace("-", "").encode())
    mode_numbers = {"ecb": 1, "cbc": 3, "stream": 4, "ctr": 6, "gcm": 9, "poly1305": 10, "xts": 13}
    _checked(library.gcry_cipher_open, ctypes.byref(handle), number, mode_numbers[mode], 0)()
    _checked(library.gcry_cipher_setkey, handle, key, ctypes.c_size_t(len(key)))()

    run = getattr(library, f"gcry_cipher_{operation}")
    steps = [_checked(run, handle, _pointer(out), size, _pointer(source), size)]
    if iv:
        restart = library.gcry_cipher_setctr if mode == "ctr" else library.gcry_cipher_setiv
        steps.insert(0, _checked(restart, handle, iv, ctypes.c_size_t(len(iv))))
    if task.tag_size:
        finish, sealed = (
            (library.gcry_cipher_checktag, source) if task.decrypts else (library.gcry_cipher_gettag, out)
        )
        steps.append(_checked(finish, handle, _pointer(sealed[task.size :]), ctypes.c_size_t(task.tag_size)))

    def call() -> None:
        for step in steps:
            step()

    return call


@functools.cache
def sodium_library() -> ctypes.CDLL:
    library = _newest("sodium", "libsodium23")
    library.sodium_init()
    library.sodium_version_string.restype = ctypes.c_char_p
    if not hasattr(library, "crypto_aead_aegis128l_encrypt"):
        raise PeerMissing(
            "This one is older than 1.0.19. With micromamba or conda, a newer one is installed."
        )
    return library


def libsodium(task: Task) -> Call | None:
    """Its AEGIS has tags of 32 bytes. It makes or checks its own, and is given the ciphertext alone."""
    name, key, iv, source, out, _ = task
    library, size = sodium_library(), ctypes.c_ulonglong(task.size)
    origin, target, no_aad = _pointer(source), _pointer(out), (None, ctypes.c_ulonglong(0))
    if name == "chacha20":
        counter = int.from_bytes(iv[:4], "little")
        return _checked(
            library.crypto_stream_chacha20_ietf_xor_ic, target, origin, size, iv[4:], counter, key
        )
    known = {
        "aes-256-gcm": "aes256gcm",
        "chacha20-poly1305": "chacha20poly1305_ietf",
        "aegis-128l": "aegis128l",
        "aegis-256": "aegis256",
    }
    if name not in known or (name == "aes-256-gcm" and not library.crypto_aead_aes256gcm_is_available()):
        return None
    encrypt, decrypt = (
        getattr(library, f"crypto_aead_{known[name]}_{each}crypt_detached") for each in ("en", "de")
    )
    tag = _pointer((source if task.decrypts else out)[task.size :])
    if name.startswith("aegis"):
        tag = ctypes.create_string_buffer(32)
        if task.decrypts:
            pycryptodome(task)()
            _checked(encrypt, target, tag, None, target, size, *no_aad, None, iv, key)()
    if task.decrypts:
        return _checked(decrypt, target, None, origin, size, tag, *no_aad, iv, key)
    return _checked(encrypt, target, tag, None, origin, size, *no_aad, None, iv, key)


@functools.cache
def ipsec_library() -> ctypes.CDLL:
    cure = "It is for x86 alone. Run `sudo apt-get install gcc libipsec-mb-dev`."
    library = _built("ipsec_mb.c", "CC", "cc", cure, lambda: ["-lIPSec_MB"])
    library.version.restype, library.new_cipher.restype = ctypes.c_char_p, ctypes.c_void_p
    return library


def ipsec_mb(task: Task, count: int | None = None) -> Call | None:
    """With `count`, the task holds so many messages of one length in a row, and as many IVs.

    Its ChaCha20 always counts from 1, and its CTR carries within 32 bits.
    """
    name, key, iv, source, out, _ = task
    if not name.startswith(("aes-128", "aes-256", "chacha20", "des-ede3-cbc")) or name.endswith("xts"):
        return None
    library, iv = ipsec_library(), iv[4:] if name == "chacha20" else iv or b""
    sizes = map(ctypes.c_size_t, (len(key), len(iv) // (count or 1)))
    cipher = ctypes.c_void_p(library.new_cipher(name.encode(), key, *sizes, task.decrypts))
    arguments = cipher, _pointer(source), _pointer(out), iv
    if count is None:
        return _checked(library.run_one, *arguments, ctypes.c_size_t(task.size))
    size = len(source) // count - task.tag_size * task.decrypts
    return _checked(library.run_many, *arguments, ctypes.c_size_t(size), ctypes.c_size_t(count))


@functools.cache
def cryptopp_library() -> ctypes.CDLL:
    def from_conda_forge() -> list[Any]:
        archive = _from_conda_forge("cryptopp", "lib/libcryptopp.a")
        return [archive, "-I", archive.parents[1] / "include"] if archive else []

    cure = _install("g++ libcrypto++-dev", "gcc-c++ cryptopp-devel", "cryptopp")
    library = _built("cryptopp_rc6.cpp", "CXX", "c++", cure, lambda: ["-lcryptopp"], from_conda_forge)
    library.rc6_new.restype = ctypes.c_void_p
    return library


def cryptopp(task: Task) -> Call | None:
    name, key, iv, source, out, _ = task
    if name not in ("rc6-ecb", "rc6-ctr") or task.decrypts:
        return None
    library = cryptopp_library()
    cipher = ctypes.c_void_p(library.rc6_new(key, ctypes.c_size_t(len(key)), iv))
    size = ctypes.c_size_t(len(source))
    return functools.partial(library.rc6_encrypt, cipher, iv, _pointer(out), _pointer(source), size)


PEERS = {
    "PyCryptodome": pycryptodome,
    "OpenSSL": openssl,
    "libgcrypt": libgcrypt,
    "ipsec-mb": ipsec_mb,
    "libsodium": libsodium,
    "Crypto++": cryptopp,
}
"""Each makes a call for a task, or returns None if it lacks the cipher."""

_VERSIONS = {
    "PyCryptodome": lambda: Crypto.__version__,
    "OpenSSL": lambda: backend.openssl_version_text().split()[1],
    "libgcrypt": lambda: gcrypt_library().gcry_check_version(None).decode().removesuffix("-unknown"),
    "ipsec-mb": lambda: ipsec_library().version().decode(),
    "libsodium": lambda: sodium_library().sodium_version_string().decode(),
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
            print(f"{peer} is missing, so it is not in the race. {cure}", file=sys.stderr)
    return versions
