"""A stand-in for NVIDIA's driver, under the real numba-cuda, its real bindings and its real compiler.

The simulator replaces all of those, and so accepts calls that they would refuse. Here only the driver is
replaced. A kernel's PTX is run by `ptx_interpreter`. A stream does its work as late as it may, when someone
waits for it, so that a buffer which is reused too soon gives a wrong result.
"""

import ctypes
import fcntl
import functools
import itertools
import os
import threading
import traceback
from collections import defaultdict, deque
from ctypes import c_char_p, c_float, c_int, c_uint, c_uint64, c_void_p
from pathlib import Path

import mock_host
import numpy as np
from ptx_interpreter import Kernel, find_memory
from ptx_to_c import CompiledKernel

INVALID_VALUE, OUT_OF_MEMORY, DEVICE_UNAVAILABLE, INVALID_CONTEXT, UNKNOWN = 1, 2, 46, 201, 999
EXCLUSIVE_PROCESS = 3
CAN_MAP_HOST_MEMORY, COMPUTE_MODE = 19, 20
MULTIPROCESSOR_COUNT, CAPABILITY_MAJOR, CAPABILITY_MINOR, MOST_SHARED_MEMORY = 16, 75, 76, 97
MEMORY_TYPE, DEVICE_ORDINAL, HOST, DEVICE = 2, 9, 1, 2
MOST_DYNAMIC_SHARED_MEMORY = 8
CONTEXT = 0xC0


class Refusal(Exception):
    """Holds the error code that a call returns."""


class LaunchConfig(ctypes.Structure):
    _fields_ = (("grid", c_uint * 3), ("block", c_uint * 3), ("shared", c_uint), ("stream", c_void_p))


def put(pointer, value, kind=c_uint64):
    kind.from_address(pointer).value = value


def narrow(argument):
    """Every argument arrives as 64 bits, of which an `int` fills only half."""
    return argument & 0xFFFFFFFF


class Driver:
    """Each method whose name starts with `cu` is the driver's function of that name."""

    def __init__(self, capability=(7, 5), memory=64 << 20, failures=None, load=Kernel, lock=None):
        """With `lock`, the path of a file, the GPU is in exclusive-process mode."""
        self.lock, self.has_context = lock, False
        self.attributes = {
            CAN_MAP_HOST_MEMORY: 1,
            COMPUTE_MODE: EXCLUSIVE_PROCESS if lock else 0,
            MULTIPROCESSOR_COUNT: 1,
            CAPABILITY_MAJOR: capability[0],
            CAPABILITY_MINOR: capability[1],
            MOST_SHARED_MEMORY: {(9, 0): 227 << 10, (8, 6): 99 << 10}.get(capability, 64 << 10),
        }
        self.memory, self.load = memory, load
        self.failures = failures or {}
        self.handles = itertools.count(0x1000, 0x10)
        self.stacks = defaultdict(list)
        self.allocations, self.pinned, self.kernels, self.ptx, self.events = {}, {}, {}, {}, {}
        self.queues = defaultdict(deque)
        self.shared_limits = defaultdict(lambda: 48 << 10)
        self.launches = 0
        self.keep = []

    def install(self, folder):
        """Must come before anything looks for the driver."""
        ctypes.CDLL(mock_host.library(folder))
        return self.attach()

    def attach(self):
        self.keep.append(ctypes.CFUNCTYPE(c_void_p, c_char_p)(self.find_function))
        hook = c_void_p.in_dll(ctypes.CDLL(mock_host.LIBRARY), "find_function")
        hook.value = ctypes.cast(self.keep[0], c_void_p).value

        from numba.cuda.codegen import CUDACodeLibrary

        load = CUDACodeLibrary.get_cufunc

        def note_ptx_and_load(library):
            if library._entry_name not in self.ptx:  # A driver is given only the machine code made from it.
                self.ptx[library._entry_name] = library.get_asm_str()
            return load(library)

        CUDACodeLibrary.get_cufunc = note_ptx_and_load

        from cipherbench.crypto.backends.cuda import assembler

        assemble = assembler.cubin

        def note_ptx_and_assemble(name, *arguments):
            self.ptx[name] = assembler.as_ptx(name, *arguments)
            return assemble(name, *arguments)

        assembler.cubin = note_ptx_and_assemble
        return self

    def find_function(self, name):
        name = name.decode()
        method = getattr(self, name, None)

        def call(*arguments):
            try:
                if name in self.failures:
                    return self.failures[name]
                if method is None:
                    raise NotImplementedError(name)
                method(*arguments)
            except Refusal as refusal:
                return refusal.args[0]
            except Exception:
                traceback.print_exc()
                return UNKNOWN
            return 0

        count = method.__code__.co_argcount - 1 if method else 0
        self.keep.append(ctypes.CFUNCTYPE(c_int, *[c_uint64] * count)(call))
        return ctypes.cast(self.keep[-1], c_void_p).value

    @property
    def stack(self):
        return self.stacks[threading.current_thread()]

    def need_context(self):
        if not self.stack:
            raise Refusal(INVALID_CONTEXT)

    def free_bytes(self):
        return self.memory - sum(map(len, self.allocations.values()))

    def copy(self, target, source, size, stream, host, device):
        self.need_context()
        find_memory(self.allocations, device, size)
        self.queues[stream].append(lambda: ctypes.memmove(target, source, size))
        if not self.is_pinned(host, size):
            self.cuStreamSynchronize(stream)

    def is_pinned(self, address, size=1):
        return any(start <= address <= start + len(memory) - size for start, memory in self.pinned.items())

    def cuInit(self):
        pass

    def cuDriverGetVersion(self, version):
        put(version, 13000 if self.attributes[CAPABILITY_MAJOR] >= 9 else 12040, c_int)

    def cuGetErrorName(self, code, text):
        from cuda.bindings.driver import CUresult

        self.keep.append(ctypes.create_string_buffer(CUresult(narrow(code)).name.encode()))
        put(text, ctypes.addressof(self.keep[-1]))

    cuGetErrorString = cuGetErrorName

    def cuDeviceGetCount(self, count):
        put(count, 1, c_int)

    def cuDeviceGet(self, device):
        put(device, 0, c_int)

    def cuDeviceGetName(self, name):
        ctypes.memmove(name, b"Mock GPU\0", 9)

    def cuDeviceGetUuid(self, uuid):
        ctypes.memset(uuid, 1, 16)

    def cuDeviceGetAttribute(self, value, attribute):
        put(value, self.attributes[narrow(attribute)], c_int)

    def cuDevicePrimaryCtxRetain(self, context):
        if self.lock and not self.has_context:
            try:
                fcntl.flock(os.open(self.lock, os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(DEVICE_UNAVAILABLE) from None
        self.has_context = True
        put(context, CONTEXT)

    def cuDevicePrimaryCtxGetState(self, device, flags, active):
        put(flags, 0, c_uint)
        put(active, self.has_context, c_int)

    def cuCtxGetCurrent(self, context):
        put(context, self.stack[-1] if self.stack else 0)

    def cuCtxSetCurrent(self, context):
        self.stack[-1:] = [context] if context else []

    def cuCtxPushCurrent(self, context):
        self.stack.append(context)

    def cuCtxPopCurrent(self, context):
        self.need_context()
        put(context, self.stack.pop())

    def cuCtxGetDevice(self, device):
        self.need_context()
        put(device, 0, c_int)

    def cuMemGetInfo(self, free, total):
        self.need_context()
        put(free, self.free_bytes())
        put(total, self.memory)

    def cuMemAlloc(self, pointer, size):
        self.need_context()
        if size > self.free_bytes():
            raise Refusal(OUT_OF_MEMORY)
        memory = np.resize(np.frombuffer(os.urandom(4099), np.uint8), size)
        self.allocations[memory.ctypes.data] = memory
        put(pointer, memory.ctypes.data)

    cuMemAllocManaged = cuMemAlloc

    def cuMemFree(self, pointer):
        del self.allocations[pointer]

    def cuMemHostAlloc(self, pointer, size):
        self.need_context()
        memory = np.empty(size, np.uint8)
        self.pinned[memory.ctypes.data] = memory
        put(pointer, memory.ctypes.data)

    def cuMemHostGetDevicePointer(self, on_device, pointer):
        self.allocations[pointer] = self.pinned[pointer]
        put(on_device, pointer)

    def cuMemFreeHost(self, pointer):
        self.allocations.pop(pointer, None)
        del self.pinned[pointer]

    def cuMemcpyHtoDAsync(self, target, source, size, stream):
        self.copy(target, source, size, stream, host=source, device=target)

    def cuMemcpyDtoHAsync(self, target, source, size, stream):
        self.copy(target, source, size, stream, host=target, device=source)

    def cuMemcpyDtoDAsync(self, target, source, size, stream):
        self.need_context()
        find_memory(self.allocations, source, size), find_memory(self.allocations, target, size)
        assert abs(target - source) >= size, "a copy overlaps itself"

        def run():
            ctypes.memmove(target, source, size)
            self.launches += 1

        self.queues[stream].append(run)

    def cuMemcpyHtoD(self, target, source, size):
        self.copy(target, source, size, 0, host=source, device=target)

    def cuMemcpyDtoH(self, target, source, size):
        self.copy(target, source, size, 0, host=target, device=source)

    def cuPointerGetAttribute(self, value, attribute, address):
        pinned = self.is_pinned(address)
        if not pinned and not any(0 <= address - at < len(each) for at, each in self.allocations.items()):
            raise Refusal(INVALID_VALUE)
        put(value, {MEMORY_TYPE: HOST if pinned else DEVICE, DEVICE_ORDINAL: 0}[narrow(attribute)], c_int)

    def create(self, handle):
        self.need_context()
        put(handle, next(self.handles))

    def release(self):
        pass

    cuStreamCreate = cuEventCreate = create
    cuStreamDestroy = cuEventDestroy = cuLibraryUnload = release

    def cuStreamGetCtx(self, stream, context):
        put(context, CONTEXT)

    def cuStreamSynchronize(self, stream):
        while self.queues[stream]:
            self.queues[stream].popleft()()

    def cuCtxSynchronize(self):
        self.need_context()
        for stream in list(self.queues):
            self.cuStreamSynchronize(stream)

    def cuEventRecord(self, event, stream):
        """The clock counts a millisecond for each kernel, and each copy within the GPU."""
        self.events[event] = stream, None
        self.queues[stream].append(lambda: self.events.update({event: (stream, self.launches)}))

    def cuEventSynchronize(self, event):
        self.cuStreamSynchronize(self.events[event][0])

    def cuEventElapsedTime(self, milliseconds, start, stop):
        put(milliseconds, self.events[stop][1] - self.events[start][1], c_float)

    def cuLibraryLoadData(self, library, code):
        assert ctypes.string_at(code, 4) == b"\x7fELF"
        put(library, next(self.handles))

    def cuLibraryGetKernel(self, kernel, library, name):
        handle = next(self.handles)
        self.kernels[handle] = self.load(self.ptx[ctypes.string_at(name).decode()])
        put(kernel, handle)

    def cuKernelGetAttribute(self, value):
        put(value, 0, c_int)

    def cuKernelSetAttribute(self, attribute, value, kernel):
        if (
            narrow(attribute) != MOST_DYNAMIC_SHARED_MEMORY
            or narrow(value) > self.attributes[MOST_SHARED_MEMORY]
        ):
            raise Refusal(INVALID_VALUE)
        self.shared_limits[kernel] = narrow(value)

    def cuKernelGetFunction(self, function, kernel):
        self.need_context()
        put(function, kernel + 1)

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, blocks, function):
        assert function - 1 in self.kernels
        put(blocks, 2, c_int)

    def cuLaunchKernelEx(self, config, handle, parameters):
        self.need_context()
        config, kernel = LaunchConfig.from_address(config), self.kernels[handle]
        blocks, threads, shared_size = config.grid[0], config.block[0], config.shared
        if not blocks or config.shared > self.shared_limits[handle]:
            raise Refusal(INVALID_VALUE)
        pointers = (c_void_p * len(kernel.parameters)).from_address(parameters)
        arguments = [
            int.from_bytes(ctypes.string_at(pointer, size), "little")
            for pointer, size in zip(pointers, kernel.parameters.values(), strict=True)
        ]

        def run():
            kernel.launch(blocks, threads, shared_size, arguments, self.allocations)
            self.launches += 1

        self.queues[config.stream].append(run)


def start():
    """For a process on a `mock_host`: a T4's memory, and kernels that run as C."""
    load = functools.partial(CompiledKernel, folder=Path(os.environ["MOCK_DRIVER_FOLDER"]))
    Driver(memory=15 << 30, load=load, lock=os.environ.get("MOCK_DRIVER_LOCK")).attach()
