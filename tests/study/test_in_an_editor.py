"""What a reader meets in JupyterLab: calm notices, and an error that names a misspelt parameter."""

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from support import ROOT

from cipherbench.runtimes import Chain
from cipherbench.study import GPU, Study, read_parameters
from cipherbench.study.notebooks.cells import PARAMETERS, code_cells
from cipherbench.study.pipeline.notebook_execution import execute
from cipherbench.study.project import Project

STUDY = "symmetric_comparison"
GIVES_EVERY_KIND_OF_NOTICE = """\
import numba

from cipherbench.crypto.kernels import cache, compiler
from cipherbench.measure import worker
from cipherbench.measure.progress import progress_bar, say

say("A notice.")
with progress_bar(1, shown=True) as bar:
    bar.update()
list(worker.iterate(worker.parent.as_generator(lambda: print("From a worker.")), show_printed=True))
kernel = numba.njit(lambda: 0)
with numba.core.event.install_listener("numba:compile", compiler._Announcer("a kernel", kernel)):
    kernel()
cache.cached(eval("lambda: 0"), lambda is_cached: None)
print("A result.")
"""
NOTICES = ["A notice.", "100%", "From a worker.", "Compiling a kernel", "cannot be kept"]


def test_notices_in_a_kernel_are_not_on_standard_error():
    printed = {"stdout": "", "stderr": ""}

    def keep(message):
        if message["msg_type"] == "stream":
            printed[message["content"]["name"]] += message["content"]["text"]

    manager, client = start_new_kernel()
    try:
        reply = client.execute_interactive(GIVES_EVERY_KIND_OF_NOTICE, output_hook=keep)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    assert printed["stderr"] == ""
    assert [notice for notice in NOTICES if notice not in printed["stdout"]] == []


def test_the_pipeline_shows_notices_on_the_terminal_and_keeps_none(tmp_path, capsys):
    path = tmp_path / "mine.ipynb"
    kernel = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    cell = nbformat.v4.new_code_cell(GIVES_EVERY_KIND_OF_NOTICE)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), path)
    [executed] = execute(Project(ROOT), path, {}).cells
    assert "".join(output.text for output in executed.outputs) == "A result.\n"
    on_the_terminal = capsys.readouterr().err
    assert [notice for notice in NOTICES if notice not in on_the_terminal] == []


def parameters_cell(notebook):
    [source] = [cell.source for cell in code_cells(notebook) if PARAMETERS in cell.tags]
    return source


def after_running(*cells):
    """The variables of a kernel that has run these cells, with IPython's history of them."""
    namespace = {"_ih": ["", *cells]}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def mistyped(cell, right, wrong, beside):
    return f"{cell}\n{wrong} = 50" if beside else cell.replace(f"\n{right} =", f"\n{wrong} =")


@pytest.mark.parametrize(
    ("study", "needs_one"),
    [
        ("multilevel_gpu", True),
        ("symmetric_comparison", False),
        ("financial_datasets", False),
        ("aes_platforms", True),
        ("key_mode_study", False),
    ],
)
def test_only_a_study_that_needs_a_gpu_says_that_there_is_none(study, needs_one, monkeypatch, capsys):
    monkeypatch.setattr("cipherbench.study.sampling.measuring.why_untimeable", lambda name: "No driver.")
    Study(study, after_running(parameters_cell(Project(ROOT).notebook(study))))
    assert capsys.readouterr().err.count("No driver.") == needs_one


def test_the_experiments_do_not_say_again_that_there_is_no_gpu(monkeypatch, capsys):
    monkeypatch.setattr("cipherbench.study.sampling.measuring.why_untimeable", lambda name: "No driver.")
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")  # The worker then has no GPU to time on any machine.
    cell = parameters_cell(Project(ROOT).notebook("aes_platforms"))
    study = Study("aes_platforms", after_running(cell), processes=1)
    study.run("chain", {Chain(GPU, 16): 1})
    assert study.unfinished["cause"].tolist() == ["no gpu"]
    assert "Left out" not in capsys.readouterr().err


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Saves the study's notebook elsewhere, with this cell of parameters."""

    def save(source):
        notebook = nbformat.read(Project(ROOT).notebook(STUDY), 4)
        [cell] = [cell for cell in notebook.cells if PARAMETERS in cell.metadata.get("tags", ())]
        cell.source = source
        nbformat.write(notebook, tmp_path / "saved.ipynb")
        monkeypatch.setattr(Project, "notebook", lambda project, study: tmp_path / "saved.ipynb")

    return save


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize(("right", "wrong"), [("repeats", "repeat"), ("output_dir", "outputdir")])
def test_a_study_names_a_misspelt_parameter_until_it_is_mended(save, right, wrong, beside, is_saved):
    cell = parameters_cell(Project(ROOT).notebook(STUDY))
    faulty = mistyped(cell, right, wrong, beside)
    if is_saved:
        save(faulty)
    for earlier_cells in ([], [cell]):
        with pytest.raises(ValueError, match=f"Unknown parameter '{wrong}'.* Did you mean '{right}'"):
            Study(STUDY, after_running(*earlier_cells, faulty))
    mended = cell.replace("\nrepeats = None", "\nrepeats = 7")
    assert Study(STUDY, after_running(faulty, mended)).repeats == 7


def test_a_study_accepts_a_readers_own_variables():
    cell = parameters_cell(Project(ROOT).notebook(STUDY))
    with_a_helper = f"half = 4\n{cell}\nrepeats = 2 * half"
    namespace = after_running("size = 1", with_a_helper, "repeat = 3\nprocesses = repeat\nnote = 'mine'")
    study = Study(STUDY, namespace)
    assert (study.repeats, study.processes) == (8, 3)


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize(
    ("notebook", "right", "wrong"), [("your_data", "repeats", "repeat"), ("00_overview", "results", "result")]
)
def test_other_notebooks_name_a_misspelt_parameter_until_it_is_mended(notebook, right, wrong, beside):
    cell = parameters_cell(ROOT / f"notebooks/{notebook}.ipynb")
    names = [name for name in after_running(cell) if not name.startswith("_")]
    faulty = mistyped(cell, right, wrong, beside)
    for earlier_cells in ([], [cell]):
        with pytest.raises(ValueError, match=f"Unknown parameter '{wrong}'.* Did you mean '{right}'"):
            read_parameters(after_running(*earlier_cells, faulty), names)
    namespace = after_running(faulty, cell, f"{wrong} = 1\n{right} = 2")
    assert read_parameters(namespace, names)[right] == 2
