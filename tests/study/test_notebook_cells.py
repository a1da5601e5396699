"""Which cells of a notebook the measuring stage runs, and which variables are its parameters."""

import nbformat
import pytest

from cipherbench.study.notebooks.cells import measuring_cells
from cipherbench.study.notebooks.parameters import parameter_names


def notebook_of(path, *cells):
    tagged = [nbformat.v4.new_code_cell(code, metadata={"tags": tags.split()}) for tags, code in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=tagged), path)
    return path


@pytest.mark.parametrize(
    ("between", "last", "needed"),
    [
        ("size = 2", "measure(size)", True),
        ("def pick():\n    return 2", "measure(lambda: pick())", True),
        ("sizes.append(2)", "measure(sizes)", True),
        ("sizes[0] = 2", "sizes += [3]", True),
        ("plan['aes']['size'] = 2", "measure(plan)", True),
        ("plan['aes'].append(2)", "measure(plan)", True),
        ("study.settings['repeats'] = 2", "study.measure()", True),
        ("plan.setdefault('aes', 2)", "measure(plan)", True),
        ("cb.add_library('mine', 'aes-128-gcm', 'libmine.so')", "study.measure()", True),
        ("draw(sizes)", "measure(sizes)", False),
        ("size = 2", "for size in sizes:\n    measure(size)", False),
        ("size = 2", "sizes += [size for size in sizes]", False),
        ("size = 2", "def count(size):\n    return size", False),
        ("size = 2", "size = 3\nmeasure(size)", False),
    ],
)
def test_the_measuring_stage_runs_the_untagged_cells_that_it_needs(tmp_path, between, last, needed):
    cells = [
        ("", "register()"),
        ("measure", "sizes = [1]"),
        ("", between),
        ("measure", last),
        ("", "size = 4"),
    ]
    chosen = measuring_cells(notebook_of(tmp_path / "a.ipynb", *cells))
    assert [cell.position for cell in chosen] == ([0, 1, 2, 3] if needed else [0, 1, 3])


def test_the_measuring_stage_sets_what_an_earlier_function_reads(tmp_path):
    cells = [
        ("measure", "size = 1\ndef cases():\n    return [size]"),
        ("", "size = 2"),
        ("measure", "measure(cases())"),
        ("", "size = 4"),
    ]
    chosen = measuring_cells(notebook_of(tmp_path / "a.ipynb", *cells))
    assert [cell.position for cell in chosen] == [0, 1, 2]


def test_only_variables_are_parameters(tmp_path):
    code = "%matplotlib inline\nimport os\nsizes = [2**power for power in range(3)]\nrepeats = None"
    assert parameter_names(notebook_of(tmp_path / "a.ipynb", ("parameters", code))) == ["sizes", "repeats"]
