"""`cipherbench compare`."""

import argparse
import math

import pandas as pd

from cipherbench.cli import DONE, NOT_JUDGED, SLOWER, output
from cipherbench.measure.csv_tables import read_samples
from cipherbench.measure.progress import printable, say
from cipherbench.measure.statistics import regression


def run(arguments: argparse.Namespace) -> int:
    tolerance = regression.TOLERANCE if arguments.fail_slower is None else arguments.fail_slower
    before, after = read_samples(arguments.before), read_samples(arguments.after)
    try:
        table, doubts = regression.comparison(before, after, tolerance)
    except regression.NothingInCommon as error:
        if arguments.fail_slower is None:
            raise
        say(printable(f"Not judged. {error}"))
        return NOT_JUDGED
    counts = table["verdict"].value_counts().to_dict()
    if arguments.json:
        summary = {"tolerance": tolerance, "verdicts": counts, "not_judged": doubts}
        output.print_json(summary | {"cases": output.records(table)})
    else:
        _print(table)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        print(f"\nWith a tolerance of {100 * tolerance:g}%: {tally}.")
    if doubts:
        say(printable(f"Not judged: {'; '.join(doubts)}."))
    elif noisy := counts.get(regression.TOO_NOISY):
        say(
            f"The machine was too noisy to tell for {noisy} of {len(table)} cases, but none of them is "
            f"more than {200 * tolerance:g}% slower, which is twice the tolerance."
        )
    if arguments.fail_slower is None:
        return DONE
    if regression.SLOWER in counts:
        return SLOWER
    return NOT_JUDGED if doubts else DONE


def _print(table: pd.DataFrame) -> None:
    cells, common = output.case_cells(table)
    if "baseline_machine" in table:
        common += f", against machine: {printable(table['baseline_machine'].iloc[0])}"
    ranges = [
        "" if math.isnan(low) else f"{_longer(high)} to {_longer(low)}" if low else "unknown"
        for low, high in zip(table["ci_low"], table["ci_high"], strict=True)
    ]
    cells = cells.assign(
        before=table["before_s"].map(output.duration),
        after=table["after_s"].map(output.duration),
        time=table["speedup"].map(_longer),
        range=ranges,
        verdict=table["verdict"],
    )
    print(f"Best undisturbed time of one call ({common})\n")
    output.print_table(cells, ["size", "threads", "messages", "before", "after", "time", "range"])


def _longer(speedup: float) -> str:
    return "" if math.isnan(speedup) else f"{1 / speedup - 1:+.1%}"
