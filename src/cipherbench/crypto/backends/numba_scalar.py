"""The back end `numba-scalar`: lookup tables, a block at a time, with no AES or vector instructions."""

from cipherbench.crypto.backends.contract import Backend, Native, Prepared, Step, Stream, Traits
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import BLOCK_MODES, STREAM, Spec
from cipherbench.crypto.kernels import compiler, scalar

_FAMILIES = ("aes", "des", "triple_des", "blowfish", "rc6", "rc4", "chacha20")
_MODES = {STREAM, *(mode.name for mode in BLOCK_MODES)}


class NumbaScalar(Backend):
    TRAITS = Traits(kernels=True)

    def offers(self, spec: Spec) -> bool:
        return spec.algorithm.family in _FAMILIES and spec.mode.name in _MODES

    def describe(self) -> dict[str, str]:
        return {"compiled for": compiler.target()[1]}

    def in_parts(self, spec: Spec) -> bool:
        return True

    def has_native(self, spec: Spec, setup: bool) -> bool:
        return True

    def prepare(self, step: Step) -> Prepared:
        return _Kernel(step)


class _Kernel(Prepared):
    """A kernel with its round keys.

    A kernel keeps the state of a message in its IV, so each message gets a copy of that. RC4 has no IV and
    keeps its state in the round keys, so there they are copied.
    """

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        family, mode = step.spec.algorithm.family, step.spec.mode
        self._schedule = scalar.schedule(family)
        self._inverse = step.decrypt and mode.whole_blocks
        self._round_keys = self._schedule(step.key, self._inverse)
        self._kernel = scalar.kernel(family, mode.name, step.decrypt)
        self._changes_keys = family == "rc4"

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        self._kernel(self._keys_for_a_message(), source, target, bytearray(iv))
        return True

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        round_keys, state = self._keys_for_a_message(), bytearray(iv)
        return Stream(lambda source, target: self._kernel(round_keys, source, target, state))

    def native(self, setup: bool) -> Native:
        from cipherbench.crypto.kernels.native import our_kernels  # Only the native timers need it.

        state = our_kernels.state(
            self._kernel,
            self._round_keys,
            self._schedule,
            inverse=self._inverse,
            changes_keys=self._changes_keys,
        )
        for_a_key = our_kernels.for_a_key() if setup else 0
        return Native(our_kernels.for_a_message(has_tag=False), state, for_a_key, owner=self._round_keys)

    def _keys_for_a_message(self) -> Buffer:
        return self._round_keys.copy() if self._changes_keys else self._round_keys
