"""What a back end must provide. Padding, checks and threads are `Cipher`'s work, not a back end's."""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from cipherbench.crypto.backends.batch import Many
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec


class Step(NamedTuple):
    """One stage of a cipher, in one direction."""

    spec: Spec
    key: bytes
    decrypt: bool
    """Never set for a mode that is its own inverse."""

    @classmethod
    def of(cls, spec: Spec, key: bytes, decrypt: bool) -> "Step":
        return cls(spec, key, decrypt and not spec.mode.self_inverse)


Transform = Callable[..., object]
"""`transform(source, target, *ivs)` runs prepared seekable steps, and keeps no state between calls.

`source` and `target` are flat byte views of one length, which may be zero and is a whole number of blocks
where a mode needs that. They are the same memory or do not overlap. Each step has an IV, `b""` if its mode
takes none. Several threads may call one transform at once.
"""


class Stream(NamedTuple):
    """One message on its way through a step that cannot seek."""

    update: Callable[[memoryview, memoryview], object]
    """Takes the next part, as a transform does. Every part but the last is a whole number of blocks."""
    finish: Callable[[bytes], bytes | None] = lambda tag: b""
    """Returns the tag when encrypting. When decrypting it takes the tag, and returns None if it is wrong."""


Opener = Callable[[bytes, memoryview | None], Stream]
"""`opener(iv, aad)` starts a message."""

Whole = Callable[[Buffer, memoryview | None, bytes, Buffer], bytes]
"""`whole(body, target, iv, tail)` takes one message through one step, in any mode that has no tag.

The result of `body` goes to the start of `target`, which may be longer, and that of `tail` is returned.
Either may be empty, and one always is in a mode that takes no parts. Each is bytes or a flat view, and
in all else is as the source of a transform.
"""

Sealer = Callable[[Buffer, memoryview | None, bytes, Buffer | None], Buffer | None]
"""`sealer(source, target, iv, aad)` takes one message through a step with a tag, which ends the ciphertext.

It returns `target`, which has just the result's length and lies apart from `source`, or without one new
bytes. For a wrong tag it returns None, and may leave plaintext in `target`, or raises `DecryptionError` with
nothing written. A kernel always has a target, which may start where `source` does, and leaves no plaintext.
"""

LONGEST_CALL = 2**31 - 64
"""Bytes of message or of AAD. In places the libraries count them in a C int."""


class Traits(NamedTuple):
    """What a back end says of itself."""

    library: bool = False
    """Each call has a price, and the key may not outlast it. `prepare` of one step gives a `Whole`."""
    kernels: bool = False
    """Compiled by Numba for the CPU."""
    on_gpu: bool = False
    may_crash: bool = False
    """It runs a reader's machine code, which can end the process."""
    on_vectors: Collection[str] = ()
    """The families that run on vectors or their own instructions, so fast that a thread needs more work."""
    worth_copying: int = 4096
    """Bytes. Copying this much costs no more than another call does."""
    longest_call: int = sys.maxsize


class Backend(Protocol):
    """Each adapter is one of these. It needs only those `prepare` functions that its ciphers call for."""

    TRAITS: Traits

    def offers(self, spec: Spec) -> bool:
        """Whether the back end has this cipher, even if it cannot run on this machine."""

    def in_parts(self, spec: Spec) -> bool:
        """Whether it takes a message of this cipher a part at a time, by `prepare` or `prepare_stream`."""

    def check(self) -> None:
        """Raise `BackendUnavailable` unless the back end can run here. Quick after the first time."""

    def describe(self) -> dict[str, str]:
        """For the machine record: what this back end runs on this machine."""

    def prepare(self, steps: Sequence[Step]) -> Transform:
        """Run the key schedules of seekable steps, compiling whatever is needed."""

    def prepare_stream(self, step: Step) -> Opener:
        """For a step that cannot seek, and is taken in parts."""

    def prepare_whole(self, step: Step) -> Whole:
        """For a step that cannot seek, and has no tag."""

    def prepare_sealer(self, step: Step) -> Sealer:
        """For a step with a tag."""

    def prepare_many(self, step: Step) -> Many:
        """If it does better on many messages than a loop would, for every cipher that it offers."""

    def shortcut_to(self, prepared: object, step: Step, longest: int) -> Callable[..., int]:
        """If it has one: `shortcut(data, iv, aad, out)` on a caller's own objects, checks included.

        It gives the length of the result that `out` now starts with, or else -1 with every input as it was.
        """

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        """Of a library: why it refuses a key that the cipher allows, if it does."""

    def keeps_key(self, spec: Spec) -> bool:
        """Of a library: whether what it has prepared serves a new IV without another key schedule."""
