"""What a file run and a chain share: the cipher, its key, and what a back end must show before it enters."""

from collections.abc import Iterator
from contextlib import contextmanager

from cipherbench.crypto.backends import registry
from cipherbench.errors import VerificationError
from cipherbench.measure.case import TIMERS, Case
from cipherbench.measure.contestant import NO_GPU, DroppedOut, Row
from cipherbench.measure.selection import why_untimeable
from cipherbench.measure.verification import qualify
from cipherbench.runtimes.program import RUNTIMES
from cipherbench.runtimes.toolchains import quoted

CIPHER = "aes-128-ecb"


def python_case(backend: str, padding: str | None = "pkcs7") -> Case:
    """It has the key and the referee. Most runtimes use OpenSSL, so they get OpenSSL's referee."""
    ours = backend if backend in registry.BUILT_IN else "openssl"
    return Case(CIPHER, ours, 1, "encrypt", TIMERS["cipher"], padding)


def labels(cipher: str, backend: str, timers: tuple[str, ...], size: int) -> list[Row]:
    what = {"cipher": cipher, "backend": backend, "threads": 1, "operation": "encrypt"}
    return [what | {"timer": timer, "data": "random bytes", "bytes": size} for timer in timers]


def qualify_backend(backend: str) -> str:
    """Put one of Python's back ends to the known answer, and return its version."""
    if backend == registry.GPU and why_untimeable(backend):
        raise DroppedOut(NO_GPU)
    qualify(python_case(backend))
    return "; ".join(registry.load(backend).describe().values())


@contextmanager
def blaming(backend: str) -> Iterator[None]:
    """A runtime's wrong output is that runtime's failure. One of our own back ends' still ends the run."""
    try:
        yield
    except VerificationError as error:
        if backend not in RUNTIMES:
            raise
        raise DroppedOut(str(error).rstrip(".")) from error


def reported_seconds(name: str, printed: str, count: int) -> list[float]:
    """The times on a program's line that starts with `nanoseconds`. Its runtime may have printed others."""
    for line in printed.splitlines():
        match line.split():
            case ["nanoseconds", *times] if len(times) == count and all(map(str.isdecimal, times)):
                return [int(time) / 1e9 for time in times]
    raise DroppedOut(f"{name} did not report its times: {quoted(printed)}")
