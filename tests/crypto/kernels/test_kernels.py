"""The kernels as machine code: each processor's path, the ends of buffers, and the cache."""

import random
import re
import shutil
import sys

import pytest
from support import ROOT, run_python

import cipherbench as cb
from cipherbench.crypto.kernels import des, des_tables, sources
from cipherbench.crypto.kernels.compiler import target
from cipherbench.crypto.kernels.words import u32

SSE = "+ssse3,+sse4.1,+aes,+pclmul"
AVX2 = f"{SSE},+avx,+avx2,+bmi,+bmi2"
AVX512 = f"{AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"
LANE_CIPHERS = ["rc6-ctr", "blowfish-ctr", "chacha20"]
NEEDING_AES = ["aes-128-gcm", "aes-256-xts", "aes-128-cbc", "aegis-128l", "aegis-256"]
NEEDING_AES += ["aegis-128x4", "aegis-256x2"]
MODERN = [*NEEDING_AES, "aes-256-gcm", "aes-192-ctr", "chacha20-poly1305", "des-cbc"]
"""These are also taken whole, and many at a time."""

needs_guard_pages = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")


def check_edges_apart(names, backend="numba-simd", before="", modern=MODERN, **environment):
    """Touching a guard page ends the process, so it is a fresh one. Returns the paths that it took."""
    code = f"""{before}
import modern_edges
from edges import check_edges
from cipherbench.crypto.backends import numba_simd
from cipherbench.crypto.backends.registry import load
from cipherbench.crypto.catalog import SPECS
for name in {names}:
    assert load({backend!r}).offers(SPECS[name]), name
    if load({backend!r}).in_parts(SPECS[name]):
        check_edges(name, {backend!r})
    if name in {[each for each in names if each in modern]} and modern_edges.can_check(name):
        modern_edges.check(name)
print(numba_simd.NumbaSimd().describe())
"""
    return run_python(code, **environment).stdout


@needs_guard_pages
@pytest.mark.parametrize("backend", ["numba-scalar", "numba-simd"])
def test_the_edges_of_messages_on_this_processor(backend):
    assert target()[1] in check_edges_apart(cb.ciphers(backend), backend, modern=())


@pytest.mark.processors
@needs_guard_pages
@pytest.mark.parametrize(
    ("features", "names", "paths"),
    [
        (
            "",
            ["aes-128-ecb", "aes-128-cbc", "des-ede3-ctr", *LANE_CIPHERS, "chacha20-poly1305"],
            "lookup tables.*128 blocks.*interleaved.*gcm.: .none.*integer registers.*aegis.: .none",
        ),
        (SSE, ["aes-128-ecb", "aes-192-ctr", *NEEDING_AES], "AES-NI, 8 registers of 128 bits.*'PCLMULQDQ"),
        (AVX2, ["aes-256-ctr", "aes-256-gcm", "chacha20-poly1305"], "AES-NI, 8 registers of 128 bits"),
        ("+ssse3,+aes", ["aes-256-xts"], "AES-NI.*gcm.: .none"),
        (
            f"{AVX2},+vaes,+vpclmulqdq",
            [
                "aes-128-ctr",
                "aes-256-ecb",
                "des-ctr",
                "rc6-ecb",
                "blowfish-ecb",
                "chacha20",
                "des-cbc",
                *NEEDING_AES,
            ],
            "VAES, 8 registers of 256 bits.*256 blocks.*interleaved.*VPCLMULQDQ",
        ),
        (
            AVX512,
            ["aes-128-ctr", "blowfish-ctr", "aes-128-gcm", "chacha20-poly1305"],
            "AES-NI, 8 registers of 128 bits.*512 blocks.*interleaved.*integer registers",
        ),
    ],
    ids=["generic", "sse", "avx2", "no carry-less", "vaes", "first avx-512"],
)
def test_the_paths_for_older_processors(features, names, paths):
    if lacking := {feature[1:] for feature in features.split(",") if feature} - target()[2]:
        pytest.skip(f"this processor lacks {', '.join(sorted(lacking))}")
    assert re.search(paths, check_edges_apart(names, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features))


@pytest.mark.processors
@needs_guard_pages
@pytest.mark.skipif({"avx512vbmi", "gfni"} <= target()[2], reason="they are this processor's own")
def test_the_paths_for_avx512_on_a_model_of_its_instructions():
    names = ["des-ecb", "des-ede3-ctr", "blowfish-ctr", "rc6-ctr", "chacha20", "chacha20-poly1305"]
    names += ["aes-128-ctr", *NEEDING_AES[:3]] * ({"aes", "pclmul"} <= target()[2])
    paths = check_edges_apart(names, before="import avx512_model")
    assert re.search("512 blocks at once, three-input.*byte planes.*IFMA", paths)


def test_five_exchanges_are_the_standards_initial_permutation():
    rng = random.Random(0)
    for block in [*(1 << bit for bit in range(64)), *(rng.getrandbits(64) for _ in range(20))]:
        halves = u32(block >> 32), u32(block & 0xFFFFFFFF)
        left, right = des.initial_permutation(halves)
        assert int(left) << 32 | int(right) == des_tables.permute(block, 64, des_tables.IP)
        assert des.final_permutation(left, right) == halves


def test_scalar_kernels_use_no_vector_or_aes_instructions(tmp_path):
    code = """
from cipherbench.crypto.kernels import compiler, scalar
for name in ["aes-ctr", "des-ecb", "blowfish-ecb", "rc6-ecb", "chacha20-stream"]:
    scalar.kernel(*name.split("-"), False)
for dispatcher in compiler.dispatchers.values():
    [assembly] = dispatcher.inspect_asm().values()
    print(assembly.split(".Lfunc_end0")[0].split(".cfi_endproc")[0])  # Without the wrapper that Python calls.
"""
    assembly = run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout
    instructions = [line for line in assembly.splitlines() if re.match(r"\t[a-z]", line)]
    assert len(instructions) > 300
    assert not [line for line in instructions if re.search(r"^\tv?aes|%[xyz]mm|\bv\d+\.", line)]


ENCRYPT = """
import cipherbench as cb
cipher = cb.Cipher("des-ecb", bytes.fromhex("0123456789abcdef"), backend="numba-scalar", padding=None)
print(cipher.encrypt(b"Now is t").hex())
"""


def test_the_cache_serves_a_second_process_and_never_a_stale_kernel(tmp_path):
    package = shutil.copytree(
        ROOT / "src/cipherbench", tmp_path / "cipherbench", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the place of __pycache__ makes the install as good as read-only, even for root.
    (package / "crypto/kernels/__pycache__").touch()
    environment = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": tmp_path / "cache", "NUMBA_CACHE_DIR": ""}
    first, second = run_python(ENCRYPT, **environment), run_python(ENCRYPT, **environment)
    assert first.stdout == second.stdout == "3fa40e8a984d4815\n"
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr

    for unused in ("aes.py", "simd/vectors.py", "cuda/grid.py"):
        with (package / "crypto/kernels" / unused).open("a") as file:
            file.write("# Edited.\n")
    assert "Compiling" not in run_python(ENCRYPT, **environment).stderr

    tables = package / "crypto/kernels/des_tables.py"  # Not the file of any compiled function.
    tables.write_text(tables.read_text().replace("16,  7, 20, 21,", " 7, 16, 20, 21,"))
    assert run_python(ENCRYPT, **environment).stdout != first.stdout


def test_a_file_edited_under_a_process_names_no_kernel(monkeypatch):
    module = des_tables.__name__
    assert sources.digest([module]) == sources.digest([module])
    monkeypatch.setitem(sources._TEXTS, module, b"What the file held when the process began.")
    assert sources.digest([module]) != sources.digest([module])


def test_kernels_work_with_nowhere_to_cache_them():
    refuse = "from numba.core import caching\ncaching.CacheImpl._locator_classes = []\n"
    process = run_python(refuse + ENCRYPT)
    assert process.stdout == "3fa40e8a984d4815\n"
    assert "NUMBA_CACHE_DIR" in process.stderr
