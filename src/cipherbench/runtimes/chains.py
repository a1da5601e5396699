"""The AES job in memory, as a chain: a buffer is encrypted many times, and each output is the next input."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.cipher import Cipher
from cipherbench.measure.case import CHUNK
from cipherbench.measure.engine.contestant import Contestant, Findings, Row, Workspace
from cipherbench.measure.inputs import random_part
from cipherbench.measure.streaming.scratch_files import require_room_for_files, scratch_files
from cipherbench.measure.system.capacity import require_memory
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.verification import require_equal
from cipherbench.runtimes import aes_job
from cipherbench.runtimes.aes_job import CIPHER, python_case
from cipherbench.runtimes.program import LANGUAGES, OPENSSL_CLI, RUNTIMES, Program, ready

BLOCK = 16
_QUALIFYING_COUNT = 3
_SLOWEST_CALLS_PER_SECOND = 20_000
"""A program that is slower than this is taken to hang."""
_PASSES_ALLOWED = 3
"""A program makes a cold pass and a warm one, and its warm-up may run on for one pass more."""


class Way(StrEnum):
    """How the chain is run. The value is the start of the column `timer`."""

    CALLS = "chain"
    """There is a call for each block. On a GPU, each call is a launch and both transfers."""
    RENEWED = "chain, new cipher each call"
    """There is a call for each block, and a new cipher object for each call."""
    IN_ONE_KERNEL = "chain, in one kernel"
    """One thread of the GPU runs the whole chain."""
    AS_CBC = "chain, as CBC, whole process"
    """The `openssl` command has no loop, but CBC over zeros, with the block as its IV, is the same chain."""
    INDEPENDENT = "independent blocks"
    """This is no chain: the same number of different blocks are encrypted in one call."""
    CHUNKS = "chain of chunks"
    """There is a call for each chunk, of the size that the job on files uses."""


_BACKENDS_FOR = {
    Way.CALLS: (*LANGUAGES, *registry.BUILT_IN),
    Way.RENEWED: LANGUAGES,
    Way.IN_ONE_KERNEL: (registry.GPU,),
    Way.AS_CBC: (OPENSSL_CLI,),
    Way.INDEPENDENT: registry.BUILT_IN,
    Way.CHUNKS: (*LANGUAGES, *registry.BUILT_IN),
}


class _Result(NamedTuple):
    """What one run of a chain gave."""

    output: Buffer
    reported_seconds: list[float]
    """The time of each pass by a language's own clock. It is empty for Python and for `openssl`."""


@dataclass(frozen=True)
class Chain(Contestant):
    """One chain, in a runtime or on one of Python's back ends."""

    backend: str
    count: int
    """The number of blocks, or of chunks."""
    way: Way = Way.CALLS
    aes_instructions: bool = True
    """Whether it may use the processor's AES instructions. Only a runtime can be told not to."""
    warm_up: float = 0
    """The seconds for which a language repeats its chain before the warm pass."""

    looped = False

    def __post_init__(self) -> None:
        if self.backend not in _BACKENDS_FOR[self.way]:
            raise ValueError(
                f"{self.way.value!r} is for {', '.join(_BACKENDS_FOR[self.way])}; got {self.backend}."
            )
        if not self.aes_instructions and self.backend not in RUNTIMES:
            raise ValueError(f"{self.backend} has no switch for AES instructions.")

    @property
    def unit(self) -> int:
        """The bytes in one link of the chain."""
        return CHUNK if self.way == Way.CHUNKS else BLOCK

    @property
    def timers(self) -> tuple[str, ...]:
        """The name of each clock. A language's first pass is cold, while Python's back ends are compiled."""
        name = self.way.value if self.aes_instructions else f"{self.way}, no AES instructions"
        if self.backend not in LANGUAGES:
            return (name,)
        if self.way == Way.CALLS:
            return f"{name}, cold", f"{name}, warmed"
        return (f"{name}, cold",)

    def start(self) -> bytes:
        """Return the first input."""
        size = self.count * BLOCK if self.way == Way.INDEPENDENT else self.unit
        return bytes(random_part(0, size))

    def expected(self) -> bytes:
        """Return the right output, made by the reference implementation."""
        keys = python_case(self.backend).keys
        options: dict[str, Any] = {"backend": aes_job.reference_for(self.backend), "padding": None}
        if self.way == Way.INDEPENDENT:
            return Cipher(CIPHER, keys, **options).encrypt(self.start())
        if self.way == Way.CHUNKS:
            ecb = Cipher(CIPHER, keys, **options)
            chunk = self.start()
            for _ in range(self.count):
                chunk = ecb.encrypt(chunk)
            return chunk
        links = Cipher("aes-128-cbc", keys, **options).encrypt(bytes(self.count * BLOCK), iv=self.start())
        return links if self.way == Way.AS_CBC else links[-BLOCK:]

    def labels(self) -> list[Row]:
        return aes_job.labels(CIPHER, self.backend, self.timers, self.count * self.unit)

    def on_one_thread(self) -> bool:
        return aes_job.runs_on_one_thread(self.backend)

    def require_room(self, size: int) -> None:
        blocks = 1 if self.way == Way.CHUNKS else self.count
        require_memory(8 * BLOCK * blocks, f"A chain of {blocks:,} blocks")
        require_room_for_files(max(BLOCK * blocks, CHUNK))

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        # Every chain tries the plainest way first, so that a runtime which hangs is waited for only once.
        plainest = Way.AS_CBC if self.backend == OPENSSL_CLI else Way.CALLS
        for way in (plainest, self.way):
            short = replace(self, count=_QUALIFYING_COUNT, way=way, warm_up=0)
            program, version = workspace.once(_qualified, short)
        return Trial(
            loop=lambda loops: self._run(program),
            check=functools.partial(self._check, expected=self.expected()),
            facts={"version": version},
        )

    def columns(self, reading: Reading) -> list[Row]:
        reported = reading.returned.reported_seconds
        return [{"seconds": seconds} for seconds in reported] if reported else super().columns(reading)

    def _run(self, program: Program | None) -> Reading:
        """Time one chain. The reading returns a `_Result`."""
        if program:
            return self._run_program(program)
        reading = wall_clock(self._python_call(), 1)
        return reading._replace(returned=_Result(reading.returned, []))

    def _python_call(self) -> Callable[[], Buffer]:
        case = python_case(self.backend, padding=None)
        start = self.start()
        if self.way == Way.IN_ONE_KERNEL:
            from cipherbench.crypto.backends import cuda

            step = Step.of(case.specs[0], case.keys[0], False)
            return functools.partial(cuda.chained, step, start, self.count)

        encrypt = case.new_cipher().prepare().encrypt
        calls = 1 if self.way == Way.INDEPENDENT else self.count
        buffers = bytearray(start), bytearray(start)

        def chain() -> Buffer:
            block, following = buffers
            for _ in range(calls):
                encrypt(block, out=following)
                block, following = following, block
            return block

        return chain

    def _run_program(self, program: Program) -> Reading:
        key = python_case(self.backend).keys[0].hex()
        size = self.count * self.unit
        warm_up = self.warm_up if len(self.timers) > 1 else 0
        if self.way == Way.AS_CBC:
            source = bytes(size)
            arguments = ["enc", "-aes-128-cbc", "-nopad", "-K", key, "-iv", self.start().hex()]
        else:
            source = self.start()
            milliseconds = round(1000 * warm_up)
            cipher_object = "renew" if self.way == Way.RENEWED else "keep"
            arguments = ["chain", key, str(self.unit), str(self.count), str(milliseconds), cipher_object]
        slowest_pass = size / aes_job.SLOWEST_BYTES_PER_SECOND + self.count / _SLOWEST_CALLS_PER_SECOND

        with scratch_files() as files:
            files.fill([source])
            files.rewind()
            process = program.run(
                arguments, files.source, files.target, allowance=warm_up + _PASSES_ALLOWED * slowest_pass
            )
            # One byte more than the longest right output is enough to show that an output is too long.
            output = files.read_output(0, 2 * len(source) + 1)
        if self.way == Way.AS_CBC:
            return process._replace(returned=_Result(output, []))
        cold_and_warm = aes_job.reported_seconds(program.name, process.returned, 2)
        return process._replace(returned=_Result(output, cold_and_warm[: len(self.timers)]))

    def _check(self, reading: Reading, expected: bytes) -> None:
        if self.backend in LANGUAGES:
            expected += expected  # A language writes the end of its cold pass, and then that of its warm one.
        problem = f"{self.backend} disagrees with {aes_job.reference_for(self.backend)} in the {self.way}"
        with aes_job.wrong_runtime_drops_out(self.backend):
            require_equal(reading.returned.output, expected, problem)


def _qualified(short: Chain) -> tuple[Program | None, str]:
    """Run and check a short chain, so that a fault shows at once and all code is loaded.

    Return the runtime's program, or None for Python, and the version of the runtime or the back end.
    """
    program = ready(short.backend, short.aes_instructions) if short.backend in RUNTIMES else None
    version = program.version if program else aes_job.qualify_backend(short.backend)
    short._check(short._run(program), short.expected())
    return program, version
