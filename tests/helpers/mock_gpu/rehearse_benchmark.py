"""Run every line of `benchmarks/gpu_speed.py` or `gpu_tags.py` over the mock driver. No time is real.

python rehearse_benchmark.py gpu_speed|gpu_tags [the script's arguments]
"""

import contextlib
import importlib
import io
import sys
import tempfile
import warnings
from pathlib import Path

from mock_driver import Driver

SMALL = {
    "gpu_speed": ["--size", "80 KiB"],
    "gpu_tags": ["--size", "2 KiB", "--chunks", "512", "1 KiB", "--images", "2"],
}


def run(driver, script, *arguments):
    """Returns what it printed."""
    sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))
    import gpu_clock
    import gpu_peer
    import gpu_race

    warnings.filterwarnings("ignore", "The CUDA driver version is older")  # The PTX is for the interpreter.
    key = gpu_race.Secret.of("aes-128-ctr").key
    driver.ptx[gpu_peer.NAME] = gpu_peer.build(key, (7, 5), "ptx").code.decode()
    driver.ptx[gpu_clock.NAME] = gpu_clock.build((7, 5), "ptx").code.decode()
    gpu_peer.build(key, (9, 0))
    sys.argv[1:] = [*SMALL[script], "--host-size", "2 KiB", "--rounds", "1", "--loops", "1", *arguments]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        importlib.import_module(script).main()
    return printed.getvalue()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Only an H100 has every method of GHASH.
        driver = Driver(capability=(9, 0) if sys.argv[1] == "gpu_tags" else (7, 5)).install(folder)
    lines = run(driver, *sys.argv[1:]).splitlines()
    if untimed := [line for line in lines if "not timed" in line]:
        sys.exit("\n".join(untimed))
    judged = sum(": above " in line or ": below " in line for line in lines)
    print(lines[0].partition(". Medians")[0])
    print(
        f"Over the mock driver every output was right, and {judged} targets were judged. No figure is shown."
    )
