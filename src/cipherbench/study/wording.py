"""Puts estimates, sizes and lists into plain words, for the finding of a claim."""

import math
import re
from collections.abc import Sequence

from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.sizes import GiB, MiB, format_size

_SAME_UP_TO = 1.005
"""Two values within this factor are called the same."""
_AS_FACTOR_FROM = 1.5
"""A gap is given in per cent below this factor, and as "so many times" from it."""
_NOTABLE_DISAGREEMENT = 0.025
"""A sentence mentions it if the ratio of two medians is this far from the median of the rounds' ratios."""
_FRACTIONS_OF_A_SECOND = ("ms", "µs", "ns")


def list_in_words(items: Sequence[str]) -> str:
    """Join items as in "a, b and c"."""
    return _joined(" and ", ", ".join(items[:-1]), *items[-1:])


def words_in_list(text: str) -> list[str]:
    """Undo `list_in_words`."""
    return [item for item in re.split(", | and ", text) if item]


def capitalized(text: str) -> str:
    """Capitalize the first word, unless it is a name such as `aes-128-ecb` or `numba-simd`."""
    return re.sub(r"^[a-z](?=[a-z']*([ ,:]|$))", lambda first: first[0].upper(), text)


def size_in_words(size: int) -> str:
    """Like `format_size`, except that a paper's 1,200 MB stay "1,200 MiB" and do not become "1.172 GiB"."""
    if size % MiB == 0 and size % GiB != 0:
        return f"{size // MiB:,} MiB"
    return format_size(size)


def amount(estimate: Estimate) -> str:
    """Return an estimate's value with its unit, such as "12.5 ms"."""
    if estimate.missing:
        return "not measured"
    value, unit = estimate.value, estimate.about.unit
    if unit == "s" and 0 < value < 1:
        thousands = min(len(_FRACTIONS_OF_A_SECOND), math.ceil(-math.log10(value) / 3))
        value *= 1000**thousands
        unit = _FRACTIONS_OF_A_SECOND[thousands - 1]
    if unit in ("", "%"):
        return f"{rounded(value)}{unit}"
    return f"{rounded(value)} {unit}"


def name_of(estimate: Estimate) -> str:
    """Say what an estimate is of, such as "time of DES ÷ AES"."""
    about = estimate.about
    if _is_comparison(estimate):
        first, second, _ = _told_apart(*about.terms)
        return _joined(" of ", about.terms[0].about.quantity, f"{first} ÷ {second}")
    name = _joined(" of ", about.quantity, *about.name[:1])
    if not name and about.relative:
        return "ratio"
    return name


def sentence(estimate: Estimate, name: str = "", label: str = "") -> str:
    """Return an estimate as a sentence. `name` and `label` are used if it does not say what it is of."""
    about = estimate.about
    if _is_comparison(estimate):
        text = _comparison(estimate)
    elif about.name and about.quantity:
        subject, *circumstances = about.name
        text = _with_circumstances(f"the {about.quantity} of {subject} was {amount(estimate)}", circumstances)
    else:
        text = f"{name or 'the value'} was {amount(estimate)}"
        if label:
            text += f" ({label})"
    return _joined(", ", text, about.caveat)


def _joined(separator: str, *pieces: str) -> str:
    return separator.join(piece for piece in pieces if piece)


def _is_comparison(estimate: Estimate) -> bool:
    """Whether it is the ratio of two estimates that have different names."""
    names = [term.about.name for term in estimate.about.terms]
    return len(names) == 2 and all(names) and names[0] != names[1]


def _comparison(ratio: Estimate) -> str:
    """The gap is computed from the two values that are quoted, so the sentence can be checked by itself."""
    small, large = sorted(ratio.about.terms, key=lambda term: term.value)
    factor = (large / small.value).value if small.value else math.inf
    are_the_same = large.value <= small.value * _SAME_UP_TO
    quantity = large.about.quantity or "value"
    leader, other = (small, large) if quantity == "time" else (large, small)
    leaders_name, others_name, circumstances = _told_apart(leader, other)

    if quantity in ("time", "speed"):
        relation = "as fast as" if are_the_same else _faster_by(factor)
        text = f"{leaders_name} was {relation} {others_name}"
    else:
        relation = "the same as" if are_the_same else _larger_by(factor)
        # The other's name may be no more than a circumstance, as in "above that at 1 MiB".
        whose = f"of {others_name}" if others_name.startswith(other.about.name[0]) else others_name
        text = f"the {quantity} of {leaders_name} was {relation} that {whose}"
    if leader.about.unit:
        text += f" ({amount(leader)} against {amount(other)})"
    text = _with_circumstances(text, circumstances)

    # A test judges the ratio round by round, which can differ from the ratio of the two quoted medians.
    judged = (ratio if large is ratio.about.terms[0] else 1 / ratio).value
    if factor < _AS_FACTOR_FROM and abs(judged - factor) > _NOTABLE_DISAGREEMENT:
        by_round = _who_was_ahead(judged, leaders_name, others_name) if are_the_same else _gap_was(judged)
        text += f", but round by round {by_round}"
    return text


def _faster_by(factor: float) -> str:
    if factor >= _AS_FACTOR_FROM:
        return f"{rounded(factor, 2)} times as fast as"
    return f"{factor - 1:.0%} faster than"


def _larger_by(factor: float) -> str:
    if factor == math.inf:
        return "above"
    if factor >= _AS_FACTOR_FROM:
        return f"{rounded(factor, 2)} times"
    return f"{factor - 1:.0%} above"


def _who_was_ahead(factor: float, leader: str, other: str) -> str:
    if factor > 1:
        return f"{leader} was {factor - 1:.0%} ahead"
    return f"{other} was {1 / factor - 1:.0%} ahead"


def _gap_was(factor: float) -> str:
    if factor < 1 / _SAME_UP_TO:
        return f"the gap was {1 / factor - 1:.0%} the other way"
    if factor > _SAME_UP_TO:
        return f"the gap was {factor - 1:.0%}"
    return "there was no gap"


def _told_apart(first: Estimate, second: Estimate) -> tuple[str, str, list[str]]:
    """Return a name for each, made of the phrases in which they differ, and the phrases that they share.

    For "AES encrypting at 1 MiB" and "AES decrypting at 1 MiB", these are "AES encrypting", "decrypting" and
    ["at 1 MiB"].
    """
    firsts, seconds = first.about.name, second.about.name
    shared = [phrase for phrase in firsts[1:] if phrase in seconds]
    first_name = [firsts[0], *(phrase for phrase in firsts[1:] if phrase not in shared)]
    second_name = [phrase for phrase in seconds if phrase not in firsts] or seconds[:1]
    return " ".join(first_name), " ".join(second_name), shared


def _with_circumstances(text: str, phrases: Sequence[str]) -> str:
    """The phrases are smoothed, so that "encrypting" and "at 1 MiB" read as "encrypting 1 MiB"."""
    circumstances = " ".join(phrases).replace("crypting at ", "crypting ").replace("at the ", "on the ")
    return _joined(", ", text, circumstances)
