"""What a back end must provide. Padding, checks and threads are `Cipher`'s work, not a back end's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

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
