"""Known answers: those of the standards, and the outside collection."""

import json

import pytest
from support import offered, outside_data

import cipherbench as cb
from cipherbench import catalog


@pytest.mark.parametrize(("name", "backend"), offered(cb.ciphers()))
def test_the_catalogs_known_answer(name, backend):
    answer = catalog.SPECS[name].known_answer
    cipher = cb.Cipher(name, answer.key, backend=backend, padding=None)
    assert cipher.encrypt(answer.plaintext, iv=answer.iv) == answer.ciphertext
    assert cipher.decrypt(answer.ciphertext, iv=answer.iv) == answer.plaintext


@pytest.mark.parametrize(("name", "backend"), offered(cb.ciphers()))
def test_outside_vectors(name, backend):
    lines = outside_data(f"vectors/{name.split('-')[0]}.jsonl").read_text().splitlines()
    vectors = [vector for vector in map(json.loads, lines) if vector["cipher"] == name]
    assert vectors
    for vector in vectors:
        key, plaintext, ciphertext = (
            bytes.fromhex(vector[field]) for field in ("key", "plaintext", "ciphertext")
        )
        iv = bytes.fromhex(vector["iv"]) if "iv" in vector else None
        cipher = cb.Cipher(name, key, backend=backend, padding=None)
        assert cipher.encrypt(plaintext, iv=iv) == ciphertext, vector["source"]
        assert cipher.decrypt(ciphertext, iv=iv) == plaintext, vector["source"]
