"""The GPU itself: its memory, its streams, and compiling for it.

Calls that reach the GPU belong inside `with current():`.
"""

import contextlib
import ctypes
import functools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import cuda
from numba.cuda.cudadrv import driver

from cipherbench.crypto.backends.cuda import assembler
from cipherbench.crypto.kernels.cache import cached
from cipherbench.crypto.kernels.cuda import grid, probes
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import LANES
from cipherbench.crypto.kernels.words import Array

SIMULATED = bool(numba.config.ENABLE_CUDASIM)

SIMULATED_SHAPE = (1, 1)
"""The simulator starts a Python thread for each GPU thread, so more of them only cost time."""

_DEFAULT_SHARED_BYTES = 48 << 10
"""A kernel must ask for more shared memory than this."""
_MAKE_ROOM = "Stop other programs that use the GPU, or ask for less."

Stream = Any

_lock = threading.RLock()
_unshared = threading.Lock()
"""This is held while freeing memory or simulating a kernel, which Numba cannot do in two threads at once."""


class Gpu(NamedTuple):
    number: int
    name: str
    compute_capability: tuple[int, int]
    multiprocessors: int
    memory: int
    driver_version: tuple[int, int]
    """The newest CUDA that the driver supports."""
    shared_bytes: int
    """The most shared memory that a block can have."""


@dataclass(frozen=True, slots=True)
class Memory:
    """Bytes on the GPU, and the array that keeps them allocated. The simulator's are on the host."""

    address: int
    size: int
    owner: Any

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, span: slice) -> "Memory":
        start, stop, _ = span.indices(self.size)
        return Memory(self.address + start, stop - start, self.owner)


@functools.cache
def gpu() -> Gpu:
    """The GPU that was current at the first call. All threads use that one from then on."""
    if SIMULATED:
        return Gpu(0, "simulator", (0, 0), 1, 0, (0, 0), 4 << 10)  # Few copies of a table are quick to fill.
    context = cuda.current_context()
    found = context.device
    major, minor = found.compute_capability
    return Gpu(
        int(found.id),
        found.name,
        (major, minor),
        found.MULTIPROCESSOR_COUNT,
        int(context.get_memory_info().total),
        driver.driver.get_version(),
        max(found.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, _DEFAULT_SHARED_BYTES),
    )


def is_exclusive() -> bool:
    """Whether the GPU serves one process at a time. Asking does not take the GPU."""
    exclusive = driver.binding.CUcomputemode.CU_COMPUTEMODE_EXCLUSIVE_PROCESS
    return int(exclusive) == _chosen_gpu().COMPUTE_MODE


def is_open() -> bool:
    """Whether this process is using the GPU already, through this package or another."""
    _, active = driver.driver.cuDevicePrimaryCtxGetState(_chosen_gpu().id)
    return bool(active)


def _chosen_gpu() -> Any:
    return cuda.gpus.current or cuda.gpus[0]


@contextlib.contextmanager
def current() -> Iterator[None]:
    """Give the calling thread the GPU, and keep other threads waiting."""
    with _lock, borrowed():
        yield


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """Give the GPU to a thread that works for the one inside `current()`."""
    try:
        with cuda.gpus[gpu().number]:
            yield
    except Exception as error:  # An error of cuda.core gives the driver's code only in its text.
        if "CUDA_ERROR_OUT_OF_MEMORY" not in str(error):
            raise
        raise MemoryError(f"The GPU's driver is out of memory. {_MAKE_ROOM}") from error


class Kernel:
    """A kernel that is compiled for the GPU, or loaded from disk. Its function needs a unique name.

    One that uses `clmad` goes through `assembler.py`, under the name `assembled_as`.
    """

    def __init__(
        self, source: grid.Source, threads: int, shared_bytes: int, assembled_as: str | None = None
    ) -> None:
        self._threads, self._shared_bytes = threads, shared_bytes
        if SIMULATED:
            self.dispatcher = _compile(*source, {})
            return
        if assembled_as:
            from cuda import core

            code = assembler.cubin(assembled_as, source, threads, gpu().compute_capability)
            module = cuda.current_context().create_module_image(core.ObjectCode.from_cubin(code))
            self._loaded = module.get_function(assembled_as)
        else:
            self.dispatcher = _compile(*source, grid.options(threads))
            (compiled,) = self.dispatcher.overloads.values()
            self._loaded = compiled.library.get_cufunc()
        if shared_bytes > _DEFAULT_SHARED_BYTES:
            limit = driver.binding.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.driver.cuKernelSetAttribute(limit, shared_bytes, self._loaded.handle, gpu().number)
        self._most_blocks = blocks_at_once(self._loaded.handle, threads, shared_bytes)

    @property
    def most_threads(self) -> int:
        """How many of its threads the whole GPU runs at once."""
        return math.prod(SIMULATED_SHAPE) if SIMULATED else self._most_blocks * self._threads

    def bind(self, stream: Stream, threads: int, *arguments: Any) -> Callable[[], None]:
        """A function that queues the kernel, with so many threads or all that the GPU runs at once.

        It takes `Memory` for pointers, and `int` for 64-bit signed integers, alone or in tuples.
        """
        if SIMULATED:
            return functools.partial(self._simulate, arguments)

        # `kernel[blocks, threads](...)` ends in this same call, but first inspects the type of every round
        # key. That takes so long that the GPU would stand idle between kernels.
        from cuda import core

        values = [
            value.address if isinstance(value, Memory) else value
            for argument in arguments
            for value in (argument if isinstance(argument, tuple) else [argument])
        ]
        blocks = min(-(-threads // self._threads), self._most_blocks)
        shape = core.LaunchConfig(grid=blocks, block=self._threads, shmem_size=self._shared_bytes)
        launch = functools.partial(core.launch, as_core_stream(stream), shape, self._loaded.kernel, *values)
        vars(launch)["arguments"] = arguments  # This keeps their memory allocated.
        return launch

    def _simulate(self, arguments: tuple[Any, ...]) -> None:
        """Run in the simulator. Ctrl-C does not stop its threads, so the pool waits until none can write."""

        def simulated(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(
                    _simulated_bytes(each) if isinstance(each, Memory) else each for each in argument
                )
            return as_array(argument) if isinstance(argument, Memory) else argument

        with _unshared, ThreadPoolExecutor(1) as pool:
            configured = self.dispatcher[(*SIMULATED_SHAPE, 0, self._shared_bytes)]
            pool.submit(configured, *map(simulated, arguments)).result()


def blocks_at_once(kernel_handle: Any, threads: int, shared_bytes: int) -> int:
    """How many blocks of so many threads the whole GPU can run of a loaded kernel."""
    in_context = driver.driver.cuKernelGetFunction(kernel_handle)
    on_each = driver.driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(in_context, threads, shared_bytes)
    return gpu().multiprocessors * max(on_each, 1)


_kernels: dict[str, Kernel] = {}


def kernel(
    parts: Parts,
    key_words: int,
    iv_words: int,
    make: Any = grid.source_and_signature,
    assembled: bool = False,
) -> Kernel:
    """The compiled kernel. By default it takes `source, target, size, key_table, key, iv`."""
    name = parts.name_for(key_words)
    if name not in _kernels:
        with current():
            source = make(parts, key_words, iv_words)
            _kernels[name] = Kernel(source, parts.threads, parts.shared_bytes, name if assembled else None)
    return _kernels[name]


@functools.cache
def probe_kernel() -> Kernel:
    return Kernel(probes.adding(), LANES, 0)


def _compile(function: Callable[..., None], signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return cached(function, lambda cache: cuda.jit(signature, cache=cache, **options)(function))


@functools.cache
def as_core_stream(stream: Stream) -> Any:
    from cuda import core

    return core.Stream.from_handle(int(stream.handle))


def new_stream() -> Stream:
    return cuda.stream()


def wait_for(stream_handle: int | None) -> None:
    """Wait for another library's stream or, if it names none, for all work on the GPU."""
    if stream_handle and not SIMULATED:
        cuda.external_stream(stream_handle).synchronize()
    else:
        cuda.synchronize()


def free_memory() -> float:
    context = cuda.current_context()
    if not SIMULATED:
        with _unshared:
            context.memory_manager.deallocations.clear()  # Numba frees dropped arrays only now and then.
    return context.get_memory_info().free


def allocate(size: int, count: int) -> list[Memory]:
    """Allocate `count` buffers of `size` bytes on the GPU, or raise `MemoryError`."""
    free = free_memory()
    if size * count <= free:
        try:
            arrays = [cuda.device_array(size, np.uint8) for _ in range(count)]
            return [Memory(interface(array)["data"][0], size, array) for array in arrays]
        except driver.CudaAPIError as error:
            if "OUT_OF_MEMORY" not in str(error):
                raise
    raise MemoryError(
        f"The GPU cannot hold this: {size * count:,} bytes are needed and {free:,} are free. {_MAKE_ROOM}"
    )


def allocate_pinned(size: int) -> Array:
    """Host memory that the GPU can copy to and from while the CPU does something else."""
    return cuda.pinned_array(size, np.uint8)


def is_pinned(array: Array) -> bool:
    """Whether the GPU can copy the whole array directly, which it cannot if its rows have gaps."""
    if SIMULATED or not array.size or not array.flags.c_contiguous:
        return False
    first, host = array.ctypes.data, int(driver.binding.CUmemorytype.CU_MEMORYTYPE_HOST)
    return all(_pointer_attribute("MEMORY_TYPE", end) == host for end in (first, first + array.nbytes - 1))


def gpu_holding(memory: Memory) -> int | None:
    """The number of the GPU that this memory was allocated for, or None if the driver does not know it."""
    return 0 if SIMULATED else _pointer_attribute("DEVICE_ORDINAL", memory.address)


def _pointer_attribute(name: str, address: int) -> int | None:
    """Ask the driver directly, since Numba would raise and log an error for any ordinary address."""
    attribute = getattr(driver.binding.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{name}")
    error, value = driver.binding.cuPointerGetAttribute(attribute, address)
    return None if int(error) else int(value)


def interface(array: Any) -> dict[str, Any]:
    """An array's `__cuda_array_interface__`. The simulator's arrays have only NumPy's, which is alike."""
    return getattr(array, "__cuda_array_interface__", None) or array.__array_interface__


def as_array(memory: Memory, shape: tuple[int, ...] | None = None, stride: int | None = None) -> Any:
    """A Numba device array of the same bytes. It is flat, or has rows that start `stride` bytes apart."""
    shape, strides = shape or (len(memory),), None if stride is None else (stride, 1)
    if SIMULATED:
        on_host = np.ndarray(shape, np.uint8, _simulated_bytes(memory), strides=strides)
        return cuda.cudadrv.devicearray.FakeCUDAArray(on_host)
    description = {"shape": shape, "strides": strides, "typestr": "|u1", "data": (memory.address, False)}
    return cuda.from_cuda_array_interface(description | {"version": 3}, memory.owner)


def _simulated_bytes(memory: Memory) -> Array:
    raw: Any = (ctypes.c_uint8 * len(memory)).from_address(memory.address)
    raw.owner = memory.owner
    return np.frombuffer(raw, np.uint8)


# An array's own copy methods take only whole arrays, and checking them costs more than a short copy does.
def upload(target: Memory, source: Array, size: int, stream: Stream) -> None:
    if SIMULATED:
        _simulated_bytes(target)[:size] = source.reshape(-1).view(np.uint8)[:size]
    elif size:
        driver.driver.cuMemcpyHtoDAsync(target.address, source.ctypes.data, size, stream.handle)


def download(target: Array, source: Memory, size: int, stream: Stream) -> None:
    if SIMULATED:
        target.reshape(-1)[:size] = _simulated_bytes(source)[:size]
    elif size:
        driver.driver.cuMemcpyDtoHAsync(target.ctypes.data, source.address, size, stream.handle)


def copy(target: Memory, source: Memory, size: int, stream: Stream) -> None:
    if SIMULATED:
        _simulated_bytes(target)[:size] = _simulated_bytes(source)[:size]
    else:
        driver.driver.cuMemcpyDtoDAsync(target.address, source.address, size, stream.handle)


def seconds(work: Callable[[], object], stream: Stream) -> float:
    """How long the GPU takes, by its own clock, over what `work` queues on `stream`."""
    start, stop = cuda.event(), cuda.event()
    start.record(stream)
    work()
    stop.record(stream)
    stop.synchronize()
    return start.elapsed_time(stop) / 1000
