"""Lookup tables, a block at a time, with no AES or vector instructions."""

import functools
from collections.abc import Sequence

from cipherbench.adapters.chain import chain
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.catalog import Spec
from cipherbench.kernels import scalar
from cipherbench.kernels.compiler import target


def offers(spec: Spec) -> bool:
    return spec.algorithm.family in scalar.FAMILIES


def check() -> None:
    """The kernels compile for any processor that Numba knows."""


def describe() -> dict[str, str]:
    return {"compiled for": target()[1]}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    family = step.spec.algorithm.family
    round_keys = scalar.schedule(family)(step.key, step.decrypt)
    return functools.partial(scalar.kernel(family, step.spec.mode.name, step.decrypt), round_keys)
