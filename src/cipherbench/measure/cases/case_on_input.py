"""`CaseOnInput`: what a case has in common as a contestant, whether its input is in memory or in a file."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar

from cipherbench.crypto.backends import registry
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.contestant import Contestant, Row, Workspace, messages_in_a_loop
from cipherbench.measure.inputs import Input
from cipherbench.measure.own import checks
from cipherbench.measure.timing import Reading
from cipherbench.measure.verify.references import checked_by, references
from cipherbench.measure.verify.verification import qualify
from cipherbench.sizes import format_size


@dataclass(frozen=True, eq=False)
class CaseOnInput(Contestant):
    """One case on one input. The subclasses `InMemory`, `InSeries` and `OnFile` prepare it."""

    case: Case
    source: Input
    reads_memory: bool = False
    shares_buffers: ClassVar[bool] = False
    """Whether it works in the `SharedBuffers`."""

    def __str__(self) -> str:
        mix = self.source.mix
        return f"{self.case} on {mix.label}" if mix else f"{self.case} at {format_size(self.message.size)}"

    @property
    def may_crash(self) -> bool:  # type: ignore[override]
        return registry.load(self.case.backend).TRAITS.may_crash

    @property
    def on_gpu(self) -> bool:  # type: ignore[override]
        return self.case.backend == registry.GPU

    @property
    def message(self) -> Input:
        """The input's first message. Only its `reader` may be used, since `load` gives a whole batch."""
        return replace(self.source, size=self.source.size // self.case.messages)

    def labels(self) -> list[Row]:
        case = self.case
        return [
            {
                "cipher": case.cipher,
                "backend": case.backend,
                "threads": case.threads,
                "operation": case.operation,
                "timer": case.timer.name,
                "messages": case.messages,
                "aad_bytes": case.aad_bytes,
                "keys": case.key_count,
                "data": self.source.label,
                "bytes": self.message.mean_size,
            }
        ]

    def facts(self) -> Row:
        """Return the columns that are the same in all its samples."""
        case = self.case
        facts: Row = {"rekeys": case.rekeys, "checked_by": checked_by(case)}
        if version := registry.load(case.backend).version(case.specs[0]):
            facts["version"] = version
        if self.source.weight is not None:
            facts["weight"] = self.source.weight
        return facts

    def columns(self, reading: Reading) -> list[Row]:
        """A row describes one message, even if a call takes many."""
        [per_call] = super().columns(reading)
        return [{name: value / messages_in_a_loop(self) for name, value in per_call.items()}]

    def identity(self) -> object:
        return self.labels(), self.case.padding, self.case.code(), self.source.version, self.source.weight

    def counts_cycles(self) -> bool:
        return not self.on_gpu

    def on_one_thread(self) -> bool:
        return self.case.threads == 1 and not self.on_gpu

    def may_be_pinned(self) -> bool:
        """A user's timer or back end may start threads or processes of its own, so it is never pinned."""
        runs_users_code = checks.is_own(self.case) or self.case.timer not in TIMERS.values()
        return self.on_one_thread() and not runs_users_code

    def memory_kept(self) -> dict[Hashable, int]:
        """The cases share their associated data, but a compiled loop has its own copy."""
        size = self.case.aad_bytes
        if not size:
            return {}
        return {("aad", size): size, (self, "aad"): size if self.case.timer.native else 0}

    def qualify(self, workspace: Workspace) -> None:
        """Check the known answers and, for a user's own code, its behaviour on inputs it has not seen."""
        workspace.once(qualify, self.case)
        checks.check_on(self.message, self.case.single, workspace.once)

    def disagreement(self) -> str:
        """Return the start of the message for a wrong result."""
        return f"{self.case} disagrees with {' and '.join(dict.fromkeys(references(self.case)))}"

    @contextmanager
    def must_decrypt(self) -> Iterator[None]:
        """Treat a `DecryptionError` as a wrong result, since the ciphertext that it is given is right."""
        try:
            yield
        except DecryptionError as error:
            raise VerificationError(f"{self.disagreement()}: {error}") from error
