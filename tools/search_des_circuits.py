"""Search for small circuits of the eight DES S-boxes, and write them as Python for the bitsliced kernel.

Method. `circuit_annealing`, for gates of two inputs, and `ternary_annealing`, for gates of three, build a
circuit an output at a time and shrink it with local moves. Those cannot change its overall plan, so this file
adds a larger move, the rebuild: remove some outputs, build them again on top of what is left, and keep the
result if it is no larger. Where a circuit ends up depends much on where it began, so many start, and each
round drops the larger half. Last, the winner's gates are put in an order that needs few registers.

Data layout. Circuits and truth tables are those of `circuit_annealing`. Effort is counted in steps and all
randomness comes from the seed, so a command always writes the same file.
"""

import argparse
import random
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import circuit_annealing
import numpy as np
import ternary_annealing
from circuit_annealing import FIRST_GATE, INPUTS, ONE, OUTPUTS, Circuit, Workspace, random_below

from cipherbench.crypto.kernels.des_tables import sbox

KERNELS = Path(__file__).parent.parent / "src/cipherbench/crypto/kernels"
SCHEDULE_MOVES = 60_000

HEADER = '''"""The eight DES S-boxes as circuits of {inputs}-input gates, for bitsliced DES.

Generated, so do not edit. This command writes the file again:

    {command}

Each of b1 to b6 holds one input bit of many blocks, a block to a bit position, and each result holds one
output bit of the same blocks. Both run from the most significant bit, as in FIPS 46-3. The gates are ordered
so that few values are live at once.

{explanation}
"""

from typing import Any

from cipherbench.crypto.kernels.compiler import inline

Bits = Any
Outputs = tuple[Bits, Bits, Bits, Bits]
'''


class Kind(NamedTuple):
    """A kind of gate: how circuits of it are found, and how they are written."""

    annealing: ModuleType
    destination: Path
    first_parameters: str
    explanation: str


KINDS = {
    "two": Kind(
        circuit_annealing,
        KERNELS / "simd/des_circuits.py",
        "",
        "A line is one gate and one vector instruction, `a & ~b` included.",
    ),
    "three": Kind(
        ternary_annealing,
        KERNELS / "des_ternary_circuits.py",
        "gate: Any, ",
        "The caller brings `gate(function, a, b, c)` for its own kind of word. Each bit of its result is\n"
        "bit 4a + 2b + c of `function`: the instruction `vpternlog` of AVX-512, or `LOP3` of an NVIDIA GPU.",
    ),
}


def truth_tables(box: int) -> np.ndarray:
    """The S-box's four outputs, most significant first."""
    bits = reversed(range(OUTPUTS))
    return np.array([sum((sbox(box, x) >> bit & 1) << x for x in range(64)) for bit in bits], np.uint64)


def size(circuit: Circuit) -> int:
    return int(circuit["signals"]) - FIRST_GATE


def rebuilt(
    annealing: ModuleType, parent: Circuit, work: Workspace, targets: np.ndarray, count: int
) -> Circuit:
    """A copy of `parent` in which `count` random outputs have been removed and built afresh."""
    remaining = list(range(OUTPUTS))
    outputs = [remaining.pop(random_below(work, len(remaining))) for _ in range(count)]
    circuit = np.array([parent], annealing.CIRCUIT)[0]
    if remaining:
        circuit["outputs"][outputs] = ONE
        annealing.anneal(circuit, work, annealing.MOVES // 2)
    for output in outputs:
        annealing.add_output(circuit, work, output, targets[output], annealing.SPLITS)
        annealing.anneal(circuit, work, annealing.MOVES)
    return circuit


def improved(
    annealing: ModuleType, circuit: Circuit, work: Workspace, targets: np.ndarray, rebuilds: int
) -> Circuit:
    for _ in range(rebuilds):
        trial = rebuilt(annealing, circuit, work, targets, 1 + random_below(work, annealing.MOST_REBUILT))
        if size(trial) <= size(circuit) + 1:  # Close enough to deserve a longer look.
            annealing.anneal(trial, work, 3 * annealing.MOVES)
        if size(trial) <= size(circuit):  # Taking ties lets the search wander.
            circuit = trial
    return circuit


def search(annealing: ModuleType, box: int, seed: int, population: int, rebuilds: int) -> Circuit:
    """The winner of a tournament whose every round halves the field and shares out `rebuilds` rebuilds."""
    work, targets = annealing.new_workspace(8 * seed + box), truth_tables(box)
    field = [rebuilt(annealing, annealing.empty_circuit(), work, targets, OUTPUTS) for _ in range(population)]
    while len(field) > 2:
        field = sorted(field, key=size)[: (len(field) + 1) // 2]
        field = [improved(annealing, circuit, work, targets, rebuilds // len(field)) for circuit in field]
        print(f"S{box + 1}: best of {len(field)} has {min(map(size, field))} gates", flush=True)
    return min(field, key=size)


class Netlist(NamedTuple):
    """A circuit in plain Python: each gate's expression and operands, by signal number."""

    expression: dict[int, str]
    operands: dict[int, tuple[int, ...]]
    outputs: list[int]


def netlist(annealing: ModuleType, box: int, circuit: Circuit) -> Netlist:
    result = Netlist({}, {}, circuit["outputs"].tolist())
    for gate, (expression, operands) in annealing.spelled(circuit, truth_tables(box)).items():
        result.expression[gate], result.operands[gate] = expression, operands
    return result


def live_values(gates: Netlist, order: list[int]) -> list[int]:
    """How many values are still needed after each gate, from the last gate to the first."""
    live, counts = set(gates.outputs), []
    for gate in reversed(order):
        counts.append(len(live))
        live.discard(gate)
        live.update(gates.operands[gate])
    return counts


def schedule(gates: Netlist, seed: int, moves: int) -> list[int]:
    """Order the gates for few live values: move one at a time, and keep each order that is hardly worse."""

    def pressure(order: list[int]) -> int:
        # Spills come from the peaks, so a value more costs twice as much.
        return sum(1 << count for count in live_values(gates, order))

    generator = random.Random(seed)
    best = order = list(gates.operands)
    best_cost = cost = pressure(order)
    for move in range(moves):
        trial = order.copy()
        gate = trial.pop(int(generator.random() * len(trial)))
        earliest = max((i + 1 for i, other in enumerate(trial) if other in gates.operands[gate]), default=0)
        latest = next((i for i, other in enumerate(trial) if gate in gates.operands[other]), len(trial))
        trial.insert(earliest + int(generator.random() * (latest - earliest + 1)), gate)
        trial_cost = pressure(trial)
        if trial_cost <= cost * (1 + 0.15 * generator.random() * (1 - move / moves)):
            order, cost = trial, trial_cost
            if cost < best_cost:
                best, best_cost = order, cost
    return best


def function_source(kind: Kind, box: int, gates: Netlist, order: list[int]) -> str:
    names = {i: f"b{i + 1}" for i in range(INPUTS)} | {gate: f"x{i + 1}" for i, gate in enumerate(order)}
    parameters = kind.first_parameters + ", ".join(f"{names[i]}: Bits" for i in range(INPUTS))
    lines = [
        "@inline",
        f"def s{box + 1}({parameters}) -> Outputs:",
        f'    """{len(order)} gates, with at most {max(live_values(gates, order))} values live."""',
    ]
    for gate in order:
        operands = (names[operand] for operand in gates.operands[gate])
        lines.append(f"    {names[gate]} = {gates.expression[gate].format(*operands)}")
    lines.append(f"    return {', '.join(names[output] for output in gates.outputs)}")
    return "\n".join(lines) + "\n"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inputs", choices=KINDS, default="two", help="of a gate")
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument(
        "--population", type=positive, required=True, help="circuits to start from, for each S-box"
    )
    parser.add_argument("--rebuilds", type=positive, required=True, help="rebuilds in each round")
    parser.add_argument("--output", type=Path, help="if not the file that the kernels use")
    options = parser.parse_args()

    effort = f"--seed {options.seed} --population {options.population} --rebuilds {options.rebuilds}"
    command, kind = (
        f"python tools/search_des_circuits.py --inputs {options.inputs} {effort}",
        KINDS[options.inputs],
    )
    parts = [HEADER.format(inputs=options.inputs, command=command, explanation=kind.explanation)]
    for box in range(8):
        circuit = search(kind.annealing, box, options.seed, options.population, options.rebuilds)
        gates = netlist(kind.annealing, box, circuit)
        print(f"S{box + 1}: {len(gates.operands)} gates", flush=True)
        order = schedule(gates, options.seed, SCHEDULE_MOVES)
        parts.append(function_source(kind, box, gates, order))
    (options.output or kind.destination).write_text("\n\n".join(parts), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
