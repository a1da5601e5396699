"""The heavy tier runs again when, and only when, what it guards has changed. The groups are stand-ins."""

import json
import runpy
import shutil

import pytest
from support import ROOT

TIER = runpy.run_path(str(ROOT / "tools/heavy_tier.py"))
GROUPS = set(TIER["GUARDED"])
KERNEL, NOTEBOOK = "src/cipherbench/crypto/kernel.py", "notebooks/study.ipynb"

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def notebook(code="x = 1", prose="Words", outputs=()):
    cells = [
        {"cell_type": "markdown", "source": prose, "metadata": {}},
        {"cell_type": "code", "source": code, "metadata": {}, "outputs": list(outputs)},
    ]
    return json.dumps({"cells": cells})


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def groups_run(root, everything=False, status=0):
    (root / "ran").write_text("")
    assert TIER["run"](root, everything) == status
    return set((root / "ran").read_text().split())


@pytest.fixture
def root(tmp_path):
    """A project in which every group has passed. A group fails while a file `break-<group>` exists."""
    write(tmp_path, "Makefile", "test-%:\n\t@echo $* >> ran; test ! -e break-$*\n")
    write(tmp_path, KERNEL, '"""A kernel."""\nROUNDS = 10\n')
    write(tmp_path, NOTEBOOK, notebook())
    (tmp_path / "tests").mkdir()
    assert groups_run(tmp_path) == GROUPS
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text", "groups"),
    [
        (KERNEL, '"""A kernel."""\nROUNDS = 12\n', GROUPS),
        (KERNEL, '"""Other words."""\nROUNDS = 10  # And a comment.\n', set()),
        ("src/cipherbench/__pycache__/left.pyc", "litter", set()),
        ("docs/api.md", "Words", set()),
        (NOTEBOOK, notebook(prose="Other words", outputs=["2"]), set()),
        (NOTEBOOK, notebook(code="x = 2"), GROUPS - {"processors"}),
        ("requirements.txt", "numba==1", GROUPS),
        ("paper_repro/recorded/new/samples.csv", "seconds", {"stored"}),
        ("tools/gpu_run.py", "pass", {"hosts"}),
    ],
)
def test_a_change_runs_the_groups_that_guard_it_once(root, name, text, groups):
    write(root, name, text)
    assert groups_run(root) == groups
    assert groups_run(root) == set()


def test_a_group_that_fails_runs_until_it_passes(root):
    (root / "break-stored").touch()
    assert groups_run(root, everything=True, status=1) == GROUPS
    assert groups_run(root, status=1) == {"stored"}
    (root / "break-stored").unlink()
    assert groups_run(root) == {"stored"}


def test_every_guarded_path_and_every_target_exists():
    makefile = (ROOT / "Makefile").read_text("utf-8")
    for group, patterns in TIER["GUARDED"].items():
        assert f"\ntest-{group}:" in makefile
        assert all(list(ROOT.glob(pattern)) for pattern in patterns)
