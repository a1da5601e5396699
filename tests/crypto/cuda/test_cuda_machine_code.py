"""The machine code of the GPU kernels, compiled for four kinds of GPU without one."""

import hashlib
import json
import os
import runpy
import sys
from importlib import metadata

import pytest
from gpu_processes import HAS_PTXAS_13, needs_numba_cuda, python
from support import ROOT

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels.cuda import library

LIMITS = runpy.run_path(str(ROOT / "benchmarks/gpu_limits.py"))


@pytest.fixture(scope="module")
def compiled(pytestconfig):
    """Runs Python as `python` does, but reuses the output of a run that had the very same inputs.

    Compiling takes a minute, and depends only on the library's sources, the scripts and the installed
    packages. `pytest --cache-clear` forgets the outputs.
    """
    sources = [*(ROOT / "src/cipherbench/crypto").rglob("*.py"), *(ROOT / "benchmarks").glob("gpu_*.py")]
    packages = sorted(f"{each.name}=={each.version}" for each in metadata.distributions())
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("NUMBA", "CUDA")))
    inputs = [sys.version, packages, settings, [path.read_bytes() for path in sorted(sources)]]
    cache = getattr(pytestconfig, "cache", None)

    def run(*arguments):
        if cache is None:
            return python(*arguments)
        key = f"cuda_machine_code/{hashlib.sha256(repr(arguments).encode()).hexdigest()[:16]}"
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
        kept = cache.get(key, {})
        if kept.get("digest") != digest:
            kept = {"digest": digest, "output": python(*arguments)}
            cache.set(key, kept)
        return kept["output"]

    return run


@pytest.mark.parametrize(
    ("kernel", "capability", "multiprocessors", "megahertz", "limit"),
    [
        ("des-ecb, by tables", (7, 5), 40, 1590, 64),
        ("des-ecb, by tables", (9, 0), 132, 1980, 523),
        ("aes-128-ctr", (9, 0), 132, 1980, 1045),
        ("aes-128-gcm, by tables", (9, 0), 132, 1980, 697),
        ("des-ecb, bitsliced", (9, 0), 132, 1980, 984),
    ],
)
def test_a_limit_follows_the_gpu(kernel, capability, multiprocessors, megahertz, limit):
    """A multiprocessor of the T4 has 16 load units, and one of the H100 has 32. Both have 64 logic lanes."""
    per_megahertz = LIMITS["gigabytes_per_megahertz"](LIMITS["WORK"][kernel], capability, multiprocessors)
    assert round(megahertz * per_megahertz) == limit


OTHER_CARDS = [pytest.param(card, marks=pytest.mark.processors) for card in ("sm_75", "sm_100", "sm_120")]


@needs_numba_cuda
@pytest.mark.parametrize("card", ["sm_90", *OTHER_CARDS])
def test_every_kernel_compiles_within_its_limits(card, compiled):
    """The script itself fails on spills, local memory, a kernel that does not fit, and the limits of AES."""
    rows = json.loads(compiled(ROOT / "benchmarks/gpu_code.py", "--json", "--cards", card))
    by_name = {row["kernel"]: row for row in rows}
    assert {name.split(",")[0] for name in by_name} == {*registry.ciphers("numba-cuda"), "rows"}
    if card == "sm_90":
        for kernel, work in LIMITS["WORK"].items():
            name = kernel.removesuffix(", by tables") if kernel.startswith("des") else kernel
            if "clmad" not in name or HAS_PTXAS_13:
                assert by_name[name][work.unit] == pytest.approx(work.count, abs=1), name
    for row in rows:
        if "instructions" in row:
            check_counts(row)


def check_counts(row):
    # 16 lookups in each round of AES, 8 of DES and 4 of Blowfish. ChaCha20 loads four vectors of keystream.
    lookups = {"aes-128": 160, "aes-192": 192, "aes-256": 224, "des": 128, "blowfish": 64}
    lookups |= {"des-ede": 384, "des-ede3": 384, "rc6": 0, "chacha20": 4, "chacha20-poly1305": 4}
    name = row["kernel"]
    spec = catalog.SPECS[name.split(",")[0]]
    expected = lookups[spec.algorithm.name]
    if spec.algorithm.family == "aes" and spec.mode.name != "ecb":
        expected -= 32  # Two rounds are kept, or come from constant memory.
    if spec.mode.name == "gcm" and "by tables" in name:
        expected += 16

    if "bitsliced" in name:
        assert row["logic"] < 1.2 * expected, name  # Two gates take the time of one lookup.
    else:
        assert row["shared loads"] == expected, name
    if row["shared loads"] > 50 and "by integers" not in name:
        # A lookup takes its address from one instruction, on every GPU.
        assert row["instructions"] < 4.6 * row["shared loads"], name
    accesses = [opcode for opcode in row["opcodes"] if opcode[:3] in ("LDG", "STG")]
    assert len(accesses) >= 2 and all(".128" in opcode for opcode in accesses), name
    if spec.algorithm.name == "rc6":  # A round is two multiplications, four rotations and six other steps.
        assert row["instructions"] < (16 if "in rows" in name else 14) * 20, name

    # Each product of words is one instruction: 25 for a block of Poly1305, and 9 times 16 for one of GHASH.
    products = row["opcodes"].get("IMAD.WIDE.U32", 0)
    if "poly1305" in name:
        assert 100 <= products <= 102 and row["instructions"] < 1450, name
    if "by integers" in name:
        assert 144 <= products <= 146, name
    if "by clmad" in name:
        assert sum(count for opcode, count in row["opcodes"].items() if opcode.startswith("CLMAD")) == 6, name


def test_a_kernel_beyond_a_limit_is_a_fault(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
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
