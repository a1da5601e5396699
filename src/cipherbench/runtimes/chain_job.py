"""The same AES job in memory: a buffer is encrypted again and again, each output becoming the next input."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from cipherbench import adapters
from cipherbench.adapters.protocol import Step
from cipherbench.buffers import Buffer
from cipherbench.cipher import Cipher
from cipherbench.measure.files import CHUNK, require_room, scratch_files
from cipherbench.measure.inputs import random_part
from cipherbench.measure.job import Row
from cipherbench.measure.journal import Journal
from cipherbench.measure.resources import require_memory
from cipherbench.measure.sampling import wall_clock
from cipherbench.measure.verification import referees, require_equal
from cipherbench.progress import progress_bar
from cipherbench.runtimes.contest import (
    CIPHER,
    Entry,
    Readings,
    admit,
    python_case,
    qualify_backend,
    reported_seconds,
    take_turns,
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
    Way.CALLS: (*LANGUAGES, *adapters.NAMES),
    Way.RENEWED: LANGUAGES,
    Way.IN_ONE_KERNEL: (adapters.GPU,),
    Way.AS_CBC: (OPENSSL_CLI,),
    Way.INDEPENDENT: adapters.NAMES,
    Way.CHUNKS: (*LANGUAGES, *adapters.NAMES),
}


@dataclass(frozen=True)
class ChainEntrant:
    backend: str
    count: int
    """Of blocks, or of chunks."""
    way: Way = Way.CALLS
    aes_instructions: bool = True
    """Only a runtime can be told to do without."""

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


@dataclass(frozen=True)
class ChainJob:
    """A `Job`: the entrants take turns. A language repeats its chain for `warm_up` seconds to warm it."""

    entrants: Sequence[ChainEntrant]
    repeats: int
    warm_up: float

    def check_resources(self) -> None:
        blocks = max((each.count for each in self.entrants if each.way != Way.CHUNKS), default=1)
        require_memory(8 * BLOCK * blocks, f"A chain of {blocks:,} blocks")
        require_room(max(BLOCK * blocks, CHUNK))

    def run(self, journal: Journal, progress: bool) -> None:
        program = functools.cache(ready)
        expected = functools.cache(ChainEntrant.expected)

        def turn(entrant: ChainEntrant, warm_up: float) -> Readings:
            if entrant.backend in RUNTIMES:
                built = program(entrant.backend, entrant.aes_instructions)
                return verified_program_turn(entrant, built, warm_up, expected(entrant))
            return verified_python_turn(entrant, expected(entrant))

        def qualified(entrant: ChainEntrant) -> str:
            if entrant.backend in RUNTIMES:
                version = program(entrant.backend, entrant.aes_instructions).version
            else:
                version = qualify_backend(entrant.backend)
            turn(replace(entrant, count=_QUALIFYING_COUNT), 0)
            return version

        turns = {entry: functools.partial(turn, entry.entrant, self.warm_up) for entry in self._entries()}
        with progress_bar(len(turns) * self.repeats, progress) as bar:
            bar.set_description_str("In memory", refresh=False)
            admit(list(turns), journal, qualified)
            take_turns(turns, journal, bar.update)

    def samples(self, journal: Journal) -> list[Row]:
        return [row for entry in self._entries() for row in entry.samples(journal)]

    def unfinished(self, journal: Journal) -> list[Row]:
        return [row for entry in self._entries() for row in entry.unfinished(journal)]

    def _entries(self) -> list[Entry[ChainEntrant]]:
        place = f"warmed for {self.warm_up}"
        return [Entry(each, each.count * each.unit, self.repeats, place=place) for each in self.entrants]


def verified_python_turn(entrant: ChainEntrant, expected: bytes) -> Readings:
    reading = wall_clock(_python_call(entrant), 1)
    require_equal(reading.returned, expected, _problem(entrant))
    return {entrant.timers[0]: {"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds}}


def _python_call(entrant: ChainEntrant) -> Callable[[], Buffer]:
    case, start = python_case(entrant.backend, padding=None), entrant.start()
    if entrant.way == Way.IN_ONE_KERNEL:
        from cipherbench.adapters import cuda

        step = Step.of(case.specs[0], case.keys[0], False)
        return functools.partial(cuda.chained, step, start, entrant.count)

    encrypt = case.new_cipher().prepare().encrypt
    buffers = bytearray(start), bytearray(start)

    def chain() -> Buffer:
        block, following = buffers
        for _ in range(1 if entrant.way == Way.INDEPENDENT else entrant.count):
            encrypt(block, out=following)
            block, following = following, block
        return block

    return chain


def verified_program_turn(
    entrant: ChainEntrant, program: Program, warm_up: float, expected: bytes
) -> Readings:
    key, size = python_case(entrant.backend).keys[0].hex(), entrant.count * entrant.unit
    warm_up = warm_up if len(entrant.timers) > 1 else 0
    allowance = warm_up + 3 * (size / _SLOWEST_BYTES_PER_SECOND + entrant.count / _SLOWEST_CALLS_PER_SECOND)
    if entrant.way == Way.AS_CBC:
        source = bytes(size)
        arguments = ["enc", "-aes-128-cbc", "-nopad", "-K", key, "-iv", entrant.start().hex()]
    else:
        source, expected = entrant.start(), expected * 2  # It writes the end of the cold pass and the warmed.
        arguments = ["chain", key, *map(str, (entrant.unit, entrant.count, round(1000 * warm_up)))]
        arguments.append("renew" if entrant.way == Way.RENEWED else "keep")

    with scratch_files() as pair:
        pair.fill([source])
        pair.rewind()
        ran = program.run(arguments, pair.source, pair.target, allowance)
        require_equal(pair.read_output(0, len(expected) + 1), expected, _problem(entrant))
    if entrant.way == Way.AS_CBC:
        return {entrant.timers[0]: {"seconds": ran.seconds, "cpu_seconds": ran.cpu_seconds}}
    passes = reported_seconds(program.name, ran.returned, 2)
    return {timer: {"seconds": seconds} for timer, seconds in zip(entrant.timers, passes, strict=False)}


def _problem(entrant: ChainEntrant) -> str:
    return (
        f"{entrant.backend} disagrees with {referees(python_case(entrant.backend))[0]} in the {entrant.way}"
    )
