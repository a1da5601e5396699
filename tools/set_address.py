"""Write the address of a published copy wherever the project needs it. Run it again if the copy moves.

That is `REPOSITORY` in each notebook, the citation, and for a copy on GitHub the "Open in Colab" links.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import nbformat

from cipherbench.study.project import Project

COLAB = "https://colab.research.google.com/github"
OLD_LINK = re.compile(rf"(\n\n| · )\[Open in Colab\]\({COLAB}/[^)]*\)")


def public_url(text: str) -> str:
    """Colab has no SSH key, and a password must not be published."""
    url = re.sub(r"^(ssh://)?git@([\w.-]+)[:/]", r"https://\2/", text.strip())
    url = url.rstrip("/").removesuffix(".git")
    on_github = re.fullmatch(r"https://(?:www\.)?github\.com/(.*)", url, re.IGNORECASE)
    if not re.fullmatch(r"https://[\w.:-]+(/[\w.~-]+)+", url) or (on_github and on_github[1].count("/") != 1):
        raise argparse.ArgumentTypeError(
            "must be a repository's public address, with no password, such as https://github.com/OWNER/NAME"
        )
    return f"https://github.com/{on_github[1]}" if on_github else url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", type=public_url)
    parser.add_argument("--branch", help="the copy's default branch (default: the one checked out here)")
    arguments, root = parser.parse_args(), Project.find().root
    url, on_github = arguments.url, arguments.url.startswith("https://github.com/")
    current = ["git", "branch", "--show-current"]
    branch = (
        arguments.branch or subprocess.run(current, cwd=root, capture_output=True, text=True).stdout.strip()
    )
    if on_github and not branch:
        parser.error("no branch is checked out here, so --branch must name the one that Colab should open")

    readme = OLD_LINK.sub("", (root / "README.md").read_text("utf-8"))
    for path in sorted(root.glob("notebooks/*.ipynb")):
        name, notebook = f"notebooks/{path.name}", nbformat.read(path, nbformat.NO_CONVERT)
        for cell in notebook.cells:
            if "colab" in cell.metadata.get("tags", ()):
                cell.source = re.sub(r"(?m)^REPOSITORY = .*", f"REPOSITORY = {json.dumps(url)}", cell.source)
        heading, gap, rest = OLD_LINK.sub("", notebook.cells[0].source).partition("\n")
        if on_github:
            place = f"{url.removeprefix('https://github.com/')}/blob/{quote(f'{branch}/{name}')}"
            link = f"[Open in Colab]({COLAB}/{place})"
            heading, readme = f"{heading}\n\n{link}", readme.replace(f"]({name})", f"]({name}) · {link}", 1)
        notebook.cells[0].source = heading + gap + rest
        write(path, nbformat.writes(notebook) + "\n")
    write(root / "README.md", readme)
    citation = re.sub(r"(?m)^repository-code:.*\n", "", (root / "CITATION.cff").read_text("utf-8"))
    write(root / "CITATION.cff", f"{citation}repository-code: {url}\n")
    links = "" if on_github else " Colab opens notebooks only from GitHub, so there are no links to it."
    print(f"The notebooks and CITATION.cff now name {url}.{links} Commit and push them.")


def write(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
