"""The report of `cipherbench bench`: tables of speeds with a legend and advice, or the same as JSON."""

import math

import pandas as pd

from cipherbench.cli import formatting, notes, recommendation, survey_report
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.markup import Text, print_blocks
from cipherbench.measure.progress import say
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.costs import costs_if_any
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.summary import summarize
from cipherbench.measure.system import machine
from cipherbench.measure.system.memory import UNREADABLE
from cipherbench.sizes import MiB

MOST_FILES_LISTED = 8
"""With more inputs than this from different files, the table shows only their totals."""
SIZES_IN_A_SWEEP = 3
"""Any two times lie on a line, so the costs of a case are printed only from this many sizes."""
_NUMBER_COLUMNS = [
    *formatting.CASE_NUMBERS,
    *("time", "MiB/s", "95% interval", "messages/s", "cycles", "cycles/B", "peak MiB"),
    *("fixed", "fixed cycles", "added ns/B", "added cycles/B", "misfit"),
]


def print_report(samples: pd.DataFrame, markup: Text | None, *, is_survey: bool, interrupted: bool) -> None:
    """Print the report in this markup or, without one, as JSON."""
    summary = summarize(samples)
    has_speeds = summary["mib_per_s"].notna().any()  # The timers of a key schedule have none.
    costs = costs_if_any(samples) if has_speeds else pd.DataFrame()
    backends = set(samples["backend"])
    compares_own_builds = len(backends) > 1 and backends <= set(registry.added_names())
    wants_advice = has_speeds and not interrupted and not compares_own_builds
    advice = recommendation.advice(samples) if wants_advice else None

    memory_was_requested = samples["baseline_bytes"].notna().any()
    if memory_was_requested and samples["peak_bytes"].isna().all():
        say(f"Peak memory is unavailable, since {UNREADABLE}.")
    if advice and recommendation.is_one_job(samples):
        for notice in ranking.winners_by_size(samples):
            say(notice)

    if markup is None:
        formatting.print_json(
            {
                "complete": not interrupted,
                "machines": {machine.key(): machine.record()},
                "cases": formatting.json_records(summary),
                "ranking": formatting.json_records(ranking.rank_silently(samples)) if has_speeds else [],
                "costs": formatting.json_records(costs),
                "advice": str(advice) if advice else None,
                "unfinished": samples.attrs.get("unfinished", []),
            }
        )
        return

    advised = []
    if advice:
        advised = [
            markup.paragraph(advice.sentence),
            *([markup.lines(advice.answers)] if advice.answers else []),
        ]
    if is_survey:
        print_blocks([*advised, *survey_report.blocks(summary, markup)])
    else:
        print_blocks([*_tables_and_legend(samples, summary, costs, markup), *advised])


def _tables_and_legend(
    samples: pd.DataFrame, summary: pd.DataFrame, costs: pd.DataFrame, markup: Text
) -> list[str]:
    input_count = len(summary.drop_duplicates(["data", "bytes"]))
    is_from_many_files = input_count > MOST_FILES_LISTED and summary["data"].nunique() > 2
    if is_from_many_files and summary["mib_per_s"].notna().any():
        table, timed = _totals(samples, input_count), "all inputs"
    else:
        table, timed = _each_case(summary), "one message" if summary["messages"].max() > 1 else "one call"
    row_notes = list(map(notes.of_case, table["cipher"], table["backend"], table["rekeys"], table["noisy"]))
    blocks = _speed_table(table, timed, row_notes, markup)
    legend = notes.legend(row_notes)

    if len(costs) and len(sweeps := costs[costs["sizes"] >= SIZES_IN_A_SWEEP]):
        blocks += _costs_table(sweeps, markup)
        legend.append("misfit: the most by which a time lies off the line of those two costs.")
    if "cycles" in table or costs.size:
        legend += notes.on_the_clock(samples)
    if noisy_count := table["noisy"].sum():
        say(
            f"Noisy cases: {noisy_count} of {len(table)}. `cipherbench doctor` may say why, and more "
            "--processes would narrow their intervals."
        )
    return [*blocks, markup.lines(legend)] if legend else blocks


def _totals(samples: pd.DataFrame, input_count: int) -> pd.DataFrame:
    notice = f"The table adds up the times of the {input_count:,} inputs"
    if "weight" in samples:
        notice += ", each weighted by the files that it stands for"
    say(f"{notice}. Use --out or --json to see each of them.")
    ranks = ranking.rank_silently(samples)
    return ranks.assign(
        median_s=ranks["bytes"] / MiB / ranks["mib_per_s"],
        lowest_speed=ranks["ci_low"],
        highest_speed=ranks["ci_high"],
        peak_mib=math.nan,
    )


def _each_case(summary: pd.DataFrame) -> pd.DataFrame:
    """List comparable cases together: first from C, then encryption, ciphers with a tag, and the fastest."""
    mebibytes = summary["mib_per_s"] * summary["median_s"]
    cases = summary.assign(
        from_python=summary["timer"] != "native",
        decrypts=summary["operation"] == "decrypt",
        lacks_tag=[not cipher_names.authenticates(cipher) for cipher in summary["cipher"]],
        lowest_speed=mebibytes / summary["ci_high_s"],
        highest_speed=mebibytes / summary["ci_low_s"],
    )
    workload = ["messages", "keys", "bytes", "data"]
    return cases.sort_values(
        ["from_python", "timer", "decrypts", *workload, "lacks_tag", "aad_bytes", "median_s"]
    )


def _speed_table(table: pd.DataFrame, timed: str, row_notes: list[list[str]], markup: Text) -> list[str]:
    cells, shared = formatting.case_cells(table)
    cells["time"] = table["median_s"].map(formatting.duration)
    if table["mib_per_s"].notna().any():
        cells["MiB/s"] = _numbers(table["mib_per_s"])
        cells["95% interval"] = list(map(_interval, table["lowest_speed"], table["highest_speed"]))
    if (table["messages"] > 1).any():
        cells["messages/s"] = _numbers(table["messages_per_s"])
    for title, column in {"cycles": "cycles", "cycles/B": "cycles_per_byte"}.items():
        if column in table and table[column].notna().any():
            cells[title] = _numbers(table[column])
    if table["peak_mib"].notna().any():
        cells["peak MiB"] = table["peak_mib"].map("{:,.1f}".format, na_action="ignore").fillna("")
    if any(row_notes):
        cells["notes"] = [", ".join(of_one_row) for of_one_row in row_notes]
    return [markup.paragraph(f"Median time of {timed} ({shared})"), markup.table(cells, _NUMBER_COLUMNS)]


def _costs_table(costs: pd.DataFrame, markup: Text) -> list[str]:
    costs = costs.assign(from_python=costs["timer"] != "native", decrypts=costs["operation"] == "decrypt")
    costs = costs.sort_values(["from_python", "timer", "decrypts", "messages", "keys", "per_byte_s"])
    cells, shared = formatting.case_cells(costs)
    cells["fixed"] = costs["fixed_s"].map(formatting.duration)
    cells["added ns/B"] = _numbers(costs["per_byte_s"] * 1e9)
    if costs["fixed_cycles"].notna().any():
        cells["fixed cycles"] = _numbers(costs["fixed_cycles"])
        cells["added cycles/B"] = _numbers(costs["cycles_per_byte"])
    cells["misfit"] = costs["misfit"].map("{:.0%}".format)
    title = f"The fixed cost of a message, and the cost of each byte ({shared})"
    return [markup.paragraph(title), markup.table(cells, _NUMBER_COLUMNS)]


def _numbers(column: pd.Series) -> list[str]:
    return ["" if math.isnan(number) else rounded(number) for number in column]


def _interval(lowest: float, highest: float) -> str:
    if math.isnan(lowest):
        return ""
    if lowest == 0:  # There were too few samples to bound the time.
        return "unknown"
    return f"{rounded(lowest)} to {rounded(highest)}"
