"""Decides what an experiment measures on each machine, and how many samples of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.measure.case import Case
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.engine.contestant import Contestant
from cipherbench.measure.inputs import Input
from cipherbench.measure.local_run import Machines
from cipherbench.measure.system.machine import MachineRecord
from cipherbench.measure.system.pages import Pages

RACE = "at its best"
"""The name of the experiment in which a study times its ciphers on every back end."""

# A supporting case gets a fifteenth of the study's samples, but at least four.
_SUPPORTING_DIVISOR = 15
_LEAST_SUPPORTING_SAMPLES = 4


@dataclass(frozen=True)
class Workload:
    """What one machine measures in one experiment."""

    samples: Mapping[Contestant, int]
    """The least number of samples of each contestant."""
    supporting: frozenset[Contestant]
    """Those that only help to explain the verdicts. They get no further samples, however noisy they are."""
    variants: frozenset[Contestant]
    """Those that no counted verdict needs. The parameter `counted_only` postpones them."""
    pages: Pages = Pages.REUSED


WorkloadOn = Callable[[Machines, str], Workload]
"""Gives an experiment's workload on one of the machines, which is named by its key."""


@dataclass(frozen=True)
class CasesOnInputs:
    """An experiment that times every case on every input. `Study.measure` explains the fields."""

    cases: Sequence[Case] | Callable[[MachineRecord], Sequence[Case]]
    inputs: Sequence[Input]
    memory: Sequence[Case]
    usual_repeats: int
    repeats: Callable[[Case, int], int] | None
    supporting: Collection[Case] | bool
    variants: Collection[Case]
    pages: Pages

    def workload_on(self, machines: Machines, key: str) -> Workload:
        cases = self.cases(machines.records[key]) if callable(self.cases) else self.cases
        entered = contestants(machines.runnable(key, cases), self.inputs, self.memory)
        counts = {each: self._sample_count(each.case, each.source.size) for each in entered}
        return Workload(
            samples={each: count for each, count in counts.items() if count},
            supporting=frozenset(each for each in entered if self._is_supporting(each.case)),
            variants=frozenset(each for each in entered if self._is_variant(each.case)),
            pages=self.pages,
        )

    def _sample_count(self, case: Case, size: int) -> int:
        count = self.repeats(case, size) if self.repeats else self.usual_repeats
        # If every case is a supporting one, then `repeats` can only have been meant for those.
        was_asked_for = self.supporting is True and self.repeats is not None
        if was_asked_for or not self._is_supporting(case):
            return count
        return min(count, max(_LEAST_SUPPORTING_SAMPLES, self.usual_repeats // _SUPPORTING_DIVISOR))

    def _is_supporting(self, case: Case) -> bool:
        return self.supporting if isinstance(self.supporting, bool) else case in self.supporting

    def _is_variant(self, case: Case) -> bool:
        return self.supporting is True or case in self.variants


def race_cases(
    select: Callable[..., list[Case]], ciphers: Sequence[str], padding: str | None, machine: MachineRecord
) -> list[Case]:
    """Return the cases of the race on one machine. `select` is `Study.cases`."""
    options: dict[str, Any] = {"operations": "encrypt", "padding": padding}
    cpu_backends = [
        backend for backend in machine["backends"] if backend not in (registry.GPU, *registry.C_LIBRARIES)
    ]
    cases = select(ciphers, cpu_backends, threads=sorted({1, machine["usable_cores"]}), **options)
    if registry.GPU in machine["backends"]:
        cases += select(ciphers, registry.GPU, timers=["cipher", "kernel"], **options)
    return cases
