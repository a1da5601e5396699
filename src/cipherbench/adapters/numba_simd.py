"""The fastest code that the processor allows: AES instructions, bitslicing, vector lanes, interleaving."""

import functools
from collections.abc import Sequence

from cipherbench.adapters.chain import chain
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.catalog import Spec
from cipherbench.kernels.compiler import target
from cipherbench.kernels.simd import library


def offers(spec: Spec) -> bool:
    return spec.mode.seekable and spec.algorithm.family in library.FAMILIES


def check() -> None:
    """Every processor has a code path, if only a slow one. `describe` says which."""


def describe() -> dict[str, str]:
    return {"compiled for": target()[1], **{family: library.technique(family) for family in library.FAMILIES}}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    algorithm = step.spec.algorithm
    round_keys = library.schedule(algorithm.family)(step.key, step.decrypt)
    kernel = library.kernel(algorithm.family, algorithm.key_size, step.spec.mode.name, step.decrypt)
    return functools.partial(kernel, round_keys)
