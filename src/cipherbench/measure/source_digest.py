"""A digest of the package's code, by which samples of two versions of it are never mixed."""

import functools
import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_CODE = (".py", ".cs", ".vb", ".proj", ".java")
_REPORTING = ("cli/", "measure/plots/", "measure/statistics/", "measure/csv_tables.py", "study/")
_ALSO_MEASURING = ("measure/statistics/estimate.py", "study/study.py")
"""They decide how many samples are taken."""


@functools.cache
def code_digest() -> str:
    """Of the sources that can change a sample, in every language. The same for a checkout on any system."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*"), key=Path.as_posix):
        name = path.relative_to(_PACKAGE).as_posix()
        measures = name in _ALSO_MEASURING or not name.startswith(_REPORTING)
        if path.suffix in _CODE and path.is_file() and measures:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
