"""The bitsliced DES S-boxes, and the search that finds them, against the tables of FIPS 46-3.

Bit x of every argument and result belongs to input x, so one call evaluates a circuit on all 64 inputs.
"""

import functools
import importlib

import pytest
from llvmlite.binding import llvm_version_info
from support import ROOT

from cipherbench.crypto.kernels import des_ternary_circuits
from cipherbench.crypto.kernels.des_tables import sbox
from cipherbench.crypto.kernels.simd import des_circuits


def gate(function, a, b, c):
    """Three-input logic as Intel and NVIDIA define it, a bit at a time."""
    rows = (4 * (a >> x & 1) + 2 * (b >> x & 1) + (c >> x & 1) for x in range(64))
    return sum((function >> row & 1) << x for x, row in enumerate(rows))


def outputs_on_every_input(circuit, gate_inputs):
    inputs = [sum((x >> bit & 1) << x for x in range(64)) for bit in (5, 4, 3, 2, 1, 0)]
    results = (functools.partial(circuit, gate) if gate_inputs == "three" else circuit)(*inputs)
    return [
        sum((bits >> x & 1) << bit for bits, bit in zip(results, (3, 2, 1, 0), strict=True))
        for x in range(64)
    ]


@pytest.mark.parametrize("box", range(8))
@pytest.mark.parametrize("gate_inputs", ["two", "three"])
def test_circuit_matches_the_table(gate_inputs, box):
    circuit = getattr({"two": des_circuits, "three": des_ternary_circuits}[gate_inputs], f"s{box + 1}")
    assert outputs_on_every_input(circuit, gate_inputs) == [sbox(box, x) for x in range(64)]


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("search_des_circuits")


def searched_source(tool, gate_inputs, box, seed):
    if gate_inputs == "three" and llvm_version_info < (19,):
        pytest.skip("this search, which is no part of the package, needs the vector compression of LLVM 19")
    kind = tool.KINDS[gate_inputs]
    gates = tool.netlist(
        kind.annealing, box, tool.search(kind.annealing, box, seed, population=3, rebuilds=4)
    )
    return tool.function_source(kind, box, gates, tool.schedule(gates, seed, moves=500))


@pytest.mark.parametrize(("gate_inputs", "most_gates"), [("two", 62), ("three", 29)])
def test_search_writes_a_small_correct_circuit(tool, gate_inputs, most_gates):
    source = searched_source(tool, gate_inputs, box=4, seed=1)
    names = {"inline": lambda function: function, "Any": object, "Bits": int, "Outputs": tuple}
    exec(source, names)
    assert outputs_on_every_input(names["s5"], gate_inputs) == [sbox(4, x) for x in range(64)]
    assert source.count(" = ") <= most_gates


@pytest.mark.parametrize("gate_inputs", ["two", "three"])
def test_search_depends_on_the_seed_alone(tool, gate_inputs):
    first, other, again = (searched_source(tool, gate_inputs, box=3, seed=seed) for seed in (1, 2, 1))
    assert first == again
    assert first != other
