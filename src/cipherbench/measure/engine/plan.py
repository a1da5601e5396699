"""`Plan`: what is to be measured, how often, and in how many processes."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.inputs import Input
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.system.capacity import available_memory, require_memory
from cipherbench.measure.system.pages import Pages
from cipherbench.sizes import KiB

# Either limit takes well over an hour to reach, and far fewer make an interval as narrow as it can get.
MOST_SAMPLES = 1_000_000
MOST_PLANNED_PROCESSES = 10_000
_SAMPLE_BYTES = 2 * KiB
"""The memory that a sample takes in the journal, in its row and in the table together."""
_MOST_INPUTS_IN_A_GROUP = 32
"""An input on disk needs two open files."""
_MEMORY_FOR_INPUTS = 1 / 16
"""The fraction of the available memory that a group's inputs may fill. Each needs a few times its size."""


@dataclass(frozen=True)
class Plan:
    """The contestants of one run on one machine, and the rules by which they are measured."""

    repeats: Mapping[Contestant, int]
    """Each contestant, with its number of samples. The samples are spread evenly over the processes."""
    processes: int | None = None
    """The number of fresh worker processes. With None there is one process, which may be the caller's."""
    extra_seconds: float = 0
    """The most time to spend on extra processes, for the contestants whose times are still uncertain."""
    noise: NoiseMonitor | None = field(default_factory=NoiseMonitor)
    """Notes how far other programs disturbed each sample, and may wait until the machine is quiet."""
    pages: Pages = Pages.AS_THEY_COME
    memory: bool = True
    """Whether peak memory is read, for the contestants that ask for it."""
    compared_with_other_runs: bool = False
    """Whether its minimum times may be set against another run's. Resuming is then checked more strictly."""
    secondary: frozenset[Contestant] = frozenset()
    """The contestants of less interest. They get no extra processes, however uncertain their times are."""
    deadline: float = math.inf
    """No process is started that is expected to end after this value of `time.monotonic`."""
    reasons_given: frozenset[str] = frozenset()
    """The reasons for leaving a contestant out that the user has been told already, and is not told again."""

    def __post_init__(self) -> None:
        if self.planned_processes > MOST_PLANNED_PROCESSES:
            raise ValueError(f"processes must be at most {MOST_PLANNED_PROCESSES:,}; got {self.processes:,}.")
        most = max(self.repeats.values(), default=0)
        if most > MOST_SAMPLES:
            raise ValueError(
                f"A case takes at most {MOST_SAMPLES:,} samples, in all its processes together; "
                f"these repeats would make {most:,}."
            )

    @property
    def planned_processes(self) -> int:
        return self.processes or 1

    @functools.cached_property
    def rounds(self) -> int:
        """The number of rounds in each process. A sample's `repeat` is `process * rounds + round`."""
        return math.ceil(max(self.repeats.values(), default=1) / self.planned_processes)

    def process_of(self, repeat: int) -> int:
        return repeat // self.rounds

    def repeats_in(self, process: int, contestant: Contestant) -> range:
        """Return the `repeat` of each sample that a contestant takes in one process.

        The samples are dealt to the planned processes in turn. An extra process takes as many as the first.
        """
        position = process if process < self.planned_processes else 0
        count = len(range(position, self.repeats[contestant], self.planned_processes))
        first = process * self.rounds
        return range(first, first + count)

    @property
    def needs_a_worker(self) -> bool:
        """Whether it cannot run in the caller's process.

        A crash must not end the caller. And a GPU may serve one process at a time, so the process that has
        timed on it must end before another can read memory on it.
        """
        return bool(self.processes) or any(
            each.may_crash or (each.on_gpu and each.reads_memory) for each in self.repeats
        )

    @property
    def sources(self) -> set[Input]:
        return {each.source for each in self.repeats if each.source}

    def digest(self) -> str:
        """Return a name that two plans have in common only if one can resume the other."""
        entered = [(contestant.identity(), count) for contestant, count in self.repeats.items()]
        return digest(entered, self.processes, self.pages)

    def require_room(self) -> None:
        """Raise an error if the machine lacks the memory or the disk space for any part of the plan."""
        count = sum(self.repeats.values())
        require_memory(count * _SAMPLE_BYTES, f"Keeping {count:,} samples", "Ask for fewer repeats or cases.")
        for group in groups_that_fit(list(self.repeats)):
            sources = {each.source for each in group if each.source}
            size = sum(source.size for source in sources)
            for contestant in group:
                contestant.require_room(size)
            kept = {key: size for each in group for key, size in each.memory_kept().items()}
            if kept:
                purpose = "Keeping the associated data, and a valid message for each key and length,"
                require_memory(sum(kept.values()), purpose, "Ask for fewer cases, or for less of those.")


def groups_that_fit(contestants: Sequence[Contestant]) -> list[list[Contestant]]:
    """Divide the contestants into groups whose inputs fit in memory together. Usually there is one.

    The contestants of a group take turns, and the groups run one after another.
    """
    room = available_memory() * _MEMORY_FOR_INPUTS
    group_of: dict[Input | None, int] = {None: 0}
    last_group = 0
    sizes: list[int] = []
    for source in dict.fromkeys(each.source for each in contestants if each.source):
        if sizes and (sum(sizes) + source.size > room or len(sizes) == _MOST_INPUTS_IN_A_GROUP):
            last_group += 1
            sizes = []
        sizes.append(source.size)
        group_of[source] = last_group
    groups: list[list[Contestant]] = [[] for _ in range(last_group + 1)]
    for each in contestants:
        groups[group_of[each.source]].append(each)
    return groups
