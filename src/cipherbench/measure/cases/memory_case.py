"""`InMemory`: a case on an input that is held in memory, with one key and one length."""

from collections.abc import Callable

from cipherbench.crypto.backends import registry
from cipherbench.measure import worker
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.cases.shared_buffers import (
    KEPT_CIPHERTEXT,
    Ciphertext,
    SharedBuffers,
    load_plaintext,
)
from cipherbench.measure.engine.contestant import Findings, Row, Workspace
from cipherbench.measure.own import checks
from cipherbench.measure.system.capacity import available_memory, require_memory
from cipherbench.measure.system.cores import usable_cores
from cipherbench.measure.timing import WARM_EACH_PROCESS_BELOW_SECONDS, Reading
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.expected_output import encrypt_independently
from cipherbench.measure.verify.verification import require_checksum, require_equal
from cipherbench.sizes import GiB, MiB, format_size

_SHARED_BUFFERS = 3
"""They are the plaintext, the message buffer and the buffer for results."""
_TAG_AND_IV = 32
"""About the bytes that each message needs beyond its own size."""
_GPU_PROCESS = GiB
"""A process that has opened a GPU holds less memory than this."""
_LONG_WARM_UP = MiB
"""A message of this size for each thread takes the same path through a back end as any longer one."""


class InMemory(CaseOnInput):
    """The case's timer makes the trial. This class gives it its buffers, and checks what it returns."""

    shares_buffers = True

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        buffers = workspace.shared(SharedBuffers)
        buffers.add_maker(self, findings)
        if findings.checksum is None:
            self.qualify(workspace)
            timers_trial = self._bind_for_verification(buffers)
            return self._with_checks(timers_trial, buffers, findings, place_input=buffers.input_of)

        timers_trial = self.case.timer.bind(self.case, buffers.input_in_message_buffer(self), buffers.out)
        if findings.seconds >= WARM_EACH_PROCESS_BELOW_SECONDS:
            self._warm_up_for_a_long_call()
        return self._with_checks(timers_trial, buffers, findings, place_input=buffers.input_in_message_buffer)

    def _bind_for_verification(self, buffers: SharedBuffers) -> Trial:
        """Bind the timer to the reference's ciphertext, if it decrypts, and to an `out` of wrong bytes."""
        case = self.case
        if case.operation == "decrypt":
            buffers.make_reference_ciphertext(self)
        with self.must_decrypt():
            trial = case.timer.bind(case, buffers.input_of(self), buffers.out)
        # A reference implementation can be much slower than what it checks, so it runs only if it is needed.
        if case.timer.uses_out or not trial.checks_itself:
            buffers.make_reference_ciphertext(self)
            buffers.spoil_out(buffers.expected_of(self))
        return trial

    def _warm_up_for_a_long_call(self) -> None:
        self.case.warm_up(min(_LONG_WARM_UP * self.case.threads, self.source.size))
        # If the allocator reuses pages, this maps the ones that the call's results will take.
        _ = b"." * (self._results_allocated() * self.source.size)

    def _with_checks(
        self,
        timers_trial: Trial,
        buffers: SharedBuffers,
        findings: Findings,
        place_input: Callable[[CaseOnInput], memoryview],
    ) -> Trial:
        """Wrap the timer's trial, so that its buffers are set before each loop and its result is checked."""

        def loop(loops: int) -> Reading:
            place_input(self)  # Other cases have used the buffers since its last turn.
            if findings.checksum is not None:
                buffers.spoil_out_lightly(self.source.size)
            with self.must_decrypt():
                return timers_trial.time(loops)

        speed_check = self._speed_check(loop)

        def check(reading: Reading) -> None:
            with self.must_decrypt():
                checksum = timers_trial.checksum(reading, self.case)
            if findings.checksum is not None:
                require_checksum(checksum, findings.checksum, self.case, "while being timed")
                speed_check.after_sample(reading.seconds)
                return
            if not timers_trial.checks_itself:
                output = timers_trial.output(reading.returned)
                require_equal(output, buffers.expected_of(self), self.disagreement())
                buffers.check_round_trip(self)
            findings.checksum = checksum

        return Trial(loop=loop, check=check, facts=self.facts() | dict(timers_trial.facts))

    def _speed_check(self, loop: Callable[[int], Reading]) -> checks.CacheCheck:
        """Return the check that a user's own code is no faster on a message that it has seen before."""
        # That check compares single calls, so it cannot use the samples of a batch.
        return checks.CacheCheck(self.case.single, self.message, loop if self.case.messages == 1 else None)

    def verification_order(self) -> str:
        """A back end decrypts before it encrypts, which then needs no round trip of its own."""
        case = self.case
        return str((Ciphertext.of(self), case.backend, case.threads, case.operation))

    def require_room(self, size: int) -> None:
        # These three are never needed at the same time.
        for_results = self._results_allocated()
        for_reading_memory = 1 if self.reads_memory else 0
        for_own_code = checks.COPIES if checks.is_own(self.case) else 0
        buffers = _SHARED_BUFFERS + max(for_results, for_reading_memory, for_own_code)

        count = self.case.messages
        if count > 1:
            purpose = f"Measuring {count:,} messages, {format_size(size)} in all,"
        else:
            purpose = f"Measuring a message of {format_size(size)}"
        require_memory(buffers * (size + count * _TAG_AND_IV) + KEPT_CIPHERTEXT, purpose)

    def _results_allocated(self) -> int:
        """Return how many buffers of the message's size one call holds at once."""
        timer = self.case.timer
        if timer.copies:
            return timer.copies
        return 0 if timer.uses_out else min(2, len(self.case.specs))

    def read_memory(self, workspace: Workspace, findings: Findings) -> Row:
        if self.on_gpu:
            source = self._input_made_on_the_cpu()
        else:
            buffers = workspace.shared(SharedBuffers)
            buffers.out = memoryview(b"")  # No sample follows, and the other process needs the room.
            source = buffers.input_of(self)
        columns = worker.call(self.case.read_peak, source)
        require_checksum(columns.pop("checksum"), findings.checksum, self.case, "in a fresh process")
        return columns

    def _input_made_on_the_cpu(self) -> memoryview:
        """Return a private copy of the input, since this process must leave the GPU to the ones it starts."""
        plaintext = load_plaintext(self.source)
        if self.case.operation == "encrypt":
            return plaintext
        out = memoryview(bytearray(self.case.ciphertext_size(len(plaintext))))
        return encrypt_independently(self.case, plaintext, out)

    def memory_readings_at_once(self) -> int:
        """Readings on a GPU overlap, if it allows that, since each process takes seconds to open the GPU."""
        if not self.on_gpu or "compute mode" in registry.load(registry.GPU).describe():
            return 1
        room_for = available_memory() // (_GPU_PROCESS + 6 * self.source.size)
        return max(1, min(usable_cores() // 2, room_for))
