"""A cipher's stages with their keys, on one back end."""

import functools
import sys
from contextlib import suppress

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Guard, Prepared, Step
from cipherbench.crypto.messages.layout import Layout, layout_for
from cipherbench.crypto.messages.threads import min_bytes_per_thread
from cipherbench.errors import DecryptionError


class KeyedCipher:
    """Holds the keys, and what the back end has prepared from them.

    A key is scheduled on its first use in each direction, so encrypting does not pay for decrypting.
    """

    def __init__(self, layout: Layout, keys: list[bytes], backend_name: str, threads: int) -> None:
        self.layout = layout
        self.backend_name = backend_name
        self.backend = registry.load(backend_name)
        self.threads = 1 if self.backend.TRAITS.on_gpu else threads
        self.bytes_per_thread = sys.maxsize
        """A thread is woken only for at least this much work."""
        if self.threads > 1:
            self.bytes_per_thread = min_bytes_per_thread(layout.specs, backend_name)
        self._keys = keys
        self._prepared: dict[tuple[int, bool], Prepared] = {}

    def step(self, stage: int, decrypt: bool) -> Step:
        return Step.of(self.layout.specs[stage], self._keys[stage], decrypt)

    def prepared(self, stage: int, decrypt: bool) -> Prepared:
        """One stage, with its key scheduled."""
        prepared = self._prepared.get((stage, decrypt))
        if prepared is None:
            prepared = self._prepared[stage, decrypt] = self.backend.prepare(self.step(stage, decrypt))
        return prepared

    def longest_on_one_thread(self) -> int:
        """The longest message that one call to the back end takes. A longer one may go to several threads."""
        longest = self.backend.TRAITS.longest_call
        if self.threads > 1 and self.layout.seekable:
            return min(longest, 2 * self.bytes_per_thread - 1)
        return longest

    def guard(self, decrypt: bool) -> Guard:
        """The back end's compiled guard, or else a function that declines every call. A cascade has none."""
        if len(self._keys) > 1:
            return _decline
        is_padded = self.layout.limits[0].padded_block > 0
        return self.prepared(0, decrypt).guard(is_padded, self.longest_on_one_thread()) or _decline

    def schedule_key(self, stage: int, decrypt: bool) -> None:
        """Run a stage's key schedule now. A library that keeps no schedule must start a message for that."""
        spec, prepared = self.layout.specs[stage], self.prepared(stage, decrypt)
        if self.backend.keeps_key(spec):
            return
        iv = bytes(spec.iv_size)
        if self.backend.in_parts(spec) and not spec.mode.seekable:
            prepared.stream(iv, None)
        else:
            shortest = self.layout.limits[stage].input_lengths(decrypt).shortest
            with suppress(DecryptionError):
                prepared.run_to_bytes(bytes(shortest), iv, None)

    @functools.cached_property
    def each_stage_alone(self) -> list["KeyedCipher"]:
        """Each stage of a cascade, as a cipher of its own."""
        return [
            KeyedCipher(layout_for((spec,), self.layout.padded), [key], self.backend_name, self.threads)
            for spec, key in zip(self.layout.specs, self._keys, strict=True)
        ]


def _decline(data: object, iv: object, aad: object, out: object) -> None:
    return None
