"""The timers and the scripts in `benchmarks/` work on the GPU, over the mock driver."""

import os
import textwrap

import mock_host
import pytest
from gpu_processes import needs_numba_cuda, needs_ptxas_13, over_mock, python
from hosts import needs_mock
from support import ROOT


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


@needs_numba_cuda
@needs_mock
def test_every_timer_passes_verification_on_the_gpu(driver_folder):
    code = """
        timers = ["cipher", "call", "setup", "kernel"]
        samples = cb.benchmark("blowfish-ecb+chacha20", "numba-cuda", 301, timers=timers, repeats=1)
        print(*samples["timer"].unique(), len(samples))
    """
    assert over_mock("Driver()", driver_folder, code) == "cipher call setup kernel 8\n"


@needs_numba_cuda
@needs_mock
def test_a_sample_with_a_tag_is_verified_and_says_which_ghash_ran(driver_folder):
    code = """
        ciphers = ["aes-128-gcm", "chacha20-poly1305", "rc6-ctr+aes-128-gcm"]
        samples = cb.benchmark(ciphers, "numba-cuda", 45, timers="kernel", aad=13, repeats=1)
        print(samples.groupby("cipher")["version"].agg(lambda each: each.fillna("").tolist()).to_dict())
    """
    versions = {"aes-128-gcm": ["GHASH by integers"] * 2, "chacha20-poly1305": [""] * 2}
    assert over_mock("Driver()", driver_folder, code) == f"{versions}\n"


def on_an_exclusive_gpu(folder, code):
    """Every process finds the mock by itself, and only one at a time gets a context."""
    variables = mock_host.with_a_card(folder, os.environ) | {"MOCK_DRIVER_LOCK": str(folder / "card.lock")}
    return python("-c", "import cipherbench as cb\n" + textwrap.dedent(code), **variables)


@needs_numba_cuda
@needs_mock
def test_a_gpu_in_exclusive_process_mode_is_measured_with_its_memory(driver_folder):
    code = """
        assert "numba-cuda" in cb.backends()
        for options in {"processes": 2}, {"memory": True}:
            samples = cb.benchmark("aes-128-ctr", ["numba-cuda", "openssl"], 64, repeats=1, **options)
            print(*samples.groupby("backend").size())
        print(samples["baseline_bytes"].notna().sum())
    """
    assert on_an_exclusive_gpu(driver_folder, code).split() == ["4", "4", "2", "2", "4"]


@needs_numba_cuda
@needs_mock
def test_an_exclusive_gpu_that_the_caller_holds_costs_only_its_own_rows(driver_folder):
    code = """
        cb.Cipher("aes-128-ctr", bytes(16), backend="numba-cuda").encrypt(b"x", iv=bytes(16))
        samples = cb.benchmark("aes-128-ctr", ["numba-cuda", "openssl"], 64, repeats=1, processes=1)
        print(*samples["backend"], samples.attrs["unfinished"])
    """
    said = on_an_exclusive_gpu(driver_folder, code)
    assert said.startswith("openssl openssl ") and "one process at a time" in said


@needs_numba_cuda
@needs_mock
def test_the_benchmark_and_its_peer_in_cpp_are_right_over_the_mock():
    assert "9 targets were judged" in python("rehearse_benchmark.py", "gpu_speed")


@pytest.mark.processors
@needs_ptxas_13
@needs_mock
def test_the_benchmark_of_the_authenticated_ciphers_is_right_over_the_mock(tmp_path):
    printed = python("rehearse_benchmark.py", "gpu_tags", CIPHERBENCH_CUBINS=str(tmp_path))
    assert "gcm: GHASH by clmad" in printed and "9 targets were judged" in printed


@needs_numba_cuda
@needs_mock
def test_a_wrong_kernel_is_not_timed_and_costs_no_other_its_place(driver_folder):
    code = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        import rehearse_benchmark
        from cipherbench.crypto.backends.cuda.kernel_only import Resident
        result, calls = Resident.result, iter(range(99))
        Resident.result = lambda self: result(self) if next(calls) else bytes(len(result(self)))
        print(rehearse_benchmark.run(driver, "gpu_speed", "--leave-out", "chacha20"))
    """
    rows = [line.split("|")[1:] for line in over_mock("Driver()", driver_folder, code).splitlines()]
    speeds = {row[0].strip(): row[2].strip() for row in rows if len(row) == 5 and " on the card" in row[1]}
    assert "disagrees with the library" in speeds["aes-128-ctr"]
    assert "failed its known answer" in speeds["chacha20"]
    assert speeds["des-ecb, bitsliced"][0].isdigit() and speeds["a copy on the card"][0].isdigit()
    clocks = {row[3].strip() for row in rows if len(row) == 5 and row[0].startswith(" des")}
    assert {clock.split()[0] for clock in clocks if clock[0].isdigit()} == {"1,234"}  # The mock's own.
