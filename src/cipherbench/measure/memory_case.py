"""A case on an input in memory, and the buffers that all such contestants share."""

import functools
import math
import mmap
from dataclasses import dataclass, replace

import numpy as np

from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import byte_view
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure import worker
from cipherbench.measure.case import TIMERS, Case, Trial
from cipherbench.measure.contestant import Bench, Contestant, Proof, Ready, Row
from cipherbench.measure.inputs import Input
from cipherbench.measure.machine import usable_cores
from cipherbench.measure.memory import available_memory, require_memory
from cipherbench.measure.own import checks
from cipherbench.measure.timing import WARM_UP_BELOW_SECONDS, Reading
from cipherbench.measure.verification import (
    checked_by,
    encrypt_independently,
    qualify,
    referees,
    require_checksum,
    require_equal,
)
from cipherbench.sizes import GiB, MiB, format_size

KEPT_CIPHERTEXT = 128 * MiB
"""Ciphertexts are kept for the decryption cases up to this much in all. Others are made again when needed."""
_BATCH = replace(TIMERS["cipher"], name="batch")
_TAG_AND_IV = 32
_GPU_PROCESS = GiB
"""More than a process holds once it has opened a GPU."""
_LONG_WARM_UP = MiB
"""For each thread: enough to take the path of a long message."""


@dataclass(frozen=True, eq=False)
class CaseOnInput(Contestant):
    """What a case has in common in memory and on a file."""

    case: Case
    source: Input
    reads_memory: bool = False

    def __str__(self) -> str:
        return f"{self.case} at {format_size(self.message.size)}"

    @property
    def may_crash(self) -> bool:  # type: ignore[override]
        return registry.load(self.case.backend).TRAITS.may_crash

    @property
    def on_gpu(self) -> bool:  # type: ignore[override]
        return self.case.backend == registry.GPU

    @property
    def message(self) -> Input:
        """The first, if the case cuts its input into many. Only its `reader` may be used."""
        return replace(self.source, size=self.source.size // self.case.messages)

    def labels(self) -> list[Row]:
        case = self.case
        what = {"cipher": case.cipher, "backend": case.backend, "threads": case.threads}
        how = {"operation": case.operation, "timer": case.timer.name, "messages": case.messages}
        return [what | how | {"data": self.source.label, "bytes": self.message.size}]

    def facts(self) -> Row:
        case, weight = self.case, self.source.weight
        facts: Row = {"rekeys": case.rekeys, "checked_by": checked_by(case)}
        if self.may_crash:
            facts["version"] = registry.load(case.backend).describe()[case.specs[0].plain.name]
        return facts if weight is None else facts | {"weight": weight}

    def columns(self, reading: Reading) -> list[Row]:
        count = self.case.messages
        return [{"seconds": reading.seconds / count, "cpu_seconds": reading.cpu_seconds / count}]

    def identity(self) -> object:
        return self.labels(), self.case.padding, self.case.code(), self.source.version, self.source.weight

    def on_one_thread(self) -> bool:
        return self.case.threads == 1 and not self.on_gpu

    def disagreement(self) -> str:
        return f"{self.case} disagrees with {' and '.join(dict.fromkeys(referees(self.case)))}"

    def qualify(self, bench: Bench) -> None:
        """The known answers and, for a reader's code, the checks on inputs that it has not seen."""
        bench.once(qualify, self.case)
        checks.check_on(self.message, self.case.single, bench.once)


class InMemory(CaseOnInput):
    def look(self, size: int) -> None:
        """Three buffers, and a call's results or a check's. The process that reads memory has one more."""
        for_checks = checks.COPIES * checks.is_own(self.case)
        buffers, count = 3 + max(self._results(), self.reads_memory, for_checks), self.case.messages
        what = (
            f"{count:,} messages, {format_size(size)} in all,"
            if count > 1
            else f"a message of {format_size(size)}"
        )
        require_memory(buffers * (size + count * _TAG_AND_IV) + KEPT_CIPHERTEXT, f"Measuring {what}")

    def verification_order(self) -> str:
        """Decryption comes first, as it proves the round trip."""
        case = self.case
        return str((_message(self), case.backend, case.threads, case.operation))

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        case, size, buffers = self.case, self.source.size, bench.shared(Workbench)
        if not proof:
            self.qualify(bench)
            return self._ready(buffers, proof, self._first_trial(buffers, proof))
        buffers.offer_to_encrypt(self, proof)
        trial = case.timer.bind(case, buffers.placed_input_of(self), buffers.out)
        if proof["seconds"] >= WARM_UP_BELOW_SECONDS:
            case.warm_up(min(_LONG_WARM_UP * case.threads, size))
            _ = b"." * (self._results() * size)  # If pages are reused, its results will find theirs mapped.
        return self._ready(buffers, proof, trial)

    def read_memory(self, bench: Bench, proof: Proof) -> Row:
        if self.on_gpu:  # This process must leave the GPU alone, and other readings run beside this one.
            source = _loaded(self.source)
            if self.case.operation == "decrypt":
                room = memoryview(bytearray(self.case.ciphertext_size(len(source))))
                source = encrypt_independently(self.case, source, room)
        else:
            buffers = bench.shared(Workbench)
            buffers.out = memoryview(b"")  # No sample follows, and the other process needs the room.
            source = buffers.input_of(self)
        reading = worker.call(self.case.read_peak, source)
        require_checksum(reading.pop("checksum"), proof["checksum"], self.case, "in a fresh process")
        return reading

    def memory_readings_at_once(self) -> int:
        """A process takes seconds to open a GPU, and its peak memory does not depend on its neighbours."""
        if not self.on_gpu or "compute mode" in registry.load(registry.GPU).describe():
            return 1
        room_for = available_memory() // (_GPU_PROCESS + 6 * self.source.size)
        return max(1, min(usable_cores() // 2, room_for))

    def _results(self) -> int:
        """How many buffers of the message's size a call allocates."""
        timer = self.case.timer
        return timer.copies or (0 if timer.uses_out else min(2, len(self.case.specs)))

    def _first_trial(self, buffers: "Workbench", proof: Proof) -> Trial:
        """Bound to a ciphertext that the referees made, and to a buffer in which every byte is wrong."""
        case = self.case
        if case.operation == "decrypt":
            buffers.encrypt_independently(self)
        buffers.offer_to_encrypt(self, proof)
        try:
            trial = case.timer.bind(case, buffers.input_of(self), buffers.out)
        except DecryptionError as error:
            raise VerificationError(f"{self.disagreement()}: {error}") from error
        if case.timer.uses_out or not trial.is_right:  # A referee can be much slower than what it checks.
            buffers.encrypt_independently(self)
            buffers.spoil_out(buffers.expected_of(self))
        return trial

    def _ready(self, buffers: "Workbench", proof: Proof, trial: Trial) -> Ready:
        restore_input = buffers.placed_input_of if proof else buffers.input_of

        def time(loops: int) -> Reading:
            restore_input(self)
            if proof:
                buffers.nick_out(self.source.size)
            try:
                return trial.stopwatch(trial.call, loops)
            except DecryptionError as error:
                raise VerificationError(f"{self.disagreement()}: {error}") from error

        def check(reading: Reading) -> None:
            checksum = trial.checksum(reading.returned, self.case)
            if not proof:
                if not trial.is_right:
                    require_equal(
                        trial.output(reading.returned), buffers.expected_of(self), self.disagreement()
                    )
                    buffers.check_round_trip(self)
                proof["checksum"] = checksum
                return
            require_checksum(checksum, proof["checksum"], self.case, "while being timed")
            speed_check.vouch_for(reading.seconds)

        # A batch's time is no match for that of single calls, so the check then makes its own.
        checked = self.case if self.case.messages == 1 else replace(self.case.single, timer=_BATCH)
        speed_check = checks.SpeedCheck(checked, self.message, time)
        return Ready(time, check, self.facts())


class Workbench:
    """Each input, one buffer for the message that is being read or expected, and one for results."""

    def __init__(self, bench: Bench) -> None:
        ours = [each for each in bench.contestants if isinstance(each, InMemory)]
        room = max(each.case.ciphertext_size(each.source.size) for each in ours)
        self._buffer, self.out = np.ones(room, np.uint8).data, np.ones(room, np.uint8).data
        self._plaintext = functools.cache(_loaded)
        self._held: tuple[object, ...] = ()  # What is in the buffer, and which referees made it.
        self._referees: tuple[str, ...] = ()
        self._kept: dict[object, bytes] = {}
        self._encrypters: dict[object, list[tuple[Proof, InMemory]]] = {}
        self._round_trips: set[object] = set()

    def offer_to_encrypt(self, contestant: InMemory, proof: Proof) -> None:
        self._encrypters.setdefault(_message(contestant), []).append((proof, contestant))

    def encrypt_independently(self, contestant: InMemory) -> None:
        if (self._held, self._referees) != (_message(contestant), referees(contestant.case)):
            encrypt_independently(contestant.case, self._plaintext(contestant.source), self._buffer)
            self._now_holding(contestant, referees(contestant.case))

    def input_of(self, contestant: InMemory) -> memoryview:
        """A decryption case's ciphertext is first put back into the buffer that all of them read.

        The quickest back end makes it. Were that one wrong, the case's result would fail its checksum.
        """
        plaintext, message = self._plaintext(contestant.source), _message(contestant)
        if contestant.case.operation == "encrypt":
            return plaintext
        if self._held != message:
            if message in self._kept:
                self._ciphertext_of(contestant)[:] = self._kept[message]
            else:
                _, best = min(self._encrypters[message], key=lambda each: _cost_of_encrypting(*each))
                best.case.bound("encrypt", plaintext, self._buffer)()
            self._now_holding(contestant, ())
        return self._ciphertext_of(contestant).toreadonly()

    def placed_input_of(self, contestant: InMemory) -> memoryview:
        """A plaintext goes into that buffer too, once verification no longer needs it.

        Where a buffer lies can be the same luck in every process, so both directions must share it.
        """
        source = contestant.source
        if contestant.case.operation != "encrypt":
            return self.input_of(contestant)
        if self._held != (source,):
            self._buffer[: source.size], self._held = self._plaintext(source), (source,)
        return self._buffer[: source.size].toreadonly()

    def expected_of(self, contestant: InMemory) -> memoryview:
        """Straight after `encrypt_independently`."""
        encrypting = contestant.case.operation == "encrypt"
        return self._ciphertext_of(contestant) if encrypting else self._plaintext(contestant.source)

    def spoil_out(self, expected: memoryview) -> None:
        """Make every byte wrong, or a call that skips some would pass on the previous case's work."""
        np.invert(np.asarray(expected), out=np.asarray(self.out[: len(expected)]))

    def nick_out(self, size: int) -> None:
        """The same before a sample, but only a byte in each page, so as to leave the caches as they are."""
        np.asarray(self.out)[: size : mmap.PAGESIZE] += 1

    def check_round_trip(self, contestant: InMemory) -> None:
        """An encryption must decrypt back. A decryption case has just shown that it does."""
        case, plaintext = contestant.case, self._plaintext(contestant.source)
        implementation = (_message(contestant), case.backend, case.threads)
        if case.operation == "encrypt" and implementation not in self._round_trips:
            self.spoil_out(plaintext)
            problem = f"{case} does not decrypt back"
            try:
                back = case.bound("decrypt", self._ciphertext_of(contestant), self.out)()
            except DecryptionError as error:
                raise VerificationError(f"{problem}: {error}") from error
            require_equal(back, plaintext, problem)
        self._round_trips.add(implementation)

    def _ciphertext_of(self, contestant: InMemory) -> memoryview:
        return self._buffer[: contestant.case.ciphertext_size(contestant.source.size)]

    def _now_holding(self, contestant: InMemory, made_by: tuple[str, ...]) -> None:
        self._held, self._referees = _message(contestant), made_by
        ciphertext = self._ciphertext_of(contestant)
        if (
            self._held not in self._kept
            and sum(map(len, self._kept.values())) + len(ciphertext) <= KEPT_CIPHERTEXT
        ):
            self._kept[self._held] = bytes(ciphertext)


def _message(contestant: InMemory) -> tuple[object, ...]:
    return contestant.source, contestant.case.cipher, contestant.case.padding, contestant.case.messages


def _cost_of_encrypting(proof: Proof, contestant: InMemory) -> tuple[bool, float]:
    """A crash would be blamed on another case. A timer that holds only the set-up says nothing of speed."""
    known = contestant.case.timer.name != "setup"
    return contestant.may_crash, proof.get("seconds", math.inf) if known else math.inf


def _loaded(source: Input) -> memoryview:
    plaintext = byte_view(source.load(), source.label).toreadonly()
    if len(plaintext) != source.size:
        raise ValueError(f"{source.label} was {source.size:,} bytes, and is now {len(plaintext):,}.")
    return plaintext
