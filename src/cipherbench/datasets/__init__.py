"""The data that the studies encrypt: images, text, synthetic financial tables, and example files."""

from typing import TYPE_CHECKING

from cipherbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from cipherbench.datasets.chosen_files import own_files
    from cipherbench.datasets.cifar import IMAGE_BYTES, load_images, tensorflow_installed
    from cipherbench.datasets.examples import write_examples
    from cipherbench.datasets.photographs import photograph
    from cipherbench.datasets.picture import load_picture, posterized, repeated_blocks
    from cipherbench.datasets.text import load_text

__all__ = [
    "IMAGE_BYTES",
    "financial",
    "load_images",
    "load_picture",
    "load_text",
    "own_files",
    "photograph",
    "posterized",
    "repeated_blocks",
    "tensorflow_installed",
    "write_examples",
]
__getattr__, __dir__ = lazy_exports(__name__)
