"""Writing a report's sentences, lists and tables as plain text, Markdown or LaTeX.

A cell may hold a user's file name, so each format escapes whatever it would otherwise take for markup.
"""

import re
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from cipherbench.measure.progress import printable


class Text:
    """Aligned columns, for a terminal. Each method returns one block, and a blank line goes between two."""

    def escaped(self, text: str) -> str:
        return text

    def paragraph(self, text: str) -> str:
        return self.escaped(printable(text))

    def lines(self, items: Iterable[str]) -> str:
        """A list of short statements, such as a legend."""
        return "\n".join(map(self.paragraph, items))

    def table(self, cells: pd.DataFrame, right_aligned: Collection[str] = ()) -> str:
        is_right = [name in right_aligned for name in cells]
        rows = [list(cells), *cells.itertuples(index=False)]
        texts = [[self.escaped(printable(cell)) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        aligns = [str.rjust if right else str.ljust for right in is_right]
        padded = [
            [align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True)]
            for row in texts
        ]
        return "\n".join(self._lines_of_table(padded, is_right))

    def _lines_of_table(self, rows: list[list[str]], is_right: Sequence[bool]) -> list[str]:
        """The first row is the header."""
        return ["  ".join(row).rstrip() for row in rows]


class Markdown(Text):
    def escaped(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#@]", r"\\\g<0>", text)

    def lines(self, items: Iterable[str]) -> str:
        return "\n".join(f"- {self.paragraph(item)}" for item in items)

    def _lines_of_table(self, rows: list[list[str]], is_right: Sequence[bool]) -> list[str]:
        header, *body = rows
        rule = [
            "-" * max(2, len(cell) - 1) + (":" if right else "-")
            for cell, right in zip(header, is_right, strict=True)
        ]
        return [f"| {' | '.join(row)} |" for row in (header, rule, *body)]


class Latex(Text):
    """A fragment for `\\input`, which needs no package."""

    _ESCAPES = str.maketrans(
        {character: f"\\{character}" for character in "&%$#_{}"}
        # After the `\\` that ends a row, these two would be read as its options.
        | {"[": "{[}", "*": "{*}"}
        | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
        | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\`{}"}
    )

    def escaped(self, text: str) -> str:
        return re.sub("-(?=-)", "-{}", text.translate(self._ESCAPES))  # Two hyphens would become a dash.

    def lines(self, items: Iterable[str]) -> str:
        return "\n".join(
            [r"\begin{itemize}", *(rf"\item {self.paragraph(each)}" for each in items), r"\end{itemize}"]
        )

    def _lines_of_table(self, rows: list[list[str]], is_right: Sequence[bool]) -> list[str]:
        header, *body = (" & ".join(row) + r" \\" for row in rows)
        columns = "".join("r" if right else "l" for right in is_right)
        return [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
            r"\hline",
            *body,
            r"\hline",
            r"\end{tabular}",
        ]


FORMATS = {"text": Text(), "markdown": Markdown(), "latex": Latex()}


def print_blocks(blocks: Iterable[str]) -> None:
    print("\n\n".join(blocks))
