"""What the file and chain jobs share: entrants take turns, and one that fails costs no other result."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from cipherbench import adapters
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.job import NOT_REACHED, Row
from cipherbench.measure.journal import Journal
from cipherbench.measure.selection import why_untimeable
from cipherbench.measure.timers import TIMERS
from cipherbench.measure.verification import qualify
from cipherbench.progress import say
from cipherbench.runtimes import building
from cipherbench.runtimes.process import Hang, RuntimeFailure, quoted
from cipherbench.runtimes.program import RUNTIMES

CIPHER = "aes-128-ecb"
Readings = dict[str, dict[str, Any]]
"""What one turn measured: the columns of a sample under each timer."""


class Entrant(Protocol):
    @property
    def backend(self) -> str: ...
    @property
    def timers(self) -> tuple[str, ...]:
        """Each turn gives a sample under each of these."""


Kind = TypeVar("Kind", bound=Entrant)


def python_case(backend: str, padding: str | None = "pkcs7") -> Case:
    """It has the key and the referee. Most runtimes use OpenSSL, so they get OpenSSL's referee."""
    ours = backend if backend in adapters.NAMES else "openssl"
    return Case(CIPHER, ours, 1, "encrypt", TIMERS["cipher"], padding)


def qualify_backend(backend: str) -> str:
    """Put one of Python's back ends to the known answer, and return its version."""
    if backend == adapters.GPU and why_untimeable(backend):
        raise RuntimeFailure(adapters.NO_GPU)
    qualify(python_case(backend))
    return "; ".join(adapters.load(backend).describe().values())


@contextmanager
def blaming(backend: str) -> Iterator[None]:
    """A runtime's wrong output is that runtime's failure. One of our own back ends' still ends the run."""
    try:
        yield
    except VerificationError as error:
        if backend not in RUNTIMES:
            raise
        raise RuntimeFailure(str(error).rstrip(".")) from error


def reported_seconds(name: str, printed: str, count: int) -> list[float]:
    """The times on a program's line that starts with `nanoseconds`. Its runtime may have printed others."""
    for line in printed.splitlines():
        match line.split():
            case ["nanoseconds", *times] if len(times) == count and all(map(str.isdecimal, times)):
                return [int(time) / 1e9 for time in times]
    raise RuntimeFailure(f"{name} did not report its times: {quoted(printed)}")


@dataclass(frozen=True)
class Entry(Generic[Kind]):
    """One entrant on one size: its cases, and its part of the journal."""

    entrant: Kind
    size: int
    repeats: int
    cipher: str = CIPHER
    place: str = ""

    @property
    def _name(self) -> str:
        return f"{self.entrant} {self.size} {self.place}"

    def begin(self, journal: Journal, version: str) -> None:
        """Forgets an earlier failure, which may have been cured, and another version's readings."""
        journal[self._name] = {"version": version, "sources": building.sources_digest()}

    def fail(self, journal: Journal, reason: str) -> None:
        journal[self._name] = {"failure": reason}

    def failure(self, journal: Journal) -> str | None:
        return journal.get(self._name, {}).get("failure")

    def reading_name(self, journal: Journal, repeat: int) -> str:
        state = journal.get(self._name, {})
        return f"{self._name} {state.get('version')} {state.get('sources')} {repeat}"

    def is_finished(self, journal: Journal) -> bool:
        return all(self.reading_name(journal, repeat) in journal for repeat in range(self.repeats))

    def samples(self, journal: Journal) -> Iterator[Row]:
        for timer in self.entrant.timers if self.is_finished(journal) else ():
            for repeat in range(self.repeats):
                reading = journal[self.reading_name(journal, repeat)][timer]
                version = journal[self._name]["version"]
                yield self._case(timer) | {"repeat": repeat, "loops": 1, **reading, "version": version}

    def unfinished(self, journal: Journal) -> Iterator[Row]:
        for timer in () if self.is_finished(journal) else self.entrant.timers:
            yield self._case(timer) | {"reason": self.failure(journal) or NOT_REACHED}

    def _case(self, timer: str) -> dict[str, Any]:
        what = {"cipher": self.cipher, "backend": self.entrant.backend, "threads": 1, "operation": "encrypt"}
        return what | {"timer": timer, "data": "random bytes", "bytes": self.size}


def admit(entries: Sequence[Entry[Kind]], journal: Journal, qualified: Callable[[Kind], str]) -> None:
    """`qualified(entrant)` verifies an entrant on a little work and returns its version, or raises."""
    failures: dict[str, None] = {}
    hangs: dict[str, Hang] = {}
    for entrant in dict.fromkeys(entry.entrant for entry in entries):
        own = [entry for entry in entries if entry.entrant == entrant]
        try:
            if entrant.backend in hangs:  # One wait is enough.
                raise hangs[entrant.backend]
            with blaming(entrant.backend):
                version = qualified(entrant)
        except RuntimeFailure as failure:
            if isinstance(failure, Hang):
                hangs[entrant.backend] = failure
            failures[str(failure)] = None
            for entry in own:
                entry.fail(journal, str(failure))
        else:
            for entry in own:
                entry.begin(journal, version)
    for reason in failures:
        say(f"Left out: {reason}.")


def take_turns(
    turns: Mapping[Entry[Kind], Callable[[], Readings]], journal: Journal, step: Callable[[], Any]
) -> None:
    """Round after round, each in an order of its own. `step` is called after each turn, taken or not."""
    shuffler = random.Random(journal["run"])
    for repeat in range(max(entry.repeats for entry in turns)):
        for entry in shuffler.sample(list(turns), len(turns)):
            if not entry.failure(journal) and (name := entry.reading_name(journal, repeat)) not in journal:
                try:
                    with blaming(entry.entrant.backend):
                        journal[name] = turns[entry]()
                except RuntimeFailure as failure:
                    entry.fail(journal, str(failure))
                    say(f"Left out: {failure}.")
            step()
    journal.checkpoint()
