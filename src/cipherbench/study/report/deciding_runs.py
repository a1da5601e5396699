"""Chooses which of a paper's runs gives the verdict on each claim in the overview."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cipherbench.study.judging import Verdict
from cipherbench.study.verdicts import SCALES

if TYPE_CHECKING:
    from cipherbench.study.report.finished import Run


def deciding_runs(runs: Sequence["Run"]) -> dict[str, "Run"]:
    """Return the run that decides each claim. `runs` are those of one paper, with the most complete first.

    The first run decides, unless another judged the claim at a larger scale, or at the same scale could test
    what the first could not. So a short run on a GPU adds its claims to those of a longer run without one.
    """
    deciding = {}
    for claim in runs[0].findings.counted.index:
        candidates = [run for run in runs if claim in run.findings.counted.index]
        deciding[claim] = max(candidates, key=functools.partial(_preference, claim))
    return deciding


def _preference(claim: str, run: "Run") -> tuple[bool, int, bool]:
    row = run.findings.counted.loc[claim]
    return run.is_current, list(SCALES).index(row["scale"]), row["verdict"] != Verdict.NOT_TESTABLE
