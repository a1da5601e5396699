"""Reading how fast the processor's clock is running, which turns a time into cycles.

Most virtual machines hide the cycle counter, and the time-stamp counter ticks at a fixed rate that is not the
clock's. So we time a chain of instructions in which each needs the result of the one before. Such a chain
takes a known number of cycles, however much else the core could do at the same time.

The chain is compiled by llvmlite and not by Numba, which a process that times only a library never loads.
"""

import ctypes
import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Chain(NamedTuple):
    description: str
    """What the column `clock_from` says."""
    instruction: str
    latency: int
    """The cycles from one instruction to the next."""


MULTIPLICATIONS = Chain("a chain of multiplications", "mul", 3)
"""This is the steadier one, since it leaves most cycles free for another thread on the same core."""
ADDITIONS = Chain("a chain of additions", "add", 1)
"""Adding two registers takes one cycle on every current core."""

_MULTIPLY_IN_THREE_CYCLES = (
    *("znver", "sandybridge", "ivybridge", "haswell", "broadwell", "skylake", "cascadelake", "cooperlake"),
    *("icelake", "tigerlake", "rocketlake", "sapphirerapids", "emeraldrapids", "graniterapids"),
)
"""LLVM's names for them. Intel's hybrid processors are not here, since their small cores take longer."""
_STEPS_IN_A_LOOP = 96
_CYCLES_IN_A_TRY = 60_000
"""That is about 20 microseconds."""
_TRIES = 3


@functools.cache
def chain() -> Chain:
    """The chain whose latency is known on this processor."""
    from llvmlite import binding

    return MULTIPLICATIONS if binding.get_host_cpu_name().startswith(_MULTIPLY_IN_THREE_CYCLES) else ADDITIONS


def hertz(by: Chain | None = None) -> float:
    """The clock's frequency at this moment, on the calling thread's core."""
    by = by or chain()
    run, _ = _compiled(by)
    cycles_in_a_loop = _STEPS_IN_A_LOOP * by.latency
    loops = _CYCLES_IN_A_TRY // cycles_in_a_loop
    # The difference from a single loop leaves out the cost of the call and of reading the time.
    seconds = _least_seconds(run, 1 + loops) - _least_seconds(run, 1)
    return loops * cycles_in_a_loop / seconds if seconds > 0 else math.nan


def _least_seconds(run: Callable[[int, int], int], loops: int) -> float:
    """The best of a few tries leaves out interruptions."""
    least = math.inf
    for _ in range(_TRIES):
        start = time.perf_counter()
        run(loops, 0x5DEECE66D)
        least = min(least, time.perf_counter() - start)
    return least


@functools.cache
def _compiled(by: Chain) -> tuple[Callable[[int, int], int], Any]:
    """Return `run(loops, operand)`, and the engine that owns its machine code."""
    from llvmlite import binding, ir

    word, module = ir.IntType(64), ir.Module()
    function = ir.Function(module, ir.FunctionType(word, [word, word]), "chain")
    loops, operand = function.args
    entry, body, end = (function.append_basic_block() for _ in range(3))
    builder = ir.IRBuilder(entry)
    builder.branch(body)

    builder.position_at_end(body)
    loops_left, first_value = builder.phi(word), builder.phi(word)
    value = first_value
    for _ in range(_STEPS_IN_A_LOOP):
        value = getattr(builder, by.instruction)(value, operand)
        # This empty assembly hides the value from the compiler, which would otherwise shorten the chain.
        value = builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [value], side_effect=True)
    one_fewer = builder.sub(loops_left, word(1))
    for phi, at_first, later in ((loops_left, loops, one_fewer), (first_value, operand, value)):
        phi.add_incoming(at_first, entry)
        phi.add_incoming(later, body)
    builder.cbranch(builder.icmp_signed(">", one_fewer, word(0)), body, end)
    builder.position_at_end(end)
    builder.ret(value)

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
    return prototype(engine.get_function_address("chain")), engine
