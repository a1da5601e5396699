"""The frame: pins, the direction of imports, and the examples in the docs."""

import ast
import graphlib
import os
import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT, examples, run_python

from cipherbench.study.project import Project
from cipherbench.study.report.finished import recorded_at_paper_scale

LAYERS = [
    ["errors", "lazy_exports", "sizes"],
    ["crypto"],
    ["measure"],
    ["datasets", "runtimes", "hybrid"],
    ["study"],
    ["cli"],
    ["__main__"],
]
PINS = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]


def test_imports_point_down():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    package = ROOT / "src/cipherbench"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cipherbench"):
                names = {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names}
                for name in names - {own, "__version__"}:
                    assert level[name] < level[own], f"{path} imports {name}"


def test_importing_and_using_a_library_loads_nothing_heavy():
    code = """
import sys, cipherbench as cb
cb.Cipher("des-ecb", bytes(8)).encrypt(b"x")
print({"numba", "numpy", "pandas", "scipy", "tensorflow"} & set(sys.modules))
"""
    assert run_python(code).stdout == "set()\n"


def test_every_requirement_has_a_pin_that_satisfies_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    built_apart = (ROOT / "tests/environments/libaegis.txt").read_text().splitlines()
    pins = [Requirement(line) for line in PINS + built_apart if not line.startswith("#")]
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) and not pin.url for pin in pins)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in (each for each in map(Requirement, group) if each.name != project["name"]):
            versions = [str(pin.specifier)[2:] for pin in pins if pin.name == canonicalize_name(wanted.name)]
            assert versions and all(version in wanted.specifier for version in versions), wanted


def test_conda_has_the_same_pins():
    lines = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][-1]["pip"]
    assert set(lines) - set(PINS) == {"-r requirements.txt", "-e ."}


# The tests of clusters, of a new study and of plugins run the examples of the others.
PAGES = {"README.md", *(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))}
PAGES -= {"docs/cluster.md", "docs/your-paper.md", "docs/cli.md"}


@pytest.mark.parametrize("page", sorted(filter(examples, PAGES)))
def test_the_examples_in_the_docs_run(page):
    code = "\n".join(examples(page))
    if page == "docs/gpu.md":
        run_python(code, NUMBA_ENABLE_CUDASIM=1)
    else:
        exec(code, {})


@pytest.mark.parametrize("study", Project(ROOT).notebooks())
def test_a_notebook_shows_its_recorded_run_if_that_has_the_papers_scale(study):
    saved, kept = (
        Project(ROOT).notebook(study).read_text("utf-8"),
        recorded_at_paper_scale(Project(ROOT), study),
    )
    expected = (
        f"claims, in the recorded run {kept.label}, at the paper's sizes" if kept else "claims, run here"
    )
    assert expected in saved.replace("&#39;", "'")


def test_the_overview_is_saved_with_the_recorded_runs_alone():
    """Its links must open in a fresh clone, which has no results of its own."""
    saved = Project(ROOT).overview.read_text("utf-8")
    links = set(re.findall(r'href=\\"([^"#\\]+)', saved))
    assert links == {path.name for path in Project(ROOT).notebooks().values()}
    assert "this run" not in saved.lower()


def test_every_script_can_be_imported():
    """They are run seldom, and some only on a GPU, so nothing else would notice a name that has moved."""
    folders = [ROOT / "benchmarks", ROOT / "tools"]
    needing_a_driver = {"gpu_clock", "gpu_peer"}
    names = sorted({path.stem for folder in folders for path in folder.glob("*.py")} - needing_a_driver)
    run_python(f"import {', '.join(names)}", PYTHONPATH=os.pathsep.join(map(str, folders)))


def test_no_modules_import_each_other_in_a_circle():
    """Only the imports that run when a module is loaded count."""
    source = ROOT / "src"
    paths = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): path
        for path in source.rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom):
                submodules = {f"{node.module}.{alias.name}" for alias in node.names} & paths.keys()
                imports[module] |= submodules or {node.module} & paths.keys()
    assert any(imports.values())
    graphlib.TopologicalSorter(imports).prepare()  # It raises an error that names the circle.
