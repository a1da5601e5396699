"""The workbench of the `file` timer. It holds one input file and one output, and never a whole message."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure import file_memory, sampling
from cipherbench.measure.case import Case
from cipherbench.measure.file_checks import (
    checksum,
    chunks_of,
    independent_ciphertext,
    passed_through,
    require_content,
)
from cipherbench.measure.files import FilePair, Streamer, start_message
from cipherbench.measure.inputs import Input
from cipherbench.measure.timers import TIMERS
from cipherbench.measure.verification import referees, require_checksum


def streams(case: Case) -> bool:
    return case.timer == TIMERS["file"]


class _Verified(NamedTuple):
    calibration: sampling.Calibration
    checksum: int


class FileBench:
    def __init__(self, source: Input, pair: FilePair) -> None:
        self._read, self._size, self._pair = source.reader(), source.size, pair
        self._held: object = None
        self._verified: dict[Case, _Verified] = {}

    def verify(self, case: Case) -> None:
        """Check the very loop that will be timed, on the whole input. That also calibrates it."""
        problem = f"{case} disagrees with {' and '.join(dict.fromkeys(referees(case)))}"
        encrypting, output = case.operation == "encrypt", self._pair.read_output
        self._put_input(case)
        try:
            first = self._stopwatch(case, _nothing, 1)
            size = self._pair.sizes[1]
            verified = require_content(
                output, size, self._ciphertext(case) if encrypting else self._plaintext(), problem
            )
            if encrypting:
                decrypted = passed_through(start_message(case, size, "decrypt"), output)
                require_content(self._read, self._size, decrypted, f"{case} does not decrypt back")
        except DecryptionError as error:
            raise VerificationError(f"{problem}: {error}") from error
        calibration = sampling.calibrate(_nothing, functools.partial(self._stopwatch, case), first.seconds)
        self._verified[case] = _Verified(calibration, verified)

    def sample(self, case: Case) -> dict[str, float]:
        calibration, verified = self._verified[case]
        self._put_input(case)
        if calibration.settle:
            self._stopwatch(case, _nothing, 1)
        reading = self._stopwatch(case, _nothing, calibration.loops)
        require_checksum(self._checksum(), verified, case, "while being timed")
        return {"loops": calibration.loops, "seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds}

    def read_memory(self, case: Case) -> dict[str, int]:
        self._put_input(case)
        reading = file_memory.read_peak(case, self._pair)
        require_checksum(self._checksum(), self._verified[case].checksum, case, "in a fresh process")
        return reading

    def _stopwatch(self, case: Case, call: Callable[[], Any], loops: int) -> sampling.Reading:
        return Streamer(case).time(self._pair, loops)

    def _plaintext(self) -> Iterator[memoryview]:
        return chunks_of(self._read, self._size)

    def _ciphertext(self, case: Case) -> Iterator[memoryview]:
        return independent_ciphertext(case, self._read, self._size)

    def _put_input(self, case: Case) -> None:
        """Cases take turns at the one input file, so it is written again whenever they need another."""
        encrypting = case.operation == "encrypt"
        wanted = "plaintext" if encrypting else (case.cipher, case.padding, referees(case))
        if self._held != wanted:
            self._pair.fill(self._plaintext() if encrypting else self._ciphertext(case))
            self._held = wanted

    def _checksum(self) -> int:
        return checksum(self._pair.read_output, self._pair.sizes[1])


def _nothing() -> None:
    """The stopwatch of a file makes the call itself, since each pass needs the files rewound first."""
