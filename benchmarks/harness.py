"""Racing calls that this process has made ready, as contestants of the package's engine."""

import functools
import mmap
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import peers

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant, Findings, Row, Workspace
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify import rc6_reference
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import KiB, MiB, format_size

SIMD, SCALAR = "numba-simd", "numba-scalar"
RC6_CHECKED = 16 * KiB


class Entrant(NamedTuple):
    call: peers.Call
    """Writes its result to the start of the race's array, or returns it as bytes or a list of bytes."""
    expected: Any
    """None for a probe of the hardware, which has no result."""
    size: float
    """The bytes that one call stands for."""


@dataclass(eq=False, repr=False)
class _Entered(Contestant):
    race: str
    label: str
    entrant: Entrant
    out: Any

    def labels(self) -> list[Row]:
        return [{"backend": self.label}]

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        self.entrant.call()  # It may load a kernel, which would pass for a call too slow to loop.
        self.out[:] = 0
        return Trial(self.entrant.call, check=self._check)

    def _check(self, reading: Reading) -> None:
        result, expected = reading.returned, self.entrant.expected
        if expected is not None:
            if isinstance(result, list):
                result = b"".join(result)
            elif not isinstance(result, bytes):
                result = self.out[: len(expected)]
            require_equal(result, expected, f"{self.race} on {self.label} disagrees with the reference")


def take_turns(name: str, entrants: Mapping[str, Entrant], out: Any, rounds: int) -> dict[str, Estimate]:
    """Each entrant's speed in MiB/s. They hold open libraries, so they stay in this process."""
    entered = {label: _Entered(name, label, each, out) for label, each in entrants.items()}
    rows = driver.measure(Plan(dict.fromkeys(entered.values(), rounds), noise=None))
    return {
        label: each.entrant.size / MiB / driver.median_seconds(rows[each]) for label, each in entered.items()
    }


class Workload:
    """One cipher under one key on one message: its ciphertext, and the entrants to race on it."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size, self.spec = name, size, catalog.SPECS[name]
        generator = random.Random(name)
        self.key, self.iv = generator.randbytes(self.spec.algorithm.key_size), some_iv(self.spec, generator)
        self.plaintext = filled(size, np.random.default_rng(0).bytes(size))
        self.out = filled(size + self.spec.mode.tag_size + peers.SPARE)
        self.ciphertext = filled(size + self.spec.mode.tag_size, self._reference())

    def _reference(self) -> Any:
        if call := peers.pycryptodome(self.task("encrypt")):
            return call() or self.out[: self.size + self.spec.mode.tag_size]
        # Plain Python checks the start of the scalar kernel's RC6. In a race, Crypto++ checks it all.
        result, start = self.cipher(SCALAR).encrypt(self.plaintext, iv=self.iv), self.plaintext[:RC6_CHECKED]
        schedule, mode = rc6_reference.key_schedule(self.key), self.spec.mode.name
        expected = rc6_reference.encrypt_span(schedule, mode, self.iv, 0, start.tobytes(), (b"", b""))
        require_equal(result[:RC6_CHECKED], expected, f"{self.name} disagrees with plain Python")
        return result

    def task(self, operation: str) -> peers.Task:
        source = self.plaintext if operation == "encrypt" else self.ciphertext
        return peers.Task(self.name, self.key, self.iv, source.data, self.out.data, operation)

    def result(self, operation: str) -> Any:
        return self.ciphertext if operation == "encrypt" else self.plaintext

    def cipher(self, backend: str, threads: int = 1) -> cb.Cipher:
        return cb.Cipher(self.name, self.key, backend=backend, threads=threads, padding=None)

    def ours(self, operation: str = "encrypt", backend: str = SIMD, threads: int = 1) -> Entrant:
        method, result = (
            getattr(self.cipher(backend, threads).prepare(operation), operation),
            self.result(operation),
        )
        call = functools.partial(
            method, self.task(operation).source, iv=self.iv, out=self.out.data[: len(result)]
        )
        return Entrant(call, result, self.size)

    def theirs(self, operation: str = "encrypt", names: Iterable[str] = peers.PEERS) -> dict[str, Entrant]:
        """Those of the named peers that are installed and have the cipher."""
        calls = {peer: peers.PEERS[peer](self.task(operation)) for peer in names if peer in peers.found()}
        result, other_tag = self.result(operation), "libsodium" * self.name.startswith("aegis")
        return {
            peer: Entrant(call, result[: self.size] if peer == other_tag else result, self.size)
            for peer, call in calls.items()
            if call
        }

    def race(self, entrants: Mapping[str, Entrant], rounds: int) -> dict[str, Estimate]:
        return take_turns(f"{self.name} of {format_size(self.size)}", entrants, self.out, rounds)


def some_iv(spec: catalog.Spec, generator: random.Random) -> bytes | None:
    """With a counter that starts where every peer can follow it."""
    iv = generator.randbytes(spec.iv_size)
    if spec.name == "chacha20":
        return (1).to_bytes(4, "little") + iv[4:]
    return iv[:-4] + b"\0" + iv[-3:] if spec.mode.name == "ctr" else iv or None


def filled(size: int, content: Any = b"") -> Any:
    """An array at the start of a page, so that no run is luckier than another in its alignment."""
    room = np.zeros(size + mmap.PAGESIZE, np.uint8)
    array = room[-room.ctypes.data % mmap.PAGESIZE :][:size]
    array[: len(content)] = np.frombuffer(content, np.uint8)
    return array
