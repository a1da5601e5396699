"""CIFAR-10 from its binary files and through Keras, and the tiles that stand in for it."""

import pickle
import sys

import numpy as np
import pytest
from skimage import data
from support import outside_data

from cipherbench.datasets.cifar import load_images, tensorflow_installed

PICTURES = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
PLANES = PICTURES.transpose(0, 3, 1, 2).reshape(4, -1)
RECORDS = b"".join(
    bytes([label]) + planes.tobytes() for label, planes in zip([0, 9, 3, 3], PLANES, strict=True)
)


def test_the_stand_in_is_tiles_of_photographs_and_says_so():
    images = load_images("photographs")
    assert np.array_equal(images.pixels[17], data.astronaut()[32:64, 32:64])
    many = images.first(len(images.pixels) + 2)
    assert many.load().tobytes() == images.pixels.tobytes() + images.pixels[:2].tobytes()
    assert "stand-in" in images.first(1).label
    assert many.label.endswith("repeated")


def test_binary_files_one_or_a_folder(tmp_path):
    (tmp_path / "data_batch_2.bin").write_bytes(RECORDS[3073:])
    (tmp_path / "data_batch_1.bin").write_bytes(RECORDS[:3073])
    (tmp_path / "test_batch.bin").write_bytes(RECORDS)
    assert np.array_equal(load_images("test_batch.bin", base=tmp_path).pixels, PICTURES)
    assert np.array_equal(load_images(tmp_path).pixels, PICTURES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECORDS[:-1], "truncated.*3,073.*12,291"),
        (b"", "truncated"),
        (b"\x0a" + RECORDS[1:], "record 1 has the label 10"),
    ],
    ids=["truncated", "empty", "mislabelled"],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "my batch.bin").write_bytes(content)
    with pytest.raises(ValueError, match=f"my batch.bin.*{message}"):
        load_images(tmp_path / "my batch.bin")


def test_an_unknown_source(tmp_path):
    with pytest.raises(ValueError, match=r"'photographs', 'cifar10'.*got 'mnist'"):
        load_images("mnist")
    with pytest.raises(ValueError, match="holds no data_batch"):
        load_images(tmp_path)


def test_the_real_sample():
    images = load_images(outside_data("samples/cifar10_train_1000.bin"))
    assert images.pixels.shape == (1000, 32, 32, 3)
    assert images.pixels[0, 0, 0].tolist() == [59, 62, 63]  # The first pixel of CIFAR-10's first frog.
    assert images.first(1000).label == "CIFAR-10 from cifar10_train_1000.bin"


@pytest.mark.skipif(not tensorflow_installed(), reason="TensorFlow is not installed")
def test_keras_reads_cifar_in_a_process_of_its_own(tmp_path, monkeypatch):
    """Keras's own loader on made-up batches. Only its download is replaced, so no network is used."""
    batches = tmp_path / "cifar-10-batches-py"
    batches.mkdir()
    for name in ["test_batch", *(f"data_batch_{number}" for number in range(1, 6))]:
        batch = {b"data": np.tile(PLANES, (2500, 1)), b"labels": [0] * 10_000}
        (batches / name).write_bytes(pickle.dumps(batch, protocol=4))
    (tmp_path / "sitecustomize.py").write_text(
        f"from keras.src.datasets import cifar10\ncifar10.get_file = lambda **_: {str(tmp_path)!r}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    images = load_images("cifar10")
    assert images.pixels.shape == (50_000, 32, 32, 3)
    assert np.array_equal(images.pixels[-4:], PICTURES)
    assert "tensorflow" not in sys.modules
