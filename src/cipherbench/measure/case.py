"""A case: one cipher, on one back end, in one direction, inside one timer. And the standard timers.

This module imports no NumPy, since a case's memory is read in a process that holds little else.
"""

import functools
import hashlib
import inspect
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.protocol import Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.errors import VerificationError
from cipherbench.measure.memory import growth_during
from cipherbench.measure.own import installed
from cipherbench.measure.own.implementation import Implementation
from cipherbench.measure.timing import Reading, Stopwatch, wall_clock
from cipherbench.measure.worker import resident_pages
from cipherbench.sizes import KiB, MiB

WARM_UP_SIZE = 4 * KiB
CHUNK = MiB
"""What the `file` timer reads at a time, for each thread."""


@dataclass(frozen=True)
class Trial:
    """A case that is ready to be timed."""

    call: Callable[[], Any]
    """Exactly what is timed."""
    output: Callable[[Any], Buffer] = lambda returned: returned
    """Outside the timer, turns what `call` returned into the bytes to verify."""
    stopwatch: Stopwatch = wall_clock
    is_right: Callable[[Any], bool] | None = None
    """Its own check of what `call` returned, where that is not the case's one ciphertext or plaintext."""

    @classmethod
    def prepared_each_time(cls, prepare: Callable[[], Callable[[], Any]], **checks: Any) -> "Trial":
        """For a call that needs its own copy of the input: made before each sample, so that none is kept."""
        return cls(lambda: None, stopwatch=lambda _, loops: wall_clock(prepare(), loops), **checks)

    def checksum(self, returned: Any, subject: object) -> int:
        """The same for every right result."""
        if self.is_right is None:
            return zlib.crc32(self.output(returned))
        if not self.is_right(returned):
            raise VerificationError(f"{subject} gave a result that fails its timer's own check.")
        return 0


@dataclass(frozen=True)
class Timer:
    """What is inside the timer. A notebook makes its own where a paper's boundaries are unusual."""

    name: str
    bind: Callable[["Case", memoryview, memoryview], Trial]
    """Given the case, its input and a buffer for its result, does all that is not to be timed."""
    uses_out: bool = False
    """Whether `bind` needs that buffer. If not, a memory reading does not allocate it."""
    gpu_only: bool = False
    copies: int = 0
    """How many buffers of the message's size it allocates at once, if more than the results."""
    on_files: bool = False
    batches: bool = False
    """Whether it takes a case of many messages."""


@dataclass(frozen=True)
class Case:
    cipher: str
    backend: str
    threads: int
    operation: str
    timer: Timer
    padding: str | None = "pkcs7"
    messages: int = 1
    """In each call. Its input and its result are then so many equal messages, one after another."""

    def __str__(self) -> str:
        threads = f" with {self.threads} threads" if self.threads > 1 else ""
        work = self.operation + (f" {self.messages:,} messages" if self.messages > 1 else "")
        return f"{self.cipher} on {self.backend}{threads} ({work}, timer {self.timer.name!r})"

    def __getstate__(self) -> tuple[dict[str, Any], list[Implementation]]:
        """A reader's functions go wherever their case does."""
        needed = installed.needed_for(self.specs, self.backend)
        for each in needed:
            each.pickled()  # For an error that names the cause.
        return vars(self), needed

    def __setstate__(self, state: tuple[dict[str, Any], list[Implementation]]) -> None:
        vars(self).update(state[0])
        for each in state[1]:
            installed.install(each)

    def code(self) -> str:
        """Stands for what it runs besides the package, so that a journal never mixes two versions."""
        own = installed.needed_for(self.specs, self.backend)
        return source_code(self.timer.bind) + "".join(each.version() for each in own)

    @property
    def specs(self) -> tuple[Spec, ...]:
        return catalog.parse(self.cipher)

    @functools.cached_property
    def keys(self) -> list[bytes]:
        """A fixed key for each stage, the same on every back end."""
        return [_fixed(f"key {stage}", spec.algorithm.key_size) for stage, spec in enumerate(self.specs)]

    @functools.cached_property
    def ivs(self) -> list[bytes | None]:
        """Each starts with a word of zeros, which for ChaCha20 is the counter."""
        return [
            (bytes(4) + _fixed(f"iv {i}", spec.iv_size))[: spec.iv_size] or None
            for i, spec in enumerate(self.specs)
        ]

    @property
    def single(self) -> "Case":
        return replace(self, messages=1) if self.messages > 1 else self

    def iv_rows(self) -> list[Any]:
        """For each stage, an array with an IV for each message, or None."""
        import numpy as np

        def rows(stage: int, spec: Spec) -> Any:
            drawn = bytearray(_fixed(f"ivs {stage}", self.messages * spec.iv_size))
            ivs = np.frombuffer(drawn, np.uint8).reshape(self.messages, -1)
            ivs[:, : spec.mode.counter_size] = 0
            return ivs

        return [rows(stage, spec) if spec.iv_size else None for stage, spec in enumerate(self.specs)]

    def arguments(self, source: Buffer) -> tuple[Any, dict[str, Any]]:
        """The data and the IVs, as `method` takes them."""
        if self.messages == 1:
            return source, {"iv": self.ivs}
        import numpy as np

        stages = self.iv_rows()
        ivs = stages[0] if len(stages) == 1 else [ivs_at(stages, at) for at in range(self.messages)]
        return np.frombuffer(source, np.uint8).reshape(self.messages, -1), {"ivs": ivs}

    def method(self, operation: str) -> Callable[..., Buffer]:
        return getattr(Cipher, operation + "_many" * (self.messages > 1))

    def bound(self, operation: str, source: Buffer, out: Buffer | None = None) -> Callable[[], Buffer]:
        """One call under a key that is kept."""
        data, ivs = self.arguments(source)
        return functools.partial(self.method(operation), self.new_cipher(), data, **ivs, out=out)

    @property
    def rekeys(self) -> bool:
        """Whether its library can give a kept key no new IV, and runs the key schedule for each message."""
        backend = registry.load(self.backend)
        return backend.TRAITS.library and not all(map(backend.keeps_key, self.specs))

    def new_cipher(self) -> Cipher:
        return Cipher(
            self.cipher, self.keys, backend=self.backend, threads=self.threads, padding=self.padding
        )

    def warm_up(self, size: int = WARM_UP_SIZE) -> None:
        """Run on a short message, so that libraries load, kernels compile and a GPU's context exists."""
        size -= size % layout_of(self.cipher, False).alignment
        short = replace(self, messages=min(self.messages, 2))
        source = memoryview(bytes(short.messages * size))
        out = memoryview(bytearray(short.ciphertext_size(len(source))))
        if self.operation == "decrypt":
            source = memoryview(bytes(short.bound("encrypt", source)()))
        trial = self.timer.bind(short, source, out)
        trial.stopwatch(trial.call, 1)

    def ready_on(self, source: memoryview) -> Trial:
        """In a fresh process: warmed up, and with no buffer that its timer does not need."""
        self.warm_up()
        out = resident_pages(self.ciphertext_size(len(source)) if self.timer.uses_out else 0)
        return self.timer.bind(self, source, out)

    def read_peak(self, source: memoryview) -> dict[str, Any]:
        """In a fresh process: `baseline_bytes` and `peak_bytes` for one call, and its result's `checksum`."""
        trial = self.ready_on(source)
        reading, returned = growth_during(lambda: trial.stopwatch(trial.call, 1).returned)
        return reading | {"checksum": trial.checksum(returned, self)}

    def ciphertext_size(self, size: int) -> int:
        layout = layout_of(self.cipher, self.padding is not None)
        return self.messages * layout.encrypted_size(size // self.messages)


def ivs_at(iv_rows: list[Any], at: int) -> list[bytes | None]:
    """One message's IV for each stage."""
    return [None if rows is None else rows[at].tobytes() for rows in iv_rows]


def source_code(function: Callable[..., Any]) -> str:
    """A notebook's timer is code too. One typed at a bare prompt has no source, and never resumes."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return repr(function)


def _fixed(purpose: str, size: int) -> bytes:
    return hashlib.shake_128(purpose.encode()).digest(size)


def _cipher(case: Case, source: memoryview, out: memoryview) -> Trial:
    """One message under a ready key, into a ready buffer. On a GPU, both transfers too."""
    return Trial(case.bound(case.operation, source, out))


def _call(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Also the key schedule and the allocation of the result: what a user's one-liner costs."""
    run = case.method(case.operation)
    if case.messages > 1:
        data, ivs = case.arguments(source)
        return Trial(lambda: run(case.new_cipher(), data, **ivs))
    calls: list[tuple[str, Any, Any]] = [(case.cipher, case.keys, case.ivs)]
    if registry.load(case.backend).TRAITS.library:
        # A library has no cascades. Its user nests a call for each stage, and each allocates its result.
        calls = [(spec.name, key, iv) for spec, key, iv in zip(case.specs, case.keys, case.ivs, strict=True)]
    if case.operation == "decrypt":
        calls.reverse()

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
    from cipherbench.crypto.backends import cuda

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


TIMERS = {
    timer.name: timer
    for timer in (
        Timer("cipher", _cipher, uses_out=True, batches=True),
        Timer("call", _call, batches=True),
        Timer("setup", _setup),
        Timer("kernel", _kernel, uses_out=True, gpu_only=True),
        Timer("file", _cipher, on_files=True),  # `files.py` times it. This only warms its cipher up.
    )
}
