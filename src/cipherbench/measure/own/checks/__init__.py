"""The checks that a user's own code must pass, beyond the verification that every back end gets.

A known answer and a round trip prove little: a function that returns its input passes the round trip. And a
sample repeats one call, so code that caches its result is right on every input, and yet is timed without
doing its work. These checks find work that was left out. They say nothing about a cipher's security.

- When code is added, `check_when_added` tries it on short messages (`behaviour`, `every_length`).
- Before a case is timed, `check_on` tries it on the input of that case (`behaviour`).
- At the first sample, `CacheCheck` compares the repeated call with calls on new inputs (`caching`).
"""

from collections.abc import Callable

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.own.checks import behaviour, every_length
from cipherbench.measure.own.checks.caching import CacheCheck
from cipherbench.measure.own.checks.subject import Subject, call_size, is_own
from cipherbench.measure.verify.verification import check_forgeries, check_known_answer

__all__ = ["COPIES", "CacheCheck", "check_on", "check_when_added", "is_own"]

COPIES = 8
"""The most buffers of a message's size that the checks hold at once."""


def check_when_added(spec: Spec, backend: str, answer: KnownAnswer | None) -> None:
    """Check code that has just been added. `answer` is tried as well as the cipher's own known answer."""
    check_known_answer(spec, backend)
    if answer and answer != spec.known_answer:
        check_known_answer(spec, backend, answer)
    check_forgeries(spec, backend)
    behaviour.check_short_messages(Subject(spec, backend))
    every_length.check(Subject(spec, backend))


def check_on(source: Input, case: Case, once: Callable[..., None]) -> None:
    """Check a case with the very key, IV and message that will be timed, since a fault may need that size.

    `once(function, *arguments)` makes a call unless it has made it before, so cases can share a check.
    """
    if not is_own(case):
        return
    for spec, key, iv in zip(case.specs, case.keys, case.ivs, strict=True):
        block_modes = cipher_names.modes_of(spec.algorithm.name) if spec.own else ()
        if block_modes and case.backend in registry.by_preference((spec,)):
            # This is a new block cipher. Our chaining would hide what it does with a block, so we use ECB.
            spec, iv = block_modes[0], None
        once(
            _check_stage, Subject(spec, case.backend, case.threads), key, iv, source, call_size(case, source)
        )


def _check_stage(subject: Subject, key: bytes, iv: bytes | None, source: Input, size: int) -> None:
    behaviour.check_message(subject, key, iv, bytearray(source.reader()(0, size)))
