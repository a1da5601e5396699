"""The parts of the story that every notebook tells in the same way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import Cipher
from cipherbench.datasets.picture import repeated_blocks
from cipherbench.measure.case import TIMERS, Case
from cipherbench.measure.local_run import stacked
from cipherbench.measure.plots import figures
from cipherbench.measure.statistics.disturbance import WORTH_A_WARNING, is_disturbed, time_lost
from cipherbench.measure.statistics.estimate import Estimate, Lack, rounded
from cipherbench.measure.statistics.samples import summarize
from cipherbench.sizes import MiB, format_size
from cipherbench.study import PAPERS_LIBRARY
from cipherbench.study.claims import Verdict
from cipherbench.study.display import PAPERS_METHOD, REASON_COLUMNS, Claims
from cipherbench.study.results import RACE, Results
from cipherbench.study.study import Study
from cipherbench.study.verdicts import AS_PUBLISHED, TODAYS_LIBRARY, Verdicts
from cipherbench.study.wording import listed

Reasons = Mapping[str, tuple[str, Mapping[str, object]]]
"""By claim: the likely reason if it does not hold, and the measurements that bear on it, by their labels."""
_UNEXPLAINED = {
    Verdict.FAILS: "None is known.",
    Verdict.INCONCLUSIVE: "The interval lies on both sides of the threshold.",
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
    """Under the key and IV that are timed."""
    case = Case(cipher, "", 1, "encrypt", TIMERS["call"])
    return Cipher(cipher, case.keys).encrypt(message, iv=case.ivs)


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
    show_facts(study, "run", about, "What ran, and where", ("item", "this run"))
    if len(study.machines) > 1:
        columns = ["processor", "usable_cores", "memory_gib", "gpu", "system"]
        table = pd.DataFrame.from_dict(study.machines, orient="index").reindex(columns=["label", *columns])
        study.table("machine_list", table.rename_axis("machine"), "Every machine")


def show_facts(
    study: Study,
    name: str,
    facts: Mapping[str, object],
    caption: str,
    headings: Sequence[str] = ("what", "value"),
) -> None:
    """A table of labelled values. Plain numbers are rounded."""
    cells = {label: rounded(each) if isinstance(each, float) else each for label, each in facts.items()}
    study.table(name, pd.DataFrame(cells.items(), columns=list(headings), dtype=object), caption)


def show_columns(study: Study, name: str, columns: Mapping[Any, Any], caption: str, rows: str) -> None:
    """A table from `{heading: {row: value}}`, where a heading may be a pair, as in `("Time (s)", "paper")`.

    `rows` says what the rows are. Numbers among them are sorted, and a cell that its column lacks is empty.
    """
    labels = list(dict.fromkeys(row for column in columns.values() for row in dict(column)))
    labels = sorted(labels) if all(map(pd.api.types.is_number, labels)) else labels
    cells = {heading: [column.get(row) for row in labels] for heading, column in columns.items()}
    study.table(name, pd.DataFrame(cells, pd.Index(labels, name=rows)), caption)


def each_machine(study: Study, experiment: str) -> dict[str, Results]:
    """An experiment's results under the titles of their panels: a machine's name, unless it is alone."""
    every = study.by_machine(experiment)
    several = len(study.machines) > 1
    return {study.machine_name(key) if several else "This run": results for key, results in every.items()}


def beside_paper(
    study: Study, experiment: str, theirs: Any, ours: Callable[[Results], Any]
) -> dict[str, Any]:
    """The panels of a chart: the paper's, unless `theirs` is None, and `ours` of each machine's results."""
    panels = {} if theirs is None else {"The paper": theirs}
    return panels | {title: ours(results) for title, results in each_machine(study, experiment).items()}


def by_size(
    results: Results, labels: Iterable[str], value: Callable[[Results, str, int], Estimate]
) -> dict[str, dict[int, Estimate]]:
    """The lines of a panel, or the columns of a table: `value(results, label, size)` at each size."""
    sizes = sorted(results.values("bytes"))
    return {label: {size: value(results, label, size) for size in sizes} for label in labels}


def show_speeds(study: Study, name: str, results: Results, caption: str, operation: str = "encrypt") -> None:
    """A figure and a table of each cipher's speed by size, beside the paper's from `study.printed`."""

    def lines(on: Results) -> dict[str, dict[int, Estimate]]:
        return by_size(
            on, results.values("cipher"), lambda on, cipher, size: on.speed(cipher, size, operation)
        )

    panels = {"The paper": lines(study.printed)} if len(study.printed.rows) else {}
    panels["This run"] = lines(results)
    study.figure(name, figures.line_chart(panels, "MiB/s"), caption)
    columns = {(title, cipher): line for title, own in panels.items() for cipher, line in own.items()}
    show_columns(study, name, columns, "The same, in MiB/s", "bytes")


def show_machines(
    study: Study, experiment: str, times: Mapping[str, Callable[[Results, int], Estimate]], caption: str
) -> None:
    """If there are several machines, a series for each: its speed by size, in a panel for each of `times`.

    Each of those gives the time that a machine's results have at a size.
    """
    machines = each_machine(study, experiment)
    if len(machines) < 2:
        return
    speeds = {
        name: by_size(results, times, lambda run, title, size: size / MiB / times[title](run, size))
        for name, results in machines.items()
    }
    panels = {title: {name: speeds[name][title] for name in machines} for title in times}
    looks = {name: figures.nth_look(number) for number, name in enumerate(machines)}
    study.figure("by_machine", figures.line_chart(panels, "MiB/s", looks), caption)

    first = next(iter(machines))
    size = max(machines[first].values("bytes"))
    rows = [
        {"series": title, "bytes": size, "machine": name, "MiB/s": line[size]}
        | {f"across machines: ÷ {first}": line[size] / lines[first][size] if name != first else None}
        for title, lines in panels.items()
        for name, line in lines.items()
        if size in line
    ]
    study.table("by_machine", pd.DataFrame(rows), f"The same, at the largest size that {first} has")


def show_verdicts(verdicts: Verdicts, study: Study | None = None, reasons: Reasons | None = None) -> None:
    """The findings and the claims, with which the report opens. The `reasons` reach it through `study`."""
    caveats = disturbance(study.analysed_samples) if study else []
    claims = Claims(verdicts.table(), _reasons(verdicts, reasons), caveats)
    if study is not None:
        study.table("reasons", claims.reasons, None)
        study.table("caveats", pd.DataFrame({"caveat": caveats}), None)
    elif reasons:
        raise ValueError("show_verdicts needs the study too, to keep the reasons for the report.")
    display(claims, metadata={"claims": True})  # By which the report knows what it has moved to its top.


def disturbance(samples: pd.DataFrame) -> list[str]:
    """A warning if other programs slowed the ciphers. No interval shows that some lose more than others."""
    lost = time_lost(samples)
    if lost <= WORTH_A_WARNING:
        return []
    return [
        f"Other programs disturbed {is_disturbed(samples).mean():.0%} of the samples, and the ciphers took "
        f"{lost:.0%} longer on average as a result. A close race may end differently on an idle machine"
    ]


def show_reasons(study: Study, verdicts: Verdicts, reasons: Reasons) -> None:
    """The reasons as a table of their own, for a notebook that gives none to `show_verdicts`."""
    study.table("reasons", _reasons(verdicts, reasons), "Why claims did not hold")


def _reasons(verdicts: Verdicts, reasons: Reasons | None) -> pd.DataFrame:
    rows = []
    for claim, verdict in Claims(verdicts.table()).counted["verdict"].items():
        if reasons is not None and verdict in _UNEXPLAINED:
            reason, evidence = reasons.get(claim, (_UNEXPLAINED[verdict], {}))
            rows.append([claim, verdict, reason, "; ".join(f"{k}: {v}" for k, v in evidence.items())])
    return pd.DataFrame(rows, columns=REASON_COLUMNS)


def _verdict_grid(verdicts: Verdicts, headings: Mapping[str, str]) -> pd.DataFrame:
    table = verdicts.table()
    grid = table.pivot(index=["claim", "statement"], columns="variant", values="verdict")
    grid = grid.reindex(table["claim"].unique(), level="claim").filter(list(headings)).dropna()
    return grid.rename(columns=headings).rename_axis(columns=None)


def show_verdict_grid(study: Study, verdicts: Verdicts, variants: Sequence[str]) -> None:
    """The claims that have all of these variants, with a column for each."""
    headings = {variant: variant for variant in variants}
    study.table("verdicts_by_implementation", _verdict_grid(verdicts, headings), "Verdicts by implementation")


def show_changes(
    study: Study,
    verdicts: Verdicts,
    speeds: Callable[[str], Mapping[str, Estimate]],
    caption: str,
    ciphers: figures.Ciphers = None,
) -> None:
    """What has changed since the paper: its day's PyCryptodome against today's, and the verdicts on each.

    `speeds(backend)` gives MiB/s by label. It is asked only of a library that the run has samples of.
    """
    backends = [PAPERS_LIBRARY, "pycryptodome"]
    if lacking := [each for each in backends if each not in set(study.samples["backend"])]:
        print(f"This run has no samples of {listed(lacking)}, so it cannot show what has changed.")
        return
    then, now = (
        f"PyCryptodome {study.machine['versions'][each]}" for each in ("pycryptodomex", "pycryptodome")
    )
    old, new = map(speeds, backends)
    panels = {f"The paper's day: {then}": old, f"Today: {now}": new}
    study.figure("since_the_paper", figures.bar_chart(panels, "MiB/s", ciphers), caption)
    columns = {f"{then} (MiB/s)": old, f"{now} (MiB/s)": new}
    columns["times as fast today"] = {label: new[label] / old[label] for label in old}
    show_columns(study, "since_the_paper", columns, "The same, in numbers", "cipher")

    grid = _verdict_grid(verdicts, {AS_PUBLISHED: PAPERS_METHOD, TODAYS_LIBRARY: f"on {now}"})
    if len(grid.columns) == 2:
        changed = grid[grid.nunique(axis=1) > 1]
        turned = changed.isin([Verdict.HOLDS, Verdict.FAILS]).all(axis=1)
        caption = (
            f"Today's library reverses the verdict on {turned.sum()} of the {len(grid)} claims put to it"
        )
        caption += ". A claim that only one of them decides may differ by noise" * (not turned.all())
        study.table("verdicts_since_the_paper", changed if len(changed) else grid, caption)


def show_race(study: Study, names: Mapping[str, str]) -> None:
    """What `study.race` measured."""
    race = study.by_machine(RACE)[study.machine_key]
    [size] = race.values("bytes")
    speeds = {}
    asked = stacked([race.rows, race.unfinished_rows])
    entrants = asked[["backend", "threads", "timer"]].drop_duplicates().itertuples(index=False)
    for backend, threads, timer in sorted(entrants, key=lambda entrant: registry.BUILT_IN.index(entrant[0])):
        detail = ", on the card" if timer == "kernel" else f", {threads} threads" if threads > 1 else ""
        on = race.where(backend=backend, threads=threads, timer=timer)
        speeds[backend + detail] = {
            name: on.speed(cipher, size)
            if cipher in on.values("cipher")
            else Estimate.unavailable("not offered", Lack.NOT_OFFERED)
            if cipher in race.values("cipher")
            else Estimate.unavailable("not in this run")
            for cipher, name in names.items()
        }
    table = pd.DataFrame(speeds).T.rename_axis("back end")

    titles = {name + " (unsafe)" * bool(catalog.is_unsafe(cipher)): cipher for cipher, name in names.items()}
    panels = {title: table[names[cipher]].to_dict() for title, cipher in titles.items()}
    figure = figures.bar_chart(panels, "MiB/s", titles, same_scale=False)
    study.figure("at_its_best", figure, f"Encrypting {format_size(size)} (each panel has its own scale)")
    gains = (table / table.loc["pycryptodome"]).drop("pycryptodome")
    both = pd.concat({"MiB/s": table, "times as fast as pycryptodome": gains}, axis=1)
    study.table("at_its_best", both, "The same, in numbers")


def race_of(study: Study) -> Results:
    """What `study.race` measured on the study's machine, on one thread."""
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
        on_cpu = [each for each in race.offering([cipher]) if each != registry.GPU]
        speeds = {
            backend: race.where(backend=backend).speed(cipher, size)
            for backend in ([registry.GPU] if gpu else on_cpu)
        }
        best = max(speeds, key=lambda backend: float(np.nan_to_num(speeds[backend].value)))
        backend = "" if speeds[best].missing else best
        table.append([name, cipher, reported and float(f"{reported:.3g}"), published, speeds[best], backend])
    columns = ["name", "cipher", "the paper", "as published", "at its best", "best on"]
    study.table("headline", pd.DataFrame(table, columns=columns), caption)
