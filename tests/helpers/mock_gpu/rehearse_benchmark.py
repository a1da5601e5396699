"""Run every line of `benchmarks/gpu_speed.py` over the mock driver, whose times mean nothing."""

import contextlib
import io
import sys
import tempfile
import warnings
from pathlib import Path

from mock_driver import Driver


def run(driver, *arguments):
    """Returns what it printed."""
    sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))
    import gpu_clock
    import gpu_peer
    import gpu_speed

    warnings.filterwarnings("ignore", "The CUDA driver version is older")  # The PTX is for the interpreter.
    key = gpu_speed.Secret.of(gpu_speed.AES).key
    driver.ptx[gpu_peer.NAME] = gpu_peer.build(key, (7, 5), "ptx").code.decode()
    driver.ptx[gpu_clock.NAME] = gpu_clock.build((7, 5), "ptx").code.decode()
    gpu_peer.build(key, (9, 0))
    sys.argv[1:] = ["--size", "80 KiB", "--host-size", "2 KiB", "--rounds", "1", "--loops", "1", *arguments]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        gpu_speed.main()
    return printed.getvalue()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        driver = Driver().install(folder)
    lines = run(driver, *sys.argv[1:]).splitlines()
    if untimed := [line for line in lines if "not timed" in line]:
        sys.exit("\n".join(untimed))
    judged = sum(": above " in line for line in lines)
    print(
        f"Over the mock driver every output was right, and {judged} targets were judged. No figure is shown."
    )
