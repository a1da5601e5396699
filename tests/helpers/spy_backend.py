"""A back end for AES-128-GCM that notes every call of a timer, and can be made to go wrong.

Its adapters are Python functions with Numba's calling convention, so nothing has to be compiled for them.
"""

import ctypes
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Backend, Native, Prepared, Traits
from cipherbench.crypto.kernels.native.adapters import MESSAGE

CIPHER = "aes-128-gcm"
_KEY_SIZE = 16
_IV_SIZE = 12
_ADAPTER = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(ctypes.c_int64), ctypes.c_void_p, ctypes.c_int64)


class Call(NamedTuple):
    way: str
    """`run`, `own` or `native`: how the back end was entered."""
    key: bytes
    iv: bytes
    aad: bytes
    size: int
    """The length of the plaintext."""
    is_valid: bool


class Spy(Backend):
    def __init__(self, python_library):
        self.TRAITS = Traits(python_library=python_library)
        self.calls = []
        self.keys_set = []
        self.steps_prepared = []
        self.change_result = lambda call, result: result
        """It returns the bytes to write, which may be none, or None to report a wrong tag."""
        self.change_key = lambda key: key
        """The same for a key that the adapter is to set."""

    def offers(self, spec):
        return spec.name == CIPHER

    def describe(self):
        return {}

    def has_native(self, spec, setup):
        return True

    def prepare(self, step):
        self.steps_prepared.append(step)
        return _Prepared(step, self)


class _Prepared(Prepared):
    def __init__(self, step, spy):
        super().__init__(step)
        self._spy = spy

    def _process(self, way, key, source, target, iv, aad):
        source, aad = bytes(source), bytes(aad or b"")
        try:
            result = (AESGCM(key).decrypt if self.step.decrypt else AESGCM(key).encrypt)(iv, source, aad)
        except InvalidTag:
            result = None
        size = self.step.result_size(len(source)) if self.step.decrypt else len(source)
        call = Call(way, key, bytes(iv), aad, size, result is not None)
        self._spy.calls.append(call)
        result = self._spy.change_result(call, result) if call.is_valid else None
        if result:
            memoryview(target).cast("B")[: len(result)] = result
        return result is not None

    def run(self, source, target, iv, aad):
        return self._process("run", self.step.key, source, target, iv, aad)

    def own_calls(self, pieces, iv, aad):
        [(source, target)] = pieces

        def call():
            if not self._process("own", self.step.key, source, target, iv, aad):
                raise InvalidTag

        return [call]

    def native(self, setup):
        adapters = [_adapter(self._on_a_message), _adapter(self._on_a_key)]
        for_a_message, for_a_key = (ctypes.cast(each, ctypes.c_void_p).value for each in adapters)
        return Native(for_a_message, self.step.key, for_a_key, owner=adapters)

    def _on_a_message(self, message):
        key, iv = (bytes(_memory(*span)) for span in [(message.state, _KEY_SIZE), (message.iv, _IV_SIZE)])
        source, target = _memory(message.source, message.size), _memory(message.target, message.result)
        return self._process("native", key, source, target, iv, _memory(message.aad, message.aad_size))

    def _on_a_key(self, message):
        key = bytes(_memory(message.source, message.size))
        self._spy.keys_set.append(key)
        key = self._spy.change_key(key)
        if key:
            _memory(message.state, _KEY_SIZE)[:] = key
        return key is not None


def _adapter(function):
    def adapter(returned, _, address):
        fields = _memory(address, MESSAGE.itemsize).cast("q")
        returned[0] = function(SimpleNamespace(**dict(zip(MESSAGE.names, fields, strict=True))))
        return 0

    return _ADAPTER(adapter)


def _memory(address, size):
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B") if size else b""


@contextmanager
def spying(python_library=False):
    """Add the back end under the name `spy`."""
    spy = Spy(python_library)
    registry.register(registry.Entry("spy", lambda: spy))
    try:
        yield spy
    finally:
        registry.unregister("spy")
