"""The peers of our kernels: the package's own libraries in current builds, and three that are added here."""

import functools
import os
import re
import sys
from pathlib import Path
from typing import Any

import shims

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.c_libraries import finding
from cipherbench.crypto.backends.pycryptodome import cipher_module
from cipherbench.crypto.kernels import compiler
from cipherbench.errors import BackendUnavailable
from cipherbench.runtimes import toolchains

IPSEC_MB, CRYPTOPP, SODIUM_AEGIS = "ipsec-mb", "crypto++", "libsodium-aegis"
LONG_TAGS = {"aegis-128l": "long-tag-aegis-128l", "aegis-256": "long-tag-aegis-256"}
"""libsodium's AEGIS has a tag of 32 bytes. It does the same work, but counts as another cipher."""
INSTALLED = finding.INSTALLED / "peers"
"""It is apart from the runtimes, so that the studies do not find a newer OpenSSL after a race."""


def _from_conda_forge(package: str, pattern: str) -> Path | None:
    """Return a file of the package. With micromamba or conda, a missing package is installed first."""
    prefix = INSTALLED / package
    if not any(prefix.glob(pattern)):
        toolchains.from_conda_forge(package, prefix)
    return min(prefix.glob(pattern), default=None)


def use_current_builds() -> None:
    """Put conda-forge's C libraries first, unless the user has chosen others. None may be loaded yet.

    A system's build may be years older, and several times slower.
    """
    if not os.environ.get(finding.PATH_VARIABLE):
        packages = [registry.load(name).PACKAGE for name in registry.C_LIBRARIES]
        files = [
            _from_conda_forge(each.conda, f"lib/{each.name}.[sd][oy]*") for each in packages if each.conda
        ]
        os.environ[finding.PATH_VARIABLE] = os.pathsep.join(str(file.parent) for file in files if file)


def add_ipsec_mb() -> None:
    """It has no XTS, and its ChaCha20 always counts from 1, where ours takes the counter from the IV."""
    ciphers = [f"aes-{bits}-{mode}" for bits in (128, 256) for mode in ("gcm", "cbc", "ctr", "ecb")]
    ciphers.append("chacha20-poly1305")
    if "avx512f" in compiler.target()[2]:  # Otherwise its 3DES takes seconds for each MiB.
        ciphers.append("des-ede3-cbc")
    built = shims.build("ipsec_mb.c", lambda: ["-lIPSec_MB"])
    shims.register(IPSEC_MB, built, ciphers)


def add_cryptopp() -> None:
    def from_conda_forge() -> list[Any]:
        archive = _from_conda_forge("cryptopp", "lib/libcryptopp.a")
        return [archive, "-I", archive.parents[1] / "include"] if archive else []

    built = shims.build("cryptopp_rc6.cpp", lambda: ["-lcryptopp"], from_conda_forge)
    shims.register(CRYPTOPP, built, ["rc6-ecb", "rc6-ctr"])


def add_sodium_aegis() -> None:
    """AEGIS has no key schedule, so `add_library` is fair to it. PyCryptodome gives the known answer."""
    library = registry.load("libsodium").library
    if not library.has("crypto_aead_aegis128l_encrypt"):
        raise BackendUnavailable(f"libsodium {library.version} has no AEGIS.")
    for name, with_long_tag in LONG_TAGS.items():
        if name not in cb.ciphers("pycryptodome"):
            raise BackendUnavailable("This PyCryptodome has no AEGIS to check it with.")
        spec = catalog.SPECS[name]
        key, iv, aad, plaintext = (
            spec.known_answer.key,
            spec.known_answer.iv,
            b"header",
            bytes(range(250)) * 5,
        )
        module = cipher_module("pycryptodome", spec)
        reference = module.new(key, getattr(module, name.upper().replace("-", "_")), nonce=iv, mac_len=32)
        reference.update(aad)
        answer = key, iv, aad, plaintext, b"".join(reference.encrypt_and_digest(plaintext))
        prefix = f"crypto_aead_{name.replace('-', '')}"
        cb.add_library(SODIUM_AEGIS, with_long_tag, library.path, prefix=prefix, known_answer=answer)


_ADDED = {
    IPSEC_MB: (add_ipsec_mb, "It is for x86 alone. Run `sudo apt-get install gcc libipsec-mb-dev`."),
    SODIUM_AEGIS: (add_sodium_aegis, "It needs libsodium 1.0.19, which micromamba or conda would install."),
    CRYPTOPP: (
        add_cryptopp,
        "Run `sudo apt-get install g++ libcrypto++-dev`, `sudo dnf install gcc-c++ cryptopp-devel` or "
        "`brew install cryptopp`.",
    ),
}
"""How each is added, and what to do if that fails."""
PEERS = (*registry.MAINTAINED, *_ADDED)


@functools.cache
def is_there(peer: str) -> bool:
    """Add the peer if the package lacks it. If it is missing, say how to get it."""
    add, cure = _ADDED.get(peer, (lambda: registry.load(peer).check(), ""))
    try:
        add()
    except BackendUnavailable as cause:
        print(f"{peer} is missing, so it is not in the race. {cause} {cure}".strip(), file=sys.stderr)
        return False
    return True


def entries(name: str) -> tuple[list[str], list[str]]:
    """Return the ciphers and the back ends that `benchmark` needs for all the peers of one cipher."""
    ciphers = [name, LONG_TAGS[name]] if name in LONG_TAGS and is_there(SODIUM_AEGIS) else [name]
    return ciphers, [peer for peer in PEERS if is_there(peer) and set(ciphers) & set(cb.ciphers(peer))]


def versions() -> list[str]:
    """Each library with its version. libsodium's AEGIS is of the same build as its other ciphers."""
    present = [peer for peer in PEERS if peer != SODIUM_AEGIS and is_there(peer)]
    descriptions = [registry.load(peer).describe()["library"] for peer in present]
    return [re.match(r".*? \d[\w.]*", description)[0] for description in descriptions]
