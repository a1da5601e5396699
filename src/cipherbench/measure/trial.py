"""`Trial`: the one form that everything takes when it is timed."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from cipherbench.crypto.buffers import Buffer
from cipherbench.errors import VerificationError
from cipherbench.measure.timing import Reading, wall_clock


@dataclass(frozen=True)
class Trial:
    """Work that is ready to be timed in this process.

    The trial owns the loop: the engine only asks `time` for so many calls, and then has `verify` check the
    result. For a Python function, `Trial(call)` is enough. Work that has its own loop or its own clock, such
    as a compiled loop, a GPU kernel or another program, is given as `Trial(loop=...)`.
    """

    call: Callable[[], Any] | None = None
    """The function that is timed, in a Python loop."""
    output: Callable[[Any], Buffer] = lambda returned: returned
    """Turns what the last call returned into the bytes to verify. It runs outside the timer."""
    _: KW_ONLY
    loop: Callable[[int], Reading] | None = None
    """Makes the given number of calls and times them itself. It takes the place of the Python loop."""
    is_right: Callable[[Any], bool] | None = None
    """Says whether a call's result is right, for a result that is not a case's ciphertext or plaintext."""
    check: Callable[[Reading], None] | None = None
    """Raises an error that says what is wrong with a reading's result. It takes the place of `is_right`.

    A case's timer needs neither, since the case compares the `output` with a reference implementation's.
    """
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Columns that are the same in all its samples, such as a `version`. The first process's are kept."""

    def __post_init__(self) -> None:
        if self.call is None and self.loop is None:
            raise TypeError("A Trial needs a call to time, or a loop that times its own calls.")

    @classmethod
    def prepared_each_time(cls, prepare: Callable[[], Callable[[], Any]], **checks: Any) -> "Trial":
        """Time the call that `prepare()` returns. That is made anew for each sample, outside the timer.

        A call that needs its own copy of the input thus holds none while other trials take their turn.
        """
        return cls(loop=lambda loops: wall_clock(prepare(), loops), **checks)

    def time(self, loops: int) -> Reading:
        """Make `loops` calls, and return the mean time of one."""
        if self.loop:
            return self.loop(loops)
        assert self.call
        return wall_clock(self.call, loops)

    def verify(self, reading: Reading, subject: object) -> None:
        """Raise an error unless the reading's result is right. `subject` names the trial in the message."""
        if self.check:
            self.check(reading)
        elif self.is_right is None:
            raise TypeError(f"The trial of {subject} needs check= or is_right=: nothing is timed unchecked.")
        elif not self.is_right(reading.returned):
            raise VerificationError(f"{subject} gave a result that fails its timer's own check.")

    def checksum(self, reading: Reading, subject: object) -> int:
        """Return the CRC of the output. A trial that checks its own result is verified, and gives 0."""
        if self.checks_itself:
            self.verify(reading, subject)
            return 0
        return zlib.crc32(self.output(reading.returned))

    @property
    def checks_itself(self) -> bool:
        return self.check is not None or self.is_right is not None
