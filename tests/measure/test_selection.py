"""Choosing the cases of a benchmark, and telling the user of those that are left out."""

import pytest

import cipherbench as cb
from cipherbench.measure.cases.selection import select_cases, why_not_size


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


def test_a_size_that_needs_padding_is_explained():
    [case] = select_cases("aes-128-cbc", "openssl", operations="encrypt", padding=None)
    assert why_not_size(case, 32) is None
    assert why_not_size(case, 33) == (
        "aes-128-cbc at 33 B (aes-128-cbc with padding=None needs a multiple of 16 bytes)"
    )
