"""The table of verdicts."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from cipherbench.measure import csv_tables
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.claims import Check, Verdict, all_of

AS_PUBLISHED = "as published"
PAPERS_NUMBERS = "the paper's numbers"
ON_THIS_MACHINE = "on this machine"
TODAYS_LIBRARY = "today's PyCryptodome"
_FIRST_COLUMNS = [
    *("claim", "variant", "statement", "verdict", "scale"),
    *("measured", "ci_low", "ci_high", "expected", "note"),
]
COLUMNS = [*_FIRST_COLUMNS, "outcome", "where", "finding", "evidence", "guess", "same_as"]
_SMOKE_NOTE = "a smoke run, so this verdict means nothing"


class Context(TypedDict, total=False):
    where: str
    """The section, table or figure of the paper that makes the claim."""
    evidence: str
    """The file that shows it, such as `figures/speed.png`."""
    guess: str
    """A choice of ours on which the verdict rests."""
    same_as: str
    """The claims that the same measurement decides."""
    at_paper_sizes: bool
    """True if the run has the sizes that this claim's test needs, though it lacks others of the paper's."""


class Verdicts:
    """A row for each claim and variant. Judging a claim again replaces its rows."""

    def __init__(self, scale: str) -> None:
        self.scale = scale
        self._rows: dict[str, list[dict[str, Any]]] = {}

    def judge(
        self,
        claim: str,
        statement: str,
        check: Check,
        variants: Mapping[str, Check] | None = None,
        note: str = "",
        **context: Unpack[Context],
    ) -> None:
        """`check` tests the claim as the paper words it. `variants` are other readings of it.

        The paper's own numbers are judged on what it prints. If that is nothing, they get a row only to say
        so of a claim that is not testable here either.
        """
        if unknown := [name for name in context if name not in Context.__annotations__]:
            raise TypeError(f"judge got {unknown[0]!r}; it takes {', '.join(Context.__annotations__)}.")
        others = {**check.readings, **(variants or {})}
        if PAPERS_NUMBERS in others:
            others[PAPERS_NUMBERS] = others[PAPERS_NUMBERS].as_far_as_known()
            if others[PAPERS_NUMBERS].verdict == Verdict.NOT_TESTABLE != check.verdict:
                del others[PAPERS_NUMBERS]
        shared = {"claim": claim, "statement": statement, "where": context.get("where")}
        has_its_sizes = context.pop("at_paper_sizes", False) and self.scale == "reduced"
        self._rows[claim] = [
            shared | self._row(AS_PUBLISHED, check, note) | dict(context),
            *(shared | self._row(name, other) for name, other in others.items()),
        ]
        if has_its_sizes:
            self._rows[claim] = [row | {"scale": "paper"} for row in self._rows[claim]]

    def judge_each(
        self,
        sources: Mapping[str, Any],
        claim: str,
        statement: str,
        test: Callable[[Any], Check],
        variants: Mapping[str, Check] | None = None,
        note: str = "",
        **context: Unpack[Context],
    ) -> None:
        """Put one test to several sources of numbers. `AS_PUBLISHED` counts, and the rest are variants."""
        checks = {name: test(source) for name, source in sources.items()} | dict(variants or {})
        self.judge(claim, statement, checks.pop(AS_PUBLISHED), checks, note, **context)

    def judge_on(
        self,
        platforms: Mapping[str, Any],
        claim: str,
        statement: str,
        test: Callable[[Any], Check],
        variants: Mapping[str, Check] | None = None,
        **context: Unpack[Context],
    ) -> None:
        """A claim about several platforms is judged on those that are present. Each is also a variant."""
        checks = {name: test(results) for name, results in platforms.items()}
        present = {name: check for name, check in checks.items() if check.verdict != Verdict.NOT_TESTABLE}
        absent = [
            f"{name} not tested, as {check.note}" for name, check in checks.items() if name not in present
        ]
        together = all_of({f"on the {name}": check for name, check in (present or checks).items()})
        together = together.saying("; ".join(filter(None, (check.sentence for check in present.values()))))
        note = "; ".join(absent) if present else ""
        self.judge(claim, statement, together, {**checks, **(variants or {})}, note, **context)

    def table(self) -> pd.DataFrame:
        claims = sorted(self._rows, key=lambda claim: (len(claim), claim))
        return pd.DataFrame([row for claim in claims for row in self._rows[claim]], columns=COLUMNS)

    def _row(self, variant: str, check: Check, note: str = "") -> dict[str, Any]:
        measured = check.worst.measured
        notes = (check.note, measured.about.caveat, note, _SMOKE_NOTE * (self.scale == "smoke"))
        return {
            "variant": variant,
            "verdict": check.verdict.value,
            "scale": self.scale,
            "measured": measured.value,
            "ci_low": measured.low,
            "ci_high": measured.high,
            "expected": check.worst.expected,
            "note": "; ".join(filter(None, notes)),
            "outcome": check.outcome,
            "finding": check.finding,
        }


def read_verdicts(path: Path) -> pd.DataFrame:
    """A `verdicts.csv` of any release. The columns that it lacks are empty."""
    table = csv_tables.read_table(path, _FIRST_COLUMNS, amounts=["measured", "ci_low", "ci_high"])
    return table.reindex(columns=COLUMNS)


def with_estimates(verdicts: pd.DataFrame) -> pd.DataFrame:
    """`measured` becomes an estimate, and stays 1 or 0 for a functional claim."""
    numbers = verdicts[["measured", "ci_low", "ci_high"]].to_numpy(float).tolist()
    measured = [value if pd.isna(low) else Estimate(value, low, high) for value, low, high in numbers]
    return verdicts.assign(measured=measured)


def tally(verdicts: pd.DataFrame) -> dict[str, int]:
    """How many claims have each verdict, as published."""
    published = verdicts.loc[verdicts["variant"] == AS_PUBLISHED, "verdict"]
    order = (Verdict.HOLDS, Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.NOT_TESTABLE)
    return {verdict.value: int((published == verdict).sum()) for verdict in order}
