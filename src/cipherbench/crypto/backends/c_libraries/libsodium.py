"""The back end `libsodium`. Its AEGIS has tags of 32 bytes where ours have 16, so that is not offered."""

from cipherbench.crypto.backends.c_libraries.base import CLibrary
from cipherbench.crypto.backends.c_libraries.finding import Package
from cipherbench.crypto.backends.contract import Native, Step
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.native import crypto_aead
from cipherbench.crypto.kernels.native.adapters import call_c, compile_adapter, message_at, record
from cipherbench.crypto.kernels.native.crypto_aead import KEY, STATE
from cipherbench.crypto.kernels.simd.pointers import array_at

_GCM = "crypto_aead_aes256gcm"
_FIRST_WORD = record("value")


class Libsodium(CLibrary):
    PACKAGE = Package(
        "libsodium",
        version_function="sodium_version_string",
        start_function="sodium_init",  # Without it, libsodium runs its slow portable code.
        oldest=(1, 0, 12),
        debian="libsodium23",
        fedora="libsodium",
        homebrew="libsodium",
        conda="libsodium",
    )

    def may_have(self, spec: Spec) -> bool:
        return spec.name in ("aes-256-gcm", "chacha20-poly1305", "chacha20")

    def has(self, spec: Spec) -> bool:
        library = self.library
        return spec.name != "aes-256-gcm" or library.call(f"{_GCM}_is_available") != 0

    def without_key(self, step: Step) -> Native:
        library, direction = self.library, "decrypt" if step.decrypt else "encrypt"
        adapter, room_for_key = crypto_aead.for_a_message(step.decrypt), bytes(len(step.key))
        if step.spec.mode.name == "gcm":
            # The functions whose names end in `afternm` take the key as `beforenm` has expanded it.
            state = crypto_aead.state(
                library.address(f"{_GCM}_{direction}_afternm"),
                bytes(library.call(f"{_GCM}_statebytes")),
                for_the_key=library.address(f"{_GCM}_beforenm"),
            )
        elif step.spec.mode.tag_size:
            function = library.address(f"crypto_aead_chacha20poly1305_ietf_{direction}")
            state = crypto_aead.state(function, room_for_key)
        else:
            adapter = compile_adapter("a call to libsodium's ChaCha20", _chacha20)
            state = crypto_aead.state(library.address("crypto_stream_chacha20_ietf_xor_ic"), room_for_key)
        return Native(adapter, state, for_a_key=crypto_aead.for_a_key())


def _chacha20(address: int) -> bool:
    message = message_at(address)
    function, key = array_at(message.state, 1, STATE)[0].function, message.state + KEY
    counter, nonce = array_at(message.iv, 1, _FIRST_WORD)[0].value & 0xFFFFFFFF, message.iv + 4
    return call_c(function, (message.target, message.source, message.size, nonce, counter, key)) == 0
