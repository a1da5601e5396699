"""The parts of the story that every notebook tells in the same way."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from cipherbench import adapters, catalog
from cipherbench.datasets.picture import repeated_blocks
from cipherbench.measure.case import Case
from cipherbench.measure.estimate import Estimate
from cipherbench.measure.inputs import Input
from cipherbench.measure.selection import timeable_backends
from cipherbench.measure.tables import summarize
from cipherbench.measure.timers import TIMERS
from cipherbench.sizes import format_size
from cipherbench.study import figures
from cipherbench.study.claims import Verdict
from cipherbench.study.display import verdict_table
from cipherbench.study.results import Results
from cipherbench.study.study import Study
from cipherbench.study.verdicts import AS_PUBLISHED, Verdicts

_PANELS_IN_A_ROW = 3


def show_pictures(
    study: Study, name: str, pictures: Sequence[Any], ciphers: Sequence[str], caption: str
) -> None:
    """A row for each picture: in the clear, and with its pixels encrypted by each cipher."""
    height, width, _ = pictures[0].shape
    panel = min(2.5, 9 / (len(ciphers) + 1))
    size = panel * (len(ciphers) + 1), 0.3 + len(pictures) * (0.5 + panel * min(height / width, 1.5))
    figure, axes = plt.subplots(len(pictures), len(ciphers) + 1, figsize=size, dpi=90, squeeze=False)
    for row, plain in zip(axes, pictures, strict=True):
        views = {"plain": plain.tobytes()} | {
            cipher: encrypted(cipher, plain.tobytes()) for cipher in ciphers
        }
        for ax, (title, content) in zip(row, views.items(), strict=True):
            ax.imshow(
                np.frombuffer(content, np.uint8, plain.size).reshape(plain.shape), interpolation="nearest"
            )
            ax.set_title(f"{title}\n{repeated_blocks(content):.0%} of blocks repeat")
            ax.set_axis_off()
    study.figure(name, figure, caption)


def encrypted(cipher: str, message: bytes) -> bytes:
    """By PyCryptodome, under the key and IV that are timed."""
    case = Case(cipher, "pycryptodome", 1, "encrypt", TIMERS["call"])
    return case.new_cipher().encrypt(message, iv=case.ivs)


def show_run(study: Study, *experiments: Results) -> None:
    samples, machine = pd.concat(each.rows for each in experiments), study.machine
    summary = summarize(samples)
    about = {
        "Processor": f"{machine['processor']}, {machine['usable_cores']} usable cores",
        "GPU": machine["gpu"] or "none",
        "Data": "; ".join(samples["data"].unique()),
        "Sizes": "; ".join(map(format_size, samples["bytes"].unique())),
        "Cases": f"{len(summary)}, of at least {summary['n'].min()} samples each",
        "Noisy cases": f"{summary['noisy'].sum()} have an interval wider than a fifth of their median",
        "Unsafe for real data": ", ".join(filter(catalog.is_unsafe, samples["cipher"].unique())) or "none",
    }
    for backend, record in machine["backends"].items():
        about[backend] = "; ".join(f"{key}: {value}" for key, value in record.items())
    study.table("run", pd.DataFrame(about.items(), columns=["item", "this run"]), "What ran, and where")


def show_verdicts(verdicts: Verdicts, leave_out: Sequence[str] = ()) -> None:
    """The claims as published, and then their tested variants, but for those that are shown elsewhere."""
    table = verdicts.table()
    published = table[table["variant"] == AS_PUBLISHED]
    outcome = ["verdict", "measured", "expected", "note"]
    caption = f"The {len(published)} claims as published, at {verdicts.scale} scale"
    display(verdict_table(published, ["claim", "statement", *outcome], caption))
    others = table[
        ~table["variant"].isin([AS_PUBLISHED, *leave_out]) & (table["verdict"] != Verdict.NOT_TESTABLE)
    ]
    if len(others):
        display(verdict_table(others, ["claim", "variant", *outcome], "Other readings of them"))


def show_verdict_grid(study: Study, verdicts: Verdicts, headings: Mapping[str, str]) -> None:
    """The claims that have all of these variants, with a column for each under the given heading."""
    table = verdicts.table()
    grid = table.pivot(index=["claim", "statement"], columns="variant", values="verdict")
    grid = grid.reindex(table["claim"].unique(), level="claim").filter(list(headings)).dropna()
    grid = grid.rename(columns=headings).rename_axis(columns=None)
    study.table("verdicts_by_implementation", grid, "Verdicts by implementation")


def show_race(study: Study, names: Mapping[str, str], source: Input, padding: str | None = "pkcs7") -> None:
    """Every back end under the `cipher` timer, on one thread and on every core, and a GPU's kernel alone."""
    backends, cores = timeable_backends(), sorted({1, study.machine["usable_cores"]})
    cpus = [backend for backend in backends if backend != adapters.GPU]
    cases = study.cases(list(names), cpus, operations="encrypt", threads=cores, padding=padding)
    if adapters.GPU in backends:
        timers = ["cipher", "kernel"]
        cases += study.cases(list(names), adapters.GPU, operations="encrypt", timers=timers, padding=padding)
    race = study.measure("at its best", cases, [source])
    [size] = race.values("bytes")

    speeds = {}
    entrants = race.rows[["backend", "threads", "timer"]].drop_duplicates().itertuples(index=False)
    for backend, threads, timer in sorted(entrants, key=lambda entrant: adapters.NAMES.index(entrant[0])):
        detail = ", on the card" if timer == "kernel" else f", {threads} threads" if threads > 1 else ""
        on = race.where(backend=backend, threads=threads, timer=timer)
        speeds[backend + detail] = {
            name: on.speed(cipher, size)
            if cipher in on.values("cipher")
            else Estimate.unavailable("not offered")
            for cipher, name in names.items()
        }
    table = pd.DataFrame(speeds).T.rename_axis("back end")

    columns = 2 if len(names) == 4 else min(len(names), _PANELS_IN_A_ROW)
    rows = -(-len(names) // columns)
    figure, axes = plt.subplots(
        rows, columns, figsize=(9, rows * (1.1 + 0.27 * len(table))), sharey=True, squeeze=False
    )
    for ax, (cipher, name) in zip(axes.flat, names.items(), strict=False):
        figures.bars(ax, list(table.index), list(table[name]), figures.look(cipher)["color"])
        ax.set(title=name + " (unsafe)" * bool(catalog.is_unsafe(cipher)), xlabel="MiB/s")
    study.figure("at_its_best", figure, f"Encrypting {format_size(size)} (each panel has its own scale)")
    gains = (table / table.loc["pycryptodome"]).drop("pycryptodome")
    both = pd.concat({"MiB/s": table, "times as fast as pycryptodome": gains}, axis=1)
    study.table("at_its_best", both, "The same, in numbers")
