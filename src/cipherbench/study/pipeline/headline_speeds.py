"""Choosing the few speeds that sum up a finished run."""

from pathlib import Path
from typing import NamedTuple

from cipherbench.measure.csv_tables.writer import from_csv_bytes
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.folders import storage
from cipherbench.study.report.exhibits import table_file
from cipherbench.study.results import Results
from cipherbench.study.verdicts import AS_PUBLISHED

_COLUMNS_OF_A_SPEED = [AS_PUBLISHED, f"{AS_PUBLISHED}: ci_low", f"{AS_PUBLISHED}: ci_high"]


class Speed(NamedTuple):
    name: str
    mib_per_s: Estimate
    """Its value is NaN if the machine could not run the case."""
    size: int | None = None
    """The size of the message in bytes. A study's table of headlines does not give it."""


def headline_speeds(folder: Path) -> list[Speed]:
    """Return the speeds that the study chose with `show_headline`, or else those at its largest size."""
    return _chosen_by_the_study(folder) or _at_the_largest_size(folder)


def _chosen_by_the_study(folder: Path) -> list[Speed]:
    path = folder / table_file("headline")
    if not path.exists():
        return []
    table = from_csv_bytes(path.read_bytes())
    if not {"name", AS_PUBLISHED} <= set(table):  # A study of the user's may have another table of this name.
        return []
    numbers = table.reindex(columns=_COLUMNS_OF_A_SPEED).to_numpy(float).tolist()
    return [Speed(str(name), Estimate(*row)) for name, row in zip(table["name"], numbers, strict=True)]


def _at_the_largest_size(folder: Path) -> list[Speed]:
    """The cases of the experiment `as published`, or of the first. Encryption is preferred to decryption."""
    analysed_machine = next(iter(storage.read_machines(folder)))
    results = Results(storage.read_samples(folder)).where(machine=analysed_machine)
    if results.rows.empty:
        return []
    for column, preferred in {"experiment": AS_PUBLISHED, "operation": "encrypt"}.items():
        found = results.values(column)
        results = results.where(**{column: preferred if preferred in found else found[0]})
    size = results.sizes[-1]
    rows = results.where(bytes=size).rows

    differing = [column for column in CASE_COLUMNS if column != "cipher" and rows[column].nunique() > 1]
    speeds = []
    for _, samples in rows.groupby(["cipher", *differing]):
        case = samples.iloc[0]
        name = ", ".join([case["cipher"], *(f"{column} {case[column]}" for column in differing)])
        speeds.append(Speed(name, Results(samples).speed(case["cipher"], size, case["operation"]), size))
    return speeds
