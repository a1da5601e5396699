"""A single picture to encrypt, and tools to show what a cipher leaves visible of it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from cipherbench.datasets.paths import existing_file
from cipherbench.datasets.photographs import photograph
from cipherbench.measure.inputs import Input, from_buffer, from_file

_DEFAULT_SIZE = (64, 32)
"""The width and height of the built-in picture, whose RGB pixels take 6 KiB."""
_LARGEST_SHOWN = (512, 512)


class Picture(NamedTuple):
    """A picture in two forms, since an image file is timed as it is, but must be decoded to be shown."""

    message: Input
    """The bytes to time."""
    pixels: Any
    """The pixels to show: an array of bytes, indexed by row, column and colour."""


def load_picture(source: Any, base: Path = Path()) -> Picture:
    """`source` is `photograph`, for 6 KiB of raw pixels, or the path of an image file."""
    if source == "photograph":
        pixels = np.asarray(ImageOps.fit(Image.fromarray(photograph("coffee")), _DEFAULT_SIZE))
        return Picture(from_buffer(pixels, "pixels of a photograph, 64 by 32"), pixels)
    path = existing_file(source, base, rule="image must be 'photograph' or the path of an image file")
    pixels = _pixels_to_show(path)
    return Picture(from_file(path, f"image file {path.name}"), pixels)


def _pixels_to_show(path: Path) -> Any:
    """The image in RGB: upright, on a white background, and scaled down if it is large."""
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # Pillow's own conversion would clip 16-bit greys to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    image.thumbnail(_LARGEST_SHOWN)
    return np.asarray(image.convert("RGB"))


def posterized(pixels: Any) -> Any:
    """The picture reduced to eight colours. Like a chart or a scan, it then has many identical blocks."""
    return pixels // 128 * 255


def repeated_blocks(message: Any, block_size: int = 16) -> float:
    """The fraction of a message's whole blocks that are copies of an earlier block."""
    content = bytes(message)
    count = len(content) // block_size
    if not count:
        return 0.0
    blocks = np.frombuffer(content, dtype=f"V{block_size}", count=count)
    return 1 - len(np.unique(blocks)) / count
