"""The same AES job in memory: a buffer is encrypted again and again, each output becoming the next input."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.protocol import Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.cipher import Cipher
from cipherbench.measure.case import CHUNK
from cipherbench.measure.contestant import Bench, Contestant, Proof, Ready, Row
from cipherbench.measure.inputs import random_part
from cipherbench.measure.memory import require_memory
from cipherbench.measure.streaming import require_room, scratch_files
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.verification import referees, require_equal
from cipherbench.runtimes.entering import (
    CIPHER,
    blaming,
    labels,
    python_case,
    qualify_backend,
    reported_seconds,
)
from cipherbench.runtimes.program import LANGUAGES, OPENSSL_CLI, RUNTIMES, Program, ready
from cipherbench.sizes import MiB

BLOCK = 16
_QUALIFYING_COUNT = 3
_SLOWEST_BYTES_PER_SECOND, _SLOWEST_CALLS_PER_SECOND = 2 * MiB, 20_000
"""A program that is slower than this is taken to hang."""


class Way(StrEnum):
    CALLS = "chain"
    """A call for each block. On a GPU, that is a launch and both transfers."""
    RENEWED = "chain, new cipher each call"
    IN_ONE_KERNEL = "chain, in one kernel"
    AS_CBC = "chain, as CBC, whole process"
    """The `openssl` command has no loop, but CBC over zeros, with the block as its IV, is the same chain."""
    INDEPENDENT = "independent blocks"
    """No chain: as many different blocks, in one call."""
    CHUNKS = "chain of chunks"
    """A call for each chunk of a file's size, and no file."""


_WHO_CAN = {
    Way.CALLS: (*LANGUAGES, *registry.BUILT_IN),
    Way.RENEWED: LANGUAGES,
    Way.IN_ONE_KERNEL: (registry.GPU,),
    Way.AS_CBC: (OPENSSL_CLI,),
    Way.INDEPENDENT: registry.BUILT_IN,
    Way.CHUNKS: (*LANGUAGES, *registry.BUILT_IN),
}


@dataclass(frozen=True)
class Chain(Contestant):
    backend: str
    count: int
    """Of blocks, or of chunks."""
    way: Way = Way.CALLS
    aes_instructions: bool = True
    """Only a runtime can be told to do without."""
    warm_up: float = 0
    """The seconds for which a language repeats its chain before the warmed pass."""

    looped = False

    def __post_init__(self) -> None:
        if self.backend not in _WHO_CAN[self.way]:
            raise ValueError(
                f"{self.way.value!r} is for {', '.join(_WHO_CAN[self.way])}; got {self.backend}."
            )
        if not self.aes_instructions and self.backend not in RUNTIMES:
            raise ValueError(f"{self.backend} has no switch for AES instructions.")

    @property
    def unit(self) -> int:
        return CHUNK if self.way == Way.CHUNKS else BLOCK

    @property
    def timers(self) -> tuple[str, ...]:
        """A language's first pass is cold. Python's back ends are compiled before they are timed."""
        name = self.way + ("" if self.aes_instructions else ", no AES instructions")
        if self.backend not in LANGUAGES:
            return (name,)
        return (f"{name}, cold", f"{name}, warmed")[: 2 if self.way == Way.CALLS else 1]

    def start(self) -> bytes:
        return bytes(random_part(0, self.count * BLOCK if self.way == Way.INDEPENDENT else self.unit))

    def expected(self) -> bytes:
        """The last output, by another library than the entrant's."""
        case, buffer = python_case(self.backend), self.start()
        options: dict[str, Any] = {"backend": referees(case)[0], "padding": None}
        if self.way in (Way.INDEPENDENT, Way.CHUNKS):
            ecb = Cipher(CIPHER, case.keys, **options)
            for _ in range(self.count if self.way == Way.CHUNKS else 1):
                buffer = ecb.encrypt(buffer)
            return buffer
        links = Cipher("aes-128-cbc", case.keys, **options).encrypt(bytes(self.count * BLOCK), iv=buffer)
        return links if self.way == Way.AS_CBC else links[-BLOCK:]

    def labels(self) -> list[Row]:
        return labels(CIPHER, self.backend, self.timers, self.count * self.unit)

    def look(self, size: int) -> None:
        blocks = 1 if self.way == Way.CHUNKS else self.count
        require_memory(8 * BLOCK * blocks, f"A chain of {blocks:,} blocks")
        require_room(max(BLOCK * blocks, CHUNK))

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        plainest = Way.AS_CBC if self.backend == OPENSSL_CLI else Way.CALLS
        for way in (plainest, self.way):  # So a runtime that hangs is waited for once, and not for each way.
            short = replace(self, count=_QUALIFYING_COUNT, way=way, warm_up=0)
            program, version = bench.once(_qualified, short)
        check = functools.partial(self._check, expected=self.expected())
        return Ready(lambda loops: self._run(program), check, {"version": version})

    def columns(self, reading: Reading) -> list[Row]:
        _, passes = reading.returned
        return [{"seconds": seconds} for seconds in passes] or super().columns(reading)

    def _run(self, program: Program | None) -> Reading:
        """It `returned` the output, and the time of each pass by a language's own clock."""
        if program:
            return self._run_program(program)
        reading = wall_clock(self._python_call(), 1)
        return reading._replace(returned=(reading.returned, []))

    def _python_call(self) -> Callable[[], Buffer]:
        case, start = python_case(self.backend, padding=None), self.start()
        if self.way == Way.IN_ONE_KERNEL:
            from cipherbench.crypto.backends import cuda

            step = Step.of(case.specs[0], case.keys[0], False)
            return functools.partial(cuda.chained, step, start, self.count)

        encrypt, calls = case.new_cipher().prepare().encrypt, 1 if self.way == Way.INDEPENDENT else self.count
        buffers = bytearray(start), bytearray(start)

        def chain() -> Buffer:
            block, following = buffers
            for _ in range(calls):
                encrypt(block, out=following)
                block, following = following, block
            return block

        return chain

    def _run_program(self, program: Program) -> Reading:
        key, size = python_case(self.backend).keys[0].hex(), self.count * self.unit
        warm_up = self.warm_up if len(self.timers) > 1 else 0
        allowance = warm_up + 3 * (size / _SLOWEST_BYTES_PER_SECOND + self.count / _SLOWEST_CALLS_PER_SECOND)
        if self.way == Way.AS_CBC:
            source = bytes(size)
            arguments = ["enc", "-aes-128-cbc", "-nopad", "-K", key, "-iv", self.start().hex()]
        else:
            source = self.start()
            arguments = ["chain", key, *map(str, (self.unit, self.count, round(1000 * warm_up)))]
            arguments.append("renew" if self.way == Way.RENEWED else "keep")

        with scratch_files() as pair:
            pair.fill([source])
            pair.rewind()
            ran = program.run(arguments, pair.source, pair.target, allowance)
            output = pair.read_output(0, 2 * len(source) + 1)
        passes = [] if self.way == Way.AS_CBC else reported_seconds(program.name, ran.returned, 2)
        return ran._replace(returned=(output, passes[: len(self.timers)]))

    def _check(self, reading: Reading, expected: bytes) -> None:
        """A language writes the end of its cold pass, and then that of the warmed one."""
        problem = f"{self.backend} disagrees with {referees(python_case(self.backend))[0]} in the {self.way}"
        with blaming(self.backend):
            require_equal(reading.returned[0], expected * (2 if self.backend in LANGUAGES else 1), problem)


def _qualified(short: Chain) -> tuple[Program | None, str]:
    """Its program and version, after a short chain: a fault shows at once, and all code is loaded."""
    program = ready(short.backend, short.aes_instructions) if short.backend in RUNTIMES else None
    version = program.version if program else qualify_backend(short.backend)
    short._check(short._run(program), short.expected())
    return program, version
