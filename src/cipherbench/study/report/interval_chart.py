"""A claim's figure: each run's interval, against the range in which the claim would hold.

A report has one for every claim, and the overview makes a page for every recorded run. Matplotlib would take
minutes over those, so this module works out the positions, and `templates/intervals.svg` draws them.
"""

import base64
import math
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.study.report.templating import TEMPLATES
from cipherbench.study.report.votes import THIS_RUN, Vote
from cipherbench.study.verdicts import RowKind
from cipherbench.study.wording import capitalized

_PLOT_LEFT, _PLOT_RIGHT = 76, 290
_MARGIN = 0.08
"""The share of the axis that is left empty at each end."""
_MOST_ROOM = 2
"""The axis makes room for an interval up to this factor from its value."""
_LETTERS_IN_A_LINE = 74


class Row(NamedTuple):
    run: str
    verdict: str
    value: float
    low: float
    high: float
    """These three are positions in the picture."""
    text: str


class Panel(NamedTuple):
    """The runs that measured the same thing under one reading."""

    heading: list[str]
    rows: list[Row]
    holds_from: float
    holds_to: float
    thresholds: dict[float, str]
    """The label of each threshold, by its position."""


def interval_chart(votes: Sequence[Vote]) -> str:
    """Return the chart of one claim's votes as a data URL, or nothing if none has a measurement."""
    panels = panels_of(votes)
    if not panels:
        return ""
    svg = TEMPLATES.get_template("intervals.svg").render(panels=panels, left=_PLOT_LEFT, right=_PLOT_RIGHT)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def panels_of(votes: Sequence[Vote]) -> list[Panel]:
    """Group the measurements. Panels that have the same thresholds have the same axis."""
    kinds = {vote.kind for vote in votes}
    finest = next(kind for kind in (RowKind.READING, RowKind.PLATFORM, RowKind.COUNTED) if kind in kinds)
    shown = [vote for vote in votes if vote.kind == finest and vote.measured]
    names = list(dict.fromkeys(vote.name for vote in shown))
    shown.sort(key=lambda vote: (names.index(vote.name), vote.run == THIS_RUN, vote.run))

    groups: dict[tuple[str, str], list[Vote]] = {}
    for vote in shown:
        groups.setdefault((vote.name, vote.row["expected"]), []).append(vote)

    panels = []
    for (name, expected), group in groups.items():
        bounds = group[0].bounds
        position = _axis([vote.measured for vote in shown if vote.measured and vote.bounds == bounds], bounds)
        heading = capitalized(": ".join(filter(None, (name, expected))))
        panels.append(
            Panel(
                heading=textwrap.wrap(heading, _LETTERS_IN_A_LINE),
                rows=[_row(vote, vote.measured, position) for vote in group if vote.measured],
                holds_from=position(bounds[0]),
                holds_to=position(bounds[1]),
                thresholds={position(bound): f"{bound:.3g}" for bound in bounds if math.isfinite(bound)},
            )
        )
    return panels


def _row(vote: Vote, measured: Estimate, position: Callable[[float], float]) -> Row:
    text = rounded(measured.value)
    if measured.low < measured.high:
        text += f" ({rounded(measured.low)} to {rounded(measured.high)})"
    value, low, high = map(position, (measured.value, measured.low, measured.high))
    return Row(vote.run, vote.verdict.value, value, low, high, text)


def _axis(estimates: Sequence[Estimate], bounds: tuple[float, float]) -> Callable[[float], float]:
    """Return a function from a value to its position. It stops at the edges, as a very wide interval must."""
    wanted = list(bounds)
    for each in estimates:
        wanted += [
            each.value,
            max(each.low, each.value / _MOST_ROOM),
            min(each.high, each.value * _MOST_ROOM),
        ]
    numbers = [number for number in wanted if math.isfinite(number)] or [1]
    is_logarithmic = min(numbers) > 0

    def scaled(number: float) -> float:
        if not is_logarithmic:
            return number
        return math.log(number) if number > 0 else -math.inf

    least, most = scaled(min(numbers)), scaled(max(numbers))

    def position(number: float) -> float:
        share = (scaled(number) - least) / ((most - least) or 1)
        share = min(1, max(0, _MARGIN + share * (1 - 2 * _MARGIN)))
        return round(_PLOT_LEFT + share * (_PLOT_RIGHT - _PLOT_LEFT), 1)

    return position
