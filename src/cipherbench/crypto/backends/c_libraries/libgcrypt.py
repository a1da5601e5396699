"""The back end `libgcrypt`, the library of GnuPG. It has 3DES only with three keys."""

import ctypes
import functools

import numpy as np

from cipherbench.crypto.backends.c_libraries.base import CLibrary, Handle
from cipherbench.crypto.backends.c_libraries.finding import Package
from cipherbench.crypto.backends.contract import Native, Step
from cipherbench.crypto.catalog import AEAD, STREAM, Spec
from cipherbench.crypto.kernels.native.adapters import call_c, compile_adapter, message_at, packed, record
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, scratch

# These are the constants `GCRY_CIPHER_...`, `GCRY_CIPHER_MODE_...` and `GCRYCTL_...` of `gcrypt.h`.
_ALGORITHMS = {
    **{
        "aes-128": 7,
        "aes-192": 8,
        "aes-256": 9,
        "camellia-128": 310,
        "camellia-192": 311,
        "camellia-256": 312,
    },
    **{"des": 302, "des-ede3": 2, "blowfish": 4, "rc4": 301, "sm4": 318},
    **{"chacha20": 316, "chacha20-poly1305": 316},
}
_ECB, _CTR, _CCM, _OCB, _GCM_SIV = 1, 6, 8, 11, 16
_MODES = {
    **{"ecb": _ECB, "cfb": 2, "cbc": 3, STREAM: 4, "ofb": 5, "ctr": _CTR, "xts": 13},
    **{"ccm": _CCM, "gcm": 9, AEAD: 10, "ocb": _OCB, "gcm-siv": _GCM_SIV},
}
_RESET, _FINALIZE, _SET_CCM_LENGTHS, _ALLOW_WEAK_KEY, _SET_DECRYPTION_TAG = 4, 5, 69, 79, 80
_WEAK_KEY = 43
"""The low 16 bits of the error with which it reports a weak key, even one that it has been told to take."""
_SHORTEST_RC4_KEY = 5

_STATE = record(
    *("handle", "mode", "decrypts", "resets", "iv_size", "tag_size"),
    *("set_key", "control", "set_iv", "authenticate", "run", "finish"),
)
_LENGTH = np.dtype(np.int64)


class Libgcrypt(CLibrary):
    PACKAGE = Package(
        "libgcrypt",
        version_function="gcry_check_version",
        oldest=(1, 9),
        debian="libgcrypt20",
        fedora="libgcrypt",
        homebrew="libgcrypt",
        conda="libgcrypt",
    )

    def may_have(self, spec: Spec) -> bool:
        return spec.algorithm.name in _ALGORITHMS

    def has(self, spec: Spec) -> bool:
        return self._open(spec) is not None

    def key_objection(self, spec: Spec, key: bytes) -> str | None:
        if spec.algorithm.family == "rc4" and len(key) < _SHORTEST_RC4_KEY:
            return f"it has fewer than {_SHORTEST_RC4_KEY} bytes"
        return None

    def _open(self, spec: Spec) -> Handle | None:
        library, handle = self.library, ctypes.c_void_p()
        library.new("gcry_check_version", None)  # This initializes the library, the first time.
        numbers = _ALGORITHMS[spec.plain.algorithm.name], _MODES[spec.mode.name]
        if library.call("gcry_cipher_open", ctypes.byref(handle), *numbers, 0):
            return None
        library.call("gcry_cipher_ctl", handle, _ALLOW_WEAK_KEY, None, 1)
        return Handle(handle.value or 0, functools.partial(library.call, "gcry_cipher_close"))

    def without_key(self, step: Step) -> Native:
        library, spec, mode = self.library, step.spec, _MODES[step.spec.mode.name]
        handle = self._open(spec)
        assert handle, "It was offered."
        state = packed(
            _STATE,
            handle=handle.address,
            mode=mode,
            decrypts=step.decrypt,
            resets=mode == _GCM_SIV or spec.algorithm.family == "rc4",
            iv_size=spec.iv_size,
            tag_size=spec.mode.tag_size,
            set_key=library.address("gcry_cipher_setkey"),
            control=library.address("gcry_cipher_ctl"),
            set_iv=library.address("gcry_cipher_setctr" if mode == _CTR else "gcry_cipher_setiv"),
            authenticate=library.address("gcry_cipher_authenticate"),
            run=library.address("gcry_cipher_decrypt" if step.decrypt else "gcry_cipher_encrypt"),
            finish=library.address("gcry_cipher_checktag" if step.decrypt else "gcry_cipher_gettag"),
        )
        return Native(
            compile_adapter("a call to libgcrypt", _message),
            state,
            for_a_key=compile_adapter("a call to libgcrypt's key schedule", _set_key),
            owner=handle,
        )


def _set_key(address: int) -> bool:
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    error = call_c(state.set_key, (state.handle, message.source, message.size))
    return error == 0 or error & 0xFFFF == _WEAK_KEY


def _message(address: int) -> bool:
    """Each of libgcrypt's functions returns 0 if it has succeeded."""
    message = message_at(address)
    state = array_at(message.state, 1, _STATE)[0]
    handle = state.handle
    size = min(message.size, message.result)  # This leaves out the tag.
    tag = (message.source if state.decrypts else message.target) + size

    errors = 0
    if state.resets:  # That brings back the state that the key gave, and runs no key schedule.
        errors |= call_c(state.control, (handle, _RESET, 0, 0))
    if state.iv_size:
        errors |= call_c(state.set_iv, (handle, message.iv, state.iv_size))
    if state.mode == _CCM:
        lengths = array_at(scratch(24), 3, _LENGTH)
        lengths[0], lengths[1], lengths[2] = size, message.aad_size, state.tag_size
        errors |= call_c(state.control, (handle, _SET_CCM_LENGTHS, address_in(lengths), 24))
    if message.aad_size:
        errors |= call_c(state.authenticate, (handle, message.aad, message.aad_size))
    if state.mode == _OCB:
        errors |= call_c(state.control, (handle, _FINALIZE, 0, 0))
    if state.mode == _GCM_SIV and state.decrypts:
        errors |= call_c(state.control, (handle, _SET_DECRYPTION_TAG, tag, state.tag_size))
    errors |= call_c(state.run, (handle, message.target, size, message.source, size))
    if state.tag_size:
        errors |= call_c(state.finish, (handle, tag, state.tag_size))
    return errors == 0
