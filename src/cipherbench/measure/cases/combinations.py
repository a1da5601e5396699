"""Combining cases and inputs into contestants."""

import itertools
from collections.abc import Iterable, Sequence

from cipherbench.measure.case import Case
from cipherbench.measure.cases.case_on_input import CaseOnInput
from cipherbench.measure.cases.file_case import OnFile
from cipherbench.measure.cases.memory_case import InMemory
from cipherbench.measure.cases.selection import why_not_size
from cipherbench.measure.inputs import Input
from cipherbench.measure.progress import say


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
        message_size, remainder = divmod(source.size, case.messages)
        if remainder:
            left_out.append(f"{source.size:,} bytes as {case.messages:,} equal messages")
        elif reason := why_not_size(case.single, message_size):
            left_out.append(reason)
        else:
            kind = OnFile if case.timer.on_files else InMemory
            entered.append(kind(case, source, reads_memory=case in memory))
    if left_out:
        say(f"Left out: {'; '.join(dict.fromkeys(left_out))}.")
    return entered
