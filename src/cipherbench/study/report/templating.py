"""The Jinja templates that notebooks and pages share, and the words and colours that they show.

Text that is passed to a template is escaped.
"""

from pathlib import PurePosixPath
from typing import Any

import jinja2

from cipherbench.measure.statistics.estimate import rounded
from cipherbench.study.judging import Detail, Verdict
from cipherbench.study.verdicts import AS_PUBLISHED, ON_THIS_MACHINE, PAPERS_NUMBERS, Role
from cipherbench.study.wording import capitalized, list_in_words

PAPERS_METHOD = "the paper's method, run here"
"""What a page calls the variant `as published`, which people would take for the paper's own number."""
VERDICT_MARKS = {
    Verdict.HOLDS.value: ("✓", "#b5e3cd"),
    Verdict.DEPENDS.value: ("±", "#c3d6f2"),
    Verdict.FAILS.value: ("✗", "#f8c3a6"),
    Verdict.INCONCLUSIVE.value: ("?", "#f7e9a8"),
    Verdict.NOT_TESTABLE.value: ("–", "#e0e0e0"),
}
"""Each verdict has a sign as well as a colour, for people who cannot tell the colours apart."""
_DETAILS_IN_WORDS = {
    "one reading": "under one reading",  # Only stored runs of earlier releases have this outcome.
    Detail.REVERSED: "the opposite is true",
    Detail.TIE: "a tie",
    Detail.DIFFERS: "the size differs",
    Detail.BORDERLINE: "on the threshold",
    Detail.NOISY: "too noisy",
    Detail.NO_GPU: "needs a GPU",
    Detail.PAPERS_MACHINE: "needs the paper's machine",
    Detail.MISSING: "the run lacks it",
}
_PROMINENT_VARIANTS = {PAPERS_NUMBERS: "The paper's own numbers", ON_THIS_MACHINE: "On this machine"}
"""These are shown under their claim with these headings. The other variants are folded away."""
_ROLE_HEADINGS = {
    Role.CENTRAL.value: "Central claims",
    Role.DETAIL.value: "Details",
    Role.DUPLICATE.value: "Not counted: another claim's measurement decides these",
    Role.UNSCORED.value: "Not counted: true by construction, or no sentence of the paper",
}


def as_sentence(text: str) -> str:
    """Give the text a capital and a full stop. Empty text stays empty."""
    return capitalized(text).removesuffix(".") + "." if text else ""


def with_variants_spelt_out(text: str) -> str:
    return text.replace(AS_PUBLISHED, PAPERS_METHOD)


def _place_in_paper(where: str) -> str:
    """A bare number, such as "4.2", is that of a section."""
    return f"section {where}" if where[0].isdigit() else where


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cipherbench.study"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters.update(
    rounded=rounded,
    list_in_words=list_in_words,
    capitalized=capitalized,
    as_sentence=as_sentence,
    with_variants_spelt_out=with_variants_spelt_out,
    place_in_paper=_place_in_paper,
)
TEMPLATES.globals.update(
    marks=VERDICT_MARKS,
    details_in_words=_DETAILS_IN_WORDS,
    prominent_variants=_PROMINENT_VARIANTS,
    role_headings=_ROLE_HEADINGS,
)


def render_macro(macro: str, *arguments: Any) -> str:
    """Return the HTML of one of the macros in `templates/parts.html`."""
    return str(getattr(TEMPLATES.get_template("parts.html").module, macro)(*arguments))


def anchor_of(file: str) -> str:
    """Return the anchor at which a page shows a study's file: `figures/speed.png` is at `figure-speed`."""
    path = PurePosixPath(file)
    return f"{path.parent.name.removesuffix('s')}-{path.stem}"
