"""`benchmark`: from a user's arguments to a table of samples."""

from contextlib import ExitStack
from typing import Any

import pandas as pd
import platformdirs

from cipherbench import catalog
from cipherbench.cipher import OPERATIONS, positive_count
from cipherbench.measure import inputs, protocol
from cipherbench.measure.journal import Journal, journal_path, open_journal
from cipherbench.measure.progress import say
from cipherbench.measure.selection import listed, select_cases
from cipherbench.messages.threads import MIN_SHARE
from cipherbench.sizes import format_size, parse_size

DEFAULT_SIZES = ("1 KiB", "1 MiB")


def benchmark(
    ciphers: Any = None,
    backends: Any = None,
    sizes: Any = None,
    *,
    data: Any = None,
    operations: Any = OPERATIONS,
    timers: Any = ("cipher",),
    threads: Any = (1,),
    repeats: int = 10,
    memory: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Verify and time every combination of the arguments, and return a row for each sample.

    `ciphers` and `backends` default to all that work here. A size is a count of bytes or a string such as
    `"16 MiB"`. `data` is a path, a buffer or a list of them, taken whole or else cut or repeated to each
    size; without it the input is seeded random bytes. `timers` are `cipher`, `call`, `setup` and `kernel`.
    With `memory`, each case also runs once in a fresh process.

    A wrong result raises `VerificationError`. If the run is interrupted, the same call resumes it.
    """
    repeats = positive_count(repeats, "repeats")
    if data is None:
        counts = listed(DEFAULT_SIZES if sizes is None else sizes, "sizes", parse_size)
        sources = [inputs.random_bytes(count) for count in counts]
    else:
        items = data if isinstance(data, list | tuple) else [data]
        if not items:
            raise ValueError(f"data must hold at least one path or buffer; got {data!r}.")
        sources = inputs.from_user(items, [None] if sizes is None else listed(sizes, "sizes", parse_size))
    cases = select_cases(ciphers, backends, operations=operations, timers=timers, threads=threads)
    plan = protocol.Plan(cases, sources, repeats, cases if memory else ())
    plan.check_resources()
    if any(case.threads > max(1, source.size // MIN_SHARE) for case in cases for source in sources):
        say(f"A thread takes at least {format_size(MIN_SHARE)}, so short messages use fewer than asked.")
    if unsafe := dict.fromkeys(case.cipher for case in cases if catalog.is_unsafe(case.cipher)):
        say(f"Unsafe for real data: {', '.join(unsafe)}.")

    folder = platformdirs.user_cache_path("cipherbench") / "journals"
    path = journal_path(folder, [plan.digest(source) for source in sources])
    with ExitStack() as stack:
        try:
            journal = stack.enter_context(open_journal(path))
        except OSError as error:
            say(f"If this run is interrupted, it will have to start again: {error}")
            journal = Journal()
        samples = protocol.run(plan, journal, progress=progress)
        journal.discard()
    return samples
