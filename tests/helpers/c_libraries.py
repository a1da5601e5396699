"""What the tests of a user's C library share. Their libraries wrap the real libsodium."""

import ctypes.util
import os
import shutil

import pytest

SODIUM = os.environ.get("CIPHERBENCH_TEST_SODIUM") or ctypes.util.find_library("sodium")
IETF = "crypto_aead_chacha20poly1305_ietf"
needs_sodium = pytest.mark.skipif(not SODIUM, reason="libsodium is not installed")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")

WRAPPER = """
#include <stdlib.h>
typedef unsigned char *P; typedef unsigned long long N;
int IETF_encrypt(P, N *, P, N, P, N, P, P, P), IETF_decrypt(P, N *, P, P, N, P, N, P, P);
int crypto_aead_encrypt(P c, N *clen, P m, N mlen, P ad, N adlen, P nsec, P npub, P k) {
    FAULT;
    return IETF_encrypt(c, clen, m, mlen, ad, adlen, nsec, npub, k);
}
int crypto_aead_decrypt(P m, N *mlen, P nsec, P c, N clen, P ad, N adlen, P npub, P k) {
    return IETF_decrypt(m, mlen, nsec, c, clen, ad, adlen, npub, k);
}
"""
