"""`cipherbench compare`: show how the time of each case changed between two runs.

It prints the table of `compare_runs`. The function `cipherbench.compare` is for the cases within one run.
"""

import argparse
import math

import pandas as pd

from cipherbench.cli import DONE, NOT_JUDGED, SLOWER, formatting
from cipherbench.measure.csv_tables.sample_files import read_samples
from cipherbench.measure.progress import printable, say
from cipherbench.measure.statistics import regression

_NUMBER_COLUMNS = ["size", "threads", "messages", "before", "after", "change", "range"]
_LEGEND = """\
change: how much more (+) or less (-) time a call takes in the second run.
range: the least and the greatest change that the noise in the samples leaves possible."""


def run(arguments: argparse.Namespace) -> int:
    is_gate = arguments.fail_slower is not None
    tolerance = arguments.fail_slower if is_gate else regression.TOLERANCE
    before, after = read_samples(arguments.before), read_samples(arguments.after)
    try:
        table, doubts = regression.comparison(before, after, tolerance)
    except regression.NothingInCommon as error:
        if not is_gate:
            raise
        say(printable(f"Not judged. {error}"))
        return NOT_JUDGED

    counts = table["verdict"].value_counts().to_dict()
    if arguments.json:
        cases = formatting.json_records(table)
        formatting.print_json(
            {"tolerance": tolerance, "verdicts": counts, "not_judged": doubts, "cases": cases}
        )
    else:
        _print_table(table)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        print(f"\n{_LEGEND}\n\nVerdicts, with a tolerance of {100 * tolerance:g}%: {tally}.")

    if doubts:
        say(printable(f"Not judged: {'; '.join(doubts)}."))
    elif regression.TOO_NOISY in counts:
        say(
            f"For {counts[regression.TOO_NOISY]} of {len(table)} cases, the samples are too noisy to tell "
            f"whether the slowdown is within the tolerance. It is at most {200 * tolerance:g}% (twice the "
            "tolerance) in each of them, which counts as a pass."
        )

    if is_gate and regression.SLOWER in counts:
        return SLOWER
    if is_gate and doubts:
        return NOT_JUDGED
    return DONE


def _print_table(table: pd.DataFrame) -> None:
    cells, shared = formatting.case_cells(table)
    if "baseline_machine" in table:
        shared += f", against machine: {printable(table['baseline_machine'].iloc[0])}"
    cells = cells.assign(
        before=table["before_s"].map(formatting.duration),
        after=table["after_s"].map(formatting.duration),
        change=table["speedup"].map(_change_in_time),
        range=list(map(_range_of_change, table["ci_low"], table["ci_high"])),
        verdict=table["verdict"],
    )
    print(f"Minimum time of one call ({shared})\n")
    formatting.print_table(cells, right_aligned=_NUMBER_COLUMNS)


def _change_in_time(speedup: float) -> str:
    return "" if math.isnan(speedup) else f"{1 / speedup - 1:+.1%}"


def _range_of_change(lowest_speedup: float, highest_speedup: float) -> str:
    if math.isnan(lowest_speedup):  # One of the runs lacks the case.
        return ""
    if lowest_speedup == 0:
        return "unknown"
    return f"{_change_in_time(highest_speedup)} to {_change_in_time(lowest_speedup)}"
