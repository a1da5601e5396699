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
"""`transform(source, target, *ivs)` runs prepared steps over a message, and keeps no state between calls.

`source` and `target` are flat byte views of one length, which may be zero and is a whole number of blocks
where a mode needs that. They are the same memory or do not overlap. Each step has an IV, `b""` if its mode
takes none. Several threads may call one transform at once.
"""


class Backend(Protocol):
    """Each adapter module is one of these."""

    def offers(self, spec: Spec) -> bool:
        """Whether the back end has this cipher, even if it cannot run on this machine."""

    def check(self) -> None:
        """Raise `BackendUnavailable` unless the back end can run here. Quick after the first time."""

    def prepare(self, steps: Sequence[Step]) -> Transform:
        """Run the key schedules, compiling whatever is needed."""

    def describe(self) -> dict[str, str]:
        """For the machine record: what this back end runs on this machine."""
