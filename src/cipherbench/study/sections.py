"""The parts of the story that every notebook tells in the same way."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from cipherbench import adapters, catalog
from cipherbench.datasets.picture import repeated_blocks
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.running import Record, stacked
from cipherbench.measure.case import TIMERS
from cipherbench.results.estimate import Estimate
from cipherbench.results.samples import summarize
from cipherbench.sizes import MiB, format_size
from cipherbench.study import figures
from cipherbench.study.claims import Verdict
from cipherbench.study.display import Anchor, verdict_table
from cipherbench.study.results import RACE, Results
from cipherbench.study.study import Study
from cipherbench.study.verdicts import AS_PUBLISHED, Verdicts

_UNEXPLAINED = {
    Verdict.FAILS: "None is known. See the worst part above, and the limits below.",
    Verdict.INCONCLUSIVE: "The interval is too wide to decide. More repeats or a quieter machine narrow it.",
}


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
    samples, machine = stacked(each.rows for each in experiments), study.machine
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
    if len(study.machines) > 1:
        scope = "Verdicts, and tables and figures that name no machine, are this one's alone."
        about = {"Machine": f"{study.machine_name(study.machine_key)}. {scope}"} | about
    study.table("run", pd.DataFrame(about.items(), columns=["item", "this run"]), "What ran, and where")
    if len(study.machines) > 1:
        columns = ["processor", "usable_cores", "memory_gib", "gpu", "system"]
        table = pd.DataFrame.from_dict(study.machines, orient="index").reindex(columns=["label", *columns])
        study.table("machine_list", table.rename_axis("machine"), "Every machine")


def each_machine(study: Study, experiment: str) -> dict[str, Results]:
    """An experiment's results under the titles of their panels: a machine's name, unless it is alone."""
    every = study.by_machine(experiment)
    several = len(study.machines) > 1
    return {study.machine_name(key) if several else "This run": results for key, results in every.items()}


def show_machines(
    study: Study, experiment: str, times: Mapping[str, Callable[[Results, int], Estimate]], caption: str
) -> None:
    """If there are several machines, a series for each: its speed by size, in a panel for each of `times`.

    Each of those gives the time that a machine's results have at a size.
    """
    machines = {study.machine_name(key): results for key, results in study.by_machine(experiment).items()}
    if len(machines) < 2:
        return
    figure, axes = figures.panels(list(times), 3.2, sharex=True, sharey=True)
    sizes = sorted({size for results in machines.values() for size in results.values("bytes")})
    speeds: dict[tuple[str, int], dict[str, Estimate]] = {}
    for ax, (title, time) in zip(axes, times.items(), strict=True):
        for number, (name, results) in enumerate(machines.items()):
            own = {size: size / MiB / time(results, size) for size in sorted(results.values("bytes"))}
            style = figures.machine_look(number)
            figures.line(ax, list(own), list(own.values()), label=name, **style)
            for size, speed in own.items():
                speeds.setdefault((title, size), {})[name] = speed
        figures.log_axis(ax.xaxis, "Size")
        ax.set_xticks(sizes, map(format_size, sizes), rotation=45, ha="right", rotation_mode="anchor")
    figures.log_axis(axes[0].yaxis, "MiB/s")
    legend = {
        label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    study.figure("by_machine", figure, caption)

    first = next(iter(machines))
    largest = max(machines[first].values("bytes"))
    rows = [
        {"series": title, "bytes": size, "machine": name, "MiB/s": speed}
        | {f"across machines: ÷ {first}": speed / found[first] if name != first else None}
        for (title, size), found in speeds.items()
        if size == largest
        for name, speed in found.items()
    ]
    study.table("by_machine", pd.DataFrame(rows), f"The same, at the largest size that {first} has")


def show_verdicts(verdicts: Verdicts, leave_out: Sequence[str] = ()) -> None:
    """The claims as published, and then their tested variants, but for those that are shown elsewhere."""
    table = verdicts.table()
    published = table[table["variant"] == AS_PUBLISHED]
    outcome = ["verdict", "measured", "expected", "note"]
    caption = f"The {len(published)} claims as published, at {verdicts.scale} scale"
    linkable = published.assign(claim=published["claim"].map(Anchor))
    display(verdict_table(linkable, ["claim", "statement", *outcome], caption))
    others = table[
        ~table["variant"].isin([AS_PUBLISHED, *leave_out]) & (table["verdict"] != Verdict.NOT_TESTABLE)
    ]
    if len(others):
        display(verdict_table(others, ["claim", "variant", *outcome], "Other readings of them"))


def show_reasons(
    study: Study, verdicts: Verdicts, reasons: Mapping[str, tuple[str, Mapping[str, object]]]
) -> None:
    """For each claim that fails or is inconclusive, the likely reason and what was measured of it."""
    table = verdicts.table().set_index("claim").query("variant == @AS_PUBLISHED")
    rows = []
    for claim, verdict in table["verdict"].items():
        if verdict in (Verdict.FAILS, Verdict.INCONCLUSIVE):
            reason, evidence = reasons.get(claim, (_UNEXPLAINED[verdict], {}))
            rows.append([claim, verdict, reason, "; ".join(f"{k}: {v}" for k, v in evidence.items())])
    columns = ["claim", "verdict", "likely reason", "in this run"]
    study.table("reasons", pd.DataFrame(rows, columns=columns), "Why claims did not hold")


def show_verdict_grid(study: Study, verdicts: Verdicts, headings: Mapping[str, str]) -> None:
    """The claims that have all of these variants, with a column for each under the given heading."""
    table = verdicts.table()
    grid = table.pivot(index=["claim", "statement"], columns="variant", values="verdict")
    grid = grid.reindex(table["claim"].unique(), level="claim").filter(list(headings)).dropna()
    grid = grid.rename(columns=headings).rename_axis(columns=None)
    study.table("verdicts_by_implementation", grid, "Verdicts by implementation")


def show_race(study: Study, names: Mapping[str, str], source: Input, padding: str | None = "pkcs7") -> None:
    """Every back end under the `cipher` timer, on one thread and on every core, and a GPU's kernel alone."""

    def cases(machine: Record) -> list[Case]:
        cores, options = sorted({1, machine["usable_cores"]}), {"operations": "encrypt", "padding": padding}
        cpus = [backend for backend in machine["backends"] if backend != adapters.GPU]
        chosen = study.cases(list(names), cpus, threads=cores, **options)
        if adapters.GPU in machine["backends"]:
            chosen += study.cases(list(names), adapters.GPU, timers=["cipher", "kernel"], **options)
        return chosen

    race = study.measure(RACE, cases, [source])
    [size] = race.values("bytes")

    speeds = {}
    asked = stacked([race.rows, race.unfinished_rows])
    entrants = asked[["backend", "threads", "timer"]].drop_duplicates().itertuples(index=False)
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

    titles = [name + " (unsafe)" * bool(catalog.is_unsafe(cipher)) for cipher, name in names.items()]
    figure, axes = figures.panels(titles, 1.1 + 0.27 * len(table), sharey=True)
    for ax, (cipher, name) in zip(axes, names.items(), strict=True):
        figures.bars(ax, list(table.index), list(table[name]), figures.look(cipher)["color"])
        ax.set_xlabel("MiB/s")
    study.figure("at_its_best", figure, f"Encrypting {format_size(size)} (each panel has its own scale)")
    gains = (table / table.loc["pycryptodome"]).drop("pycryptodome")
    both = pd.concat({"MiB/s": table, "times as fast as pycryptodome": gains}, axis=1)
    study.table("at_its_best", both, "The same, in numbers")


def race_of(study: Study) -> Results:
    """What `show_race` measured on the study's machine, on one thread."""
    return study.by_machine(RACE)[study.machine_key].where(threads=1, timer="cipher")


class Headline(NamedTuple):
    """Rates of encryption in MiB/s: the paper's, and ours with its library and timer."""

    name: str
    cipher: str
    reported: float | None
    published: Estimate
    gpu: bool = False


def show_headline(study: Study, rows: Sequence[Headline], caption: str) -> None:
    """The rates by which the overview puts every paper on one axis, with the race's best beside each."""
    race = race_of(study)
    [size] = race.values("bytes")
    table = []
    for name, cipher, reported, published, gpu in rows:
        on_cpu = [each for each in race.offering([cipher]) if each != adapters.GPU]
        speeds = {
            backend: race.where(backend=backend).speed(cipher, size)
            for backend in ([adapters.GPU] if gpu else on_cpu)
        }
        best = max(speeds, key=lambda backend: float(np.nan_to_num(speeds[backend].value)))
        backend = "" if speeds[best].missing else best
        table.append([name, cipher, reported and float(f"{reported:.3g}"), published, speeds[best], backend])
    columns = ["name", "cipher", "the paper", "as published", "at its best", "best on"]
    study.table("headline", pd.DataFrame(table, columns=columns), caption)
