"""What the back end must do on any platform. Prints each scenario's outcome as JSON, and fails with any.

    python scenarios.py PLATFORM [folder for the mock driver [scenario ...]]

| Platform | What runs the kernels |
| --- | --- |
| `simulator` | Numba's simulator, whose warp is one thread |
| `mock` | `ptx_interpreter`, as a T4. It also checks barriers and banks |
| `mock-h100` | The same as an H100, which has every method of GHASH |
| `compiled` | `ptx_to_c`, as an H100. It is quick enough to try every length and every vector |
| `card` | A real GPU |

A process can have only one of them. Sizes are counted in chunks, which are tiny where kernels are slow.
Where any cipher would do, RC6 and Blowfish are used because they are the quickest to imitate.
"""

import functools
import json
import signal
import sys
import traceback
import warnings
from pathlib import Path

import batch_scenarios  # noqa: F401
import message_scenarios  # noqa: F401
import pytest
import tag_scenarios  # noqa: F401
from scenario_tools import CHUNK_SIZES, SCENARIOS

from cipherbench.crypto.backends import cuda


def install_mock(platform, folder):
    from mock_driver import Driver
    from ptx_to_c import CompiledKernel

    options = {} if platform == "mock" else {"capability": (9, 0)}
    if platform == "compiled":
        options["load"] = functools.partial(CompiledKernel, folder=Path(folder))
    Driver(**options).install(folder)


def outcome(function, chunk):
    """A scenario that does not apply returns the reason."""
    try:
        return {"skipped": function(chunk)}
    except (Exception, pytest.fail.Exception):
        return {"failed": traceback.format_exc()}


if __name__ == "__main__":
    platform = sys.argv[1]
    if platform not in ("simulator", "card"):
        install_mock(platform, sys.argv[2])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("error", RuntimeWarning)
    cuda.CHUNK_SIZE = CHUNK_SIZES[platform]
    chosen = {name: SCENARIOS[name] for name in sys.argv[3:] or SCENARIOS}
    outcomes = {name: outcome(each, cuda.CHUNK_SIZE) for name, each in chosen.items()}
    json.dump(outcomes, sys.stdout, indent=1)
    sys.exit(any("failed" in each for each in outcomes.values()))
