"""The speed that a kernel's method cannot pass on this processor: its essential steps, at a probe's rate.

Loading, transposing and storing blocks, counters, Poly1305 and the call are not counted.
"""

import functools
import inspect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import probes
from racing import SIMD, run_race

from cipherbench.crypto.catalog import SPECS, Spec
from cipherbench.crypto.kernels import blowfish, des, rc6
from cipherbench.crypto.kernels.simd import aegis, des_rounds, instructions, library
from cipherbench.crypto.kernels.simd.instructions import HAS_GATE
from cipherbench.crypto.kernels.simd.vectors import REGISTER
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.trial import Trial


class Limit(NamedTuple):
    set_by: str
    speed: Estimate
    share: Estimate
    """Our speed over that."""


class Bound(NamedTuple):
    unit: str
    probe: probes.Probe
    steps: int
    size: int
    """The bytes that those steps encrypt."""


def des_round_instructions() -> int:
    """The S-boxes' gates, a line each in their source, and the XORs that add the key and the other half."""
    return inspect.getsource(des_rounds.CIRCUITS).count("\n    x") + (16 + 32 if HAS_GATE else 16 + 64)


def aes_bound(spec: Spec, operation: str) -> Bound:
    mode, width = spec.mode.name, instructions.AES_WIDTH
    rounds = spec.algorithm.key_size // (8 if mode == "xts" else 4) + 6
    if not instructions.HAS_AES:
        return Bound("loads", probes.load_probe(), 16 * rounds, 16)
    if (mode, operation) == ("cbc", "encrypt"):
        return Bound("a chain of rounds", probes.chain_probe(), rounds, 16)
    rounds -= 2 * (mode in ("ctr", "gcm"))  # Counters share their first two rounds.
    if mode == "gcm":
        return Bound("AES rounds, products", probes.vector_probe(probes.gcm_step(rounds), width), 1, width)
    return Bound("AES rounds", probes.vector_probe(probes.aes_round, width), rounds, width)


def aegis_bound(spec: Spec) -> Bound:
    """An update cannot be quicker than one round's latency, nor than starting all of its rounds."""
    key_size, degree = spec.algorithm.key_size, spec.algorithm.degree
    rate, width = aegis.rate_of(key_size, degree), min(16 * degree, instructions.AES_WIDTH)
    rounds = (8 if key_size == 16 else 6) * 16 * degree // width
    if rounds <= 8:  # Two rounds start in a cycle, and each takes about four.
        return Bound("a chain of rounds", probes.chain_probe(), 1, rate)
    return Bound("AES rounds", probes.vector_probe(probes.aes_round, width), rounds, rate)


def bound(spec: Spec, operation: str) -> Bound:
    family = spec.algorithm.family
    if family == "aes":
        return aes_bound(spec, operation)
    if family == "aegis":
        return aegis_bound(spec)
    if family in ("des", "triple_des"):
        steps = des.ROUNDS * (1 if family == "des" else 3) * des_round_instructions()
        return Bound("logic", probes.vector_probe(probes.logic), steps, 64 * REGISTER)
    if family == "rc6":
        return Bound("arithmetic", probes.vector_probe(probes.rc6_half_round), 2 * rc6.ROUNDS, 4 * REGISTER)
    if family.startswith("chacha20"):
        return Bound("arithmetic", probes.vector_probe(probes.chacha20_quarter_round), 80, 16 * REGISTER)
    lookups = 4 * blowfish.ROUNDS
    if "VBMI" in library.technique(family):  # A lookup gives four bytes, and each takes two instructions.
        return Bound("permutations", probes.vector_probe(probes.byte_permutation), 8 * lookups, 8 * REGISTER)
    return Bound("loads", probes.load_probe(), lookups, blowfish.BLOCK_SIZE)


def _has_no_result(returned: object) -> bool:
    """A probe encrypts nothing, so there is nothing to verify."""
    return True


def _essential_steps(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Time the probe, and give the time that it would take for the steps of this message."""
    _, probe, steps, size = bound(case.specs[0], case.operation)
    calls_for_a_message = len(source) / size * steps / probe.steps

    def loop(loops: int) -> Reading:
        calls = max(1, round(loops * calls_for_a_message))
        one = wall_clock(probe.call, calls)
        return Reading(one.seconds * calls_for_a_message, one.cpu_seconds * calls_for_a_message, None)

    return Trial(loop=loop, is_right=_has_no_result)


def _copying(streams: int, case: Case, source: memoryview, out: memoryview) -> Trial:
    return Trial(probes.copy(source, out, streams), is_right=_has_no_result)


STEPS = Timer("the essential steps", _essential_steps)
COPIES = [
    Timer(f"copying {streams}", functools.partial(_copying, streams), uses_out=True)
    for streams in (0, 1, 2, 4)
]
"""Which of these is fastest depends on the machine."""


def measure(
    name: str, sizes: Sequence[int], operations: Sequence[str], rounds: int
) -> dict[tuple[int, str], Limit]:
    """Let the probes take turns with our kernel, and return the limit for each size and operation."""
    timers = [TIMERS["native"], STEPS, *COPIES]
    options = {"timers": timers, "operations": operations, "rounds": rounds}
    speeds = run_race(name, SIMD, sizes, by=["bytes", "operation", "timer"], **options)
    found = {}
    for size, operation in itertools.product(sizes, operations):
        ours, steps, *copies = (speeds[size, operation, timer.name] for timer in timers)
        candidates = {bound(SPECS[name], operation).unit: steps, "copying": max(copies, key=_value)}
        set_by = min(candidates, key=lambda each: candidates[each].value)
        found[size, operation] = Limit(set_by, candidates[set_by], ours / candidates[set_by])
    return found


def _value(estimate: Estimate) -> float:
    return estimate.value
