"""An estimate as one plain sentence, with names and units."""

import math
from collections.abc import Sequence

from cipherbench.measure.statistics.estimate import Estimate, rounded

_SAME = 1.005
_AS_FACTOR_FROM = 1.5
_WORTH_TELLING = 0.025
"""Between the gap of two medians and the median gap, which is what a test judges."""


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def amount(estimate: Estimate) -> str:
    """Its value and unit, such as `12.5 ms`."""
    value, unit = estimate.value, estimate.about.unit
    if estimate.missing:
        return "not measured"
    if unit == "s" and 0 < value < 1:
        thousands = min(3, math.ceil(-math.log10(value) / 3))
        value, unit = value * 1000**thousands, "mµn"[thousands - 1] + "s"
    return f"{rounded(value)}{' ' * (unit not in ('', '%'))}{unit}"


def name_of(estimate: Estimate) -> str:
    """What the estimate is, such as `time of DES ÷ AES`."""
    about = estimate.about
    if not _is_comparison(estimate):
        return " of ".join(filter(None, (about.quantity, *about.name[:1]))) or "ratio" * about.relative
    first, second, _ = _told_apart(*about.terms)
    return " of ".join(filter(None, (about.terms[0].about.quantity, f"{first} ÷ {second}")))


def sentence(estimate: Estimate, name: str = "", label: str = "") -> str:
    """`name` and `label` stand in for what the estimate does not say of itself."""
    about = estimate.about
    if _is_comparison(estimate):
        text = _comparison(estimate)
    elif about.name and about.quantity:
        text = _placed(f"the {about.quantity} of {about.name[0]} was {amount(estimate)}", about.name[1:])
    else:
        text = f"{name or 'the value'} was {amount(estimate)}" + f" ({label})" * bool(label)
    return text + f", {about.caveat}" * bool(about.caveat)


def among(verdict: str, agreeing: int, parts: int) -> str:
    """How the part that a sentence tells of stands among those of its claim."""
    if parts == 1:
        return ""
    if verdict == "holds":
        return f"; that is the closest of {parts} comparisons"
    count = f"{'both' if parts == 2 else f'all {parts}'}" if agreeing == parts else f"{agreeing} of {parts}"
    verbs = ("fails", "fail") if verdict == "fails" else ("is undecided", "are undecided")
    return f"; {count} comparisons {verbs[agreeing > 1]}"


def _is_comparison(estimate: Estimate) -> bool:
    names = [term.about.name for term in estimate.about.terms]
    return len(names) == 2 and all(names) and names[0] != names[1]


def _comparison(ratio: Estimate) -> str:
    """From the two values that it quotes, so that a reader can check the sentence by itself."""
    small, large = sorted(ratio.about.terms, key=lambda term: term.value)
    factor, quantity = (
        (large / small.value).value if small.value else math.inf,
        large.about.quantity or "value",
    )
    leader, other = (small, large) if quantity == "time" else (large, small)
    first, second, shared = _told_apart(leader, other)
    same, is_factor = large.value <= small.value * _SAME, factor >= _AS_FACTOR_FROM
    gap = f"{rounded(factor, 2)} times" if is_factor else f"{factor - 1:.0%}"
    if quantity in ("time", "speed"):
        how = "as fast as" if same else f"{gap} as fast as" if is_factor else f"{gap} faster than"
        text = f"{first} was {how} {second}"
    else:
        how = "the same as" if same else "above" if factor == math.inf else gap + " above" * (not is_factor)
        whose = f"of {second}" if second.startswith(other.about.name[0]) else second
        text = f"the {quantity} of {first} was {how} that {whose}"
    text = _placed(text + f" ({amount(leader)} against {amount(other)})" * bool(leader.about.unit), shared)
    judged = (ratio if large is ratio.about.terms[0] else 1 / ratio).value
    if is_factor or not abs(judged - factor) > _WORTH_TELLING:
        return text
    if same:
        ahead, judged = first if judged > 1 else second, max(judged, 1 / judged)
        return f"{text}, but round by round {ahead} was {judged - 1:.0%} ahead"
    if judged < 1 / _SAME:
        return f"{text}, but round by round the gap was {1 / judged - 1:.0%} the other way"
    left = f"the gap was {judged - 1:.0%}" if judged > _SAME else "there was no gap"
    return f"{text}, but round by round {left}"


def _told_apart(first: Estimate, second: Estimate) -> tuple[str, str, list[str]]:
    """A name for each, of the phrases in which they differ, and the phrases that they share."""
    ours, theirs = first.about.name, second.about.name
    shared = [phrase for phrase in ours[1:] if phrase in theirs]
    one = [ours[0], *(phrase for phrase in ours[1:] if phrase not in shared)]
    other = [phrase for phrase in theirs if phrase not in ours] or theirs[:1]
    return " ".join(one), " ".join(other), shared


def _placed(text: str, phrases: Sequence[str]) -> str:
    place = " ".join(phrases).replace("crypting at ", "crypting ").replace("at the ", "on the ")
    return f"{text}, {place}" if place else text
