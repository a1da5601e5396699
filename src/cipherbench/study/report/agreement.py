"""Sets a user's run beside the standings: which claims agree, which do not, and what differs."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from cipherbench.study.judging import Verdict
from cipherbench.study.report.standings import THE_MACHINE, Standing
from cipherbench.study.report.votes import Vote
from cipherbench.study.verdicts import SCORED_ROLES, RowKind
from cipherbench.study.wording import list_in_words

_LINE_WIDTH = 100


class Relation(Enum):
    """How a run's verdict on a claim relates to the claim's standing."""

    AGREES = auto()
    DIFFERS = auto()
    UNDECIDED_HERE = auto()
    """The standing is decided, and the run is inconclusive or could not test the claim."""
    DECIDED_ONLY_HERE = auto()
    OPEN = auto()
    """Neither is decided."""


@dataclass(frozen=True)
class Comparison:
    """One run's verdict on one claim, beside the claim's standing."""

    votes: Sequence[Vote]
    """The run's votes on the claim, and on its readings and platforms."""
    standing: Standing

    @property
    def vote(self) -> Vote:
        return next(vote for vote in self.votes if vote.kind == RowKind.COUNTED)

    @property
    def claim(self) -> str:
        return str(self.vote.row["claim"])

    @property
    def relation(self) -> Relation:
        here, recorded = self.vote.verdict, self.standing.verdict
        if not recorded.is_decided:
            return Relation.DECIDED_ONLY_HERE if here.is_decided else Relation.OPEN
        if not here.is_decided:
            return Relation.UNDECIDED_HERE
        # If a claim depends on the machine, then no verdict of one more machine can contradict that.
        if here == recorded or THE_MACHINE in self.standing.depends_on:
            return Relation.AGREES
        return Relation.AGREES if self.standing.agrees_as_far_as_it_goes(self.votes) else Relation.DIFFERS

    @property
    def differs(self) -> bool:
        return self.relation == Relation.DIFFERS

    @property
    def what_differs(self) -> str:
        """What sets this run apart from those behind the standing, as a clause."""
        has_another_machine = all(vote.machine != self.vote.machine for vote in self.standing.votes)
        has_other_sizes = self.vote.row["scale"] != "paper"
        if has_another_machine and has_other_sizes:
            return "both the machine and the sizes differ from those of the recorded runs"
        if has_another_machine:
            return "the machine differs from those of the recorded runs"
        if has_other_sizes:
            return "the sizes are smaller than those of the recorded runs"
        return "the hardware and the sizes are those of a recorded run, so look to the software or to noise"

    def __str__(self) -> str:
        standing = self.standing.verdict.value
        if self.standing.depends_on:
            standing += f" on {list_in_words(self.standing.depends_on)}"
        return (
            f"{self.claim}, “{self.vote.row['statement']}”. Here: {self.vote.verdict}. "
            f"Standing: {standing}. Why: {self.what_differs}."
        )


def compare(votes: Iterable[Vote], standings: Mapping[str, Standing]) -> dict[str, Comparison]:
    """Compare a run's claims with their standings. A smoke run's verdicts mean nothing, so it has none."""
    by_claim: dict[str, list[Vote]] = {}
    for vote in votes:
        if vote.row["claim"] in standings and vote.row["scale"] != "smoke":
            by_claim.setdefault(vote.row["claim"], []).append(vote)
    return {claim: Comparison(own, standings[claim]) for claim, own in by_claim.items()}


@dataclass(frozen=True)
class Agreement:
    """The comparisons of one study or of several, summed up over the claims that are counted."""

    comparisons: Sequence[Comparison]

    def _with(self, *relations: Relation) -> list[Comparison]:
        scored = [each for each in self.comparisons if each.vote.row["role"] in SCORED_ROLES]
        return [each for each in scored if each.relation in relations]

    @property
    def differing(self) -> list[Comparison]:
        return self._with(Relation.DIFFERS)

    @property
    def sentences(self) -> list[str]:
        """The counts, with the names of the claims that do not simply agree. They have no full stops."""
        if not self._with(*Relation):
            return []
        agreeing, differing = self._with(Relation.AGREES), self.differing
        both_decided = len(agreeing) + len(differing)
        counts = (
            f"This run and the recorded runs both decide {_claims(both_decided)}. "
            f"They agree on {len(agreeing)}, and differ on {_named(differing) or 'none'}"
        )
        undecided = self._with(Relation.UNDECIDED_HERE)
        lists = {
            "Inconclusive here": [each for each in undecided if each.vote.verdict == Verdict.INCONCLUSIVE],
            "Not testable here": [each for each in undecided if each.vote.verdict == Verdict.NOT_TESTABLE],
            "Decided here, and not by the recorded runs": self._with(Relation.DECIDED_ONLY_HERE),
        }
        return [counts, *(f"{heading}: {_names(claims)}" for heading, claims in lists.items() if claims)]

    def __str__(self) -> str:
        """The sentences for a terminal, with a paragraph on each claim that differs."""
        if not self.sentences:
            return ""
        counts, *lists = (textwrap.fill(f"{sentence}.", _LINE_WIDTH) for sentence in self.sentences)
        differences = [
            textwrap.fill(str(each), _LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
            for each in self.differing
        ]
        return "\n".join([counts, *differences, *lists])


def _claims(count: int) -> str:
    return f"{count} claim" if count == 1 else f"{count} claims"


def _names(comparisons: Sequence[Comparison]) -> str:
    return list_in_words([each.claim for each in comparisons])


def _named(comparisons: Sequence[Comparison]) -> str:
    return f"{len(comparisons)}: {_names(comparisons)}" if comparisons else ""
