"""The CIFAR-10 dataset of 32 by 32 colour images, and tiles of photographs that stand in for it offline."""

import functools
import importlib.util
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.datasets.paths import existing_path
from cipherbench.datasets.photographs import PHOTOGRAPHS, photograph
from cipherbench.measure import worker
from cipherbench.measure.inputs import Input, from_buffer
from cipherbench.measure.loaders import FileLoader
from cipherbench.measure.system.capacity import require_disk, require_memory
from cipherbench.sizes import MiB

SIDE = 32
IMAGE_BYTES = SIDE * SIDE * 3

_RECORD_BYTES = 1 + IMAGE_BYTES
"""A record of a binary file is one byte for the image's class, and then its red, green and blue planes."""
_CLASSES = 10
_KERAS_DISK = 400 * MiB
"""Room for the archive that Keras downloads, and for its unpacked files."""


@dataclass(frozen=True)
class Images:
    """A set of images, from which messages of any number of images are taken."""

    label: str
    """Their name in the column `data` of the samples."""
    pixels: Any
    """An array of bytes, indexed by image, row, column and colour, as Keras gives them."""
    remake: Callable[[], Any] | None = field(default=None, compare=False, repr=False)
    """A function that makes the same pixels again, if there is one."""

    @classmethod
    def made_by(cls, make: Callable[[], Any], label: str) -> "Images":
        """The images that this function makes."""
        return cls(label, pixels=make(), remake=make)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the function in place of the pixels, so that a cluster is sent no bulk data."""
        if self.remake:
            return Images.made_by, (self.remake, self.label)
        return Images, (self.label, self.pixels)

    def first(self, count: int) -> Input:
        """The first `count` images as one message. If too few exist, they repeat and the label says so."""
        return from_buffer(self.pixels, self.label, count * IMAGE_BYTES, self.remake)


def load_images(source: Any, base: Path = Path()) -> Images:
    """`source` is `photographs`, `cifar10` (through Keras), or a CIFAR-10 binary file or their folder."""
    if source == "photographs":
        return Images.made_by(_photograph_tiles, "photograph tiles (a stand-in for CIFAR-10)")
    if source == "cifar10":
        return Images.made_by(_through_keras, "CIFAR-10 training images (through Keras)")
    path = existing_path(source, base)
    if path is None:
        raise ValueError(
            "images must be 'photographs', 'cifar10', or the path of CIFAR-10's binary file or folder; "
            f"got {source!r}, which is none of these."
        )
    files = sorted(path.glob("data_batch_*.bin")) if path.is_dir() else [path]
    if not files:
        raise ValueError(
            f"The folder {path} holds no data_batch_*.bin, the files of CIFAR-10's binary version."
        )
    common_files = [FileLoader(file, file.stat().st_size) for file in files]
    return Images.made_by(functools.partial(_read_files, common_files), f"CIFAR-10 from {path.name}")


def _photograph_tiles() -> Any:
    return np.concatenate([_tiles(photograph(name)) for name in PHOTOGRAPHS])


def _tiles(picture: Any) -> Any:
    """The picture cut into squares, row by row. What is left at the right and the bottom is dropped."""
    height, width, _ = picture.shape
    rows = height // SIDE
    columns = width // SIDE
    grid = picture[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE, 3)
    return grid.swapaxes(1, 2).reshape(-1, SIDE, SIDE, 3)


def _read_files(files: Sequence[FileLoader]) -> Any:
    return np.concatenate([_read_records(file.path) for file in files])


def _read_records(path: Path) -> Any:
    """The images in one of CIFAR-10's binary files, after checking that it is one."""
    size = path.stat().st_size
    count, left_over = divmod(size, _RECORD_BYTES)
    if left_over or not count:
        raise ValueError(
            f"{path} is truncated, or is not CIFAR-10's binary version: that is whole records of "
            f"{_RECORD_BYTES:,} bytes, and this has {size:,} ({count:,} records and {left_over:,} over)."
        )
    require_memory(3 * size, f"Reading {path}")
    records = np.fromfile(path, np.uint8).reshape(count, _RECORD_BYTES)
    mislabelled = np.flatnonzero(records[:, 0] >= _CLASSES)
    if mislabelled.size:
        first = mislabelled[0]
        raise ValueError(
            f"{path} is not CIFAR-10's binary version: its labels are 0 to {_CLASSES - 1}, "
            f"and record {first + 1:,} has the label {records[first, 0]}."
        )
    planes = records[:, 1:].reshape(count, 3, SIDE, SIDE)
    return np.ascontiguousarray(planes.transpose(0, 2, 3, 1))  # The colour becomes the last index.


def tensorflow_installed() -> bool:
    """Whether the source `cifar10` can be used. This does not import TensorFlow."""
    return importlib.util.find_spec("tensorflow") is not None


def _through_keras() -> Any:
    """Load it in a worker process, since TensorFlow keeps hundreds of MiB and most of a GPU's memory."""
    instead = "Or set images to the path of CIFAR-10's binary files."
    if not tensorflow_installed():
        raise ValueError(f"images='cifar10' needs TensorFlow: pip install '.[tensorflow]'. {instead}")
    keras_home = Path(os.environ.get("KERAS_HOME", Path.home() / ".keras"))
    require_disk(_KERAS_DISK, keras_home, "CIFAR-10")
    try:
        return worker.call(_load_with_keras)
    except ChildProcessError as error:
        cause = str(error).splitlines()[-1]
        raise OSError(
            f"Keras could not load CIFAR-10 ({cause}). The first time needs the network. {instead}"
        ) from error


def _load_with_keras() -> Any:
    import tensorflow as tf

    tf.keras.config.set_image_data_format("channels_last")
    (training_images, _labels), _test = tf.keras.datasets.cifar10.load_data()
    return np.ascontiguousarray(training_images)
