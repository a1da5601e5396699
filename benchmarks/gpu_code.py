"""What the GPU kernels compile to, for a T4, an H100 and the two kinds of Blackwell card. It needs no card.

Every figure is read from the machine code that numba-cuda would load on that card. The exit status is 1 if a
kernel uses local memory, does not fit the card, or misses the limits for AES-128.
"""

import argparse
import contextlib
import importlib
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import pandas as pd
from gpu_listing import executed, opcodes

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import gcm, library, row_library
from cipherbench.crypto.kernels.cuda.memory import LANES

AES_128_LIMITS = {"shared loads": 160, "instructions": 620}
ROWS = "rows.source_and_signature"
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
    ghash: tuple[str, ...]
    """The methods that it is checked with."""


CARDS = {
    "sm_75": Card((7, 5), 1024, 16, 64 << 10, 0, (gcm.INTEGERS,)),
    "sm_90": Card((9, 0), 2048, 32, 228 << 10, 1 << 10, (gcm.CLMAD, gcm.TABLES)),
    "sm_100": Card((10, 0), 2048, 32, 228 << 10, 1 << 10, (gcm.CLMAD, gcm.TABLES)),
    "sm_120": Card((12, 0), 1536, 24, 100 << 10, 1 << 10, (gcm.TABLES,)),
}


class Use(NamedTuple):
    """A cipher's use of a kernel."""

    label: str
    parts: library.Parts
    key_words: int
    block_size: int | None
    """That of the cipher, or None for a kernel whose instructions are not counted."""
    trips: tuple[int, ...] = ()
    """How often each loop within the loop over the message runs, from the outermost."""
    iv_words: int = 0
    entry: str = "grid.source_and_signature"
    """The function in `kernels/cuda` that makes a kernel of the parts."""

    @property
    def name(self) -> str:
        return self.parts.name_for(self.key_words)

    def source(self) -> Any:
        module, function = self.entry.split(".")
        make = getattr(importlib.import_module(f"{library.__package__}.{module}"), function)
        return make(self.parts, self.key_words, self.iv_words)


def uses(card: Card) -> Iterator[Use]:
    room = card.shared_bytes - card.reserved_bytes
    for spec in filter(registry.load(registry.GPU).offers, catalog.SPECS.values()):
        yield from _uses_with_tag(spec, card, room) if spec.mode.tag_size else _uses_without_tag(spec, room)
    yield Use("rows, copied", row_library.COPY, 2, None, entry=ROWS)


def _key_words(family: str, spec: catalog.Spec) -> int:
    return len(scalar.schedule(family)(bytes(spec.algorithm.key_size), False))


def _uses_without_tag(spec: catalog.Spec, room: int) -> Iterator[Use]:
    family, mode, words = spec.algorithm.family, spec.mode.name, _key_words(spec.algorithm.family, spec)
    forward, backward = (library.parts(family, mode, decrypt, room) for decrypt in (False, True))
    trips = {"triple_des": (2,), "chacha20": (10,)}.get(family, ())
    key_words, block_size = words - forward.table.key_words, spec.algorithm.block_size
    use = Use(spec.name, forward, key_words, block_size, trips, spec.iv_size // 4)
    yield use
    if not spec.mode.self_inverse and backward.name != forward.name:
        yield use._replace(label=f"{spec.name}, decrypt", parts=backward)
    if family in library.BITSLICED_FAMILIES:
        bitsliced, trips = library.bitsliced_parts(mode), (words // 32, 8)
        yield use._replace(label=f"{spec.name}, bitsliced", parts=bitsliced, key_words=2, trips=trips)

    in_rows = row_library.without_tag(family, mode, False, room)
    is_counted = block_size >= 16  # A pair of shorter blocks may go through a further loop.
    yield Use(
        f"{spec.name}, in rows", in_rows, key_words, block_size if is_counted else None, use.trips, 0, ROWS
    )


def _uses_with_tag(spec: catalog.Spec, card: Card, room: int) -> Iterator[Use]:
    is_gcm = spec.mode.name == "gcm"
    key_words, block_size, trips = (_key_words("aes", spec), 16, ()) if is_gcm else (12, 64, (10,))
    for decrypt in False, True:
        by_label = {spec.name: row_library.chacha20_with_poly1305(decrypt)}
        if is_gcm:
            by_label = {
                f"{spec.name}, by {each}": row_library.aes_gcm(each, decrypt, room) for each in card.ghash
            }
        for label, kernels in by_label.items():
            direction = ", decrypt" if decrypt else ""
            yield Use(label + direction, kernels.message, key_words, block_size, trips, entry=ROWS)
    yield Use(f"{spec.name}, begin", kernels.begin, key_words, None, entry="tags.beginning")
    yield Use(f"{spec.name}, aad", kernels.aad, 2, None, entry=ROWS)
    yield Use(f"{spec.name}, end", kernels.end, 0, None, entry="tags.ending")


@contextlib.contextmanager
def without_a_card() -> Iterator[None]:
    """Numba's part of the compilation is the same for every card, though it asks which one there is."""
    gpu = SimpleNamespace(compute_capability=CARDS["sm_75"].capability)
    with (
        mock.patch("numba.cuda.dispatcher.get_current_device", return_value=gpu),
        mock.patch("numba.cuda.codegen.devices.get_context", return_value=SimpleNamespace(device=gpu)),
    ):
        yield


class Compiler:
    """The package's own steps from Python to machine code, without the last one, which loads it on a card."""

    def __init__(self) -> None:
        self._libraries: dict[str, Any] = {}

    def cubin(self, use: Use, card: Card) -> bytes:
        from numba.cuda.dispatcher import _Kernel

        from cipherbench.crypto.backends.cuda import assembler
        from cipherbench.crypto.kernels.cuda import grid

        with without_a_card():
            if gcm.CLMAD in use.name:
                return assembler.cubin(use.name, use.source(), use.parts.threads, card.capability)
            if use.name not in self._libraries:
                self._libraries[use.name] = _Kernel(*use.source(), **grid.options(use.parts.threads)).library
        variant = "a" if card.capability >= (9, 0) else ""  # As numba-cuda chooses.
        return self._libraries[use.name].get_cubin(cc=(*card.capability, variant)).code


def assemble_for(card: Card) -> None:
    """Put every kernel that uses `clmad` into the folder that `CIPHERBENCH_CUBINS` names."""
    from cipherbench.crypto.backends.cuda import assembler, ghash_choice
    from cipherbench.crypto.kernels.cuda import probes

    with without_a_card():
        assembler.cubin(ghash_choice.PROBE, probes.multiplying(), LANES, card.capability)
    for use in uses(card):
        if gcm.CLMAD in use.name:
            Compiler().cubin(use, card)


def disassemble(cubin: bytes) -> str:
    from cuda.pathfinder import find_nvidia_binary_utility

    if not (tool := find_nvidia_binary_utility("nvdisasm")):
        sys.exit("There is no nvdisasm. Run: pip install nvidia-cuda-nvdisasm")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.cubin")).write_bytes(cubin)
        return subprocess.run([tool, path], capture_output=True, text=True, check=True).stdout


def occupancy(parts: library.Parts, registers: int, card: Card) -> float:
    """The share of a multiprocessor's threads that the kernel can keep running."""
    warps = REGISTERS // 4 // (-(-32 * registers // 256) * 256) * 4  # Each of four schedulers has a quarter.
    by_memory = card.shared_bytes // max(1, parts.shared_bytes + card.reserved_bytes)
    blocks = min(card.blocks, card.threads // parts.threads, 32 * warps // parts.threads, by_memory)
    return blocks * parts.threads / card.threads


def figures(use: Use, sass: str, card: Card) -> dict[str, Any]:
    # The cards' listings state this differently. Some hold a helper of NVIDIA's beside the kernel.
    stated = re.findall(r"REGISTERS=(\d+)", sass) or re.findall(
        r"REGCOUNT.*?@.*?\.word\s+(0x\w+)", sass, re.S
    )
    registers = max(int(count, 0) for count in stated)
    needs = {
        "registers": registers,
        "occupancy": occupancy(use.parts, registers, card),
        "shared KiB": use.parts.shared_bytes / 1024,
        "local accesses": sum(times for name, times in opcodes(sass).items() if name[:3] in ("LDL", "STL")),
    }
    if not use.block_size:
        return needs
    blocks, counts = 16 * use.parts.rows / use.block_size, executed(sass, use.trips)

    def count(*kinds: str) -> float:
        return sum(times for name, times in counts.items() if name.split(".")[0] in kinds) / blocks

    vector_loads = sum(times for name, times in counts.items() if name[:3] == "LDS" and ".128" in name)
    return needs | {
        "instructions": counts.total() / blocks,
        "shared loads": count("LDS"),
        "shared words": count("LDS") + 3 * vector_loads / blocks,
        "logic": count("LOP3", "SHF", "PRMT", "IADD3", "LEA", "SEL", "ISETP", "MOV"),
        "opcodes": dict(counts),
    }


def report(only: str, cards: Sequence[str]) -> list[dict[str, Any]]:
    from cipherbench.crypto.backends.cuda import assembler

    compiler, rows = Compiler(), []
    for architecture in cards:
        card, listings = CARDS[architecture], dict[bytes, str]()
        for use in (each for each in uses(card) if re.search(only, each.label)):
            if gcm.CLMAD in use.name and not assembler.ptxas():
                print(f"{use.label} is left out, since {assembler.NO_ASSEMBLER}", file=sys.stderr)
                continue
            cubin = compiler.cubin(use, card)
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
        if re.match("aes-128-(ecb|ctr)", row["kernel"]) and row[figure] > limit:
            yield f"{name} takes {row[figure]:g} {figure} a block, and the limit is {limit}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="a pattern for the kernels to show, such as aes-128"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with a count of every opcode")
    parser.add_argument("--cards", nargs="+", choices=CARDS, default=list(CARDS))
    parser.add_argument(
        "--assemble", action="store_true", help="only put the kernels that use clmad into CIPHERBENCH_CUBINS"
    )
    arguments = parser.parse_args()
    if importlib.util.find_spec("numba_cuda") is None:
        print('The GPU kernels were not compiled. On Linux or Windows, run: pip install ".[cuda]"')
        return
    if arguments.assemble:
        for card in (CARDS[name] for name in arguments.cards if gcm.CLMAD in CARDS[name].ghash):
            assemble_for(card)
        return
    if not (rows := report(arguments.only, arguments.cards)):
        parser.error(f"no kernel matches {arguments.only!r}")
    if arguments.json:
        json.dump(rows, sys.stdout)
    else:
        print("GPU machine code. Instructions, loads and logic are those executed for one block.")
        table = pd.DataFrame(rows).drop(columns=["opcodes", "local accesses"], errors="ignore")
        print(
            table.to_string(
                index=False,
                na_rep="",
                formatters={"occupancy": "{:.0%}".format},
                float_format="{:.0f}".format,
            )
        )
    sys.exit("\n".join(fault for row in rows for fault in faults(row)) or None)


if __name__ == "__main__":
    main()
