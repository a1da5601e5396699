"""The built-in picture, and a user's own."""

import numpy as np
import pytest
from PIL import Image

from cipherbench.datasets.picture import load_picture, repeated_blocks


def test_the_default_picture_has_the_papers_size():
    assert load_picture("photograph").message.size == 6144


@pytest.mark.parametrize(
    ("mode", "colour", "shown"),
    [("L", 128, 128), ("I;16", 0x8000, 128), ("RGBA", (0, 0, 0, 0), 255), ("P", (7, 7, 7), 7), ("1", 1, 255)],
)
def test_own_image_is_timed_as_a_file_and_shown_in_colour(tmp_path, mode, colour, shown):
    Image.new(mode, (5, 3), colour).save(path := tmp_path / "image.png")
    picture = load_picture(path)
    assert bytes(picture.message.load()) == path.read_bytes()
    assert np.array_equal(picture.pixels, np.full((3, 5, 3), shown))


def test_a_file_that_is_no_image_is_named(tmp_path):
    (tmp_path / "notes.png").write_text("text")
    with pytest.raises(OSError, match=r"notes\.png"):
        load_picture(tmp_path / "notes.png")


def test_repeated_blocks():
    assert repeated_blocks(b"a" * 48 + b"b" * 16 + b"left over") == 0.5
