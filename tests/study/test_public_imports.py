"""Code that people copy imports only from the public places, and those places stay light to import."""

import ast
import importlib
import inspect
import json
import re

import pytest
from support import ROOT, examples, run_python

LAZY_PACKAGES = [
    "cipherbench",
    "cipherbench.datasets",
    "cipherbench.hybrid",
    "cipherbench.runtimes",
    "cipherbench.study",
]
PUBLIC_MODULES = ["cipherbench.sizes", "cipherbench.study.claims"]


def code_that_people_copy():
    """The pieces of code in each notebook, in the template of a new study, and in each page of the manual."""
    code = {}
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        cells = json.loads(path.read_bytes())["cells"]
        code[path.name] = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]

    template = (ROOT / "src/cipherbench/study/templates/new_study/notebook.py.jinja").read_text("utf-8")
    cells = re.split(r"(?m)^# %%", template)[1:]
    code["template"] = [cell.partition("\n")[2] for cell in cells if not cell.startswith(" markdown")]

    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        if pieces := examples(path):
            code[path.name] = pieces
    return code


def is_public(module, name=None):
    if module in LAZY_PACKAGES:
        return name is None or name in importlib.import_module(module).__all__
    return module in PUBLIC_MODULES


def private_imports(code):
    found = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names if not is_public(alias.name)]
        elif isinstance(node, ast.ImportFrom):
            names = [alias.name for alias in node.names]
            found += [f"{node.module}.{name}" for name in names if not is_public(node.module, name)]
    return [name for name in found if name.partition(".")[0] == "cipherbench"]


COPIED_CODE = code_that_people_copy()


@pytest.mark.parametrize("place", COPIED_CODE)
def test_code_that_people_copy_imports_only_from_public_places(place):
    assert [name for code in COPIED_CODE[place] for name in private_imports(code)] == []


@pytest.mark.parametrize("place", COPIED_CODE)
def test_code_that_people_copy_uses_only_names_that_its_modules_have(place):
    """Running a notebook does not reach every branch, such as the one for a user's own files."""
    nodes = [node for code in COPIED_CODE[place] for node in ast.walk(ast.parse(code))]
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and "cipherbench" in ast.unparse(node):
            exec(ast.unparse(node), imported)
    modules = {name: value for name, value in imported.items() if inspect.ismodule(value)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    used = {(ast.unparse(node.value), node.attr) for node in attributes}
    assert [
        (owner, name) for owner, name in used if owner in modules and not hasattr(modules[owner], name)
    ] == []


def test_a_private_import_would_be_noticed():
    code = "import os, cipherbench.measure\ndef f():\n    from cipherbench.study import Study, storage"
    assert private_imports(code) == ["cipherbench.measure", "cipherbench.study.storage"]


@pytest.mark.parametrize("name", LAZY_PACKAGES)
def test_every_public_name_loads(name):
    package = importlib.import_module(name)
    assert all(getattr(package, each) is not None for each in package.__all__)
    assert set(package.__all__) <= set(dir(package))
    with pytest.raises(AttributeError, match=f"module '{name}' has no attribute 'nothing'"):
        _ = package.nothing


@pytest.mark.parametrize("name", [*LAZY_PACKAGES[1:], "cipherbench.study.sections"])
def test_the_manual_describes_every_public_name(name):
    page = (ROOT / "docs/your-paper.md").read_text("utf-8")
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    assert set(importlib.import_module(name).__all__) - described == set()


def test_importing_the_public_packages_loads_nothing_more():
    """A measuring process imports them to unpickle a notebook's functions, and its memory is then read."""
    ran = run_python(
        "import sys, cipherbench\n"
        "before = set(sys.modules)\n"
        f"import {', '.join(LAZY_PACKAGES)}\n"
        "print(*sorted(name for name in set(sys.modules) - before if not name.startswith('importlib')))\n"
        "from cipherbench.study import Timer, Trial, cipher_module\n"
        "print({'numpy', 'pandas', 'matplotlib', 'IPython', 'yaml', 'jinja2'} & set(sys.modules))"
    )
    assert ran.stdout.splitlines() == [" ".join(LAZY_PACKAGES[1:]), "set()"], ran.stderr


@pytest.mark.parametrize(
    ("module", "name"),
    [("cipherbench.study.study", "Study"), ("cipherbench.measure.inputs", "random_bytes")],
)
def test_names_keep_the_homes_from_which_earlier_projects_import_them(module, name):
    public = importlib.import_module("cipherbench.study")
    assert getattr(importlib.import_module(module), name) is getattr(public, name)
