"""The small tools that `cipherbench.study` gives to the cells of a notebook that measure."""

import os

import pytest
from Crypto.Cipher import AES
from Crypto.Util.Padding import pad

from cipherbench.measure.case import Case
from cipherbench.study import TIMERS, call_in_fresh_process, from_size, scalar_call


def case_of(cipher, operation="encrypt", **options):
    return Case(cipher, "numba-scalar", threads=1, operation=operation, timer=TIMERS["call"], **options)


def test_the_bare_scalar_kernel_agrees_with_a_library():
    message, case = b"twenty bytes of text", case_of("aes-128-ecb")
    ciphertext = AES.new(case.keys[0], AES.MODE_ECB).encrypt(pad(message, 16))
    assert scalar_call(case, message)() == ciphertext
    assert scalar_call(case_of("aes-128-ecb", "decrypt"), ciphertext)() == message


@pytest.mark.parametrize(
    "case", [case_of("aes-128-cbc"), case_of("des-ecb+aes-128-ecb"), case_of("aes-128-ecb", padding=None)]
)
def test_the_bare_scalar_kernel_refuses_what_it_would_get_wrong(case):
    with pytest.raises(ValueError, match="one cipher in ECB mode, with padding"):
        scalar_call(case, bytes(16))


def test_a_function_runs_in_another_process():
    process, received = call_in_fresh_process(lambda data: (os.getpid(), bytes(data)), b"abc")
    assert process != os.getpid()
    assert received == b"abc"


def test_a_run_without_large_sizes_gives_its_largest():
    assert from_size([1, 10, 100], 10) == [10, 100]
    assert from_size([1, 10, 100], 1000) == [100]
    assert from_size([1, 10, 100], 100, at_least=2) == [10, 100]
