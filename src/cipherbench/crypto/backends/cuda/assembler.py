"""Machine code for the kernels that use `clmad`, which Numba's own CUDA may be too old to assemble.

Numba still compiles such a kernel to PTX, in which the instruction is only text. `ptxas` of CUDA 13.3 or
later then assembles that. The result is kept in a folder, so a host without that tool can be given the files.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

import platformdirs
from numba import cuda

from cipherbench.crypto import notices
from cipherbench.crypto.kernels import sources
from cipherbench.crypto.kernels.cuda import grid, probes, rows
from cipherbench.errors import BackendUnavailable

FOLDER_VARIABLE = "CIPHERBENCH_CUBINS"
OLDEST_RELEASE, PTX_VERSION = (13, 3), "9.3"
"""The CUDA that brought `clmad`, and its PTX."""
NO_ASSEMBLER = "ptxas of CUDA 13.3 or later is not installed. Run: pip install --no-deps nvidia-cuda-nvcc"


def folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_path("cipherbench") / "cubins")


def path_of(name: str, capability: tuple[int, int]) -> Path:
    """Where a kernel's machine code is kept. It depends on the sources and the card, and not on the host."""
    digest = sources.digest(sources.with_imports(rows.__name__, probes.__name__))
    return folder() / "{}-sm_{}{}-{}.cubin".format(name, *capability, digest)


@functools.cache
def ptxas() -> str | None:
    """A `ptxas` that knows `clmad`: that of NVIDIA's wheel, or else the one on the PATH."""
    in_wheels = [
        str(file.locate())
        for wheel in metadata.distributions(name="nvidia-cuda-nvcc")
        for file in wheel.files or ()
        if file.stem == "ptxas"
    ]
    for path in filter(None, [*in_wheels, shutil.which("ptxas")]):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
        release = re.search(r"release (\d+)\.(\d+)", said)
        if release and (int(release[1]), int(release[2])) >= OLDEST_RELEASE:
            return path
    return None


def cubin(name: str, source: grid.Source, threads: int, capability: tuple[int, int]) -> bytes:
    """The machine code of a kernel, in which it has this name."""
    path = path_of(name, capability)
    if path.exists():
        return path.read_bytes()
    code = _assembled(as_ptx(name, source, threads, capability), capability)
    try:
        _keep(code, path)
    except OSError as error:
        print(
            f"A compiled kernel cannot be kept: {error}. Set {FOLDER_VARIABLE} to keep it.",
            file=notices.stream(),
        )
    return code


def as_ptx(name: str, source: grid.Source, threads: int, capability: tuple[int, int]) -> str:
    bounds = grid.options(threads)["launch_bounds"]
    ptx: str = cuda.compile_ptx(*source, abi="numba", cc=capability, debug=False, launch_bounds=bounds)[0]
    [mangled_name] = re.findall(r"\.entry (\w+)", ptx)
    version = re.findall(r"\.version (\S+)", ptx)[0]
    newer = max(version, PTX_VERSION, key=lambda text: tuple(map(int, text.split("."))))
    return ptx.replace(mangled_name, name).replace(f".version {version}", f".version {newer}")


def _assembled(ptx: str, capability: tuple[int, int]) -> bytes:
    if not (tool := ptxas()):
        raise BackendUnavailable(NO_ASSEMBLER)
    with tempfile.TemporaryDirectory() as scratch:
        source, result = Path(scratch, "kernel.ptx"), Path(scratch, "kernel.cubin")
        source.write_text(ptx, "utf-8")
        command = [tool, "--gpu-name=sm_{}{}".format(*capability), "--output-file", str(result), str(source)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            raise BackendUnavailable(f"ptxas failed: {' '.join(finished.stderr.split())}")
        return result.read_bytes()


def _keep(code: bytes, path: Path) -> None:
    """The file gets its name only once it is whole, since it will be run as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(code)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
