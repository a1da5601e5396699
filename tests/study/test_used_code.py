"""An edit to the package measures again the studies that use the edited code, and no others."""

import ast
import functools
import shutil

import pytest
from support import ROOT

from cipherbench.measure import source_digest
from cipherbench.study.changes import package_modules, used_code
from cipherbench.study.changes.design import Design
from cipherbench.study.project import Project

PROJECT = Project(ROOT)
ALL = set(PROJECT.notebooks())


def designs():
    return {study: Design.of(PROJECT, "smoke", study).digest() for study in ALL}


@pytest.fixture(scope="module")
def copy_of_the_package(tmp_path_factory):
    copy = tmp_path_factory.mktemp("package") / "cipherbench"
    return shutil.copytree(source_digest.PACKAGE_FOLDER, copy, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture(scope="module")
def designs_before():
    """They are worked out once for a machine with a GPU, and once for one without."""
    return functools.cache(lambda has_gpu: designs())


@pytest.fixture
def measured_again(copy_of_the_package, designs_before, monkeypatch):
    """Edit the files of a copy of the package that match a pattern, and say which studies have changed."""
    monkeypatch.setattr(source_digest, "PACKAGE_FOLDER", copy_of_the_package)

    def after(pattern, edit, has_gpu=False):
        reason = None if has_gpu else "There is no GPU."
        monkeypatch.setattr("cipherbench.study.changes.design.why_untimeable", lambda backend: reason)
        before = designs_before(has_gpu)
        texts = {path: path.read_text("utf-8") for path in copy_of_the_package.glob(pattern)}
        edited = {path: edit(text) for path, text in texts.items()}
        assert edited != texts, "nothing was edited"
        try:
            for path, text in edited.items():
                path.write_text(text, "utf-8")
            return {study for study, design in designs().items() if design != before[study]}
        finally:
            for path, text in texts.items():
                path.write_text(text, "utf-8")

    return after


def change_functions(text, name=None):
    """Add a statement to every function, or to those of one name."""
    if name and f"def {name}(" not in text:
        return text
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and name in (None, node.name):
            node.body.append(ast.Pass())
    return ast.unparse(tree)


def change_comments(text):
    """Remove every comment, and add a docstring to the module and to every function and class."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
            node.body.insert(0, ast.Expr(ast.Constant("See cipherbench.runtimes.")))
    return ast.unparse(tree)


def test_a_comment_or_docstring_anywhere_measures_nothing(measured_again):
    assert not measured_again("**/*.py", change_comments, has_gpu=True)
    assert not measured_again("**/*.java", lambda text: f"// A comment.\n{text}")


@pytest.mark.parametrize(
    ("files", "studies"),
    [
        ("runtimes/**/*.py", {"aes_platforms"}),
        ("datasets/financial.py", {"financial_datasets"}),
        ("hybrid/*.py", {"financial_datasets", "key_mode_study"}),
        ("**/cuda/*.py", set()),
        ("measure/plots/*.py", set()),
        ("cli/*.py", set()),
        ("study/claims.py", set()),
        ("study/pipeline/*.py", set()),
        ("study/report/*.py", set()),
        ("study/sections/*.py", set()),
        ("crypto/kernels/rc4.py", ALL),
        ("crypto/kernels/simd/blowfish.py", ALL),
        ("crypto/backends/openssl.py", ALL),
        ("measure/engine/schedule.py", ALL),
        ("measure/noise.py", ALL),
        ("study/sampling/workloads.py", ALL),
        ("datasets/chosen_files.py", {"financial_datasets"}),
    ],
)
def test_an_edit_to_a_file_measures_the_studies_that_use_it(measured_again, files, studies):
    assert measured_again(files, change_functions) == studies


@pytest.mark.parametrize(
    ("files", "function", "studies"),
    [
        ("measure/**/*.py", "take_turns", ALL),
        ("measure/**/*.py", "is_settled", ALL),
        ("measure/worker/*.py", "serve", ALL),
        ("measure/**/*.py", "summarize", set()),
        ("study/**/*.py", "race", ALL),
        ("study/**/*.py", "save", ALL),
        ("study/**/*.py", "finish", set()),
        ("study/**/*.py", "figure", set()),
        ("study/**/*.py", "judge_each", set()),
    ],
)
def test_an_edit_to_a_function_measures_only_if_it_can_change_a_sample(
    measured_again, files, function, studies
):
    assert measured_again(files, functools.partial(change_functions, name=function)) == studies


@pytest.mark.parametrize(
    ("old", "new"), [('"processes": 6', '"processes": 7'), ('"minutes": 0', '"minutes": 1')]
)
def test_a_changed_default_measures_every_study(measured_again, old, new):
    assert measured_again("study/project.py", lambda text: text.replace(old, new)) == ALL


def test_the_kernels_of_the_gpu_count_where_there_is_one(measured_again):
    assert measured_again("crypto/kernels/cuda/rc6.py", change_functions, has_gpu=True) == ALL


def test_a_program_in_another_language_counts_for_the_study_that_runs_it(measured_again):
    assert measured_again("**/*.java", lambda text: f"{text}class Other {{}}") == {"aes_platforms"}


def test_what_is_listed_as_only_showing_exists():
    assert set(used_code.ONLY_SHOWING) <= set(package_modules.module_files())


LAZY = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from cipherbench.part.a import f
    from cipherbench.part.b import g
def __getattr__(name):
    return importlib.import_module(name)
"""
USES_A = "from cipherbench.part.a import f\nf()"
EDITED_G = {"part/b.py": "def g(): return EDIT"}
STUDY = {"study/s.py": "class Study:\n    def run(self): self.step()\n    def step(self): EDIT"}


@pytest.mark.parametrize(
    ("cells", "files", "is_seen"),
    [
        (USES_A, {"part/a.py": "def f(): return N\nN = EDIT"}, True),
        (USES_A, {"part/a.py": "def f(): pass\nN = EDIT\ndef g(): return EDIT"}, False),
        (USES_A, {"part/a.py": "def f(): pass\nregister(EDIT)"}, True),
        (USES_A, {"part/a.py": "def f(): pass\n@register\ndef g(): EDIT"}, True),
        (USES_A, {"part/a.py": "from time import EDIT as clock\ndef f(): clock()"}, True),
        (USES_A, {"part/a.py": "import EDIT\ndef f(): pass"}, True),
        (USES_A, {"part/a.py": "def f(): globals()[name]()\ndef g(): EDIT"}, True),
        (USES_A, EDITED_G | {"part/a.py": "from .b import g\ndef f(): pass"}, False),
        (USES_A, EDITED_G | {"part/a.py": "def f():\n    from . import b\n    b.g()"}, True),
        (USES_A, EDITED_G | {"part/a.py": "from . import b\ndef f(): getattr(b, name)"}, True),
        (USES_A, EDITED_G | {"part/a.py": "def f(): import_module(name)"}, True),
        (USES_A, EDITED_G | {"part/a.py": "def f(): run('-m', 'cipherbench.part.b')"}, True),
        (USES_A, EDITED_G | {"part/a.py": "from . import b\ndef f(): run('-m', b.__name__)"}, True),
        ("import cipherbench.x\ncipherbench.x.f()", EDITED_G | {"x.py": "f = f'cipherbench.part.{n}'"}, True),
        ("from cipherbench.part import f\nf()", EDITED_G | {"part/__init__.py": LAZY}, False),
        ("from cipherbench.part import g\ng()", EDITED_G | {"part/__init__.py": LAZY}, True),
        ("from cipherbench.part import unlisted\nunlisted()", EDITED_G | {"part/__init__.py": LAZY}, True),
        ("import cipherbench.part as p\nuse(p)", EDITED_G | {"part/__init__.py": LAZY}, True),
        ("from cipherbench.part.b import *", EDITED_G, True),
        ("from cipherbench.part.b import g", EDITED_G, False),
        ("from cipherbench.part.b import g\nmagic('time', 'g()')", EDITED_G, True),
        ("from cipherbench.part.b import g\nimport helper\nhelper.g()", EDITED_G, True),
        ("from cipherbench.part.b import g\nfrom helper import g as h", EDITED_G, True),
        ("from cipherbench.study.s import Study\nStudy().run()", STUDY, True),
        ("from cipherbench.study.s import Study\ngetattr(Study(), 'step')", STUDY, True),
        ("from cipherbench.study.s import Study\nStudy()", STUDY, False),
    ],
)
def test_each_way_to_reach_code_is_followed(tmp_path, monkeypatch, cells, files, is_seen):
    monkeypatch.setattr(source_digest, "PACKAGE_FOLDER", tmp_path)
    others = {
        "__init__.py": "",
        "part/__init__.py": "",
        "study/__init__.py": "",
        "part/a.py": "def f(): pass",
    }
    digests = set()
    for word in ("before", "after"):
        for name, text in (others | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace("EDIT", word))
        digests.add(used_code.digest_of_used_code([ast.parse(cells)], with_gpu=False))
    assert len(digests) == (2 if is_seen else 1)
