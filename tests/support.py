"""What several test files share: expected values from PyCryptodome, outside data, and fresh processes."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from Crypto.Cipher import AES, DES
from Crypto.Util.Padding import pad

import cipherbench as cb

ROOT = Path(__file__).parent.parent
CPU_BACKENDS = ["pycryptodome", "openssl", "numba-scalar", "numba-simd"]
CASCADES = [
    "des-ecb+aes-128-ecb",
    "aes-256-ecb+des-ecb",
    "aes-192-ctr+des-ecb+aes-128-ctr",
    "des-ctr+aes-128-ctr",
]


def offered(names, backends=CPU_BACKENDS):
    return [
        (name, each) for name in names for each in backends if set(name.split("+")) <= set(cb.ciphers(each))
    ]


def block_size(stage):
    return 8 if stage.startswith("des") else 16


def random_secrets(name, rng):
    """A key and an IV for each stage."""
    stages = name.split("+")
    keys = [rng.randbytes(8 if stage.startswith("des") else int(stage[4:7]) // 8) for stage in stages]
    return keys, [rng.randbytes(block_size(stage)) if stage.endswith("ctr") else None for stage in stages]


def expected(name, keys, ivs, message, padding="pkcs7"):
    """The ciphertext by PyCryptodome alone, with its own padding, a stage at a time."""
    for stage, key, iv in zip(name.split("+"), keys, ivs, strict=True):
        module = DES if stage.startswith("des") else AES
        if stage.endswith("ctr"):
            message = module.new(key, module.MODE_CTR, nonce=b"", initial_value=iv).encrypt(message)
        else:
            message = pad(bytes(message), module.block_size) if padding else message
            message = module.new(key, module.MODE_ECB).encrypt(message)
    return message


def check_lengths_and_carries(name, backend):
    """Every short length, those around each vector and batch width, and a counter that wraps anywhere."""
    rng = random.Random(name)
    widths = [128, 256, 512, 1024, 2048, 4096, 8192]
    for length in [*range(50), *(width + step for width in widths for step in (-16, -8, -1, 0, 1, 8, 16))]:
        keys, ivs = random_secrets(name, rng)
        cipher, message = cb.Cipher(name, keys, backend=backend), rng.randbytes(length)
        ciphertext = cipher.encrypt(message, iv=ivs)
        assert ciphertext == expected(name, keys, ivs, message), length
        assert cipher.decrypt(ciphertext, iv=ivs) == message, length

    for ones in (1, 4, 8, 12, 16) if "ctr" in name else ():
        for blocks_to_wrap in (*range(1, 35), 127, 255, 256):
            ending = b"\xff" * (ones - 1) + bytes([256 - blocks_to_wrap])
            near_wrap = [iv and (iv + ending)[-len(iv) :] for iv in ivs]
            assert cipher.encrypt(message, iv=near_wrap) == expected(name, keys, near_wrap, message), (
                near_wrap
            )


def outside_data(relative):
    folder = os.environ.get("CIPHERBENCH_TEST_DATA")
    if not folder:
        pytest.skip("CIPHERBENCH_TEST_DATA does not name the folder of outside vectors and samples")
    return Path(folder) / relative


def run_python(code, **environment):
    """Run code in a fresh process that can import this file, and return the finished process."""
    paths = os.pathsep.join(filter(None, [environment.pop("PYTHONPATH", ""), str(ROOT / "tests")]))
    environment = (
        os.environ | {"PYTHONPATH": paths} | {name: str(value) for name, value in environment.items()}
    )
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process
