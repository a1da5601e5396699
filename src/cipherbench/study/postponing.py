"""Measuring the counted cases of every experiment first, and the variants later, if there is time.

That is the order for a borrowed machine, which may be taken away before a study has ended.
"""

from collections.abc import Callable
from dataclasses import replace

from cipherbench.measure.contestant import Contestant
from cipherbench.measure.engine import Plan
from cipherbench.measure.journal import Journal
from cipherbench.measure.local_run import Outcome

POSTPONED = "only a variant needs it, and this run left it out"


def split(plan: Plan, is_variant: Callable[[Contestant], bool]) -> tuple[Plan, Plan]:
    """A plan of the counted contestants, and one of the rest."""
    counted = {each: count for each, count in plan.repeats.items() if not is_variant(each)}
    variants = {each: count for each, count in plan.repeats.items() if is_variant(each)}
    return replace(plan, repeats=counted), replace(plan, repeats=variants)


def postponed(plan: Plan, run: str, machine_key: str) -> Outcome:
    """No samples, and every case of the plan as unfinished."""
    nothing_yet = Journal()
    nothing_yet["run"] = run
    return Outcome.of(plan, nothing_yet, machine_key, POSTPONED)


def completed(counted: Outcome, variants: Outcome) -> Outcome:
    """One experiment's two halves as one run.

    The variants did not take turns with the counted cases, so their processes and rounds get numbers of their
    own. Otherwise a ratio would pair samples that were taken minutes apart.
    """
    [run] = set(counted.unfinished["run"])
    samples = variants.samples.assign(run=run)
    if len(counted.samples) and len(samples):
        for column in ("process", "repeat"):
            samples[column] += counted.samples[column].max() + 1
    dropped_out = counted.unfinished[counted.unfinished["reason"] != POSTPONED]
    return Outcome.joined(
        [Outcome(counted.samples, dropped_out), Outcome(samples, variants.unfinished.assign(run=run))]
    )
