"""Choosing the cases of a benchmark: every combination of the user's arguments that can be run."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import cloudpickle

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.registry import KeyRefused, NotOffered
from cipherbench.crypto.cipher import OPERATIONS, check_operation, positive_count
from cipherbench.crypto.kernels import compiler
from cipherbench.errors import BackendUnavailable, LengthError
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.own.checks import is_own
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.column_names import SETUP_TIMERS
from cipherbench.measure.system.availability import Offers, timeable_backends, why_untimeable
from cipherbench.measure.verify.references import PLAIN_PYTHON, references
from cipherbench.sizes import format_size, parse_size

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
    aad: Any = (0,),
    keys: Any = (1,),
    padding: str | None = "pkcs7",
    only_when_named: Collection[str] = (),
    elsewhere: Sequence[Offers] = (),
) -> list[Case]:
    """Return every combination that can be run, and tell the user of the others. It is an error if none can.

    `elsewhere` has the offers of each machine of a cluster. A case is then kept if any of those machines can
    run it, whatever this one has. The back ends in `only_when_named` are not among the default ones.
    """
    cipher_names = listed(registry.ciphers() if ciphers is None else ciphers, "ciphers", _cipher_name)
    operations = listed(operations, "operations", check_operation)
    timers = listed(timers, "timers", _timer)
    thread_counts = listed(threads, "threads", lambda count: positive_count(count, "threads"))
    batch_sizes = listed(messages, "messages", lambda count: positive_count(count, "messages"))
    aad_sizes = listed(aad, "aad", _aad_size)
    key_counts = listed(keys, "keys", lambda count: positive_count(count, "keys"))
    if any(timer not in TIMERS.values() for timer in timers):
        # A C library would take the whole run to a worker process, away from whatever such a timer changes.
        only_when_named = [*only_when_named, *registry.C_LIBRARIES]
    backend_names = listed(
        _default_backends(elsewhere, only_when_named) if backends is None else backends,
        "backends",
        lambda name: _backend_name(name, elsewhere),
    )

    cases: list[Case] = []
    reported: list[_Obstacle] = []
    unreported: list[_Obstacle] = []
    combinations = itertools.product(
        cipher_names,
        backend_names,
        thread_counts,
        operations,
        timers,
        [padding],
        batch_sizes,
        aad_sizes,
        key_counts,
    )
    for case in dict.fromkeys(_as_it_will_run(Case(*combination)) for combination in combinations):
        obstacle = _backend_obstacle(case, elsewhere) or _threads_obstacle(case) or _timer_obstacle(case)
        if obstacle is None:
            cases.append(case)
        elif case.timer.optional or (backends is None and _is_obviously_missing(case)):
            unreported.append(obstacle)
        else:
            reported.append(obstacle)

    if not cases:
        raise ValueError(f"Nothing is left to measure: {_describe(reported or unreported)}.")
    if reported:
        say(f"Left out: {_describe(reported)}.")
    if any(aad_sizes) and (untagged := dict.fromkeys(case.cipher for case in cases if not _has_a_tag(case))):
        say(f"Timed without associated data, since they authenticate nothing: {', '.join(untagged)}.")
    if max(key_counts) > 1 and any(case.timer.name == "call" for case in cases):
        say("Timed with one key under the 'call' timer, which makes its key ready in every call.")
    return cases if backends is not None else _without_a_worker_if_need_be(cases)


def _aad_size(size: Any) -> int:
    try:
        return 0 if size is None else parse_size(size, least=0)
    except ValueError:
        raise ValueError(f"aad is a number of bytes, such as 0, 13 or '1 KiB'; got {size!r}.") from None


def _has_a_tag(case: Case) -> bool:
    return any(spec.mode.tag_size for spec in case.specs)


def _as_it_will_run(case: Case) -> Case:
    """Drop the settings that mean nothing to this case, so that its rows do not claim them."""
    times_only_the_key = case.timer.name in SETUP_TIMERS
    if times_only_the_key or not _has_a_tag(case):
        case = replace(case, aad_bytes=0)
    if times_only_the_key or case.timer.name == "call":  # They have no ready key.
        case = replace(case, key_count=1)
    return case


def _without_a_worker_if_need_be(cases: list[Case]) -> list[Case]:
    """Leave out the C libraries, which were not named, if the other cases cannot join their worker."""
    in_a_worker = dict.fromkeys(case.backend for case in cases if registry.is_c_library(case.backend))
    others = [case for case in cases if case.backend not in in_a_worker]
    if not in_a_worker or not others:
        return cases
    try:
        cloudpickle.dumps([case for case in others if is_own(case)])
    except Exception:  # Pickling raises whatever an object chooses.
        names = ", ".join(in_a_worker)
        say(f"Left out: {names}, which need a worker process, where your code cannot be sent.")
        return others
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
    if is_own(case):  # A user's own functions are sent along with the case.
        return registry.offers(case.backend, case.specs)
    return all(spec.plain.name in offers.get(case.backend, ()) for spec in case.specs)


def _default_backends(cluster: Sequence[Offers], only_when_named: Collection[str]) -> list[str]:
    on_the_cluster = [name for name in _backends_of(cluster) if name not in registry.ONLY_WHEN_NAMED]
    built_in = [name for name in on_the_cluster or timeable_backends() if name not in only_when_named]
    return [*built_in, *registry.added_names()]


def _backends_of(cluster: Sequence[Offers]) -> list[str]:
    return [name for name in registry.BUILT_IN if any(name in offers for offers in cluster)]


def _backend_name(name: str, cluster: Sequence[Offers]) -> str:
    """Return the name in our spelling, or raise an error if that back end cannot be timed."""
    name = registry.normalize(name)
    if cluster:
        available = _backends_of(cluster)
        if name not in (*available, *registry.added_names()):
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
    if timer.gpu_only and len(case.specs) > 1 and any(spec.mode.tag_size for spec in case.specs):
        return f"the {timer.name!r} timer takes no cascade that has a tag"
    if case.aad_bytes and timer.on_files:
        return f"the {timer.name!r} timer takes no associated data"
    if case.key_count > 1 and case.messages > 1:
        return "a batch of messages has one key"
    if case.key_count > 1 and not timer.bind_series:
        return f"the {timer.name!r} timer takes one key"
    return _native_obstacle(case) if timer.native else None


def _native_obstacle(case: Case) -> str | None:
    backend, timer = registry.load(case.backend), case.timer.name
    if len(case.specs) > 1:
        return f"the {timer!r} timer takes no cascade"
    if case.threads > 1:
        return f"the {timer!r} timer runs on one thread"
    if not backend.has_native(case.specs[0], setup=False):
        return f"{case.backend} can be called only from Python, and not under the {timer!r} timer"
    if timer in SETUP_TIMERS and not backend.has_native(case.specs[0], setup=True):
        return f"the key schedule of {case.cipher} on {case.backend} is Python, which {timer!r} cannot call"
    if reason := compiler.obstacle():
        return f"the {timer!r} timer is compiled code. {reason.removesuffix('.')}"
    return None


def _is_obviously_missing(case: Case) -> bool:
    """Users know that our back ends lack their own cipher, and that theirs has only what they gave it.

    They also know that compiled code cannot call a Python library.
    """
    backend = registry.load(case.backend)
    if case.timer.native and not is_own(case) and (backend.TRAITS.python_library or backend.TRAITS.on_gpu):
        return True
    involves_own_code = is_own(case) or any(spec.own for spec in case.specs)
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
            in_parts = backend.in_parts(spec) and not (case.timer.native and name == case.backend)
            if max(ciphertext_size, case.aad_bytes) > backend.TRAITS.longest_call and not in_parts:
                return f"{subject} (too long for one call to {name})"
    return None
