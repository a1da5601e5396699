"""`Findings`: a run's verdicts as a notebook or a page shows them, with a summary in a few sentences."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.disturbance import WORTH_A_WARNING, is_disturbed, time_lost
from cipherbench.study.judging import Detail, Verdict
from cipherbench.study.report.templating import anchor_of, as_sentence, render_macro
from cipherbench.study.verdicts import AS_PUBLISHED, PAPERS_NUMBERS, SCALES, tally, with_estimates
from cipherbench.study.wording import list_in_words

REASON_COLUMNS = ["claim", "verdict", "likely reason", "in this run"]
_MOST_QUOTED = 3
_SINGULAR_AND_PLURAL: dict[str, tuple[str, str]] = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.DEPENDS: ("depends", "depend"),
    Verdict.FAILS: ("fails", "fail"),
    Verdict.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    Verdict.NOT_TESTABLE: ("could not be tested", "could not be tested"),
}


@dataclass(frozen=True)
class Findings:
    """A table of verdicts, with the likely reasons for those that do not hold and the caveats of the run."""

    verdicts: pd.DataFrame
    reasons: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=REASON_COLUMNS))
    caveats: Sequence[str] = ()
    anchors: Collection[str] | None = None
    """The anchors that the page has, if they are known. A claim then links only to evidence among them."""

    @functools.cached_property
    def _rows(self) -> pd.DataFrame:
        return _with_blanks(with_estimates(self.verdicts))

    @functools.cached_property
    def counted(self) -> pd.DataFrame:
        """The counted row of each claim, indexed by the claim's name."""
        return self._rows[self._rows["variant"] == AS_PUBLISHED].set_index("claim")

    @property
    def scale(self) -> str:
        """The scale of the whole run, which is the smallest of its claims'. It is empty if there are none."""
        return min(self.counted["scale"], key=list(SCALES).index, default="")

    def has_variant(self, variant: str) -> bool:
        return variant in set(self.verdicts["variant"])

    def tally(self, variant: str = AS_PUBLISHED) -> dict[str, int]:
        """Count the claims that have each verdict. A claim without this variant counts as not testable."""
        counts = tally(self.verdicts.loc[self.verdicts["variant"] == variant, "verdict"])
        counts[Verdict.NOT_TESTABLE] += len(self.counted) - sum(counts.values())
        return counts

    def variants(self, claim: str) -> dict[str, Any]:
        """Return a claim's rows other than the counted one, by variant."""
        rows = self._rows[(self._rows["claim"] == claim) & (self._rows["variant"] != AS_PUBLISHED)]
        return dict(rows.set_index("variant").iterrows())

    def reason(self, claim: str) -> dict[Any, Any] | None:
        """Return a claim's row of `reasons`, if it has one."""
        rows = _with_blanks(self.reasons[self.reasons["claim"] == claim]).to_dict("records")
        return rows[0] if rows else None

    def evidence(self, claim: str) -> str:
        """Return the anchor of a claim's figure or table, or nothing.

        If the page lacks the figure, a table of the same name stands in for it.
        """
        file = self.counted["evidence"][claim]
        if not file:
            return ""
        anchor = anchor_of(file)
        for candidate in (anchor, anchor.replace("figure-", "table-", 1)):
            if self.anchors is None or candidate in self.anchors:
                return candidate
        return ""

    @property
    def summary(self) -> list[str]:
        """Sentences on the counts, what holds and fails, the paper's own numbers, and the caveats."""
        if self.counted.empty:
            sentences = ["The study judges no claim yet"]
        else:
            sentences = [
                self._counts(),
                self._claims_with(Verdict.HOLDS),
                self._claims_with(Verdict.FAILS),
                self._papers_own_numbers(),
            ]
        return [as_sentence(each) for each in (*sentences, *self.caveats) if each]

    def _counts(self) -> str:
        counts = []
        for verdict, count in self.tally().items():
            singular, plural = _SINGULAR_AND_PLURAL[verdict]
            if count:
                counts.append(f"{count} {singular if count == 1 else plural}")
        total = len(self.counted)
        claims = "claim" if total == 1 else "claims"
        return f"Of the paper's {total} {claims}, run here {SCALES[self.scale]}, {list_in_words(counts)}"

    def _claims_with(self, verdict: Verdict) -> str:
        """Quote a few. Reversed claims come first, and those that repeat an earlier one come last."""
        rows = self.counted[self.counted["verdict"] == verdict]
        if rows.empty:
            return ""
        claims = list(rows.index)

        def priority(claim: str) -> tuple[bool, bool]:
            same_as = rows["same_as"][claim].replace(",", " ").split()
            earlier = claims[: claims.index(claim)]
            is_a_repeat = any(other in earlier for other in same_as)
            return is_a_repeat, rows["outcome"][claim] != Detail.REVERSED

        quotes = [f"“{rows['statement'][claim]}”" for claim in sorted(claims, key=priority)[:_MOST_QUOTED]]
        if len(claims) > _MOST_QUOTED:
            quotes.append(f"{len(claims) - _MOST_QUOTED} more")
        return f"What {verdict}: {list_in_words(quotes)}"

    def _papers_own_numbers(self) -> str:
        counts = self.tally(PAPERS_NUMBERS)
        checked = len(self.counted) - counts[Verdict.NOT_TESTABLE]
        if checked:
            return (
                f"The paper prints enough to check {checked} of them: its own numbers bear out "
                f"{counts[Verdict.HOLDS] or 'none'} and contradict {counts[Verdict.FAILS] or 'none'}"
            )
        if self.has_variant(PAPERS_NUMBERS):
            return "The paper prints too few numbers to check any against them"
        return ""

    def _repr_html_(self) -> str:
        return render_macro("summary", self) + render_macro("claim_list", self)

    def __repr__(self) -> str:
        lines = self.counted[["verdict", "statement"]].to_string(header=False, index_names=False)
        return "\n".join([*self.summary, lines])


def _with_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """Put empty text in the empty cells. `fillna` would have pandas convert the columns again, and warn."""
    return table.astype(object).where(table.notna(), "")


def noise_caveats(samples: pd.DataFrame) -> list[str]:
    """Return a warning if other programs slowed the ciphers. Some lose more, which no interval shows."""
    lost = time_lost(samples)
    if lost <= WORTH_A_WARNING:
        return []
    return [
        f"Other programs disturbed {is_disturbed(samples).mean():.0%} of the samples, and the ciphers took "
        f"{lost:.0%} longer on average as a result. A close race may end differently on an idle machine"
    ]
