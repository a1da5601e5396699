"""Choosing the cases of a benchmark: every combination of the user's arguments that can be run."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.registry import KeyRefused, NotOffered
from cipherbench.crypto.cipher import OPERATIONS, check_operation, positive_count
from cipherbench.errors import BackendUnavailable, LengthError
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.progress import say
from cipherbench.measure.system.availability import Offers, timeable_backends, why_untimeable
from cipherbench.measure.verify.references import PLAIN_PYTHON, references
from cipherbench.sizes import format_size

_Obstacle = NotOffered | KeyRefused | str
"""Why a case cannot be run. A string is a clause for the user."""


def select_cases(
    ciphers: Any = None,
    backends: Any = None,
    *,
    operations: Any = OPERATIONS,
    timers: Any = ("cipher",),
    threads: Any = (1,),
    messages: Any = (1,),
    padding: str | None = "pkcs7",
    elsewhere: Sequence[Offers] = (),
) -> list[Case]:
    """Return every combination that can be run, and tell the user of the others. It is an error if none can.

    `elsewhere` has the offers of each machine of a cluster. A case is then kept if any of those machines can
    run it, whatever this one has.
    """
    cipher_names = listed(registry.ciphers() if ciphers is None else ciphers, "ciphers", _cipher_name)
    operations = listed(operations, "operations", check_operation)
    timers = listed(timers, "timers", _timer)
    thread_counts = listed(threads, "threads", lambda count: positive_count(count, "threads"))
    batch_sizes = listed(messages, "messages", lambda count: positive_count(count, "messages"))
    backend_names = listed(
        _default_backends(elsewhere) if backends is None else backends,
        "backends",
        lambda name: _backend_name(name, elsewhere),
    )

    cases: list[Case] = []
    reported: list[_Obstacle] = []
    unreported: list[_Obstacle] = []
    for cipher, backend, thread_count, operation, timer, batch_size in itertools.product(
        cipher_names, backend_names, thread_counts, operations, timers, batch_sizes
    ):
        case = Case(cipher, backend, thread_count, operation, timer, padding=padding, messages=batch_size)
        obstacle = _backend_obstacle(case, elsewhere) or _threads_obstacle(case) or _timer_obstacle(case)
        if obstacle is None:
            cases.append(case)
        elif backends is None and _is_obviously_missing(case):
            unreported.append(obstacle)
        else:
            reported.append(obstacle)

    if not cases:
        raise ValueError(f"Nothing is left to measure: {_describe(reported + unreported)}.")
    if reported:
        say(f"Left out: {_describe(reported)}.")
    return cases


def _cipher_name(name: str) -> str:
    return cipher_names.join(cipher_names.parse(name))


def _timer(timer: str | Timer) -> Timer:
    if isinstance(timer, Timer):
        return timer
    if timer not in TIMERS:
        raise ValueError(f"Unknown timer {timer!r}. The timers are {', '.join(TIMERS)}.")
    return TIMERS[timer]


def is_offered(case: Case, offers: Offers) -> bool:
    """Return whether the machine with these offers can run the case."""
    if case.backend not in registry.BUILT_IN:  # A user's own functions are sent along with the case.
        return registry.offers(case.backend, case.specs)
    return all(spec.plain.name in offers.get(case.backend, ()) for spec in case.specs)


def _default_backends(cluster: Sequence[Offers]) -> list[str]:
    on_the_cluster = [name for name in _backends_of(cluster) if name not in registry.ONLY_WHEN_NAMED]
    return [*(on_the_cluster or timeable_backends()), *registry.added_names()]


def _backends_of(cluster: Sequence[Offers]) -> list[str]:
    return [name for name in registry.BUILT_IN if any(name in offers for offers in cluster)]


def _backend_name(name: str, cluster: Sequence[Offers]) -> str:
    """Return the name in our spelling, or raise an error if that back end cannot be timed."""
    name = registry.normalize(name)
    if cluster:
        available = _backends_of(cluster)
        if name in registry.BUILT_IN and name not in available:
            raise BackendUnavailable(
                f"No machine of the cluster can time {name}. They have {', '.join(available)}."
            )
    elif reason := why_untimeable(name):
        raise BackendUnavailable(reason)
    return name


def _backend_obstacle(case: Case, cluster: Sequence[Offers]) -> _Obstacle | None:
    offered_here = registry.offers(case.backend, case.specs)
    offered = any(is_offered(case, offers) for offers in cluster) if cluster else offered_here
    if not offered:
        return NotOffered(case.backend, case.cipher)
    # A library refuses the same keys on every machine, but we can ask it only if it has the cipher here.
    return registry.refusal(case.backend, case.specs, case.keys) if offered_here else None


def _threads_obstacle(case: Case) -> str | None:
    if case.threads == 1:
        return None
    backend = registry.load(case.backend)
    if case.messages > 1 and not backend.TRAITS.batches:
        return f"{case.backend} cannot divide a batch of messages among threads"
    if case.messages == 1 and not any(spec.mode.seekable for spec in case.specs):
        return f"a message of {case.cipher} cannot be divided among threads"
    if backend.TRAITS.on_gpu:
        return f"{case.backend} does not use {case.threads} threads"
    return None


def _timer_obstacle(case: Case) -> str | None:
    backend, timer = registry.load(case.backend), case.timer
    if case.messages > 1 and not timer.batches:
        return f"the {timer.name!r} timer takes one message to a call"
    if timer.on_files and not all(backend.in_parts(spec) for spec in case.specs):
        return (
            f"{case.backend} takes a message of {case.cipher} whole, and the 'file' timer gives it in chunks"
        )
    if timer.gpu_only and not backend.TRAITS.on_gpu:
        return f"the {timer.name!r} timer is for {registry.GPU}, not {case.backend}"
    return None


def _is_obviously_missing(case: Case) -> bool:
    """Users know that our back ends lack their own cipher, and that theirs has only what they gave it."""
    involves_own_code = case.backend not in registry.BUILT_IN or any(spec.own for spec in case.specs)
    is_cascade = len(case.specs) > 1
    return involves_own_code and not is_cascade and not registry.offers(case.backend, case.specs)


def _describe(obstacles: Iterable[_Obstacle]) -> str:
    lacking = defaultdict(list)
    other_clauses = []
    for obstacle in dict.fromkeys(obstacles):
        if isinstance(obstacle, NotOffered):
            lacking[obstacle.backend].append(obstacle.cipher)
        else:
            other_clauses.append(str(obstacle))
    clauses = [f"{backend} does not offer {', '.join(ciphers)}" for backend, ciphers in lacking.items()]
    return "; ".join(clauses + other_clauses)


def why_not_size(case: Case, size: int) -> str | None:
    """Return why the case or its reference implementation cannot take `size` bytes, or None if both can."""
    subject = f"{case.cipher} at {format_size(size)}"
    try:
        ciphertext_size = case.ciphertext_size(size)
    except LengthError as error:
        return f"{subject} ({error.rule})"

    for spec, reference in zip(case.specs, references(case), strict=True):
        if reference == PLAIN_PYTHON:
            continue
        for name in (case.backend, reference):
            backend = registry.load(name)
            if ciphertext_size > backend.TRAITS.longest_call and not backend.in_parts(spec):
                return f"{subject} (too long for one call to {name})"
    return None
