"""The GPU itself: its memory, its streams, and compiling for it. The one module that imports `numba.cuda`.

Calls that reach the card belong inside `with current():`.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import cuda
from numba.cuda.cudadrv import driver

from cipherbench.kernels.words import Array

SIMULATED = bool(numba.config.ENABLE_CUDASIM)

THREADS = 1024
"""In a block. Each multiprocessor gets one block, and so fills its table once however long the message is."""
SIMULATED_SHAPE = (1, 1)
"""The simulator starts a Python thread for each GPU thread, so more of them only cost time."""

# Without link-time optimisation, a card runs the very PTX that can be inspected without one.
_OPTIONS = {} if SIMULATED else {"launch_bounds": THREADS, "lto": False, "debug": False, "opt": True}

DeviceArray = Any
Stream = Any

_lock = threading.RLock()


class Card(NamedTuple):
    number: int
    name: str
    compute_capability: tuple[int, int]
    multiprocessors: int
    memory: int
    driver_version: tuple[int, int]
    """The newest CUDA that the driver supports."""


@functools.cache
def card() -> Card:
    """The GPU that was current at the first call. All threads use that one from then on."""
    if SIMULATED:
        return Card(0, "simulator", (0, 0), 1, 0, (0, 0))
    context = cuda.current_context()
    gpu = context.device
    major, minor = gpu.compute_capability
    memory = int(context.get_memory_info().total)
    return Card(
        gpu.id, gpu.name, (major, minor), gpu.MULTIPROCESSOR_COUNT, memory, driver.driver.get_version()
    )


@contextlib.contextmanager
def current() -> Iterator[None]:
    """Give the calling thread the card, and keep other threads waiting."""
    with _lock, cuda.gpus[card().number]:
        yield


def compile_kernel(function: Callable[..., None], signature: tuple[Any, ...]) -> Any:
    """Compile for the card, or load from disk. The function's qualified name must tell it from all others."""
    try:
        return cuda.jit(signature, cache=True, **_OPTIONS)(function)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
    print("No folder can hold a compiled GPU kernel; set NUMBA_CACHE_DIR to keep it.", file=sys.stderr)
    return cuda.jit(signature, **_OPTIONS)(function)


@functools.cache
def launcher(kernel: Any, stream: Stream) -> Callable[..., None]:
    """A function that queues `kernel` on `stream`, across the whole card.

    It takes device arrays for pointers, and `int` for 64-bit signed integers, alone or in tuples.
    """
    if SIMULATED:
        return functools.partial(_simulate, kernel)

    # `kernel[blocks, threads](...)` ends in this same call, but first inspects the type of every round key.
    # That takes so long that the card would stand idle between kernels, and be timed doing so.
    from cuda import core

    (compiled,) = kernel.overloads.values()
    loaded = compiled.library.get_cufunc().kernel
    queue = core.Stream.from_handle(int(stream.handle))
    shape = core.LaunchConfig(grid=card().multiprocessors, block=THREADS)

    def launch(*arguments: Any) -> None:
        values: list[int] = []
        for argument in arguments:
            if isinstance(argument, tuple):
                values += argument
            else:
                values.append(argument if isinstance(argument, int) else argument.device_ctypes_pointer.value)
        core.launch(queue, shape, loaded, *values)

    return launch


def _simulate(kernel: Any, *arguments: Any) -> None:
    """Ctrl-C does not stop the simulator's threads. Leaving the pool waits for them, so none writes later."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kernel[SIMULATED_SHAPE], *arguments).result()


def new_stream() -> Stream:
    return cuda.stream()


def free_memory() -> float:
    context = cuda.current_context()
    if not SIMULATED:
        context.memory_manager.deallocations.clear()  # Numba frees dropped arrays only now and then.
    return context.get_memory_info().free


def allocate(length: int, count: int, dtype: Any = np.uint8) -> list[DeviceArray]:
    """`count` arrays on the card, or `MemoryError`."""
    size, free = length * np.dtype(dtype).itemsize, free_memory()
    if size * count <= free:
        try:
            return [cuda.device_array(length, dtype) for _ in range(count)]
        except driver.CudaAPIError as error:
            if "OUT_OF_MEMORY" not in str(error):
                raise
    raise MemoryError(
        f"The GPU cannot hold this: {size * count:,} bytes are needed and {free:,} are free. "
        "Stop other programs that use the card, or ask for less."
    )


def allocate_pinned(size: int) -> Array:
    """Host memory that the card can copy to and from while the CPU does something else."""
    return cuda.pinned_array(size, np.uint8)


# An array's own copy methods take only whole arrays, and checking them costs more than a short copy does.
def upload(target: DeviceArray, source: Array, size: int, stream: Stream) -> None:
    driver.host_to_device(target, source, size, stream=stream)


def download(target: Array, source: DeviceArray, size: int, stream: Stream) -> None:
    driver.device_to_host(target, source, size, stream=stream)


def seconds(work: Callable[[], object], stream: Stream) -> float:
    """How long the card takes, by its own clock, over what `work` queues on `stream`."""
    start, stop = cuda.event(), cuda.event()
    start.record(stream)
    work()
    stop.record(stream)
    stop.synchronize()
    return start.elapsed_time(stop) / 1000
