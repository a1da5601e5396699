"""The notebooks on copies of Colab's runtimes: its versions, its pip, and a stand-in for `google.colab`."""

import json
import re
import shutil
import sys
import zipfile

import hosts
import mock_host
import nbformat
import pandas as pd
import pytest
from hosts import needs_mock, run
from support import ROOT

from cipherbench.study.folders import storage
from cipherbench.study.notebooks.cells import heading
from cipherbench.study.project import Project

NOTEBOOKS = [*Project(ROOT).notebooks().values(), ROOT / "notebooks/your_data.ipynb", Project(ROOT).overview]
KERNELS = ROOT / "notebooks/inside_the_kernels.ipynb"
"""It saves no results, and `test_kernels_notebook.py` runs it over the mock of a GPU."""
ON_THE_CARD = ("01_multilevel_gpu", "04_aes_platforms", "your_data")
"""The other notebooks use a GPU only in the race, which these have too."""
COLAB = "tests/environments/colab.txt"
FILES = """
import os, pathlib, shutil

def upload():
    return {shutil.copy(os.environ["CHOSEN_FILE"], "."): b""} if "CHOSEN_FILE" in os.environ else {}

def download(name):
    shutil.copy(name, os.environ["DOWNLOADS"])
"""
EXECUTE = """
import sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
nbclient.execute(notebook, extra_arguments=["--InteractiveShellApp.exec_lines=import google.colab"])
nbformat.write(notebook, sys.argv[1])
"""


def first_code(path):
    return next(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")


def with_address(code, url):
    return re.sub(r"(?m)^REPOSITORY = .*", f"REPOSITORY = {url!r}", code)


def stand_in_for_colab(folder):
    (folder / "google/colab").mkdir(parents=True)
    (folder / "google/colab/files.py").write_text(FILES)
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return hosts.commit_this_tree(tmp_path_factory.mktemp("a repository"))


class Runtime:
    """One with a GPU is given the project as an upload, and one without as a git URL."""

    def __init__(self, folder, repository, gpu, *versions):
        self.python = hosts.build(folder / "environment", "3.13", hosts.listed(*versions))
        stand_in_for_colab(next(folder.glob("environment/lib/*/site-packages")))
        self.gpu, self.url = gpu, "" if gpu else repository.as_uri()
        self.content, self.downloads = folder / "content", folder / "downloads"
        self.content.mkdir(), self.downloads.mkdir()
        self.variables = hosts.alone(self.python) | {"COLAB_RELEASE_TAG": "test", "DOWNLOADS": self.downloads}
        if gpu:
            run("git", "archive", "--prefix=a/", "--output", folder / "main.zip", "HEAD", cwd=repository)
            self.variables = mock_host.with_a_card(folder, self.variables) | {
                "CHOSEN_FILE": folder / "main.zip"
            }
        self.before = self.versions()

    def versions(self):
        listing = run(self.python, "-m", "pip", "list", "--format=json", cwd=self.content).stdout
        return {each["name"]: each["version"] for each in json.loads(listing)}

    def replaced(self):
        return {
            name for name, version in self.versions().items() if self.before.get(name, version) != version
        }

    def run_all(self, notebook):
        for cell in notebook.cells:
            cell.source = with_address(cell.source, self.url)
        nbformat.write(notebook, path := self.content / "opened.ipynb")
        run(self.python, "-c", EXECUTE, path, cwd=self.content, variables=self.variables)
        return nbformat.read(path, 4)


@pytest.mark.hosts
@needs_mock
class TestWithoutGpu:
    GPU = False

    @pytest.fixture(scope="class")
    def runtime(self, repository, tmp_path_factory):
        return Runtime(tmp_path_factory.mktemp("colab"), repository, self.GPU, COLAB)

    @pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
    def path(self, request):
        return request.param

    def test_run_all_needs_no_restart_and_ends_in_an_archive(self, runtime, path, tmp_path):
        done = runtime.run_all(nbformat.read(path, 4))
        outputs = [output for cell in done.cells for output in cell.get("outputs", ())]
        figures = [output for output in outputs if "image/png" in output.get("data", ())]
        assert figures and all(each.metadata["image/png"]["alt"] for each in figures)
        if path.stem == "your_data":
            with zipfile.ZipFile(runtime.downloads / "results-your_data.zip") as archive:
                assert "your_data/ranking.png" in archive.namelist()
                backends = set(pd.read_csv(archive.open("your_data/ranking.csv"))["backend"])
            assert ("numba-cuda" in backends) == self.GPU
        elif path != Project(ROOT).overview:
            study = path.stem[3:]
            places = ["--from", runtime.downloads / f"results-{study}.zip", "--into", tmp_path]
            run(sys.executable, "-m", "cipherbench.study", "record", "colab", *places, cwd=ROOT)
            assert (
                "numba-cuda" in set(storage.read_samples(tmp_path / "colab" / study)["backend"])
            ) == self.GPU

    def test_the_lesson_on_kernels_runs_in_the_simulator(self, runtime):
        if self.GPU:
            pytest.skip("the mock of a GPU cannot run a reader's own kernels")
        done = runtime.run_all(nbformat.read(KERNELS, 4))
        printed = "".join(output.get("text", "") for cell in done.cells for output in cell.get("outputs", ()))
        assert "simulator" in printed

    def test_colab_keeps_its_own_versions(self, runtime):
        runtime.run_all(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(first_code(NOTEBOOKS[0]))]))
        # The last is only headers, of another release than Colab's own cuda-toolkit asks for.
        for_a_gpu = {"numba-cuda", "cuda-core", "nvidia-cuda-cccl-cu12"} if self.GPU else set()
        assert runtime.replaced() == {"pycryptodomex"} | for_a_gpu


class TestWithGpu(TestWithoutGpu):
    GPU = True

    @pytest.fixture(
        params=[
            pytest.param(path, id=path.stem, marks=() if path.stem in ON_THE_CARD else pytest.mark.slow)
            for path in NOTEBOOKS
        ]
    )
    def path(self, request):
        return request.param


@pytest.mark.hosts
@needs_mock
def test_a_runtime_with_cuda_13_keeps_it_and_a_loaded_package_needs_a_restart(repository, tmp_path):
    runtime = Runtime(tmp_path, repository, True, COLAB, "tests/environments/colab_cuda13.txt")
    encrypt = """
import cipherbench as cb
print(cb.Cipher("aes-128-ecb", bytes(16), backend="numba-cuda", padding=None).encrypt(bytes(16)).hex())"""
    cells = list(map(nbformat.v4.new_code_cell, ["import numba_cuda", first_code(NOTEBOOKS[0]), encrypt]))
    with pytest.raises(AssertionError, match="had to replace numba-cuda, which this runtime had loaded"):
        runtime.run_all(nbformat.v4.new_notebook(cells=cells))
    done = runtime.run_all(nbformat.v4.new_notebook(cells=cells))
    assert done.cells[-1].outputs[-1].text == "66e94bd4ef8a2c3b884cfa59ca342b2e\n"  # H in GCM's test case 1.
    assert runtime.replaced() == {"numba-cuda", "pycryptodomex"}


def test_every_notebook_starts_alike_and_does_nothing_off_colab_or_in_a_checkout(tmp_path):
    [code] = set(map(first_code, [*NOTEBOOKS, KERNELS]))
    assert not run(sys.executable, "-c", code, cwd=tmp_path).stdout
    assert not run(sys.executable, "-c", code, cwd=ROOT, variables={"COLAB_RELEASE_TAG": "test"}).stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("form", "top"), [("zip", "."), ("gztar", "copy-main")])
def test_an_archive_in_the_pane_of_files_serves_after_a_wrong_one(form, top, tmp_path):
    code = with_address(first_code(NOTEBOOKS[0]), "")
    (content := tmp_path / "content").mkdir()
    (notebooks := tmp_path / "project" / top / "notebooks").mkdir(parents=True)
    on_colab = {"cwd": content, "variables": {"COLAB_RELEASE_TAG": "test"}}
    for _ in "none", "a wrong one":
        assert "Set REPOSITORY" in run(sys.executable, "-c", code, status=1, **on_colab).stderr
        shutil.make_archive(content / "cipherbench", form, tmp_path / "project")
    (notebooks / "colab_setup.py").write_text("print('set up')")
    shutil.make_archive(content / "cipherbench (1)", form, tmp_path / "project")
    assert run(sys.executable, "-c", code, **on_colab).stdout == "set up\n"


def test_one_command_gives_the_project_its_address(tmp_path):
    root = hosts.commit_this_tree(tmp_path)

    def publish(url, status=0):
        run(sys.executable, "tools/set_address.py", url, cwd=root, status=status)
        return run("git", "diff", "--unified=0", cwd=root).stdout

    for wrong in "", "https://me:secret@github.com/a/b", "https://github.com/a/b/tree/main", 'https://a/b"c':
        assert not publish(wrong, status=2)
    moved = publish("git@github.com:first/place.git") and publish("https://github.com/someone/copy/")
    assert "first/place" not in moved
    for path in [*NOTEBOOKS, KERNELS]:
        link = f"(https://colab.research.google.com/github/someone/copy/blob/trunk/notebooks/{path.name})"
        copy = root / "notebooks" / path.name
        assert nbformat.read(copy, 4).cells[0].source.count(link) == 1
        assert (root / "README.md").read_text("utf-8").count(link) == 1
        assert '\nREPOSITORY = "https://github.com/someone/copy"\n' in first_code(copy)
        assert heading(copy) == heading(path)
    assert (root / "CITATION.cff").read_text().count(
        "repository-code: https://github.com/someone/copy\n"
    ) == 1
    publish("https://git.example.org/copy")
    assert "colab.research" not in (root / "README.md").read_text("utf-8")
