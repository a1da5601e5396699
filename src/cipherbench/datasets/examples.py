"""A few files of everyday sizes, for a user who has no files of their own to measure."""

from pathlib import Path

from PIL import Image

from cipherbench.datasets.photographs import photograph
from cipherbench.datasets.text import load_text
from cipherbench.sizes import KiB, MiB

_TEXT_SIZES = {"note.txt": 2 * KiB, "report.txt": 70 * KiB, "archive.txt": 2 * MiB}


def write_examples(folder: Path) -> Path:
    """Create the folder with three texts and a photograph in it, and return it."""
    folder.mkdir()
    for name, size in _TEXT_SIZES.items():
        (folder / name).write_bytes(load_text("generated", size).load())
    Image.fromarray(photograph("astronaut")).save(folder / "photograph.png")
    return folder
