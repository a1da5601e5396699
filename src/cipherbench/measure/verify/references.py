"""Choosing the reference implementation that a case's results are compared with."""

import random

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec
from cipherbench.measure.case import Case

PLAIN_PYTHON = "the plain Python RC6"
"""The reference for RC6, which no library has. It is not a back end: see `rc6_reference`."""
KNOWN_ANSWER = "known answer only"


def references(case: Case) -> tuple[str, ...]:
    """Return the name of the reference implementation for each stage of the case's cipher.

    That is another back end. Libraries come first, so one of our kernels never checks another. A cipher with
    a single implementation is its own reference. That shows only that it gives the known answer, and that
    every call, thread count and process agrees. `checked_by` and `how_checked` then say so.
    """
    return tuple(_reference(spec, key, case.backend) for spec, key in zip(case.specs, case.keys, strict=True))


def _reference(spec: Spec, key: bytes, backend: str) -> str:
    if spec.algorithm.family == "rc6":
        return PLAIN_PYTHON
    for name in registry.by_preference((spec,)):
        # For a cipher that the user added, the first implementation is the reference of all, itself included.
        may_check = spec.own or name != backend
        if may_check and not registry.refusal(name, (spec,), [key]):
            return name
    return backend


def checked_by(case: Case) -> str:
    """Return the column `checked_by` of the case's samples."""
    names = [KNOWN_ANSWER if name == case.backend else name for name in references(case)]
    return " and ".join(dict.fromkeys(names))


def how_checked(spec: Spec, backend: str) -> str:
    """Return a sentence that tells the user how one cipher on one back end is verified."""
    reference = _reference(spec, random.Random(0).randbytes(spec.algorithm.key_size), backend)
    if reference != backend:
        name = spec.name if spec.only_whole else spec.algorithm.name
        return f"{name} on {backend} is checked against {reference}."
    if spec.own:
        return (
            f"Nothing independent implements {spec.algorithm.name}, so it is checked only against its known "
            "answer, and for behaving as a cipher does."
        )
    return f"Only {backend} has {spec.name}, so a published answer and a round trip check it."
