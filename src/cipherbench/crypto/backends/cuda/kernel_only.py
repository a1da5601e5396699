"""Running kernels on data that is put on the GPU beforehand, so that no transfer comes between launches."""

from collections.abc import Sequence

from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.stage import Queue, Stage, cascade
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import grid, library
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.errors import BackendUnavailable


class Resident:
    """A whole message on the GPU, which the kernels can run over again and again."""

    def __init__(self, stages: Sequence[Stage], source: memoryview, ivs: Sequence[bytes]) -> None:
        size = len(source)
        vectors = max(1, -(-size // VECTOR_SIZE))
        with device.current():
            self._stream = arrays.own_stream()
            message, output = device.allocate(vectors * VECTOR_SIZE, 2)
            self._tables = Queue(self._stream)  # A launch holds only addresses, so the memory is kept here.
            self._launches = cascade(stages, message, output, size, ivs, 0, self._tables)
            self._input, self._output = message, output[:size]
            arrays.write(message, source)

    def run(self) -> None:
        """Run every step, from the input buffer to the output buffer, and wait for the GPU."""
        with device.current():
            self._queue(1)
            self._stream.synchronize()

    def seconds(self, loops: int) -> float:
        """Run `loops` times, and return the seconds that this took on the GPU's own clock."""
        if device.SIMULATED:
            raise BackendUnavailable("The CUDA simulator cannot be timed. Unset NUMBA_ENABLE_CUDASIM.")
        with device.current():
            return device.seconds(lambda: self._queue(loops), self._stream)

    def result(self) -> bytearray:
        """What the last run wrote."""
        with device.current():
            return arrays.read(self._output)

    def _queue(self, loops: int) -> None:
        for _ in range(loops):
            for launch in self._launches:
                launch()


def chained(step: Step, block: bytes, count: int) -> bytes:
    """Take an AES block through ECB `count` times in one launch. `cuda.chained` checks the arguments."""
    schedule = scalar.schedule("aes")(step.key, step.decrypt)
    with device.current():
        parts = library.parts("aes", "ecb", step.decrypt, device.gpu().shared_bytes, chained=True)
        on_gpu, key = arrays.scratch(VECTOR_SIZE), grid.key_argument(schedule)
        arrays.write(on_gpu, block)
        kernel = device.kernel(parts, len(schedule), 0)
        kernel.bind(arrays.own_stream(), 1, on_gpu, on_gpu, count, 0, key, ())()
        return bytes(arrays.read(on_gpu))


def probe() -> bool:
    """Whether a test kernel, which adds one to a byte, runs and gives the right result."""
    with device.current():
        on_gpu = arrays.scratch(1)
        arrays.write(on_gpu, bytes([41]))
        device.probe_kernel().bind(arrays.own_stream(), 1, on_gpu)()
        return arrays.read(on_gpu)[0] == 42
