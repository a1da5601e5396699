"""The bitsliced DES S-boxes, and the search that finds them, against the tables of FIPS 46-3.

Bit x of every argument and result belongs to input x, so one call evaluates a circuit on all 64 inputs.
"""

import importlib
from pathlib import Path

import pytest

from cipherbench.kernels.des_tables import sbox
from cipherbench.kernels.simd import des_circuits


def outputs_on_every_input(circuit):
    inputs = [sum((x >> bit & 1) << x for x in range(64)) for bit in (5, 4, 3, 2, 1, 0)]
    results = circuit(*inputs)
    return [
        sum((bits >> x & 1) << bit for bits, bit in zip(results, (3, 2, 1, 0), strict=True))
        for x in range(64)
    ]


@pytest.mark.parametrize("box", range(8))
def test_circuit_matches_the_table(box):
    circuit = getattr(des_circuits, f"s{box + 1}")
    assert outputs_on_every_input(circuit) == [sbox(box, x) for x in range(64)]


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "tools")
    return importlib.import_module("search_des_circuits")


def searched_source(tool, box, seed):
    gates = tool.netlist(tool.search(box, seed, population=3, rebuilds=4))
    return tool.function_source(box, gates, tool.schedule(gates, seed, moves=500))


def test_search_writes_a_small_correct_circuit(tool):
    source = searched_source(tool, box=4, seed=1)
    names = {"inline": lambda function: function, "Bits": int}
    exec(source, names)
    assert outputs_on_every_input(names["s5"]) == [sbox(4, x) for x in range(64)]
    assert source.count(" = ") <= 62


def test_search_depends_on_the_seed_alone(tool):
    first, other, again = (searched_source(tool, box=3, seed=seed) for seed in (1, 2, 1))
    assert first == again
    assert first != other
