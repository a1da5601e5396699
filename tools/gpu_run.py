"""All that needs a GPU, as four commands of at most seven minutes each. It ends in one archive of results.

`images` is the speed table and the first study, `files` the fourth study, `tags` the speed of the
authenticated ciphers and the financial study, and `checks` the card's tests and the sanitizer. None needs
DVC, Jupyter or the network. The archive is written anew after each step, so a run that is cut off keeps what
had finished. A step that fails costs no other, except that a kernel which fails its known answer is not
timed.
"""

import argparse
import importlib.util
import os
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import gpu_records
from gpu_records import COMMANDS, ROOT

PACKED = ROOT / "dist/for-the-host"
"""What `make pack` brings along: archives of Python packages, .NET and Java, and some compiled kernels."""
SECONDS = 7 * 60


def parse() -> argparse.Namespace:
    names = ["answers", *COMMANDS, *(step for steps in COMMANDS.values() for step in steps)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(names)} (default: all)")
    parser.add_argument("--status", action="store_true", help="only say which commands have no record")
    parser.add_argument("--label", default="gpu", help="the label to record under (default: gpu)")
    parser.add_argument("--out", type=Path, help="the archive (default: paper_repro/results-gpu.zip)")
    parser.add_argument(
        "--limit", type=float, default=SECONDS, metavar="SECONDS", help="for each command (default: 420)"
    )
    parser.add_argument(
        "--rehearse",
        nargs="?",
        const="smoke",
        choices=["smoke", "full"],
        help="over a mock of the driver, at tiny sizes or in full",
    )
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.steps if name not in names]:
        parser.error(f"there is no step {unknown[0]!r}; the steps are {', '.join(names)}")
    if not arguments.limit > 0:
        parser.error("--limit must be more than 0")
    asked = arguments.steps or list(COMMANDS)
    chosen = [[step for step in steps if {step, command} & set(asked)] for command, steps in COMMANDS.items()]
    arguments.commands = [steps for steps in chosen if steps] or [[]]
    return arguments


def use_the_packed_files(scratch: Path) -> None:
    """Put the sources, and the packages of `make pack`, before the host's own packages, which stay."""
    site, version = scratch / "site", f"{sys.version_info.major}.{sys.version_info.minor}"
    if (packages := PACKED / f"packages-{version}.tar.xz").exists():
        unpack(packages, site)
        # numba-cuda hooks itself in by a .pth file, which PYTHONPATH alone would not run.
        (site / "sitecustomize.py").write_text(f"import site\nsite.addsitedir({str(site)!r})\n", "utf-8")
    elif PACKED.exists():
        sys.exit(
            f"The packages were packed for another Python. For this one: make pack HOST_PYTHON={version}"
        )
    if (programs := PACKED / "programs.tar.xz").exists():
        unpack(programs, scratch / "programs")
        os.environ["CIPHERBENCH_PROGRAMS"] = str(scratch / "programs")
    if (PACKED / "cubins").exists():
        os.environ["CIPHERBENCH_CUBINS"] = str(PACKED / "cubins")
    sys.path[:0] = folders = [str(ROOT / "src"), str(site)]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))


def unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4.
        opened.extractall(folder)


def main() -> int:
    """Until the packed files are in place, there is only the standard library."""
    arguments, began = parse(), time.monotonic()
    if arguments.status:
        print(gpu_records.status())
        return 0
    with tempfile.TemporaryDirectory(prefix="cipherbench-gpu-") as scratch:
        if importlib.util.find_spec("cipherbench") is None:
            use_the_packed_files(Path(scratch))
        try:
            import gpu_steps
        except ImportError as error:
            sys.exit(
                f'{error}. Run pip install ".[cuda,studies]" pytest or, for a host with no network, pack for '
                "what `pip freeze` prints there: make pack FREEZE=freeze.txt"
            )
        return gpu_steps.run(arguments, Path(scratch), began)


if __name__ == "__main__":
    sys.exit(main())
