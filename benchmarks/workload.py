"""One cipher under one key on one message: its reference results, and the entrants to race on it."""

import functools
import random
from collections.abc import Iterable, Mapping

import numpy as np
import peers
from harness import Entrant, take_turns

import cipherbench as cb
from cipherbench import catalog
from cipherbench.measure import rc6_reference
from cipherbench.measure.verification import require_equal
from cipherbench.results.estimate import Estimate
from cipherbench.sizes import KiB, format_size

SIMD, SCALAR = "numba-simd", "numba-scalar"
RC6_CHECKED = 16 * KiB


class Workload:
    """A race may take any start of the message, because its result is the start of the reference."""

    def __init__(self, name: str, source: memoryview) -> None:
        self.name, self.source, self.spec = name, source, catalog.SPECS[name]
        generator = random.Random(name)
        self.key = generator.randbytes(self.spec.algorithm.key_size)
        self.iv = generator.randbytes(self.spec.iv_size) or None
        if name == "chacha20":
            self.iv = bytes(4) + self.iv[4:]
        self.out = np.zeros(len(source) + peers.SPARE, np.uint8)
        self.reference = functools.cache(self._reference)

    def _reference(self, operation: str) -> memoryview:
        if operation == "decrypt" and self.spec.mode.self_inverse:
            return self.reference("encrypt")
        if self.spec.algorithm.family == "rc6":
            return self._rc6_reference(operation)
        result = memoryview(bytearray(len(self.source)))
        peers.pycryptodome(self.name, self.key, self.iv, self.source, result, operation)()
        return result

    def _rc6_reference(self, operation: str) -> memoryview:
        """Plain Python checks the start of the scalar kernel's result. In a race, Crypto++ checks it all."""
        cipher = cb.Cipher(self.name, self.key, backend=SCALAR, padding=None)
        result = memoryview(getattr(cipher, operation)(self.source, iv=self.iv))
        plain, encrypted = (self.source, result) if operation == "encrypt" else (result, self.source)
        schedule, start = rc6_reference.key_schedule(self.key), bytes(plain[:RC6_CHECKED])
        expected = rc6_reference.encrypt_span(schedule, self.spec.mode.name, self.iv, 0, start, (b"", b""))
        require_equal(encrypted[:RC6_CHECKED], expected, f"{self.name} disagrees with plain Python")
        return result

    def cipher(self, backend: str, threads: int = 1) -> cb.Cipher:
        return cb.Cipher(self.name, self.key, backend=backend, threads=threads, padding=None)

    def ours(self, size: int, backend: str = SIMD, operation: str = "encrypt", threads: int = 1) -> Entrant:
        method = getattr(self.cipher(backend, threads).prepare(operation), operation)
        call = functools.partial(method, self.source[:size], iv=self.iv, out=self.out.data[:size])
        return Entrant(call, self.reference(operation)[:size], size)

    def theirs(self, size: int, names: Iterable[str]) -> dict[str, Entrant]:
        """Those of the named peers that are installed and have the cipher."""
        arguments = self.name, self.key, self.iv, self.source[:size], self.out.data
        calls = {peer: peers.PEERS[peer](*arguments) for peer in names if peer in peers.found()}
        return {
            peer: Entrant(call, self.reference("encrypt")[:size], size)
            for peer, call in calls.items()
            if call
        }

    def race(
        self, size: int, entrants: Mapping[str, Entrant], rounds: int, brevity: int = 1
    ) -> dict[str, Estimate]:
        return take_turns(f"{self.name} of {format_size(size)}", entrants, self.out[:size], rounds, brevity)
