"""A benchmark's results as Markdown, printed and, on request, put in their place in results.md."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from targets import Check

PAGE = Path(__file__).parent.parent / "docs/performance.md"
RESULTS = Path(__file__).with_name("results.md")


def parser(description: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--update-docs",
        action="store_true",
        help=f"also write the results into benchmarks/{RESULTS.name} or the docs",
    )
    return result


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """Padded, so that it reads in a terminal too. A cell that a row lacks is empty."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in lines)


def judged(checks: Mapping[str, Check]) -> str:
    """A row for each target, with the worst of its parts."""
    return table(
        [
            {
                "Target": target,
                "Cases": len(check.parts),
                "Worst case": check.worst.label,
                "Measured": check.worst.measured,
                "Verdict": check.verdict,
            }
            for target, check in checks.items()
        ]
    )


def publish(sections: Mapping[str, str], update_docs: bool, page: Path = RESULTS) -> None:
    """In the page, a section lies between the comments `<!-- name -->` and `<!-- end name -->`."""
    print(*sections.values(), sep="\n\n", end="\n\n")
    if not update_docs:
        return
    text = page.read_text("utf-8")
    for name, content in sections.items():
        before, start, rest = text.partition(f"<!-- {name} -->")
        _, end, after = rest.partition(f"<!-- end {name} -->")
        if not end:
            raise ValueError(f"{page} has no section between <!-- {name} --> and <!-- end {name} -->.")
        text = f"{before}{start}\n\n{content}\n\n{end}{after}"
    page.write_text(text, "utf-8", newline="\n")


def exit_status(checks: Iterable[Check]) -> int:
    """1 only for a target that is surely missed: the whole 95% interval lies on its wrong side."""
    return int(any(check.is_missed for check in checks))
