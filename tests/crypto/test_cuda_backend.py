"""The back end as a whole: in the simulator, over a mock of the driver, and on a card if there is one."""

import functools
import importlib.util
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
import tomllib

import mock_host
import pytest
from hosts import needs_mock
from packaging.requirements import Requirement
from support import ROOT

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import cuda, registry
from cipherbench.crypto.backends.cuda import faults
from cipherbench.crypto.kernels.cuda import library

HELPERS = ROOT / "tests/helpers/mock_gpu"
SCENARIOS = runpy.run_path(str(HELPERS / "scenarios.py"))["SCENARIOS"]
LIMITS = runpy.run_path(str(ROOT / "benchmarks/gpu_limits.py"))

needs_numba_cuda = pytest.mark.skipif(
    importlib.util.find_spec("numba_cuda") is None, reason="numba-cuda is not installed"
)


def python(*arguments, simulator=False, **variables):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulator))} | variables
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=HELPERS, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0 or '"failed"' in result.stdout, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


@functools.cache
def outcomes(platform, driver_folder):
    return json.loads(python("scenarios.py", platform, driver_folder, simulator=platform == "simulator"))


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(
    "platform", ["simulator", pytest.param("mock", marks=[needs_numba_cuda, needs_mock]), "card"]
)
def test_scenario(platform, scenario, driver_folder):
    if platform == "card" and (cuda.simulated() or not shutil.which("nvidia-smi")):
        pytest.skip("there is no NVIDIA card")
    if platform == "card" and importlib.util.find_spec("numba_cuda") is None:
        pytest.skip("numba-cuda is not installed")
    outcome = outcomes(platform, driver_folder)[scenario]
    if "failed" in outcome:
        pytest.fail(outcome["failed"], pytrace=False)
    if outcome["skipped"]:
        pytest.skip(outcome["skipped"])


def over_mock(driver, folder, code, **variables):
    opening = f"from mock_driver import Driver; driver = {driver}.install({str(folder)!r})"
    return python("-c", opening + "\nimport cipherbench as cb\n" + textwrap.dedent(code), **variables)


@needs_numba_cuda
@needs_mock
@pytest.mark.parametrize(
    ("driver", "cure"),
    [
        ("Driver(failures={'cuInit': 100})", "sees no card"),
        ("Driver(failures={'cuLibraryLoadData': 222})", "Update the NVIDIA driver"),
        ("Driver(failures={'cuLibraryLoadData': 2})", "memory is full"),
        ("Driver(failures={'cuLaunchKernelEx': 0})", "wrong result"),
        ("Driver(capability=(6, 0))", "6.1 or later"),
        ("Driver(failures={'cuDevicePrimaryCtxRetain': 46})", "one process at a time"),
        ("Driver(failures={'cuDevicePrimaryCtxRetain': 999})", "nvidia-smi lists a card"),
    ],
)
def test_a_card_that_cannot_run_kernels_is_reported_with_the_cure(driver, cure, driver_folder):
    assert cure in over_mock(
        driver, driver_folder, "print(cb.crypto.backends.registry.why_unavailable('numba-cuda'))"
    )


@needs_numba_cuda
@needs_mock
def test_a_broken_package_is_not_blamed_on_the_card(driver_folder):
    code = """
        import sys
        sys.modules["cipherbench.crypto.kernels.cuda.grid"] = None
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
def test_a_full_card_refuses_and_then_recovers(driver_folder):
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
    assert "16,777,216 bytes are needed" in refusals[0]
    assert ["Stop other programs" in refusal for refusal in refusals] == [True] * 3
    assert ciphertext == catalog.SPECS["blowfish-ecb"].known_answer.ciphertext.hex()


@needs_numba_cuda
@needs_mock
def test_every_timer_passes_verification_on_the_gpu(driver_folder):
    code = """
        timers = ["cipher", "call", "setup", "kernel"]
        samples = cb.benchmark("blowfish-ecb+chacha20", "numba-cuda", 301, timers=timers, repeats=1)
        print(*samples["timer"].unique(), len(samples))
    """
    assert over_mock("Driver()", driver_folder, code) == "cipher call setup kernel 8\n"


def on_an_exclusive_card(folder, code):
    """Every process finds the mock by itself, and only one at a time gets a context."""
    variables = mock_host.with_a_card(folder, os.environ) | {"MOCK_DRIVER_LOCK": str(folder / "card.lock")}
    return python("-c", "import cipherbench as cb\n" + textwrap.dedent(code), **variables)


@needs_numba_cuda
@needs_mock
def test_a_card_in_exclusive_process_mode_is_measured_with_its_memory(driver_folder):
    code = """
        assert "numba-cuda" in cb.backends()
        for options in {"processes": 2}, {"memory": True}:
            samples = cb.benchmark("aes-128-ctr", ["numba-cuda", "openssl"], 64, repeats=1, **options)
            print(*samples.groupby("backend").size())
        print(samples["baseline_bytes"].notna().sum())
    """
    assert on_an_exclusive_card(driver_folder, code).split() == ["4", "4", "2", "2", "4"]


@needs_numba_cuda
@needs_mock
def test_an_exclusive_card_that_the_caller_holds_costs_only_its_own_rows(driver_folder):
    code = """
        cb.Cipher("aes-128-ctr", bytes(16), backend="numba-cuda").encrypt(b"x", iv=bytes(16))
        samples = cb.benchmark("aes-128-ctr", ["numba-cuda", "openssl"], 64, repeats=1, processes=1)
        print(*samples["backend"], samples.attrs["unfinished"])
    """
    said = on_an_exclusive_card(driver_folder, code)
    assert said.startswith("openssl openssl ") and "one process at a time" in said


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


@needs_numba_cuda
@needs_mock
def test_the_benchmark_and_its_peer_in_cpp_are_right_over_the_mock():
    assert "9 targets were judged" in python("rehearse_benchmark.py")


@needs_numba_cuda
@needs_mock
def test_a_wrong_kernel_is_not_timed_and_costs_no_other_its_place(driver_folder):
    code = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        import gpu_speed, rehearse_benchmark
        from cipherbench.crypto.backends.cuda.on_card import Resident
        result, calls = Resident.result, iter(range(99))
        Resident.result = lambda self: result(self) if next(calls) else bytes(len(result(self)))
        print(rehearse_benchmark.run(driver, "--leave-out", "chacha20"))
    """
    rows = [line.split("|")[1:] for line in over_mock("Driver()", driver_folder, code).splitlines()]
    speeds = {row[0].strip(): row[2].strip() for row in rows if len(row) == 5 and " on the card" in row[1]}
    assert "disagrees with the library" in speeds["aes-128-ctr"]
    assert "failed its known answer" in speeds["chacha20"]
    assert speeds["des-ecb, bitsliced"][0].isdigit() and speeds["a copy on the card"][0].isdigit()
    clocks = {row[3].strip() for row in rows if len(row) == 5 and row[0].startswith(" des")}
    assert {clock.split()[0] for clock in clocks if clock[0].isdigit()} == {"1,234"}  # The mock's own.


@pytest.mark.parametrize(
    ("kernel", "capability", "multiprocessors", "megahertz", "limit"),
    [
        ("des-ecb, by tables", (7, 5), 40, 1590, 64),
        ("des-ecb, by tables", (9, 0), 132, 1980, 523),
        ("aes-128-ctr", (9, 0), 132, 1980, 1006),
        ("des-ecb, bitsliced", (9, 0), 132, 1980, 984),
    ],
)
def test_a_limit_follows_the_card(kernel, capability, multiprocessors, megahertz, limit):
    """A multiprocessor of the T4 has 16 load units, and one of the H100 has 32. Both have 64 logic lanes."""
    per_megahertz = LIMITS["gigabytes_per_megahertz"](LIMITS["WORK"][kernel], capability, multiprocessors)
    assert round(megahertz * per_megahertz) == limit


def test_without_a_driver_it_lists_its_ciphers_and_does_not_import_cuda():
    code = """
        import sys
        import cipherbench as cb
        from cipherbench.crypto.backends.cuda import faults
        faults.DRIVER_LIBRARY = "no-such-driver"
        assert {"aes-256-ctr", "des-ede3-ecb", "chacha20"} <= set(cb.ciphers("numba-cuda"))
        assert not {"aes-128-cbc", "aes-128-gcm", "rc4"} & set(cb.ciphers("numba-cuda"))
        try:
            cb.Cipher("des-ecb", bytes(8), backend="numba-cuda")
        except cb.BackendUnavailable as error:
            print(error)
        assert "numba.cuda" not in sys.modules
    """
    assert "no NVIDIA driver" in python("-c", textwrap.dedent(code))


def test_without_numba_cuda_it_says_how_to_install(monkeypatch):
    monkeypatch.setattr(cuda, "simulated", lambda: False)
    monkeypatch.setattr(cuda, "_inspection", cuda._inspection_here.__wrapped__)
    monkeypatch.setattr(faults.ctypes, "CDLL", lambda name: None)
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    assert 'pip install ".[cuda]"' in registry.why_unavailable("numba-cuda")


@needs_numba_cuda
def test_every_kernel_compiles_for_four_kinds_of_card_within_its_limits():
    """The script itself fails on spills, local memory, a kernel that does not fit, and the limits of AES."""
    rows = json.loads(python(ROOT / "benchmarks/gpu_code.py", "--json"))
    assert {row["kernel"].split(",")[0] for row in rows} == set(registry.ciphers("numba-cuda"))
    assert {row["card"] for row in rows} == {"sm_75", "sm_90", "sm_100", "sm_120"}
    on_an_h100 = {row["kernel"]: row for row in rows if row["card"] == "sm_90"}
    for kernel, work in LIMITS["WORK"].items():
        assert on_an_h100[kernel.removesuffix(", by tables")][work.unit] == pytest.approx(work.count, abs=1)
    # 16 lookups in each round of AES, 8 of DES and 4 of Blowfish. ChaCha20 loads four vectors of keystream.
    lookups = {"aes-128": 160, "aes-192": 192, "aes-256": 224, "des": 128, "blowfish": 64}
    lookups |= {"des-ede": 384, "des-ede3": 384, "rc6": 0, "chacha20": 4}
    for row in rows:
        algorithm, name = catalog.SPECS[row["kernel"].split(",")[0]].algorithm, (row["kernel"], row["card"])
        if "bitsliced" in row["kernel"]:
            assert row["logic"] < 1.2 * lookups[algorithm.name], (
                name
            )  # Two gates take the time of one lookup.
        else:
            remembered = 27 if re.fullmatch(r"aes-\d+-ctr", row["kernel"]) else 0
            assert row["shared loads"] == lookups[algorithm.name] - remembered, name
        if row["shared loads"] > 50:  # A lookup takes its address from one instruction, on every card.
            assert row["instructions"] < 4.6 * row["shared loads"], name
        accesses = [opcode for opcode in row["opcodes"] if opcode[:3] in ("LDG", "STG")]
        assert len(accesses) >= 2 and all(".128" in opcode for opcode in accesses), name
        if algorithm.name == "rc6":  # A round is two multiplications, four rotations and six other steps.
            assert row["instructions"] < 14 * 20, name


@needs_numba_cuda
def test_the_kernels_for_many_messages_compile_for_every_card_without_spilling():
    code = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        import gpu_code
        from cipherbench.crypto.kernels.cuda import grid, rows
        grid.source_and_signature, compiler = rows.source_and_signature, gpu_code.Compiler()
        for card in gpu_code.CARDS.values():
            for use in gpu_code.uses(card):
                if use.label in ("aes-256-ctr", "des-ede3-ecb", "blowfish-ctr", "rc6-ecb", "chacha20"):
                    room = card.shared_bytes - card.reserved_bytes
                    parts = rows.parts(use.spec.algorithm.family, use.spec.mode.name, False, room)
                    cubin = compiler.cubin(parts, use.key_words, use.spec.iv_size // 4, card)
                    opcodes = gpu_code.opcodes(gpu_code.disassemble(cubin))
                    print(sum(count for name, count in opcodes.items() if name[:3] in ("LDL", "STL")))
    """
    assert python("-c", textwrap.dedent(code)).split() == ["0"] * 20


def test_a_kernel_beyond_a_limit_is_a_fault():
    code = runpy.run_path(str(ROOT / "benchmarks/gpu_code.py"))
    t4, aes = code["CARDS"]["sm_75"], library.parts("aes", "ecb", False, 64 << 10)
    assert [code["occupancy"](aes, registers, t4) for registers in (64, 65)] == [1, 0]
    assert code["occupancy"](aes._replace(copies=128), 32, t4) == 0
    good = {"kernel": "aes-128-ctr", "card": "sm_75", "local accesses": 0, "occupancy": 1} | code[
        "AES_128_LIMITS"
    ]
    assert not list(code["faults"](good))
    for change in {"local accesses": 1}, {"occupancy": 0}, {"shared loads": 161}, {"instructions": 621}:
        assert len(list(code["faults"](good | change))) == 1
