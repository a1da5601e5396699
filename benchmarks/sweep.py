"""Speed against the size of the message: the races, their targets, and the figure."""

from collections.abc import Mapping
from pathlib import Path

from harness import SCALAR, SIMD, Workload
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from targets import Check, above, all_of

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.measure.plots import layout, lines, styles
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import format_size

SHORTEST, ROUNDS = 16, 9
TWO_THREADS, FASTEST = "two threads", "the fastest peer"
CIPHERS = ["aes-128-gcm", "chacha20-poly1305", "aegis-128l"]
CIPHERS += ["aes-128-ctr", "chacha20", "rc6-ctr", "blowfish-ctr", "des-ctr"]

Sweep = dict[int, dict[str, Estimate]]
"""Each entrant's speed at each size."""


def sizes() -> list[int]:
    """Powers of four, and both sides of where kernels change from blocks to batches."""
    return sorted({*(4**power for power in range(2, 11)), 80, 112, 128, 176, 192, 384, 400, 4112})


def run(name: str) -> Sweep:
    sweep = {}
    for size in sizes():
        work = Workload(name, size)
        theirs = work.theirs() if size.bit_count() == 1 else {}
        entrants = {SIMD: work.ours(), **theirs}
        if name in cb.ciphers(SCALAR):
            entrants |= {SCALAR: work.ours(backend=SCALAR), TWO_THREADS: work.ours(threads=2)}
        speeds = sweep[size] = work.race(entrants, ROUNDS)
        if theirs:
            speeds[FASTEST] = max((speeds[peer] for peer in theirs), key=lambda speed: speed.value)
    return sweep


def checks(sweeps: Mapping[str, Sweep]) -> dict[str, Check]:
    def everywhere(entrant: str, other: str, least: float) -> dict[str, Check]:
        return {
            f"`{name}`, {format_size(size)}": above(speeds[entrant] / speeds[other], least)
            for name, sweep in sweeps.items()
            for size, speeds in sweep.items()
            if entrant in speeds and other in speeds and (size == SHORTEST or other != "PyCryptodome")
        }

    found = {
        "Two threads over one, any size: above 0.95": everywhere(TWO_THREADS, SIMD, 0.95),
        f"A call of {SHORTEST} bytes over PyCryptodome's: above 1": everywhere(SIMD, "PyCryptodome", 1),
        f"`{SIMD}` over `{SCALAR}`, any size: above 0.9": everywhere(SIMD, SCALAR, 0.9),
    }
    return {target: all_of(parts) for target, parts in found.items() if parts}


def draw(sweeps: Mapping[str, Sweep], processor: str, path: Path) -> None:
    layout.use_style()
    figure = Figure(figsize=(10, 4.6))
    sealed, others = figure.subplots(1, 2, sharey=True)
    for name, sweep in sweeps.items():
        ax = sealed if cipher_names.authenticates(name) else others
        shown = sorted(size for size in sweep if size.bit_count() == 1)
        look = styles.cipher_style(name) | {"linestyle": "-"}
        lines.line(ax, shown, [sweep[size][SIMD] for size in shown], label=name, markersize=4, **look)
        if all(FASTEST in sweep[size] for size in shown):
            theirs = [sweep[size][FASTEST] for size in shown]
            lines.line(ax, shown, theirs, color=look["color"], linestyle=":", linewidth=1)
    longest = max(max(sweep) for sweep in sweeps.values())
    ticks = [size for size in (16**power for power in range(1, 8)) if size <= longest]
    for ax, title in ((sealed, "With a tag"), (others, "CTR and ChaCha20")):
        layout.log_axis(ax.xaxis, "Message")
        ax.set_xticks(ticks, map(format_size, ticks))
        ax.set_title(title)
        if ax.has_data():
            ax.legend(loc="upper left")
    layout.log_axis(sealed.yaxis, "MiB/s")
    handles = [Line2D([], [], color="black", linestyle=style) for style in ("-", ":")]
    figure.legend(handles, [SIMD, FASTEST], loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"Encryption on one thread, {processor}")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Software": None})
