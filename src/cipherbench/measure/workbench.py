"""One input's buffers, which all of its cases share, and the verified trials that run on them."""

import mmap
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from cipherbench.buffers import byte_view
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure import memory, own_behaviour, sampling
from cipherbench.measure.case import Case, Trial
from cipherbench.measure.fresh import in_fresh_process
from cipherbench.measure.inputs import Input
from cipherbench.measure.verification import (
    encrypt_independently,
    referees,
    require_checksum,
    require_equal,
)
from cipherbench.sizes import MiB

KEPT_CIPHERTEXT = 128 * MiB
"""Ciphertexts are kept for the decryption cases up to this much in all. Others are made again when needed."""


def memory_needed(size: int, cases: Sequence[Case], read_memory: bool) -> int:
    """The most that a workbench allocates: its three buffers, and a call's results or a check's.

    A memory probe has its own input and results. The workbench gives up a buffer to make room for them.
    """
    results = max(
        case.timer.copies or (0 if case.timer.uses_out else min(2, len(case.specs))) for case in cases
    )
    checks = own_behaviour.COPIES * any(map(own_behaviour.is_own, cases))
    return (3 + max(results, read_memory, checks)) * size + KEPT_CIPHERTEXT


def verification_order(case: Case) -> tuple[object, ...]:
    """Cases that share a reference ciphertext come together, decryption first as it proves the round trip."""
    return _message(case), referees(case), case.operation


def _message(case: Case) -> tuple[str, str]:
    return case.cipher, case.padding or ""


class Workbench:
    def __init__(self, source: Input, cases: Iterable[Case]) -> None:
        self._plaintext = byte_view(source.load(), source.label).toreadonly()
        if len(self._plaintext) != source.size:
            raise ValueError(
                f"{source.label} was {source.size:,} bytes, and is now {len(self._plaintext):,}."
            )
        room = max(case.ciphertext_size(source.size) for case in cases)
        self._ciphertext, self._out = np.zeros(room, np.uint8).data, np.zeros(room, np.uint8).data
        self._held: tuple[str, str] | None = None  # Whose ciphertext is in the buffer, and who made it.
        self._held_from: tuple[str, ...] = ()
        self._kept: dict[tuple[str, str], bytes] = {}
        self._quickest: dict[tuple[str, str], tuple[float, Case]] = {}
        self._round_trips: set[tuple[object, ...]] = set()
        self._trials: dict[Case, tuple[Trial, sampling.Calibration]] = {}
        self._checksums: dict[Case, int] = {}

    def verify(self, case: Case) -> None:
        """Check the very call that will be timed, on the whole input. That also calibrates it."""
        if (self._held, self._held_from) != (_message(case), referees(case)):
            self._encrypt_independently(case)
        ciphertext = self._ciphertext_of(case)
        expected = ciphertext if case.operation == "encrypt" else self._plaintext
        problem = f"{case} disagrees with {' and '.join(dict.fromkeys(referees(case)))}"
        try:
            trial = case.timer.bind(case, self._source_of(case), self._out)
            self._spoil_out(expected)
            first = trial.stopwatch(trial.call, 1)
            require_equal(trial.output(first.returned), expected, problem)
            first = first._replace(returned=None)
            self._check_round_trip(case, ciphertext)
        except DecryptionError as error:
            raise VerificationError(f"{problem}: {error}") from error
        calibration = sampling.calibrate(trial.call, trial.stopwatch, first.seconds)
        self._trials[case], self._checksums[case] = (trial, calibration), zlib.crc32(expected)
        if case.operation == "decrypt":
            known = self._quickest.setdefault(_message(case), (first.seconds, case))
            self._quickest[_message(case)] = min(known, (first.seconds, case), key=lambda each: each[0])

    def sample(self, case: Case) -> dict[str, float]:
        (trial, calibration), checksum = self._trials[case], self._checksums[case]
        self._restore_input(case)
        reading = sampling.sample(trial.call, trial.stopwatch, calibration, self._nick_out)
        require_checksum(zlib.crc32(trial.output(reading.returned)), checksum, case, "while being timed")
        return {"loops": calibration.loops, "seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds}

    def time_one_call(self, case: Case) -> float:
        trial, _ = self._trials[case]
        self._restore_input(case)
        return sampling.sample(trial.call, trial.stopwatch, sampling.Calibration(1, settle=True)).seconds

    def read_memory(self, case: Case) -> dict[str, int | None]:
        """No sample can follow this: the trials and their buffer are freed, to make room for the probe."""
        self._trials.clear()
        self._out = memoryview(b"")
        self._restore_input(case)
        reading = in_fresh_process(memory.read_peak, self._source_of(case), case)
        require_checksum(reading.pop("checksum"), self._checksums[case], case, "in a fresh process")
        return reading

    def _ciphertext_of(self, case: Case) -> memoryview:
        return self._ciphertext[: case.ciphertext_size(len(self._plaintext))]

    def _source_of(self, case: Case) -> memoryview:
        return self._plaintext if case.operation == "encrypt" else self._ciphertext_of(case).toreadonly()

    def _encrypt_independently(self, case: Case) -> None:
        ciphertext = encrypt_independently(case, self._plaintext, self._ciphertext)
        self._held, self._held_from = _message(case), referees(case)
        if sum(map(len, self._kept.values())) + len(ciphertext) <= KEPT_CIPHERTEXT:
            self._kept[self._held] = bytes(ciphertext)

    def _restore_input(self, case: Case) -> None:
        """Put a decryption case's ciphertext back into the buffer that all of them read.

        The quickest back end makes it. Were that one wrong, the case's result would fail its checksum.
        """
        message = _message(case)
        if case.operation == "encrypt" or self._held == message:
            return
        if message in self._kept:
            self._ciphertext_of(case)[:] = self._kept[message]
        else:
            _, quickest = self._quickest[message]
            quickest.new_cipher().encrypt(self._plaintext, iv=case.ivs, out=self._ciphertext)
        self._held, self._held_from = message, ()

    def _spoil_out(self, expected: memoryview) -> None:
        """Make every byte wrong, or a call that skips some would pass on the previous case's work."""
        np.invert(np.asarray(expected), out=np.asarray(self._out[: len(expected)]))

    def _nick_out(self) -> None:
        """The same before a sample, but only a byte in each page, so as to leave the caches as they are."""
        np.asarray(self._out)[:: mmap.PAGESIZE] ^= 1

    def _check_round_trip(self, case: Case, ciphertext: memoryview) -> None:
        """An encryption must decrypt back. A decryption case has just shown that it does."""
        implementation = (case.cipher, case.padding, case.backend, case.threads)
        if case.operation == "encrypt" and implementation not in self._round_trips:
            self._spoil_out(self._plaintext)
            decrypted = case.new_cipher().decrypt(ciphertext, iv=case.ivs, out=self._out)
            require_equal(decrypted, self._plaintext, f"{case} does not decrypt back")
        self._round_trips.add(implementation)
