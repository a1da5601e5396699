"""Back ends for the peers that need a little C or C++ around them, and so cannot be part of the package.

Every shim has the functions that `shim.h` declares. It is built with the machine's compiler.
"""

import atexit
import ctypes
import functools
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.c_libraries.base import TRAITS, Handle
from cipherbench.crypto.backends.contract import Backend, Batch, BatchFunction, Native, Prepared, Step
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.native import adapters
from cipherbench.crypto.kernels.native.adapters import call_c, message_at
from cipherbench.crypto.kernels.simd.pointers import array_at
from cipherbench.errors import BackendUnavailable

_STATE = adapters.record("run_one", "cipher")


def build(source: str, *ways_to_link: Callable[[], list[Any]]) -> Path:
    """Compile a shim with `$CC` or `$CXX`, and link it in the first way that works."""
    variable, default = ("CC", "cc") if source.endswith(".c") else ("CXX", "c++")
    compiler = shlex.split(os.environ.get(variable, default))
    if shutil.which(compiler[0]) is None:
        raise BackendUnavailable(f"There is no compiler {compiler[0]!r}.")
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)  # Until then, each worker process loads it.
    built = Path(folder, "shim.so")
    command = [*compiler, "-O2", "-shared", "-fPIC", Path(__file__).with_name(source), "-o", built]
    for arguments in filter(None, (way() for way in ways_to_link)):
        process = subprocess.run([*command, *arguments], capture_output=True, text=True)
        if not process.returncode:
            return built
    first_line, _, _ = process.stderr.strip().partition("\n")
    raise BackendUnavailable(f"The compiler said: {first_line}.")


def register(name: str, path: Path, ciphers: Collection[str]) -> None:
    registry.register(registry.Entry(name, functools.partial(Shim, name, path, ciphers)))


class Shim(Backend):
    TRAITS = TRAITS._replace(batches=True)

    def __init__(self, name: str, path: Path, ciphers: Collection[str]) -> None:
        self._name = name
        self._ciphers = ciphers
        self._library = ctypes.PyDLL(str(path))  # Its calls keep the GIL, since a shim is for one thread.
        self._library.version.restype = ctypes.c_char_p
        self._library.new_cipher.restype = ctypes.c_void_p

    def offers(self, spec: Spec) -> bool:
        return spec.name in self._ciphers

    def describe(self) -> dict[str, str]:
        return {"library": f"{self._name} {self._library.version().decode()}"}

    def version(self, spec: Spec) -> str:
        return self.describe()["library"]

    def has_native(self, spec: Spec, setup: bool) -> bool:
        return not setup

    def in_parts(self, spec: Spec) -> bool:
        return False

    def prepare(self, step: Step) -> Prepared:
        return _Keyed(step, self._library)

    def prepare_batch(self, step: Step) -> BatchFunction:
        return _Keyed(step, self._library).run_batch


class _Keyed(Prepared):
    def __init__(self, step: Step, library: ctypes.PyDLL) -> None:
        super().__init__(step)
        self._library = library
        settings = step.spec.name.encode(), step.key, len(step.key), step.spec.iv_size, step.decrypt
        address = _call(library.new_cipher, *settings)
        self._cipher = Handle(address, functools.partial(_call, library.free_cipher))

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        size, aad = min(len(source), len(target)), aad or b""
        return not _call(self._library.run_one, self._cipher.address, source, target, size, iv, aad, len(aad))

    def run_batch(self, batch: Batch) -> Collection[int]:
        """A shim takes only plain rows that lie one after another. `Cipher` runs other messages singly."""
        columns, count = (batch.sources, batch.targets, batch.ivs), len(batch.sources)
        are_rows = all(isinstance(column, np.ndarray) and column.flags.c_contiguous for column in columns)
        if not are_rows or batch.padded or batch.aads is not None or not hasattr(self._library, "run_many"):
            return range(count)
        size = min(batch.sources.shape[1], batch.targets.shape[1])
        arguments = batch.sources, batch.targets, size, batch.ivs, count
        return range(count if _call(self._library.run_many, self._cipher.address, *arguments) else 0)

    def native(self, setup: bool) -> Native:
        run_one = ctypes.cast(self._library.run_one, ctypes.c_void_p).value
        state = adapters.packed(_STATE, run_one=run_one, cipher=self._cipher.address)
        return Native(adapters.compile_adapter("a native call to a shim", _message), state, owner=self)


def _call(function: Any, *arguments: Any) -> int:
    """Call C with a whole register for each argument, which is a number or a buffer."""
    words = (
        each if isinstance(each, int) else np.frombuffer(each, np.uint8).ctypes.data for each in arguments
    )
    return function(*map(ctypes.c_void_p, words))


def _message(address: int) -> bool:
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    size = min(message.size, message.result)  # This leaves out the tag.
    buffers = message.source, message.target, size, message.iv, message.aad, message.aad_size
    return call_c(state.run_one, (state.cipher, *buffers)) == 0
