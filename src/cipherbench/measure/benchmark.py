"""`benchmark`: from a user's arguments to a table of samples."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import pandas as pd
import platformdirs

from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import OPERATIONS, positive_count
from cipherbench.crypto.messages.threads import least_share
from cipherbench.measure import discovery, inputs, machine
from cipherbench.measure.case import Case
from cipherbench.measure.cluster import Cluster
from cipherbench.measure.engine import Plan
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import Journal, journal_path, open_journal
from cipherbench.measure.local_run import Interrupted, Machines, contestants
from cipherbench.measure.memory_case import CaseOnInput
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.own import checks
from cipherbench.measure.progress import say
from cipherbench.measure.selection import listed
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.statistics.regression import PARTIAL
from cipherbench.sizes import format_size, parse_size

DEFAULT_SIZES, BATCH_SIZES = ("1 KiB", "1 MiB"), ("64 B", "1 KiB")
PATIENCE = 120


def benchmark(
    ciphers: Any = None,
    backends: Any = None,
    sizes: Any = None,
    *,
    data: Any = None,
    operations: Any = OPERATIONS,
    timers: Any = ("cipher",),
    threads: Any = (1,),
    messages: Any = (1,),
    repeats: int = 10,
    memory: bool = False,
    progress: bool = True,
    client: Any = None,
    processes: int | None = None,
    patience: float = PATIENCE,
    fresh: bool = False,
    save: Callable[[pd.DataFrame], object] | None = None,
) -> pd.DataFrame:
    """Verify and time every combination of the arguments, and return a row for each sample.

    `ciphers` and `backends` default to all that work here. A size is a count of bytes or a string such as
    `"16 MiB"`. `data` is a file, folder, buffer or list of them, taken whole or cut or repeated to each
    size; without it the input is seeded random bytes. `timers` are `cipher`, `call`, `setup`, `kernel` and
    `file`. `messages` go into one call of `encrypt_many`, and `bytes` and `seconds` stay those of one of
    them. With `memory`, each case also runs once in a fresh process.

    A wrong result raises `VerificationError`. If the run is interrupted, the same call resumes it: within a
    day, under the same conditions, if fresh samples agree with those that were kept, and unless `fresh` is
    set. `save` is called with the samples. If it fails, the run counts as interrupted, so none is lost.

    With `processes`, that many fresh processes each take `repeats` samples, one process after another. The
    samples of one process share its luck, so this is how to take a run that `compare_runs` will judge.
    While the machine is slower than usual they wait, for at most `patience` seconds in all.

    A shared library of your own always runs in a fresh process, so that a crash costs only the case that was
    at work. The table's `attrs["unfinished"]` then names it.

    With `client`, a Dask client, each machine of its cluster runs the cases that it can, and this one runs
    none. Each reads a path for itself, and a buffer is sent only if it is 1 MiB or less. The table's `attrs`
    then hold the record of each machine (`machines`) and the cases that a lost one left (`unfinished`).
    """
    repeats = positive_count(repeats, "repeats")
    processes = None if processes is None else positive_count(processes, "processes")
    if not isinstance(patience, int | float) or not patience >= 0:
        raise ValueError(f"patience must be a number of seconds, 0 or more; got {patience!r}.")
    messages = listed(messages, "messages", lambda count: positive_count(count, "messages"))
    if data is None:
        usual = DEFAULT_SIZES if messages == [1] else BATCH_SIZES
        sources = list(
            map(inputs.random_bytes, listed(usual if sizes is None else sizes, "sizes", parse_size))
        )
    else:
        items = discovery.items_of(data)
        sources = inputs.from_user(items, [None] if sizes is None else listed(sizes, "sizes", parse_size))
    machines = Machines() if client is None else Cluster(client)
    cases = machines.select(
        ciphers, backends, operations=operations, timers=timers, threads=threads, messages=messages
    )
    every: list[CaseOnInput] = []
    for count in messages:
        batches = [inputs.batch_of(source, count) for source in sources]
        every += contestants(
            [each for each in cases if each.messages == count], batches, cases if memory else ()
        )
    if not every:
        raise ValueError("Nothing is left to measure: no case takes these sizes.")

    def plan_of(cases: set[Case]) -> Plan:
        entered = [each for each in every if each.case in cases]
        if processes:
            return Plan(
                dict.fromkeys(entered, repeats * processes),
                processes,
                watch=NoiseMonitor(patience),
                for_the_gate=True,
            )
        return Plan(dict.fromkeys(entered, repeats))

    plans = {}
    for key in machines.records:
        own = set(machines.runnable(key, cases))
        if left_out := dict.fromkeys(_pair(case, own) for case in cases if case not in own):
            say(f"Left out on {key}, which lacks them: {', '.join(left_out)}.")
        if own:
            plans[key] = plan_of(own)
    whole = plan_of(set(cases))
    if client is None:
        whole.look()  # Before any notice, so that a size which cannot fit gets the only line.
    hindered = {}
    for key in plans:
        if variables := machine.hindering_variables(machines.records[key]["variables"]):
            hindered[key], place = variables, "" if client is None else f" on {key}"
            say(f"These times are taken with {variables}{place}, and the samples say so.")
    _give_notice(cases, sources, repeats * (processes or 1))

    folder = platformdirs.user_cache_path("cipherbench") / "journals"
    with ExitStack() as stack:
        try:
            path = journal_path(folder, code_digest(), client is None, whole.digest())
            journal = stack.enter_context(open_journal(path, optional=True, fresh=fresh))
        except OSError as error:
            say(f"If this run is interrupted, it will have to start again: {error}")
            journal = Journal()
        try:
            outcome = machines.run(plans, journal, progress)
        except Interrupted as interruption:
            interruption.samples = _with_variables(interruption.samples, hindered).assign(**{PARTIAL: True})
            raise
        samples = _with_variables(outcome.samples, hindered)
        if samples.empty and len(outcome.lost):
            raise ConnectionError("Every machine was lost before it finished a sample.")
        if samples.empty:
            raise ChildProcessError(f"No case finished: {outcome.unfinished['reason'].iloc[0]}.")
        if len(outcome.lost):
            say("The same call will finish those cases, once their machine is back.")
            samples[PARTIAL] = True
        if client is not None or len(outcome.unfinished):
            samples.attrs.update(machines=machines.records, unfinished=outcome.unfinished.to_dict("records"))
        if save:
            _save(save, samples, journal)
        if journal.path and not len(outcome.lost):
            journal.path.unlink(missing_ok=True)
    return samples


def _with_variables(samples: pd.DataFrame, by_machine: dict[str, str]) -> pd.DataFrame:
    return samples.assign(variables=samples["machine"].map(by_machine)) if by_machine else samples


def _give_notice(cases: list[Case], sources: list[Input], repeats: int) -> None:
    shortest = min(source.size for source in sources)
    shares = [
        (case.threads, least_share(case.specs, case.backend))
        for case in cases
        if case.threads > 1 and case.messages == 1
    ]
    if unmet := [share for count, share in shares if shortest < count * share]:
        say(f"A thread takes at least {format_size(min(unmet))}, so short messages use fewer than asked.")
    if unsafe := dict.fromkeys(case.cipher for case in cases if catalog.is_unsafe(case.cipher)):
        say(f"Unsafe for real data: {', '.join(unsafe)}.")
    for notice in checks.notices(cases, sources, repeats):
        say(notice)


def _save(save: Callable[[pd.DataFrame], object], samples: pd.DataFrame, journal: Journal) -> None:
    try:
        save(samples)
    except OSError as error:
        if not (error.errno and journal.path) or journal.disk_failed:
            raise
        advice = "The samples are kept for a day, and the same command saves them, there or elsewhere"
        raise OSError(error.errno, f"{error.strerror}. {advice}", error.filename) from error


def _pair(case: Case, runnable: set[Case]) -> str:
    """Just the back end, if the machine lacks all of it."""
    has_backend = any(other.backend == case.backend for other in runnable)
    return f"{case.cipher} on {case.backend}" if has_backend else case.backend
