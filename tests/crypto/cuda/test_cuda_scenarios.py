"""The scenarios of `mock_gpu/scenarios.py`. Each platform is a class, so that they can run side by side."""

import json
import shutil

import pytest
from gpu_processes import needs_numba_cuda, needs_ptxas_13, python
from hosts import needs_mock
from scenarios import SCENARIOS

from cipherbench.crypto.backends import cuda

WITH_EACH_GHASH = [
    "each_method_of_ghash_and_each_team",
    "every_length_around_a_tile",
    "a_change_to_any_byte_is_found",
]


class OnOnePlatform:
    PLATFORM = None
    CHOSEN = tuple(SCENARIOS)

    @pytest.fixture(scope="class")
    @classmethod
    def outcomes(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("driver")
        arguments = "scenarios.py", cls.PLATFORM, folder, *cls.CHOSEN
        simulator = cls.PLATFORM == "simulator"
        return json.loads(python(*arguments, simulator=simulator, CIPHERBENCH_CUBINS=str(folder)))

    def pytest_generate_tests(self, metafunc):
        metafunc.parametrize("scenario", self.CHOSEN)

    def test_scenario(self, scenario, outcomes):
        outcome = outcomes[scenario]
        if "failed" in outcome:
            pytest.fail(outcome["failed"], pytrace=False)
        if outcome["skipped"]:
            pytest.skip(outcome["skipped"])


class TestInTheSimulator(OnOnePlatform):
    PLATFORM = "simulator"


@needs_numba_cuda
@needs_mock
class TestOverTheMockDriver(OnOnePlatform):
    PLATFORM = "mock"


@pytest.mark.processors
@needs_ptxas_13
@needs_mock
class TestOverTheMockOfAnH100(OnOnePlatform):
    PLATFORM = "mock-h100"
    CHOSEN = WITH_EACH_GHASH


@pytest.mark.processors
@needs_ptxas_13
@needs_mock
class TestExhaustivelyAsCompiledCode(OnOnePlatform):
    PLATFORM = "compiled"


@pytest.mark.skipif(cuda.simulated() or not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")
@needs_numba_cuda
class TestOnAGpu(OnOnePlatform):
    PLATFORM = "card"
