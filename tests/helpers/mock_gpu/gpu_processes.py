"""Running code in a new process, since each can have only one of the simulator, the mock driver and a GPU."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import pytest

HERE = Path(__file__).parent

needs_numba_cuda = pytest.mark.skipif(
    importlib.util.find_spec("numba_cuda") is None, reason="numba-cuda is not installed"
)
HAS_PTXAS_13 = any(metadata.distributions(name="nvidia-cuda-nvcc"))
needs_ptxas_13 = pytest.mark.skipif(
    importlib.util.find_spec("numba_cuda") is None or not HAS_PTXAS_13,
    reason="numba-cuda or nvidia-cuda-nvcc is not installed",
)


def python(*arguments, simulator=False, **variables):
    """What Python prints for these arguments. It may fail only by reporting a failed scenario."""
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulator))} | variables
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=HERE, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0 or '"failed"' in result.stdout, result.stderr
    return result.stdout


def over_mock(driver, folder, code, **variables):
    """What the code prints over the mock driver that the expression `driver` makes."""
    opening = f"from mock_driver import Driver; driver = {driver}.install({str(folder)!r})"
    return python("-c", opening + "\nimport cipherbench as cb\n" + textwrap.dedent(code), **variables)
