"""A contestant: anything that the engine can time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

from cipherbench.measure.inputs import Input
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading

Row = dict[str, Any]
Proof = dict[str, Any]
"""What the first process found out about a contestant, for the later ones: anything that JSON holds."""
Made = TypeVar("Made")
NO_GPU = "the machine had no usable CUDA GPU"
"""Why a contestant that needs a GPU dropped out."""


class DroppedOut(RuntimeError):
    """A contestant's own failure, which costs no other result. It is published, so it holds no path."""


class Ready(NamedTuple):
    """A contestant that has prepared itself in this process."""

    time: Callable[[int], Reading]
    """Makes so many timed calls."""
    check: Callable[[Reading], None]
    """Outside the timer, raises `VerificationError` unless what they gave is right."""
    facts: Mapping[str, Any] = {}
    """Further columns that hold for all of its rows, such as a `version`. They are the first process's."""


class Bench(ExitStack):
    """What the contestants that take turns have in common, such as buffers and files. It closes them."""

    def __init__(self, contestants: Sequence["Contestant"], remembered: dict[Hashable, Any]) -> None:
        super().__init__()
        self.contestants, self._remembered = contestants, remembered
        self._shared: dict[Hashable, Any] = {}
        self.callback(self._shared.clear)

    def shared(self, make: Callable[..., Made], *arguments: Hashable) -> Made:
        """`make(bench, *arguments)`, which is made once for this bench."""
        if (key := (make, *arguments)) not in self._shared:
            self._shared[key] = make(self, *arguments)
        return self._shared[key]

    def once(self, function: Callable[..., Made], *arguments: Hashable) -> Made:
        """Called once in this process. A failure is remembered too: one wait for a hang is enough."""
        if (key := (function, *arguments)) not in self._remembered:
            try:
                self._remembered[key] = function(*arguments)
            except DroppedOut as failure:
                self._remembered[key] = failure
        if isinstance(outcome := self._remembered[key], DroppedOut):
            raise outcome
        return outcome


class Contestant(ABC):
    """It is pickled and sent to the measuring process, so it holds settings and recipes, never bulk data."""

    source: Input | None = None
    """Its input, if that takes room. Inputs take turns as far as there is room for them."""
    looped = True
    """Whether a call is warmed up, and looped if it is short. A whole program's run is neither."""
    first_call_counts = False
    """Whether the call that verifies it is its first sample too, being long and in need of no warm-up."""
    sample_seconds = SAMPLE_SECONDS
    reads_memory = False
    may_crash = False
    """Whether it runs a reader's machine code. If the process ends while it is at work, it alone is lost."""
    on_gpu = False
    """Whether its calls use the GPU, which may serve only one process at a time."""

    @abstractmethod
    def labels(self) -> list[Row]:
        """The `CASE_COLUMNS` of each row that one sample gives: one, unless it has several clocks."""

    @abstractmethod
    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        """Do all that is not to be timed.

        In the first process `proof` is empty. The first result must then be verified in full, and what makes
        the later checks cheap, such as its `checksum`, noted there.
        """

    def columns(self, reading: Reading) -> list[Row]:
        """The measured columns of each of its rows."""
        return [{"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds}]

    def read_memory(self, bench: Bench, proof: Proof) -> Row:
        """If it `reads_memory`: the columns of one call in a fresh process."""
        raise NotImplementedError

    def memory_readings_at_once(self) -> int:
        """How many calls of `read_memory`, its own and those of others like it, may run side by side."""
        return 1

    def look(self, size: int) -> None:  # noqa: B027, since many need nothing.
        """Raise an error, quickly, if the machine lacks room for it beside inputs of `size` bytes in all."""

    def identity(self) -> object:
        """All that its samples depend on besides the machine and the package, so no journal mixes two."""
        return repr(self)

    def verification_order(self) -> str:
        """Those that share an expected result are verified one after another, so that it is made once."""
        return ""

    def on_one_thread(self) -> bool:
        return True
