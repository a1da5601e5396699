"""What a reader must know before their own functions are timed."""

from collections.abc import Sequence

from cipherbench import adapters
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.verification import how_checked

_LONG_SECONDS = 120
_UNTIMED_CALLS = 15
"""Roughly, for each case: its verification, and the checks on inputs that it has not seen."""


def about_own(cases: Sequence[Case], sources: Sequence[Input], repeats: int) -> list[str]:
    """How each is checked, and a warning if they are so slow that the run would seem to hang."""
    stages = [
        (spec, case.backend) for case in cases if case.backend not in adapters.NAMES for spec in case.specs
    ]
    notices = list(dict.fromkeys(how_checked(spec, backend) for spec, backend in dict.fromkeys(stages)))
    speeds = {(spec, each.backend): each.bytes_per_second for each in adapters.OWN for spec in each.specs}
    bytes_each = (repeats + _UNTIMED_CALLS) * sum(source.size for source in sources)
    seconds = sum(bytes_each / speeds[spec.plain, backend] for spec, backend in stages)
    if seconds > _LONG_SECONDS:
        notices.append(
            f"Your own functions may take about {seconds / 60:,.0f} minutes on these inputs. Smaller sizes, "
            "fewer modes or numba.njit would shorten that."
        )
    return notices
