"""Notices before a benchmark starts: how the user's code is checked, and how long it may take."""

import math
from collections.abc import Sequence

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.own import installed
from cipherbench.measure.verify.references import how_checked, references

_LONG_RUN_SECONDS = 120
_UNTIMED_CALLS = 15
"""About how many calls it takes to verify and check one case on one input."""


def before_a_run(cases: Sequence[Case], sources: Sequence[Input], repeats: int) -> list[str]:
    """Return the notices for a run.

    They say how each cipher is checked if it is the user's own or has no reference implementation, unless
    that was said when it was added. They warn if the user's code is so slow that the run would seem to hang.
    """
    own_stages = []
    unreferenced_stages = []
    for case in cases:
        for spec, reference in zip(case.specs, references(case), strict=True):
            if case.backend in registry.added_names():
                own_stages.append((spec, case.backend))
            elif reference == case.backend:
                unreferenced_stages.append((spec, case.backend))
    stages = dict.fromkeys(own_stages + unreferenced_stages)
    said_when_added = {how_checked(each.specs[0], each.backend) for each in installed.IMPLEMENTATIONS}
    checks = dict.fromkeys(how_checked(spec, backend) for spec, backend in stages)
    notices = [check for check in checks if check not in said_when_added]

    bytes_per_stage = (repeats + _UNTIMED_CALLS) * sum(source.size for source in sources)
    seconds = sum(bytes_per_stage / _bytes_per_second(spec, backend) for spec, backend in own_stages)
    if seconds > _LONG_RUN_SECONDS:
        notices.append(
            f"Your own functions may take about {seconds / 60:,.0f} minutes on these inputs. Smaller sizes, "
            "fewer modes or numba.njit would shorten that."
        )
    return notices


def _bytes_per_second(spec: Spec, backend: str) -> float:
    for each in installed.IMPLEMENTATIONS:
        if each.backend == backend and spec.plain in each.specs:
            return each.bytes_per_second
    return math.inf  # The back end was put straight into the registry, so nothing has timed it.
