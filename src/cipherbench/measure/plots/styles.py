"""The colour, marker and dashes of each cipher, which are the same in every figure."""

import zlib
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

from cipherbench.crypto import cipher_names

Style = dict[str, Any]
"""Keyword arguments for a line of Matplotlib's, such as `color` and `marker`."""
Label = TypeVar("Label")

MOST_LINES = 6
"""More lines than this make a panel hard to read."""

# The colours are mostly from Okabe and Ito's palette, which colour-blind people can tell apart.
_COLOUR_AND_MARKER = {
    "aes": ("#0072B2", "o"),
    "aes-cbc": ("#56B4E9", "D"),
    "des": ("#D55E00", "s"),
    "triple_des": ("#E69F00", "v"),
    "blowfish": ("#999999", "P"),
    "rc6": ("#8C510A", "X"),
    "rc4": ("#CC79A7", "p"),
    "chacha20": ("#999933", "*"),
    "cascade": ("#009E73", "^"),
}
_OTHER_COLOURS = ("#332288", "#44AA99", "#882255", "#DDCC77", "#222222", "#AA4499", "#117733")
_OTHER_MARKERS = "<>dhH"
_DASHES = ((), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (9, 2), (3, 1, 1, 1, 1, 1))
"""Each pattern gives the lengths of its strokes and gaps in turn. The first is a solid line."""


def cipher_style(cipher: str) -> Style:
    """The `color` and `marker` of a cipher. The ciphers of one family have the same, with few exceptions."""
    if cipher_names.is_built_in(cipher):
        stages = cipher_names.parse(cipher)
        family = "cascade" if len(stages) > 1 else stages[0].algorithm.family
        for key in (f"{family}-{stages[0].mode.name}", family):
            if key in _COLOUR_AND_MARKER:
                colour, marker = _COLOUR_AND_MARKER[key]
                return {"color": colour, "marker": marker}
    # Any other cipher gets a style from its name. Unlike `hash`, a checksum is the same in every process.
    name_without_mode = str(cipher).rsplit("-", 1)[0]
    return numbered_style(zlib.crc32(ascii(name_without_mode).encode()))


def numbered_style(number: int) -> Style:
    """The style of the n-th series that is not a cipher, such as a machine or a runtime."""
    return {
        "color": _OTHER_COLOURS[number % len(_OTHER_COLOURS)],
        "marker": _OTHER_MARKERS[number % len(_OTHER_MARKERS)],
    }


def with_dashes(styles: Mapping[Label, Style]) -> dict[Label, Style]:
    """The styles, with different dashes for lines of one colour. A style's own `linestyle` is kept."""
    dashed = {}
    earlier_lines = Counter[str]()
    for label, style in styles.items():
        dashes = _DASHES[earlier_lines[style["color"]] % len(_DASHES)]
        dashed[label] = {"linestyle": (0, dashes)} | style
        earlier_lines[style["color"]] += 1
    return dashed


def split_into_panels(styles: Mapping[Label, Style]) -> list[dict[Label, Style]]:
    """The lines in groups of at most `MOST_LINES`, each of which can be drawn in one panel.

    If there are too many for one panel, each group gets one line of each colour. Different ciphers then
    still stand side by side, which they would not if all the lines of AES filled the first panel.
    """
    groups = [list(styles)] if len(styles) <= MOST_LINES else _one_of_each_colour(styles)
    panels = []
    for labels in groups:
        for start in range(0, len(labels), MOST_LINES):
            panels.append(with_dashes({label: styles[label] for label in labels[start : start + MOST_LINES]}))
    return panels


def _one_of_each_colour(styles: Mapping[Label, Style]) -> list[list[Label]]:
    """One group has the last line of each colour, another has the line before that, and so on."""
    remaining = Counter(style["color"] for style in styles.values())
    groups: dict[int, list[Label]] = {}
    for label, style in styles.items():
        groups.setdefault(remaining[style["color"]], []).append(label)
        remaining[style["color"]] -= 1
    return list(groups.values())
