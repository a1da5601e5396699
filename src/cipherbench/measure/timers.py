"""The standard timers."""

import functools
from collections.abc import Callable
from typing import Any

from cipherbench import adapters
from cipherbench.adapters.protocol import Step
from cipherbench.buffers import Buffer
from cipherbench.cipher import Cipher
from cipherbench.measure.case import Case, Timer, Trial
from cipherbench.measure.files import Streamer, scratch_files
from cipherbench.measure.sampling import Reading, wall_clock


def _cipher(case: Case, source: memoryview, out: memoryview) -> Trial:
    """One message under a ready key, into a ready buffer. On a GPU, both transfers too."""
    run = getattr(case.new_cipher(), case.operation)
    return Trial(functools.partial(run, source, iv=case.ivs, out=out))


def _call(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Also the key schedule and the allocation of the result: what a user's one-liner costs."""
    calls: list[tuple[str, Any, Any]] = [(case.cipher, case.keys, case.ivs)]
    if case.backend in adapters.LIBRARIES:
        # A library has no cascades. Its user nests a call for each stage, and each allocates its result.
        calls = [(spec.name, key, iv) for spec, key, iv in zip(case.specs, case.keys, case.ivs, strict=True)]
    if case.operation == "decrypt":
        calls.reverse()
    run = getattr(Cipher, case.operation)

    def call() -> Buffer:
        message = source
        for name, key, iv in calls:
            cipher = Cipher(name, key, backend=case.backend, threads=case.threads, padding=case.padding)
            message = run(cipher, message, iv=iv)
        return message

    return Trial(call)


def _setup(case: Case, source: memoryview, out: memoryview) -> Trial:
    """The key schedule alone. What it made is then run over the input, untimed, to verify it."""
    return Trial(
        lambda: case.new_cipher().prepare(case.operation),
        lambda cipher: getattr(cipher, case.operation)(source, iv=case.ivs),
    )


def _kernel(case: Case, source: memoryview, out: memoryview) -> Trial:
    """The data already on the GPU, timed with CUDA events.

    Padding is the host's work, so only the body of the message goes to the card. The few bytes after it come
    from an ordinary call, outside the timer.
    """
    from cipherbench.adapters import cuda

    decrypt = case.operation == "decrypt"
    result = getattr(case.new_cipher(), case.operation)(source, iv=case.ivs, out=out)
    body = min(len(source), len(result))
    if any(spec.mode.whole_blocks for spec in case.specs):
        body -= body % max(spec.algorithm.block_size for spec in case.specs)
    order = -1 if decrypt else 1
    steps = [Step.of(spec, key, decrypt) for spec, key in zip(case.specs, case.keys, strict=True)]
    ivs = [iv or b"" for iv in case.ivs]
    size, tail = len(result), bytes(result[body:])

    # Cases take turns, and the card need not hold them all: each sample brings its own copy, untimed.
    def stopwatch(call: Callable[[], Any], loops: int) -> Reading:
        on_device = cuda.resident(steps[::order], source[:body], ivs[::order])
        on_device.seconds(1)
        host = wall_clock(lambda: on_device.seconds(loops), 1)
        return Reading(host.returned / loops, host.cpu_seconds / loops, on_device)

    def output(on_device: Any) -> Buffer:
        out[:body], out[body:size] = memoryview(on_device.result()), tail
        return out[:size]

    return Trial(lambda: None, output, stopwatch)


def _file(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Read, encrypt, write and flush, in chunks. This is for a message that is in memory already.

    A plan's inputs go to `file_bench` instead, which times the same loop and never holds them.
    """

    def stopwatch(call: Callable[[], Any], loops: int) -> Reading:
        with scratch_files() as pair:
            pair.fill([source])
            reading = Streamer(case).time(pair, loops)
            return reading._replace(returned=pair.read_output(0, pair.sizes[1]))

    return Trial(lambda: None, stopwatch=stopwatch)


TIMERS = {
    timer.name: timer
    for timer in (
        Timer("cipher", _cipher, uses_out=True),
        Timer("call", _call),
        Timer("setup", _setup),
        Timer("kernel", _kernel, uses_out=True, gpu_only=True),
        Timer("file", _file),
    )
}
