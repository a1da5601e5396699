"""The timers `native` and `native-setup`: a message or a key schedule, called from a compiled loop.

No two passes of that loop are alike, so code gains nothing from remembering its last call. The last pass has
the case's own key and IVs, and its result is verified like that of any other timer.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Native, Step
from cipherbench.crypto.buffers import Buffer, address
from cipherbench.crypto.cipher import Cipher
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case, Message
from cipherbench.measure.cases.passes import SHORT_MESSAGE, Results, Unpadded, last_result_of
from cipherbench.measure.timing import Reading, timed
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.references import references
from cipherbench.sizes import KiB

if TYPE_CHECKING:
    from cipherbench.crypto.kernels.native.loop import Row, Table

_MOST_CIPHERTEXTS = 16
_ROOM_FOR_CIPHERTEXTS = 4 * KiB
"""Beyond the two that a changing nonce needs, there are only as many as fit in a small part of the cache."""
_CACHE_LINE = 64


def bind(case: Case, source: memoryview, out: memoryview) -> Trial:
    message = Message(case.keys, case.ivs, source, out)
    if _checks_a_tag(case) and case.ivs[0] and len(source) <= SHORT_MESSAGE:
        return last_result_of(_trial(case, [*_under_other_nonces(case, message), message], calls_in_a_loop=1))
    return last_result_of(bind_series(case, [message]))


def bind_series(case: Case, messages: Sequence[Message]) -> Trial:
    return _trial(case, messages)


def bind_setup(case: Case, source: memoryview, out: memoryview) -> Trial:
    """Time the key schedule alone. To verify it, the key that it made is run over the input, untimed."""
    from cipherbench.crypto.kernels.native.loop import Row, Table  # This loads Numba.

    [key], [iv] = case.keys, case.ivs
    native = _native(case, bytes(255 - byte for byte in key), setup=True)  # Only the loop can set it right.
    keys = Table(
        native.for_a_key, [Row(native.state, key, iv=iv or b"", changes=("source", 0))], owners=native
    )
    message, unpadded = Message(case.keys, case.ivs, source, out), Unpadded(case)

    def output(_: object) -> Buffer:
        rows = _rows(case, message, keys.memory_of(native.state), unpadded)
        _run(case, Table(native.for_a_message, rows), len(rows))
        return unpadded.result(message, out)

    return Trial(loop=_loop(case, keys, calls_in_a_loop=1), output=output)


def _trial(case: Case, messages: Sequence[Message], calls_in_a_loop: int | None = None) -> Trial:
    """By default, one loop of the trial is a whole pass over the messages."""
    from cipherbench.crypto.kernels.native.loop import Table  # This loads Numba.

    natives = {key: _native(case, key, setup=False) for key in {message.keys[0] for message in messages}}
    unpadded = Unpadded(case)
    rows = [row for each in messages for row in _rows(case, each, natives[each.keys[0]].state, unpadded)]
    table = Table(natives[messages[0].keys[0]].for_a_message, rows, owners=natives)
    results = Results(lambda position: unpadded.result(messages[position], messages[position].out))
    return Trial(loop=_loop(case, table, calls_in_a_loop or len(rows)), output=lambda _: results)


def _native(case: Case, key: bytes, setup: bool) -> Native:
    step = Step.of(case.specs[0], key, case.operation == "decrypt")
    return registry.load(case.backend).prepare(step).native(setup)


def _checks_a_tag(case: Case) -> bool:
    return case.operation == "decrypt" and case.specs[0].mode.tag_size > 0


def _rows(case: Case, message: Message, state: Buffer, unpadded: Unpadded) -> list["Row"]:
    """The calls for one message. There is a second only for the padded last block of a long one."""
    from cipherbench.crypto.kernels.native.loop import Row

    iv = bytes(bytearray(message.ivs[0] or b""))  # The loop changes it, so each message needs its own.
    # A ciphertext with a tag is valid under one nonce only. A long IV may start with a counter of 4 bytes.
    changes = ("iv", 4 if len(iv) >= 16 else 0) if iv and not _checks_a_tag(case) else None
    (source, target), *last_block = unpadded.pieces(message)
    rows = [Row(state, source, target, iv, case.aad or b"", changes)]
    for padded, its_target in last_block:
        rows.append(Row(state, padded, its_target, iv=target[-len(iv) :] if iv else b""))  # As CBC chains.
    return rows


def _under_other_nonces(case: Case, message: Message) -> list[Message]:
    """Valid ciphertexts of the same plaintext, each under a nonce of its own, made by the reference."""
    [reference], [iv], size = references(case), message.ivs, len(message.source)
    assert iv
    cipher = Cipher(case.cipher, message.keys, backend=reference)
    plaintext = cipher.decrypt(message.source, iv=iv, aad=case.aad)
    others = []
    for number in range(1, max(2, min(_MOST_CIPHERTEXTS, _ROOM_FOR_CIPHERTEXTS // size))):
        other_iv = iv[:-1] + bytes([iv[-1] ^ number])
        ciphertext = _aligned_like(message.source)
        cipher.encrypt(plaintext, iv=other_iv, aad=case.aad, out=ciphertext)
        others.append(message._replace(ivs=[other_iv], source=ciphertext))
    return others


def _aligned_like(model: memoryview) -> memoryview:
    """A new buffer of the same length, which starts at the same place in a cache line."""
    room = memoryview(bytearray(len(model) + _CACHE_LINE))
    offset = (address(model) - address(room)) % _CACHE_LINE
    return room[offset : offset + len(model)]


def _loop(case: Case, table: "Table", calls_in_a_loop: int) -> Callable[[int], Reading]:
    return lambda loops: timed(functools.partial(_run, case, table, loops * calls_in_a_loop), loops)


def _run(case: Case, table: "Table", calls: int) -> None:
    try:
        failures = table.run(calls)
    except Exception as error:  # A user's Numba function raises an exception for a wrong tag.
        raise VerificationError(f"{case} raised {error!r} on a valid message.") from error
    if failures:
        raise VerificationError(f"{case} failed on {failures:,} of {calls:,} valid messages or keys.")
