"""The back end `pycryptodome-3.21`: the right release, and only where it is named."""

import random

import pytest
from support import expected, random_secrets, run_python

import cipherbench as cb
from cipherbench.crypto.backends.registry import C_LIBRARIES

OLD = "pycryptodome-3.21"


@pytest.mark.parametrize("name", cb.ciphers(OLD))
def test_it_agrees_with_the_release_of_today(name):
    rng = random.Random(name)
    keys, ivs = random_secrets(name, rng)
    cipher = cb.Cipher(name, keys, backend=OLD)
    for size in (0, 1, 16, 1000, 200_003):
        message = rng.randbytes(size)
        buffer = bytearray(cipher.encrypt(message, iv=ivs))
        assert buffer == expected(name, keys, ivs, message)
        assert cipher.decrypt(buffer, iv=ivs, out=buffer) == message


def test_the_old_release_is_what_runs():
    run_python(f"""
import sys, cipherbench as cb
cb.Cipher("aes-128-gcm", bytes(16), backend={OLD!r}).encrypt(b"x", iv=bytes(12))
assert "Cryptodome.Cipher.AES" in sys.modules and "Crypto" not in sys.modules
assert sys.modules["Cryptodome"].__version__ == "3.21.0"
""")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("import Cryptodome; Cryptodome.__version__ = '3.23.0'", "3.23.0 is installed"),
        ("import sys; sys.modules['Cryptodome'] = None", "cannot load its library"),
    ],
)
def test_another_release_is_refused_with_advice(fault, reason):
    printed = run_python(f"""
{fault}
import cipherbench as cb
assert {OLD!r} not in cb.backends() and "des-ecb" in cb.ciphers({OLD!r})
try:
    cb.Cipher("des-ecb", bytes(8), backend={OLD!r})
except cb.BackendUnavailable as error:
    print(error)
""").stdout
    assert reason in printed and "pip install pycryptodomex==3.21.0" in printed


def test_it_runs_only_where_named_and_is_never_recommended():
    options = {"sizes": 64, "operations": "encrypt", "repeats": 3, "progress": False}
    by_default = set(cb.benchmark("aes-128-ocb", **options)["backend"])
    assert by_default - set(C_LIBRARIES) == {"openssl", "pycryptodome"}
    ranks = cb.rank(cb.benchmark("aes-128-gcm", OLD, **options))
    assert list(ranks["backend"]) == [OLD] and not ranks["recommended"].any()
    with pytest.raises(ValueError, match=r"take it: pycryptodome, numba-scalar, numba-simd(, lib\w+)*\.$"):
        cb.Cipher("des-cbc", bytes(8), backend="openssl")
