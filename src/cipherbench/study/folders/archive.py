"""Results as one file, to take them off a machine that will not keep them, such as Colab or a GPU host.

An archive is a zip file. It has a folder for each study, as `paper_repro/<profile>` does, and may have
reports as `*.txt`.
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

from cipherbench.measure.files.atomic_write import write_whole

REHEARSAL = "rehearsal.txt"
"""A file of this name marks the results of a trial run without a GPU, whose times mean nothing."""


def write(path: Path, entries: Iterable[Path]) -> None:
    """Write an archive that has each of these files or folders at its top."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry in entries:
            for each in (entry, *sorted(entry.rglob("*"))):
                archive.write(each, each.relative_to(entry.parent))
    write_whole(path, content.getvalue())


@contextmanager
def as_folder(results: Path) -> Iterator[Path]:
    """Give a folder as it is, or unpack an archive into a temporary folder."""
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
    """Whether this is a notebook on Colab. A script that one starts does not count: it has no browser."""
    from IPython.core.getipython import get_ipython

    return bool(get_ipython()) and ("google.colab" in sys.modules or "COLAB_RELEASE_TAG" in os.environ)


def download(folder: Path) -> None:
    """On Colab, archive a folder into the file browser, and have the user's browser download the archive."""
    path = Path(f"results-{folder.name}.zip")
    write(path, [folder])
    print(f"Colab deletes a runtime's files when it ends. Keep {path}, which holds the results.")
    if "google.colab" in sys.modules:
        from google.colab import files

        files.download(str(path))
