"""Speed against the size of the message: the races, their targets, and the figure."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import peers
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from racing import SCALAR, SIMD, run_race
from targets import Check, above, all_of

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.measure.plots import layout, lines, styles
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import format_size

ROUNDS = 9
CIPHERS = ["aes-128-gcm", "chacha20-poly1305", "aegis-128l"]
CIPHERS += ["aes-128-ctr", "chacha20", "rc6-ctr", "blowfish-ctr", "des-ctr"]
DRAWN_SIZES = [4**power for power in range(2, 11)]
ALL_SIZES = sorted([*DRAWN_SIZES, 80, 112, 128, 176, 192, 384, 400, 4112])
"""The others lie on both sides of where kernels change from blocks to batches."""
SHORTEST = ALL_SIZES[0]

BySize = dict[int, Estimate]


class Curves(NamedTuple):
    ours: BySize
    fastest_peer: BySize
    """It is empty if no peer has the cipher."""


def curves(name: str) -> Curves:
    ciphers, backends = peers.entries(name)
    speeds = run_race(ciphers, [SIMD, *backends], DRAWN_SIZES, by=["bytes", "backend"], rounds=ROUNDS)
    fastest_peer = {
        size: max((speeds[size, peer] for peer in backends), key=lambda speed: speed.value)
        for size in DRAWN_SIZES
        if backends
    }
    return Curves({size: speeds[size, SIMD] for size in DRAWN_SIZES}, fastest_peer)


def two_threads_over_one(name: str, sizes: list[int], rounds: int = ROUNDS) -> BySize:
    speeds = run_race(
        name, SIMD, sizes, timers="cipher", threads=[1, 2], by=["bytes", "threads"], rounds=rounds
    )
    return {size: speeds[size, 2] / speeds[size, 1] for size in sizes}


def _from_python_over(other: str, name: str, sizes: list[int]) -> BySize:
    speeds = run_race(name, [SIMD, other], sizes, timers="cipher", by=["bytes", "backend"], rounds=ROUNDS)
    return {size: speeds[size, SIMD] / speeds[size, other] for size in sizes}


def checks(names: list[str]) -> dict[str, Check]:
    """These targets are about what a user of `Cipher` gets, so they are timed from Python."""

    def everywhere(ratios: Mapping[str, BySize], least: float) -> dict[str, Check]:
        return {
            f"`{name}`, {format_size(size)}": above(ratio, least)
            for name, by_size in ratios.items()
            for size, ratio in by_size.items()
        }

    with_scalar = [name for name in names if name in cb.ciphers(SCALAR)]
    with_library = [name for name in names if name in cb.ciphers("pycryptodome")]
    threads = {name: two_threads_over_one(name, ALL_SIZES) for name in with_scalar}
    library = {name: _from_python_over("pycryptodome", name, [SHORTEST]) for name in with_library}
    scalar = {name: _from_python_over(SCALAR, name, ALL_SIZES) for name in with_scalar}
    found = {
        "Two threads over one, any size: above 0.95": everywhere(threads, 0.95),
        f"A call of {SHORTEST} bytes over PyCryptodome's: above 1": everywhere(library, 1),
        f"`{SIMD}` over `{SCALAR}`, any size: above 0.9": everywhere(scalar, 0.9),
    }
    return {target: all_of(parts) for target, parts in found.items() if parts}


def draw(curves_by_cipher: Mapping[str, Curves], processor: str, path: Path) -> None:
    layout.use_style()
    figure = Figure(figsize=(10, 5.2))
    sealed, others = figure.subplots(1, 2, sharey=True)
    for name, (ours, theirs) in curves_by_cipher.items():
        ax = sealed if cipher_names.authenticates(name) else others
        look = styles.cipher_style(name) | {"linestyle": "-"}
        lines.line(ax, list(ours), list(ours.values()), label=name, markersize=4, **look)
        if theirs:
            lines.line(
                ax, list(theirs), list(theirs.values()), color=look["color"], linestyle=":", linewidth=1
            )
    ticks = DRAWN_SIZES[::2]
    for ax, title in ((sealed, "With a tag"), (others, "CTR and ChaCha20")):
        layout.log_axis(ax.xaxis, "Message")
        ax.set_xticks(ticks, map(format_size, ticks))
        ax.set_title(title)
        if ax.has_data():
            ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, frameon=False)
    layout.log_axis(sealed.yaxis, "MiB/s")
    handles = [Line2D([], [], color="black", linestyle=style) for style in ("-", ":")]
    figure.legend(handles, [SIMD, "the fastest peer"], loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"Encryption on one thread, as a C program sees it, {processor}")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Software": None})
