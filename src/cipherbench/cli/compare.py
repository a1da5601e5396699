"""`cipherbench compare`: show how the time of each case changed, between two runs or two back ends of one.

It prints the table of `compare_runs` or, with `--baseline`, that of `compare_backends`.
"""

import argparse
import math

import pandas as pd

from cipherbench.cli import DONE, NOT_JUDGED, SLOWER, formatting
from cipherbench.measure.csv_tables.sample_files import read_samples
from cipherbench.measure.markup import FORMATS, Text, print_blocks
from cipherbench.measure.progress import printable, say
from cipherbench.measure.statistics import changes, paired, regression

_NUMBER_COLUMNS = [*formatting.CASE_NUMBERS, "before", "after", "baseline", "time", "change", "range"]
_LEGEND_OF_TWO_RUNS = [
    "change: how much more (+) or less (-) time a call takes in the second run.",
    "range: the least and the greatest change that the noise in the samples leaves possible.",
]
_LEGEND_OF_ONE_RUN = [
    "baseline, time: the median on each of the two back ends, less the time lost to other programs.",
    "change: how much more (+) or less (-) time a call takes than on the baseline, in the same round.",
    "range: the 95% confidence interval of that change.",
]


def run(arguments: argparse.Namespace) -> int:
    is_gate = arguments.fail_slower is not None
    tolerance = arguments.fail_slower if is_gate else changes.TOLERANCE
    try:
        table, doubts = _comparison(arguments, tolerance)
    except changes.NothingInCommon as error:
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
        markup = FORMATS[arguments.format]
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        conclusion = f"Verdicts, with a tolerance of {100 * tolerance:g}%: {tally}."
        print_blocks([*_table_and_legend(table, markup), markup.paragraph(conclusion)])

    if doubts:
        say(printable(f"Not judged: {'; '.join(doubts)}."))
    elif changes.TOO_NOISY in counts:
        unless = ", or is judged by the same case under a native timer" if arguments.baseline else ""
        say(
            f"For {counts[changes.TOO_NOISY]} of {len(table)} cases, the samples are too noisy to tell "
            f"whether the slowdown is within the tolerance. It is at most {200 * tolerance:g}% (twice the "
            f"tolerance) in each of them{unless}, which counts as a pass."
        )

    if is_gate and changes.SLOWER in counts:
        return SLOWER
    if is_gate and doubts:
        return NOT_JUDGED
    return DONE


def _comparison(arguments: argparse.Namespace, tolerance: float) -> changes.Comparison:
    if (arguments.baseline is None) == (arguments.after is None):
        raise ValueError("Give either two files of samples, or one file and --baseline BACKEND.")
    if arguments.after is None:
        return paired.comparison(read_samples(arguments.before), arguments.baseline, tolerance)
    return regression.comparison(read_samples(arguments.before), read_samples(arguments.after), tolerance)


def _table_and_legend(table: pd.DataFrame, markup: Text) -> list[str]:
    cells, shared = formatting.case_cells(table)
    if "baseline_machine" in table:
        shared += f", against machine: {printable(table['baseline_machine'].iloc[0])}"
    if "baseline" in table:
        title = f"Median time of one call, against {printable(table['baseline'].iloc[0])} ({shared})"
        first, second, legend = "baseline", "time", _LEGEND_OF_ONE_RUN
        if table["run"].nunique() > 1:
            cells["run"] = table["run"]
    else:
        title = f"Minimum time of one call ({shared})"
        first, second, legend = "before", "after", _LEGEND_OF_TWO_RUNS
    cells[first] = table["before_s"].map(formatting.duration)
    cells[second] = table["after_s"].map(formatting.duration)
    cells["change"] = table["speedup"].map(_change_in_time)
    cells["range"] = list(map(_range_of_change, table["ci_low"], table["ci_high"]))
    cells["verdict"] = table["verdict"]
    return [markup.paragraph(title), markup.table(cells, _NUMBER_COLUMNS), markup.lines(legend)]


def _change_in_time(speedup: float) -> str:
    return "" if math.isnan(speedup) else f"{1 / speedup - 1:+z.1%}"


def _range_of_change(lowest_speedup: float, highest_speedup: float) -> str:
    if math.isnan(lowest_speedup):  # One of the runs lacks the case.
        return ""
    if lowest_speedup == 0:
        return "unknown"
    return f"{_change_in_time(highest_speedup)} to {_change_in_time(lowest_speedup)}"
