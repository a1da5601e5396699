"""What the scenarios share: their register, a cipher with its reference, and arrays on the GPU."""

import random
from types import SimpleNamespace
from unittest import mock

import numpy as np
from Crypto.Cipher import AES, DES, DES3, Blowfish, ChaCha20, ChaCha20_Poly1305
from Crypto.Util.Padding import pad

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import cuda
from cipherbench.crypto.backends.contract import Step

# Multiples of 64. The mock's is more than its grid's stride over vectors, and ends in the middle of a warp.
CHUNK_SIZES = {"simulator": 64, "mock": 33 * 1024 + 64, "card": cuda.CHUNK_SIZE}
CHUNK_SIZES |= {"mock-h100": CHUNK_SIZES["mock"], "compiled": 67 * 1024 + 64}
SCENARIOS = {}
random_bytes = random.Random(0).randbytes


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def is_quick(chunk):
    """Whether this platform runs a kernel quickly enough for exhaustive checks."""
    return chunk in (CHUNK_SIZES["card"], CHUNK_SIZES["compiled"])


def reference(spec, key, iv, data, aad=b""):
    """By PyCryptodome. No library has RC6, so that is by `numba-scalar`, which passes its vectors."""
    family = spec.algorithm.family
    if spec.mode.tag_size:
        cipher = (
            AES.new(key, AES.MODE_GCM, iv) if family == "aes" else ChaCha20_Poly1305.new(key=key, nonce=iv)
        )
        cipher.update(aad)
        return b"".join(cipher.encrypt_and_digest(data))
    if family == "rc6":
        return cb.Cipher(spec.name, key, backend="numba-scalar", padding=None).encrypt(data, iv=iv)
    if family == "chacha20":
        chacha = ChaCha20.new(key=key, nonce=iv[4:])
        chacha.seek(64 * int.from_bytes(iv[:4], "little"))
        return chacha.encrypt(data)
    module = {"aes": AES, "des": DES, "triple_des": DES3, "blowfish": Blowfish}[family]
    if iv:
        return module.new(key, module.MODE_CTR, nonce=b"", initial_value=iv).encrypt(data)
    return module.new(key, module.MODE_ECB).encrypt(data)


class Case:
    """A cipher with random keys, on the GPU and by `reference`."""

    def __init__(self, name, padding=None):
        self.specs = cipher_names.parse(name)
        self.padding = padding
        self.keys = [random_bytes(spec.algorithm.key_size) for spec in self.specs]
        self.ivs = [random_bytes(spec.iv_size) or None for spec in self.specs]
        self.cipher = cb.Cipher(name, self.keys, backend="numba-cuda", padding=padding)

    def expected(self, data, aad=b""):
        for spec, key, iv in zip(self.specs, self.keys, self.ivs, strict=True):
            if self.padding and spec.mode.whole_blocks:
                data = pad(data, spec.algorithm.block_size)
            data = reference(spec, key, iv, data, aad)
        return data

    def check(self, size, aad_size=0):
        data, aad = random_bytes(size), random_bytes(aad_size) or None
        expected = self.expected(data, aad or b"")
        what = f"{self.cipher.name}, {size} bytes and {aad_size} of aad"
        assert self.cipher.encrypt(data, iv=self.ivs, aad=aad) == expected, f"encrypting {what}"
        assert self.cipher.decrypt(expected, iv=self.ivs, aad=aad) == data, f"decrypting {what}"

    def resident(self, data):
        steps = [Step(spec, key, False) for spec, key in zip(self.specs, self.keys, strict=True)]
        return cuda.resident(steps, memoryview(data), [iv or b"" for iv in self.ivs])


def ciphers(chunk):
    """The mock compiles what it runs, so it leaves out those that differ only in the length of the key."""
    twins = ("aes-192", "aes-256") if chunk == CHUNK_SIZES["mock"] else ()
    return [name for name in cb.ciphers("numba-cuda") if not name.startswith(twins)]


def modules():
    from cipherbench.crypto.backends.cuda import device, pipeline

    return pipeline, device


def to_device(data):
    return modules()[1].cuda.to_device(np.frombuffer(bytearray(data), np.uint8))


def to_host(array):
    return array.copy_to_host().tobytes()


def foreign(array, start=0, stop=None, **entries):
    """Some bytes of `array`, as another library would show them."""
    address, size = modules()[1].interface(array)["data"][0], len(range(array.size)[start:stop])
    interface = {"data": (address + start, False), "shape": (size,), "typestr": "|u1", "version": 3}
    return SimpleNamespace(__cuda_array_interface__=interface | entries, owner=array)


def batch_of(case, sizes, aads=None):
    """Messages, their IVs and their ciphertexts. The first counter of CTR carries at once, and wraps."""
    messages, all_ivs, ciphertexts = [random_bytes(size) for size in sizes], [], []
    for message, aad in zip(messages, aads or [b""] * len(messages), strict=True):
        case.ivs = [
            (random_bytes(spec.iv_size) if all_ivs or spec.mode.counter_size else b"\xff" * spec.iv_size)
            or None
            for spec in case.specs
        ]
        all_ivs.append(case.ivs if len(case.specs) > 1 else case.ivs[0])
        ciphertexts.append(case.expected(message, aad))
    return messages, all_ivs, ciphertexts


def as_rows(messages):
    return np.frombuffer(bytearray().join(messages), np.uint8).reshape(len(messages), len(messages[0]))


def to_rows(messages):
    return modules()[1].cuda.to_device(as_rows(messages))


def counting_launches():
    kernel = modules()[1].Kernel
    return mock.patch.object(kernel, "bind", autospec=True, side_effect=kernel.bind)
