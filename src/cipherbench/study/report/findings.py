"""`Findings`: a run's verdicts as a notebook or a page shows them, with a summary in a few sentences."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.disturbance import WORTH_A_WARNING, is_disturbed, time_lost
from cipherbench.study.judging import Verdict
from cipherbench.study.project import Project
from cipherbench.study.report.agreement import Agreement, Comparison, compare
from cipherbench.study.report.claim_notes import ClaimNotes, read_claim_notes
from cipherbench.study.report.interval_chart import interval_chart
from cipherbench.study.report.standings import Standing, standings_of
from cipherbench.study.report.templating import anchor_of, as_sentence, render_macro
from cipherbench.study.report.votes import THIS_RUN, Vote, run_name, votes_in
from cipherbench.study.verdicts import (
    AS_PUBLISHED,
    PAPERS_NUMBERS,
    SCALES,
    SCORED_ROLES,
    Role,
    RowKind,
    tally,
    with_blanks,
    with_estimates,
)
from cipherbench.study.wording import list_in_words

REASON_COLUMNS = ["claim", "verdict", "likely reason", "in this run"]
_SINGULAR_AND_PLURAL: dict[str, tuple[str, str]] = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.DEPENDS: ("depends on a choice or the machine", "depend on a choice or the machine"),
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
    standings: Mapping[str, Standing] = field(default_factory=dict)
    notes: Mapping[str, ClaimNotes] = field(default_factory=dict)
    label: str = THIS_RUN
    machine: str = ""
    """The key of the run's machine."""

    def in_project(self, project: Project, study: str) -> "Findings":
        """Return these findings with the standings and the notes that the project has for their claims."""
        return replace(self, standings=standings_of(project, study), notes=read_claim_notes(project, study))

    @property
    def run_name(self) -> str:
        return run_name(self.label)

    @functools.cached_property
    def _rows(self) -> pd.DataFrame:
        rows = with_blanks(with_estimates(self.verdicts))
        return rows.assign(role=rows["role"].replace("", Role.CENTRAL.value))  # Older files have no roles.

    @functools.cached_property
    def counted(self) -> pd.DataFrame:
        """The counted row of each claim, indexed by the claim's name."""
        return self._rows[self._rows["variant"] == AS_PUBLISHED].set_index("claim")

    def with_role(self, *roles: str) -> pd.DataFrame:
        """Return the counted rows of the claims that have one of these roles."""
        return self.counted[self.counted["role"].isin(roles)]

    @functools.cached_property
    def _votes(self) -> list[Vote]:
        return votes_in(self.verdicts, self.label, self.machine)

    @functools.cached_property
    def _new_votes(self) -> list[Vote]:
        """The votes that the standings lack. An analysis of a recorded run's samples has none."""
        recorded = {_measurement(vote) for standing in self.standings.values() for vote in standing.votes}
        return [vote for vote in self._votes if _measurement(vote) not in recorded]

    @functools.cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Each claim's verdict in this run, beside its standing."""
        return compare(self._votes, self.standings)

    def chart(self, claim: str) -> str:
        """Return the data URL of a claim's figure, which has this run and the recorded ones, or nothing."""
        recorded = list(self.standings[claim].votes) if claim in self.standings else []
        own = [vote for vote in self._new_votes if vote.row["claim"] == claim]
        votes = recorded + [vote for vote in own if vote.row["scale"] != "smoke"]
        return interval_chart(votes) if votes else ""

    @property
    def scale(self) -> str:
        """The scale of the whole run, which is the smallest of its claims'. It is empty if there are none."""
        return min(self.counted["scale"], key=list(SCALES).index, default="")

    def has_variant(self, variant: str) -> bool:
        return variant in set(self.verdicts["variant"])

    def tally(self, variant: str = AS_PUBLISHED) -> dict[str, int]:
        """Count the scored claims that have each verdict. One without this variant is not testable."""
        scored = self.with_role(*SCORED_ROLES).index
        rows = self._rows[(self._rows["variant"] == variant) & self._rows["claim"].isin(scored)]
        counts = tally(rows["verdict"])
        counts[Verdict.NOT_TESTABLE] += len(scored) - len(rows)
        return counts

    def variants(self, claim: str) -> dict[str, Any]:
        """Return the rows of a claim that do not count, by variant."""
        rows = self._rows[self._rows["claim"] == claim]
        return dict(rows[rows["kind"] == RowKind.VARIANT].set_index("variant").iterrows())

    def parts(self, claim: str) -> dict[str, Any]:
        """Return the rows of a claim's readings and platforms, of which its verdict is made, by name."""
        rows = self._rows[self._rows["claim"] == claim]
        return dict(
            rows[rows["kind"].isin([RowKind.READING, RowKind.PLATFORM])].set_index("variant").iterrows()
        )

    def reason(self, claim: str) -> dict[Any, Any] | None:
        """Return a claim's row of `reasons`, if it has one."""
        rows = with_blanks(self.reasons[self.reasons["claim"] == claim]).to_dict("records")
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
        """Sentences on the counts, the paper's own numbers, the standings, and the caveats."""
        if self.counted.empty:
            sentences = ["The study judges no claim yet"]
        else:
            where = "run here" if self.label == THIS_RUN else f"in {self.run_name},"
            counts = counts_in_words(self.tally(), f"{where} {SCALES[self.scale]}")
            sentences = [counts, self._papers_own_numbers()]
            if self._new_votes and self.label == THIS_RUN:
                sentences += Agreement(list(self.comparisons.values())).sentences
        return [as_sentence(each) for each in (*sentences, *self.caveats) if each]

    def _papers_own_numbers(self) -> str:
        counts = self.tally(PAPERS_NUMBERS)
        checked = sum(counts.values()) - counts[Verdict.NOT_TESTABLE]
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


def _measurement(vote: Vote) -> tuple[str, ...]:
    """Two votes have the same one if they come from the same samples. A file keeps only so many digits."""
    measured = format(vote.measured, ".6g") if vote.measured else ""
    return vote.machine, vote.row["claim"], vote.name, measured


def counts_in_words(counts: Mapping[str, int], basis: str) -> str:
    """Return a sentence such as "Of the paper's 3 counted claims, <basis>, 2 hold and 1 fails"."""
    phrases = []
    for verdict, count in counts.items():
        singular, plural = _SINGULAR_AND_PLURAL[verdict]
        if count:
            phrases.append(f"{count} {singular if count == 1 else plural}")
    total = sum(counts.values())
    if not total:
        return "None of the paper's claims is counted"
    claims = "claim" if total == 1 else "claims"
    return f"Of the paper's {total} counted {claims}, {basis}, {list_in_words(phrases)}"


def noise_caveats(samples: pd.DataFrame) -> list[str]:
    """Return a warning if other programs slowed the ciphers. Some lose more, which no interval shows."""
    lost = time_lost(samples)
    if lost <= WORTH_A_WARNING:
        return []
    return [
        f"Other programs disturbed {is_disturbed(samples).mean():.0%} of the samples, and the ciphers took "
        f"{lost:.0%} longer on average as a result. A close race may end differently on an idle machine"
    ]
