"""A GPU that is missing, broken or full is reported with advice, and a damaged cache is mended."""

import sys
import textwrap
import tomllib

import pytest
from gpu_processes import needs_numba_cuda, over_mock, python
from hosts import needs_mock
from packaging.requirements import Requirement
from support import ROOT

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.cuda import faults, inspection


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


@needs_numba_cuda
@needs_mock
@pytest.mark.parametrize(
    ("driver", "advice"),
    [
        ("Driver(failures={'cuInit': 100})", "sees no GPU"),
        ("Driver(failures={'cuLibraryLoadData': 222})", "Update the NVIDIA driver"),
        ("Driver(failures={'cuLibraryLoadData': 2})", "memory is full"),
        ("Driver(failures={'cuLaunchKernelEx': 0})", "wrong result"),
        ("Driver(capability=(6, 0))", "6.1 or later"),
        ("Driver(failures={'cuDevicePrimaryCtxRetain': 46})", "one process at a time"),
        ("Driver(failures={'cuDevicePrimaryCtxRetain': 999})", "nvidia-smi lists a GPU"),
    ],
)
def test_a_gpu_that_cannot_run_kernels_is_reported_with_advice(driver, advice, driver_folder):
    assert advice in over_mock(
        driver, driver_folder, "print(cb.crypto.backends.registry.why_unavailable('numba-cuda'))"
    )


@needs_numba_cuda
@needs_mock
def test_a_broken_package_is_not_blamed_on_the_gpu(driver_folder):
    code = """
        import sys
        sys.modules["cipherbench.crypto.kernels.cuda.tags"] = None
        print(cb.crypto.backends.registry.why_unavailable("numba-cuda"))
    """
    said = over_mock("Driver()", driver_folder, code)
    assert "ModuleNotFoundError" in said and "pip install" in said and "nvidia-smi" not in said


@pytest.mark.parametrize("extra", ["cuda", "cuda13"])
def test_the_versions_that_an_error_asks_for_are_the_declared_ones(extra):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert {each.name: each.specifier for each in map(Requirement, extras[extra])} == faults.SUPPORTED


@needs_numba_cuda
@needs_mock
def test_a_full_gpu_refuses_and_then_recovers(driver_folder):
    code = """
        key, _, block, *_ = cb.crypto.catalog.SPECS["blowfish-ecb"].known_answer
        cipher = cb.Cipher("blowfish-ecb", key, backend="numba-cuda", padding=None)
        for call in "cuMemAlloc", "cuMemHostAlloc", "cuLaunchKernelEx":
            driver.failures[call] = 2
            try:
                cipher.encrypt(block)
            except MemoryError as error:
                print(error)
            driver.failures.clear()
        print(cipher.encrypt(block).hex())
    """
    *refusals, ciphertext = over_mock("Driver(capability=(9, 0))", driver_folder, code).splitlines()
    assert "16,777,472 bytes are needed" in refusals[0]
    assert ["Stop other programs" in refusal for refusal in refusals] == [True] * 3
    assert ciphertext == catalog.SPECS["blowfish-ecb"].known_answer.ciphertext.hex()


@needs_numba_cuda
@needs_mock
def test_a_damaged_kernel_is_compiled_again(driver_folder, tmp_path):
    code = "print('numba-cuda' in cb.backends())"  # Which launches a kernel.
    assert over_mock("Driver()", driver_folder, code, NUMBA_CACHE_DIR=str(tmp_path)) == "True\n"
    [kernel] = tmp_path.rglob("*.nbc")
    kernel.write_bytes(b"")
    assert over_mock("Driver()", driver_folder, code, NUMBA_CACHE_DIR=str(tmp_path)) == "True\n"
    assert kernel.stat().st_size


@needs_numba_cuda
@needs_mock
def test_kernels_are_cached_until_a_source_changes(driver_folder, tmp_path):
    code = """
        from cipherbench.crypto.backends.cuda import device
        from cipherbench.crypto.kernels.cuda import grid
        for _ in range(2):
            print(len(device.probe_kernel.__wrapped__().dispatcher.stats.cache_hits))
        grid.sources._TEXTS[grid.__name__] += b"# Edited."
        print(len(device.probe_kernel.__wrapped__().dispatcher.stats.cache_hits))
    """
    assert over_mock("Driver()", driver_folder, code, NUMBA_CACHE_DIR=str(tmp_path)).split() == [
        "0",
        "1",
        "0",
    ]


def test_without_a_driver_it_lists_its_ciphers_and_does_not_import_cuda():
    code = """
        import sys
        import cipherbench as cb
        from cipherbench.crypto.backends.cuda import faults
        faults.DRIVER_LIBRARY = "no-such-driver"
        assert {"aes-256-ctr", "des-ede3-ecb", "chacha20", "aes-192-gcm"} <= set(cb.ciphers("numba-cuda"))
        assert not {"aes-128-cbc", "aes-128-ocb", "rc4"} & set(cb.ciphers("numba-cuda"))
        try:
            cb.Cipher("des-ecb", bytes(8), backend="numba-cuda")
        except cb.BackendUnavailable as error:
            print(error)
        assert "numba.cuda" not in sys.modules
    """
    assert "no NVIDIA driver" in python("-c", textwrap.dedent(code))


def test_without_numba_cuda_it_says_how_to_install(monkeypatch):
    monkeypatch.setattr(inspection, "simulated", lambda: False)
    monkeypatch.setattr(inspection, "leaving_gpu_free", inspection.in_this_process.__wrapped__)
    monkeypatch.setattr(faults.ctypes, "CDLL", lambda name: None)
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    assert 'pip install ".[cuda]"' in registry.why_unavailable("numba-cuda")
