"""What a back end must provide. Padding, checks and threads are `Cipher`'s work, not a back end's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from cipherbench.buffers import Buffer
from cipherbench.catalog import Spec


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
Either may be empty. Each is bytes or a flat view, and in all else is as the source of a transform.
"""

Sealer = Callable[[Buffer, memoryview | None, bytes, Buffer | None], Buffer | None]
"""`sealer(source, target, iv, aad)` takes one message through a step with a tag, which ends the ciphertext.

It returns `target`, which has just the result's length and lies apart from `source`, or without one new
bytes. For a wrong tag it returns None, and may leave plaintext in `target`.
"""

LONGEST_CALL = 2**31 - 64
"""Bytes of message or of AAD. In places the libraries count them in a C int."""


class Backend(Protocol):
    """Each adapter module is one of these. The last two functions are for those that need them."""

    def offers(self, spec: Spec) -> bool:
        """Whether the back end has this cipher, even if it cannot run on this machine."""

    def check(self) -> None:
        """Raise `BackendUnavailable` unless the back end can run here. Quick after the first time."""

    def prepare(self, steps: Sequence[Step]) -> Transform:
        """Run the key schedules of seekable steps, compiling whatever is needed."""

    def describe(self) -> dict[str, str]:
        """For the machine record: what this back end runs on this machine."""

    def prepare_stream(self, step: Step) -> Opener:
        """Like `prepare`, for a step that cannot seek."""

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        """Why a library refuses a key that the cipher allows, if it does."""


class Library(Backend, Protocol):
    """A back end where each call has a price, so that a whole message should take as few as can be."""

    WORTH_COPYING: int
    """Bytes. Copying this much costs no more than another call does."""

    def prepare_whole(self, step: Step) -> Whole:
        """Run the key schedule, if the library can keep it."""

    def prepare_sealer(self, step: Step) -> Sealer:
        """The same for a step with a tag."""

    def keeps_key(self, spec: Spec) -> bool:
        """Whether what those two return serves a new IV without running the key schedule again."""
