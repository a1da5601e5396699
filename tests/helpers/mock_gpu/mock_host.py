"""Making a machine look as if it had a GPU, to every process that is started on it. See `mock_driver`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
LIBRARY = "libcuda.so.1"
_REAL_DRIVER = shutil.which("nvidia-smi") and "MOCK_DRIVER_FOLDER" not in os.environ
POSSIBLE = sys.platform == "linux" and bool(shutil.which("cc")) and not _REAL_DRIVER
NEEDS = "the mock driver needs Linux, a C compiler, and no real driver"


def library(folder):
    path = Path(folder) / LIBRARY
    if not path.exists():
        source = HERE / "mock_driver.c"
        subprocess.run(["cc", "-shared", "-fPIC", f"-Wl,-soname,{LIBRARY}", "-o", path, source], check=True)
    return path


def with_a_card(folder, environment):
    """These variables and those that lead to the driver and to an `nvidia-smi`, both put in `folder`."""
    library(folder)
    (command := Path(folder) / "nvidia-smi").write_text("#!/bin/sh\necho Mock GPU\n")
    command.chmod(0o755)
    places = {"LD_LIBRARY_PATH": folder, "PATH": folder, "PYTHONPATH": HERE}
    paths = {
        name: os.pathsep.join(filter(None, [str(place), environment.get(name)]))
        for name, place in places.items()
    }
    return environment | paths | {"MOCK_DRIVER_FOLDER": str(folder)}
