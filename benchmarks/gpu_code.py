"""What the GPU kernels compile to, for a T4, an H100 and the two kinds of Blackwell card. It needs no card.

Every figure is read from the machine code that numba-cuda would load on that card. The exit status is 1 if a
kernel uses local memory, does not fit the card, or misses the limits for AES-128.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import pandas as pd

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import library, modes

AES_128_LIMITS = {"shared loads": 160, "instructions": 620}
REGISTERS = 64 << 10
"""In a multiprocessor of each card. A warp gets them in multiples of 256."""


class Card(NamedTuple):
    """From the table of compute capabilities in the CUDA C++ Programming Guide."""

    capability: tuple[int, int]
    threads: int
    blocks: int
    shared_bytes: int
    """These three are for a multiprocessor."""
    reserved_bytes: int
    """The shared memory that the driver takes for each block."""


CARDS = {
    "sm_75": Card((7, 5), 1024, 16, 64 << 10, 0),
    "sm_90": Card((9, 0), 2048, 32, 228 << 10, 1 << 10),
    "sm_100": Card((10, 0), 2048, 32, 228 << 10, 1 << 10),
    "sm_120": Card((12, 0), 1536, 24, 100 << 10, 1 << 10),
}


class Use(NamedTuple):
    """A cipher's use of a kernel."""

    spec: catalog.Spec
    label: str
    parts: library.Parts
    key_words: int
    trips: tuple[int, ...]
    """How often each loop within the loop over the message runs, from the outermost."""

    @property
    def remembers(self) -> bool:
        """Whether it makes some lookups only now and then, as AES does in CTR."""
        return self.parts.own_words == modes.KEPT_WORDS


def uses(card: Card) -> Iterator[Use]:
    for spec in filter(registry.load(registry.GPU).offers, catalog.SPECS.values()):
        family, mode = spec.algorithm.family, spec.mode.name
        words = len(scalar.schedule(family)(bytes(spec.algorithm.key_size), False))
        room = card.shared_bytes - card.reserved_bytes
        forward, backward = (library.parts(family, mode, decrypt, room) for decrypt in (False, True))
        key_words, trips = (
            words - forward.table.key_words,
            {"triple_des": (2,), "chacha20": (10,)}.get(family, ()),
        )
        yield Use(spec, spec.name, forward, key_words, trips)
        if not spec.mode.self_inverse and backward.name != forward.name:
            yield Use(spec, f"{spec.name}, decrypt", backward, key_words, trips)
        if family in library.BITSLICED_FAMILIES:
            yield Use(spec, f"{spec.name}, bitsliced", library.bitsliced_parts(mode), 2, (words // 32, 8))


class Compiler:
    """Numba's own steps from Python to machine code, without the last one, which loads it on a card."""

    def __init__(self) -> None:
        self._libraries: dict[tuple[str, int], Any] = {}

    def cubin(self, parts: library.Parts, key_words: int, iv_words: int, card: Card) -> bytes:
        from numba.cuda.dispatcher import _Kernel

        from cipherbench.crypto.kernels.cuda import grid

        if (name := (parts.name, key_words)) not in self._libraries:
            # Numba's part is the same for every card, though it asks which one there is.
            gpu = SimpleNamespace(compute_capability=CARDS["sm_75"].capability)
            with (
                mock.patch("numba.cuda.dispatcher.get_current_device", return_value=gpu),
                mock.patch(
                    "numba.cuda.codegen.devices.get_context", return_value=SimpleNamespace(device=gpu)
                ),
            ):
                source = grid.source_and_signature(parts, key_words, iv_words)
                self._libraries[name] = _Kernel(*source, **grid.options(parts.threads)).library
        variant = "a" if card.capability >= (9, 0) else ""  # As numba-cuda chooses.
        return self._libraries[name].get_cubin(cc=(*card.capability, variant)).code


def disassemble(cubin: bytes) -> str:
    from cuda.pathfinder import find_nvidia_binary_utility

    if not (tool := find_nvidia_binary_utility("nvdisasm")):
        sys.exit("There is no nvdisasm. Run: pip install nvidia-cuda-nvdisasm")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.cubin")).write_bytes(cubin)
        return subprocess.run([tool, path], capture_output=True, text=True, check=True).stdout


def opcodes(sass: str) -> Counter[str]:
    return Counter(re.findall(r"\*/\s+(?:@\S+ )?([A-Z][\w.]*)", sass))


def executed(sass: str, trips: tuple[int, ...]) -> Counter[str]:
    """What a thread executes in one turn of the loop over the message, which is the longest loop."""
    loops = {sass[sass.index(f"{jump[1]}:") : jump.end()] for jump in re.finditer(r"BRA.* `\((\S+)\)", sass)}
    main = max(loops, key=len)
    nest = sorted((loop for loop in loops if opcodes(loop) and loop in main), key=len, reverse=True)
    total, turns = opcodes(main), 1
    for loop, count in zip(nest[1:], trips, strict=True):
        total.update({name: times * turns * (count - 1) for name, times in opcodes(loop).items()})
        turns *= count
    return total


def seldom_executed(sass: str) -> Counter[str]:
    """The stretch with the fewest lookups that a branch jumps over. A thread runs it once in 64 blocks."""
    jumps = re.finditer(r"@\S+ BRA.* `\((\S+)\)", sass)
    stretches = (sass[jump.end() : sass.index(f"{jump[1]}:")] for jump in jumps)
    return opcodes(min((each for each in stretches if "LDS" in each), key=len))


def occupancy(parts: library.Parts, registers: int, card: Card) -> float:
    """The share of a multiprocessor's threads that the kernel can keep running."""
    warps = REGISTERS // 4 // (-(-32 * registers // 256) * 256) * 4  # Each of four schedulers has a quarter.
    by_memory = card.shared_bytes // max(1, parts.shared_bytes + card.reserved_bytes)
    blocks = min(card.blocks, card.threads // parts.threads, 32 * warps // parts.threads, by_memory)
    return blocks * parts.threads / card.threads


def figures(use: Use, sass: str, card: Card) -> dict[str, Any]:
    blocks = 16 * use.parts.rows / use.spec.algorithm.block_size
    # The cards' listings state this differently. Some hold a helper of NVIDIA's beside the kernel.
    stated = re.findall(r"REGISTERS=(\d+)", sass) or re.findall(
        r"REGCOUNT.*?@.*?\.word\s+(0x\w+)", sass, re.S
    )
    registers = max(int(count, 0) for count in stated)
    counts = executed(sass, use.trips)
    if use.remembers:
        counts -= seldom_executed(sass)

    def count(*kinds: str) -> float:
        return sum(times for name, times in counts.items() if name.split(".")[0] in kinds) / blocks

    return {
        "registers": registers,
        "occupancy": occupancy(use.parts, registers, card),
        "shared KiB": use.parts.shared_bytes / 1024,
        "instructions": counts.total() / blocks,
        "shared loads": count("LDS"),
        "logic": count("LOP3", "SHF", "PRMT", "IADD3", "LEA", "SEL", "ISETP", "MOV"),
        "local accesses": sum(times for name, times in opcodes(sass).items() if name[:3] in ("LDL", "STL")),
        "opcodes": dict(counts),
    }


def report(only: str = "") -> list[dict[str, Any]]:
    compiler, rows = Compiler(), []
    for architecture, card in CARDS.items():
        listings: dict[bytes, str] = {}
        for use in uses(card):
            if re.search(only, use.label):
                cubin = compiler.cubin(use.parts, use.key_words, use.spec.iv_size // 4, card)
                if cubin not in listings:
                    listings[cubin] = disassemble(cubin)
                rows.append({"kernel": use.label, "card": architecture} | figures(use, listings[cubin], card))
    return rows


def faults(row: dict[str, Any]) -> Iterator[str]:
    name = f"{row['kernel']} on {row['card']}"
    if row["local accesses"]:
        yield f"{name} spills registers, or uses local memory."
    if not row["occupancy"]:
        yield f"{name} needs more registers or shared memory than the card has."
    for figure, limit in AES_128_LIMITS.items():
        if row["kernel"].startswith("aes-128") and row[figure] > limit:
            yield f"{name} takes {row[figure]:g} {figure} a block, and the limit is {limit}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="a pattern for the kernels to show, such as aes-128"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with a count of every opcode")
    arguments = parser.parse_args()
    if importlib.util.find_spec("numba_cuda") is None:
        print('The GPU kernels were not compiled. On Linux or Windows, run: pip install ".[cuda]"')
        return
    if not (rows := report(arguments.only)):
        parser.error(f"no kernel matches {arguments.only!r}")
    if arguments.json:
        json.dump(rows, sys.stdout)
    else:
        print("GPU machine code. Instructions, shared loads and logic are those executed for one block.")
        table = pd.DataFrame(rows).drop(columns=["opcodes", "local accesses"])
        print(
            table.to_string(
                index=False, formatters={"occupancy": "{:.0%}".format}, float_format="{:.0f}".format
            )
        )
    sys.exit("\n".join(fault for row in rows for fault in faults(row)) or None)


if __name__ == "__main__":
    main()
