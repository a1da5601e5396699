"""The machine code of the GPU kernels, compiled for four kinds of GPU without one."""

import hashlib
import json
import os
import re
import runpy
import sys
import textwrap
from importlib import metadata

import pytest
from gpu_processes import needs_numba_cuda, python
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
        ("aes-128-ctr", (9, 0), 132, 1980, 1006),
        ("des-ecb, bitsliced", (9, 0), 132, 1980, 984),
    ],
)
def test_a_limit_follows_the_gpu(kernel, capability, multiprocessors, megahertz, limit):
    """A multiprocessor of the T4 has 16 load units, and one of the H100 has 32. Both have 64 logic lanes."""
    per_megahertz = LIMITS["gigabytes_per_megahertz"](LIMITS["WORK"][kernel], capability, multiprocessors)
    assert round(megahertz * per_megahertz) == limit


@needs_numba_cuda
def test_every_kernel_compiles_for_four_kinds_of_gpu_within_its_limits(compiled):
    """The script itself fails on spills, local memory, a kernel that does not fit, and the limits of AES."""
    rows = json.loads(compiled(ROOT / "benchmarks/gpu_code.py", "--json"))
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
        if row["shared loads"] > 50:  # A lookup takes its address from one instruction, on every GPU.
            assert row["instructions"] < 4.6 * row["shared loads"], name
        accesses = [opcode for opcode in row["opcodes"] if opcode[:3] in ("LDG", "STG")]
        assert len(accesses) >= 2 and all(".128" in opcode for opcode in accesses), name
        if algorithm.name == "rc6":  # A round is two multiplications, four rotations and six other steps.
            assert row["instructions"] < 14 * 20, name


@needs_numba_cuda
def test_the_kernels_for_many_messages_compile_for_every_gpu_without_spilling(compiled):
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
    assert compiled("-c", textwrap.dedent(code)).split() == ["0"] * 20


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
