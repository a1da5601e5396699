"""Taking a message in chunks on the CPU."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cipherbench.crypto.backends.protocol import LONGEST_CALL, Opener, Step, Transform, Whole
from cipherbench.crypto.buffers import Buffer

CHUNK = 1 << 20
"""All steps run over this much before going on, so that the later ones read from the cache."""
PIECE = 1 << 16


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


def in_two_parts(opener: Opener) -> Whole:
    """For a back end where a call costs little."""

    def whole(body: Buffer, target: Any, iv: bytes, tail: Buffer) -> bytes:
        update = opener(iv, None).update
        if size := len(body):
            update(memoryview(body), target[:size])
        if not tail:
            return b""
        view = memoryview(bytearray(tail))
        update(view, view)
        return view.tobytes()

    return whole


def through_copies(run: Callable[[memoryview], bytes], source: memoryview, target: memoryview) -> None:
    """For a library call that must allocate its result: in pieces, so that memory does not grow."""
    for start in range(0, len(source), PIECE):
        target[start : start + PIECE] = run(source[start : start + PIECE])


def calls_for(data: memoryview) -> Iterator[memoryview]:
    """The fewest parts of which a library can take each in one call."""
    return (data[start : start + LONGEST_CALL] for start in range(0, len(data), LONGEST_CALL))
