"""The buffers that all cases in memory share, so that a run needs room for a few and not for a few each."""

import functools
import math
import mmap
from typing import NamedTuple

import numpy as np

from cipherbench.crypto.buffers import byte_view
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.case import SPARE_ROOM
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.engine.contestant import Findings, Workspace
from cipherbench.measure.inputs import Input
from cipherbench.measure.statistics.column_names import SETUP_TIMERS
from cipherbench.measure.verify.expected_output import encrypt_independently
from cipherbench.measure.verify.references import references
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import MiB

KEPT_CIPHERTEXT = 128 * MiB
"""Ciphertexts are kept for the decryption cases up to this much in all. Others are made again when needed."""


class Ciphertext(NamedTuple):
    """Names a ciphertext. Contestants that differ only in back end, timer or direction have the same one."""

    source: Input
    cipher: str
    padding: str | None
    messages: int
    aad_bytes: int

    @classmethod
    def of(cls, contestant: CaseOnInput) -> "Ciphertext":
        case = contestant.case
        return cls(contestant.source, case.cipher, case.padding, case.messages, case.aad_bytes)


class SharedBuffers:
    """The plaintext of each input, a message buffer, and the buffer `out` for results.

    During verification, the message buffer holds the reference implementation's ciphertext. After that, it
    holds the input of whichever case is about to take a sample.
    """

    def __init__(self, workspace: Workspace) -> None:
        size = SPARE_ROOM + max(
            each.case.ciphertext_size(each.source.size)
            for each in workspace.contestants
            if isinstance(each, CaseOnInput) and each.shares_buffers
        )
        # Ones and not zeros, so that every page is mapped before anything is timed.
        self._message = np.ones(size, np.uint8).data
        self.out = np.ones(size, np.uint8).data
        self._plaintext = functools.cache(load_plaintext)
        self._in_message: Ciphertext | Input | None = None
        self._made_by: tuple[str, ...] = ()  # The reference implementations behind it, if any.
        self._kept: dict[Ciphertext, bytes] = {}
        self._makers: dict[Ciphertext, list[tuple[CaseOnInput, Findings]]] = {}
        self._round_trips: set[tuple[Ciphertext, str, int]] = set()

    def add_maker(self, contestant: CaseOnInput, findings: Findings) -> None:
        """Note that this contestant's back end can make its ciphertext, whenever that is needed again."""
        self._makers.setdefault(Ciphertext.of(contestant), []).append((contestant, findings))

    def make_reference_ciphertext(self, contestant: CaseOnInput) -> None:
        """Have the contestant's reference implementations encrypt its input into the message buffer."""
        makers = references(contestant.case)
        if self._in_message != Ciphertext.of(contestant) or self._made_by != makers:
            encrypt_independently(contestant.case, self._plaintext(contestant.source), self._message)
            self._note_ciphertext(contestant, makers)

    def expected_of(self, contestant: CaseOnInput) -> memoryview:
        """Return the right result. This must directly follow `make_reference_ciphertext`."""
        if contestant.case.operation == "encrypt":
            return self._ciphertext(contestant)
        return self._plaintext(contestant.source)

    def input_of(self, contestant: CaseOnInput) -> memoryview:
        """Return its plaintext or, for decryption, put its ciphertext in the message buffer and return that.

        A ciphertext that was not kept is made again by the quickest back end. If that one were wrong, the
        decrypted result would fail its checksum.
        """
        plaintext = self._plaintext(contestant.source)
        if contestant.case.operation == "encrypt":
            return plaintext
        wanted = Ciphertext.of(contestant)
        if self._in_message != wanted:
            if wanted in self._kept:
                self._ciphertext(contestant)[:] = self._kept[wanted]
            else:
                maker, _ = min(self._makers[wanted], key=lambda each: _cost_of_encrypting(*each))
                maker.case.bound("encrypt", plaintext, self._message)()
            self._note_ciphertext(contestant, made_by=())
        return self._ciphertext(contestant).toreadonly()

    def input_in_message_buffer(self, contestant: CaseOnInput) -> memoryview:
        """Like `input_of`, but a plaintext goes into the message buffer too. Verification must be over.

        A buffer's address can favour a case in every process alike, so both directions must use the same.
        """
        if contestant.case.operation != "encrypt":
            return self.input_of(contestant)
        source = contestant.source
        if self._in_message != source:
            self._message[: source.size] = self._plaintext(source)
            self._in_message = source
        return self._message[: source.size].toreadonly()

    def spoil_out(self, expected: memoryview) -> None:
        """Make every byte of `out` wrong. Otherwise a call that skips some could pass on another's work."""
        np.invert(np.asarray(expected), out=np.asarray(self.out[: len(expected)]))

    def spoil_out_lightly(self, size: int) -> None:
        """Change one byte in each page of `out`. That is enough before a sample, and spares the caches."""
        np.asarray(self.out)[: size : mmap.PAGESIZE] += 1

    def check_round_trip(self, contestant: CaseOnInput) -> None:
        """Have the back end decrypt the ciphertext, unless one of its decryption cases has just done so."""
        case = contestant.case
        round_trip = (Ciphertext.of(contestant), case.backend, case.threads)
        if case.operation == "encrypt" and round_trip not in self._round_trips:
            plaintext = self._plaintext(contestant.source)
            self.spoil_out(plaintext)
            problem = f"{case} does not decrypt back"
            try:
                decrypted = case.bound("decrypt", self._ciphertext(contestant), self.out)()
            except DecryptionError as error:
                raise VerificationError(f"{problem}: {error}") from error
            require_equal(decrypted, plaintext, problem)
        self._round_trips.add(round_trip)

    def _ciphertext(self, contestant: CaseOnInput) -> memoryview:
        return self._message[: contestant.case.ciphertext_size(contestant.source.size)]

    def _note_ciphertext(self, contestant: CaseOnInput, made_by: tuple[str, ...]) -> None:
        """Note that the message buffer holds the contestant's ciphertext, and keep a copy if it fits."""
        name = Ciphertext.of(contestant)
        self._in_message = name
        self._made_by = made_by
        ciphertext = self._ciphertext(contestant)
        if name not in self._kept and sum(map(len, self._kept.values())) + len(ciphertext) <= KEPT_CIPHERTEXT:
            self._kept[name] = bytes(ciphertext)


def _cost_of_encrypting(contestant: CaseOnInput, findings: Findings) -> tuple[bool, float]:
    """Rank a back end that may crash last, since its crash would be blamed on the case that is decrypting."""
    shows_its_speed = contestant.case.timer.name not in SETUP_TIMERS
    return contestant.may_crash, findings.seconds if shows_its_speed else math.inf


def load_plaintext(source: Input) -> memoryview:
    """Load an input, and refuse one whose size has changed since the run was planned."""
    plaintext = byte_view(source.load(), source.label).toreadonly()
    if len(plaintext) != source.size:
        raise ValueError(f"{source.label} was {source.size:,} bytes, and is now {len(plaintext):,}.")
    return plaintext
