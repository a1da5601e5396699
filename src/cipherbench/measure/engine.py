"""The method of measurement, for any set of contestants. `docs/method.md` gives the reasons.

`run` decides what each process is to do and keeps the journal. `take_turns` is what a process does.
"""

import functools
import math
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field
from typing import Any

from cipherbench.errors import BackendUnavailable
from cipherbench.measure.contestant import Bench, Contestant, DroppedOut, Proof, Ready, Row
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import Journal, digest
from cipherbench.measure.memory import RESOLUTION, Pages, available_memory, require_memory, resident
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.progress import progress_bar, say
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.statistics.estimate import MOST_PROCESSES, Estimate, is_settled, median_of_rounds
from cipherbench.measure.timing import (
    SETTLE_BELOW_SECONDS,
    WARM_UP_BELOW_SECONDS,
    calibrate,
    loops_for,
)
from cipherbench.measure.worker import UNASKED, Crash
from cipherbench.sizes import KiB

SETTLED_JOIN_EVERY = 3
"""Of the further processes, so that the uncertain cases are still seen beside the others."""
MOST_SAMPLES, MOST_PLANNED_PROCESSES = 1_000_000, 10_000
"""For one case. Either takes well over an hour, and far fewer make an interval as narrow as it can get."""
_SAMPLE_BYTES = 2 * KiB
"""The memory that a sample takes in the journal, in its row and in the table together."""
_MOST_INPUTS, _SHARE_OF_MEMORY = 32, 1 / 16
"""Of the inputs that take turns. Each needs a few times its size, or two open files."""
_LEAST_WORK = 256 * KiB
"""Short calls are looped, so no step takes less time than a message of about this size."""
_RUN_AND_CHECK = 1.4
"""Times a whole program's run: making its input and checking its output add about this much."""
_PROOF, _MEMORY, _FAILURE, _WATCH, _EXTRA = "proof", "memory", "failure", "watch", "extra"
_AT_WORK = "at work"
"""No entry, but word of who is to blame if the process ends before its next one."""

Entries = Generator[tuple[str, Any], None, None]
"""New entries for the journal."""
Spawn = Callable[[Callable[[], Entries]], Entries]
"""Runs `take_turns` somewhere: in this process, a fresh one, or one on another machine."""


@dataclass(frozen=True)
class Plan:
    repeats: Mapping[Contestant, int]
    """Each contestant, with its number of samples. They are spread evenly over the processes."""
    processes: int | None = None
    """Without a number there is one, which need not be fresh."""
    extra_seconds: float = 0
    """The most to spend on further processes, for the cases that are still uncertain."""
    watch: NoiseMonitor | None = field(default_factory=NoiseMonitor)
    """It notes how far the machine disturbed each sample, and with patience it waits for calm."""
    pages: Pages = Pages.AS_THEY_COME
    memory: bool = True
    """Whether memory is read, of the contestants that ask for it."""
    for_the_gate: bool = False
    """Whether two runs may be compared by their best samples, so that a stale one could hide a change."""
    asides: frozenset[Contestant] = frozenset()
    """Those that get no further processes, however uncertain they are."""
    deadline: float = math.inf
    """By `time.monotonic`. No process is started that is expected to end after it."""

    def __post_init__(self) -> None:
        if (self.processes or 1) > MOST_PLANNED_PROCESSES:
            raise ValueError(f"processes must be at most {MOST_PLANNED_PROCESSES:,}; got {self.processes:,}.")
        if (most := max(self.repeats.values(), default=0)) > MOST_SAMPLES:
            raise ValueError(
                f"A case takes at most {MOST_SAMPLES:,} samples, in all its processes together; "
                f"these repeats would make {most:,}."
            )

    @functools.cached_property
    def rounds(self) -> int:
        """In each process. A sample's `repeat` is its process times this, plus its round."""
        return math.ceil(max(self.repeats.values(), default=1) / (self.processes or 1))

    def share(self, contestant: Contestant, process: int) -> range:
        """The `repeat` of each of its samples in a process. A further process takes as many as the first."""
        planned = self.processes or 1
        count = len(range(process if process < planned else 0, self.repeats[contestant], planned))
        return range(process * self.rounds, process * self.rounds + count)

    @property
    def needs_a_worker(self) -> bool:
        """A process that has timed on a GPU must end before another can read memory on it."""
        return bool(self.processes) or any(
            each.may_crash or (each.on_gpu and each.reads_memory) for each in self.repeats
        )

    @property
    def sources(self) -> set[Input]:
        return {each.source for each in self.repeats if each.source}

    def digest(self) -> str:
        entered = [(contestant.identity(), count) for contestant, count in self.repeats.items()]
        return digest(entered, self.processes, self.pages)

    def look(self) -> None:
        count = sum(self.repeats.values())
        require_memory(count * _SAMPLE_BYTES, f"Keeping {count:,} samples", "Ask for fewer repeats or cases.")
        for heat in _heats(list(self.repeats)):
            size = sum(source.size for source in {each.source for each in heat} if source)
            for contestant in heat:
                contestant.look(size)


def in_this_process(share: Callable[[], Entries]) -> Entries:
    return share()


def measure(plan: Plan, spawn: Spawn = in_this_process) -> dict[Contestant, list[Row]]:
    """The samples of a plan that is too short to need a journal on disk."""
    run(plan, journal := Journal(), spawn, progress_bar(0, False))
    return samples(plan, journal)


def median_seconds(rows: Sequence[Row]) -> Estimate:
    """Of one contestant's rows from one process, paired by round with those of the others."""
    return median_of_rounds({row["repeat"]: row["seconds"] for row in rows})


def run(plan: Plan, journal: Journal, spawn: Spawn, bar: Any) -> None:
    """Do whatever part of the plan the journal lacks. A contestant that had dropped out starts again."""
    dropped_out = tuple(key.removesuffix(_FAILURE) for key in journal if key.endswith(_FAILURE))
    for key in [key for key in journal if key.startswith(dropped_out)]:
        del journal[key]
    journal[_WATCH] = plan.watch and asdict(plan.watch)
    reasons = set()
    for process, lanes in _schedule(plan, journal, bar):
        watch = plan.watch and NoiseMonitor(**journal[_WATCH])
        share = functools.partial(take_turns, lanes, f"{journal['run']} {process}", watch, plan.pages)
        work = {f"{lane.number} {step}": lane.work for lane in lanes for step in lane.steps()}
        with closing(_blaming(spawn(functools.partial(_if_unchanged, code_digest(), share)))) as entries:
            for key, value in entries:
                if key.endswith(_FAILURE):  # Or the time left would hold work that will never be done.
                    number = int(key.removesuffix(_FAILURE))
                    bar.total -= sum(work[step] for step in work if step.startswith(f"{number} "))
                    bar.total -= work_left(plan, journal, process + 1, number)
                journal[key] = value
                bar.update(work.pop(key, 0))
                if key.endswith(_FAILURE) and value not in reasons:
                    reasons.add(value)
                    say(f"Left out: {value}.")


def take_turns(lanes: Sequence["Lane"], seed: str, watch: NoiseMonitor | None, pages: Pages) -> Entries:
    """One process's share: verify, warm up and calibrate; sample in shuffled rounds; read memory apart."""
    # Where the allocator cannot be told, the rows must not pass for what was asked.
    unarranged: Row = {} if pages.arrange() else {"pages": str(Pages.AS_THEY_COME)}
    pages = Pages.AS_THEY_COME if unarranged else pages
    shuffler, remembered = random.Random(seed), dict[Any, Any]()
    lane_of = {lane.contestant: lane for lane in lanes}
    for contestants in _heats(list(lane_of)):
        heat = [lane_of[each] for each in contestants]
        with Bench(contestants, remembered) as bench:
            for lane in sorted(heat, key=lambda lane: lane.contestant.verification_order()):
                if lane.repeats or not lane.contestant.on_gpu:
                    yield from lane.attempt(_PROOF, functools.partial(lane.warm_up, bench, unarranged))
            wanted = {lane: set(lane.repeats) for lane in heat}
            for repeat in sorted(set[int]().union(*wanted.values())):
                for lane in _shuffled(heat, shuffler):
                    if repeat in wanted[lane]:
                        yield from lane.attempt(repeat, functools.partial(lane.sample, watch, pages))
            for lane in heat:
                lane.ready = None  # That frees its buffers, to make room for the process that reads memory.
            yield from _memory_readings([lane for lane in heat if lane.memory], bench)
    if watch:
        yield _WATCH, asdict(watch)


def _memory_readings(lanes: Sequence["Lane"], bench: Bench) -> Entries:
    readings = [
        lane.attempt(_MEMORY, functools.partial(lane.contestant.read_memory, bench, lane.proof))
        for lane in lanes
    ]
    at_once = min((lane.contestant.memory_readings_at_once() for lane in lanes), default=1)
    if at_once == 1:
        for reading in readings:
            yield from reading
        return
    with ThreadPoolExecutor(at_once) as pool:
        for entries in pool.map(lambda reading: list(reading), readings):
            yield from entries


@dataclass(eq=False)
class Lane:
    """One contestant's part of one process's share."""

    number: int
    contestant: Contestant
    repeats: list[int]
    proof: Proof
    memory: bool
    aside: bool
    ready: Ready | None = None
    dropped_out: bool = False
    verified_sample: list[Row] | None = None

    @property
    def work(self) -> int:
        """The weight of each of its steps, from which the time left is estimated."""
        return _work(self.contestant)

    @property
    def expected_seconds(self) -> float:
        """For its samples, or 0 until it has been verified. A looped sample has one more call before it."""
        if not self.proof:
            return 0
        calls = self.proof["loops"] + 1 if self.contestant.looped else _RUN_AND_CHECK
        return self.proof["seconds"] * calls * len(self.repeats)

    def steps(self) -> list[int | str]:
        return [_PROOF, *self.repeats, *[_MEMORY] * self.memory]

    def attempt(self, step: int | str, action: Callable[[], Any]) -> Entries:
        if not self.dropped_out:
            if self.contestant.may_crash:
                yield _AT_WORK, (self.number, str(self.contestant))
            try:
                outcome = action()
            except DroppedOut as failure:
                self.dropped_out, step, outcome = True, _FAILURE, str(failure)
            except BackendUnavailable as failure:  # Another process may have taken the GPU.
                if not self.contestant.on_gpu:
                    raise
                self.dropped_out, step, outcome = True, _FAILURE, str(failure).removesuffix(".")
            yield f"{self.number} {step}", outcome

    def warm_up(self, bench: Bench, process_facts: Row) -> Proof:
        verified = bool(self.proof)
        self.ready = ready = self.contestant.prepare(bench, self.proof)
        if not verified:
            first = ready.time(1)
            ready.check(first)
            loops, seconds = 1, first.seconds
            if self.contestant.first_call_counts:
                self.verified_sample = [{"loops": loops} | row for row in self.contestant.columns(first)]
            del first  # It holds a result, which may be large.
            if self.contestant.looped:
                loops, seconds = calibrate(ready.time, seconds, self.contestant.sample_seconds)
            self.proof.update(loops=loops, seconds=seconds, facts=dict(ready.facts) | process_facts)
        elif self.contestant.looped and SETTLE_BELOW_SECONDS <= self.proof["seconds"] < WARM_UP_BELOW_SECONDS:
            ready.time(1)
        return self.proof

    def sample(self, watch: NoiseMonitor | None, pages: Pages) -> list[Row]:
        assert self.ready
        if rows := self.verified_sample:
            self.verified_sample = None
            return rows
        timed, loops = self.ready.time, self.proof["loops"]

        def settled_sample() -> Any:
            if self.contestant.looped and self.proof["seconds"] < SETTLE_BELOW_SECONDS:
                timed(1)
            return timed(loops)

        def take() -> tuple[Any, Row]:
            alone = self.contestant.on_one_thread()
            return watch.take(settled_sample, alone) if watch else (settled_sample(), {})

        mapped = resident()
        reading, disturbance = take()
        if pages is Pages.REUSED and self.contestant.looped and resident() - mapped > RESOLUTION:
            del reading  # It paid for fresh pages, which the next one can reuse.
            reading, disturbance = take()
        self.ready.check(reading)
        if disturbance:  # Like the other times of a row, the wait is that of one message.
            disturbance["waited_seconds"] /= self.contestant.labels()[0].get("messages", 1)
        return [{"loops": loops} | row | disturbance for row in self.contestant.columns(reading)]


def _work(contestant: Contestant) -> int:
    return max(contestant.source.size if contestant.source else 0, _LEAST_WORK)


def _shuffled(lanes: Sequence[Lane], shuffler: random.Random) -> list[Lane]:
    """Those likeliest to be compared stay together, since a machine's speed changes within a round."""
    lots = defaultdict[object, float](shuffler.random)

    def place(lane: Lane) -> list[float]:
        kin = (lane.contestant.source, lane.aside, lane.contestant.labels()[0].get("operation"), lane)
        return [lots[kin[: depth + 1]] for depth in range(len(kin))]

    return sorted(lanes, key=place)


def _blaming(entries: Entries) -> Entries:
    """A crash becomes the failure of the contestant that was at work, if that one may crash."""
    suspect = None
    with closing(entries):
        try:
            for key, value in entries:
                if not (suspect := value if key == _AT_WORK else None):
                    yield key, value
        except Crash as crash:
            if not suspect or crash.status == UNASKED:
                raise
            number, name = suspect
            yield f"{number} {_FAILURE}", f"{name} crashed, with status {crash.status}"


def _if_unchanged(code: str, share: Callable[[], Entries]) -> Entries:
    if code_digest() != code:
        raise ValueError("The files of cipherbench have changed since the run began.")
    return share()


def _heats(contestants: Sequence[Contestant]) -> list[list[Contestant]]:
    """The contestants that take turns: those of as many inputs as there is room for."""
    room, held = available_memory() * _SHARE_OF_MEMORY, list[int]()
    heat_of, count = {}, 0
    for source in dict.fromkeys(each.source for each in contestants if each.source):
        if held and (sum(held) + source.size > room or len(held) == _MOST_INPUTS):
            held, count = [], count + 1
        held.append(source.size)
        heat_of[source] = count
    heats: list[list[Contestant]] = [[] for _ in range(count + 1)]
    for each in contestants:
        heats[heat_of[each.source] if each.source else 0].append(each)
    return heats


def _schedule(plan: Plan, journal: Journal, bar: Any) -> Iterator[tuple[int, list[Lane]]]:
    """The planned processes, and then further ones for the uncertain cases while there is time."""
    planned = plan.processes or 1
    for process in range(planned):
        while lanes := _lanes(plan, journal, process):  # After a crash, another process does the rest.
            if time.monotonic() + sum(lane.expected_seconds for lane in lanes) > plan.deadline:
                return
            bar.set_description_str(f"Process {process + 1} of {planned}" if planned > 1 else "Measuring")
            yield process, _gpu_memory_last(lanes)
    process, spent = journal.get(_EXTRA, (planned, 0))
    while process < MOST_PROCESSES and (
        lanes := _uncertain(
            plan, journal, process, min(plan.extra_seconds - spent, plan.deadline - time.monotonic())
        )
    ):
        bar.total += sum(lane.work * len(lane.steps()) for lane in lanes)
        bar.set_description_str(f"Settling, process {process + 1}")
        journal[_EXTRA], began = (process + 1, spent), time.perf_counter()
        yield process, lanes
        process, spent = process + 1, spent + time.perf_counter() - began
        journal[_EXTRA] = process, spent


def _gpu_memory_last(lanes: list[Lane]) -> list[Lane]:
    """Memory is read in a fresh process, which cannot have an exclusive GPU while its parent is using that.

    So as long as any samples are to be taken on the GPU, its memory readings are left to the next share.
    """
    if any(lane.contestant.on_gpu and lane.repeats for lane in lanes):
        for lane in lanes:
            lane.memory = lane.memory and not lane.contestant.on_gpu
    return lanes


def _lanes(plan: Plan, journal: Journal, process: int) -> list[Lane]:
    """What the journal lacks of a process's share."""
    lanes, taken_so_far = [], _samples_so_far(journal)
    for number, contestant in enumerate(plan.repeats):
        repeats = [repeat for repeat in plan.share(contestant, process) if repeat not in taken_so_far[number]]
        memory = process == 0 and _lacks_memory(plan, journal, number, contestant)
        if (repeats or memory) and f"{number} {_FAILURE}" not in journal:
            proof = dict(_proof_of(number, journal))
            if contestant.looped and (taken := taken_so_far[number]):
                proof |= _recalibrated(contestant, proof, [rows[0] for rows in taken.values()], process)
            lanes.append(Lane(number, contestant, repeats, proof, memory, contestant in plan.asides))
    return lanes


def _lacks_memory(plan: Plan, journal: Journal, number: int, contestant: Contestant) -> bool:
    return plan.memory and contestant.reads_memory and f"{number} {_MEMORY}" not in journal


def _recalibrated(contestant: Contestant, proof: Proof, so_far: Sequence[Row], process: int) -> Proof:
    """Caches take several calls to fill, so a sample of fewer calls can read a tenth slower.

    A count from one reading would be the same luck in every process, which no interval shows. So it comes
    from all samples so far, and the length that is aimed at varies, alike for all cases of a process.
    """
    seconds = statistics.median(row["seconds"] for row in so_far) * contestant.labels()[0].get("messages", 1)
    aim = contestant.sample_seconds * random.Random(process).uniform(1, 1.4)
    return {"loops": loops_for(proof["loops"], seconds, aim), "seconds": seconds}


def _uncertain(plan: Plan, journal: Journal, process: int, seconds_left: float) -> list[Lane]:
    """The uncertain cases that there is time for, cheapest first, and now and then the settled ones too."""
    if seconds_left <= 0:
        return []
    taken_so_far = _samples_so_far(journal)

    def is_uncertain(lane: Lane) -> bool:
        times: dict[tuple[int, int], list[float]] = {}
        for repeat, rows in taken_so_far[lane.number].items():
            for clock, row in enumerate(rows):
                times.setdefault((clock, repeat // plan.rounds), []).append(row["seconds"])
        return not all(
            is_settled([statistics.median(each) for (own, _), each in times.items() if own == clock])
            for clock in range(len(lane.contestant.labels()))
        )

    running = (lane for lane in _lanes(plan, journal, process) if lane.proof)
    lanes = sorted((lane for lane in running if not lane.aside), key=lambda lane: lane.expected_seconds)
    uncertain, chosen = list(filter(is_uncertain, lanes)), list[Lane]()
    settled = [lane for lane in lanes if lane not in uncertain and process % SETTLED_JOIN_EVERY == 0]
    for lane in uncertain + settled:
        if lane.expected_seconds <= seconds_left and (chosen or lane in uncertain):
            chosen.append(lane)
            seconds_left -= lane.expected_seconds
    return sorted(chosen, key=lambda lane: lane.number)


def work_left(plan: Plan, journal: Journal, first: int = 0, number: int | None = None) -> int:
    """In the planned processes from `first` on, of all contestants or of the one with that number."""
    steps = _steps_left(plan, journal, first)
    return sum(_work(each) * steps[at] for at, each in enumerate(plan.repeats) if number in (None, at))


def _steps_left(plan: Plan, journal: Journal, first: int = 0) -> list[int]:
    """Of each contestant, in the planned processes from `first` on.

    They are counted and not listed, so that a long plan starts at once, and Ctrl-C ends it at once.
    """
    counts, taken_so_far = [], _samples_so_far(journal)
    for number, contestant in enumerate(plan.repeats):
        taken = Counter(repeat // plan.rounds for repeat in taken_so_far[number])
        steps = 0
        for process in range(first, plan.processes or 1):
            lacking = len(plan.share(contestant, process)) - taken[process]
            if process == 0 and _lacks_memory(plan, journal, number, contestant):
                lacking += 1
            if lacking:
                steps += 1 + lacking  # A process first warms the contestant up.
        counts.append(0 if f"{number} {_FAILURE}" in journal else steps)
    return counts


def _proof_of(number: int, journal: Journal) -> Proof:
    return journal.get(f"{number} {_PROOF}", {})


def watch_after(journal: Journal) -> NoiseMonitor:
    """As the last process left it."""
    return NoiseMonitor(**journal[_WATCH])


def samples(plan: Plan, journal: Journal) -> dict[Contestant, list[Row]]:
    """The rows of every sample so far, of each contestant that has not dropped out."""
    found: dict[Contestant, list[Row]] = {contestant: [] for contestant in plan.repeats}
    taken_so_far = _samples_so_far(journal)
    for number, contestant in enumerate(plan.repeats):
        if f"{number} {_FAILURE}" in journal:
            continue
        common = journal.get(f"{number} {_MEMORY}", {}) | _proof_of(number, journal).get("facts", {})
        for clock, labels in enumerate(contestant.labels()):
            for repeat, rows in sorted(taken_so_far[number].items()):
                process = {"process": repeat // plan.rounds} if plan.processes else {}
                found[contestant].append(labels | {"repeat": repeat} | rows[clock] | common | process)
    return found


def _samples_so_far(journal: Journal) -> defaultdict[int, dict[int, list[Row]]]:
    """The rows of each sample, by the number of its contestant and then by its `repeat`."""
    found = defaultdict[int, dict[int, list[Row]]](dict)
    for key, rows in journal.items():
        number, _, step = key.partition(" ")
        if number.isdigit() and step.isdigit():
            found[int(number)][int(step)] = rows
    return found


def unfinished(plan: Plan, journal: Journal, why_ended: str) -> list[Row]:
    """The labels of each contestant that dropped out or lacks a planned sample, with the `reason`."""
    steps_left = _steps_left(plan, journal)
    return [
        labels | {"reason": journal.get(f"{number} {_FAILURE}", why_ended)}
        for number, contestant in enumerate(plan.repeats)
        if steps_left[number] or f"{number} {_FAILURE}" in journal
        for labels in contestant.labels()
    ]
