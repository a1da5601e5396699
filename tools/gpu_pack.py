"""Pack the project, and what a GPU host with no network lacks, into dist/cipherbench-gpu.zip.

That is the packages of requirements.txt that it does not have, and the programs in C#, Visual Basic and Java
with just enough of their runtimes, and the kernels that only a recent assembler can make. These also stay in
dist/for-the-host, for whoever would sooner copy the folder.

The host needs Linux with glibc 2.28 or later, Python, OpenSSL, the driver and the CUDA toolkit.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PathDistribution
from pathlib import Path

from gpu_run import PACKED, ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cipherbench.measure.engine.contestant import DroppedOut
from cipherbench.runtimes import portable
from cipherbench.sizes import MiB

LIMIT = 64 * MiB
RECENT = "9999"
"""Stands for a version that is not known. It meets every lower bound, and no upper one."""
NEVER_IMPORTED = ["jedi"]
"""IPython requires it, but only to complete what a person types."""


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
        if name not in NEVER_IMPORTED
        and (name not in installed or not each.specifier.contains(installed[name], prereleases=True))
    }:
        if subprocess.run([*pip, *(pins[name] for name in sorted(missing))]).returncode:
            sys.exit(f"pip could not fetch the pinned wheels for Python {python} on {processor}.")
        for wheel in folder.iterdir():
            [about] = (each for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
            if (name := canonicalize_name((packed := PathDistribution(about)).name)) in missing:
                installed[name] = packed.version
                wanted += packed.requires or ()


def unpack_wheels(wheels: Path, site: Path) -> None:
    """Without the packages' own tests. Unpacked, they compress to half the size that they have as wheels."""
    for wheel in wheels.iterdir():
        with zipfile.ZipFile(wheel) as opened:
            names = [name for name in opened.namelist() if not {"tests", "SelfTest"} & set(Path(name).parts)]
            opened.extractall(site, names)


def pack_programs(folder: Path, processor: str) -> bool:
    """Returns whether it could. The host runs the rest without them."""
    try:
        if (sys.platform, platform.machine()) != ("linux", processor):
            raise DroppedOut(f"they can be packed only on Linux on {processor}")
        portable.pack(folder)
    except DroppedOut as failure:
        print(f".NET and Java are not packed, so AP2 to AP4 need the host's own: {failure}.")
        return False
    return True


def pack_cubins(folder: Path) -> list[Path]:
    """The kernels that use `clmad`, since the assembler that knows it is too large to bring along."""
    command = [sys.executable, ROOT / "benchmarks/gpu_code.py", "--assemble"]
    if subprocess.run(command, env=os.environ | {"CIPHERBENCH_CUBINS": str(folder)}).returncode:
        print("The kernels that use clmad are not packed, so the host needs ptxas of CUDA 13.3 for them.")
    return sorted(folder.glob("*.cubin"))


def compress(folder: Path, archive: Path) -> None:
    with tarfile.open(archive, "w:xz", preset=5) as opened:
        for entry in sorted(folder.iterdir()):
            opened.add(entry, entry.name)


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

    with tempfile.TemporaryDirectory() as scratch:
        wheels, site, programs = (Path(scratch, name) for name in ("wheels", "site", "programs"))
        for folder in (wheels, site, programs):
            folder.mkdir()
        download_missing(installed, arguments.python, arguments.processor, wheels)
        unpack_wheels(wheels, site)
        archives = {site: PACKED / f"packages-{arguments.python}.tar.xz"}
        if pack_programs(programs, arguments.processor):
            archives[programs] = PACKED / "programs.tar.xz"
        shutil.rmtree(PACKED, ignore_errors=True)
        PACKED.mkdir(parents=True)
        with ThreadPoolExecutor() as pool:
            list(pool.map(compress, archives, archives.values()))

    cubins = pack_cubins(PACKED / "cubins")
    sizes = {path.name: path.stat().st_size for path in archives.values()}
    sizes["cubins"] = sum(path.stat().st_size for path in cubins)
    total = sum(sizes.values()) + sum(path.stat().st_size for path in files)
    packed = PACKED.with_name("cipherbench-gpu.zip")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (*files, *archives.values(), *cubins):
            archive.write(path, "cipherbench" / path.relative_to(ROOT))
    print(*(f"{size / MiB:5.1f} MiB  {name}" for name, size in sorted(sizes.items())), sep="\n")
    print(f"{packed.relative_to(ROOT)} holds these and the project, {total / MiB:.1f} MiB. On the host:")
    print(f"    python3 -m zipfile -e {packed.name} . && python3 cipherbench/tools/gpu_run.py")
    if total > LIMIT:
        sys.exit(f"That is more than the {LIMIT // MiB} MiB that it is meant to fit in.")


if __name__ == "__main__":
    main()
