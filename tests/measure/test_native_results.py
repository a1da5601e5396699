"""Every cipher on every back end that compiled code can call, under the timers that bypass `Cipher`."""

import random

import pytest
from support import expected

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.measure.case import SPARE_ROOM, Case
from cipherbench.measure.cases.selection import why_not_size
from cipherbench.measure.cases.standard_timers import TIMERS

SIZES = (1, 15, 16, 17, 1500, 64 * 1024 + 21)
"""The last is too long to be copied for its padding, so its last block takes a second call."""
TIMERS_OF = {
    **dict.fromkeys(["numba-scalar", "numba-simd", *registry.C_LIBRARIES], ("native", "native-setup")),
    **dict.fromkeys(["openssl", "pycryptodome"], ("cipher",)),
}


def result_of(case, source):
    """The result of the last of several calls. Nothing but those calls can have put it there."""
    out = memoryview(bytearray(b"?" * (case.ciphertext_size(len(source)) + SPARE_ROOM)))
    trial = case.timer.bind(case, memoryview(source), out)
    return bytes(trial.output(trial.time(3).returned))


@pytest.mark.parametrize("name", cb.ciphers())
def test_the_timed_calls_give_the_ciphertext_of_an_independent_library(name):
    backends = [each for each in cb.backends() if each in TIMERS_OF and name in cb.ciphers(each)]
    if not backends:
        pytest.skip("No back end on this machine has the cipher")
    example = Case(name, backends[0], 1, "encrypt", TIMERS["cipher"])
    sizes = [size for size in SIZES if not why_not_size(example, size)]
    assert len(sizes) >= 4

    for size in sizes:
        aad_bytes = 13 if example.specs[0].mode.tag_size and size != 16 else 0
        aad = Case(name, backends[0], 1, "encrypt", TIMERS["cipher"], aad_bytes=aad_bytes).aad or b""
        plaintext = random.Random(size).randbytes(size)
        ciphertext = expected(name, example.keys, example.ivs, plaintext, aad=aad)
        for backend in backends:
            for timer in TIMERS_OF[backend]:
                encrypting, decrypting = (
                    Case(name, backend, 1, operation, TIMERS[timer], aad_bytes=aad_bytes)
                    for operation in ("encrypt", "decrypt")
                )
                assert result_of(encrypting, plaintext) == ciphertext, (str(encrypting), size)
                assert result_of(decrypting, ciphertext) == plaintext, (str(decrypting), size)
