"""Whether an interrupted run may go on, or its samples are of a machine or a library that is no longer there.

The conditions in a journal's name cannot show everything, such as a library that was built again under the
same version. So the cases that have samples are measured once more.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cipherbench.measure.job import Machines, samples_table
from cipherbench.measure.journal import Journal
from cipherbench.measure.processes import InProcesses
from cipherbench.measure.protocol import Plan
from cipherbench.progress import say
from cipherbench.results import regression
from cipherbench.results.samples import CASE_COLUMNS, has_processes
from cipherbench.sizes import format_size

TRIES, REPEATS = 4, 3
"""A case that seems to differ is measured again, since one disturbance should not cost a whole run."""

Cases = dict[tuple[Any, ...], pd.DataFrame]


def may_resume(machines: Machines, jobs: Mapping[str, Plan | InProcesses], journal: Journal) -> bool:
    for key, job in jobs.items():
        doubtful = _by_case(samples_table(job.so_far(machines.part(key, journal)), journal, key))
        if doubtful:
            say("Checking that an interrupted run's samples agree with fresh ones.")
        fresh: Cases = {}
        for _ in range(TRIES):
            if not doubtful:
                break
            outcome = machines.run({key: _only(job, doubtful)}, Journal(), False)
            if len(outcome.lost):
                raise ConnectionError(f"The machine {key} was lost. The same call goes on once it is back.")
            for case, rows in _by_case(outcome.samples).items():
                fresh[case] = pd.concat([fresh[case], rows]) if case in fresh else rows
            doubtful = {case: kept for case, kept in doubtful.items() if not _agree(kept, fresh[case])}
        if doubtful:
            cipher, backend, *_, size = case = next(iter(doubtful))
            then, now = regression.floor(doubtful[case]), regression.floor(fresh[case])
            say(
                f"Starting again: {cipher} on {backend}, on {format_size(size)}, now takes "
                f"{now.seconds / then.seconds:.3g} times as long as in the interrupted run."
            )
            return False
    return True


def _by_case(samples: pd.DataFrame) -> Cases:
    return dict(iter(samples.groupby(CASE_COLUMNS, sort=False)))


def _only(job: Plan | InProcesses, wanted: Cases) -> Plan | InProcesses:
    """A short run of these cases, taken as the job takes them."""
    plan = job if isinstance(job, Plan) else job.plan
    kinds, messages = {case[:-2] for case in wanted}, {case[-2:] for case in wanted}
    cases = [c for c in plan.cases if (c.cipher, c.backend, c.threads, c.operation, c.timer.name) in kinds]
    short = Plan(
        cases, [source for source in plan.inputs if (source.label, source.size) in messages], REPEATS
    )
    return short if isinstance(job, Plan) else InProcesses(short, 1, job.patience / TRIES)


def _agree(kept: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """The best kept time must be near the fresh ones, and must hide no slowdown that `compare` would find."""
    best = regression.floor(kept).seconds
    # A lone sample may have lost its core to another program, which its process time does not count.
    least = min(best, kept["cpu_seconds"].iloc[0]) if len(kept) == 1 else best
    if least > regression.WIDEST_DOUBT * fresh["seconds"].max():
        return False
    if regression.floor(fresh).seconds > regression.WIDEST_DOUBT * best:
        return False
    hidden = regression.floor_speedup(kept, fresh).high * (1 + regression.TOLERANCE) < 1
    return not (hidden and has_processes(kept))
