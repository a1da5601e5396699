"""The package outside its checkout: from a wheel, and from a git URL.

Each gets a new environment. So that no network is needed, what the package declares that it requires, and
nothing else, is linked there from this one.
"""

import json
import sys
import sysconfig
import tomllib
import venv
from collections import Counter
from importlib import metadata
from pathlib import Path

import hosts
import pytest
from packaging.requirements import Requirement
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the environments are made of symbolic links")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
BUILDING = ["pip", "hatchling", "editables"]


def run(*command, **options):
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return hosts.run(*command, variables=offline, **options)


def new_environment(folder, requirements):
    """Returns its folder of programs."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    waiting, seen = list(map(Requirement, requirements)), set()
    while waiting:
        wanted = waiting.pop()
        installed = metadata.distribution(wanted.name)
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(installed.locate_file(top))
        for each in map(Requirement, set(installed.requires or ()) - seen):
            if not each.marker or any(
                each.marker.evaluate({"extra": extra}) for extra in {"", *wanted.extras}
            ):
                waiting.append(each)
        seen.update(installed.requires or ())
    return folder / "bin"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return hosts.commit_this_tree(tmp_path_factory.mktemp("a repository"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_command_runs_from_a_read_only_install(origin, repository, tmp_path):
    package = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    programs = new_environment(tmp_path / "environment", PROJECT["dependencies"] + BUILDING)
    run(programs / "python", "-m", "pip", "install", package, cwd=tmp_path)
    [installed] = programs.parent.glob("lib/*/site-packages/cipherbench")
    assert (installed / "runtimes/programs/Program.java").is_file()
    for absent in ("tensorflow", "IPython", "jupyter_core", "dvc", "yaml"):
        run(programs / "python", "-c", f"import {absent}", cwd=tmp_path, status=1)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    backend = "numba-scalar" if origin == "wheel" else "pycryptodome"
    words = ["--cipher", "rc4", "--backend", backend, "--processes", 1, "--json", "--plot", "speed.png"]
    run("chmod", "-R", "a-w", installed, cwd=tmp_path)
    try:
        printed = run(programs / "cipherbench", "bench", *words, cwd=elsewhere).stdout
    finally:
        run("chmod", "-R", "u+w", installed, cwd=tmp_path)
    timers = ["cipher", "native"] if origin == "wheel" else ["cipher"]
    cases = Counter((case["backend"], case["timer"]) for case in json.loads(printed)["cases"])
    assert cases == {(backend, timer): 4 for timer in timers}
    assert [path.name for path in elsewhere.iterdir()] == ["speed.png"]
