"""Compile every kernel to machine code without a GPU, and print what each one uses, as JSON.

With `--sass`, which needs the nvidia-cuda-nvdisasm package, it also counts the machine instructions.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from cuda.pathfinder import find_nvidia_binary_utility
from numba import cuda

from cipherbench import catalog
from cipherbench.adapters import numba_cuda
from cipherbench.kernels import scalar
from cipherbench.kernels.cuda import device, grid, library


def every_kernel():
    """Each piece of machine code once, with the names of all the ciphers that run it."""
    users, sources = defaultdict(list), {}
    for spec in filter(numba_cuda.offers, catalog.SPECS.values()):
        family = spec.algorithm.family
        for decrypt in (False,) if spec.mode.self_inverse else (False, True):
            parts = library.parts(family, spec.mode.name, decrypt)
            schedule = scalar.schedule(family)(bytes(spec.algorithm.key_size), decrypt)
            key_words = len(schedule) - parts.table.key_words
            users[parts.name, key_words].append(f"{spec.name} {'decrypt' if decrypt else 'encrypt'}")
            sources[parts.name, key_words] = grid.source_and_signature(parts, key_words, spec.iv_size // 4)
    return [(users[kernel], *source) for kernel, source in sources.items()]


def to_ptx(function, signature, capability):
    # Numba asks the current card what it is whenever it compiles a function that a kernel calls.
    card = SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=card):
        return cuda.compile_ptx(function, signature, cc=capability, launch_bounds=device.THREADS)[0]


def run(tool, *arguments):
    return subprocess.run(
        [find_nvidia_binary_utility(tool), *arguments], capture_output=True, text=True, check=True
    )


def assemble(ptx, architecture, folder):
    source, cubin = folder / "kernel.ptx", folder / "kernel.cubin"
    source.write_text(ptx)
    log = run("ptxas", "-v", f"-arch={architecture}", source, "-o", cubin).stderr
    usage = {
        "registers": int(re.search(r"Used (\d+) registers", log)[1]),
        "shared bytes": sum(map(int, re.findall(r"(\d+) bytes smem", log))),
        "local bytes": sum(map(int, re.findall(r"(\d+) bytes (?:stack frame|spill)", log))),
        "shared loads": ptx.count("ld.shared"),
        "global accesses": re.findall(r"(?:ld|st)\.global\S*", ptx),
    }
    if "--sass" in sys.argv:
        loop, inner = main_loop(run("nvdisasm", "-c", cubin).stdout)
        usage |= {
            "instructions for a piece": loop.total(),
            "in an inner loop": inner.total(),
            "by kind": dict(loop.most_common()),
        }
    return usage


def main_loop(sass):
    """How often each instruction is written in the loop over the message, and in any loop within it."""
    loops = [sass[sass.index(f"{jump[1]}:") : jump.end()] for jump in re.finditer(r"BRA `\((\S+)\)", sass)]
    main = max(loops, key=len)
    inner = max((loop for loop in loops if loop != main and loop in main), key=len, default="")
    return [Counter(re.findall(r"\*/\s+(?:@\S+ )?([A-Z]\w*)", loop)) for loop in (main, inner)]


if __name__ == "__main__":
    report = {}
    with tempfile.TemporaryDirectory() as folder:
        for names, function, signature in every_kernel():
            for major, minor in (7, 5), (9, 0):
                architecture = f"sm_{major}{minor}"
                ptx = to_ptx(function, signature, (major, minor))
                usage = assemble(ptx, architecture, Path(folder))
                report |= {f"{name} {architecture}": usage for name in names}
    json.dump(report, sys.stdout, indent=1)
