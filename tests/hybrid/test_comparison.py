"""The five public-key algorithms: their groups, and that each operation's check can tell right from wrong."""

import re
import shutil
import subprocess

import pytest
from Crypto.Math.Primality import PROBABLY_PRIME, miller_rabin_test
from cryptography.hazmat.primitives.asymmetric import dsa, ec, rsa

from cipherbench.hybrid import algorithms, comparison, groups
from cipherbench.measure.engine.driver import measure
from cipherbench.measure.engine.plan import Plan

pytestmark = pytest.mark.filterwarnings("ignore:(DSA|Diffie-Hellman).* is deprecated")


@pytest.mark.skipif(not shutil.which("openssl"), reason="the openssl command is not on PATH")
def test_the_dh_group_is_the_one_that_openssl_knows_as_ffdhe3072():
    generate = ["openssl", "genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", "group:ffdhe3072"]
    encoded = subprocess.run(generate, capture_output=True).stdout
    if not encoded:
        pytest.skip("this openssl has no named groups")
    parsed = subprocess.run(["openssl", "asn1parse"], input=encoded, capture_output=True, check=True).stdout
    prime, generator = (int(digits, 16) for digits in re.findall(rb"INTEGER +:(\w+)", parsed)[:2])
    assert (groups.FFDHE_3072.p, groups.FFDHE_3072.g) == (prime, generator)


def test_the_dsa_group_is_sound():
    p, q, g = groups.DSA_3072
    assert (p.bit_length(), q.bit_length()) == (3072, 256)
    assert miller_rabin_test(p, 2) == miller_rabin_test(q, 20) == PROBABLY_PRIME
    assert g != 1
    assert pow(g, q, p) == 1


def test_every_operation_is_verified_and_labelled_with_what_ran():
    samples = measure(Plan(dict.fromkeys(comparison.operations(), 1), noise=None))
    ran = {}
    for [row] in samples.values():
        ran.setdefault(row["cipher"], set()).add(row["operation"])
    assert ran == {
        "rsa-3072": {"make a key pair", "encrypt", "decrypt", "sign", "verify", "transport a key"},
        "dsa-3072": {"make a key pair", "sign", "verify"},
        "dh-ffdhe3072": {"make a key pair", "agree on a key"},
        "ecdh-p256": {"make a key pair", "agree on a key"},
        "ecdsa-p256": {"make a key pair", "sign", "verify"},
    }


def test_an_algorithm_that_the_library_has_dropped_costs_only_its_own_samples(monkeypatch):
    def removed():
        raise ImportError("cannot import name 'dh'")

    monkeypatch.setitem(comparison.ALGORITHMS, "DH", comparison.ALGORITHMS["DH"]._replace(trials=removed))
    operations = [comparison.Operation(name, algorithms.AGREE) for name in ("DH", "ECDH")]
    samples = measure(Plan(dict.fromkeys(operations, 1), noise=None))
    assert [len(samples[each]) for each in operations] == [0, 1]


def spoiled(result):
    if isinstance(result, bool):
        return not result
    if isinstance(result, tuple):
        return (*result[:-1], spoiled(result[-1]))
    return result[:-1] + bytes([result[-1] ^ 1])


@pytest.mark.parametrize(
    "operation", [each for each in comparison.operations() if each.name != algorithms.KEY_PAIR], ids=str
)
def test_a_wrong_result_fails_its_check(operation):
    trial = comparison.ALGORITHMS[operation.algorithm].trials()[operation.name]
    assert not trial.is_right(spoiled(trial.call()))


def test_a_key_of_another_size_or_group_fails_its_check():
    other_keys = {
        "RSA": rsa.generate_private_key(65537, 1024),
        "DSA": dsa.generate_private_key(1024),
        "DH": algorithms.dsa_operations()[algorithms.KEY_PAIR].call(),
        "ECDH": ec.generate_private_key(ec.SECP224R1()),
        "ECDSA": ec.generate_private_key(ec.SECP224R1()),
    }
    for name, key in other_keys.items():
        assert not comparison.ALGORITHMS[name].trials()[algorithms.KEY_PAIR].is_right(key), name


def test_an_operation_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="DSA cannot encrypt"):
        comparison.Operation("DSA", "encrypt")
    with pytest.raises(ValueError, match="must be one of RSA, DSA"):
        comparison.Operation("ECC", "sign")
