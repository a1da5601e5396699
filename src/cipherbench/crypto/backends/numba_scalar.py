"""Lookup tables, a block at a time, with no AES or vector instructions."""

import functools
from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.backends.chain import chain, in_two_parts
from cipherbench.crypto.backends.protocol import Opener, Step, Stream, Traits, Transform, Whole
from cipherbench.crypto.catalog import BLOCK_MODES, STREAM, Spec
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.compiler import Kernel, target

TRAITS = Traits(kernels=True)
_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6", "rc4", "chacha20")
_MODES = {STREAM, *(mode.name for mode in BLOCK_MODES)}


def offers(spec: Spec) -> bool:
    return spec.algorithm.family in _FAMILIES and spec.mode.name in _MODES


def in_parts(spec: Spec) -> bool:
    return True


def check() -> None:
    """The kernels compile for any processor that Numba knows."""


def describe() -> dict[str, str]:
    return {"compiled for": target()[1]}


def prepare(steps: Sequence[Step]) -> Transform:
    return chain(_prepare_step, steps)


def _prepare_step(step: Step) -> Transform:
    kernel, round_keys = _kernel_and_keys(step)
    return functools.partial(kernel, round_keys)


def prepare_whole(step: Step) -> Whole:
    return in_two_parts(prepare_stream(step))


def prepare_stream(step: Step) -> Opener:
    kernel, round_keys = _kernel_and_keys(step)

    def start(iv: bytes, aad: memoryview | None) -> Stream:
        # The kernel keeps the message's state in the IV or, for RC4, which has none, in the round keys.
        keys, state = round_keys if iv else round_keys.copy(), bytearray(iv)
        return Stream(lambda source, target: kernel(keys, source, target, state))

    return start


def _kernel_and_keys(step: Step) -> tuple[Kernel, Any]:
    family, mode = step.spec.algorithm.family, step.spec.mode
    round_keys = scalar.schedule(family)(step.key, step.decrypt and mode.whole_blocks)
    return scalar.kernel(family, mode.name, step.decrypt), round_keys
