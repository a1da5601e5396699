"""The report of `cipherbench bench`: a table of speeds with its legend, or the same as JSON."""

import math

import pandas as pd

from cipherbench.cli import formatting
from cipherbench.cli.recommendation import recommendation
from cipherbench.crypto import cipher_names
from cipherbench.measure.progress import say
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.safety import SAFE, UNSAFE, UNVETTED, safety
from cipherbench.measure.statistics.summary import summarize
from cipherbench.measure.system import machine
from cipherbench.measure.system.memory import UNREADABLE
from cipherbench.sizes import MiB

MOST_INPUTS_LISTED = 8
"""With more inputs than this, the table shows only their totals."""
_LEGEND = {
    UNSAFE: "the cipher or its mode is broken, or its key is too short. Do not use it on real data.",
    UNVETTED: "the code gives right answers, but is not from a maintained cryptographic library.",
    "no tag": "the cipher authenticates nothing, so a changed ciphertext goes unnoticed.",
    "rekeys": "the library runs the key schedule again for each message, and the time includes that.",
    "noisy": "the samples vary so much that the 95% confidence interval of the speed is wide.",
}
_NUMBER_COLUMNS = ["size", "threads", "messages", "time", "MiB/s", "95% interval", "messages/s", "peak MiB"]


def print_report(samples: pd.DataFrame, *, as_json: bool, interrupted: bool) -> None:
    summary = summarize(samples)
    has_speeds = summary["mib_per_s"].notna().any()  # The `setup` timer has none.
    ranks = ranking.rank_silently(samples) if has_speeds else pd.DataFrame()

    memory_was_requested = samples["baseline_bytes"].notna().any()
    if memory_was_requested and samples["peak_bytes"].isna().all():
        say(f"Peak memory is unavailable, since {UNREADABLE}.")
    advice = None
    if has_speeds and not interrupted:
        advice = recommendation(ranks)
        for notice in ranking.winners_by_size(samples):
            say(notice)

    if as_json:
        formatting.print_json(
            {
                "complete": not interrupted,
                "machines": {machine.key(): machine.record()},
                "cases": formatting.json_records(summary),
                "ranking": formatting.json_records(ranks),
                "advice": advice,
                "unfinished": samples.attrs.get("unfinished", []),
            }
        )
        return

    input_count = len(summary.drop_duplicates(["data", "bytes"]))
    if has_speeds and input_count > MOST_INPUTS_LISTED:
        _print_totals(ranks, input_count, weighted="weight" in samples)
    else:
        _print_each_case(summary)
    if advice:
        print(f"\n{advice}")


def _print_totals(ranks: pd.DataFrame, input_count: int, *, weighted: bool) -> None:
    notice = f"The table adds up the times of the {input_count:,} inputs"
    if weighted:
        notice += ", each weighted by the files that it stands for"
    say(f"{notice}. Use --out or --json to see each of them.")
    totals = ranks.assign(
        median_s=ranks["bytes"] / MiB / ranks["mib_per_s"],
        lowest_speed=ranks["ci_low"],
        highest_speed=ranks["ci_high"],
        peak_mib=math.nan,
    )
    _print_table(totals, timed="all inputs")


def _print_each_case(summary: pd.DataFrame) -> None:
    """List comparable cases together: encryption first, authenticated ciphers first, and fastest first."""
    mebibytes = summary["mib_per_s"] * summary["median_s"]
    cases = summary.assign(
        decrypts=summary["operation"] == "decrypt",
        lacks_tag=[not cipher_names.authenticates(cipher) for cipher in summary["cipher"]],
        lowest_speed=mebibytes / summary["ci_high_s"],
        highest_speed=mebibytes / summary["ci_low_s"],
    )
    cases = cases.sort_values(["timer", "decrypts", "messages", "bytes", "data", "lacks_tag", "median_s"])
    _print_table(cases, timed="one message" if cases["messages"].max() > 1 else "one call")


def _print_table(table: pd.DataFrame, *, timed: str) -> None:
    cells, shared = formatting.case_cells(table)
    cells["time"] = table["median_s"].map(formatting.duration)
    if table["mib_per_s"].notna().any():
        cells["MiB/s"] = table["mib_per_s"].map(rounded, na_action="ignore").fillna("")
        cells["95% interval"] = list(map(_interval, table["lowest_speed"], table["highest_speed"]))
    if (table["messages"] > 1).any():
        cells["messages/s"] = table["messages_per_s"].map(rounded, na_action="ignore").fillna("")
    if table["peak_mib"].notna().any():
        cells["peak MiB"] = table["peak_mib"].map("{:,.1f}".format, na_action="ignore").fillna("")
    notes = list(map(_notes, table["cipher"], table["backend"], table["rekeys"], table["noisy"]))
    if any(notes):
        cells["notes"] = [", ".join(of_one_row) for of_one_row in notes]

    print(f"Median time of {timed} ({shared})\n")
    formatting.print_table(cells, right_aligned=_NUMBER_COLUMNS)
    used = {note for of_one_row in notes for note in of_one_row}
    if used:
        print()
    for note, meaning in _LEGEND.items():
        if note in used:
            print(f"{note}: {meaning}")
    if noisy_count := table["noisy"].sum():
        say(
            f"Noisy cases: {noisy_count} of {len(table)}. `cipherbench doctor` may say why, and more "
            "--processes would narrow their intervals."
        )


def _interval(lowest: float, highest: float) -> str:
    if math.isnan(lowest):
        return ""
    if lowest == 0:  # There were too few samples to bound the time.
        return "unknown"
    return f"{rounded(lowest)} to {rounded(highest)}"


def _notes(cipher: str, backend: str, rekeys: bool, noisy: bool) -> list[str]:
    """Return what the user should know before comparing this row with another."""
    notes = []
    safety_class = safety(cipher, backend)
    if safety_class != SAFE:
        notes.append(safety_class)
    if not cipher_names.authenticates(cipher):
        notes.append("no tag")
    if rekeys:
        notes.append("rekeys")
    if noisy:
        notes.append("noisy")
    return notes
