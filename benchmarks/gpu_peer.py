"""The CUDA C++ kernel that ours must keep up with. NVRTC builds it, so no nvcc is needed."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda import core

from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.kernels import aes, scalar

NAME = "aes_ctr"
THREADS, SHARED_BYTES = 1024, 32 << 10


def compiled(source: str, capability: tuple[int, int], form: str) -> Any:
    options = core.ProgramOptions(arch="sm_{}{}".format(*capability))
    return core.Program(source, "c++", options).compile(form)


def build(key: bytes, capability: tuple[int, int], form: str = "cubin") -> Any:
    words = [*aes.ENCRYPT_TABLES[0], *scalar.schedule("aes")(key, False)]
    source = Path(__file__).with_suffix(".cu").read_text("utf-8")
    return compiled(f"#define WORDS {','.join(map(str, words))}\n{source}", capability, form)


def bind(
    key: bytes, nonce: bytes, source: device.Memory, target: device.Memory, stream: device.Stream
) -> Callable[[], None]:
    """A function that queues the kernel. `nonce` is the first 8 bytes of a counter that starts at 0."""
    kernel = build(key, device.gpu().compute_capability).get_kernel(NAME)
    grid, blocks = device.blocks_at_once(kernel.handle, THREADS, SHARED_BYTES), len(source) // 16
    span = 32 * -(-blocks // (32 * grid))  # Whole warps, so that each reads and writes an aligned row.
    shape = core.LaunchConfig(grid=grid, block=THREADS, shmem_size=SHARED_BYTES)
    arguments = source.address, target.address, blocks, span, int.from_bytes(nonce, signed=True)
    return functools.partial(core.launch, device.as_core_stream(stream), shape, kernel, *arguments)
