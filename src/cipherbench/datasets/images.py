"""FORWARD: this whole file goes once its callers import from the new places."""

from cipherbench.datasets.cifar import IMAGE_BYTES as IMAGE_BYTES  # FORWARD
from cipherbench.datasets.cifar import Images as Images  # FORWARD
from cipherbench.datasets.cifar import load_images as load_images  # FORWARD
from cipherbench.datasets.cifar import tensorflow_installed as tensorflow_installed  # FORWARD
from cipherbench.datasets.photographs import photograph as photograph  # FORWARD
