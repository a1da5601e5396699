"""One picture: as a message to time, and as pixels to show."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from cipherbench.datasets.images import photograph
from cipherbench.datasets.text import existing_file
from cipherbench.measure.inputs import Input, from_buffer, from_file

_SMALL = (64, 32)
"""As RGB pixels, 6 KiB."""
_LARGEST_SHOWN = (512, 512)


class Picture(NamedTuple):
    message: Input
    pixels: Any


def load_picture(source: Any, base: Path = Path()) -> Picture:
    """`source` is `photograph`, for 6 KiB of bare pixels, or the path of an image, timed as a file."""
    if source == "photograph":
        pixels = np.asarray(ImageOps.fit(Image.fromarray(photograph("coffee")), _SMALL))
        return Picture(from_buffer(pixels, "pixels of a photograph, 64 by 32"), pixels)
    path = existing_file(source, base, "image must be 'photograph' or the path of an image file")
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # Pillow's own conversion would clip these to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image.thumbnail(_LARGEST_SHOWN)
    return Picture(from_file(path, f"image file {path.name}"), np.asarray(image.convert("RGB")))


def posterized(pixels: Any) -> Any:
    """Reduced to eight colours, as in a chart or a scan, where many blocks repeat."""
    return pixels // 128 * 255


def repeated_blocks(message: Any, block_size: int = 16) -> float:
    """The share of a message's whole blocks that are copies of an earlier one."""
    content = bytes(message)
    blocks = np.frombuffer(content, f"V{block_size}", len(content) // block_size)
    return 1 - len(np.unique(blocks)) / len(blocks) if len(blocks) else 0.0
