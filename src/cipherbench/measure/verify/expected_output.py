"""The ciphertext that a case must give, made by its reference implementations: whole, or chunk by chunk."""

import random
from collections.abc import Iterator

import numpy as np

from cipherbench.crypto.backends.contract import Step, Stream
from cipherbench.crypto.cipher import Cipher
from cipherbench.crypto.messages.chunked import Chunked, open_stream
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.case import Case, ivs_at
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
    return _encrypt_one(case, case.ivs, plaintext, out)


def _encrypt_one(case: Case, ivs: list[bytes | None], message: memoryview, out: memoryview) -> memoryview:
    for spec, key, iv, reference in zip(case.specs, case.keys, ivs, references(case), strict=True):
        if reference == PLAIN_PYTHON:
            message = rc6_check.encrypt(spec, key, iv or b"", case.padding is not None, message, out)
        else:
            cipher = Cipher(spec.name, key, backend=reference, padding=case.padding)
            message = cipher.encrypt(message, iv=iv, out=out)
    return message


def _encrypt_batch(case: Case, plaintext: memoryview, out: memoryview) -> memoryview:
    iv_rows = case.iv_rows()
    messages = np.asarray(plaintext).reshape(case.messages, -1)
    rows = messages
    for spec, key, ivs, reference in zip(case.specs, case.keys, iv_rows, references(case), strict=True):
        backend = rc6_check.BACKEND if reference == PLAIN_PYTHON else reference
        cipher = Cipher(spec.name, key, backend=backend, padding=case.padding)
        rows = cipher.encrypt_many(rows, ivs=ivs, out=out)

    # All back ends share our code for batches, so a fault there would be in the reference's result too.
    scratch = memoryview(bytearray(rows.shape[1]))
    sampled = random.Random(0).choices(range(len(rows)), k=_SAMPLED_MESSAGES)
    for index in {0, len(rows) - 1, *sampled}:
        alone = _encrypt_one(case, ivs_at(iv_rows, index), messages[index].data, scratch)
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
