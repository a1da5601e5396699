"""All that needs a GPU, in one go and the most valuable first. It ends in one archive of results.

Each step is a plain `python` command, which is printed as it starts and has a time limit. None needs DVC,
Jupyter or the network. The archive is written anew after each step, so a run that is cut off keeps what had
finished. A step that fails costs no other, except that a kernel which fails its known answer is not timed.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WHEELS = ROOT / "dist/wheels"
SECONDS = {"answers": 120, "speed": 180, "multilevel_gpu": 360, "aes_platforms": 360, "tests": 360}
SECONDS["sanitizer"] = 360
"""The steps in their order, each with its time limit."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "steps",
        nargs="*",
        metavar="STEP",
        help=f"of {', '.join(SECONDS)} (default: all). The first always runs",
    )
    parser.add_argument("--label", default="gpu", help="the folder in paper_repro/recorded (default: gpu)")
    parser.add_argument("--out", type=Path, help="the archive (default: paper_repro/results-gpu.zip)")
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="for each step after the first")
    parser.add_argument(
        "--rehearse",
        nargs="?",
        const="smoke",
        choices=["smoke", "full"],
        help="over a mock of the driver, at tiny sizes or in full",
    )
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.steps if name not in SECONDS]:
        parser.error(f"there is no step {unknown[0]!r}; the steps are {', '.join(SECONDS)}")
    if arguments.limit is not None and not arguments.limit > 0:
        parser.error("--limit must be more than 0")
    first, *later = SECONDS
    chosen = [name for name in later if name in (arguments.steps or later)]
    arguments.limits = {first: SECONDS[first]} | {name: arguments.limit or SECONDS[name] for name in chosen}
    return arguments


def use_the_packed_files(site: Path) -> None:
    """Put the sources, and any wheels of `make pack`, before the host's own packages, which stay."""
    if wheels := sorted(WHEELS.glob("*.whl")):
        pip = ["-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile", "--target", site]
        if subprocess.run(
            [sys.executable, *pip, *wheels], env=os.environ | {"PIP_ROOT_USER_ACTION": "ignore"}
        ).returncode:
            version = f"{sys.version_info.major}.{sys.version_info.minor}"
            sys.exit(f"The packed wheels did not install. For this Python: make pack HOST_PYTHON={version}")
        # numba-cuda hooks itself in by a .pth file, which PYTHONPATH alone would not run.
        (site / "sitecustomize.py").write_text(f"import site\nsite.addsitedir({str(site)!r})\n", "utf-8")
    sys.path[:0] = folders = [str(ROOT / "src"), str(site)]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))


def main() -> int:
    """Until the packed files are in place, there is only the standard library."""
    arguments = parse()
    with tempfile.TemporaryDirectory(prefix="cipherbench-gpu-") as scratch:
        if importlib.util.find_spec("cipherbench") is None:
            use_the_packed_files(Path(scratch, "site"))
        try:
            import gpu_steps
        except ImportError as error:
            sys.exit(
                f'{error}. Run pip install ".[cuda,studies]" pytest or, for a host with no network, pack for '
                "what `pip freeze` prints there: make pack FREEZE=freeze.txt"
            )
        return gpu_steps.run(ROOT, arguments, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
