"""Cascades on the CPU."""

from collections.abc import Callable, Sequence

from cipherbench.adapters.protocol import Step, Transform

CHUNK = 1 << 20
"""All steps run over this much before going on, so that the later ones read from the cache."""


def chain(prepare_step: Callable[[Step], Transform], steps: Sequence[Step]) -> Transform:
    """A transform that runs the steps in turn, the later ones in place."""
    transforms = [prepare_step(step) for step in steps]
    if len(transforms) == 1:
        return transforms[0]

    def run(source: memoryview, target: memoryview, *ivs: bytes) -> None:
        for offset in range(0, len(source), CHUNK):
            chunk, result = source[offset : offset + CHUNK], target[offset : offset + CHUNK]
            for step, transform, iv in zip(steps, transforms, ivs, strict=True):
                transform(chunk, result, step.spec.iv_at(iv, offset))
                chunk = result

    return run
