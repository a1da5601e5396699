"""What the timers `cipher` and `native` share: they take a list of messages, and pass over it repeatedly.

An ordinary case has one message. A case with several keys or a mix of lengths has a whole series.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.crypto.padding import padding_for, padding_length
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case, Message
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.sizes import KiB

SHORT_MESSAGE = 64 * KiB
"""A timer may keep copies of a message up to this long. A longer one stays in the shared buffers."""


class Results:
    """The result of each message after a pass, by its position. Each is read only when asked for."""

    def __init__(self, result_at: Callable[[int], Buffer]) -> None:
        self._result_at = result_at

    def __getitem__(self, position: int) -> Buffer:
        return self._result_at(position)


def last_result_of(series: Trial) -> Trial:
    """Turn the trial of a series into that of an ordinary case, whose result is that of its last message."""

    def loop(loops: int) -> Reading:
        reading = series.time(loops)
        return reading._replace(returned=series.output(reading.returned)[-1])

    return Trial(lambda: loop(1).returned, loop=loop)


@contextmanager
def errors_as_wrong_results(case: Case) -> Iterator[None]:
    """Every message is valid. A library that refuses a tag raises an error of its own, which may be any."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise VerificationError(f"{case} raised {error!r} on a valid message.") from error


class Unpadded:
    """The messages of a case, as a call takes them that neither adds padding nor removes it.

    The padding is written before the timer starts and checked after it stops. Its block is still timed.
    """

    def __init__(self, case: Case) -> None:
        [self._limits] = layout_of(case.cipher, case.padding is not None).limits
        self._decrypts = case.operation == "decrypt"
        self._padded_copies: dict[int, memoryview] = {}

    def pieces(self, message: Message) -> list[tuple[memoryview, memoryview]]:
        """The message's source and its target, which is as long as the result.

        A long message is not copied to make room for its padding. Its last block is a second piece instead.
        """
        source, block = message.source, self._limits.padded_block
        target = message.out[: self._result_size(message)]
        if self._decrypts or not block:
            return [(source, target)]
        body = len(source) - len(source) % block if len(source) > SHORT_MESSAGE else 0
        if id(source) not in self._padded_copies:  # Messages that share a plaintext share its copy too.
            padded = b"".join((source[body:], padding_for(len(source), block)))
            self._padded_copies[id(source)] = memoryview(padded)
        last = self._padded_copies[id(source)], target[body:]
        return [(source[:body], target[:body]), last] if body else [last]

    def result(self, message: Message, written: Buffer) -> memoryview:
        """The message's ciphertext or plaintext, given the buffer whose start its calls have written to."""
        result, block = memoryview(written)[: self._result_size(message)], self._limits.padded_block
        if self._decrypts and block:
            return result[: -padding_length(bytes(result[-block:]), block, self._limits.spec.name)]
        return result

    def _result_size(self, message: Message) -> int:
        return self._limits.result_sizes(len(message.source), b"", self._decrypts)[1]
