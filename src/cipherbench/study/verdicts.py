"""The table of verdicts, which a study keeps as `verdicts.csv`. `docs/verdicts.md` explains its columns.

A claim has one counted row, whose variant is `AS_PUBLISHED`. It may be made of others, one for each reading
of the paper or for each platform. Any further row is the same test on another library, or on the paper's own
numbers, and does not count. `RowKind` tells these apart.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from cipherbench.measure.csv_tables.reader import Kind, Layout, read_table
from cipherbench.measure.engine.outcome import Outcome
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.claims import all_of
from cipherbench.study.judging import Check, Verdict
from cipherbench.study.wording import capitalized, list_in_words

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
COLUMNS = [
    *_COLUMNS_OF_EVERY_RELEASE,
    *("outcome", "where", "finding", "evidence", "guess", "same_as"),
    *("depends_on", "role", "kind", "choices", "side", "bound_low", "bound_high", "has_lead"),
]
_NUMBER_COLUMNS = ["measured", "ci_low", "ci_high", "bound_low", "bound_high", "has_lead"]
_SMOKE_NOTE = "a smoke run, so this verdict means nothing"


class Role(StrEnum):
    """How much a claim matters to its paper."""

    CENTRAL = "central"
    DETAIL = "detail"
    DUPLICATE = "duplicate"
    """Another claim's measurement decides it."""
    UNSCORED = "unscored"
    """It is true by construction, or no sentence of the paper states it."""


SCORED_ROLES = (Role.CENTRAL, Role.DETAIL)
"""Only these are counted, so that each finding is counted once."""


class RowKind(StrEnum):
    """What a row is to its claim. It is the column `kind`."""

    COUNTED = "counted"
    READING = "reading"
    PLATFORM = "platform"
    VARIANT = "variant"


class Context(TypedDict, total=False):
    """The keyword arguments that say more about a claim."""

    role: str
    """`central`, `detail`, `duplicate` or `unscored`. A claim is central unless it says otherwise."""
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
        self._record(
            claim, statement, check, platforms={}, variants=variants or {}, note=note, context=context
        )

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
        if not together.readings:
            findings = [f"on the {name}: {check.finding}" for name, check in tested.items()]
            together = together.saying(". ".join(map(capitalized, findings)))
        absences = [f"{name} not tested, as {checks[name].note}" for name in checks if name not in tested]
        note = "; ".join(absences) if tested else ""
        self._record(claim, statement, together, checks, variants or {}, note, context)

    def table(self) -> pd.DataFrame:
        """Return the rows, with the claims in their natural order: C2 comes before C10."""
        claims = sorted(self._rows, key=natural_order)
        return pd.DataFrame([row for claim in claims for row in self._rows[claim]], columns=COLUMNS)

    def _record(
        self,
        claim: str,
        statement: str,
        check: Check,
        platforms: Mapping[str, Check],
        variants: Mapping[str, Check],
        note: str,
        context: Context,
    ) -> None:
        for name in context:
            if name not in Context.__annotations__:
                raise TypeError(f"judge got {name!r}; it takes {', '.join(Context.__annotations__)}.")
        role = context.get("role", Role.CENTRAL)
        if role not in list(Role):
            raise ValueError(f"The role of {claim} must be one of {', '.join(Role)}; got {role!r}.")
        has_its_sizes = context.get("at_paper_sizes", False)
        shared = {
            "claim": claim,
            "statement": statement,
            "where": context.get("where"),
            "role": str(role),
            "scale": "paper" if has_its_sizes and self.scale == "reduced" else self.scale,
        }
        counted = self._row(AS_PUBLISHED, RowKind.COUNTED, check, note)
        counted |= {name: context.get(name) for name in ("evidence", "guess", "same_as")}
        counted["choices"] = list_in_words(check.choices)
        rows = [counted]
        rows += [self._row(reading.name, RowKind.READING, reading.check) for reading in check.readings]
        rows += [self._row(name, RowKind.PLATFORM, each) for name, each in platforms.items()]
        taken = {row["variant"] for row in rows}
        rows += [
            self._row(f"{name} (variant)" if name in taken else name, RowKind.VARIANT, each)
            for name, each in _variants_to_list(check, variants)
        ]
        self._rows[claim] = [shared | row for row in rows]

    def _row(self, variant: str, kind: RowKind, check: Check, note: str = "") -> dict[str, Any]:
        part = check.worst
        notes = [check.note, part.measured.about.caveat, note]
        if self.scale == "smoke":
            notes.append(_SMOKE_NOTE)
        return {
            "variant": variant,
            "kind": kind.value,
            "verdict": check.verdict.value,
            "depends_on": list_in_words(check.depends_on),
            "measured": part.measured.value,
            "ci_low": part.measured.low,
            "ci_high": part.measured.high,
            "expected": part.expected,
            "bound_low": part.low if math.isfinite(part.low) else math.nan,
            "bound_high": part.high if math.isfinite(part.high) else math.nan,
            "has_lead": int(check.shows_a_lead),
            "side": check.side.value if check.side else "",
            "note": "; ".join(filter(None, notes)),
            "outcome": check.outcome.value,
            "finding": check.finding,
        }


def natural_order(claim: str) -> tuple[int, str]:
    """A key for sorting, by which C2 comes before C10."""
    return len(claim), claim


def _variants_to_list(check: Check, variants: Mapping[str, Check]) -> Iterable[tuple[str, Check]]:
    """The paper's own numbers are judged on as much as it prints.

    If it prints nothing for a claim, they get a row only if the claim is not testable here either.
    """
    listed = dict(variants)
    if PAPERS_NUMBERS in listed:
        listed[PAPERS_NUMBERS] = listed[PAPERS_NUMBERS].as_far_as_known()
        prints_nothing = listed[PAPERS_NUMBERS].verdict == Verdict.NOT_TESTABLE
        if prints_nothing and check.verdict != Verdict.NOT_TESTABLE:
            del listed[PAPERS_NUMBERS]
    return listed.items()


def scale_of(outcome: Outcome, at_paper_sizes: bool) -> str:
    """Return the scale of a run. The samples say whether it is a smoke run, since they may be saved ones."""
    if "smoke" in {*outcome.samples["profile"], *outcome.unfinished["profile"]}:
        return "smoke"
    return "paper" if at_paper_sizes else "reduced"


def read_verdicts(path: Path) -> pd.DataFrame:
    """Read a `verdicts.csv` of any release. The columns that it lacks are empty, except for `kind`."""
    kinds = dict.fromkeys(_NUMBER_COLUMNS, Kind.AMOUNT)
    table = read_table(path, Layout(_COLUMNS_OF_EVERY_RELEASE, kinds=kinds))
    # An interval without an upper end has `inf` there, which the reader leaves as a word.
    table = table.reindex(columns=COLUMNS).astype(dict.fromkeys(_NUMBER_COLUMNS, float))
    is_counted = table["variant"] == AS_PUBLISHED
    plain_kinds = is_counted.map({True: RowKind.COUNTED.value, False: RowKind.VARIANT.value})
    return table.assign(kind=table["kind"].astype(object).where(table["kind"].notna(), plain_kinds))


def has_roles(verdicts: pd.DataFrame) -> bool:
    """False for the verdicts of a release before standings, which had other rules and other tests."""
    return verdicts.empty or bool(verdicts["role"].notna().any())


def with_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """Put empty text in the empty cells. `fillna` would have pandas convert the columns again, and warn."""
    return table.astype(object).where(table.notna(), "")


def with_estimates(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return the table with an `Estimate` in the column `measured`. A true or false claim keeps 1 or 0."""
    numbers = verdicts[["measured", "ci_low", "ci_high"]].to_numpy(float).tolist()
    measured = [value if pd.isna(low) else Estimate(value, low, high) for value, low, high in numbers]
    return verdicts.assign(measured=measured)


def tally(verdicts: Iterable[str]) -> dict[str, int]:
    """Count each verdict, in the order in which tables and charts show them."""
    found = list(verdicts)
    order = (Verdict.HOLDS, Verdict.DEPENDS, Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.NOT_TESTABLE)
    return {verdict.value: found.count(verdict) for verdict in order}
