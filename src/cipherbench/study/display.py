"""Tables, figures and claims as a notebook and a page show them. Text in a template is escaped."""

import functools
import html
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, display

from cipherbench.measure.atomic_write import write_whole
from cipherbench.measure.csv_tables import csv_bytes
from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.study.verdicts import AS_PUBLISHED, ON_THIS_MACHINE, PAPERS_NUMBERS, tally, with_estimates
from cipherbench.study.wording import listed

PAPERS_METHOD = "the paper's method, run here"
"""What a page calls `as published`, which people take for the paper's own number."""
VERDICT_MARKS = {
    "holds": ("✓", "#b5e3cd"),
    "fails": ("✗", "#f8c3a6"),
    "inconclusive": ("?", "#f7e9a8"),
    "not testable": ("–", "#e0e0e0"),
}
"""A sign as well as a colour, for readers who cannot tell the colours apart."""
SCALES = {
    "smoke": "as a smoke test",
    "reduced": "short of the paper's sizes",
    "paper": "at the paper's sizes",
}
REASON_COLUMNS = ["claim", "verdict", "likely reason", "in this run"]
_OUTCOMES = {
    "one reading": "under one reading",
    "reversed": "the opposite is true",
    "tie": "a tie",
    "differs": "the size differs",
    "borderline": "on the threshold",
    "noisy": "too noisy",
    "no gpu": "needs a GPU",
    "paper's machine": "needs the paper's machine",
    "missing": "not in this run",
}
_MOST_QUOTED = 3


def _capital(text: str) -> str:
    """A name such as `aes-128-ecb` or `numba-simd` keeps its spelling."""
    return re.sub(r"^[a-z](?=[a-z']*( |$))", lambda first: first[0].upper(), text)


def _sentence(text: str) -> str:
    return text and _capital(text).removesuffix(".") + "."


def _worded(text: str) -> str:
    return text.replace(AS_PUBLISHED, PAPERS_METHOD)


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cipherbench.study"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters |= {"rounded": rounded, "listed": listed, "capital": _capital, "sentence": _sentence}
TEMPLATES.filters |= {"worded": _worded, "place": lambda where: "section " * where[0].isdigit() + where}
TEMPLATES.globals |= {"marks": VERDICT_MARKS, "outcomes": _OUTCOMES}
TEMPLATES.globals["prominent"] = {
    PAPERS_NUMBERS: "The paper's own numbers",
    ON_THIS_MACHINE: "On this machine",
}


def part(macro: str, *arguments: Any) -> str:
    """The HTML of one of the macros in `templates/parts.html`."""
    return str(getattr(TEMPLATES.get_template("parts.html").module, macro)(*arguments))


def anchor_of(file: str) -> str:
    """Where a page shows one of a study's files: `figures/speed.png` is at `figure-speed`."""
    path = PurePosixPath(file)
    return f"{path.parent.name.removesuffix('s')}-{path.stem}"


@dataclass(frozen=True)
class Claims:
    """A table of verdicts, with the likely reasons and the caveats of its run."""

    verdicts: pd.DataFrame
    reasons: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=REASON_COLUMNS))
    caveats: Sequence[str] = ()
    anchors: Collection[str] | None = None
    """Those that the page has, if that is known. No link leads to another."""

    @functools.cached_property
    def _rows(self) -> pd.DataFrame:
        return with_estimates(self.verdicts).astype(object).fillna("")

    @functools.cached_property
    def counted(self) -> pd.DataFrame:
        """A row for each claim, by its name."""
        return self._rows[self._rows["variant"] == AS_PUBLISHED].set_index("claim")

    @property
    def scale(self) -> str:
        """That of the whole run, or nothing while the study judges no claim.

        A claim that needs only some of the paper's sizes may have a fuller one.
        """
        return min(self.counted["scale"], key=list(SCALES).index, default="")

    def tally(self, variant: str = AS_PUBLISHED) -> dict[str, int]:
        """A claim without that variant counts as not testable."""
        counts = tally(self.verdicts[self.verdicts["variant"] == variant].assign(variant=AS_PUBLISHED))
        counts["not testable"] += len(self.counted) - sum(counts.values())
        return counts

    def variants(self, claim: str) -> dict[str, Any]:
        rows = self._rows[(self._rows["claim"] == claim) & (self._rows["variant"] != AS_PUBLISHED)]
        return dict(rows.set_index("variant").iterrows())

    def reason(self, claim: str) -> dict[Any, Any] | None:
        return next(iter(self.reasons[self.reasons["claim"] == claim].fillna("").to_dict("records")), None)

    def evidence(self, claim: str) -> str:
        """The anchor of its figure or table. A table stands in for a figure of its name that was not kept."""
        anchor = anchor_of(file) if (file := self.counted["evidence"][claim]) else ""
        choices = (anchor, anchor.replace("figure-", "table-", 1))
        return next((each for each in choices if self.anchors is None or each in self.anchors), "")

    @property
    def findings(self) -> list[str]:
        """The counts, what held and failed, and the paper's own numbers."""
        if self.counted.empty:
            return [_sentence(each) for each in ("The study judges no claim yet", *self.caveats)]
        verbs = [("holds", "hold"), ("fails", "fail"), ("is inconclusive", "are inconclusive")]
        counts = zip(self.tally().values(), [*verbs, ("could not be tested",) * 2], strict=True)
        outcomes = listed([f"{count} {verb[count > 1]}" for count, verb in counts if count])
        total, theirs = len(self.counted), self.tally(PAPERS_NUMBERS)
        sentences = [
            f"Of the paper's {total} claim{'s' * (total > 1)}, run here {SCALES[self.scale]}, {outcomes}."
        ]
        sentences += [self._quoted("holds"), self._quoted("fails")]
        if judged := total - theirs["not testable"]:
            sentences.append(
                f"The paper prints enough to check {judged} of them: its own numbers bear out "
                f"{theirs['holds'] or 'none'} and contradict {theirs['fails'] or 'none'}."
            )
        elif PAPERS_NUMBERS in set(self.verdicts["variant"]):
            sentences.append("The paper prints too few numbers to check any against them")
        return [_sentence(each) for each in (*sentences, *self.caveats) if each]

    def _quoted(self, verdict: str) -> str:
        """Claims that one measurement decides are quoted once, and a reversal comes before other failures."""
        rows = self.counted[self.counted["verdict"] == verdict]
        places = {claim: place for place, claim in enumerate(rows.index)}

        def is_a_repeat(claim: str) -> bool:
            twins = rows["same_as"][claim].replace(",", " ").split()
            return any(places.get(twin, len(rows)) < places[claim] for twin in twins)

        order = sorted(
            rows.index, key=lambda claim: (is_a_repeat(claim), rows["outcome"][claim] != "reversed")
        )
        quotes = [f"“{rows['statement'][claim]}”" for claim in order[:_MOST_QUOTED]]
        more = [f"{len(rows) - len(quotes)} more"] * (len(rows) > len(quotes))
        return f"What {verdict}: {listed(quotes + more)}" if quotes else ""

    def _repr_html_(self) -> str:
        return part("findings", self) + part("claim_list", self)

    def __repr__(self) -> str:
        lines = self.counted[["verdict", "statement"]].to_string(header=False, index_names=False)
        return "\n".join([*self.findings, lines])


@dataclass(frozen=True)
class Table:
    """A frame whose cells may be estimates. Its index is shown if it has a name.

    One that is `folded` shows only its caption until that is clicked.
    """

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False
    anchor: str = ""

    def _repr_html_(self) -> str:
        cells = _with_index(self.frame).map(_cell_html).rename(columns=_escaped)
        table = cells.to_html(escape=False, index=False, border=0)
        return part("table", table, self.caption, self.folded, self.anchor)

    def __repr__(self) -> str:
        return f"{self.caption}\n{_with_index(self.frame.map(_cell_text)).to_string(index=False)}".strip()

    def flat(self) -> pd.DataFrame:
        """Plain numbers under a single row of headings. An estimate becomes three columns."""
        columns = {}
        for heading, cells in _with_index(self.frame).items():
            name = ": ".join(filter(None, heading)) if isinstance(heading, tuple) else str(heading)
            columns[name] = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
            if any(isinstance(cell, Estimate) for cell in cells):
                columns[f"{name}: ci_low"] = [getattr(cell, "low", None) for cell in cells]
                columns[f"{name}: ci_high"] = [getattr(cell, "high", None) for cell in cells]
        return pd.DataFrame(columns)


class Exhibits:
    """Shows tables and figures, and keeps each in `files` under its path in a folder of results."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def table(self, name: str, frame: pd.DataFrame, caption: str | None, folded: bool = False) -> None:
        """One without a caption is kept and not shown."""
        file = f"tables/{name}.csv"
        table = Table(frame, caption or "", folded, anchor_of(file))
        self.files[file] = csv_bytes(table.flat())
        if caption is not None:
            display(table)

    def figure(self, name: str, figure: Any, caption: str, shown: bool = True) -> None:
        figure.suptitle(caption, fontweight="bold", fontsize="large", wrap=True)
        if shown:
            display(HTML(part("anchor", anchor_of(f"figures/{name}.png"))))
        for extension, content in (show_figure(figure, caption) if shown else _rendered(figure)).items():
            self.files[f"figures/{name}.{extension}"] = content


def show_figure(figure: Any, name: str, folder: Path | None = None) -> dict[str, bytes]:
    """Returns the figure as `png` and `pdf`. With `folder`, both are also kept there under `name`."""
    files = _rendered(figure)
    if folder is not None:
        for extension, content in files.items():
            write_whole(folder / f"{name}.{extension}", content)
    display(Image(files["png"], metadata={"alt": name}))  # The IPython of Colab has no `alt=`.
    return files


def _rendered(figure: Any) -> dict[str, bytes]:
    files = {}
    for extension in ("png", "pdf"):
        figure.savefig(content := io.BytesIO(), format=extension)
        files[extension] = content.getvalue()
        figure.set_layout_engine("none")  # Laying it out is half the work, and once is enough.
    plt.close(figure)
    return files


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index() if any(frame.index.names) else frame


def _escaped(cell: Any) -> str:
    return html.escape(_cell_text(cell))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return str(cell)
    if pd.isna(cell):
        return ""
    if pd.api.types.is_float(cell):
        return f"{cell:,.6g}"
    return f"{cell:,}" if pd.api.types.is_integer(cell) else _worded(str(cell))


def _cell_html(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return part("estimate", cell)
    return part("mark", cell) if isinstance(cell, str) and cell in VERDICT_MARKS else _escaped(cell)
