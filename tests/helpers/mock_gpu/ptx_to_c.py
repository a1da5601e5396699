"""Runs the PTX of the kernels as C, some hundred times as fast as `ptx_interpreter`, for whole studies.

It checks bounds and alignment, and leaves barriers and bank conflicts to the interpreter. The threads of a
block take turns, each running up to its next barrier, vote or shuffle. What it offers its warp in one round
of turns, the others read in the next.
"""

import ctypes
import hashlib
import os
import subprocess

import numpy as np
from ptx_interpreter import TOGETHER, Kernel

EXPRESSIONS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in {"add": "+", "sub": "-", "mul": "*"}.items()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in {"and": "&", "or": "|", "xor": "^"}.items()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in {"lt": "<", "le": "<=", "eq": "=="}.items()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in {"gt": ">", "ge": ">=", "ne": "!="}.items()},
    **dict.fromkeys(["mov", "cvt", "cvta", "ld.param"], "{0}"),
    **{name: f"{name}({{0}}, {{1}}, {{2}})" for name in ("dp4a", "prmt")},
    **{name: f"{name}({{0}}, {{1}}, {{2}}, {{3}})" for name in ("lop3", "bfi")},
    "div": "{0} / {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "shl": "{0} << {1}",
    "shr": "{0} >> {1}",
    "neg": "-{0}",
    "not": "~{0}",
    "mad": "{0} * {1} + {2}",
    "selp": "{2} ? {0} : {1}",
    "min": "{0} < {1} ? {0} : {1}",
    "shf.l": "({1} << 32 | {0}) << ({2} & 31) >> 32",
    "clmad.lo": "{2} ^ (u64)carryless({0}, {1})",
    "clmad.hi": "{2} ^ (u64)(carryless({0}, {1}) >> 64)",
    "madc.hi": "({0} * {1} >> 32) + {2} + carry",
    "shf.r": "({1} << 32 | {0}) >> ({2} & 31)",
}
CASTS = {"pred": "1 & ", "s32": "(int64_t)(int32_t)", "s64": "(int64_t)"}
FRAME = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef uint64_t u64;
typedef struct { u64 start, size; } Span;
#define INLINE static inline __attribute__((always_inline))
#define FOUR(term) (term(0) + term(1) + term(2) + term(3))
#define PRODUCT(i) ((a >> 8 * i & 255) * (b >> 8 * i & 255))
#define PICKED(i) (((b << 32 | a) >> 8 * (c >> 4 * i & 7) & 255) << 8 * i)
#define ROW(i) (table >> (i) & 1 ? ((i) & 4 ? a : ~a) & ((i) & 2 ? b : ~b) & ((i) & 1 ? c : ~c) : 0)
#define ROWS(i) (ROW(2 * i) | ROW(2 * i + 1))
INLINE u64 dp4a(u64 a, u64 b, u64 c) { return c + FOUR(PRODUCT); }
INLINE u64 prmt(u64 a, u64 b, u64 c) { return FOUR(PICKED); }
INLINE u64 lop3(u64 a, u64 b, u64 c, u64 table) { return FOUR(ROWS); }
INLINE u64 bfi(u64 a, u64 b, u64 at, u64 bits) { return b ^ ((a << at ^ b) & ((1ull << bits) - 1) << at); }
INLINE int inside(Span span, u64 at, u64 size) { return at < span.size && at + size <= span.size; }

static unsigned __int128 carryless(unsigned __int128 a, u64 b)
{
    unsigned __int128 product = 0;
    for (; b; a <<= 1, b >>= 1)
        product ^= b & 1 ? a : 0;
    return product;
}

static int any(const u64 *offered, u64 thread)
{
    u64 all = 0;
    for (int lane = 0; lane < 32; lane++)
        all |= offered[thread / 32 * 32 + lane];
    return all;
}

static int allocated(const Span *spans, u64 address, u64 size)
{
    for (; spans->size; spans++)
        if (inside(*spans, address - spans->start, size))
            return 1;
    return 0;
}

enum { DONE = -1, FAULT = -2 };
enum { TID, CTAID, NCTAID, NTID, SHARED_SIZE };

static int resume(int from, u64 *kept, const u64 *in, Span shared, Span constant, const Span *global,
                  u64 *offer, const u64 *offered)
{
    u64 at, carry;
BODY
}

/* `in` has the special registers and then the parameters. `spans` has the constants, then allocations. */
int launch(u64 *in, const Span *spans)
{
    int *places = malloc(sizeof(int) * in[NTID]), running = 1, fault = 0, round = 0;
    u64 offers[2][1024];
    u64 *kept = malloc(8 * KEPT * in[NTID]);
    Span shared = {(u64)malloc(in[SHARED_SIZE]), in[SHARED_SIZE]};
    for (in[CTAID] = 0; in[CTAID] < in[NCTAID]; in[CTAID]++) {
        memset(places, 0, sizeof(int) * in[NTID]);
        memset((void *)shared.start, 0xA5, shared.size);
        do {
            for (running = in[TID] = 0; in[TID] < in[NTID]; in[TID]++) {
                int *place = places + in[TID];
                if (*place >= 0)
                    *place = resume(*place, kept + KEPT * in[TID], in, shared, spans[0], spans + 1,
                                    offers[round] + in[TID], offers[!round]);
                running |= *place >= 0, fault |= *place == FAULT;
            }
            round = !round;
        } while (running);
    }
    free(places), free(kept), free((void *)shared.start);
    return fault;
}
"""
SPECIAL = ["%tid.x", "%ctaid.x", "%nctaid.x", "%ntid.x", "%dynamic_smem_size"]


class CompiledKernel(Kernel):
    def __init__(self, ptx, folder):
        super().__init__(ptx)
        self.inputs = [*SPECIAL, *self.parameters]
        source = self.as_c()
        path = folder / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            command = ["cc", "-shared", "-fPIC", "-O1", "-fwrapv", "-o", draft, "-xc", "-"]
            subprocess.run(command, input=source, text=True, check=True)
            draft.replace(path)
        self.library = ctypes.CDLL(path)

    def launch(self, blocks, threads, shared_size, arguments, allocations):
        assert threads <= self.most_threads
        inputs = np.array([0, 0, blocks, threads, shared_size, *arguments], np.uint64)
        memories = [self.constants, *list(allocations.values()), self.constants[:0]]
        spans = np.array([(memory.ctypes.data, len(memory)) for memory in memories], np.uint64)
        fault = self.library.launch(inputs.ctypes, spans.ctypes)
        assert not fault, "an access is out of bounds or misaligned"

    def as_c(self):
        self.mentions = {}
        for place, (guard, _, operands) in enumerate(self.code):
            for name in (each.partition("+")[0] for each in [guard or "", *operands]):
                if name.startswith("%") and name not in self.inputs:
                    self.mentions.setdefault(name, []).append(place)
        # A register that is written and read between the same two barriers and labels need not outlast one.
        barriers = [place for place, (_, opcode, _) in enumerate(self.code) if opcode[0] in TOGETHER]
        edges = sorted([*barriers, *self.labels.values()])
        self.kept = [
            name[1:]
            for name, places in self.mentions.items()
            if any(places[0] <= edge <= places[-1] for edge in edges)
        ]
        restore = "".join(f"{name} = kept[{index}];" for index, name in enumerate(self.kept))
        lines = [f"u64 {name[1:]} = 0;" for name in self.mentions]
        jumps = "".join(f"if (from == {place + 1}) goto after{place};" for place in barriers)
        lines += [f"if (from) {{ {restore} {jumps} }}"]
        lines += [f"at{place}: {self.statement(place, *each)}" for place, each in enumerate(self.code)]
        keep = "".join(f"kept[{index}] = {name};" for index, name in enumerate(self.kept))
        lines += [f"pause: {keep} return from;"]
        return FRAME.replace("KEPT", str(len(self.kept))).replace("BODY", "\n".join(lines))

    def statement(self, place, guard, opcode, operands):
        name, kind = opcode[0], opcode[-1]
        if name in ("bra", "ret"):
            jump = f"goto at{self.labels[operands[0]]};" if operands else "return DONE;"
            return f"if ({self.read(guard, 'pred')}) {jump}" if guard else jump
        assert guard is None and ("hi" not in opcode or name in ("clmad", "madc"))
        if name in TOGETHER:
            return self.together(place, name, operands)
        if name in ("ld", "st", "atom") and opcode[1] != "param":
            return self.access(opcode, operands)
        values = [self.read(operand, kind) for operand in operands[1:]]
        if "cc" in opcode:
            total = "(uint32_t)({} * {}) + {}".format(*values)
            return f"at = {total}; carry = at >> 32; {self.write(operands[0], 'at')}"
        if name == "setp":
            name = opcode[1]
        elif name in ("shf", "ld", "clmad", "madc"):
            name = ".".join(opcode[:2])
        return self.write(operands[0], EXPRESSIONS[name].format(*values))

    def together(self, place, name, operands):
        pause = f"from = {place + 1}; goto pause; after{place}:;"
        if name == "bar":
            return pause
        offer = self.read(operands[1], "pred" if name == "vote" else "u32")
        received = "any(offered, in[TID])"
        if name == "shfl":
            received = f"offered[in[TID] ^ {self.read(operands[2], 'u32')}]"
        return f"*offer = {offer}; {pause} {self.write(operands[0], received)}"

    def access(self, opcode, operands):
        if opcode[0] == "ld":
            *registers, address = operands
        else:
            address, *registers = operands[1:] if opcode[0] == "atom" else operands
        assign = {"add": "+=", "xor": "^="}[opcode[2]] if opcode[0] == "atom" else "="
        (base, _, offset), bits = address.partition("+"), int(opcode[-1][1:])
        width, space = bits // 8 * len(registers), {"const": "constant"}.get(opcode[1], opcode[1])
        check, start = ("allocated", "0") if space == "global" else ("inside", f"{space}.start")
        text = f"at = {self.read(base, 'u64')} + {offset or 0};"
        text += f"if (at % {width} || !{check}({space}, at, {width})) return FAULT;"
        for index, register in enumerate(registers):
            cell = f"((uint{bits}_t *)({start} + at))[{index}]"
            if opcode[0] == "ld":
                text += self.write(register, cell)
            else:
                text += f"{cell} {assign} {self.read(register, 'u64')};"
        return text

    def read(self, operand, kind):
        if operand in self.inputs:
            value = f"in[{self.inputs.index(operand)}]"
        elif operand.startswith("%"):
            value = operand[1:]
        else:
            value = (
                f"{(0 if operand.isidentifier() else int(operand, 0)) % 2**64}ull"  # One array to a space.
            )
        return f"({CASTS.get(kind) or f'(u64)(uint{kind[1:]}_t)'}{value})"

    def write(self, register, value):
        return f"{register[1:]} = {'' if register.startswith('%rd') else '(uint32_t)'}({value});"
