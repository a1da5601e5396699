"""What the job on files and the job in memory share: the cipher, its key, and how a failure is treated."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cipherbench.crypto.backends import registry
from cipherbench.errors import VerificationError
from cipherbench.measure.case import Case
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.contestant import NO_GPU, Cause, DroppedOut, Row
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.measure.verify.references import references
from cipherbench.measure.verify.verification import qualify
from cipherbench.runtimes.program import RUNTIMES
from cipherbench.runtimes.toolchains import quoted
from cipherbench.sizes import MiB

CIPHER = "aes-128-ecb"
SLOWEST_BYTES_PER_SECOND = 2 * MiB
"""A program that is slower than this is taken to hang."""


def python_case(backend: str, padding: str | None = "pkcs7") -> Case:
    """Return the job as a case on one of Python's back ends, which gives it its key and its reference.

    Most runtimes use OpenSSL, so a runtime stands as `openssl`, and is checked by another library.
    """
    python_backend = backend if backend in registry.BUILT_IN else "openssl"
    return Case(CIPHER, python_backend, 1, "encrypt", TIMERS["cipher"], padding)


def reference_for(backend: str) -> str:
    """Return the back end that checks the results of this back end or runtime."""
    [reference] = references(python_case(backend))
    return reference


def runs_on_one_thread(backend: str) -> bool:
    """Say whether the work surely stays on the calling thread. A user's back end may start others."""
    return backend not in (*RUNTIMES, registry.GPU, *registry.added_names())


def labels(cipher: str, backend: str, timers: Sequence[str], size: int) -> list[Row]:
    """Return the labels of a row for each timer."""
    what = {"cipher": cipher, "backend": backend, "threads": 1, "operation": "encrypt"}
    return [what | {"timer": timer, "data": "random bytes", "bytes": size} for timer in timers]


def qualify_backend(backend: str) -> str:
    """Check the known answer on one of Python's back ends, and return that back end's version."""
    if backend == registry.GPU and why_untimeable(backend):
        raise DroppedOut(NO_GPU, Cause.NO_GPU)
    qualify(python_case(backend))
    return "; ".join(registry.load(backend).describe().values())


@contextmanager
def wrong_runtime_drops_out(backend: str) -> Iterator[None]:
    """Let a runtime's wrong output cost only that runtime. One from a back end of ours still ends the run."""
    try:
        yield
    except VerificationError as error:
        if backend not in RUNTIMES:
            raise
        raise DroppedOut(str(error).rstrip(".")) from error


def reported_seconds(name: str, printed: str, count: int) -> list[float]:
    """Read `count` times from the line that starts with `nanoseconds`. A runtime may print other lines."""
    for line in printed.splitlines():
        match line.split():
            case ["nanoseconds", *times] if len(times) == count and all(map(str.isdecimal, times)):
                return [int(time) / 1e9 for time in times]
    raise DroppedOut(f"{name} did not report its times: {quoted(printed)}")
