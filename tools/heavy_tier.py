"""Run the heavy tier of tests, but only those groups of it whose files have changed since they last passed.

Each group is a target of the Makefile, and guards some files. When a group passes, their digest is
written to tests/heavy_tier.json. Commit that file, and CI will skip the group until one of them changes.
Comments, docstrings and a notebook's prose and outputs do not count as changes.
"""

import argparse
import hashlib
import json
import subprocess
import sys
from pathlib import Path

from cipherbench.measure.source_digest import of_file

ROOT = Path(__file__).resolve().parent.parent
RECORD = "tests/heavy_tier.json"

_EVERY_GROUP = ["Makefile", "conftest.py", "pyproject.toml", "requirements.txt", "tests/helpers"]
_THE_STUDIES = ["src/cipherbench", "notebooks", "params.yaml", "data/source"]
GUARDED = {
    "processors": ["src/cipherbench/crypto", "tests/crypto"],
    "stored": [*_THE_STUDIES, "paper_repro/recorded", "tests/stored", "tests/study"],
    "hosts": [*_THE_STUDIES, "benchmarks/*.py", "tests/environments", "tests/project", "tools"],
    "lowest": [*_THE_STUDIES, "tests/environments/lowest.txt", "tests/**/*.py"],
}
"""For each group, quickest first, the files and folders whose change could make it fail."""


def guarded_files(group: str, root: Path) -> list[Path]:
    """Without the files that Python, Jupyter and the system leave behind, which a fresh clone lacks."""
    found: set[Path] = set()
    for pattern in [*_EVERY_GROUP, *GUARDED[group]]:
        for path in root.glob(pattern):
            found.update([path, *path.rglob("*")])

    def is_litter(path: Path) -> bool:
        return any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(root).parts)

    return sorted((path for path in found if path.is_file() and not is_litter(path)), key=Path.as_posix)


def what_runs(path: Path) -> bytes:
    """The part of a file that can change a test's result."""
    if path.suffix == ".py":
        return of_file(path).encode()
    if path.suffix == ".ipynb":
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        return json.dumps(
            [["".join(cell["source"]), cell["metadata"].get("tags", [])] for cell in cells]
        ).encode()
    return path.read_bytes()


def digest(group: str, root: Path) -> str:
    total = hashlib.sha256()
    for path in guarded_files(group, root):
        total.update(path.relative_to(root).as_posix().encode())
        total.update(hashlib.sha256(what_runs(path)).digest())
    return total.hexdigest()[:16]


def run(root: Path, everything: bool) -> int:
    """Run the groups that need it, and return the exit status. A failure does not stop the other groups."""
    record = root / RECORD
    passed = json.loads(record.read_bytes()) if record.exists() else {}
    failed = []
    for group in GUARDED:
        # The digest is taken first, so that a file which is edited during the tests does not count as tested.
        current = digest(group, root)
        if passed.get(group) == current and not everything:
            print(f"test-{group} is skipped: its files have not changed since it last passed.", flush=True)
            continue
        if subprocess.run(["make", f"test-{group}"], cwd=root, check=False).returncode == 0:
            passed[group] = current
        else:
            passed.pop(group, None)
            failed.append(f"test-{group}")
        record.write_text(json.dumps(passed, indent=2, sort_keys=True) + "\n", "utf-8")
    if failed:
        print(f"Failed: {', '.join(failed)}.", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="run every group, whether it has changed or not")
    sys.exit(run(ROOT, parser.parse_args().all))
