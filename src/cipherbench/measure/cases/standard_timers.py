"""The timers that are built in. `docs/method.md` has a table of what each one times."""

from collections.abc import Callable, Sequence
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.cipher import Cipher
from cipherbench.measure.case import Case, Message, Timer
from cipherbench.measure.cases import native_timers, python_timer
from cipherbench.measure.cases.passes import Results
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.trial import Trial


def _call(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Time what a user's one-liner costs: the key schedule, the allocation of the result, and the cipher."""
    if case.messages > 1:
        method, (data, keywords) = case.method(case.operation), case.arguments(source)
        return Trial(lambda: method(case.new_cipher(), data, **keywords))
    return Trial(_one_liner(case, source, case.ivs))


def _call_on_each(case: Case, messages: Sequence[Message]) -> Trial:
    """Time that one-liner on each message of a mix.

    Each result is freed at once, as with a single length. To verify an earlier one, its call is made again.
    """
    *earlier_calls, last_call = [_one_liner(case, message.source, message.ivs) for message in messages]

    def one_pass() -> Buffer:
        for call in earlier_calls:
            call()
        return last_call()

    def results(last: Buffer) -> Any:
        getters = [*earlier_calls, lambda: last]
        return Results(lambda position: getters[position]())

    return Trial(one_pass, output=results)


def _one_liner(case: Case, source: memoryview, ivs: list[bytes | None]) -> Callable[[], Buffer]:
    method = case.method(case.operation)
    calls: list[tuple[str, Any, Any, Any]] = [(case.cipher, case.keys, ivs, case.aad)]
    if registry.load(case.backend).TRAITS.library:
        # A library has no cascades. Its user nests a call for each stage, and each allocates its result.
        stages = zip(case.specs, case.keys, ivs, strict=True)
        calls = [(spec.name, key, iv, case.aad if spec.mode.tag_size else None) for spec, key, iv in stages]
    if case.operation == "decrypt":
        calls.reverse()

    def call() -> Buffer:
        message = source
        for name, key, iv, aad in calls:
            cipher = Cipher(name, key, backend=case.backend, threads=case.threads, padding=case.padding)
            message = method(cipher, message, iv=iv, aad=aad)
        return message

    return call


def _setup(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Time the key schedule alone. To verify it, the cipher that it made is run over the input, untimed."""
    return Trial(
        lambda: case.new_cipher().prepare(case.operation),
        output=lambda cipher: getattr(cipher, case.operation)(source, iv=case.ivs),
    )


def _kernel(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Time the GPU's kernel with CUDA events, on data that is already on the GPU.

    Padding is the host's work, so only the body of the message goes to the GPU. The few bytes after it come
    from an ordinary call, outside the timer. A tag is the GPU's work, and all of its kernels are timed.
    """
    import numpy as np

    from cipherbench.crypto.backends import cuda

    result = getattr(case.new_cipher(), case.operation)(source, iv=case.ivs, aad=case.aad, out=out)
    size = body = len(result)
    if any(spec.mode.whole_blocks for spec in case.specs):
        body = min(len(source), size)
        body -= body % max(spec.algorithm.block_size for spec in case.specs)
    tail = bytes(result[body:])

    decrypt = case.operation == "decrypt"
    steps = [Step.of(spec, key, decrypt) for spec, key in zip(case.specs, case.keys, strict=True)]
    ivs = [iv or b"" for iv in case.ivs]
    if decrypt:
        steps.reverse()
        ivs.reverse()

    def put_on_gpu() -> Any:
        if not steps[0].spec.mode.tag_size:
            return cuda.resident(steps, source[:body], ivs)
        return cuda.resident_rows(
            steps[0], np.frombuffer(source, np.uint8)[np.newaxis], ivs, [case.aad or b""]
        )

    def loop(loops: int) -> Reading:
        # Each sample uploads its own copy, untimed, so that the GPU need not hold every case's data at once.
        on_gpu = put_on_gpu()
        on_gpu.seconds(1)  # This warms the kernel up.
        on_host = wall_clock(lambda: on_gpu.seconds(loops), 1)
        gpu_seconds = on_host.returned
        return Reading(gpu_seconds / loops, on_host.cpu_seconds / loops, on_gpu)

    def output(on_gpu: Any) -> Buffer:
        out[:body] = memoryview(on_gpu.result())
        out[body:size] = tail
        return out[:size]

    return Trial(loop=loop, output=output)


def _warm_up_for_files(case: Case, source: memoryview, out: memoryview) -> Trial:
    return Trial(case.bound(case.operation, source, out))


TIMERS = {
    timer.name: timer
    for timer in (
        Timer(
            "native", native_timers.bind, uses_out=True, bind_series=native_timers.bind_series, native=True
        ),
        Timer("cipher", python_timer.bind, uses_out=True, batches=True, bind_series=python_timer.bind_series),
        Timer("call", _call, batches=True, bind_series=_call_on_each),
        Timer("native-setup", native_timers.bind_setup, uses_out=True, native=True),
        Timer("setup", _setup),
        Timer("kernel", _kernel, uses_out=True, gpu_only=True),
        Timer("file", _warm_up_for_files, on_files=True),  # `file_case.OnFile` has the loop that is timed.
    )
}
