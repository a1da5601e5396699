"""A notebook's parameters: a misspelt one is an error, and a variable of the notebook's own is not."""

from types import SimpleNamespace

import nbformat
import papermill
import pytest

from cipherbench.study import read_parameters
from cipherbench.study.sampling import given_parameters

PARAMETERS = "sizes = None\nrepeats = None"
CREATES_THE_STUDY = "import math\n\nnamespace = globals()"


def write_notebook(path, declared, *later_cells):
    cells = [nbformat.v4.new_code_cell(declared, metadata={"tags": ["parameters"]})]
    cells += map(nbformat.v4.new_code_cell, later_cells)
    kernel = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)
    return path


def pretend_to_be_a_kernel(monkeypatch, someone_can_type):
    shell = SimpleNamespace(parent_header={"content": {"allow_stdin": someone_can_type}})
    monkeypatch.setattr(given_parameters, "get_ipython", lambda: shell)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Runs a notebook's first cells as papermill would, and returns the parameters that its study gets."""

    def read(inserted, next_cell="", declared=PARAMETERS, someone_can_type=False):
        pretend_to_be_a_kernel(monkeypatch, someone_can_type)
        path = write_notebook(tmp_path / "mine.ipynb", declared, next_cell, CREATES_THE_STUDY, "size = 1")
        namespace = {}
        for code in (declared, inserted, next_cell, CREATES_THE_STUDY):
            exec(code, namespace)
        return given_parameters.study_parameters(path, namespace)

    return read


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("repeets", {}),
        ("size", {}),  # A cell further down has a variable of this name.
        ("repeets", {"next_cell": "LIMIT = 5"}),
        ("repeets", {"declared": f"{PARAMETERS}\nimport os"}),
    ],
)
def test_a_misspelt_parameter_is_refused(read, name, options):
    with pytest.raises(ValueError, match=f"Unknown parameter '{name}'. The parameters are sizes, repeats"):
        read(f"sizes = [1, 2]\n{name} = 3", **options)


@pytest.mark.parametrize("next_cell", ["", "LIMIT = 5", "from errno import *", "exec('LIMIT = 5')"])
def test_a_variable_of_the_notebooks_own_is_no_parameter(read, next_cell):
    assert read("repeats = 3", next_cell) == {"sizes": None, "repeats": 3}


def test_a_person_in_an_editor_may_define_other_variables(read):
    assert read("unsaved = 3", someone_can_type=True) == {"sizes": None, "repeats": None}


def test_a_notebook_that_is_no_study_reads_and_checks_its_parameters(monkeypatch):
    pretend_to_be_a_kernel(monkeypatch, someone_can_type=False)
    namespace = {"sizes": "[1 KB, 2]", "repeats": 3}
    assert read_parameters(namespace, ["sizes", "repeats"]) == {"sizes": ["1 KB", 2], "repeats": 3}
    with pytest.raises(ValueError, match="Unknown parameter 'repeets'"):
        read_parameters(namespace | {"repeets": 3}, ["sizes", "repeats"])


def test_papermill_itself_cannot_pass_a_misspelt_parameter(tmp_path):
    reads = "from cipherbench.study import read_parameters\nread_parameters(globals(), ['sizes', 'repeats'])"
    path = write_notebook(tmp_path / "mine.ipynb", PARAMETERS, reads)
    with pytest.raises(papermill.PapermillExecutionError, match="Unknown parameter 'repeets'"):
        papermill.execute_notebook(path, None, parameters={"repeets": 3}, progress_bar=False)
