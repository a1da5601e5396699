"""Speed against the size of the message: the races, their three targets, and the figure."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from workload import SCALAR, SIMD, Workload

from cipherbench.plots import figures
from cipherbench.results.estimate import Estimate
from cipherbench.sizes import format_size
from cipherbench.study.claims import MARGIN, Check, above, all_of

SHORTEST, BREVITY = 16, 6
TWO_THREADS = "two threads"

Sweep = dict[int, dict[str, Estimate]]
"""Each entrant's speed at each size."""


def sizes(longest: int) -> list[int]:
    """Closely spaced where kernels change from blocks to batches. Then powers of two, and just past them."""
    powers = [1 << bits for bits in range(9, 31)]
    wanted = {*range(SHORTEST, 512, SHORTEST), *powers, *(power + SHORTEST for power in powers[:5])}
    return sorted(size for size in wanted if size < longest)


def run(work: Workload, rounds: int) -> Sweep:
    sweep = {}
    for size in sizes(len(work.source) // 2):
        entrants = {SIMD: work.ours(size), SCALAR: work.ours(size, SCALAR)}
        if size.bit_count() == 1:
            entrants[TWO_THREADS] = work.ours(size, threads=2)
        if size == SHORTEST:
            entrants |= work.theirs(size, ["PyCryptodome"])
        # After scalar code the widest units take a while to wake, which a brief sample would show as a gap.
        sweep[size] = work.race(size, entrants, rounds, 1 if TWO_THREADS in entrants else BREVITY)
    return sweep


def checks(sweeps: Mapping[str, Sweep]) -> dict[str, Check]:
    def everywhere(entrant: str, other: str, least: float) -> Check:
        return all_of(
            {
                f"`{name}`, {format_size(size)}": above(speeds[entrant] / speeds[other], least)
                for name, sweep in sweeps.items()
                for size, speeds in sweep.items()
                if entrant in speeds and other in speeds and (size == SHORTEST or other != "PyCryptodome")
            }
        )

    found = {
        f"Two threads over one, any size: above {1 / MARGIN:.2f}": everywhere(TWO_THREADS, SIMD, 1 / MARGIN),
        f"A call of {SHORTEST} bytes over PyCryptodome's: above 1": everywhere(SIMD, "PyCryptodome", 1),
        f"`{SIMD}` over `{SCALAR}`, any size: above 0.9": everywhere(SIMD, SCALAR, 0.9),
    }
    return {target: check for target, check in found.items() if check.parts}


def draw(sweeps: Mapping[str, Sweep], processor: str, path: Path) -> None:
    figures.use_style()
    figure = Figure(figsize=(10, 4.6))
    ecb, others = figure.subplots(1, 2, sharey=True)
    for name, sweep in sweeps.items():
        if name.startswith("aes-256"):  # It would share its colour with AES-128.
            continue
        ax = ecb if name.endswith("ecb") else others
        shown = sorted(size for size in sweep if size.bit_count() == 1)
        simd, scalar = ([sweep[size][backend] for size in shown] for backend in (SIMD, SCALAR))
        figures.line(ax, shown, simd, label=name, markersize=4, **figures.look(name))
        figures.line(ax, shown, scalar, color=figures.look(name)["color"], linestyle=":", linewidth=1)
    longest = max(max(sweep) for sweep in sweeps.values())
    ticks = [size for size in (16**power for power in range(1, 8)) if size <= longest]
    for ax, title in ((ecb, "ECB"), (others, "CTR and ChaCha20")):
        figures.log_axis(ax.xaxis, "Message")
        ax.set_xticks(ticks, map(format_size, ticks))
        ax.set_title(title)
        if ax.has_data():
            ax.legend(loc="upper left")
    figures.log_axis(ecb.yaxis, "MiB/s")
    styles = [Line2D([], [], color="black", linestyle=style) for style in ("-", ":")]
    figure.legend(styles, [SIMD, SCALAR], loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"Encryption on one thread, {processor}")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Software": None})
