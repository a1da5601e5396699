"""A reader's functions for one cipher, and the back end that they make up."""

import functools
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cipherbench.crypto.backends.chain import chain, in_two_parts
from cipherbench.crypto.backends.protocol import Opener, Sealer, Step, Stream, Traits, Transform, Whole
from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.crypto.catalog import Algorithm, Spec
from cipherbench.errors import DecryptionError, VerificationError
from cipherbench.measure.own import fingerprint, modes
from cipherbench.measure.own.c_library import CFunction

_Run = Callable[[memoryview, memoryview, bytes], bytes]
"""`run(source, target, iv)` returns the IV with which a chained mode carries on."""


def is_numba(function: Any) -> bool:
    """Without importing Numba, which would swamp the memory reading of a cipher in plain Python."""
    return type(function).__module__.startswith("numba.")


class Origin(NamedTuple):
    """Stands in for functions that are not sent to another process, but made again there."""

    make_again: Callable[[], "Implementation"]
    description: str
    version: str


@dataclass(eq=False)
class Implementation:
    backend: str
    specs: tuple[Spec, ...]
    encrypt: Any
    decrypt: Any
    """Both are Python functions, Numba functions or `CFunction`s."""
    expand_key: Callable[[bytes], Any] | None = None
    words: str | None = None
    whole_messages: bool = False
    """The functions are `(data, keys, iv)` or `(data, keys, iv, aad)`, and not `(block, keys)`."""
    defines_cipher: bool = False
    """It came with the cipher, so nothing else can check it."""
    bytes_per_second: float = math.inf
    """Roughly, to warn of a long run. It is in no result."""
    edition: str = ""
    """A digest of the functions and the reader's files as they were added. Adding them again changes it."""
    origin: Origin | None = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    _loops: dict[tuple[str, bool], Callable[[Any], modes.Loop]] = field(default_factory=dict, repr=False)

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
        """With all that the functions refer to. Raises `ValueError` if they cannot be sent."""
        import cloudpickle

        try:
            return cloudpickle.dumps(self)
        except Exception as error:
            raise ValueError(
                f"The functions of {self.algorithm.name} on {self.backend} cannot be sent to another "
                f"process: {error}. Make that object inside expand_key."
            ) from error

    def version(self) -> str:
        """The same in the next process that runs the same code, so that it can resume this one's run."""
        return self.origin.version if self.origin else self.edition + self.fingerprint()

    def fingerprint(self) -> str:
        """Changes when a function, or a helper or constant that it names, is redefined."""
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

    def prepare_sealer(self, step: Step) -> Sealer:
        function = self.decrypt if step.decrypt else self.encrypt
        if isinstance(function, CFunction):
            return function.sealer(step)
        return functools.partial(
            _seal, function, step, self.expand_key(step.key) if self.expand_key else step.key
        )

    def prepare(self, step: Step) -> _Run:
        keys = self.expand_key(step.key) if self.expand_key else step.key
        if self.whole_messages:
            return functools.partial(_run_message, self.decrypt if step.decrypt else self.encrypt, step, keys)
        loop, size = self._loop(step)(keys), step.spec.algorithm.block_size

        def run(source: memoryview, target: memoryview, iv: bytes) -> bytes:
            state = bytearray(iv.ljust(2 * size))
            loop(keys, source, target, state)
            return bytes(state[:size])

        return run

    def _loop(self, step: Step) -> Callable[[Any], modes.Loop]:
        mode = step.spec.mode
        if (mode.name, step.decrypt) not in self._loops:
            function = self.decrypt if step.decrypt and mode.whole_blocks else self.encrypt
            recipe = (mode.name, step.decrypt, function, step.spec.algorithm.block_size, self.words)
            if is_numba(function):
                from cipherbench.measure.own import compiled

                self._loops[mode.name, step.decrypt] = compiled.loops(*recipe)
            else:
                loop = modes.python_loop(*recipe)
                self._loops[mode.name, step.decrypt] = lambda keys: loop
        return self._loops[mode.name, step.decrypt]


def _run_message(
    function: Callable[..., Any], step: Step, keys: Any, source: memoryview, target: memoryview, iv: bytes
) -> bytes:
    if not source:
        return iv
    size = step.spec.algorithm.block_size
    last_read = bytes(source[-size:])
    target[:] = _checked(function(_as_data(function, source), keys, iv), step, len(source))
    if step.spec.mode.name == "ofb":
        return bytes(read ^ written for read, written in zip(last_read, target[-size:], strict=True))
    return last_read if step.decrypt else bytes(target[-size:])


def _seal(
    function: Any, step: Step, keys: Any, source: Buffer, target: memoryview | None, iv: bytes, aad: Any
) -> Buffer:
    try:
        result = function(_as_data(function, memoryview(source)), keys, iv, bytes(aad or b""))
    except Exception as error:
        if not step.decrypt or isinstance(error, MemoryError):
            raise
        raise DecryptionError(f"The tag of the {step.spec.name} ciphertext is wrong: {error!r}.") from error
    view = _checked(result, step, len(source))
    if target is None:
        return result if type(result) is bytes else view.tobytes()
    target[:] = view
    return target


def _as_data(function: Any, source: memoryview) -> Buffer:
    if not is_numba(function):
        return source.toreadonly()
    import numpy as np

    return np.frombuffer(source.toreadonly(), np.uint8)


def _checked(result: Any, step: Step, given: int) -> memoryview:
    tag_size = step.spec.mode.tag_size
    size = given - tag_size if step.decrypt else given + tag_size
    if result is None and tag_size and step.decrypt:
        raise VerificationError(f"For a wrong tag, decrypt of {step.spec.name} must raise; it returned None.")
    if len(view := byte_view(result, f"The result of {step.spec.name}")) != size:
        wanted = f"{size:,}" if tag_size else "as many"
        raise VerificationError(
            f"{step.spec.name} must turn {given:,} bytes into {wanted}; got {len(view):,}."
        )
    return view


class OwnBackend:
    """A `Backend` made of all the implementations that were given one name."""

    def __init__(self, implementations: Sequence[Implementation]) -> None:
        self._by_spec = {spec: each for each in implementations for spec in each.specs}
        self.TRAITS = Traits(may_crash=any(each.is_library for each in implementations))

    def offers(self, spec: Spec) -> bool:
        return spec.plain in self._by_spec

    def in_parts(self, spec: Spec) -> bool:
        return not spec.only_whole

    def check(self) -> None:
        """Its functions ran when they were added."""

    def describe(self) -> dict[str, str]:
        return {spec.name: each.description() for spec, each in self._by_spec.items()}

    def prepare(self, steps: Sequence[Step]) -> Transform:
        return chain(self._prepare_step, steps)

    def _prepare_step(self, step: Step) -> _Run:
        return self._by_spec[step.spec.plain].prepare(step)

    def prepare_sealer(self, step: Step) -> Sealer:
        return self._by_spec[step.spec.plain].prepare_sealer(step)

    def prepare_whole(self, step: Step) -> Whole:
        return in_two_parts(self.prepare_stream(step))

    def prepare_stream(self, step: Step) -> Opener:
        run = self._prepare_step(step)

        def start(iv: bytes, aad: memoryview | None) -> Stream:
            def update(source: memoryview, target: memoryview) -> None:
                nonlocal iv
                iv = run(source, target, iv)

            return Stream(update)

        return start
