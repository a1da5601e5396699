"""The sections that show speed against size: beside the paper's, and on each machine."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import MiB
from cipherbench.study import figures
from cipherbench.study.results import Results
from cipherbench.study.sections.tables import show_columns
from cipherbench.study.study import Study
from cipherbench.study.wording import capitalized

Line = dict[int, Estimate]
"""A value at each size."""


def each_machine(study: Study, experiment: str) -> dict[str, Results]:
    """Return an experiment's results by the title for their panel: the machine's name, or the run's."""
    is_alone = len(study.machines) == 1
    by_key = study.by_machine(experiment)
    title = capitalized(study.run_name)
    return {title if is_alone else study.machine_name(key): results for key, results in by_key.items()}


def beside_paper(
    study: Study, experiment: str, theirs: Any, ours: Callable[[Results], Any]
) -> dict[str, Any]:
    """Return the panels of a chart: `theirs` unless it is None, and `ours(results)` for each machine."""
    panels = {} if theirs is None else {"The paper": theirs}
    return panels | {title: ours(results) for title, results in each_machine(study, experiment).items()}


def show_speeds(study: Study, name: str, results: Results, caption: str, operation: str = "encrypt") -> None:
    """Show each cipher's speed by size as a figure and a table, beside the speeds in `study.printed`."""
    ciphers = results.values("cipher")

    def lines(source: Results) -> dict[str, Line]:
        sizes = sorted(source.values("bytes"))
        return {cipher: {size: source.speed(cipher, size, operation) for size in sizes} for cipher in ciphers}

    panels = {"The paper": lines(study.printed)} if len(study.printed.rows) else {}
    ours = lines(results)
    study.figure(name, figures.line_chart(panels | {capitalized(study.run_name): ours}, "MiB/s"), caption)
    panels["This run"] = ours
    columns = {(title, cipher): panel[cipher] for title, panel in panels.items() for cipher in ciphers}
    show_columns(study, name, columns, "The same, in MiB/s", rows="bytes")


def show_machines(
    study: Study, experiment: str, times: Mapping[str, Callable[[Results, int], Estimate]], caption: str
) -> None:
    """Compare the machines' speeds by size. This shows nothing if there is only one machine.

    `times` has a function for each panel, under its title. It returns the time that results have at a size.
    """
    machines = each_machine(study, experiment)
    if len(machines) < 2:
        return
    panels = {
        title: {machine: _speeds(results, time) for machine, results in machines.items()}
        for title, time in times.items()
    }
    looks = {machine: figures.numbered_style(number) for number, machine in enumerate(machines)}
    study.figure("by_machine", figures.line_chart(panels, "MiB/s", looks), caption)

    baseline = next(iter(machines))
    size = max(machines[baseline].values("bytes"))
    table = _against_baseline(panels, baseline, size)
    study.table("by_machine", table, f"The same, at the largest size that {baseline} has")


def _speeds(results: Results, time: Callable[[Results, int], Estimate]) -> Line:
    return {size: size / MiB / time(results, size) for size in sorted(results.values("bytes"))}


def _against_baseline(panels: Mapping[str, Mapping[str, Line]], baseline: str, size: int) -> pd.DataFrame:
    rows = []
    for title, lines in panels.items():
        speeds = {machine: line[size] for machine, line in lines.items() if size in line}
        for machine, speed in speeds.items():
            ratio = None if machine == baseline else speed / speeds[baseline]
            rows.append([title, size, machine, speed, ratio])
    columns = ["series", "bytes", "machine", "MiB/s", f"across machines: ÷ {baseline}"]
    return pd.DataFrame(rows, columns=columns)
