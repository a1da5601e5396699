"""The sections that show the verdicts, with their likely reasons and the caveats of the run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
from IPython.display import display

from cipherbench.study.judging import Verdict
from cipherbench.study.report.findings import REASON_COLUMNS, Findings, noise_caveats
from cipherbench.study.study import Study
from cipherbench.study.verdicts import Verdicts

Reasons = Mapping[str, tuple[str, Mapping[str, object]]]
"""`{claim: (likely reason, {label: measurement})}`. A reason is shown only if its claim does not hold."""
_DEFAULT_REASONS = {
    Verdict.FAILS: "None is known.",
    Verdict.DEPENDS: "The paper leaves a choice open, and that choice decides.",
    Verdict.INCONCLUSIVE: "The interval lies on both sides of the threshold.",
}


def show_verdicts(verdicts: Verdicts, study: Study | None = None, reasons: Reasons | None = None) -> None:
    """Show the summary and the claims. With the study, it adds the standings, and keeps the reasons."""
    if study is None and reasons:
        raise ValueError("show_verdicts needs the study too, to keep the reasons for the report.")
    caveats = [] if study is None else noise_caveats(study.analysed_samples)
    findings = Findings(verdicts.table(), _table_of_reasons(verdicts, reasons), caveats)
    if study is not None:
        study.table("reasons", findings.reasons, caption=None)
        if study.verdicts_only:  # The standings are made of the very files that are being replaced.
            return
        findings = replace(findings, machine=study.machine_key, label=study.label)
        findings = findings.in_project(study.project, study.name)
    # The report shows the claims at its top. By this metadata it knows not to repeat them here.
    display(findings, metadata={"claims": True})


def show_reasons(study: Study, verdicts: Verdicts, reasons: Reasons) -> None:
    """Show the reasons as a table of their own, for a notebook that gives none to `show_verdicts`."""
    study.table("reasons", _table_of_reasons(verdicts, reasons), "Why claims did not hold")


def _table_of_reasons(verdicts: Verdicts, reasons: Reasons | None) -> pd.DataFrame:
    if reasons is None:
        return pd.DataFrame(columns=REASON_COLUMNS)
    rows = []
    for claim, verdict in Findings(verdicts.table()).counted["verdict"].items():
        if verdict in _DEFAULT_REASONS:
            reason, measurements = reasons.get(claim, (_DEFAULT_REASONS[verdict], {}))
            in_this_run = "; ".join(f"{label}: {value}" for label, value in measurements.items())
            rows.append([claim, verdict, reason, in_this_run])
    return pd.DataFrame(rows, columns=REASON_COLUMNS)


def show_verdict_grid(study: Study, verdicts: Verdicts, variants: Sequence[str]) -> None:
    """Show the verdicts of the claims that have all of these variants, with a column for each variant."""
    study.table("verdicts_by_implementation", verdict_grid(verdicts, variants), "Verdicts by implementation")


def verdict_grid(verdicts: Verdicts, variants: Sequence[str]) -> pd.DataFrame:
    """Return the table of `show_verdict_grid`. A variant that no claim has gets no column."""
    table = verdicts.table()
    grid = table.pivot(index=["claim", "statement"], columns="variant", values="verdict")
    grid = grid.reindex(table["claim"].unique(), level="claim")  # `pivot` puts C10 before C2.
    return grid.filter(list(variants)).dropna().rename_axis(columns=None)
