"""What several test files share: expected values from PyCryptodome, outside data, and fresh processes."""

import importlib.util
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from Crypto.Cipher import AES, ARC4, DES, DES3, Blowfish, ChaCha20, ChaCha20_Poly1305
from Crypto.Util.Padding import pad
from Crypto.Util.strxor import strxor
from cryptography.hazmat.decrepit.ciphers.algorithms import Camellia
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.ciphers import aead

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.measure.verify import rc6_reference

ROOT = Path(__file__).parents[2]
CPU_BACKENDS = ["pycryptodome", "openssl", "numba-scalar", "numba-simd"]
C_LIBRARIES = ["libcrypto", "libsodium", "libgcrypt"]
"""Those that every system packages, so that their tests fail if one is missing."""
EXTRAS = ["libaegis"] if importlib.util.find_spec("pyaegis") else []
CASCADES = [
    "des-ecb+aes-128-ecb",
    "aes-256-ecb+des-ecb",
    "aes-192-ctr+des-ecb+aes-128-ctr",
    "des-ctr+aes-128-ctr",
    "blowfish-cbc+aes-128-ctr+aes-256-gcm",
    "chacha20+rc6-ecb",
    "aes-128-cbc+chacha20-poly1305+aes-256-xts+aes-128-ecb",
    "aes-128-ctr+aes-128-gcm",
    "aes-128-gcm+des-ede3-cbc+rc4",
    "rc4+blowfish-ecb+aes-128-ofb+chacha20+des-cfb+aes-128-cbc",
]


def offered(names, backends=(*CPU_BACKENDS, *C_LIBRARIES, *EXTRAS)):
    return [
        (name, each) for name in names for each in backends if set(name.split("+")) <= set(cb.ciphers(each))
    ]


def random_secrets(name, rng):
    """A key and an IV for each stage. ChaCha20's counter starts low enough not to wrap."""
    keys, ivs = [], []
    for spec in cipher_names.parse(name):
        sizes = (
            (5, 16, 24, 32) if spec.name == "rc4" else spec.algorithm.key_sizes
        )  # Those that OpenSSL takes.
        keys.append(rng.randbytes(rng.choice(sizes)))
        iv = rng.randbytes(spec.iv_size)
        ivs.append(iv[:3] + b"\x7f" + iv[4:] if spec.name == "chacha20" else iv or None)
    return keys, ivs


def expected(name, keys, ivs, message, padding="pkcs7", aad=b""):
    """The ciphertext by a library called directly, with its own padding, a stage at a time.

    That is PyCryptodome where every release has the cipher. RC6 is by plain Python.
    """
    for stage, key, iv in zip(name.split("+"), keys, ivs, strict=True):
        message, mode = bytes(message), stage.rpartition("-")[2]
        if padding and mode in ("ecb", "cbc"):
            message = pad(message, 8 if stage.startswith(("des", "blowfish")) else 16)
        if stage.startswith("rc6"):
            message = rc6_reference.encrypt_span(rc6_reference.key_schedule(key), mode, iv, 0, message, None)
        elif mode == "siv":
            message = aead.AESGCMSIV(key).encrypt(iv, message, aad)
        elif mode == "xts":
            message = _openssl(ciphers.algorithms.AES(key), ciphers.modes.XTS(iv), message)
        elif stage.startswith(("camellia", "sm4")):
            algorithm = (Camellia if stage.startswith("camellia") else ciphers.algorithms.SM4)(key)
            message = _in_mode(
                lambda block, each=algorithm: _openssl(each, ciphers.modes.ECB(), block), mode, iv, message
            )
        elif is_aegis_x(stage):
            message = by_pyaegis(stage, key, iv, message, aad)
        elif cipher_names.authenticates(stage):
            sealer = _library_sealer(stage, mode, key, iv)
            sealer.update(aad)
            message = b"".join(sealer.encrypt_and_digest(message))
        else:
            message = _library_cipher(stage, mode, key, iv).encrypt(message)
    return message


def is_aegis_x(name):
    return name.startswith("aegis") and "x" in name


def by_pyaegis(name, key, iv, message, aad):
    """Through the package's own binding, which shares nothing with our back end `libaegis` but the C code."""
    pyaegis = pytest.importorskip("pyaegis", reason="`make libaegis` installs it, with a C compiler")
    cipher = getattr(pyaegis, name.replace("-", "").upper().replace("AEGIS", "Aegis"))(tag_size=16)
    return cipher.encrypt(bytes(key), bytes(iv), bytes(message), bytes(aad))


def _openssl(algorithm, mode, message):
    return ciphers.Cipher(algorithm, mode).encryptor().update(message)


def _in_mode(encrypt, mode, iv, message):
    """SP 800-38A around a function on blocks of 16 bytes."""
    if mode == "ecb":
        return encrypt(message)
    result = bytearray()
    for start in range(0, len(message), 16):
        block = message[start : start + 16]
        if mode == "cbc":
            result += (iv := encrypt(strxor(block, iv)))
            continue
        keystream = encrypt(iv)
        result += strxor(block, keystream[: len(block)])
        counted = ((int.from_bytes(iv) + 1) % 2**128).to_bytes(16)
        iv = {"cfb": bytes(result[-16:]), "ofb": keystream, "ctr": counted}[mode]
    return bytes(result)


def _library_sealer(stage, mode, key, iv):
    if stage.startswith("aes"):
        return AES.new(key, getattr(AES, f"MODE_{mode.upper()}"), nonce=iv)
    if stage == "chacha20-poly1305":
        return ChaCha20_Poly1305.new(key=key, nonce=iv)
    if stage == "ascon-aead128":
        return pytest.importorskip("Crypto.Cipher.Ascon").new(key, nonce=iv)
    aegis = pytest.importorskip("Crypto.Cipher.AEGIS")
    return aegis.new(key, aegis.AEGIS_128L if mode == "128l" else aegis.AEGIS_256, nonce=iv)


def _library_cipher(stage, mode, key, iv):
    if stage.startswith("rc4"):
        return ARC4.new(key)
    if stage == "chacha20":
        chacha = ChaCha20.new(key=key, nonce=iv[4:])
        chacha.seek(64 * int.from_bytes(iv[:4], "little"))
        return chacha
    module = DES3 if "ede" in stage else {"aes": AES, "des": DES, "blowfish": Blowfish}[stage.split("-")[0]]
    options = {
        "ecb": {},
        "cfb": {"iv": iv, "segment_size": 8 * module.block_size},
        "ctr": {"nonce": b"", "initial_value": iv},
    }
    return module.new(key, getattr(module, f"MODE_{mode.upper()}"), **options.get(mode, {"iv": iv}))


def check_lengths_and_carries(name, backend):
    """Every short length, those around each vector and batch width, and a counter that wraps anywhere."""
    rng = random.Random(name)
    widths = [128, 256, 512, 1024, 2048, 4096, 8192]
    for length in [
        *range(16 * name.endswith("xts"), 50),
        *(width + step for width in widths for step in (-16, -8, -1, 0, 1, 8, 16)),
    ]:
        keys, ivs = random_secrets(name, rng)
        cipher, message = cb.Cipher(name, keys, backend=backend), rng.randbytes(length)
        ciphertext = cipher.encrypt(message, iv=ivs)
        assert ciphertext == expected(name, keys, ivs, message), length
        assert cipher.decrypt(ciphertext, iv=ivs) == message, length

    for ones in (1, 4, 8, 12, 16) if "ctr" in name and "chacha20" not in name else ():
        for blocks_to_wrap in (*range(1, 10), 15, 16, 17, 31, 32, 33, 127, 256):
            ending = b"\xff" * (ones - 1) + bytes([256 - blocks_to_wrap])
            near_wrap = [iv and (iv + ending)[-len(iv) :] for iv in ivs]
            assert cipher.encrypt(message, iv=near_wrap) == expected(name, keys, near_wrap, message), (
                near_wrap
            )


def made_up_run(seed, factor=1.0):
    """Two cases in six processes, whose times lie a little above a floor of `factor` times the usual."""
    import pandas as pd  # Fresh processes import this file, and some read their own memory.

    rng = random.Random(seed)
    case = {
        "backend": "openssl",
        "threads": 1,
        "operation": "encrypt",
        "timer": "cipher",
        "data": "random bytes",
    }
    return pd.DataFrame(
        {"cipher": cipher, **case, "bytes": 1024, "repeat": repeat, "loops": 100}
        | dict.fromkeys(["seconds", "cpu_seconds"], factor * floor * (1 + rng.expovariate(100)))
        | {"peak_bytes": None, "run": f"run-{seed}", "machine": "made-up", "process": repeat // 4}
        | {"reference_seconds": 1e-4, "waited_seconds": 0.0}
        for cipher, floor in {"aes-256-gcm": 1e-6, "chacha20": 3e-3}.items()
        for repeat in range(24)
    )


def study_settings(name):
    """Each left to the profile, as a notebook's parameters cell leaves them."""
    import yaml

    profile = yaml.safe_load((ROOT / "params.yaml").read_text("utf-8"))["profiles"]["smoke"]
    return dict.fromkeys([*profile[name], "minutes"])


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def outside_data(relative):
    folder = os.environ.get("CIPHERBENCH_TEST_DATA")
    if not folder:
        pytest.skip("CIPHERBENCH_TEST_DATA does not name the folder of outside vectors and samples")
    return Path(folder) / relative


def run_python(code, **environment):
    """Run code in a fresh process that can import this file, and return the finished process."""
    folders = [environment.pop("PYTHONPATH", ""), str(ROOT / "tests/helpers"), os.environ.get("PYTHONPATH")]
    paths = os.pathsep.join(filter(None, folders))
    environment = (
        os.environ | {"PYTHONPATH": paths} | {name: str(value) for name, value in environment.items()}
    )
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process


def pycryptodome_has_the_last_block():
    """Of ChaCha20's counter. Older releases stop one short."""
    try:
        return bool(expected("chacha20", [bytes(32)], [b"\xff" * 4 + bytes(12)], bytes(64)))
    except ValueError:
        return False
