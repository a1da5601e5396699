"""The speed that a kernel's method cannot pass on this processor: its essential steps, at a probe's rate.

Loading, transposing and storing blocks, counters, Poly1305 and the call are not counted.
"""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import probes
from harness import Entrant

from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels import blowfish, des, rc6
from cipherbench.crypto.kernels.simd import aegis, des_rounds, instructions, library
from cipherbench.crypto.kernels.simd.instructions import HAS_GATE
from cipherbench.crypto.kernels.simd.vectors import REGISTER
from cipherbench.measure.statistics.estimate import Estimate

MEMORY = "copying"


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


def bound(spec: Spec, operation: str) -> Bound:
    family = spec.algorithm.family
    if family == "aes":
        return aes_bound(spec, operation)
    if family == "aegis":
        return Bound(
            "a chain of rounds", probes.chain_probe(), 1, aegis.BY_KEY_SIZE[spec.algorithm.key_size].rate
        )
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


def entrants(spec: Spec, operation: str, source: memoryview, out: Any) -> dict[str, Entrant]:
    """The probes, to take turns in the cipher's own race. Each one's speed is a speed of encryption."""
    unit, probe, steps, size = bound(spec, operation)
    copies = enumerate(probes.copies(source, out))
    return {
        unit: Entrant(probe.call, None, probe.steps / steps * size),
        **{f"{MEMORY} {number}": Entrant(call, None, len(source)) for number, call in copies},
    }


def limit(spec: Spec, operation: str, speeds: Mapping[str, Estimate]) -> tuple[str, Estimate]:
    """From a race with those entrants: what sets the limit, and the limit."""
    unit = bound(spec, operation).unit
    copying = max((speed for label, speed in speeds.items() if label.startswith(MEMORY)), key=_value)
    return (unit, speeds[unit]) if speeds[unit].value < copying.value else (MEMORY, copying)


def _value(estimate: Estimate) -> float:
    return estimate.value
