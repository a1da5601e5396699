"""The table of verdicts, which a study keeps as `verdicts.csv`. `docs/verdicts.md` explains its columns.

A claim has one counted row, whose variant is `AS_PUBLISHED`. Each other row of the claim is a variant: the
same test under another reading, on another library, or on the paper's own numbers.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from cipherbench.measure.csv_tables.reader import Kind, Layout, read_table
from cipherbench.measure.engine.outcome import Outcome
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.claims import all_of
from cipherbench.study.judging import Check, Verdict

AS_PUBLISHED = "as published"
"""The variant that counts: the paper's method, run here."""
PAPERS_NUMBERS = "the paper's numbers"
"""The variant that puts the test to the numbers that the paper prints."""
ON_THIS_MACHINE = "on this machine"
"""The variant that tests here what the paper says of its own computers."""
TODAYS_LIBRARY = "today's PyCryptodome"
"""The variant that runs the paper's method on the current release of its library."""

SCALES = {
    "smoke": "as a smoke test",
    "reduced": "short of the paper's sizes",
    "paper": "at the paper's sizes",
}
"""The values of the column `scale`, from smallest to largest, each with its description."""

_COLUMNS_OF_EVERY_RELEASE = [
    "claim",
    "variant",
    "statement",
    "verdict",
    "scale",
    "measured",
    "ci_low",
    "ci_high",
    "expected",
    "note",
]
COLUMNS = [*_COLUMNS_OF_EVERY_RELEASE, "outcome", "where", "finding", "evidence", "guess", "same_as"]
_SMOKE_NOTE = "a smoke run, so this verdict means nothing"


class Context(TypedDict, total=False):
    """The keyword arguments that say more about a claim."""

    where: str
    """The section, table or figure of the paper that makes the claim."""
    evidence: str
    """The file that shows the result, such as `figures/speed.png`."""
    guess: str
    """A choice that the paper leaves open and on which the verdict rests."""
    same_as: str
    """The other claims that the same measurement decides."""
    at_paper_sizes: bool
    """True if the run has the sizes that this claim's test needs, though it lacks others of the paper's."""


class Verdicts:
    """Collects a row for each claim and variant. Judging a claim again replaces its rows."""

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
        """Record a claim's verdict. `check` tests it as the paper words it, and `variants` in other ways."""
        for name in context:
            if name not in Context.__annotations__:
                raise TypeError(f"judge got {name!r}; it takes {', '.join(Context.__annotations__)}.")
        has_its_sizes = context.pop("at_paper_sizes", False)
        shared = {
            "claim": claim,
            "statement": statement,
            "where": context.get("where"),
            "scale": "paper" if has_its_sizes and self.scale == "reduced" else self.scale,
        }
        rows = [shared | self._row(AS_PUBLISHED, check, note) | dict(context)]
        for name, variant in _variants_to_list(check, variants or {}).items():
            rows.append(shared | self._row(name, variant))
        self._rows[claim] = rows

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
        counted = checks.pop(AS_PUBLISHED)
        self.judge(claim, statement, counted, variants=checks, note=note, **context)

    def judge_on(
        self,
        platforms: Mapping[str, Any],
        claim: str,
        statement: str,
        test: Callable[[Any], Check],
        variants: Mapping[str, Check] | None = None,
        **context: Unpack[Context],
    ) -> None:
        """Judge a claim about several platforms on those that the run has. Each is also a variant."""
        checks = {name: test(results) for name, results in platforms.items()}
        tested = {name: check for name, check in checks.items() if check.verdict != Verdict.NOT_TESTABLE}
        together = all_of({f"on the {name}": check for name, check in (tested or checks).items()})
        together = together.saying("; ".join(check.sentence for check in tested.values() if check.sentence))
        absences = [f"{name} not tested, as {checks[name].note}" for name in checks if name not in tested]
        note = "; ".join(absences) if tested else ""
        self.judge(claim, statement, together, variants=checks | dict(variants or {}), note=note, **context)

    def table(self) -> pd.DataFrame:
        """Return the rows, with the claims in their natural order: C2 comes before C10."""
        claims = sorted(self._rows, key=lambda claim: (len(claim), claim))
        return pd.DataFrame([row for claim in claims for row in self._rows[claim]], columns=COLUMNS)

    def _row(self, variant: str, check: Check, note: str = "") -> dict[str, Any]:
        measured = check.worst.measured
        notes = [check.note, measured.about.caveat, note]
        if self.scale == "smoke":
            notes.append(_SMOKE_NOTE)
        return {
            "variant": variant,
            "verdict": check.verdict.value,
            "measured": measured.value,
            "ci_low": measured.low,
            "ci_high": measured.high,
            "expected": check.worst.expected,
            "note": "; ".join(filter(None, notes)),
            "outcome": check.outcome.value,
            "finding": check.finding,
        }


def _variants_to_list(check: Check, variants: Mapping[str, Check]) -> dict[str, Check]:
    """The paper's own numbers are judged on as much as it prints.

    If it prints nothing for a claim, they get a row only if the claim is not testable here either.
    """
    listed = {**check.readings, **variants}
    if PAPERS_NUMBERS in listed:
        listed[PAPERS_NUMBERS] = listed[PAPERS_NUMBERS].as_far_as_known()
        prints_nothing = listed[PAPERS_NUMBERS].verdict == Verdict.NOT_TESTABLE
        if prints_nothing and check.verdict != Verdict.NOT_TESTABLE:
            del listed[PAPERS_NUMBERS]
    return listed


def scale_of(outcome: Outcome, at_paper_sizes: bool) -> str:
    """Return the scale of a run. The samples say whether it is a smoke run, since they may be saved ones."""
    if "smoke" in {*outcome.samples["profile"], *outcome.unfinished["profile"]}:
        return "smoke"
    return "paper" if at_paper_sizes else "reduced"


def read_verdicts(path: Path) -> pd.DataFrame:
    """Read a `verdicts.csv` of any release. The columns that it lacks are empty."""
    kinds = dict.fromkeys(["measured", "ci_low", "ci_high"], Kind.AMOUNT)
    table = read_table(path, Layout(_COLUMNS_OF_EVERY_RELEASE, kinds=kinds))
    return table.reindex(columns=COLUMNS)


def with_estimates(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return the table with an `Estimate` in the column `measured`. A true or false claim keeps 1 or 0."""
    numbers = verdicts[["measured", "ci_low", "ci_high"]].to_numpy(float).tolist()
    measured = [value if pd.isna(low) else Estimate(value, low, high) for value, low, high in numbers]
    return verdicts.assign(measured=measured)


def tally(verdicts: pd.DataFrame, variant: str = AS_PUBLISHED) -> dict[str, int]:
    """Count the claims that have each verdict under one variant."""
    column = verdicts.loc[verdicts["variant"] == variant, "verdict"]
    order = (Verdict.HOLDS, Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.NOT_TESTABLE)
    return {verdict.value: int((column == verdict).sum()) for verdict in order}
