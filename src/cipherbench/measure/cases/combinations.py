"""Combining cases and inputs into contestants."""

import itertools
from collections.abc import Iterable, Sequence

from cipherbench.measure.case import Case
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.cases.file_case import OnFile
from cipherbench.measure.cases.memory_case import InMemory
from cipherbench.measure.cases.selection import why_not_size
from cipherbench.measure.cases.series_case import InSeries
from cipherbench.measure.inputs import Input
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.column_names import SETUP_TIMERS


def contestants(
    cases: Sequence[Case], inputs: Iterable[Input], memory: Sequence[Case] = ()
) -> list[CaseOnInput]:
    """Return every case on every input that it can take, and tell the user what is left out.

    The cases in `memory` also have their peak memory read. An input is all that one call is given, so a case
    of many messages cuts it into that many equal ones.
    """
    entered: list[CaseOnInput] = []
    left_out = []
    for source, case in itertools.product(dict.fromkeys(inputs), dict.fromkeys(cases)):
        if reason := _obstacle(case, source):
            if not case.timer.optional:
                left_out.append(reason)
        elif _is_a_series(case, source):
            entered.append(InSeries(case, source, reads_memory=case in memory))
        else:
            kind = OnFile if case.timer.on_files else InMemory
            entered.append(kind(case, source, reads_memory=case in memory))
    if left_out:
        say(f"Left out: {'; '.join(dict.fromkeys(left_out))}.")
    return entered


def _is_a_series(case: Case, source: Input) -> bool:
    """A key schedule reads no input. Beside a mix, the longest message serves to verify it."""
    return case.key_count > 1 or (source.mix is not None and case.timer.name not in SETUP_TIMERS)


def _obstacle(case: Case, source: Input) -> str | None:
    """Return what is left out, and why, if the case cannot take this input."""
    if not source.mix:
        message_size, remainder = divmod(source.size, case.messages)
        if remainder:
            return f"{source.size:,} bytes as {case.messages:,} equal messages"
        return why_not_size(case.single, message_size)

    is_batch_on_new_key = case.messages > 1 and case.timer.name == "call"
    if is_batch_on_new_key or (_is_a_series(case, source) and not case.timer.bind_series):
        what = "batch of mixed lengths" if is_batch_on_new_key else "mix of lengths"
        return f"{source.mix.label} under the {case.timer.name!r} timer, which takes no {what}"
    lengths = source.mix.lengths
    needs_whole_blocks = case.padding is None and any(spec.mode.whole_blocks for spec in case.specs)
    for length in dict.fromkeys(lengths if needs_whole_blocks else (lengths[0], lengths[-1])):
        if reason := why_not_size(case.single, length):
            return f"{source.mix.label}, which has {reason}"
    return None
