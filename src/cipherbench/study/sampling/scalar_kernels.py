"""The block ciphers of `numba-scalar` without `Cipher` around them, to stand in for a paper's portable C."""

from collections.abc import Callable

from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.padding import pad, unpad
from cipherbench.measure.case import Case


def scalar_call(case: Case, message: Buffer) -> Callable[[], bytearray]:
    """Return a function that does the work of a case in ECB mode, with PKCS#7 padding.

    Like the timer `call`, it runs the key schedule, allocates the result, and runs the cipher. It leaves out
    the argument checks of `Cipher`, which take as long as 6 KiB of AES does.
    """
    if len(case.specs) != 1 or case.specs[0].mode.name != "ecb" or case.padding is None:
        raise ValueError(f"scalar_call takes one cipher in ECB mode, with padding; got {case}.")
    [spec] = case.specs
    [key] = case.keys
    decrypt = case.operation == "decrypt"
    block_size = spec.algorithm.block_size
    expand_key = scalar.schedule(spec.algorithm.family)
    kernel: Callable[..., object] = scalar.kernel(spec.algorithm.family, "ecb", decrypt)

    def call() -> bytearray:
        result = bytearray(message)
        if not decrypt:
            pad(result, block_size)
        kernel(expand_key(key, decrypt), result, result, b"")
        if decrypt:
            unpad(result, block_size, spec.name)
        return result

    return call
