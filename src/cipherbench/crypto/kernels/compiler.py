"""How kernels are compiled and cached.

Numba's own cache notices a change only in the file of the function it was asked to compile, and never finds
a closure again. So each kernel is cached under a name that holds a digest of the target processor, of Numba's
settings and of the kernel's sources: the modules that it is built from, and all that they import. A stale
kernel is then a file that nothing asks for.
"""

import functools
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, TypeVar

import llvmlite
import numba
from llvmlite import binding
from numba import types
from numba.core import cgutils, event
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable

from cipherbench.crypto import notices
from cipherbench.crypto.kernels import sources
from cipherbench.crypto.kernels.cache import cached
from cipherbench.errors import BackendUnavailable

Function = TypeVar("Function", bound=Callable[..., Any])

Kernel = Callable[[Any, memoryview, memoryview, Any], None]
"""A mode over a message: `kernel(round_keys, source, target, iv)`, with `target` as long as `source`.

The two may overlap in any way. A mode that cannot seek leaves its state in `iv`, and RC4 in `round_keys`, so
that another call carries on.
"""
Schedule = Callable[[bytes, bool], Any]
"""A key schedule: `schedule(key, decrypt)` gives the round keys, an array of 32-bit words."""

READABLE = types.MemoryView(types.uint8, 1, "C", readonly=True)
WRITABLE = types.MemoryView(types.uint8, 1, "C", readonly=False)
ROUND_KEYS = types.uint32[::1]
ALLOCATING = {"nogil": True}
BARE = {"nogil": True, "_nrt": False}
"""Numba's options. Code that makes no array need count no references, which would put calls in its loops."""
WITH_PYTHON = {"_nrt": False}
_NOT_COMPILED = "The kernels must be compiled, and NUMBA_DISABLE_JIT is set. Unset it."
_SETTINGS = (
    *("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "DEBUG_JIT", "DEBUG_NRT"),
    *("EXTEND_VARIABLE_LIFETIMES", "LLVM_REFPRUNE_PASS", "LLVM_REFPRUNE_FLAGS"),
)


def inline(function: Function) -> Function:
    """Let kernels call `function`, at no cost. It stays a plain function that Python can call too."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True)(function)


def splice(function: Function) -> Function:
    """Like `inline`, for the outer layers of a kernel: pasted in before typing, so they compile only once."""
    return numba.njit(inline="always")(function)


@functools.cache
def target() -> tuple[str, str, frozenset[str]]:
    """The architecture, processor and features that Numba is compiling for."""
    triple, processor, features = cpu_target.target_context.codegen().magic_tuple()
    enabled = frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))
    return triple.split("-")[0], processor, enabled


def settings() -> dict[str, str]:
    """Those of Numba that change the machine code. They come from the environment or `.numba_config.yaml`."""
    numba.config.reload_config()  # As the compiler will.
    return {name.lower(): repr(getattr(numba.config, name)) for name in _SETTINGS}


def obstacle() -> str | None:
    """The reason and the cure if Numba is set to make no code, or code that this processor cannot run."""
    if numba.config.DISABLE_JIT:
        return _NOT_COMPILED
    if asked := numba.config.CPU_FEATURES:
        here = binding.get_host_cpu_features()
        if lacking := [name for name in here if not here[name] and f"+{name}" in asked.split(",")]:
            return f"NUMBA_CPU_FEATURES asks for {', '.join(lacking)}, which this processor lacks. Unset it."
    return None


def compile_schedule(name: str, schedule: Callable[..., Any]) -> Schedule:
    return compile_function(
        name, schedule, ROUND_KEYS(READABLE, types.boolean), [schedule.__module__], ALLOCATING
    )


def compile_kernel(name: str, mode: Callable[..., None], *modules: str) -> Kernel:
    """Compile the loop that a mode has built from `modules`. `name` must tell it from every other kernel."""
    signature = types.void(ROUND_KEYS, READABLE, WRITABLE, READABLE)
    return compile_function(name, _entry, signature, modules, _mode=mode)


@intrinsic
def apart_or_same(_: Any, source: Any, target: Any) -> Any:
    """`source`, unless `target` overlaps it in part. Then the message is moved there, to be done in place.

    Asking that in Python costs as much as AES does on 30 KiB.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        origin = context.make_array(source)(context, builder, args[0])
        destination = context.make_array(target)(context, builder, args[1]).data
        integer = context.get_value_type(types.intp)
        ahead = builder.sub(builder.ptrtoint(destination, integer), builder.ptrtoint(origin.data, integer))
        distance = builder.select(cgutils.is_neg_int(builder, ahead), builder.neg(ahead), ahead)
        near = builder.icmp_unsigned("<", distance, origin.nitems)
        with cgutils.if_unlikely(builder, builder.and_(near, cgutils.is_not_null(builder, distance))):
            cgutils.raw_memmove(builder, destination, origin.data, origin.nitems, 1)
            origin.data = destination
        return origin._getvalue()

    return source(source, target), build


_mode: Any = None


def _entry(round_keys: Any, source: memoryview, target: memoryview, iv: bytes) -> None:
    # Each kernel is a copy of this with its own `_mode`: a global, which unlike a closure can be cached.
    _mode(round_keys, apart_or_same(source, target), target, iv)


def digest(modules: Iterable[str]) -> str:
    architecture, processor, features = target()
    versions = numba.__version__, llvmlite.__version__
    return sources.digest(modules, architecture, processor, sorted(features), versions, settings())


dispatchers: dict[str, Any] = {}
"""Every kernel in use, by name. `inspect_asm` shows the machine code of one that was compiled afresh."""
_addresses: dict[Any, int] = {}


def compile_function(
    name: str,
    function: Any,
    signature: Any,
    modules: Iterable[str],
    options: dict[str, bool] = BARE,
    **names: Any,
) -> Any:
    """Compile a copy of `function`, in which the global `names` have these values."""
    if numba.config.DISABLE_JIT:
        raise BackendUnavailable(_NOT_COMPILED)
    copy = FunctionType(function.__code__, function.__globals__ | names)
    version = digest(sources.with_imports(__name__, *modules))
    copy.__qualname__ = f"{name.replace('-', '_').replace(' ', '_')}_{version}"

    def build(cache: bool) -> Any:
        dispatcher = dispatchers[name] = numba.njit(copy, cache=cache, **options)
        with event.install_listener("numba:compile", _Announcer(name, dispatcher)):
            # The entry point skips Numba's dispatch on types, which would cost more than a short message.
            entry_point = dispatcher.compile(signature)
        [compiled] = dispatcher.overloads.values()
        _addresses[entry_point] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        return entry_point

    return cached(copy, build)


def address_of(kernel: Any) -> int:
    """Where the machine code of a compiled function starts, for `call_at`."""
    return _addresses[kernel]


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call a kernel that returns nothing, without compiling it again. An array can stand for a memoryview."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = context.call_conv.get_function_type(types.void, arguments.types)
        callee, values = builder.inttoptr(args[0], kind.as_pointer()), cgutils.unpack_tuple(builder, args[1])
        status, _ = context.call_conv.call_function(builder, callee, types.void, arguments.types, values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)

    return types.void(types.intp, arguments), build


class _Announcer(event.Listener):
    """Explains the pause when a kernel is not in the cache."""

    def __init__(self, name: str, dispatcher: Any) -> None:
        self._name, self._dispatcher = name, dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._dispatcher:
            print(f"Compiling {self._name}, once for this machine.", file=notices.stream())

    def on_end(self, ended: Any) -> None:
        pass
