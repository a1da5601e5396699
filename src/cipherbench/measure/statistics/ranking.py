"""`rank`: which cipher is fastest on these inputs, and which of the fast ones is recommended."""

from typing import Any

import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.case_times import is_noisy
from cipherbench.measure.statistics.column_names import USUAL_VALUES
from cipherbench.measure.statistics.safety import may_be_recommended, safety, with_warning
from cipherbench.measure.statistics.totals import Total, comparable_totals
from cipherbench.sizes import MiB, format_size

USUAL_CIPHER = "aes-256-gcm"
USUAL_LIBRARY = "openssl"
NOTHING_RECOMMENDED = (
    "Nothing is recommended: no authenticated cipher from a maintained library was measured."
)
WHAT_TO_ADD = f"Add {USUAL_CIPHER} on {USUAL_LIBRARY}."
_CLEAR_LEAD = 1.05
"""An entrant clearly beats another if the whole interval of their ratio lies above this."""


def rank(samples: pd.DataFrame) -> pd.DataFrame:
    """A row for each cipher, back end and thread count, fastest first, by the time for every input once.

    Each machine, operation, timer and workload (`messages`, `aad_bytes`, `keys`) has a ranking of its own. An
    input that stands for other files of a folder counts by its `weight`.

    - `mib_per_s` is the speed, with its 95% interval in `ci_low` and `ci_high`.
    - `safety` is `unsafe` for a broken cipher or mode or a short key, `unvetted` for our kernels and a user's
      own code, and otherwise `safe`.
    - `recommended` marks the fastest cipher that is safe, authenticated and not a cascade, and every other
      such cipher that is not measurably slower.

    A notice says what to add if nothing is recommended, and tells if the winner depends on the size.
    """
    table = rank_silently(samples)
    if not table["recommended"].any():
        say(f"{NOTHING_RECOMMENDED} {WHAT_TO_ADD}")
    for sentence in winners_by_size(samples):
        say(sentence)
    return table


def rank_silently(samples: pd.DataFrame) -> pd.DataFrame:
    """The table of `rank`, without its notices."""
    return pd.concat([_ranking(totals) for totals in comparable_totals(samples)], ignore_index=True)


def _ranking(totals: list[Total]) -> pd.DataFrame:
    fastest_first = sorted(totals, key=lambda total: total.time.value)
    candidates = _candidates(fastest_first)
    rows = [
        _row(total, place, recommended=_is_recommended(total, candidates))
        for place, total in enumerate(fastest_first, start=1)
    ]
    return pd.DataFrame(rows)


def _candidates(totals: list[Total]) -> list[Total]:
    """The entrants that may be recommended, in the same order."""
    return [total for total in totals if may_be_recommended(total.cipher, total.backend)]


def _is_recommended(total: Total, candidates: list[Total]) -> bool:
    """Whether the entrant is the first of the candidates, or a candidate that ties with it."""
    if total not in candidates:
        return False
    best = candidates[0]
    if total is best:
        return True
    # They tie if the interval of their ratio includes 1. But an interval from single samples starts at 0
    # and includes everything, which is no evidence of a tie.
    return 0 < (total.time / best.time).low <= 1


def _row(total: Total, place: int, *, recommended: bool) -> dict[str, Any]:
    speed = total.byte_count / MiB / total.time
    return {
        "rank": place,
        "cipher": total.cipher,
        "backend": total.backend,
        "threads": total.labels["threads"],
        "mib_per_s": speed.value,
        "ci_low": speed.low,
        "ci_high": speed.high,
        "safety": safety(total.cipher, total.backend),
        "authenticated": cipher_names.authenticates(total.cipher),
        "recommended": recommended,
        "noisy": is_noisy(total.time),
        "operation": total.labels["operation"],
        "timer": total.labels["timer"],
        "data": total.data,
        "bytes": total.byte_count,
        "machine": total.labels["machine"],
        "unit": total.unit,
        "rekeys": total.rekeys,
        "messages": total.labels["messages"],
        "aad_bytes": total.labels["aad_bytes"],
        "keys": total.labels["keys"],
        "messages_per_s": total.message_count / total.time.value,
    }


def winners_by_size(samples: pd.DataFrame) -> list[str]:
    """A sentence for each ranking whose smallest and largest inputs clearly have different winners.

    We first look among the entrants that may be recommended, and only then among all.
    """
    rankings = comparable_totals(samples)
    varying = [
        name for name in ("timer", *USUAL_VALUES) if len({each[0].labels[name] for each in rankings}) > 1
    ]
    sentences = []
    for totals in rankings:
        sentence = _different_winners(_candidates(totals), varying) or _different_winners(totals, varying)
        if sentence and sentence not in sentences:
            sentences.append(sentence)
    return sentences


def _different_winners(totals: list[Total], varying: list[str]) -> str | None:
    """The sentence names the `varying` columns, in which this ranking may differ from the others."""
    if not totals:
        return None
    sizes = totals[0].time_by_size
    small, large = min(sizes), max(sizes)
    best_on_small = min(totals, key=lambda total: total.time_by_size[small].value)
    best_on_large = min(totals, key=lambda total: total.time_by_size[large].value)
    lead_on_small = best_on_large.time_by_size[small] / best_on_small.time_by_size[small]
    lead_on_large = best_on_small.time_by_size[large] / best_on_large.time_by_size[large]
    if not (lead_on_small.low > _CLEAR_LEAD and lead_on_large.low > _CLEAR_LEAD):
        return None
    setting = best_on_small.labels["operation"]
    if varying:
        setting += " (" + ", ".join(f"{name}={best_on_small.labels[name]}" for name in varying) + ")"
    return (
        f"Small and large inputs have different winners, to {setting}: "
        f"{_name_at(best_on_small, small)}, and {_name_at(best_on_large, large)}."
    )


def _name_at(total: Total, size: int) -> str:
    place = f"on {total.mix_by_size[size]}" if size in total.mix_by_size else f"at {format_size(size)}"
    return f"{_name(total)} {place}"


def _name(total: Total) -> str:
    name = f"{total.cipher} on {total.backend}"
    if total.labels["threads"] > 1:
        name += f" with {total.labels['threads']} threads"
    return with_warning(name, total.cipher, total.backend)
