"""`Cluster`: running plans on every machine of a Dask cluster. `docs/cluster.md` gives the rules.

The engine and the journal stay here, on the client. Only the worker processes run elsewhere: `dask_link`
reaches the Dask workers, and `remote_host` is the code that those run.
"""

import functools
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import pandas as pd

from cipherbench.measure import worker
from cipherbench.measure.case import Case
from cipherbench.measure.cases.selection import is_offered, select_cases
from cipherbench.measure.cluster.dask_link import POLL_SECONDS, DaskLink, Refusal, WorkerGone, python_release
from cipherbench.measure.cluster.remote_host import Identity
from cipherbench.measure.engine.driver import Spawn
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.outcome import Outcome
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.local_run import MachineRun, Machines
from cipherbench.measure.progress import say
from cipherbench.measure.source_digest import code_digest
from cipherbench.sizes import MiB, format_size

LARGEST_BUFFER = MiB
"""The largest input that is sent to the machines. A larger one must be a file on each."""


class MachineLost(ChildProcessError):
    """No worker of a machine can go on. The message is the reason that its unfinished cases get."""


class Cluster(Machines):
    """The machines that a client's cluster has at the moment when this is made."""

    def __init__(self, client: Any) -> None:
        self._link = DaskLink(client)
        workers = self._link.workers()
        refused = [
            f"{address}, which {answer.reason}"
            for address, answer in workers.items()
            if isinstance(answer, Refusal)
        ]
        if refused:
            python = python_release(platform.python_version())
            raise ValueError(
                f"Every worker must have this client's code, {code_digest()}, and its Python, {python}. "
                f"Refused: {'; '.join(refused)}. Install the same there, and start those workers again."
            )
        self._machines = _machines_by_key(each for each in workers.values() if isinstance(each, Identity))
        if not self._machines:
            raise ValueError("The cluster has no workers. Start one on each machine, with `dask worker`.")
        self.records = {key: each.record for key, each in self._machines.items()}

    def select(self, *args: Any, **options: Any) -> list[Case]:
        return select_cases(*args, **options, elsewhere=[each.offers for each in self._machines.values()])

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if is_offered(case, self._machines[key].offers)]

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        [returned] = self._on_machine(key, lambda spawn: list(spawn(worker.as_generator(function))))
        return returned

    def run(self, plans: Mapping[str, Plan], journal: Journal, progress: bool = True) -> Outcome:
        """Run the plans as `Machines.run` does, and tell the user what each lost machine left undone."""
        outcome = super().run(plans, journal, progress)
        for (key, reason), cases in outcome.lost.groupby(["machine", "reason"], sort=False):
            say(f"{key}: {reason}. Unfinished there:\n{_listing(cases)}")
        return outcome

    def _conditions(self, key: str) -> str:
        return self._machines[key].conditions

    def _require_room(self, plans: Mapping[str, Plan]) -> None:
        for source in (each for plan in plans.values() for each in plan.sources):
            if source.carried > LARGEST_BUFFER:
                raise ValueError(
                    f"A cluster is sent no bulk data: {source.label} is {format_size(source.carried)}, and "
                    f"the limit is {format_size(LARGEST_BUFFER)}. Put it in a file on each machine, and give "
                    "the path."
                )
        for key, plan in plans.items():
            with suppress(MachineLost):  # The run itself will find that again, and record it.
                self.call(key, plan.require_room)

    def _on_each(self, runs: Sequence[MachineRun], work: Callable[[MachineRun, Spawn], None]) -> None:
        """Hosts work side by side, and the machines of one host work one after another."""
        by_host = defaultdict[str, list[MachineRun]](list)
        for each in runs:
            if not each.why_lost:
                by_host[self._machines[each.key].host].append(each)

        def one_after_another(runs_of_host: list[MachineRun]) -> None:
            for each in runs_of_host:
                try:
                    self._on_machine(each.key, functools.partial(work, each))
                except MachineLost as loss:
                    each.why_lost = str(loss)

        self._side_by_side([functools.partial(one_after_another, each) for each in by_host.values()])

    def _side_by_side(self, tasks: list[Callable[[], None]]) -> None:
        """Run each task in a thread. The first error, or Ctrl-C, stops them all."""
        pool = ThreadPoolExecutor(max(1, len(tasks)))
        try:
            running = set(map(pool.submit, tasks))
            while running:
                ended, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
                for each in ended:
                    each.result()
        finally:
            self._link.stopping.set()
            pool.shutdown()
            self._link.stopping.clear()

    def _on_machine(self, key: str, work: Callable[[Spawn], Any]) -> Any:
        """Call `work` with a way to start processes on one machine, and return its result.

        If the machine's worker is lost, `work` is called again for the next worker of the same machine. It
        never moves to another machine.
        """
        identity = self._machines[key]
        addresses = [address for address, answer in self._link.workers().items() if answer == identity]
        while addresses:
            try:
                return work(functools.partial(self._link.iterate, key, identity.host, addresses[0]))
            except WorkerGone:
                del addresses[0]
                if addresses:
                    say(f"{key}: its worker was lost, so another worker of the same machine goes on.")
            except worker.Crash as crash:
                # A process gives up if nobody asks for its samples, as after Ctrl-Z. A new one then goes on.
                if crash.status != worker.IDLE_STATUS:
                    reason = f"the machine was lost: its measuring process ended with status {crash.status}"
                    raise MachineLost(reason) from crash
            except Exception as error:
                _name_the_machine(error, key)
                raise
        raise MachineLost("the machine was lost: its worker stopped answering")


def _name_the_machine(error: Exception, key: str) -> None:
    if len(error.args) == 1:
        error.args = (f"On the machine {key}: {error.args[0]}",)
    else:
        error.add_note(f"On the machine {key}.")


def _machines_by_key(workers: Iterable[Identity]) -> dict[str, Identity]:
    """Make one machine of the workers that have the same host and key, after the one with most cores.

    Identical machines on different hosts have the same key, so each gets a part of its host's name added.
    """
    fewest_cores_first = sorted(workers, key=lambda each: each.record["usable_cores"])
    machines = {(each.key, each.host): each for each in fewest_cores_first}
    hosts_with_key = Counter(key for key, _ in machines)
    by_key = {}
    for key, host in sorted(machines):
        unique_key = f"{key}-{host[:6]}" if hosts_with_key[key] > 1 else key
        by_key[unique_key] = machines[key, host]
    return by_key


def _listing(unfinished: pd.DataFrame) -> str:
    """Return a line for each case, with all its sizes."""
    sizes_of = defaultdict[str, list[str]](list)
    for row in unfinished.to_dict("records"):
        case = "{cipher} on {backend} ({operation}, timer {timer}, threads {threads}), {data}".format(**row)
        sizes_of[case].append(format_size(row["bytes"]))
    return "\n".join(f"  {case}: {', '.join(sizes)}" for case, sizes in sizes_of.items())
