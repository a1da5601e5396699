"""Building small C libraries for the tests of `add_library`. Each wraps the real libsodium."""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import cipherbench as cb

SODIUM = os.environ.get("CIPHERBENCH_TEST_SODIUM") or ctypes.util.find_library("sodium")
IETF = "crypto_aead_chacha20poly1305_ietf"
"""The prefix of libsodium's functions for the cipher `NAME`."""
NAME, KEY, IV = "chacha20-poly1305", bytes(range(32)), bytes(range(12))
PROBE_SIZE = 777
"""A built library refuses a message of this length with a chosen status, which shows whose code runs."""
FROM_COMPILED_CODE = "!dladdr(__builtin_return_address(0), &caller)"
"""A C expression that is true under a native timer, whose code lies in no file, and false from Python."""

needs_sodium = pytest.mark.skipif(not SODIUM, reason="libsodium is not installed")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")

_SOURCE = """
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
typedef unsigned char *P; typedef unsigned long long N;
#ifdef __cplusplus
extern "C" {
#endif
static Dl_info caller;
int whose(void);
int IETF_encrypt(P, N *, P, N, P, N, P, P, P), IETF_decrypt(P, N *, P, P, N, P, N, P, P);
int crypto_aead_encrypt(P c, N *clen, P m, N mlen, P ad, N adlen, P nsec, P npub, P k) {
    BEFORE_ENCRYPTING;
    int status = IETF_encrypt(c, clen, m, mlen, ad, adlen, nsec, npub, k);
    AFTER_ENCRYPTING;
    return status;
}
int crypto_aead_decrypt(P m, N *mlen, P nsec, P c, N clen, P ad, N adlen, P npub, P k) {
    BEFORE_DECRYPTING;
    int status = IETF_decrypt(m, mlen, nsec, c, clen, ad, adlen, npub, k);
    AFTER_DECRYPTING;
    return status;
}
#ifdef __cplusplus
}
#endif
"""


def compile_library(path, source, *flags, language="c"):
    Path(path).parent.mkdir(exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", path, f"-x{language}", "-", "-xnone", *flags]
    subprocess.run(command, input=source, text=True, check=True)


def build(path, *flags, answer=None, head="", language="c", **statements):
    """Build a wrapper of libsodium, with statements such as `after_encrypting="c[0] ^= 1"` put into it.

    `answer` is a C expression, for the status that `status_of` will return.
    """
    if answer:
        statements["before_encrypting"] = f"if (mlen == {PROBE_SIZE}) return {answer}"
    source = _SOURCE.replace("IETF", IETF)
    for place in ("before_encrypting", "after_encrypting", "before_decrypting", "after_decrypting"):
        source = source.replace(place.upper(), statements.pop(place, ""))
    assert not statements
    sodium = [SODIUM, f"-Wl,-rpath,{Path(SODIUM).parent}"] if "/" in SODIUM else [f"-l:{SODIUM}"]
    compile_library(path, head + source, "-D_GNU_SOURCE", *flags, *sodium, language=language)


def build_with_core(folder, number, *core_flags, rpath="$ORIGIN"):
    """Build `libmine.so`, and a `libcore.so` from which it gets the status `number`."""
    compile_library(f"{folder}/libcore.so", f"int whose(void) {{ return {number}; }}", *core_flags)
    build(f"{folder}/libmine.so", f"-L{folder}", "-lcore", f"-Wl,-rpath,{rpath}", answer="whose()")


def status_of(cipher):
    """Return the status with which a `Cipher`, or a back end given by name, refuses `PROBE_SIZE` bytes."""
    cipher = cb.Cipher(NAME, KEY, backend=cipher) if isinstance(cipher, str) else cipher
    with pytest.raises(ValueError, match="with status") as caught:
        cipher.encrypt(bytes(PROBE_SIZE), iv=IV)
    return int(str(caught.value).split()[-1].rstrip("."))


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
