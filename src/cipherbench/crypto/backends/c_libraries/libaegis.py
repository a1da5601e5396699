"""The back end `libaegis`: the library of AEGIS's editors, as their Python package `pyaegis` builds it."""

from cipherbench.crypto.backends.c_libraries.base import CLibrary
from cipherbench.crypto.backends.c_libraries.finding import Package
from cipherbench.crypto.backends.contract import Native, Step
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.native import crypto_aead
from cipherbench.crypto.kernels.native.adapters import call_c, compile_adapter, message_at
from cipherbench.crypto.kernels.native.crypto_aead import KEY, STATE
from cipherbench.crypto.kernels.simd.jobs import TAG_SIZE
from cipherbench.crypto.kernels.simd.pointers import array_at


class Libaegis(CLibrary):
    PACKAGE = Package(
        "libaegis",
        start_function="aegis_init",  # It chooses the code for this processor.
        python_package="pyaegis",
    )

    def may_have(self, spec: Spec) -> bool:
        return spec.algorithm.family == "aegis"

    def has(self, spec: Spec) -> bool:
        return self.library.has(_function(spec, decrypt=False))

    def without_key(self, step: Step) -> Native:
        if step.decrypt:
            adapter = compile_adapter("a call to libaegis to decrypt", _decrypt)
        else:
            adapter = compile_adapter("a call to libaegis to encrypt", _encrypt)
        function = self.library.address(_function(step.spec, step.decrypt))
        state = crypto_aead.state(function, bytes(len(step.key)))  # AEGIS has no key schedule.
        return Native(adapter, state, for_a_key=crypto_aead.for_a_key())


def _function(spec: Spec, decrypt: bool) -> str:
    """Such as `aegis128x4_encrypt`."""
    return f"{spec.name.replace('-', '')}_{'decrypt' if decrypt else 'encrypt'}"


def _encrypt(address: int) -> bool:
    message = message_at(address)
    function, key = array_at(message.state, 1, STATE)[0].function, message.state + KEY
    source, size, aad, aad_size = message.source, message.size, message.aad, message.aad_size
    return call_c(function, (message.target, TAG_SIZE, source, size, aad, aad_size, message.iv, key)) == 0


def _decrypt(address: int) -> bool:
    message = message_at(address)
    function, key = array_at(message.state, 1, STATE)[0].function, message.state + KEY
    source, size, aad, aad_size = message.source, message.size, message.aad, message.aad_size
    return call_c(function, (message.target, source, size, TAG_SIZE, aad, aad_size, message.iv, key)) == 0
