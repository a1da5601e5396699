"""The overview's charts of verdicts: the scoreboard of the papers, and the tallies of every run."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cipherbench.study import figures
from cipherbench.study.report.findings import Findings
from cipherbench.study.report.paper_results import Entry, PaperResults
from cipherbench.study.report.templating import PAPERS_METHOD, VERDICT_MARKS
from cipherbench.study.verdicts import AS_PUBLISHED, PAPERS_NUMBERS
from cipherbench.study.wording import list_in_words

_ROW_INCHES = 0.27
_GAP_IN_ROWS = 0.6
_STATEMENTS_FROM = 0.15


def scoreboard(papers: Sequence[PaperResults]) -> Figure:
    """For each paper, list its central claims with their verdicts, beside a bar of all that are counted."""
    rows = sum(1 + len(paper.central) + _GAP_IN_ROWS for paper in papers)
    figure, (claims_ax, bars_ax) = figures.panels(
        ["Central claims", "All counted claims"],
        height=1.2 + _ROW_INCHES * rows,
        width=11,
        sharey=True,
        width_ratios=[5, 2],
    )
    top = 0.0
    bar_rows = []
    for paper in papers:
        _write(claims_ax, 0, top, _heading(paper), size=10.5, weight="bold")
        for row, entry in enumerate(paper.central, start=1):
            _write_claim(claims_ax, top + row, entry)
        bar_rows.append(top + 0.4)
        top += 1 + len(paper.central) + _GAP_IN_ROWS

    _draw_tallies(bars_ax, pd.DataFrame([paper.tally() for paper in papers], index=bar_rows), thickness=1.6)
    claims_ax.set(xlim=(0, 1), ylim=(top - _GAP_IN_ROWS, -0.8))
    claims_ax.set_axis_off()
    bars_ax.set_axis_off()
    _add_legend(figure)
    return figure


def _write_claim(ax: Any, row: float, entry: Entry) -> None:
    sign, colour = VERDICT_MARKS[entry.verdict]
    box = {"facecolor": colour, "edgecolor": "none", "boxstyle": "round,pad=0.2"}
    _write(ax, 0.01, row, f"{sign} {entry.verdict}", size=9, bbox=box)
    statement = _write(ax, _STATEMENTS_FROM, row, entry.statement, size=9.5)
    if remark := _remark(entry):
        cause = ax.annotate(
            f"  ({remark})",
            xy=(1, 0.5),
            xycoords=statement,
            va="center",
            size=8,
            color="#444444",
            parse_math=False,
        )
        cause.set_in_layout(False)


def _remark(entry: Entry) -> str:
    if entry.depends_on:
        return f"depends on {entry.depends_on}"
    if entry.standing and entry.standing.verdict.is_decided and entry.standing.undecided_platforms:
        return f"not decided on the {list_in_words(entry.standing.undecided_platforms)}"
    return ""


def _write(ax: Any, x: float, row: float, text: str, **style: Any) -> Any:
    """A long line may run under the bars. It must not make the layout squeeze the panels."""
    return ax.text(x, row, text, va="center", parse_math=False, in_layout=False, **style)


def _heading(results: PaperResults) -> str:
    heading = f"{results.paper.short}: {results.paper.subject}"
    return heading if results.standings else f"{heading} ({results.main_run.description})"


def tally_chart(findings: Mapping[str, Findings]) -> Figure:
    """Draw a stacked bar for each label. A second panel has the same tests on the papers' own numbers."""
    variants = {PAPERS_METHOD.capitalize(): AS_PUBLISHED}
    if any(each.has_variant(PAPERS_NUMBERS) for each in findings.values()):
        variants["Its own numbers, where it prints enough"] = PAPERS_NUMBERS
    height = 1.3 + 0.55 * len(findings)
    figure, axes = figures.panels(list(variants), height=height, width=9.5, sharex=True, sharey=True)
    for ax, variant in zip(axes, variants.values(), strict=True):
        _draw_tallies(ax, pd.DataFrame([each.tally(variant) for each in findings.values()]), thickness=0.7)
        ax.set(xlabel="Counted claims", xticks=[], ylim=(len(findings) - 0.5, -0.5), frame_on=False)
        ax.grid(visible=False)
    axes[0].set_yticks(range(len(findings)), list(findings), size=10)
    _add_legend(figure)
    return figure


def _draw_tallies(ax: Any, tallies: pd.DataFrame, thickness: float) -> None:
    """Draw a stacked bar for each row of counts, at the height that its index gives."""
    left = pd.Series(0, tallies.index)
    for verdict, (sign, colour) in VERDICT_MARKS.items():
        counts = tallies[verdict]
        bars = ax.barh(tallies.index, counts, height=thickness, left=left, color=colour, edgecolor="white")
        texts = [f"{sign}\n{count}" if count else "" for count in counts]
        ax.bar_label(bars, texts, label_type="center", size=10)
        left += counts


def _add_legend(figure: Figure) -> None:
    key = [Patch(color=colour, label=f"{sign} {name}") for name, (sign, colour) in VERDICT_MARKS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False, fontsize=10)
