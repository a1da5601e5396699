"""The kernels for whole messages, one and many at a time, against both libraries and between guard pages."""

import functools
import random
from importlib.util import find_spec

import numpy as np
from Crypto.Cipher import AES, DES, DES3, Blowfish, ChaCha20, ChaCha20_Poly1305
from Crypto.Util.Padding import pad
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from edges import FILLER, ROOM, SOURCE, TARGET
from support import by_pyaegis, is_aegis_x

from cipherbench.crypto import catalog
from cipherbench.crypto.backends.contract import Batch, Step
from cipherbench.crypto.backends.numba_simd import NumbaSimd
from cipherbench.crypto.kernels.simd.vectors import REGISTER

BATCH = 16 * REGISTER
"""That of ChaCha20, and two strides of GCM. With AVX-512, ChaCha20 takes two of them at once."""
LONG = [size + step for size in (4096, 8192, 3 * 4096 + BATCH) for step in (-33, -32, -1, 0, 1, 16, 100)]


def by_pycryptodome(name, key, iv, message, aad):
    mode = name.rpartition("-")[2]
    if name.startswith("aegis"):
        from Crypto.Cipher import AEGIS

        cipher = AEGIS.new(key, getattr(AEGIS, name.upper().replace("-", "_")), nonce=iv)
    elif name == "chacha20":
        cipher = ChaCha20.new(key=key, nonce=iv[4:])
        cipher.seek(64 * int.from_bytes(iv[:4], "little"))
    elif name == "chacha20-poly1305":
        cipher = ChaCha20_Poly1305.new(key=key, nonce=iv)
    else:
        module = DES3 if "ede" in name else {"aes": AES, "des": DES, "blowfish": Blowfish}[name.split("-")[0]]
        named = {"cbc": "iv", "gcm": "nonce", "xts": "tweak"}.get(mode)
        settings = {"nonce": b"", "initial_value": iv} if mode == "ctr" else {named: iv} if named else {}
        cipher = module.new(key, getattr(module, f"MODE_{mode.upper()}"), **settings)
    if not catalog.SPECS[name].mode.tag_size:
        return cipher.encrypt(message)
    cipher.update(aad)
    return b"".join(cipher.encrypt_and_digest(message))


def by_openssl(name, key, iv, message, aad):
    if name.endswith("xts"):
        return Cipher(algorithms.AES(key), modes.XTS(iv)).encryptor().update(message)
    return (aead.AESGCM if name.endswith("gcm") else aead.ChaCha20Poly1305)(key).encrypt(iv, message, aad)


def wanted(name, key, iv, message, aad=b""):
    """What each library that has the cipher gives. An old PyCryptodome lacks XTS."""
    if is_aegis_x(name):
        return by_pyaegis(name, key, iv, message, aad)
    oracles = [by_openssl] if name.endswith(("gcm", "xts", "poly1305")) else []
    if not name.endswith("xts") or hasattr(AES, "MODE_XTS"):
        oracles.append(by_pycryptodome)
    [result] = {oracle(name, key, iv, message, aad) for oracle in oracles}
    return result


def one_shot(spec, key, decrypt):
    return NumbaSimd().prepare(Step(spec, key, decrypt)).run


def check_call(run, given, iv, aad, result):
    """Against the page after it and then in place, and with nothing written around the result."""
    size = max(len(given), len(result))
    source, near = SOURCE[ROOM - len(given) :], TARGET[ROOM - size - 100 :]
    for data, start in [(source, ROOM - len(result)), (TARGET[ROOM - size :][: len(given)], ROOM - size)]:
        near[:] = FILLER[: len(near)]
        data[:] = given
        after = bytearray(near)
        offset = start - (ROOM - len(near))
        after[offset : offset + len(result)] = result
        assert run(data, TARGET[start : start + len(result)], iv, aad) is True
        assert near == after, (len(given), len(aad))


def check_lengths(name):
    """Every length of message up to four batches, and every length of associated data up to one."""
    rng, spec = random.Random(name), catalog.SPECS[name]
    key, message = rng.randbytes(spec.algorithm.key_size), rng.randbytes(max(LONG))
    encrypt, decrypt = one_shot(spec, key, False), one_shot(spec, key, True)
    cases = [(size, size % 37) for size in [*range(spec.mode.shortest, 4 * BATCH + 20), *LONG]]
    if spec.mode.tag_size:
        cases += [(rng.choice([0, 5, 64, BATCH + 1]), size) for size in [*range(BATCH + 20), 5000]]
    for size, aad_size in cases:
        iv, aad = rng.randbytes(spec.iv_size), rng.randbytes(aad_size)
        ciphertext = wanted(name, key, iv, message[:size], aad)
        check_call(encrypt, message[:size], iv, aad, ciphertext)
        check_call(decrypt, ciphertext, iv, aad, message[:size])


def check_forgeries(name):
    """A change to any byte is refused. No plaintext is left, and a message in place is as it was."""
    rng, spec = random.Random(name), catalog.SPECS[name]
    key, iv, aad = rng.randbytes(spec.algorithm.key_size), rng.randbytes(spec.iv_size), rng.randbytes(70)
    decrypt = one_shot(spec, key, True)
    for size in (0, 21, 2 * BATCH + 77):
        parts = wanted(name, key, iv, rng.randbytes(size), aad), iv, aad
        for which, part in enumerate(parts):
            for position in range(len(part)):
                forged = [bytearray(each) for each in parts]
                forged[which][position] ^= 1 << position % 8
                given, apart = bytes(forged[0]), memoryview(bytearray(size))
                assert decrypt(given, apart, *forged[1:]) is False
                assert apart == given[:size]
                assert decrypt(forged[0], memoryview(forged[0])[:size], *forged[1:]) is False
                assert forged[0] == given


def rows(items, room=None):
    """An array of them, which ends where `room` does."""
    shape = len(items), len(items[0])
    if room is None:
        return np.frombuffer(b"".join(items), np.uint8).reshape(shape)
    view = room[ROOM - shape[0] * shape[1] :]
    view[:] = b"".join(items)
    return np.asarray(view).reshape(shape)


def check_many(name, oracle=None):
    """Lists of mixed lengths and arrays of one, in counts on both sides of the lanes."""
    rng, spec = random.Random(name), catalog.SPECS[name]
    key, block = rng.randbytes(spec.algorithm.key_size), spec.algorithm.block_size
    encrypt, decrypt = (NumbaSimd().prepare_batch(Step.of(spec, key, each)) for each in (False, True))
    oracle = functools.partial(oracle or wanted, name, key)
    mixed = [[rng.choice([rng.randrange(140), rng.randrange(1100)]) for _ in range(700)] + LONG[:7]]
    mixed += [[], [0], [3000], [5, 9000, 300], [*range(300)], [0] * 9]
    equal = [[size] * count for size, count in [(0, 3), (16, 1), (64, 600), (100, 33), (1024, 50), (4200, 9)]]

    for padded in {False, spec.mode.whole_blocks}:
        unit = block if spec.mode.whole_blocks and not padded else 1
        for sizes in mixed + equal:
            messages = [rng.randbytes(max(size // unit * unit, spec.mode.shortest)) for size in sizes]
            # A top byte of 0 keeps ChaCha20's counter from wrapping. The others carry from the low bytes.
            ivs = [(rng.randbytes(3) + b"\0" + rng.randbytes(28))[: spec.iv_size] for _ in sizes]
            if spec.mode.name == "ctr":
                ivs[::3] = [b"\xff" * (block - 1) + iv[-1:] for iv in ivs[::3]]
            aads = [rng.randbytes(rng.randrange(40) * bool(spec.mode.tag_size)) for _ in sizes]
            sealed = [
                oracle(iv, pad(message, block) if padded else message, aad)
                for iv, message, aad in zip(ivs, messages, aads, strict=True)
            ]
            for run, given, results in [(encrypt, messages, sealed), (decrypt, sealed, messages)]:
                if sizes in equal:
                    TARGET[:] = FILLER
                    targets = rows([bytes(len(each)) for each in results], TARGET)
                    assert run(Batch(rows(given, SOURCE), targets, rows(ivs), aads, padded)) == []
                    assert FILLER[: ROOM - targets.size] + b"".join(results) == TARGET, sizes[0]
                else:
                    targets = [None] * len(given)
                    assert run(Batch(given, targets, ivs, aads, padded)) == []
                    assert targets == results


def can_check(name):
    oracle = "pyaegis" if is_aegis_x(name) else "Crypto.Cipher.AEGIS"
    has_oracle = not name.startswith("aegis") or find_spec(oracle)
    return has_oracle and NumbaSimd().offers(catalog.SPECS[name])


def check(name):
    spec = catalog.SPECS[name]
    if not NumbaSimd().in_parts(spec):
        check_lengths(name)
    if spec.mode.tag_size:
        check_forgeries(name)
    check_many(name)
