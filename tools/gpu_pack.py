"""Pack the project, and the wheels that a GPU host with no network lacks, into dist/cipherbench-gpu.zip.

The host needs Linux with glibc 2.28 or later, Python with pip, the driver and the CUDA toolkit. The wheels
are those of requirements.txt, and also stay in dist/wheels, for whoever would sooner copy the folder.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable, Mapping
from importlib.metadata import PathDistribution
from pathlib import Path

from gpu_run import ROOT, WHEELS
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cipherbench.sizes import MiB

LIMIT = 64 * MiB
RECENT = "9999"
"""Stands for a version that is not known. It meets every lower bound, and no upper one."""


def installed_on(host: Path) -> dict[str, str]:
    """From the output of `pip freeze`."""
    lines = re.findall(r"(?m)^\s*(\w[\w.-]*)(?:==([\w.+!]+))?", host.read_text("utf-8-sig"))
    return {canonicalize_name(name): version or RECENT for name, version in lines}


def applying(lines: Iterable[str], markers: Mapping[str, str]) -> dict[Requirement, str]:
    """The requirements that hold on the host, each with its plain name. Their extras are left out."""
    requirements = (Requirement(line) for line in lines if not line.startswith("#"))
    return {
        each: canonicalize_name(each.name)
        for each in requirements
        if not each.marker or each.marker.evaluate({**markers, "extra": ""})
    }


def download_missing(installed: dict[str, str], python: str, processor: str, folder: Path) -> None:
    markers = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": processor}
    markers |= {"sys_platform": "linux", "os_name": "posix", "platform_system": "Linux"}
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    pins = {name: f"{name}{pin.specifier}" for pin, name in applying(lines, markers).items()}
    pip = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
        "--dest",
        folder,
    ]
    pip += [f"--python-version={python}", f"--platform=manylinux2014_{processor}"]
    pip += [f"--platform=manylinux_2_{glibc}_{processor}" for glibc in range(17, 29)]

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["cuda"], *extras["studies"], "pytest"]
    while missing := {
        name
        for each, name in applying(wanted, markers).items()
        if name not in installed or not each.specifier.contains(installed[name], prereleases=True)
    }:
        if subprocess.run([*pip, *(pins[name] for name in sorted(missing))]).returncode:
            sys.exit(f"pip could not fetch the pinned wheels for Python {python} on {processor}.")
        for wheel in folder.iterdir():
            [about] = (each for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
            if (name := canonicalize_name((packed := PathDistribution(about)).name)) in missing:
                installed[name] = packed.version
                wanted += packed.requires or ()


def tree() -> list[Path]:
    """What git tracks or would track, as it stands now."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    if (git := subprocess.run(listing, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8")).returncode:
        sys.exit("Packing needs a clone, since git tells the project's files from the rest.")
    return [path for name in sorted(set(git.stdout.split("\0"))) if (path := ROOT / name).is_file()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    example = Path(__file__).with_name("h100_host.txt")
    parser.add_argument("--host", type=Path, default=example, help="what `pip freeze` prints on the host")
    parser.add_argument("--python", default="3.12", choices=["3.11", "3.12", "3.13"], help="the host's")
    parser.add_argument("--processor", default="x86_64", choices=["x86_64", "aarch64"], help="the host's")
    arguments = parser.parse_args()
    try:
        installed, files = installed_on(arguments.host), tree()
    except (OSError, UnicodeError) as error:
        sys.exit(f"{arguments.host} cannot be read: {error}")

    with tempfile.TemporaryDirectory() as fetched:
        download_missing(installed, arguments.python, arguments.processor, Path(fetched))
        sizes = {path.name: path.stat().st_size for path in Path(fetched).iterdir()}
        total = sum(sizes.values()) + sum(path.stat().st_size for path in files)
        shutil.rmtree(WHEELS, ignore_errors=True)
        shutil.copytree(fetched, WHEELS)
    with zipfile.ZipFile(
        packed := WHEELS.with_name("cipherbench-gpu.zip"), "w", zipfile.ZIP_DEFLATED
    ) as archive:
        for path in (*files, *sorted(WHEELS.iterdir())):
            archive.write(path, "cipherbench" / path.relative_to(ROOT))
    print(*(f"{size / MiB:5.1f} MiB  {name}" for name, size in sorted(sizes.items())), sep="\n")
    print(f"{packed.relative_to(ROOT)} holds these and the project, {total / MiB:.1f} MiB. On the host:")
    print(f"    python3 -m zipfile -e {packed.name} . && python3 cipherbench/tools/gpu_run.py")
    if total > LIMIT:
        sys.exit(f"That is more than the {LIMIT // MiB} MiB that it is meant to fit in.")


if __name__ == "__main__":
    main()
