"""`Case`: one cipher, on one back end, in one direction, inside one `Timer`.

This module imports NumPy only for batches, since a case's memory is read in a process that holds little else.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher import Cipher
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.own import installed
from cipherbench.measure.own.implementation import Implementation
from cipherbench.measure.system.memory import growth_during
from cipherbench.measure.trial import Trial
from cipherbench.measure.worker import resident_pages
from cipherbench.sizes import KiB, MiB, format_size

WARM_UP_SIZE = 4 * KiB
CHUNK = MiB
"""The bytes that a timer on files reads at a time, for each thread."""
SPARE_ROOM = 64
"""The buffer for a result is this much longer than the ciphertext, since some libraries ask for more room."""


class Message(NamedTuple):
    """One message of a series, with a key and an IV for each stage of the cipher."""

    keys: list[bytes]
    ivs: list[bytes | None]
    source: memoryview
    """Its plaintext or, for decryption, a valid ciphertext."""
    out: memoryview
    """Room for its result. Several messages may share it."""


@dataclass(frozen=True)
class Timer:
    """A named choice of what is inside the timed region, such as whether the key schedule is.

    `standard_timers` has the usual ones. This one times a call of the user's own:

        Timer("mine", lambda case, source, out: Trial(lambda: encrypt(case.keys[0], source)))
    """

    name: str
    bind: Callable[["Case", memoryview, memoryview], Trial]
    """Takes the case, its input and a buffer for its result, and does all that must not be timed."""
    uses_out: bool = False
    """Whether `bind` needs that buffer. If it does not, a memory reading does not allocate it."""
    gpu_only: bool = False
    copies: int = 0
    """How many buffers of the message's size a call allocates at once, if that is more than its results."""
    on_files: bool = False
    """Whether the message is streamed from one file to another. `bind` then only warms the cipher up."""
    batches: bool = False
    """Whether it takes a case of many messages."""
    bind_series: Callable[["Case", Sequence[Message]], Trial] | None = None
    """Like `bind`, for several keys or a mix of lengths. One loop of its trial passes over all the messages.

    The trial's `output` gives their results by position. Room for padding may follow any but the last.
    """
    native: bool = False
    """Whether compiled code makes the calls, which needs a back end that has a way in for it."""
    optional: bool = field(default=False, compare=False)
    """Whether a case that it cannot take is left out without a notice."""


@dataclass(frozen=True)
class Case:
    """All that says what is timed, except the input. It also fixes the keys and the IVs."""

    cipher: str
    backend: str
    threads: int
    operation: str
    timer: Timer
    padding: str | None = "pkcs7"
    messages: int = 1
    """The messages in each call. The input and the result hold that many equal ones, one after another."""
    aad_bytes: int = 0
    key_count: int = 1
    """So many ready keys are used in turn."""

    def __str__(self) -> str:
        threads = f" with {self.threads} threads" if self.threads > 1 else ""
        details = [self.operation + (f" {self.messages:,} messages" if self.messages > 1 else "")]
        if self.aad_bytes:
            details.append(f"{format_size(self.aad_bytes)} of associated data")
        if self.key_count > 1:
            details.append(f"{self.key_count:,} keys")
        return f"{self.cipher} on {self.backend}{threads} ({', '.join(details)}, timer {self.timer.name!r})"

    def __getstate__(self) -> tuple[dict[str, Any], list[Implementation], registry.Entry | None]:
        """The user's own implementations travel with the case, so that a worker process has them too."""
        implementations = installed.needed_for(self.specs, self.backend)
        for each in implementations:
            each.pickled()  # If one cannot be pickled, this raises an error that names the cause.
        is_made_of_those = any(each.backend == self.backend for each in implementations)
        return vars(self), implementations, None if is_made_of_those else registry.added_entry(self.backend)

    def __setstate__(self, state: tuple[dict[str, Any], list[Implementation], registry.Entry | None]) -> None:
        fields, implementations, entry = state
        vars(self).update(fields)
        if entry and not registry.added_entry(entry.name):
            registry.register(entry)
        for each in implementations:
            installed.install(each)

    def code(self) -> str:
        """Return a text that changes whenever the code does that the case runs outside this package."""
        implementations = installed.needed_for(self.specs, self.backend)
        timer = [source_code(bind) for bind in (self.timer.bind, self.timer.bind_series) if bind]
        return "".join([*timer, *(each.version() for each in implementations)])

    @property
    def specs(self) -> tuple[Spec, ...]:
        """The stages of the cipher. Only a cascade has more than one."""
        return cipher_names.parse(self.cipher)

    @functools.cached_property
    def keys(self) -> list[bytes]:
        """A fixed key for each stage, the same on every back end."""
        return self.keys_number(0)

    def keys_number(self, number: int) -> list[bytes]:
        """Return one of the `key_count` keys, for each stage. The first are the `keys`."""
        purpose = f"key {number} of stage" if number else "key"
        return [
            _fixed(f"{purpose} {stage}", spec.algorithm.key_size) for stage, spec in enumerate(self.specs)
        ]

    @property
    def aad(self) -> bytes | None:
        """The associated data of every message, or None if there is none."""
        return _associated_data(self.aad_bytes) if self.aad_bytes else None

    @functools.cached_property
    def ivs(self) -> list[bytes | None]:
        """A fixed IV for each stage, or None. Each starts with four zeros, which are ChaCha20's counter."""
        return [
            (bytes(4) + _fixed(f"iv {stage}", spec.iv_size))[: spec.iv_size] or None
            for stage, spec in enumerate(self.specs)
        ]

    def iv_rows(self) -> list[Any]:
        """Return, for each stage, an array with a fixed IV for each message of a batch, or None."""
        import numpy as np

        def rows(stage: int, spec: Spec) -> Any:
            drawn = bytearray(_fixed(f"ivs {stage}", self.messages * spec.iv_size))
            ivs = np.frombuffer(drawn, np.uint8).reshape(self.messages, -1)
            ivs[:, : spec.mode.counter_size] = 0
            return ivs

        return [rows(stage, spec) if spec.iv_size else None for stage, spec in enumerate(self.specs)]

    @property
    def single(self) -> "Case":
        """The same case, with one message in a call."""
        return replace(self, messages=1) if self.messages > 1 else self

    @property
    def rekeys(self) -> bool:
        """Whether its library cannot give a ready key a new IV, and so repeats the key schedule each time."""
        return not all(map(registry.load(self.backend).keeps_key, self.specs))

    def ciphertext_size(self, size: int) -> int:
        """Return the bytes that an input of `size` bytes is encrypted to, in all its messages together."""
        layout = layout_of(self.cipher, self.padding is not None)
        return self.messages * layout.encrypted_size(size // self.messages)

    def new_cipher(self, keys: list[bytes] | None = None) -> Cipher:
        return Cipher(
            self.cipher, keys or self.keys, backend=self.backend, threads=self.threads, padding=self.padding
        )

    def method(self, operation: str) -> Callable[..., Buffer]:
        """Return the unbound method of `Cipher` for one message or for a batch, as the case needs."""
        return getattr(Cipher, f"{operation}_many" if self.messages > 1 else operation)

    def arguments(self, source: Buffer) -> tuple[Any, dict[str, Any]]:
        """Return the data and the keyword arguments that `method` takes for this input."""
        if self.messages == 1:
            return source, {"iv": self.ivs, "aad": self.aad}
        import numpy as np

        stages = self.iv_rows()
        ivs = stages[0] if len(stages) == 1 else [ivs_at(stages, index) for index in range(self.messages)]
        return np.frombuffer(source, np.uint8).reshape(self.messages, -1), {
            "ivs": ivs,
            "aads": self.aad_rows(),
        }

    def aad_rows(self) -> Any:
        """Return an array that has the associated data once for each message of a batch, or None."""
        import numpy as np

        if not self.aad:
            return None
        return np.broadcast_to(np.frombuffer(self.aad, np.uint8), (self.messages, self.aad_bytes))

    def bound(self, operation: str, source: Buffer, out: Buffer | None = None) -> Callable[[], Buffer]:
        """Return a function that encrypts or decrypts `source`, with the same `Cipher` every time."""
        data, keywords = self.arguments(source)
        return functools.partial(self.method(operation), self.new_cipher(), data, **keywords, out=out)

    def warm_up(self, size: int = WARM_UP_SIZE) -> None:
        """Run on a short message, so that libraries load, kernels compile and a GPU's context exists."""
        size -= size % layout_of(self.cipher, False).alignment
        short = replace(self, messages=min(self.messages, 2))
        source = memoryview(bytes(short.messages * size))
        out = memoryview(bytearray(short.ciphertext_size(len(source)) + SPARE_ROOM))
        if self.operation == "decrypt":
            source = memoryview(bytes(short.bound("encrypt", source)()))
        self.timer.bind(short, source, out).time(1)

    def ready_on(self, source: memoryview) -> Trial:
        """Return a warm trial for reading memory. It has no buffer that its timer does not need."""
        self.warm_up()
        out = resident_pages(self.ciphertext_size(len(source)) + SPARE_ROOM if self.timer.uses_out else 0)
        return self.timer.bind(self, source, out)

    def read_peak(self, source: memoryview) -> dict[str, Any]:
        """Make one call, and return its `baseline_bytes`, its `peak_bytes` and its result's `checksum`.

        The peak is that of the whole process, so this is called in a fresh one.
        """
        trial = self.ready_on(source)
        columns, reading = growth_during(lambda: trial.time(1))
        return columns | {"checksum": trial.checksum(reading, self)}


def ivs_at(iv_rows: list[Any], index: int) -> list[bytes | None]:
    """Pick one message's IV for each stage out of `Case.iv_rows`."""
    return [None if rows is None else rows[index].tobytes() for rows in iv_rows]


def source_code(function: Callable[..., Any]) -> str:
    """Return a function's source. One typed at a bare prompt has none, so a run of it never resumes."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return repr(function)


@functools.lru_cache(maxsize=16)
def _associated_data(size: int) -> bytes:
    return _fixed("associated data", size)


def _fixed(purpose: str, size: int) -> bytes:
    return hashlib.shake_128(purpose.encode()).digest(size)
