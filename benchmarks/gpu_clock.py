"""The clock that a card is really running at. One that is hot or short of power stays well below its nominal.

A kernel counts the cycles of its multiprocessor for half a millisecond of the card's own timer. Queued
straight after a sample, it sees the clock that the sample had, which a driver changes far more slowly.
"""

import functools
from typing import Any

import gpu_peer
import numpy as np
from cuda import core

from cipherbench.crypto.backends.cuda import arrays, device

NAME = "count_cycles"
NANOSECONDS = 500_000
SOURCE = """
__device__ unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

extern "C" __global__ void __launch_bounds__(1)
count_cycles(unsigned long long *out, unsigned long long least) {
    unsigned long long start = nanoseconds(), first_cycle = clock64(), passed;
    do passed = nanoseconds() - start; while (passed < least);
    out[0] = clock64() - first_cycle;
    out[1] = passed;
}
"""


def build(capability: tuple[int, int], form: str = "cubin") -> Any:
    return gpu_peer.compiled(SOURCE, capability, form)


@functools.cache
def _kernel() -> Any:
    return build(device.gpu().compute_capability).get_kernel(NAME)


def megahertz() -> float:
    with device.current():
        counts, stream = arrays.scratch(16), device.as_core_stream(arrays.own_stream())
        core.launch(stream, core.LaunchConfig(grid=1, block=1), _kernel(), counts.address, NANOSECONDS)
        cycles, nanoseconds = np.frombuffer(arrays.read(counts), np.uint64).tolist()
    return 1000 * cycles / nanoseconds
