"""A claim's standing: its verdict when every recorded run at the paper's sizes is taken together.

Machines are compared reading by reading, each by its newest run that decides the reading.
`docs/verdicts.md` gives the rules with an example.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cipherbench.measure.statistics.estimate import rounded
from cipherbench.study.judging import Verdict, common_verdict, disagree
from cipherbench.study.project import Project
from cipherbench.study.report.votes import Vote, recorded_votes
from cipherbench.study.verdicts import RowKind, natural_order
from cipherbench.study.wording import capitalized, list_in_words, words_in_list

THE_MACHINE = "the machine"


@dataclass(frozen=True)
class Standing:
    """What the recorded runs say about one claim."""

    votes: Sequence[Vote]
    """Every vote on the claim at the paper's sizes, with the newest run's first."""

    @functools.cached_property
    def by_run(self) -> dict[str, Vote]:
        """Each run's verdict on the claim as a whole, by the run's label."""
        return {vote.run: vote for vote in self.votes if vote.kind == RowKind.COUNTED}

    @functools.cached_property
    def _readings(self) -> dict[str, list[Vote]]:
        """The votes on each reading. A claim without an open choice has one reading, with no name."""
        names = self._of_kind(RowKind.READING)
        if not names:
            return self._of_kind(RowKind.COUNTED)

        def speaks_for(vote: Vote, name: str) -> bool:
            if vote.kind == RowKind.COUNTED:  # A run whose test had no readings says the same of them all.
                return not vote.row["choices"]
            return vote.kind == RowKind.READING and vote.name == name

        return {name: [vote for vote in self.votes if speaks_for(vote, name)] for name in names}

    def _of_kind(self, kind: RowKind) -> dict[str, list[Vote]]:
        by_name: dict[str, list[Vote]] = {}
        for vote in self.votes:
            if vote.kind == kind:
                by_name.setdefault(vote.name, []).append(vote)
        return by_name

    @functools.cached_property
    def _deciding(self) -> dict[str, list[Vote]]:
        """For each reading, one vote of each machine that decided it."""
        return {name: _one_for_each_machine(votes) for name, votes in self._readings.items()}

    @functools.cached_property
    def _halves(self) -> dict[str, list[Vote]]:
        """For a claim about several platforms, such as CPU and GPU, the same for each platform."""
        return {name: _one_for_each_machine(votes) for name, votes in self._of_kind(RowKind.PLATFORM).items()}

    @property
    def _has_a_half_that_always_fails(self) -> bool:
        """Then so does the claim, even if it holds on the machines that lack that platform."""
        return any(
            {vote.verdict for vote in half} == {Verdict.FAILS} and not _any_disagree(half)
            for half in self._halves.values()
        )

    @functools.cached_property
    def depends_on(self) -> list[str]:
        """The open choices that change the verdict, and then the machine if it does."""
        choices = [name for vote in self.by_run.values() for name in words_in_list(vote.row["depends_on"])]
        if not choices and self._readings_disagree_across_runs():
            choices = words_in_list(self.newest.row["choices"])
        return [*dict.fromkeys(choices), *([THE_MACHINE] if self._machines_disagree() else [])]

    def _readings_disagree_across_runs(self) -> bool:
        """Whether two readings disagree that no one run has decided both of.

        A reading on which the machines disagree is left out, since the machine already explains that.
        """
        unanimous = [votes[0] for votes in self._deciding.values() if votes and not _any_disagree(votes)]
        return _any_disagree(unanimous)

    def _machines_disagree(self) -> bool:
        if self._has_a_half_that_always_fails:
            return False
        # A run that could not decide the whole claim may still have decided one platform's half of it.
        return any(map(_any_disagree, [*self._deciding.values(), *self._halves.values()]))

    @functools.cached_property
    def verdict(self) -> Verdict:
        if self.depends_on:
            return Verdict.DEPENDS
        if self._has_a_half_that_always_fails:
            return Verdict.FAILS
        # A machine that was too noisy to decide a reading takes nothing away from those that did.
        return common_verdict(
            common_verdict(vote.verdict for vote in self._deciding[name] or votes)
            for name, votes in self._readings.items()
        )

    @property
    def machines(self) -> set[str]:
        """The keys of the machines that decided the claim, or one of its readings."""
        return {vote.machine for votes in self._deciding.values() for vote in votes}

    @property
    def newest(self) -> Vote:
        return next(iter(self.by_run.values()))

    @property
    def example(self) -> Vote:
        """The run whose finding best shows the standing: the newest that reached the same verdict."""
        runs = self.by_run.values()
        same = [vote for vote in runs if vote.verdict == self.verdict]
        decided = [vote for vote in runs if vote.verdict.is_decided]
        return next(iter(same or decided or runs))

    @functools.cached_property
    def measurements(self) -> list[Vote]:
        """Every run's measurement of each reading that it decided. If there is none, the undecided ones."""
        votes = [vote for votes in self._readings.values() for vote in votes if vote.measured]
        return [vote for vote in votes if vote.verdict.is_decided] or votes

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest value of those measurements. Both are NaN if there are none."""
        values = [vote.row["measured"] for vote in self.measurements]
        return min(values, default=math.nan), max(values, default=math.nan)

    @property
    def undecided_platforms(self) -> list[str]:
        """The platforms, such as the GPU, whose half of the claim no machine has decided."""
        return [name for name, votes in self._halves.items() if not votes]

    @property
    def contradicted_by(self) -> list[str]:
        """The runs that found the opposite. Each is one that a newer one of its machine overrules."""
        opposites = {Verdict.HOLDS, Verdict.FAILS}
        return [
            run
            for run, vote in self.by_run.items()
            if {vote.verdict, self.verdict} == opposites
            and not self.agrees_as_far_as_it_goes([each for each in self.votes if each.run == run])
        ]

    def agrees_as_far_as_it_goes(self, one_run: Sequence[Vote]) -> bool:
        """Whether a run lacks a reading or a platform, and on each of the others says what some machine says.

        Its verdict on the whole claim may then differ from the standing, without any disagreement.
        """
        parts = [vote for vote in one_run if vote.kind != RowKind.COUNTED]
        if all(vote.verdict != Verdict.NOT_TESTABLE for vote in parts):
            return False
        recorded = self._deciding | self._halves
        return not any(
            all(disagree(vote, other) for other in recorded[vote.name])
            for vote in parts
            if recorded.get(vote.name)
        )

    @property
    def explanation(self) -> str:
        """A few sentences on what the standing rests on."""
        if self.verdict == Verdict.NOT_TESTABLE:
            return f"{capitalized(self.newest.row['finding'])}."
        sentences = [self._lead_that_is_always_there(), *self._where_it_holds_and_fails()]
        if self.machines:
            count = len(self.machines)
            sentences.append(f"this rests on {count} machine{'s' if count > 1 else ''}")
            sentences += [f"no run has decided the half on the {name}" for name in self.undecided_platforms]
            undecided_readings = [name for name, votes in self._deciding.items() if not votes]
            sentences += [f"no run has decided the reading “{name}”" for name in undecided_readings]
        else:
            sentences.append("no machine has decided it")
        if self.contradicted_by:
            sentences.append(f"an older run found the opposite: {list_in_words(self.contradicted_by)}")
        return " ".join(f"{capitalized(sentence)}." for sentence in sentences if sentence)

    def _lead_that_is_always_there(self) -> str:
        """Direction and size are two findings. If only the size is in dispute, that comes first."""
        measured = [vote for votes in self._readings.values() for vote in votes if vote.measured]
        always_leads = measured and all(vote.row["has_lead"] == 1 for vote in measured)
        if self.verdict not in (Verdict.FAILS, Verdict.DEPENDS) or not always_leads:
            return ""
        low, high = (rounded(value, 2) for value in self.range)
        return f"the lead is always there, and was {low if low == high else f'{low} to {high}'} times"

    def _where_it_holds_and_fails(self) -> list[str]:
        decided = {vote.verdict for votes in self._halves.values() for vote in votes}
        if self.verdict in (Verdict.HOLDS, Verdict.FAILS) and len(decided) < 2:
            return []
        parts = self._deciding
        if len(parts) == 1 and self._halves:
            parts = {f"on the {name}": votes for name, votes in self._halves.items()}
        sentences = []
        for name, votes in parts.items():
            runs_by_verdict: dict[str, list[str]] = {}
            for vote in sorted(votes, key=lambda vote: vote.run):
                runs_by_verdict.setdefault(_VERDICT_WITH_SIDE[vote.verdict, vote.side], []).append(vote.run)
            places = [f"{verdict} on {list_in_words(runs)}" for verdict, runs in runs_by_verdict.items()]
            if places:
                sentences.append(f"{name}{': ' if name else ''}it {', and '.join(places)}")
        return sentences


_VERDICT_WITH_SIDE: Mapping[tuple[Verdict, Any], str] = {
    (Verdict.HOLDS, None): "holds",
    (Verdict.FAILS, None): "fails",
    (Verdict.FAILS, "below"): "is below the claimed range",
    (Verdict.FAILS, "above"): "is above the claimed range",
    (Verdict.DEPENDS, None): "depends on the reading",
}


def _one_for_each_machine(newest_first: Iterable[Vote]) -> list[Vote]:
    """Return each machine's newest vote that is decided."""
    by_machine: dict[str, Vote] = {}
    for vote in newest_first:
        if vote.verdict.is_decided:
            by_machine.setdefault(vote.machine, vote)
    return list(by_machine.values())


def _any_disagree(votes: Iterable[Vote]) -> bool:
    return any(disagree(first, second) for first, second in itertools.combinations(votes, 2))


def standings_from(newest_first: Iterable[Vote]) -> dict[str, Standing]:
    """Return the standing of each claim that has a vote at the paper's sizes. A reduced run has no say."""
    by_claim: dict[str, list[Vote]] = {}
    for vote in newest_first:
        if vote.row["scale"] == "paper":
            by_claim.setdefault(vote.row["claim"], []).append(vote)
    return {claim: Standing(by_claim[claim]) for claim in sorted(by_claim, key=natural_order)}


def standings_of(project: Project, study: str) -> dict[str, Standing]:
    """Return the standings of a study's claims, from the project's recorded runs."""
    return standings_from(recorded_votes(project, study))
