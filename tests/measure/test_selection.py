"""Choosing the cases of a benchmark, and telling the user of those that are left out."""

import threading

import pytest
from spy_backend import CIPHER, spying
from support import CPU_BACKENDS

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.measure.cases.selection import select_cases, why_not_size
from cipherbench.measure.cases.standard_timers import TIMERS


def test_output_has_our_spelling():
    samples = cb.benchmark(["ARC4", "rc4"], " OpenSSL", ["1k", "1 KiB"], repeats=1, progress=False)
    assert samples[["cipher", "backend", "bytes"]].to_numpy().tolist() == [["rc4", "openssl", 1024]] * 2
    with pytest.raises(ValueError, match="Did you mean 'openssl'"):
        cb.ciphers("cryptography")


def test_all_that_a_back_end_lacks_is_named_in_one_list(capsys):
    cases = select_cases(["rc6-ctr", "rc4", "rc6-cbc"], "openssl", operations="encrypt", threads=[1, 2])
    assert [(case.cipher, case.threads) for case in cases] == [("rc4", 1)]
    assert capsys.readouterr().err == (
        "Left out: openssl does not offer rc6-ctr, rc6-cbc; "
        "a message of rc4 cannot be divided among threads.\n"
    )


def test_a_users_timer_stays_in_its_process_unless_a_c_library_is_named():
    seen = set()

    def noting(case, source, out):
        seen.add(case.backend)
        return TIMERS["cipher"].bind(case, source, out)

    timer = cb.Timer("noting", noting, uses_out=True)
    samples = cb.benchmark("aes-128-ctr", sizes=64, timers=timer, repeats=1, progress=False)
    assert seen == set(samples["backend"]) >= set(CPU_BACKENDS)
    assert not seen & set(registry.C_LIBRARIES)
    if "libcrypto" in cb.backends():
        assert select_cases("aes-128-ctr", "libcrypto", timers=timer)


def test_code_that_cannot_join_a_worker_costs_only_the_unnamed_c_libraries(capsys):
    if "libcrypto" not in cb.backends():
        pytest.skip("libcrypto is not installed")
    with spying() as spy:
        spy.lock = threading.Lock()
        backends = {case.backend for case in select_cases(CIPHER)}
    assert {"spy", "openssl"} <= backends and "libcrypto" not in backends
    assert "where your code cannot be sent" in capsys.readouterr().err


def test_a_python_library_is_missed_under_the_native_timer_only_if_it_was_named(capsys):
    cases = select_cases("aes-256-gcm", timers="native")
    assert not {"openssl", "pycryptodome"} & {case.backend for case in cases}
    assert "only from Python" not in capsys.readouterr().err
    select_cases("aes-256-gcm", ["openssl", "numba-simd"], timers="native")
    assert "openssl can be called only from Python" in capsys.readouterr().err


def test_a_size_that_needs_padding_is_explained():
    [case] = select_cases("aes-128-cbc", "openssl", operations="encrypt", padding=None)
    assert why_not_size(case, 32) is None
    assert why_not_size(case, 33) == (
        "aes-128-cbc at 33 B (aes-128-cbc with padding=None needs a multiple of 16 bytes)"
    )
