"""Every relative link in the Markdown files and in the notebooks' prose leads to a file, and to a heading."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest
from support import ROOT

PATTERNS = ["*.md", "docs/**/*.md", "benchmarks/*.md", "notebooks/*.ipynb"]
PAGES = sorted(path.relative_to(ROOT).as_posix() for pattern in PATTERNS for path in ROOT.glob(pattern))


def prose_of(page):
    """The page's Markdown, without its blocks of code."""
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return re.sub(r"(?ms)^```.*?^```", "", text)


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ +(.+?) *$", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)", without_code):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        if not target.exists() or (parts.fragment and parts.fragment not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_resolves(page):
    assert broken_links(ROOT / page) == []


def test_a_missing_file_or_heading_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    good = "[a](#the-filecsv) [b](page.md#the-filecsv) [c](https://example.org/x) `f[0](x)`"
    page.write_text(f"## The `file.csv`\n```\n# Comment\n```\n{good} [d](gone.md) [e](#comment)\n")
    assert broken_links(page) == ["gone.md", "#comment"]
