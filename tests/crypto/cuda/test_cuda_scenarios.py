"""The scenarios of `mock_gpu/scenarios.py`. Each platform is a class, so that they can run side by side."""

import json
import runpy
import shutil

import pytest
from gpu_processes import HERE, needs_numba_cuda, python
from hosts import needs_mock

from cipherbench.crypto.backends import cuda

SCENARIOS = runpy.run_path(str(HERE / "scenarios.py"))["SCENARIOS"]


class OnOnePlatform:
    PLATFORM = None

    @pytest.fixture(scope="class")
    @classmethod
    def outcomes(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("driver")
        return json.loads(python("scenarios.py", cls.PLATFORM, folder, simulator=cls.PLATFORM == "simulator"))

    @pytest.mark.parametrize("scenario", SCENARIOS)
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


@pytest.mark.skipif(cuda.simulated() or not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")
@needs_numba_cuda
class TestOnAGpu(OnOnePlatform):
    PLATFORM = "card"
