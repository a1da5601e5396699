"""A back end that is written outside the package, against the contract alone, works through `Cipher`."""

import functools
import random

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from odd_calls import Subject, outcomes_agree
from support import expected

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Backend, Prepared, Traits

KEY, IV = bytes(range(16)), bytes(16)


class OneCall(Prepared):
    def run(self, source, target, iv, aad):
        spec, key, decrypt = self.step
        assert len(target) == self.step.result_size(len(source))
        if spec.mode.tag_size:
            try:
                target[:] = (AESGCM(key).decrypt if decrypt else AESGCM(key).encrypt)(iv, source, aad)
            except InvalidTag:
                target[:] = b"!" * len(target)  # The contract allows this.
                return False
            return True
        mode = getattr(modes, spec.mode.name.upper())
        cipher = Cipher(algorithms.AES(key), mode(iv) if iv else mode())
        target[:] = (cipher.decryptor() if decrypt else cipher.encryptor()).update(source)
        return True


class Smallest(Backend):
    """It has only the three methods that are required."""

    def offers(self, spec):
        return spec.name in ("aes-128-ecb", "aes-128-cbc", "aes-128-ctr", "aes-128-gcm")

    def describe(self):
        return {"library": "that of a test"}

    def prepare(self, step):
        return OneCall(step)


@pytest.fixture
def outside():
    registry.register(registry.Entry("outside", Smallest))
    yield registry.load("outside")
    registry.unregister("outside")


@pytest.mark.parametrize(
    "name",
    [
        "aes-128-ecb",
        "aes-128-cbc",
        "aes-128-ctr",
        "aes-128-gcm",
        "aes-128-ctr+aes-128-ecb",
        "aes-128-cbc+aes-128-gcm",
    ],
)
def test_it_has_the_results_and_errors_of_a_built_in_one(name, outside):
    subject = Subject(name, "pkcs7")
    ciphers = {backend: cb.Cipher(name, subject.keys, backend=backend) for backend in ("openssl", "outside")}
    ciphers["outside"].prepare("decrypt")
    calls = [functools.partial(subject.one, seed) for seed in range(100)]
    calls += [functools.partial(subject.batch, seed) for seed in range(20)]
    assert {outcomes_agree(call, ciphers).error is None for call in calls} == {True, False}


def test_it_is_listed_and_runs_only_where_it_is_named(outside):
    assert "outside" in cb.backends()
    assert len(cb.ciphers("outside")) == 4
    assert cb.Cipher("aes-128-ctr", KEY).backend == "openssl"


@pytest.mark.parametrize("name", ["aes-128-ecb", "aes-128-ctr"])
def test_no_call_is_longer_than_it_allows(name, outside, monkeypatch):
    outside.TRAITS, lengths, genuine = Traits(longest_call=1000), [], OneCall.run

    def recorded(self, source, *others):
        lengths.append(len(source))
        return genuine(self, source, *others)

    monkeypatch.setattr(OneCall, "run", recorded)
    cipher, iv = cb.Cipher(name, KEY, backend="outside"), IV if "ctr" in name else None
    for size in (999, 1001, 5000):
        message = random.Random(size).randbytes(size)
        ciphertext = expected(name, [KEY], [iv], message)
        assert cipher.encrypt_many([message] * 2, ivs=[iv] * 2) == [ciphertext] * 2
        assert cipher.decrypt(ciphertext, iv=iv) == message
    assert max(lengths) <= 1000


def test_a_message_that_cannot_be_cut_to_that_length_is_refused(outside):
    outside.TRAITS = Traits(longest_call=1000)
    gcm = cb.Cipher("aes-128-gcm", KEY, backend="outside")
    for message, aad in [(bytes(1001), b""), (b"", bytes(1001))]:
        with pytest.raises(ValueError, match="outside takes at most 1,000 bytes of aes-128-gcm; got 1,001"):
            gcm.encrypt(message, iv=bytes(12), aad=aad)
        with pytest.raises(ValueError, match="at most 1,000 bytes"):
            gcm.encrypt_many([message], ivs=[bytes(12)], aads=[aad])
