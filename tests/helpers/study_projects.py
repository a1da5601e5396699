"""Projects for the tests of studies: making one, editing it, and running commands in it."""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from cipherbench.study.__main__ import main
from cipherbench.study.pipeline import new
from cipherbench.study.project import Project


def small_project(root):
    """A project with one study, `mine`, as `cipherbench new-study` writes it, under the smoke profile."""
    root.mkdir(exist_ok=True)
    new.start("mine", root)
    edit(root / "params.yaml", "profile: quick", "profile: smoke")
    return Project(root)


@contextlib.contextmanager
def inside(project):
    """Make it the current project, with its results in its own folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        patch.delenv("CIPHERBENCH_RESULTS", raising=False)
        yield project


def start(folder, *words, **variables):
    """Start Python in a folder, with none of the settings of the test suite."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CIPHERBENCH_")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= {"DVC_SITE_CACHE_DIR": str(folder / ".dvc/site"), **variables}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, *map(str, words)], cwd=folder, env=environment, **streams)


def run(folder, *words, status=0):
    """Run Python in a folder, and return what it printed."""
    process = start(folder, *words)
    printed, _ = process.communicate()
    assert process.returncode == status, printed
    return printed


def dvc(project, *words):
    return run(project.root, "-m", "dvc", *words)


def study_command(*words):
    """Run `python -m cipherbench.study` in this process, and return what it printed.

    A command that fails raises `SystemExit` with its message.
    """
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        main([str(word) for word in words])
    return printed.getvalue()


def edit(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), "utf-8")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def add_cell(project, source, before_measuring=True):
    notebook = nbformat.read(path := project.notebook("mine"), 4)
    tags = [cell.metadata.get("tags", ()) for cell in notebook.cells]
    position = tags.index(["parameters"]) + 1 if before_measuring else len(notebook.cells)
    notebook.cells.insert(position, nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, path)


def as_published(folder):
    return pd.read_csv(folder / "verdicts.csv").query("variant == 'as published'").set_index("claim")
