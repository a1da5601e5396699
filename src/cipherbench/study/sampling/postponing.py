"""Measuring the counted cases of every experiment first, and the variants later if there is time.

A counted case is one that a study's verdicts need. A variant only adds to the picture. This order suits a
borrowed machine, which may be taken away before the study has ended.
"""

from collections.abc import Callable
from dataclasses import replace

from cipherbench.measure.engine.contestant import Cause, Contestant
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.outcome import Outcome, causes
from cipherbench.measure.engine.plan import Plan

POSTPONED = "only a variant needs it, and this run left it out"
"""The reason that is shown for `Cause.POSTPONED`."""


def split(plan: Plan, is_variant: Callable[[Contestant], bool]) -> tuple[Plan, Plan]:
    """Return a plan of the counted contestants, and a plan of the variants."""
    counted = {each: count for each, count in plan.repeats.items() if not is_variant(each)}
    variants = {each: count for each, count in plan.repeats.items() if is_variant(each)}
    return replace(plan, repeats=counted), replace(plan, repeats=variants)


def postponed(plan: Plan, run: str, machine_key: str) -> Outcome:
    """Return an outcome with no samples, in which every case of the plan is unfinished."""
    return Outcome.of(plan, Journal(run_id=run), machine_key, Cause.POSTPONED, POSTPONED)


def completed(counted: Outcome, variants: Outcome) -> Outcome:
    """Join the two halves of one experiment into one run.

    The variants did not take turns with the counted cases, so their processes and rounds get numbers of their
    own. Otherwise a ratio would pair samples that were taken minutes apart.
    """
    [run] = set(counted.unfinished["run"])
    samples = variants.samples.assign(run=run)
    if len(counted.samples) and len(samples):
        for column in ("process", "repeat"):
            samples[column] += counted.samples[column].max() + 1
    still_unfinished = counted.unfinished[causes(counted.unfinished) != Cause.POSTPONED]
    return Outcome.joined(
        [Outcome(counted.samples, still_unfinished), Outcome(samples, variants.unfinished.assign(run=run))]
    )
