"""Results as one file, to leave a machine that will not keep them: a GPU host, or a runtime of Colab.

It is a zip file with a folder for each study, as under `paper_repro/<profile>`, and any reports as `*.txt`.
"""

import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from IPython.core.getipython import get_ipython

from cipherbench.measure.atomic_write import write_whole

REHEARSAL = "rehearsal.txt"
"""Lies beside results that were made without a card."""


def write(path: Path, entries: Iterable[Path]) -> None:
    """Each file or folder goes to the top of the archive."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for entry in entries:
            for each in (entry, *sorted(entry.rglob("*"))):
                archive.write(each, each.relative_to(entry.parent))
    write_whole(path, content.getvalue())


@contextmanager
def as_folder(results: Path) -> Iterator[Path]:
    """A folder as it is, or an archive unpacked for the while."""
    if not results.is_file():
        yield results
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(results) as archive:
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{results} is not a whole archive of results: {error}.") from None
        yield Path(folder)


def on_colab() -> bool:
    """In a notebook there. A script that it starts has no browser to speak to."""
    return bool(get_ipython()) and ("google.colab" in sys.modules or "COLAB_RELEASE_TAG" in os.environ)


def download(folder: Path) -> None:
    """On Colab, put a folder in the pane of files as an archive, and send that to the reader's browser."""
    write(path := Path(f"results-{folder.name}.zip"), [folder])
    print(f"This runtime's files will not last. Keep {path}, which holds the results.")
    if "google.colab" in sys.modules:
        from google.colab import files

        files.download(str(path))
