"""Runs the PTX of the kernels on the CPU.

It knows only the instructions that the kernels use. A register is an array with an element for each thread of
a block. It refuses an access that is out of bounds or misaligned, and one that has a bank conflict.
Only a table with fewer than 32 copies may have one, among the lanes that share a copy.
"""

import operator
import re

import numpy as np

WARP = 32
ALL_BITS = 2**64 - 1
MEGAHERTZ, NANOSECONDS_A_READING = 1234, 100_000
"""The clock of the mock GPU, and how far each reading of its timer moves that on."""
PLAIN = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "neg": operator.neg,
    "not": operator.invert,
    "mad": lambda a, b, c: a * b + c,
    "mov": lambda a: a,
    "cvt": lambda a: a,
    "cvta": lambda a: a,
    "selp": lambda a, b, choice: np.where(choice, a, b),
    "min": np.minimum,
    "max": np.maximum,
    "shf.l": lambda low, high, bits: (high << 32 | low) << (bits & 31) >> 32,
    "shf.r": lambda low, high, bits: (high << 32 | low) >> (bits & 31),
    "lop3": lambda a, b, c, function: sum(
        (a if case & 4 else ~a) & (b if case & 2 else ~b) & (c if case & 1 else ~c)
        for case in range(8)
        if int(function[0]) >> case & 1
    ),
    "bfi": lambda a, b, at, bits: b & ~((1 << bits) - 1 << at) | (a & (1 << bits) - 1) << at,
    "dp4a": lambda a, b, c: c + sum((a >> at & 255) * (b >> at & 255) for at in (0, 8, 16, 24)),
    "prmt": lambda a, b, c: sum(((b << 32 | a) >> 8 * (c >> 4 * i & 7) & 255) << 8 * i for i in range(4)),
    "clmad.lo": lambda a, b, c: c ^ np.bitwise_xor.reduce([(a << at) * (b >> at & 1) for at in range(64)]),
    "clmad.hi": lambda a, b, c: (
        c ^ np.bitwise_xor.reduce([(a >> 64 - at) * (b >> at & 1) for at in range(1, 64)])
    ),
}
TOGETHER = ("bar", "vote", "shfl")
"""Every thread of a warp, or of the block, must reach these."""


def find_memory(allocations, address, size=1):
    for start, memory in list(allocations.items()):
        if start <= address <= start + len(memory) - size:
            return start, memory
    raise AssertionError("not within an allocation on the device")


class Kernel:
    def __init__(self, ptx):
        head, body = ptx[ptx.index(".entry") :].split("{", 1)
        self.parameters = {name: int(bits) // 8 for bits, name in re.findall(r"\.param \.u(\d+) (\w+)", head)}
        copies = re.search(r"one_vector_(\d+)", head)
        self.most_turns = WARP // int(copies[1]) if copies else 1
        self.most_threads = int(re.search(r"\.maxntid (\d+)", head)[1])
        constants = re.search(r"\.const .*\[(\d+)\] = {(.*)}", ptx)
        self.constants = np.zeros(int(constants[1]) if constants else 0, np.uint8)
        if constants:
            values = constants[2].split(",")
            self.constants[: len(values)] = [int(value) for value in values]
        self.labels, self.code = {}, []
        for line in map(str.strip, body.splitlines()):
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.code)
            elif match := re.fullmatch(r"(?:@(%p\d+) )?([a-z][\w.]*)\s*(.*);", line):
                # A shuffle also gives a predicate, after a bar, which no kernel reads.
                operands = re.findall(r"[^\s,{}\[\]]+", re.sub(r"\|%p\d+", "", match[3]))
                self.code.append((match[1], match[2].split("."), operands))
            else:
                assert not line.startswith("@"), f"unknown guard in {line}"

    def launch(self, blocks, threads, shared_size, arguments, allocations):
        """`allocations` has the bytes of each under its address."""
        assert threads <= self.most_threads
        for block in range(blocks):
            names = {
                "%ctaid.x": block,
                "%nctaid.x": blocks,
                "%ntid.x": threads,
                "%dynamic_smem_size": shared_size,
            }
            names |= dict(zip(self.parameters, arguments, strict=True))
            Block(self, threads, shared_size, names, allocations).run()


class Block:
    def __init__(self, kernel, threads, shared_size, names, allocations):
        self.kernel, self.threads, self.allocations = kernel, threads, allocations
        self.registers = {name: np.full(threads, value, np.uint64) for name, value in names.items()}
        self.registers["%tid.x"] = np.arange(threads, dtype=np.uint64)
        self.shared = np.full(shared_size, 0xA5, np.uint8)
        self.shared_is_settled = True
        self.nanoseconds = 0

    def run(self):
        """The threads that are furthest behind go next, which brings them together again after a branch.

        Those that have reached an instruction for a whole warp wait there while any other thread can go on.
        """
        code, end, starts = self.kernel.code, len(self.kernel.code), set(self.kernel.labels.values())
        waits = np.array([*(opcode[0] in TOGETHER for _, opcode, _ in code), True])
        places = np.zeros(self.threads, int)
        while places.min() < end:
            free = places[~waits[places]]
            place = free.min() if len(free) else places.min()
            active = places == place
            self.active = slice(None) if active.all() else active
            while True:
                guard, opcode, operands = code[place]
                place += 1
                if opcode[0] in ("bra", "ret"):
                    target = self.kernel.labels[operands[0]] if operands else end
                    taken = self.read_as(guard, "pred") if guard else True
                    places[self.active] = np.where(taken, target, place)
                    break
                assert guard is None
                self.execute(opcode, operands)
                if place in starts or waits[place]:
                    places[self.active] = place
                    break

    def read(self, operand):
        if operand in ("%globaltimer", "%clock64"):
            self.nanoseconds += NANOSECONDS_A_READING * (operand == "%globaltimer")
            now = self.nanoseconds if operand == "%globaltimer" else self.nanoseconds * MEGAHERTZ // 1000
            self.registers[operand] = np.full(self.threads, now, np.uint64)
        if operand not in self.registers:
            assert not operand.startswith("%"), f"{operand} is read before it is written"
            value = 0 if operand.isidentifier() else int(operand, 0)  # One array in each space.
            self.registers[operand] = np.full(self.threads, value & ALL_BITS, np.uint64)
        return self.registers[operand][self.active]

    def write(self, register, value):
        if register not in self.registers:
            self.registers[register] = np.zeros(self.threads, np.uint64)
        value = value.astype(np.uint64, copy=False)
        self.registers[register][self.active] = value if register.startswith("%rd") else value & 0xFFFFFFFF

    def read_as(self, operand, kind):
        value = self.read(operand)
        if kind == "pred":
            return value & 1
        if kind == "s32":
            return value.astype(np.int32).astype(np.int64)
        return value.view(np.int64) if kind == "s64" else value & (1 << int(kind[1:])) - 1

    def execute(self, opcode, operands):
        name, kind = opcode[0], opcode[-1]
        if name in TOGETHER:
            self.execute_together(opcode, operands)
        elif opcode[:2] == ["ld", "param"]:
            self.write(operands[0], self.read_as(operands[1], kind))
        elif name in ("ld", "st", "atom"):
            self.access(opcode, operands)
        elif name == "madc" or "cc" in opcode:
            a, b, c = (self.read_as(operand, "u32") for operand in operands[1:])
            total = (a * b >> 32) + c + self.read("%carry") if name == "madc" else (a * b & 0xFFFFFFFF) + c
            self.write(operands[0], total)
            self.write("%carry", total >> 32)
        else:
            if name in ("shf", "clmad"):
                assert name == "clmad" or opcode[2] == "wrap"
                name = f"{name}.{opcode[1]}"
            assert "hi" not in opcode or name == "clmad.hi"
            function = getattr(operator, opcode[1]) if name == "setp" else PLAIN[name]
            self.write(operands[0], function(*(self.read_as(operand, kind) for operand in operands[1:])))

    def execute_together(self, opcode, operands):
        whole_block = opcode[:2] == ["bar", "sync"]
        group, threads = self.threads if whole_block else WARP, np.arange(self.threads)[self.active]
        assert set(np.bincount(threads // group)) <= {0, group}, f"not every thread reached {opcode}"
        assert whole_block or (self.read_as(operands[-1], "u32") == 0xFFFFFFFF).all()
        if opcode[0] == "bar":
            self.shared_is_settled = True
        elif opcode[0] == "vote":
            assert opcode[2] == "any"
            votes = self.read_as(operands[1], "pred").reshape(-1, WARP)
            self.write(operands[0], votes.any(axis=1).repeat(WARP))
        else:
            distance = self.read_as(operands[2], "u32").astype(int)
            assert opcode[2] == "bfly" and (self.read(operands[3]) == 31).all() and distance.max() < WARP
            self.write(operands[0], self.read(operands[1])[np.arange(len(threads)) ^ distance])

    def access(self, opcode, operands):
        name, size = opcode[0], int(opcode[-1][1:]) // 8
        place = operands[{"ld": -1, "st": 0, "atom": 1}[name]]
        registers = {"ld": operands[:-1], "st": operands[1:], "atom": operands[2:]}[name]
        base, _, offset = place.partition("+")
        addresses = self.read(base).view(np.int64) + int(offset or 0)
        width = size * len(registers)
        assert not (addresses % width).any(), "misaligned access"
        if opcode[1] == "shared":
            self.check_banks(opcode, addresses, width)

        values = [
            np.zeros(len(addresses), np.uint64) if name == "ld" else self.read(each) for each in registers
        ]
        for memory, chosen, inside in self.locate(opcode[1], addresses):
            assert 0 <= inside.min() <= inside.max() <= len(memory) - width, "access out of bounds"
            cells = memory[: len(memory) // size * size].view(f"u{size}")
            for i, value in enumerate(values):
                if name == "ld":
                    value[chosen] = cells[inside // size + i]
                elif name == "st":
                    cells[inside // size + i] = value[chosen]
                else:
                    {"add": np.add, "xor": np.bitwise_xor}[opcode[2]].at(cells, inside // size, value[chosen])
        if name == "ld":
            for register, value in zip(registers, values, strict=True):
                self.write(register, value)

    def locate(self, space, addresses):
        """Each memory that the threads reach, which of them do, and where in it."""
        if space != "global":
            yield self.kernel.constants if space == "const" else self.shared, slice(None), addresses
            return
        waiting = np.full(len(addresses), True)
        while waiting.any():
            start, memory = find_memory(self.allocations, int(addresses[waiting.argmax()]))
            chosen = (start <= addresses) & (addresses < start + len(memory))
            yield memory, chosen, addresses[chosen] - start
            waiting &= ~chosen

    def check_banks(self, opcode, addresses, width):
        assert opcode[0] == "st" or self.shared_is_settled, "shared memory is read before the barrier"
        self.shared_is_settled &= opcode[0] != "st"
        # The GPU serves 128 bytes at a time. Lanes that want the same word are served together.
        together = np.arange(self.threads)[self.active] // (4 * WARP // max(width, 4))
        wanted = np.unique(together << 32 | addresses & ~3)
        turns = np.bincount((wanted >> 32) * WARP + wanted // 4 % WARP).max()
        assert turns <= self.kernel.most_turns, f"a bank conflict of {turns} turns in {opcode}"
