"""What the back ends of C libraries share. A subclass only says what it has, and how to call it."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cipherbench.crypto.backends.c_libraries import finding
from cipherbench.crypto.backends.contract import Backend, Guard, Native, Prepared, Step, Stream, Traits
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels import compiler, guard
from cipherbench.crypto.kernels.native import adapters
from cipherbench.crypto.kernels.simd.pointers import CACHE_LINE
from cipherbench.errors import BackendUnavailable

TRAITS = Traits(library=True, may_crash=True, on_vectors=("aes", "chacha20"))
_FEEDS_BACK_CIPHERTEXT = ("cbc", "cfb")
_NO_TARGET = memoryview(bytearray())


class CLibrary(Backend):
    """A back end whose every call goes through its adapters."""

    TRAITS = TRAITS
    PACKAGE: finding.Package

    @abstractmethod
    def may_have(self, spec: Spec) -> bool:
        """Whether some build of the library has the cipher, exactly as the catalog defines it."""

    @abstractmethod
    def has(self, spec: Spec) -> bool:
        """Whether the build that is loaded has it. This is asked only if `may_have` is true."""

    @abstractmethod
    def without_key(self, step: Step) -> Native:
        """A new context of the library for this step, with both adapters. Its key is set afterwards."""

    def __init__(self) -> None:
        self._has = functools.cache(self.has)

    @functools.cached_property
    def library(self) -> finding.Loaded:
        if reason := compiler.obstacle():
            raise BackendUnavailable(f"{self.PACKAGE.name} is called from compiled code. {reason}")
        return finding.load(self.PACKAGE)

    def check(self) -> None:
        _ = self.library

    def offers(self, spec: Spec) -> bool:
        if spec.own or not self.may_have(spec.plain):
            return False
        try:
            return self._has(spec.plain)
        except BackendUnavailable:
            return True  # Whoever asks for the cipher is then told how to install the library.

    def describe(self) -> dict[str, str]:
        return {"library": f"{self.PACKAGE.name} {self.library.build}"}

    def version(self, spec: Spec) -> str:
        return self.describe()["library"]

    def in_parts(self, spec: Spec) -> bool:
        return spec.mode.seekable or spec.mode.name in _FEEDS_BACK_CIPHERTEXT

    def has_native(self, spec: Spec, setup: bool) -> bool:
        return True

    def prepare(self, step: Step) -> Prepared:
        return _Calls(step, functools.partial(self.without_key, step), self.PACKAGE.name)


class _Context(NamedTuple):
    """A context of the library whose key is set."""

    adapter: int
    state_address: int
    state: memoryview
    native: Native


class _Calls(Prepared):
    def __init__(self, step: Step, without_key: Callable[[], Native], name: str) -> None:
        super().__init__(step)
        self._without_key = without_key
        self._name = name
        self._call = adapters.from_python()
        # A context serves one thread at a time. Taking one from a list and putting it back is atomic.
        self._idle = [self._new_context()]

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        context = self._own_context()
        succeeded = self._call(context.adapter, context.state_address, source, target, iv, aad or b"")
        self._idle.append(context)
        if not succeeded and not (self.step.decrypt and self.step.spec.mode.tag_size):
            raise ValueError(
                f"{self._name} refused a message of {len(source):,} bytes of {self.step.spec.name}."
            )
        return succeeded

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        """In CBC and CFB, each part is a message whose IV is the last block of ciphertext before it."""
        block_size = self.step.spec.algorithm.block_size

        def update(source: memoryview, target: memoryview) -> None:
            nonlocal iv
            if len(source):
                last_read = bytes(source[-block_size:])  # In place, the result overwrites it.
                self.run(source, target, iv, None)
                iv = last_read if self.step.decrypt else bytes(target[-block_size:])

        return Stream(update)

    def guard(self, padded: bool, longest: int) -> Guard:
        context, step = self._own_context(), self.step
        rules = guard.rules(step.spec, step.decrypt, padded, longest, True)
        return guard.bound(rules, context, adapter=context.adapter, adapter_state=context.state_address)

    def native(self, setup: bool) -> Native:
        context = self._own_context()
        return context.native._replace(state=context.state.tobytes())

    def _own_context(self) -> _Context:
        """One that nothing else uses until it is put back."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_context()

    def _new_context(self) -> _Context:
        native = self._without_key()
        room = np.empty(len(native.state) + CACHE_LINE, np.uint8)
        offset = -room.ctypes.data % CACHE_LINE
        state = room.data[offset : offset + len(native.state)]
        state[:] = native.state
        address = room.ctypes.data + offset
        if not self._call(native.for_a_key, address, self.step.key, _NO_TARGET, b"", b""):
            raise ValueError(f"{self._name} refuses this key of {self.step.spec.name}.")
        return _Context(native.for_a_message, address, state, native)


class Handle:
    """An object of a C library, which is freed with the last reference to this."""

    def __init__(self, address: int, free: Callable[[int], object]) -> None:
        if not address:
            raise MemoryError("A C library could not allocate its context.")
        self.address = address
        self._free = free

    def __del__(self) -> None:
        if hasattr(self, "_free"):
            self._free(self.address)
