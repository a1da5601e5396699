"""The reader's own text and image, and the key agreement."""

import numpy as np
import pytest
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.PublicKey import ECC
from PIL import Image

from cipherbench.datasets.picture import load_picture, repeated_blocks
from cipherbench.datasets.text import load_text
from cipherbench.hybrid import ecdh


def test_generated_text_is_the_same_each_time_and_of_any_size():
    short, long = (load_text("generated", size).load() for size in (100, 5001))
    assert (len(long), long[:100]) == (5001, short)
    assert len(set(long.decode("ascii").split())) > 40


def test_own_text_is_its_bytes_whatever_the_encoding(tmp_path):
    content = "Привет\r\n".encode("utf-16")
    (tmp_path / "my notes.txt").write_bytes(content)
    text = load_text("my notes.txt", 2 * len(content), base=tmp_path)
    assert (text.label, bytes(text.load())) == ("text from my notes.txt, repeated", 2 * content)
    with pytest.raises(ValueError, match=r"'generated' or the path.*'missing\.txt'"):
        load_text("missing.txt", 10, base=tmp_path)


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


@pytest.mark.parametrize("size", [16, 24, 32])
def test_both_parties_derive_the_key_that_pycryptodome_does(size):
    ours, theirs = ecdh.new_private_key(), ecdh.new_private_key()
    first, second = (
        ECC.construct(curve="P-256", d=key.private_numbers().private_value) for key in (ours, theirs)
    )
    shared = int((second.pointQ * first.d).x).to_bytes(32)
    expected = HKDF(shared, size, b"", SHA256)
    assert ecdh.derive_key(ours, theirs.public_key(), size) == expected
    assert ecdh.derive_key(theirs, ours.public_key(), size) == expected
