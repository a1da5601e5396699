"""The CUDA C++ kernel that ours must keep up with. NVRTC builds it, so no nvcc is needed."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda import core

from cipherbench.adapters.cuda import device
from cipherbench.kernels import aes, scalar

NAME = "plain_aes_ctr"
THREADS, BLOCKS_AT_ONCE = 256, 8


def build(key: bytes, capability: tuple[int, int], form: str = "cubin") -> Any:
    words = [*aes.ENCRYPT_TABLES[:4].ravel(), *scalar.schedule("aes")(key, False)]
    source = Path(__file__).with_suffix(".cu").read_text("utf-8")
    options = core.ProgramOptions(arch="sm_{}{}".format(*capability))
    return core.Program(f"#define WORDS {','.join(map(str, words))}\n{source}", "c++", options).compile(form)


def bind(
    key: bytes, nonce: bytes, source: device.Memory, target: device.Memory, stream: device.Stream
) -> Callable[[], None]:
    """A function that queues the kernel. `nonce` is the first 8 bytes of a counter that starts at 0."""
    card = device.card()
    kernel = build(key, card.compute_capability).get_kernel(NAME)
    grid = BLOCKS_AT_ONCE * card.multiprocessors
    shape = core.LaunchConfig(grid=grid, block=THREADS, shmem_size=4096)
    arguments = source.address, target.address, len(source) // 16, int.from_bytes(nonce, signed=True)
    return functools.partial(core.launch, device.as_core_stream(stream), shape, kernel, *arguments)
