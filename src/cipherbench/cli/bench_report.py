"""What `cipherbench bench` prints: the table of times, and the advice."""

import math

import pandas as pd

from cipherbench.cli import output
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.measure import machine
from cipherbench.measure.memory import UNREADABLE
from cipherbench.measure.progress import say
from cipherbench.measure.statistics import ranking
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.samples import summarize
from cipherbench.sizes import MiB, format_size

MOST_INPUTS_LISTED = 8
NO_TAG = "no tag"


def report(samples: pd.DataFrame, as_json: bool, interrupted: bool) -> None:
    summary = summarize(samples)
    has_speeds = summary["mib_per_s"].notna().any()
    ranks = ranking.rank_silently(samples) if has_speeds else pd.DataFrame()
    advice = _advice(ranks) if has_speeds and not interrupted else None
    if samples["baseline_bytes"].notna().any() and samples["peak_bytes"].isna().all():
        say(f"Peak memory is unavailable, since {UNREADABLE}.")
    for sentence in ranking.split_decisions(samples) if advice else ():
        say(sentence)
    if as_json:
        content = {"complete": not interrupted, "machines": {machine.key(): machine.record()}}
        tables = {"cases": output.records(summary), "ranking": output.records(ranks)}
        output.print_json(
            content | tables | {"advice": advice, "unfinished": samples.attrs.get("unfinished", [])}
        )
        return
    if (inputs := len(summary.drop_duplicates(["data", "bytes"]))) > MOST_INPUTS_LISTED and has_speeds:
        weighted = ", each weighted by the files that it stands for" * ("weight" in samples)
        say(f"The times of the {inputs:,} inputs are added up{weighted}. --out and --json have each of them.")
        totals = ranks.assign(median_s=ranks["bytes"] / MiB / ranks["mib_per_s"], peak_mib=math.nan)
        _print(totals, "all inputs", ranks["ci_low"], ranks["ci_high"])
    else:
        summary["no_tag"] = ~summary["cipher"].map(catalog.authenticates).astype(bool)
        order = ["timer", "operation", "messages", "bytes", "data", "no_tag", "median_s"]
        summary = summary.sort_values(order, ascending=[each != "operation" for each in order])
        work = summary["mib_per_s"] * summary["median_s"]
        one = "one message" if summary["messages"].max() > 1 else "one call"
        _print(summary, one, work / summary["ci_high_s"], work / summary["ci_low_s"])
    if advice:
        print(f"\n{advice}")


def _print(table: pd.DataFrame, what: str, slowest: pd.Series, fastest: pd.Series) -> None:
    cells, common = output.case_cells(table)
    cells["time"] = table["median_s"].map(output.duration)
    if table["mib_per_s"].notna().any():
        cells["MiB/s"] = table["mib_per_s"].map(rounded, na_action="ignore").fillna("")
        cells["95% interval"] = [
            "" if math.isnan(low) else f"{rounded(low)} to {rounded(high)}" if low else "unknown"
            for low, high in zip(slowest, fastest, strict=True)
        ]
    if (table["messages"] > 1).any():
        cells["messages/s"] = table["messages_per_s"].map(rounded, na_action="ignore").fillna("")
    if table["peak_mib"].notna().any():
        cells["peak MiB"] = table["peak_mib"].map("{:,.1f}".format, na_action="ignore").fillna("")
    cells[""] = list(map(_marks, table["cipher"], table["backend"], table["rekeys"], table["noisy"]))
    print(f"Median time of {what} ({common})\n")
    output.print_table(
        cells, ["size", "threads", "messages", "time", "MiB/s", "95% interval", "messages/s", "peak MiB"]
    )
    legend = []
    if not all(map(catalog.authenticates, table["cipher"])):
        legend.append(f"{NO_TAG}: the cipher authenticates nothing, so a changed ciphertext goes unnoticed.")
    if table["rekeys"].any():
        legend.append("rekeys: the library runs the key schedule again for each message, inside the timer.")
    if legend:
        print("", *legend, sep="\n")
    if noisy := table["noisy"].sum():
        say(f"{noisy} of {len(table)} cases are noisy. `cipherbench doctor` may say why.")


def _marks(cipher: str, backend: str, rekeys: bool, noisy: bool) -> str:
    """What a reader should know before comparing this row with another."""
    safety = ranking.safety(cipher, backend)
    applies = {
        safety: safety != ranking.SAFE,
        NO_TAG: not catalog.authenticates(cipher),
        "rekeys": rekeys,
        "noisy": noisy,
    }
    return ", ".join(mark for mark, shown in applies.items() if shown)


def _advice(ranks: pd.DataFrame) -> str:
    """One line, about the first operation and timer that has a recommendation."""
    recommended = ranks[ranks["recommended"]]
    if recommended.empty:
        flags = [f"--cipher {ranking.USUAL_CIPHER}"]
        # Naming a back end drops those that were taken by default.
        flags += [f"--backend {ranking.USUAL_LIBRARY}"] * set(ranks["backend"]).isdisjoint(
            registry.MAINTAINED
        )
        flags += ["--threads 1"] * int(ranks["threads"].min() > 1)
        flags += ["--timer cipher"] * (set(ranks["timer"]) == {"kernel"})
        return f"{ranking.NOTHING_RECOMMENDED} Add {' '.join(flags)}."
    _, best = next(iter(recommended.groupby(ranking.SETTING, sort=False)))
    best = best[best["bytes"] == best["bytes"].max()]  # A cipher that lacks a size is ranked apart.
    names = ", or ".join(f"{row.cipher} on {row.backend}" for row in best.head(3).itertuples())
    work = f"{best['operation'].iloc[0]} all {format_size(best['bytes'].iloc[0])}"
    return f"Fastest authenticated cipher from a maintained library to {work}: {names}."
