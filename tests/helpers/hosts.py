"""Copies of other machines' environments, built with uv, and a repository to take to them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mock_host
import pytest
from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

from cipherbench.runtimes.toolchains import INSTALLED, from_conda_forge

needs_mock = pytest.mark.skipif(not mock_host.POSSIBLE, reason=mock_host.NEEDS)
OURS = ("PYTHONPATH", "CIPHERBENCH_RESULTS", "VIRTUAL_ENV")


def run(*command, cwd, status=0, variables=None):
    """Without the variables that lead to this checkout."""
    environment = {name: value for name, value in os.environ.items() if name not in OURS} | (variables or {})
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def commit_this_tree(folder):
    for name in (
        "src",
        "notebooks",
        "data/source",
        "paper_repro/recorded",
        "tools",
        "benchmarks",
        "tests/helpers/mock_gpu",
    ):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in [
        "pyproject.toml",
        "requirements.txt",
        "params.yaml",
        "README.md",
        "LICENSE",
        "CITATION.cff",
        ".gitignore",
    ]:
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init", "--initial-branch=trunk"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *words, cwd=folder)
    return folder


def listed(*paths):
    """Lines of requirements by name. A later file overrides an earlier one."""
    lines = [line for path in paths for line in (ROOT / path).read_text().splitlines() if line[0] != "#"]
    return {canonicalize_name(Requirement(line).name): line for line in lines}


def build(folder, version, packages):
    """Returns its `python`. Whatever `packages` gives no version of is as this project pins it."""
    prefix = INSTALLED / f"python{version}"
    with FileLock(Path(sys.prefix, "pythons.lock")):
        if not (prefix / "bin/python").exists():
            from_conda_forge(f"python={version}", prefix)
    base = prefix / "bin/python" if (prefix / "bin/python").exists() else version  # Then uv finds one.
    uv = [sys.executable, "-m", "uv", "--quiet"]
    run(*uv, "venv", "--python", base, folder, cwd=ROOT)
    pins = [
        line
        for line in (ROOT / "requirements.txt").read_text().splitlines()[2:]
        if "==" not in packages.get(Requirement(line).name, "")
    ]
    (constraints := folder / "constraints.txt").write_text("\n".join(pins))
    run(
        *uv, "pip", "install", "--python", folder, "--constraint", constraints, *packages.values(), cwd=folder
    )
    return folder / "bin/python"


def alone(python):
    """The variables of a machine that has this Python, and none of this checkout's programs."""
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not each.startswith(sys.prefix)]
    return {"PATH": os.pathsep.join([str(python.parent), *folders]), "JUPYTER_DATA_DIR": str(python.parent)}
