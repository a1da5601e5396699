"""The table of verdicts."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from cipherbench.results.estimate import Estimate
from cipherbench.study.claims import Check, Verdict, all_of
from cipherbench.study.results import Results

AS_PUBLISHED = "as published"
PAPERS_NUMBERS = "the paper's numbers"
ON_THIS_MACHINE = "on this machine"
COLUMNS = [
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
_SMOKE_NOTE = "a smoke run, so this verdict means nothing"


class Verdicts:
    """A row for each claim and variant. Judging a claim again replaces its rows."""

    def __init__(self, scale: str) -> None:
        self.scale = scale
        self._rows: dict[str, list[list[Any]]] = {}

    def judge(
        self,
        claim: str,
        statement: str,
        check: Check,
        variants: Mapping[str, Check] | None = None,
        note: str = "",
    ) -> None:
        """`check` tests the claim as the paper words it. `variants` are other readings of it."""
        self._rows[claim] = [
            self._row(claim, AS_PUBLISHED, statement, check, note),
            *(self._row(claim, name, statement, other, "") for name, other in (variants or {}).items()),
        ]

    def judge_on(
        self,
        platforms: Mapping[str, Results],
        claim: str,
        statement: str,
        test: Callable[[Results], Check],
        variants: Mapping[str, Check] | None = None,
    ) -> None:
        """A claim about several platforms is judged on those that are present. Each is also a variant."""
        checks = {name: test(results) for name, results in platforms.items()}
        present = {name: check for name, check in checks.items() if check.verdict != Verdict.NOT_TESTABLE}
        absent = [
            f"{name} not tested, as {check.note}" for name, check in checks.items() if name not in present
        ]
        note = "; ".join(absent) if present else ""
        self.judge(
            claim,
            statement,
            all_of({f"on the {name}": check for name, check in (present or checks).items()}),
            {**checks, **(variants or {})},
            note,
        )

    def table(self) -> pd.DataFrame:
        claims = sorted(self._rows, key=lambda claim: (len(claim), claim))
        return pd.DataFrame([row for claim in claims for row in self._rows[claim]], columns=COLUMNS)

    def _row(self, claim: str, variant: str, statement: str, check: Check, note: str) -> list[Any]:
        measured = check.worst.measured
        notes = "; ".join(filter(None, (check.note, note, _SMOKE_NOTE if self.scale == "smoke" else "")))
        outcome = [check.verdict.value, self.scale, measured.value, measured.low, measured.high]
        return [claim, variant, statement, *outcome, check.worst.expected, notes]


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
