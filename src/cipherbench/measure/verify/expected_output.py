"""The ciphertext that a case must give, made by its reference implementations: whole, or chunk by chunk."""

import functools
import random
from collections.abc import Iterator, Sequence

import numpy as np

from cipherbench.crypto.backends.contract import Step, Stream
from cipherbench.crypto.cipher import Cipher
from cipherbench.crypto.messages.chunked import Chunked, open_stream
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.case import Case, Message, ivs_at
from cipherbench.measure.inputs import Read
from cipherbench.measure.streaming.streamer import passed_through
from cipherbench.measure.verify import rc6_check
from cipherbench.measure.verify.references import PLAIN_PYTHON, references
from cipherbench.measure.verify.verification import require_equal

_SAMPLED_MESSAGES = 8
"""Besides the first and the last, this many messages of a batch are also encrypted one by one."""


def encrypt_independently(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    """Encrypt a whole input into `out`, on one thread and a stage at a time. Return the part that is used."""
    if case.messages > 1:
        return _encrypt_batch(case, plaintext, out)
    return _encrypt_one(case, Message(case.keys, case.ivs, plaintext, out))


def encrypt_series(case: Case, messages: Sequence[Message]) -> None:
    """Encrypt each message into its `out`, which is exactly as long as its ciphertext."""
    stages = list(zip(case.specs, references(case), strict=True))

    @functools.lru_cache(maxsize=len(stages))
    def cipher_for(stage: int, key: bytes) -> Cipher:
        spec, reference = stages[stage]
        backend = rc6_check.BACKEND if reference == PLAIN_PYTHON else reference
        return Cipher(spec.name, key, backend=backend, padding=case.padding)

    aads = [case.aad if spec.mode.tag_size else None for spec in case.specs]
    for message in messages:
        text = message.source
        for stage, (key, iv, aad) in enumerate(zip(message.keys, message.ivs, aads, strict=True)):
            text = cipher_for(stage, key).encrypt(text, iv=iv, aad=aad, out=message.out)

    if PLAIN_PYTHON in references(case):  # It is too slow for them all, so it checks a few.
        for index in _sampled(len(messages)):
            message = messages[index]
            slowly = _encrypt_one(case, message._replace(out=memoryview(bytearray(len(message.out)))))
            require_equal(message.out, slowly, f"{case.cipher} on {rc6_check.BACKEND} is not {PLAIN_PYTHON}")


def _sampled(count: int) -> set[int]:
    return {0, count - 1, *random.Random(0).choices(range(count), k=_SAMPLED_MESSAGES)}


def _encrypt_one(case: Case, one: Message) -> memoryview:
    message, out = one.source, one.out
    for spec, key, iv, reference in zip(case.specs, one.keys, one.ivs, references(case), strict=True):
        if reference == PLAIN_PYTHON:
            message = rc6_check.encrypt(spec, key, iv or b"", case.padding is not None, message, out)
        else:
            cipher = Cipher(spec.name, key, backend=reference, padding=case.padding)
            message = cipher.encrypt(message, iv=iv, aad=case.aad if spec.mode.tag_size else None, out=out)
    return message


def _encrypt_batch(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    iv_rows = case.iv_rows()
    messages = np.asarray(plaintext).reshape(case.messages, -1)
    rows = messages
    for spec, key, ivs, reference in zip(case.specs, case.keys, iv_rows, references(case), strict=True):
        backend = rc6_check.BACKEND if reference == PLAIN_PYTHON else reference
        cipher = Cipher(spec.name, key, backend=backend, padding=case.padding)
        rows = cipher.encrypt_many(
            rows, ivs=ivs, aads=case.aad_rows() if spec.mode.tag_size else None, out=out
        )

    # All back ends share our code for batches, so a fault there would be in the reference's result too.
    scratch = memoryview(bytearray(rows.shape[1]))
    for index in _sampled(len(rows)):
        alone = _encrypt_one(case, Message(case.keys, ivs_at(iv_rows, index), messages[index].data, scratch))
        problem = f"Message {index:,} of a batch of {case.cipher} differs from itself alone"
        require_equal(rows[index], alone, problem)
    return out[: rows.size]


def ciphertext_chunks(case: Case, read: Read, size: int) -> Iterator[memoryview]:
    """Yield the ciphertext of a message that is too long to hold. A chunk is valid only until the next."""
    ivs = [iv or b"" for iv in case.ivs]
    streams = []
    for spec, key, iv, reference in zip(case.specs, case.keys, ivs, references(case), strict=True):
        if reference == PLAIN_PYTHON:
            streams.append(Stream(rc6_check.CheckedRC6(spec, key, iv, size).update))
        else:
            streams.append(open_stream(Step.of(spec, key, False), iv, reference))
    layout = layout_of(case.cipher, case.padding is not None)
    yield from passed_through(Chunked(layout, streams, ivs, size, False), read)
