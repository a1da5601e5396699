"""A case on a file: verified a chunk at a time, so that no message is ever held whole."""

import functools
import zlib
from collections.abc import Callable, Iterable, Iterator

from cipherbench.crypto.backends.protocol import Step, Stream
from cipherbench.crypto.buffers import byte_view
from cipherbench.crypto.messages.chunked import Chunked, open_stream
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure import rc6_reference, worker
from cipherbench.measure.case import Case
from cipherbench.measure.contestant import Bench, Proof, Ready, Row
from cipherbench.measure.inputs import Input, Read
from cipherbench.measure.memory import growth_during
from cipherbench.measure.memory_case import CaseOnInput
from cipherbench.measure.own import checks
from cipherbench.measure.streaming import FilePair, Streamer, require_room, scratch_files, start_message
from cipherbench.measure.timing import Reading
from cipherbench.measure.verification import PLAIN_PYTHON, referees, require_checksum, require_equal
from cipherbench.sizes import KiB

_CHUNK = 448 * KiB
"""Not the timed loop's, so that a fault at the seam between two chunks cannot be the same in both."""
_RC6_SPAN = 128


class OnFile(CaseOnInput):
    def look(self, size: int) -> None:
        require_room(size)

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        case, source, pair = self.case, self.source, bench.shared(_files_for, self.source)
        if not proof:
            self.qualify(bench)
        case.warm_up()

        def time(loops: int) -> Reading:
            self.put_input(pair)
            try:
                return Streamer(case).time(pair, loops)
            except DecryptionError as error:
                raise VerificationError(f"{self.disagreement()}: {error}") from error

        def check(reading: Reading) -> None:
            verified = bool(proof)
            self.check_output(pair, proof)
            if verified:
                speed_check.vouch_for(reading.seconds)
            elif case.operation == "encrypt":
                decrypted = passed_through(start_message(case, pair.sizes[1], "decrypt"), pair.read_output)
                require_content(source.reader(), source.size, decrypted, f"{case} does not decrypt back")

        speed_check = checks.SpeedCheck(case, source, time)
        return Ready(time, check, self.facts())

    def put_input(self, pair: FilePair) -> None:
        """Cases take turns at the one input file, so it is written again whenever they need another."""
        case, encrypting = self.case, self.case.operation == "encrypt"
        wanted = "plaintext" if encrypting else (case.cipher, case.padding, referees(case))
        if pair.holds != wanted:
            pair.fill(self._plaintext() if encrypting else self._ciphertext())
            pair.holds = wanted

    def check_output(self, pair: FilePair, proof: Proof) -> None:
        expected = self._ciphertext if self.case.operation == "encrypt" else self._plaintext
        check_file(pair, proof, expected, str(self.case), self.disagreement())

    def read_memory(self, bench: Bench, proof: Proof) -> Row:
        bench.shared(_files_for, self.source).fill([])  # The other process needs the room.
        return worker.call(functools.partial(self._read_peak, proof))

    def _read_peak(self, proof: Proof) -> Row:
        with scratch_files() as pair:
            self.put_input(pair)
            self.case.warm_up()
            reading, _ = growth_during(lambda: Streamer(self.case).time(pair))
            self.check_output(pair, proof)
        return reading

    def _plaintext(self) -> Iterator[memoryview]:
        return chunks_of(self.source.reader(), self.source.size)

    def _ciphertext(self) -> Iterator[memoryview]:
        return independent_ciphertext(self.case, self.source.reader(), self.source.size)


def _files_for(bench: Bench, source: Input) -> FilePair:
    return bench.enter_context(scratch_files())


def chunks_of(read: Read, size: int) -> Iterator[memoryview]:
    for start in range(0, size, _CHUNK):
        yield byte_view(read(start, min(_CHUNK, size - start)), "data")


def passed_through(message: Chunked, read: Read) -> Iterator[memoryview]:
    """The result, in chunks that are each good until the next is asked for."""
    result = memoryview(bytearray(min(_CHUNK, message.body)))
    for chunk in chunks_of(read, message.body):
        message.update(chunk, result[: len(chunk)])
        yield result[: len(chunk)]
    tail = byte_view(read(message.body, message.size - message.body), "data")
    yield memoryview(message.finish(bytearray(tail)))


def independent_ciphertext(case: Case, read: Read, size: int) -> Iterator[memoryview]:
    """By the case's referees."""
    ivs, streams = [iv or b"" for iv in case.ivs], []
    for spec, key, iv, referee in zip(case.specs, case.keys, ivs, referees(case), strict=True):
        step = Step.of(spec, key, False)
        streams.append(_checked_rc6(step, iv) if referee == PLAIN_PYTHON else open_stream(step, iv, referee))
    layout = layout_of(case.cipher, case.padding is not None)
    return passed_through(Chunked(layout, streams, ivs, size, False), read)


def _checked_rc6(step: Step, iv: bytes) -> Stream:
    """What `numba-scalar` makes, once plain Python agrees on the start of every chunk and on the tail."""
    stream, round_keys = open_stream(step, iv, "numba-scalar"), rc6_reference.key_schedule(step.key)
    start, before = 0, (b"", b"")

    def update(source: memoryview, target: memoryview) -> None:
        nonlocal start, before
        head, last = bytes(source[:_RC6_SPAN]), bytes(source[-rc6_reference.BLOCK :])
        stream.update(source, target)
        expected = rc6_reference.encrypt_span(round_keys, step.spec.mode.name, iv, start, head, before)
        problem = f"{step.spec.name} on numba-scalar disagrees with {PLAIN_PYTHON} from byte {start:,}"
        require_equal(target[: len(head)], expected, problem)
        start, before = start + len(source), (last, bytes(target[-rc6_reference.BLOCK :]))

    return Stream(update)


def require_content(read: Read, size: int, expected: Iterable[memoryview], problem: str) -> int:
    """The `size` bytes that `read` gives must be those of the chunks. Returns their `checksum`."""
    start = value = 0
    for chunk in expected:
        if start + len(chunk) <= size:
            require_equal(read(start, len(chunk)), chunk, f"{problem}, counting from byte {start:,}")
        start, value = start + len(chunk), zlib.crc32(chunk, value)
    if start != size:
        raise VerificationError(f"{problem}: it gave {size:,} bytes, not {start:,}.")
    return value


def check_file(
    pair: FilePair, proof: Proof, expected: Callable[[], Iterable[memoryview]], subject: str, problem: str
) -> None:
    """The first output in full, and later ones by their CRC."""
    output, size = pair.read_output, pair.sizes[1]
    if "checksum" in proof:
        value = functools.reduce(lambda value, chunk: zlib.crc32(chunk, value), chunks_of(output, size), 0)
        require_checksum(
            value, proof["checksum"], subject, f"on a file of {pair.sizes[0]:,} bytes while being timed"
        )
    else:
        proof["checksum"] = require_content(output, size, expected(), problem)
