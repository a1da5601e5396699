"""`OnFile`: a case that is streamed from one file to another, as the `file` timer has it."""

import functools

from cipherbench.measure import worker
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.engine.contestant import Findings, Row, Workspace
from cipherbench.measure.inputs import Input
from cipherbench.measure.own import checks
from cipherbench.measure.streaming.scratch_files import FilePair, require_room_for_files, scratch_files
from cipherbench.measure.streaming.streamer import Streamer, chunks_of, passed_through, start_message
from cipherbench.measure.system.memory import growth_during
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.expected_output import ciphertext_chunks
from cipherbench.measure.verify.file_checks import check_output, require_same_bytes
from cipherbench.measure.verify.references import references
from cipherbench.measure.verify.verification import require_size


class OnFile(CaseOnInput):
    """All cases on one input share one pair of files, in the temporary folder."""

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        files = workspace.shared(_files_for, self.source)
        if findings.checksum is None:
            self.qualify(workspace)
        self.case.warm_up()

        def loop(loops: int) -> Reading:
            self._write_input(files)
            with self.must_decrypt():
                return Streamer(self.case).time(files, loops)

        speed_check = checks.CacheCheck(self.case, self.source, loop)

        def check(reading: Reading) -> None:
            is_first = findings.checksum is None
            self._check_output(files, findings)
            if not is_first:
                speed_check.after_sample(reading.seconds)
            elif self.case.operation == "encrypt":
                self._check_round_trip(files)

        return Trial(loop=loop, check=check, facts=self.facts())

    def require_room(self, size: int) -> None:
        require_room_for_files(size)

    def read_memory(self, workspace: Workspace, findings: Findings) -> Row:
        workspace.shared(_files_for, self.source).fill([])  # The other process needs the room on the disk.
        return worker.call(functools.partial(self._read_peak, findings))

    def _read_peak(self, findings: Findings) -> Row:
        with scratch_files() as files:
            self._write_input(files)
            self.case.warm_up()
            columns, _ = growth_during(lambda: Streamer(self.case).time(files))
            self._check_output(files, findings)
        return columns

    def _write_input(self, files: FilePair) -> None:
        """Write the plaintext or the reference's ciphertext, unless the last case left the same there."""
        case, source = self.case, self.source
        encrypting = case.operation == "encrypt"
        wanted = source if encrypting else (source, case.cipher, case.padding, references(case))
        if files.holds == wanted:
            return
        if encrypting:
            files.fill(chunks_of(source.reader(), source.size))
        else:
            files.fill(ciphertext_chunks(case, source.reader(), source.size))
        files.holds = wanted

    def _check_output(self, files: FilePair, findings: Findings) -> None:
        encrypted_by = self.case if self.case.operation == "encrypt" else None
        check_output(
            files, findings, self.source, encrypted_by, subject=str(self.case), problem=self.disagreement()
        )

    def _check_round_trip(self, files: FilePair) -> None:
        """Have the case's own back end decrypt the output, and compare that with the plaintext."""
        size = self.source.size
        read = self.source.reader()
        problem = f"{self.case} does not decrypt back"

        def read_up_to_the_end(start: int, count: int) -> bytes:
            return bytes(read(start, min(count, size - start))) if start < size else b""

        decrypted = passed_through(start_message(self.case, files.output_size, "decrypt"), files.read_output)
        require_size(require_same_bytes(read_up_to_the_end, decrypted, problem), size, problem)


def _files_for(workspace: Workspace, source: Input) -> FilePair:
    """`source` is here only so that `Workspace.shared` makes a pair for each input."""
    return workspace.enter_context(scratch_files())
