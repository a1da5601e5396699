"""`benchmark`: from a user's arguments to a table of samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd
import platformdirs

from cipherbench.crypto import cipher_names
from cipherbench.crypto.cipher import OPERATIONS, positive_count
from cipherbench.crypto.messages.threads import min_bytes_per_thread
from cipherbench.measure import inputs
from cipherbench.measure.case import Case
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cluster.coordinator import Cluster
from cipherbench.measure.engine.journal import Journal, journal_path, open_journal
from cipherbench.measure.engine.outcome import Interrupted, Outcome
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.files import discovery
from cipherbench.measure.inputs import Input
from cipherbench.measure.local_run import Machines
from cipherbench.measure.mixes import Mix, size_or_mix
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.own.notices import before_a_run
from cipherbench.measure.progress import say
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.statistics.changes import PARTIAL
from cipherbench.measure.system.environment import hindering_variables
from cipherbench.measure.user_data import inputs_from
from cipherbench.sizes import format_size

DEFAULT_SIZES = ("1 KiB", "1 MiB")
BATCH_SIZES = ("64 B", "1 KiB")
"""The default sizes when a call is given many messages."""
PATIENCE = 120
"""The default for the most seconds that a run waits for a quiet machine."""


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
    aad: Any = (0,),
    keys: Any = (1,),
    repeats: int = 10,
    memory: bool = False,
    progress: bool = True,
    client: Any = None,
    processes: int | None = None,
    patience: float = PATIENCE,
    fresh: bool = False,
    save: Callable[[pd.DataFrame], object] | None = None,
) -> pd.DataFrame:
    """Verify and time every combination of the arguments, and return a table with a row for each sample.

    `ciphers` and `backends` default to all that work here. A size is a count of bytes, a string such as
    `"16 MiB"`, `"imix"` for the usual mix of packets, or any other `mix` of lengths. `data` is a file, a
    folder, a buffer or a list of them. It is taken whole, or cut or repeated to each size. Without it, the
    input is seeded random bytes.

    The timer `cipher` is one call from Python, and `native` is one call from compiled code, as a C program
    would make it. The others are `call`, `setup`, `native-setup`, `kernel` and `file`.

    `aad` is the bytes of associated data, for the ciphers that take it. With `keys`, that many ready keys are
    used in turn. With `messages`, that many go into one call of `encrypt_many`. The columns `bytes`,
    `seconds` and `cycles` are always those of one message. With `memory`, each case also runs once in a fresh
    process, which reads its peak memory.

    A wrong result raises `VerificationError`. If the run is interrupted, the same call resumes it within a
    day, provided that the conditions are the same and that fresh samples agree with the kept ones. `fresh`
    starts again instead. `save` is called with the samples. If it fails, the run counts as interrupted, so
    no sample is lost.

    With `processes`, that many fresh processes each take `repeats` samples, one process after another. Times
    vary more between processes than within one, so use this for a run that `compare_runs` will judge. While
    the machine is slower than usual, those processes wait, for at most `patience` seconds in all.

    A C library, yours or the system's, runs in a fresh process, so that a crash costs only the case that was
    running. The table's `attrs["unfinished"]` then names that case. A `Timer` of your own stays in this
    process, so beside one the system's C libraries run only if `backends` names them.

    With `client`, a Dask client, each machine of its cluster runs the cases that it can, and this machine
    runs none. Each reads a path for itself, and a buffer is sent only if it is 1 MiB or less. The table's
    `attrs` then hold each machine's record (`machines`) and the cases that a lost one left (`unfinished`).
    """
    repeats = positive_count(repeats, "repeats")
    processes = None if processes is None else positive_count(processes, "processes")
    if not isinstance(patience, int | float) or not patience >= 0:
        raise ValueError(f"patience must be a number of seconds, 0 or more; got {patience!r}.")
    messages = listed(messages, "messages", lambda count: positive_count(count, "messages"))
    sources = _inputs(data, sizes, messages)

    on_a_cluster = client is not None
    machines = Cluster(client) if on_a_cluster else Machines()
    cases = machines.select(
        ciphers,
        backends,
        operations=operations,
        timers=timers,
        threads=threads,
        messages=messages,
        aad=aad,
        keys=keys,
    )
    entered = _contestants(cases, sources, messages, memory)
    plans = {
        key: _plan([each for each in entered if each.case in runnable], repeats, processes, patience)
        for key, runnable in _cases_by_machine(machines, cases).items()
    }
    whole_plan = _plan(entered, repeats, processes, patience)
    if not on_a_cluster:
        whole_plan.require_room()  # This comes before the notices, so that its error is the only line.
    variables = _announce_hindering_variables(machines, plans, on_a_cluster)
    _give_notices(cases, sources, repeats * (processes or 1))

    with _journal_for(whole_plan, on_a_cluster, fresh) as journal:
        try:
            outcome = machines.run(plans, journal, progress)
        except Interrupted as interruption:
            interruption.samples = _with_variables(interruption.samples, variables).assign(**{PARTIAL: True})
            raise
        samples = _with_variables(_finished_samples(outcome), variables)
        if on_a_cluster or len(outcome.unfinished):
            samples.attrs.update(machines=machines.records, unfinished=outcome.unfinished.to_dict("records"))
        if save:
            _save(save, samples, journal)
        if journal.path and outcome.lost.empty:
            journal.path.unlink(missing_ok=True)
    return samples


def _inputs(data: Any, sizes: Any, messages: list[int]) -> list[Input]:
    """Return the input of one message, for each piece of data at each size."""
    if sizes is None and data is None:
        sizes = DEFAULT_SIZES if messages == [1] else BATCH_SIZES
    wanted: Sequence[int | Mix | None] = [None] if sizes is None else listed(sizes, "sizes", size_or_mix)
    labels = [size.label for size in wanted if isinstance(size, Mix)]
    if len(set(labels)) < len(labels):
        raise ValueError(f"Two different mixes have the same name, among {'; '.join(labels)}.")
    if data is not None:
        return inputs_from(discovery.items_of(data), wanted)
    return [inputs.at_size(size, inputs.random_bytes) for size in wanted]


def _contestants(
    cases: list[Case], sources: list[Input], messages: list[int], memory: bool
) -> list[CaseOnInput]:
    entered = []
    for count in messages:
        cases_of_count = [case for case in cases if case.messages == count]
        batches = [inputs.batch_of(source, count) for source in sources]
        entered += contestants(cases_of_count, batches, memory=cases if memory else ())
    if not entered:
        raise ValueError("Nothing is left to measure: no case takes these sizes.")
    return entered


def _plan(entered: Sequence[CaseOnInput], repeats: int, processes: int | None, patience: float) -> Plan:
    if not processes:
        return Plan(dict.fromkeys(entered, repeats))
    return Plan(
        dict.fromkeys(entered, repeats * processes),
        processes=processes,
        noise=NoiseMonitor(patience),
        compared_with_other_runs=True,
    )


def _cases_by_machine(machines: Machines, cases: list[Case]) -> dict[str, set[Case]]:
    """Return the cases that each machine can run, and tell the user what each lacks."""
    by_machine = {}
    for key in machines.records:
        runnable = set(machines.runnable(key, cases))
        backends = {case.backend for case in runnable}
        lacking = [
            f"{case.cipher} on {case.backend}" if case.backend in backends else case.backend
            for case in cases
            if case not in runnable
        ]
        if lacking:
            say(f"Left out on {key}, which lacks them: {', '.join(dict.fromkeys(lacking))}.")
        if runnable:
            by_machine[key] = runnable
    return by_machine


def _announce_hindering_variables(
    machines: Machines, plans: Mapping[str, Plan], on_a_cluster: bool
) -> dict[str, str]:
    """Warn of environment variables that slow a library down, and return them for each machine with some."""
    by_machine = {}
    for key in plans:
        variables = hindering_variables(machines.records[key]["variables"])
        if variables:
            by_machine[key] = variables
            place = f" on {key}" if on_a_cluster else ""
            say(f"These times are taken with {variables}{place}, and the samples say so.")
    return by_machine


def _give_notices(cases: list[Case], sources: list[Input], samples_per_case: int) -> None:
    """Tell the user of idle threads, of unsafe ciphers, and of cases that have only weak checks."""
    shortest = min(source.mean_size for source in sources)
    unmet_minimums = []
    for case in cases:
        if case.threads > 1 and case.messages == 1:
            least_per_thread = min_bytes_per_thread(case.specs, case.backend)
            if shortest < case.threads * least_per_thread:
                unmet_minimums.append(least_per_thread)
    if unmet_minimums:
        least = format_size(min(unmet_minimums))
        say(f"A thread takes at least {least}, so short messages use fewer than asked.")

    unsafe = dict.fromkeys(case.cipher for case in cases if cipher_names.is_unsafe(case.cipher))
    if unsafe:
        say(f"Unsafe for real data: {', '.join(unsafe)}.")
    for notice in before_a_run(cases, sources, samples_per_case):
        say(notice)


@contextmanager
def _journal_for(plan: Plan, on_a_cluster: bool, fresh: bool) -> Iterator[Journal]:
    """Open the plan's journal in the user's cache folder, or in memory if that folder cannot be written."""
    folder = platformdirs.user_cache_path("cipherbench") / "journals"
    with ExitStack() as stack:
        try:
            path = journal_path(folder, code_digest(), on_a_cluster, plan.digest())
            journal = stack.enter_context(open_journal(path, optional=True, fresh=fresh))
        except OSError as error:
            say(f"If this run is interrupted, it will have to start again: {error}")
            journal = Journal()
        yield journal


def _finished_samples(outcome: Outcome) -> pd.DataFrame:
    """Return the samples, marked as partial if a machine was lost. Raise an error if there are none."""
    if outcome.samples.empty and len(outcome.lost):
        raise ConnectionError("Every machine was lost before it finished a sample.")
    if outcome.samples.empty:
        raise ChildProcessError(f"No case finished: {outcome.unfinished['reason'].iloc[0]}.")
    if len(outcome.lost):
        say("The same call will finish those cases, once their machine is back.")
        return outcome.samples.assign(**{PARTIAL: True})
    return outcome.samples


def _with_variables(samples: pd.DataFrame, by_machine: dict[str, str]) -> pd.DataFrame:
    return samples.assign(variables=samples["machine"].map(by_machine)) if by_machine else samples


def _save(save: Callable[[pd.DataFrame], object], samples: pd.DataFrame, journal: Journal) -> None:
    """Call `save`. If the disk refuses and the journal has the samples, the error says how to get them."""
    try:
        save(samples)
    except OSError as error:
        journal_has_them = journal.path is not None and not journal.disk_failed
        if not (error.errno and journal_has_them):
            raise
        advice = "The samples are kept for a day, and the same command saves them, there or elsewhere"
        raise OSError(error.errno, f"{error.strerror}. {advice}", error.filename) from error
