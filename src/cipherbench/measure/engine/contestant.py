"""`Contestant`: an entry in a benchmark, which can make a `Trial` of itself in any process."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from cipherbench.measure.inputs import Input
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading
from cipherbench.measure.trial import Trial

Row = dict[str, Any]
"""Some or all of the columns of one row of a table, by name."""
Made = TypeVar("Made")
NO_GPU = "the machine had no usable CUDA GPU"
"""The reason that is shown for `Cause.NO_GPU`."""


class Cause(StrEnum):
    """Why a contestant lacks samples. Code tests the cause. The reason beside it is a sentence for people."""

    FAILED = "failed"
    NO_GPU = "no gpu"
    OUT_OF_TIME = "out of time"
    MACHINE_LOST = "machine lost"
    POSTPONED = "postponed"


class DroppedOut(RuntimeError):
    """A contestant cannot go on, but the others can. The message is published, so it must hold no path."""

    def __init__(self, reason: str, cause: Cause = Cause.FAILED) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass
class Findings:
    """What the first process found out about a contestant. Later processes start from it."""

    checksum: int | None = None
    """The checksum of the result that was verified in full. The contestant sets it, if it needs one."""
    loops: int = 0
    """The number of calls in a sample. It is 0 until the contestant has been verified and calibrated."""
    seconds: float = math.inf
    """The time of one call."""
    facts: Row = field(default_factory=dict)
    """The `facts` of its first trial."""

    @property
    def calibrated(self) -> bool:
        return self.loops > 0


class Workspace(ExitStack):
    """The buffers and files that a group of contestants share while they take turns. It closes them."""

    def __init__(self, contestants: Sequence["Contestant"], results_of_once: dict[Hashable, Any]) -> None:
        super().__init__()
        self.contestants = contestants
        self._results_of_once = results_of_once
        self._shared: dict[Hashable, Any] = {}
        self.callback(self._shared.clear)

    def shared(self, make: Callable[..., Made], *arguments: Hashable) -> Made:
        """Return `make(workspace, *arguments)`, which is made only once for this group."""
        key = (make, *arguments)
        if key not in self._shared:
            self._shared[key] = make(self, *arguments)
        return self._shared[key]

    def once(self, function: Callable[..., Made], *arguments: Hashable) -> Made:
        """Return `function(*arguments)`, which is called only once in this process.

        If it raises `DroppedOut`, that is remembered too, so a program that hangs is waited for only once.
        """
        key = (function, *arguments)
        if key not in self._results_of_once:
            try:
                self._results_of_once[key] = function(*arguments)
            except DroppedOut as failure:
                self._results_of_once[key] = failure
        result = self._results_of_once[key]
        if isinstance(result, DroppedOut):
            raise result
        return result


class Contestant(ABC):
    """An entry in a benchmark. A subclass must write `labels` and `prepare`, and the rest is optional.

    It is pickled and sent to each worker process, so it holds settings and never bulk data.
    """

    source: Input | None = None
    """Its input, if that takes room. Contestants take turns only as far as their inputs fit together."""
    looped = True
    """Whether a call is warmed up, and looped if it is short. The run of a whole program is neither."""
    first_call_counts = False
    """Whether the call that verifies it is also its first sample. That suits a very long call."""
    sample_seconds = SAMPLE_SECONDS
    """How long a looped sample should last."""
    calls_in_a_loop = 1
    """How many calls its trial makes each time that it is asked for one, such as a call for each key."""
    reads_memory = False
    """Whether its peak memory is wanted. If so, it must write `read_memory`."""
    may_crash = False
    """Whether it runs a user's machine code. If the process dies during its call, only it drops out."""
    on_gpu = False
    """Whether its calls use the GPU, which may serve only one process at a time."""

    @abstractmethod
    def labels(self) -> list[Row]:
        """Return the `CASE_COLUMNS` of each row that one sample gives. There is a row for each clock."""

    @abstractmethod
    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        """Do all that must not be timed, and return a trial that can check its own result.

        The first result must be verified in full. To make later checks cheap, the trial can then keep that
        result's checksum in `findings`, where every later process will find it.
        """

    def columns(self, reading: Reading) -> list[Row]:
        """Return the measured columns of each row, in the order of `labels`."""
        return [{"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds, **reading.counters}]

    def on_one_thread(self) -> bool:
        """Say whether the calling thread does all the work, with no other thread, process or GPU.

        The time that its samples lose to other programs is then noted.
        """
        return False

    def counts_cycles(self) -> bool:
        """Say whether its time is this process's own work on the processor, and so has a number of cycles."""
        return False

    def may_be_pinned(self) -> bool:
        """Say whether its samples are kept to one core. A thread or process that it starts would be too."""
        return self.on_one_thread()

    def require_room(self, size: int) -> None:  # noqa: B027, since many contestants need no room.
        """Raise an error at once if the machine lacks room for it beside inputs of `size` bytes in all."""

    def memory_kept(self) -> Mapping[Hashable, int]:
        """Return the bytes that it holds while others take their turn. What has the same key is shared."""
        return {}

    def read_memory(self, workspace: Workspace, findings: Findings) -> Row:
        """Make one call in a fresh process, and return the columns `baseline_bytes` and `peak_bytes`."""
        raise NotImplementedError

    def memory_readings_at_once(self) -> int:
        """Return how many calls of `read_memory`, its own and those of others, may run side by side."""
        return 1

    def identity(self) -> object:
        """Return all that its samples depend on besides the machine and the package's code.

        An interrupted run resumes only if this is unchanged.
        """
        return repr(self)

    def verification_order(self) -> str:
        """Return a sort key that puts those with the same expected result together, so it is made once."""
        return ""


def messages_in_a_loop(contestant: Contestant) -> int:
    """A row gives the times of one message, so those of one loop of a trial are divided by this."""
    return contestant.calls_in_a_loop * contestant.labels()[0].get("messages", 1)
