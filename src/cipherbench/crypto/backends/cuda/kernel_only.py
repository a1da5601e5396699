"""Running kernels on data that is put on the GPU beforehand, so that no transfer comes between launches."""

from collections.abc import Sequence

from cipherbench.crypto.backends.contract import Column, Step
from cipherbench.crypto.backends.cuda import arrays, device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.row_layout import Rows, sent
from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage
from cipherbench.crypto.backends.cuda.stage import Launch, Queue, Stage, cascade
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import grid, library
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.words import Array
from cipherbench.errors import BackendUnavailable, DecryptionError


class Resident:
    """Messages on the GPU, which the kernels can run over again and again."""

    def __init__(self, launches: Sequence[Launch], output: Memory, job: Job | None = None) -> None:
        self._launches, self._output, self._job = launches, output, job
        self._stream = arrays.own_stream()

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
            if self._job and (wrong := self._job.finish()):
                raise DecryptionError(f"The GPU found {len(wrong):,} wrong tags.", wrong)
            return arrays.read(self._output)

    def _queue(self, loops: int) -> None:
        for _ in range(loops):
            for launch in self._launches:
                launch()


def one_message(stages: Sequence[Stage], source: memoryview, ivs: Sequence[bytes]) -> Resident:
    size = len(source)
    vectors = max(1, -(-size // VECTOR_SIZE))
    with device.current():
        message, output = device.allocate(vectors * VECTOR_SIZE, 2)
        queue = Queue(arrays.own_stream())
        arrays.write(message, source)
        return Resident(cascade(stages, message, output, size, ivs, 0, queue), output[:size])


def rows(stage: RowStage, messages: Array, ivs: Column | None, aads: Column | None) -> Resident:
    with device.current():
        queue = Queue(arrays.own_stream())
        sources = sent(messages, queue, "messages")
        targets = Rows.allocate(sources.number, stage.step.result_size(sources.width))
        job = Job(stage, queue, stage.bodies(sources, targets)[1], ivs, aads)
        launches = job.begin() + job.whole_rows(queue, sources, targets)
        queue.stream.synchronize()
        return Resident(launches, targets.memory, job)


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
