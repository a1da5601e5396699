"""The functions that a user gave for one cipher, and the back end that is made of them."""

import functools
import math
import uuid
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cipherbench.crypto.backends.contract import Backend, Native, Prepared, Step, Stream, Traits
from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.crypto.catalog import Algorithm, Spec
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.own import c_library, fingerprint, modes
from cipherbench.measure.own.c_library import CFunction


def is_numba(function: Any) -> bool:
    """Whether Numba compiles the function. Numba is not imported, as it would swamp a memory reading."""
    return type(function).__module__.startswith("numba.")


class Origin(NamedTuple):
    """How to make the functions again in another process, for those that are not pickled."""

    make_again: Callable[[], "Implementation"]
    description: str
    version: str


@dataclass(eq=False)
class Implementation:
    """A user's functions for one algorithm, in all the modes of `specs`."""

    backend: str
    specs: tuple[Spec, ...]
    encrypt: Any
    decrypt: Any
    """Both are Python functions, Numba functions or `CFunction`s."""
    expand_key: Callable[[bytes], Any] | None = None
    words: str | None = None
    """The `struct` format in which a block function takes its block, or None if it takes bytes."""
    whole_messages: bool = False
    """The functions are `(data, keys, iv)` or `(data, keys, iv, aad)`, and not `(block, keys)`."""
    defines_cipher: bool = False
    """The cipher was added together with these functions, so nothing else can check them."""
    bytes_per_second: float = math.inf
    """A rough speed, which serves only to warn of a long run."""
    native: bool = False
    """Compiled code can call the functions, as the timer `native` does."""
    native_setup: bool = False
    """It can also call the key schedule."""
    edition: str = ""
    """A digest of the functions and the user's files, as they were when the functions were added."""
    origin: Origin | None = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    _loops: dict[tuple[str, bool], Any] = field(default_factory=dict, repr=False)

    @property
    def algorithm(self) -> Algorithm:
        return self.specs[0].algorithm

    @property
    def is_library(self) -> bool:
        return isinstance(self.encrypt, CFunction)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {"_loops": {}}
        if self.origin:
            state.update(encrypt=None, decrypt=None, expand_key=None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.origin:
            made = self.origin.make_again()
            self.encrypt, self.decrypt, self.expand_key = made.encrypt, made.decrypt, made.expand_key

    def pickled(self) -> bytes:
        """This object for another process, with all that the functions refer to. May raise `ValueError`."""
        import cloudpickle

        try:
            return cloudpickle.dumps(self)
        except Exception as error:
            raise ValueError(
                f"The functions of {self.algorithm.name} on {self.backend} cannot be sent to another "
                f"process: {error}. Make that object inside expand_key."
            ) from error

    def version(self) -> str:
        """A digest that is the same in any process that runs the same code, so that a run can be resumed."""
        return self.origin.version if self.origin else self.edition + self.fingerprint()

    def fingerprint(self) -> str:
        """A digest that changes when a function, or a helper or constant that it names, is redefined."""
        answers = [spec.known_answer for spec in self.specs]
        if self.is_library:
            return fingerprint.of_values(self.description(), self.encrypt.symbol, repr(answers))
        return fingerprint.of_values(self.encrypt, self.decrypt, self.expand_key, self.words, repr(answers))

    def description(self) -> str:
        if self.origin:
            return self.origin.description
        if self.is_library:
            return self.encrypt.build.description()
        return "Numba" if is_numba(self.encrypt) else "Python"

    def prepare(self, step: Step) -> Prepared:
        """Run the user's key schedule."""
        if self.is_library:
            return c_library.prepare(step, self.encrypt, self.decrypt)
        function = self.decrypt if step.decrypt else self.encrypt
        keys = self.expand_key(step.key) if self.expand_key else step.key
        if step.spec.mode.tag_size:
            return _AuthenticatedFunction(step, function, keys, self)
        if self.whole_messages:
            return _MessageFunction(step, function, keys, self)
        return _BlockFunction(step, self._loop_maker(step)(keys), keys, self)

    def note_what_is_compiled(self) -> None:
        """Find out whether the native timers can call the functions, which the checks have compiled."""
        if not is_numba(self.encrypt):
            return
        from cipherbench.measure.own.numba_adapters import can_be_called

        functions = (self.encrypt, self.decrypt) if self.whole_messages else ()
        self.native = all(can_be_called(function, returns_buffer=True) for function in functions)
        has_compiled_schedule = not self.expand_key or can_be_called(self.expand_key, returns_buffer=False)
        self.native_setup = self.native and has_compiled_schedule

    def way_in(self, step: Step, keys: Any, setup: bool) -> Native:
        """The adapters of Numba functions under these round keys."""
        from cipherbench.measure.own import numba_adapters

        spec = step.spec
        if self.whole_messages:
            function = self.decrypt if step.decrypt else self.encrypt
            adapter = functools.partial(
                numba_adapters.around_a_function, function, spec.iv_size, spec.mode.tag_size > 0
            )
        else:
            loop = self._loop_maker(step).for_type
            adapter = functools.partial(
                numba_adapters.around_a_mode, loop, spec.algorithm.block_size, spec.iv_size > 0
            )
        return numba_adapters.native(adapter, keys, self.expand_key, setup)

    def _loop_maker(self, step: Step) -> Any:
        """A function that returns the mode's loop for some round keys. Numba compiles one for their type."""
        mode = step.spec.mode
        if (mode.name, step.decrypt) not in self._loops:
            function = self.decrypt if step.decrypt and mode.whole_blocks else self.encrypt
            recipe = (mode.name, step.decrypt, function, step.spec.algorithm.block_size, self.words)
            if is_numba(function):
                from cipherbench.measure.own import compiled

                self._loops[mode.name, step.decrypt] = compiled.CompiledLoop(*recipe)
            else:
                loop = modes.python_loop(*recipe)
                self._loops[mode.name, step.decrypt] = lambda keys: loop
        return self._loops[mode.name, step.decrypt]


class _Function(Prepared):
    """A user's Python or Numba function, with its round keys."""

    def __init__(self, step: Step, function: Callable[..., Any], keys: Any, part_of: Implementation) -> None:
        super().__init__(step)
        self._function = function
        self._keys = keys
        self._implementation = part_of
        self._block_size = step.spec.algorithm.block_size

    def native(self, setup: bool) -> Native:
        return self._implementation.way_in(self.step, self._keys, setup)


class _WithoutTag(_Function):
    """A user's function that has no tag. A message in parts is a series of messages, linked by their IVs."""

    @abstractmethod
    def _run_part(self, source: memoryview, target: memoryview, iv: bytes) -> bytes:
        """Fill `target`, and return the IV with which a chained mode continues."""

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        if len(source):
            self._run_part(memoryview(source), target, iv)
        return True

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        def update(source: memoryview, target: memoryview) -> None:
            nonlocal iv
            if len(source):
                iv = self._run_part(source, target, iv)

        return Stream(update)


class _BlockFunction(_WithoutTag):
    """A function on one block, inside a loop of `modes.py`."""

    def _run_part(self, source: memoryview, target: memoryview, iv: bytes) -> bytes:
        state = bytearray(iv.ljust(2 * self._block_size))
        self._function(self._keys, source, target, state)
        return bytes(state[: self._block_size])


class _MessageFunction(_WithoutTag):
    """A function `(data, keys, iv)` on a whole message."""

    def _run_part(self, source: memoryview, target: memoryview, iv: bytes) -> bytes:
        last_read = bytes(source[-self._block_size :])  # In place, the result overwrites it.
        result = self._function(_as_data(self._function, source), self._keys, iv)
        target[:] = _checked(result, self.step, len(source))
        last_written = bytes(target[-self._block_size :])
        if self.step.spec.mode.name == "ofb":  # It continues from its last block of keystream.
            return bytes(read ^ written for read, written in zip(last_read, last_written, strict=True))
        return last_read if self.step.decrypt else last_written


class _AuthenticatedFunction(_Function):
    """A function `(data, keys, iv, aad)`. For a wrong tag it raises, and the user's error is passed on."""

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        target[:] = _checked(self._call(source, iv, aad), self.step, len(source))
        return True

    def run_to_bytes(self, source: Buffer, iv: bytes, aad: Buffer | None) -> bytes:
        result = self._call(source, iv, aad)
        view = _checked(result, self.step, len(source))
        return result if type(result) is bytes else view.tobytes()

    def _call(self, source: Buffer, iv: bytes, aad: Buffer | None) -> Any:
        try:
            return self._function(
                _as_data(self._function, memoryview(source)), self._keys, iv, bytes(aad or b"")
            )
        except Exception as error:
            if not self.step.decrypt or isinstance(error, MemoryError):
                raise
            name = self.step.spec.name
            raise DecryptionError(f"The tag of the {name} ciphertext is wrong: {error!r}.") from error


def _as_data(function: Any, source: memoryview) -> Buffer:
    """The message as the user's function gets it: a read-only view, or for Numba an array."""
    if not is_numba(function):
        return source.toreadonly()
    import numpy as np

    return np.frombuffer(source.toreadonly(), np.uint8)


def _checked(result: Any, step: Step, given: int) -> memoryview:
    """The bytes that the user's function returned for `given` bytes, if they have the right length."""
    tag_size = step.spec.mode.tag_size
    size = step.result_size(given)
    if result is None and tag_size and step.decrypt:
        raise VerificationError(f"For a wrong tag, decrypt of {step.spec.name} must raise; it returned None.")
    view = byte_view(result, f"The result of {step.spec.name}")
    if len(view) != size:
        wanted = f"{size:,}" if tag_size else "as many"
        raise VerificationError(
            f"{step.spec.name} must turn {given:,} bytes into {wanted}; got {len(view):,}."
        )
    return view


class OwnBackend(Backend):
    """A back end that is made of all the implementations that were given one name."""

    def __init__(self, implementations: Sequence[Implementation]) -> None:
        self._by_spec = {spec: each for each in implementations for spec in each.specs}
        may_crash = any(each.is_library for each in implementations)
        self.TRAITS = Traits(may_crash=may_crash, may_fail_midway=True)

    def offers(self, spec: Spec) -> bool:
        return spec.plain in self._by_spec

    def in_parts(self, spec: Spec) -> bool:
        return not spec.only_whole

    def describe(self) -> dict[str, str]:
        return {spec.name: each.description() for spec, each in self._by_spec.items()}

    def version(self, spec: Spec) -> str | None:
        """A library may be built again between two runs, so each sample says which build it was."""
        return self._by_spec[spec.plain].description() if self.TRAITS.may_crash else None

    def keeps_key(self, spec: Spec) -> bool:
        """SUPERCOP's interface takes the key itself with every message."""
        return not self._by_spec[spec.plain].is_library

    def has_native(self, spec: Spec, setup: bool) -> bool:
        implementation = self._by_spec[spec.plain]
        return implementation.native_setup if setup else implementation.native

    def prepare(self, step: Step) -> Prepared:
        return self._by_spec[step.spec.plain].prepare(step)
