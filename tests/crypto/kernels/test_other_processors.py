"""Kernels for a processor that this one cannot imitate are compiled all the same, by this version of LLVM."""

import platform

import pytest
from support import run_python

ICE_LAKE = "+ssse3,+sse4.1,+aes,+avx,+avx2,+bmi,+bmi2,+avx512f,+avx512bw,+avx512dq,+avx512vl"
ICE_LAKE += ",+avx512vbmi,+gfni,+vaes,+pclmul,+vpclmulqdq,+avx512ifma"


@pytest.mark.processors
@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="LLVM compiles for this family only"
)
def test_every_family_compiles_for_avx512_with_vbmi(tmp_path):
    code = """
from cipherbench.crypto.kernels import compiler
from cipherbench.crypto.kernels.simd import library
for family, mode in dict(aes="ctr", des="ctr", blowfish="ecb", rc6="ecb", chacha20="stream").items():
    library.kernel(family, 8 if family == "des" else 16, mode, False)
for family, key_size in dict(gcm=16, chacha20_poly1305=32).items():
    library.sealing(family, key_size, False)
for dispatcher in compiler.dispatchers.values():
    print(*dispatcher.inspect_asm().values())
"""
    target = {"NUMBA_CPU_NAME": "icelake-server", "NUMBA_CPU_FEATURES": ICE_LAKE}
    assembly = run_python(code, NUMBA_CACHE_DIR=tmp_path, **target).stdout
    for instruction in "vaesenc", "vpternlog", "vpermi2b", "vprol", "vpclmulqdq", "vpmadd52", "vmovdqu8":
        assert any(instruction in line and "zmm" in line for line in assembly.splitlines()), instruction
