"""The section that shows what an encrypted picture still reveals."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from cipherbench.crypto.cipher import Cipher
from cipherbench.datasets.picture import repeated_blocks
from cipherbench.measure.case import Case
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.study.study import Study


def show_pictures(
    study: Study, name: str, pictures: Sequence[Any], ciphers: Sequence[str], caption: str
) -> None:
    """Show a row for each picture: in the clear, and with its pixels encrypted by each cipher."""
    columns = 1 + len(ciphers)
    size = _size_in_inches(pictures, columns)
    figure, axes = plt.subplots(len(pictures), columns, figsize=size, dpi=90, squeeze=False)
    for row, picture in zip(axes, pictures, strict=True):
        plaintext = picture.tobytes()
        contents = {"plain": plaintext} | {cipher: encrypted(cipher, plaintext) for cipher in ciphers}
        for ax, (title, content) in zip(row, contents.items(), strict=True):
            pixels = np.frombuffer(content, np.uint8, count=picture.size).reshape(picture.shape)
            ax.imshow(pixels, interpolation="nearest")
            ax.set_title(f"{title}\n{repeated_blocks(content):.0%} of blocks repeat")
            ax.set_axis_off()
    study.figure(name, figure, caption)


def _size_in_inches(pictures: Sequence[Any], columns: int) -> tuple[float, float]:
    height, width, _ = pictures[0].shape
    caption_height, title_height = 0.3, 0.5
    panel_width = min(2.5, 9 / columns)
    panel_height = panel_width * min(height / width, 1.5)
    return columns * panel_width, caption_height + len(pictures) * (title_height + panel_height)


def encrypted(cipher: str, message: bytes) -> bytes:
    """Encrypt a message under the fixed key and IV with which this cipher is timed."""
    case = Case(cipher, backend="", threads=1, operation="encrypt", timer=TIMERS["call"])
    return Cipher(cipher, case.keys).encrypt(message, iv=case.ivs)
