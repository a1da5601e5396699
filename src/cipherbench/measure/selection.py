"""From lists of ciphers, back ends and so on to the cases that can run here."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import OPERATIONS, check_operation, positive_count
from cipherbench.crypto.kernels import compiler
from cipherbench.errors import BackendUnavailable
from cipherbench.measure.case import TIMERS, Case, Timer
from cipherbench.measure.progress import say
from cipherbench.measure.verification import PLAIN_PYTHON, referees
from cipherbench.sizes import format_size

Item = TypeVar("Item")
Offers = Mapping[str, list[str]]
"""The back ends that a machine can time, each with its ciphers, which depend on how a library was built."""


def why_untimeable(backend: str) -> str | None:
    reason = registry.why_unavailable(backend)
    if reason is None and registry.load(backend).TRAITS.on_gpu:
        from cipherbench.crypto.backends import cuda

        if cuda.simulated():
            return f"{backend} is simulated, so its times would mean nothing. Unset NUMBA_ENABLE_CUDASIM."
    elif reason is None and registry.load(backend).TRAITS.kernels:
        return compiler.obstacle()
    return reason


def timeable_backends() -> list[str]:
    """Those that are timed when none is named."""
    return _usual(name for name in registry.BUILT_IN if why_untimeable(name) is None)


def _usual(backends: Iterable[str]) -> list[str]:
    return [name for name in backends if name not in registry.ONLY_WHEN_NAMED]


def offers_here() -> Offers:
    return {name: registry.ciphers(name) for name in registry.BUILT_IN if why_untimeable(name) is None}


def is_offered(case: Case, offers: Offers) -> bool:
    if case.backend not in registry.BUILT_IN:  # A reader's functions travel with the case.
        return registry.offers(case.backend, case.specs)
    return all(spec.plain.name in offers.get(case.backend, ()) for spec in case.specs)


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
    """Every combination that is offered. The others are reported, and it is an error if none is left.

    With `elsewhere`, that means offered by any of those machines, whatever this one has.
    """
    names = listed(registry.ciphers() if ciphers is None else ciphers, "ciphers", _cipher_name)
    chosen_operations = listed(operations, "operations", check_operation)
    chosen_timers = listed(timers, "timers", _timer)
    thread_counts = listed(threads, "threads", lambda count: positive_count(count, "threads"))
    batch_sizes = listed(messages, "messages", lambda count: positive_count(count, "messages"))
    if not (named := backends is not None):
        backends = [*(_usual(_backends_of(elsewhere)) or timeable_backends()), *registry.added_names()]
    chosen_backends = listed(backends, "backends", lambda name: _backend(name, elsewhere))

    cases, left_out, obvious = [], dict[str, None](), dict[str, None]()
    for combination in itertools.product(
        names, chosen_backends, thread_counts, chosen_operations, chosen_timers, [padding], batch_sizes
    ):
        case = Case(*combination)
        if reason := _why_not_offered(case, elsewhere):
            (left_out if named or _is_news(case) else obvious)[reason] = None
        else:
            cases.append(case)
    if not cases:
        raise ValueError(f"Nothing is left to measure: {_summary(left_out | obvious)}.")
    if left_out:
        say(f"Left out: {_summary(left_out)}.")
    return cases


def listed(values: Any, role: str, check: Callable[[Any], Item]) -> list[Item]:
    """One value or several, each checked, without repeats."""
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    items = list(dict.fromkeys(map(check, values if several else [values])))
    if not items:
        raise ValueError(f"{role} must hold at least one value; got {values!r}.")
    return items


def _summary(reasons: Iterable[str]) -> str:
    """With all that one back end does not offer in one list."""
    grouped: dict[str, list[str]] = {}
    for reason in reasons:
        backend, lacks, cipher = reason.partition(" does not offer ")
        grouped.setdefault(backend + lacks, []).append(cipher)
    return "; ".join(start + ", ".join(ciphers) for start, ciphers in grouped.items())


def _is_news(case: Case) -> bool:
    """A reader knows that our back ends lack their cipher, and that theirs has only what they gave it."""
    theirs = case.backend not in registry.BUILT_IN or any(spec.own for spec in case.specs)
    return not theirs or registry.offers(case.backend, case.specs) or len(case.specs) > 1


def _why_not_offered(case: Case, elsewhere: Sequence[Offers]) -> str | None:
    if elsewhere and not any(is_offered(case, offers) for offers in elsewhere):
        return f"{case.backend} does not offer {case.cipher}"
    # A library's objection to a key is the same everywhere, but only one that has the cipher can be asked.
    can_ask = not elsewhere or registry.offers(case.backend, case.specs)
    if can_ask and (reason := registry.objection(case.backend, case.specs, case.keys)):
        return reason
    backend = registry.load(case.backend)
    if case.messages > 1 and not case.timer.batches:
        return f"the {case.timer.name!r} timer takes one message to a call"
    if case.messages > 1 and case.threads > 1 and not hasattr(backend, "prepare_many"):
        return f"{case.backend} does not share many messages among threads"
    if case.messages == 1 and case.threads > 1 and not any(spec.mode.seekable for spec in case.specs):
        return f"{case.cipher} cannot be shared among threads"
    if case.timer.on_files and not _streams(case):
        return (
            f"{case.backend} takes a message of {case.cipher} whole, and the 'file' timer gives it in chunks"
        )
    if case.timer.gpu_only and not backend.TRAITS.on_gpu:
        return f"the {case.timer.name!r} timer is for {registry.GPU}, not {case.backend}"
    if case.threads > 1 and backend.TRAITS.on_gpu:
        return f"{case.backend} does not use {case.threads} threads"
    return None


def _streams(case: Case) -> bool:
    return all(map(registry.load(case.backend).in_parts, case.specs))


def why_not_size(case: Case, size: int) -> str | None:
    """Why the case, or what checks it, cannot take a message of this size. None if both can."""
    try:
        longest = case.ciphertext_size(size)
    except ValueError as error:
        rule = str(error).partition(";")[0].replace("A message", "a message")
        return f"{case.cipher} at {format_size(size)} ({rule})"
    for spec, referee in zip(case.specs, referees(case), strict=True):
        for name in (case.backend, referee) if referee != PLAIN_PYTHON else ():
            backend = registry.load(name)
            if longest > backend.TRAITS.longest_call and not backend.in_parts(spec):
                return f"{case.cipher} at {format_size(size)} (too long for one call to {name})"
    return None


def _cipher_name(name: str) -> str:
    return catalog.join(catalog.parse(name))


def _backends_of(machines: Sequence[Offers]) -> list[str]:
    return [name for name in registry.BUILT_IN if any(name in offers for offers in machines)]


def _backend(name: str, elsewhere: Sequence[Offers]) -> str:
    name = registry.normalize(name)
    if not elsewhere and (reason := why_untimeable(name)):
        raise BackendUnavailable(reason)
    if elsewhere and name in registry.BUILT_IN and name not in (found := _backends_of(elsewhere)):
        raise BackendUnavailable(f"No machine of the cluster can time {name}. They have {', '.join(found)}.")
    return name


def _timer(timer: str | Timer) -> Timer:
    if isinstance(timer, Timer):
        return timer
    if timer not in TIMERS:
        raise ValueError(f"Unknown timer {timer!r}. The timers are {', '.join(TIMERS)}.")
    return TIMERS[timer]
