"""The sections on the race, in which `Study.race` timed the paper's ciphers on every back end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.engine.outcome import stacked
from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.sizes import format_size
from cipherbench.study import figures
from cipherbench.study.results import Results
from cipherbench.study.sampling.workloads import RACE
from cipherbench.study.study import Study

_BASELINE = "pycryptodome"


def show_race(study: Study, names: Mapping[str, str]) -> None:
    """Show every back end's speed as a figure and a table. `names` is `{cipher: name}`."""
    race = _race_of(study)
    [size] = race.values("bytes")
    speeds = {
        label: {name: _speed(race, entrant, cipher, size) for cipher, name in names.items()}
        for label, entrant in _entrants(race).items()
    }
    table = pd.DataFrame(speeds).T.rename_axis("back end")

    cipher_by_title = {
        f"{name} (unsafe)" if cipher_names.is_unsafe(cipher) else name: cipher
        for cipher, name in names.items()
    }
    panels = {title: table[names[cipher]].to_dict() for title, cipher in cipher_by_title.items()}
    # A recorded run may lack a cipher altogether. The table says so, and an empty panel would add nothing.
    measured = {
        title: panel for title, panel in panels.items() if not all(each.missing for each in panel.values())
    }
    figure = figures.bar_chart(measured or panels, "MiB/s", cipher_by_title, same_scale=False)
    study.figure("at_its_best", figure, f"Encrypting {format_size(size)} (each panel has its own scale)")

    speedups = (table / table.loc[_BASELINE]).drop(_BASELINE)
    both = pd.concat({"MiB/s": table, f"times as fast as {_BASELINE}": speedups}, axis=1)
    study.table("at_its_best", both, "The same, in numbers")


def _race_of(study: Study) -> Results:
    return study.by_machine(RACE)[study.machine_key]


def _entrants(race: Results) -> dict[str, Results]:
    """Split the race by back end, threads and timer, and label each part. Unfinished ones are included."""
    cases = stacked([race.rows, race.unfinished_rows])
    combinations = cases[["backend", "threads", "timer"]].drop_duplicates().itertuples(index=False)
    entrants = {}
    for backend, threads, timer in sorted(combinations, key=lambda row: registry.BUILT_IN.index(row.backend)):
        if timer == "kernel":
            label = f"{backend}, kernel alone"
        elif threads > 1:
            label = f"{backend}, {threads} threads"
        else:
            label = backend
        entrants[label] = race.where(backend=backend, threads=threads, timer=timer)
    return entrants


def _speed(race: Results, entrant: Results, cipher: str, size: int) -> Estimate:
    if cipher in entrant.values("cipher"):
        return entrant.speed(cipher, size)
    if cipher in race.values("cipher"):
        return Estimate.unavailable("not offered", Lack.NOT_OFFERED)
    return Estimate.unavailable("the run lacks it")


class Headline(NamedTuple):
    """One speed of encryption that the overview compares across papers."""

    name: str
    cipher: str
    reported: float | None
    """The MiB/s that the paper prints, if it does."""
    published: Estimate
    """The MiB/s of the paper's method, run here."""
    gpu: bool = False
    """Whether it was measured on a GPU. It is then set beside the GPU's speed in the race."""


def show_headline(study: Study, rows: Sequence[Headline], caption: str) -> None:
    """Show these speeds, each beside the best of the race on one thread. The overview reads this table."""
    race = _race_of(study).where(threads=1, timer="cipher")
    table = []
    for row in rows:
        backend, best = _fastest(race, row.cipher, on_gpu=row.gpu)
        reported = float(f"{row.reported:.3g}") if row.reported else row.reported
        table.append([row.name, row.cipher, reported, row.published, best, "" if best.missing else backend])
    columns = ["name", "cipher", "the paper", "as published", "at its best", "best on"]
    study.table("headline", pd.DataFrame(table, columns=columns), caption)


def _fastest(race: Results, cipher: str, on_gpu: bool) -> tuple[str, Estimate]:
    [size] = race.values("bytes")
    cpu_backends = [backend for backend in race.offering([cipher]) if backend != registry.GPU]
    backends = [registry.GPU] if on_gpu else cpu_backends
    speeds = {backend: race.where(backend=backend).speed(cipher, size) for backend in backends}
    fastest = max(speeds, key=lambda backend: float(np.nan_to_num(speeds[backend].value)))
    return fastest, speeds[fastest]
