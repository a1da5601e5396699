"""The back end `libcrypto`: the system's OpenSSL, through its EVP interface.

A context gets its key once, and then a new IV for each message. That is how OpenSSL's own TLS uses it.
"""

import functools

import numpy as np

from cipherbench.crypto.backends.c_libraries.base import TRAITS, CLibrary, Handle
from cipherbench.crypto.backends.c_libraries.finding import Package
from cipherbench.crypto.backends.contract import Native, Step
from cipherbench.crypto.backends.long_buffers import LONGEST_C_CALL
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.native.adapters import call_c, compile_adapter, message_at, packed, record
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, copy, pointer_to, scratch

_FAMILIES = (
    "aes",
    "camellia",
    "sm4",
    "des",
    "triple_des",
    "blowfish",
    "rc4",
    "chacha20",
    "chacha20_poly1305",
)
_SET_IV_LENGTH, _GET_TAG, _SET_TAG = 0x9, 0x10, 0x11
"""The constants `EVP_CTRL_AEAD_...` of `evp.h`."""
_STATE = record(
    *("context", "init", "update", "final", "ctrl"),
    *("decrypts", "has_iv", "tag_size", "ccm", "rekeys", "fresh_algorithm"),
)
_KEY = _STATE.itemsize
"""The offset in the state of the key, which is kept only if every message must set it again."""
_INT = np.dtype(np.int32)


class Libcrypto(CLibrary):
    TRAITS = TRAITS._replace(longest_call=LONGEST_C_CALL)
    PACKAGE = Package(
        "libcrypto",
        version_function="OpenSSL_version",
        oldest=(3, 0),
        debian="libssl-dev",
        fedora="openssl-libs",
        homebrew="openssl@3",
        conda="openssl",
    )

    def may_have(self, spec: Spec) -> bool:
        return spec.algorithm.family in _FAMILIES

    def has(self, spec: Spec) -> bool:
        # Before release 3.5, GCM-SIV refuses a message that is empty.
        if spec.mode.name == "gcm-siv" and self.library.version_numbers < (3, 5):
            return False
        return self._algorithm(spec.name) != 0

    def keeps_key(self, spec: Spec) -> bool:
        return spec.algorithm.family != "rc4" and spec.mode.name != "gcm-siv"

    @functools.cached_property
    def _providers(self) -> int:
        """A library context of our own, so that Python's `hashlib` and `ssl` do not gain the old ciphers."""
        providers = self.library.new("OSSL_LIB_CTX_new")
        for name in (b"default", b"legacy"):
            self.library.new("OSSL_PROVIDER_load", providers, name)
        self.library.call("ERR_clear_error")
        return providers

    @functools.cache  # noqa: B019, since a back end lasts as long as its library.
    def _algorithm(self, name: str) -> int:
        algorithm = self.library.new("EVP_CIPHER_fetch", self._providers, _their_name(name), None)
        self.library.call("ERR_clear_error")
        return algorithm

    def without_key(self, step: Step) -> Native:
        library, spec = self.library, step.spec
        direction = "EVP_Decrypt" if step.decrypt else "EVP_Encrypt"
        free = functools.partial(library.call, "EVP_CIPHER_CTX_free")
        handle = Handle(library.new("EVP_CIPHER_CTX_new"), free)
        context, algorithm = handle.address, self._algorithm(spec.plain.name)
        library.call(f"{direction}Init_ex", context, algorithm, None, None, None)
        if len(spec.plain.algorithm.key_sizes) > 1:
            library.call("EVP_CIPHER_CTX_set_key_length", context, len(step.key))
        if spec.mode.whole_blocks and step.decrypt:  # Otherwise it would hold the last block back.
            library.call("EVP_CIPHER_CTX_set_padding", context, 0)
        if spec.mode.name == "ccm":
            library.call("EVP_CIPHER_CTX_ctrl", context, _SET_IV_LENGTH, spec.iv_size, None)
            library.call("EVP_CIPHER_CTX_ctrl", context, _SET_TAG, spec.mode.tag_size, None)

        state = packed(
            _STATE,
            context=context,
            init=library.address(f"{direction}Init_ex"),
            update=library.address(f"{direction}Update"),
            final=library.address(f"{direction}Final_ex"),
            ctrl=library.address("EVP_CIPHER_CTX_ctrl"),
            decrypts=step.decrypt,
            has_iv=spec.iv_size > 0,
            tag_size=spec.mode.tag_size,
            ccm=spec.mode.name == "ccm",
            rekeys=not self.keeps_key(spec),
            # In GCM-SIV, a context keeps the last message's associated data until it gets its cipher again.
            fresh_algorithm=algorithm if spec.mode.name == "gcm-siv" else 0,
        )
        return Native(
            compile_adapter("a call to libcrypto", _message),
            state + bytes(len(step.key)),
            for_a_key=compile_adapter("a call to libcrypto's key schedule", _set_key),
            owner=handle,
        )


def _their_name(name: str) -> bytes:
    return name.replace("blowfish", "bf").encode()


def _set_key(address: int) -> bool:
    message = message_at(address)
    evp = array_at(message.state, 1, _STATE)[0]
    if evp.rekeys:
        copy(pointer_to(message.state, _KEY), pointer_to(message.source, 0), message.size)
    return call_c(evp.init, (evp.context, 0, 0, message.source, 0)) > 0


def _message(address: int) -> bool:
    """Each of OpenSSL's functions returns 1 if it has succeeded."""
    message = message_at(address)
    evp = array_at(message.state, 1, _STATE)[0]
    context, source, target = evp.context, message.source, message.target
    size = min(message.size, message.result)  # This leaves out the tag.
    written = address_in(scratch(8))

    fine = True
    if evp.has_iv or evp.rekeys:
        key = message.state + _KEY if evp.rekeys else 0
        iv = message.iv if evp.has_iv else 0
        fine &= call_c(evp.init, (context, evp.fresh_algorithm, 0, key, iv)) > 0
    if not evp.tag_size:
        return fine and (size == 0 or call_c(evp.update, (context, target, written, source, size)) > 0)

    if evp.decrypts:
        fine &= call_c(evp.ctrl, (context, _SET_TAG, evp.tag_size, source + size)) > 0
    if evp.ccm:  # It must be told the length first.
        fine &= call_c(evp.update, (context, 0, written, 0, size)) > 0
    if message.aad_size:
        fine &= call_c(evp.update, (context, 0, written, message.aad, message.aad_size)) > 0
    fine &= call_c(evp.update, (context, target, written, source, size)) > 0
    if fine and not (evp.ccm and evp.decrypts):  # In CCM, the call above has checked the tag.
        rest = target + array_at(written, 1, _INT)[0]  # OCB holds a partial block back until now.
        fine &= call_c(evp.final, (context, rest, written)) > 0
    if not evp.decrypts:
        fine &= call_c(evp.ctrl, (context, _GET_TAG, evp.tag_size, target + size)) > 0
    return fine
