"""Which method of GHASH a GPU gets, and that the record says so, over the mock driver."""

import pytest
from gpu_processes import needs_numba_cuda, needs_ptxas_13, over_mock
from hosts import needs_mock

pytestmark = [needs_numba_cuda, needs_mock]
H100 = "Driver(capability=(9, 0))"
DESCRIBE = """
from cipherbench.crypto.backends import registry
print(registry.why_unavailable("numba-cuda") or registry.load("numba-cuda").describe()["gcm"])
"""
WITHOUT_PTXAS = """
from cipherbench.crypto.backends.cuda import assembler
assembler.ptxas = lambda: None
"""


@pytest.fixture
def described(tmp_path):
    def run(driver, before="", **variables):
        cubins = str(tmp_path / "cubins")
        return over_mock(driver, tmp_path, before + DESCRIBE, CIPHERBENCH_CUBINS=cubins, **variables).strip()

    return run


@pytest.mark.parametrize(
    ("driver", "asked", "said"),
    [
        ("Driver()", "", "GHASH by integers"),
        ("Driver(capability=(8, 6))", "", "GHASH by tables"),
        (H100, "integers", "GHASH by integers"),
        ("Driver()", "tables", "asks for tables, but the GPU has too little shared memory."),
        ("Driver()", "clmad", "asks for clmad, but the GPU lacks that instruction."),
        ("Driver()", "quick", "must be one of clmad, tables, integers; got 'quick'."),
    ],
)
def test_a_method_is_the_best_for_the_card_or_the_one_asked_for(driver, asked, said, described):
    assert described(driver, CIPHERBENCH_GHASH=asked).endswith(said)


@needs_ptxas_13
def test_clmad_needs_the_assembler_or_all_of_its_kernels(described, tmp_path):
    assert described(H100) == "GHASH by clmad"
    assert len(list((tmp_path / "cubins").iterdir())) == 1  # That is the test kernel.
    said = described(H100, WITHOUT_PTXAS)
    assert said.startswith("GHASH by tables, and not by clmad") and "nvidia-cuda-nvcc" in said


@needs_ptxas_13
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("PLAIN['clmad.hi'] = PLAIN['clmad.lo']", "a test kernel gave a wrong product"),
        ("PLAIN.pop('clmad.hi')", "a test kernel failed"),
    ],
)
def test_clmad_is_not_used_unless_its_test_kernel_is_right(fault, reason, described):
    said = described(H100, f"from ptx_interpreter import PLAIN; {fault}")
    assert said.startswith(f"GHASH by tables, and not by clmad, since {reason}")
