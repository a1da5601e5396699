"""What a back end must provide.

A back end is a subclass of `Backend` with three methods: `offers`, `describe` and `prepare`. `prepare` runs a
key schedule and returns a `Prepared`, whose `run` takes one message. That is enough for every method of
`Cipher`, which checks the arguments, pads, and divides the work among threads.

Everything else is optional. `Prepared.stream` takes a message in parts, and `Backend.prepare_batch` takes
many messages at once. `Prepared.native` and `Prepared.own_calls` let a timer reach the implementation without
passing through `Cipher`. The remaining methods only save time, and never change a result.

A back end's module must import on a machine that lacks its library, since every back end is asked what it
offers. So load a library on first use, and let `check` turn its absence into `BackendUnavailable`. For a C
library, `c_libraries/base.py` does all that.

`numba_scalar.py` is the shortest back end, and `tests/crypto/test_contract.py` adds one from outside.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from cipherbench.crypto.buffers import SHORT, Buffer, fill_bytes
from cipherbench.crypto.catalog import Spec


class Step(NamedTuple):
    """One stage of a cipher, under one key and in one direction."""

    spec: Spec
    key: bytes
    """Its length has been checked. In XTS it is the key for the data, followed by that for the tweak."""
    decrypt: bool
    """This is never set for a mode that is its own inverse, such as CTR."""

    @classmethod
    def of(cls, spec: Spec, key: bytes, decrypt: bool) -> "Step":
        return cls(spec, key, decrypt and not spec.mode.self_inverse)

    def result_size(self, size: Any) -> Any:
        """The length of the result for an input's length, or for an array of them. Only a tag changes it."""
        tag_size = self.spec.mode.tag_size
        return size - tag_size if self.decrypt else size + tag_size


class Stream(NamedTuple):
    """One message that is passing through one step, a part at a time."""

    update: Callable[[memoryview, memoryview], object]
    """`update(source, target)` takes the next part. Every part but the last is a whole number of blocks."""
    finish: Callable[[bytes], bytes | None] = lambda tag: b""
    """It returns the tag when encrypting. When decrypting it takes the tag, and gives None if it is wrong."""


Guard = Callable[[Any, Any, Any, Any], bytes | memoryview | None]
"""`guard(data, iv, aad, out)` is a whole call to `Cipher`, checks included, in compiled code.

It takes the caller's own objects and returns what `Cipher` would. If anything is unusual or wrong, it
returns None with every input as it was, and the call is made again in Python.
"""

Cascade = Callable[[Any, Any, Sequence[bytes]], object]
"""`cascade(source, target, ivs)` takes a message through several seekable steps, with an IV for each."""

Column = Any
"""An item for each message of a batch: a list of `bytes`, or a 2-D array of `uint8` with one in each row.

The bytes of a row are contiguous. The rows may be any distance apart, so `numpy.broadcast_to` gives every
message the same associated data.
"""


def sizes_in(column: Column) -> set[int]:
    """The different lengths of the items."""
    return set(map(len, column)) if type(column) is list else {column.shape[1]}


def as_rows(column: Column, width: int) -> Column:
    """A column whose items all have `width` bytes, as an array."""
    import numpy as np  # A single message must not load NumPy.

    if type(column) is not list:
        return column
    return np.frombuffer(b"".join(column), np.uint8).reshape(len(column), width)


class Batch(NamedTuple):
    """Many messages under one key, as columns of equal length. That length may be zero."""

    sources: Column
    targets: Column
    """A list whose items are to be replaced by the results, or writable rows that are as long as a result.

    The rows do not overlap the sources. Without a tag or padding, they may also be the very same rows.
    """
    ivs: Column | None = None
    aads: Column | None = None
    padded: bool = False
    """Whether to add PKCS#7 padding, or to check and remove it. It is set only for modes of whole blocks."""


BatchFunction = Callable[[Batch], Sequence[int]]
"""It takes the messages of a batch through one step, and returns the positions that it did not do, in order.

It leaves out a message with a wrong tag or bad padding, and may leave out any other, such as one of a length
that the mode does not accept. `Cipher` runs each of those alone, which gives its result or its error.
`Cipher` also checks the IVs first, and wipes the targets after an error. Threads may call it at once.
"""


class WrongTags(list[int]):
    """What a `BatchFunction` may return if it left out only messages with a wrong tag. None is run again."""


class Native(NamedTuple):
    """How compiled code runs a step. `kernels/native/adapters.py` says what an adapter is."""

    for_a_message: int
    """The address of the adapter that takes one message through the step."""
    state: bytes
    """The ready key, and whatever else the adapters need. They get a copy, at the start of a cache line."""
    for_a_key: int = 0
    """The address of the adapter that gives the state a new key."""
    owner: object = None
    """It keeps alive whatever the state points to."""


Pieces = Sequence[tuple[Buffer, Buffer]]
"""One message as pairs of a source and its target. A second pair is its padded last block."""


class Prepared(ABC):
    """A step whose key has been scheduled. It keeps no state between messages, and threads may share it."""

    def __init__(self, step: Step) -> None:
        self.step = step

    @abstractmethod
    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        """Take one whole message from `source` to `target`. Returns False if its tag is wrong.

        `source` and `aad` are `bytes` or flat views, which may be read-only and unaligned. For a C function,
        `buffers.address(memoryview(source))` gives the pointer. No `aad` is the same as an empty one.
        `iv` has `spec.iv_size` bytes, laid out as `docs/api.md` says, and is empty if the mode takes none.

        The message has a length that the mode accepts, which may be zero. `run` neither adds nor removes
        padding. A ciphertext ends in its tag, and `target` is exactly as long as the result.

        `target` shares no memory with the inputs, except that it may start where `source` does. In a step
        with a tag, that happens only if the back end sets `Traits.restores_after_wrong_tag`. Without that
        trait, `target` may hold anything after a wrong tag, since `Cipher` wipes it.
        """

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        """`run` into new `bytes`, or None if the tag is wrong. A library's own such call may be faster."""
        size = self.step.result_size(len(source))
        if size > SHORT:
            return self._run_to_long_bytes(size, source, iv, aad)
        target = memoryview(bytearray(size))
        return target.tobytes() if self.run(source, target, iv, aad) else None

    def _run_to_long_bytes(self, size: int, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes | None:
        """Write straight into the new `bytes`, since a long result should not be copied."""
        is_right = True

        def fill(target: memoryview) -> int:
            nonlocal is_right
            is_right = self.run(source, target, iv, aad)
            return len(target)

        result = fill_bytes(size, fill)
        return result if is_right else None

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        """Start a message that will come in parts. It is needed where `Backend.in_parts` promises it."""
        raise NotImplementedError(f"{type(self).__name__} takes only whole messages.")

    def guard(self, padded: bool, longest: int) -> Guard | None:
        """A compiled guard for messages of at most `longest` bytes, if the back end has one."""
        return None

    def native(self, setup: bool) -> Native:
        """The way in for compiled code, where `Backend.has_native` promises it. One thread will use it.

        With `setup`, it must have `for_a_key`, which is then called before any message.
        """
        raise NotImplementedError(f"{type(self).__name__} can be called only from Python.")

    def own_calls(self, pieces: Pieces, iv: bytes, aad: bytes | None) -> list[Callable[[], object]]:
        """The calls that a user of a Python library would make for one message, at their fastest.

        They are needed if `Traits.python_library` is set. Each target is as long as its result and
        `Traits.spare_room` together. A wrong tag may raise any error.
        """
        raise NotImplementedError(f"{type(self).__name__} is not a Python library.")


class Traits(NamedTuple):
    """The facts about a back end that do not depend on the cipher."""

    library: bool = False
    """It calls an outside cryptographic library, so the `call` timer runs a cascade a stage at a time."""
    python_library: bool = False
    """That library has a Python interface, which the `cipher` timer calls directly: see `own_calls`."""
    spare_room: int = 0
    """The bytes that those calls need in a target, beyond its result."""
    kernels: bool = False
    """Numba compiles it for the CPU."""
    on_gpu: bool = False
    batches: bool = False
    """It has `prepare_batch`. Otherwise a batch is a loop over its messages, in one thread."""
    may_crash: bool = False
    """It runs machine code that we have never tested: a user's, or whichever build the system has.

    That can end the process, so it is timed in a worker process. It must have `version`.
    """
    may_fail_midway: bool = False
    """It may raise at any point, as a user's code can, so an input is copied before it is overwritten."""
    restores_after_wrong_tag: bool = False
    """A step with a tag can work in place, and after a wrong tag leaves the ciphertext as it was."""
    on_vectors: Collection[str] = ()
    """Each `Algorithm.family` that runs on vector or dedicated instructions, so a thread needs more work."""
    worth_copying: int = 1 << 16
    """Up to this many bytes, copying a message to pad it is faster than a second call for its last block."""
    longest_call: int = sys.maxsize
    """The most bytes of message or of associated data that `Prepared.run` takes."""


class Backend(ABC):
    """An implementation of some of the catalog's ciphers."""

    TRAITS = Traits()

    @abstractmethod
    def offers(self, spec: Spec) -> bool:
        """Whether the back end has this cipher, even if it cannot run on this machine."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """What the back end runs on this machine, such as the version of its library."""

    @abstractmethod
    def prepare(self, step: Step) -> Prepared:
        """Run the key schedule, and compile whatever is needed."""

    def check(self) -> None:
        """Raise `BackendUnavailable` unless the back end can run here.

        Every `Cipher` that names the back end calls this, so all calls but the first must be quick.
        """
        return

    def version(self, spec: Spec) -> str | None:
        """The version of the code that runs this cipher, if each sample should record it."""
        return None

    def has_native(self, spec: Spec, setup: bool) -> bool:
        """Whether compiled code can run the cipher or, with `setup`, also its key schedule."""
        return False

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        """Why the back end refuses a key that the cipher allows, or None if it takes the key."""
        return None

    def keeps_key(self, spec: Spec) -> bool:
        """Whether one key schedule serves every message. Some libraries repeat it for each new IV."""
        return True

    def in_parts(self, spec: Spec) -> bool:
        """Whether a message can be given a part at a time.

        A seekable mode always can, through `Prepared.run`. Any other needs `Prepared.stream`.
        """
        return spec.mode.seekable

    def prepare_batch(self, step: Step) -> BatchFunction:
        """Prepare for many messages at once. It is needed if `Traits.batches` is set."""
        raise NotImplementedError(f"{type(self).__name__} takes one message at a time.")

    def prepare_cascade(self, steps: Sequence[Step]) -> Cascade | None:
        """Prepare seekable steps together, if that is faster: a GPU then transfers a message only once."""
        return None
