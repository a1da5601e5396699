"""Reading the disassembly of a GPU kernel: which instructions a thread executes for one tile."""

import re
from collections import Counter
from typing import NamedTuple

_LINE = re.compile(r"(?m)^(\.L_x_\d+):|\*/\s+(@\S+ )?([A-Z][\w.]*)([^;]*);")
_WORTH_A_DETOUR = 100_000
"""The usual path moves whole vectors and enters every loop, however many instructions that takes."""


class Instruction(NamedTuple):
    opcode: str
    target: int | None
    """The place that it jumps to, if it is a branch."""
    always_jumps: bool

    @property
    def moves_a_vector(self) -> bool:
        return self.opcode[:3] in ("LDG", "STG") and ".128" in self.opcode


def instructions(sass: str) -> list[Instruction]:
    places, found = {}, []
    for label, guard, opcode, operands in _LINE.findall(sass):
        if label:
            places[label] = len(found)
        else:
            found.append((guard, opcode, operands))

    def instruction(guard: str, opcode: str, operands: str) -> Instruction:
        jump = re.search(r"`\((\S+)\)", operands) if opcode.startswith("BRA") else None
        has_condition = bool(guard) or "," in operands or opcode != "BRA"
        return Instruction(opcode, places[jump[1]] if jump else None, bool(jump) and not has_condition)

    return [instruction(*each) for each in found]


def opcodes(sass: str) -> Counter[str]:
    return Counter(each.opcode for each in instructions(sass))


def executed(sass: str, trips: tuple[int, ...]) -> Counter[str]:
    """What a thread executes in one turn of the loop over the message, on its usual path.

    That loop is the shortest that stores a vector. `trips` says how often each loop within it runs, from the
    outermost.
    """
    code = instructions(sass)
    # What follows the last exit is for warps that have diverged, and jumps back without being a loop.
    end = max(place for place, each in enumerate(code) if each.opcode == "EXIT")
    loops = [
        range(each.target, place + 1)
        for place, each in enumerate(code[:end])
        if each.target is not None and each.target <= place
    ]
    stores = {place for place, each in enumerate(code) if each.moves_a_vector and each.opcode[:3] == "STG"}
    main = min((loop for loop in loops if stores.intersection(loop)), key=len)
    times = dict.fromkeys(_usual_path(code, main), 1)

    inner = [loop for loop in loops if loop != main and loop[0] in main and loop[-1] in main]
    for loop, count in zip(sorted(inner, key=len, reverse=True), trips, strict=True):
        times |= {place: times[place] * count for place in loop if place in times}
    total = Counter[str]()
    for place, count in times.items():
        total[code[place].opcode] += count
    return total


def _usual_path(code: list[Instruction], loop: range) -> list[int]:
    """The shortest way through a loop that moves every vector whole.

    It leaves out what an unaligned row or the end of a message takes, and the lookups that AES can keep.
    """
    best: dict[int, tuple[int, int | None]] = {loop[0]: (0, None)}
    for place in loop:
        if place not in best:
            continue
        each = code[place]
        ends_a_loop = each.target is not None and each.target <= place
        cost = best[place][0] + 1 - _WORTH_A_DETOUR * (each.moves_a_vector or ends_a_loop)
        following = [] if each.always_jumps else [place + 1]
        if each.target is not None and each.target > place:
            following.append(each.target)
        for next_place in following:
            if next_place not in best or cost < best[next_place][0]:
                best[next_place] = cost, place

    path = [loop[-1]]
    while (before := best[path[-1]][1]) is not None:
        path.append(before)
    return path[::-1]
