"""Which back ends a machine can time. One may give right results and yet no meaningful times."""

from collections.abc import Mapping

from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import compiler

Offers = Mapping[str, list[str]]
"""The back ends that one machine can time, each with its ciphers, which depend on how a library was built."""


def why_untimeable(backend: str) -> str | None:
    """Return why a back end cannot be timed here and what to do about it, or None if it can be."""
    if reason := registry.why_unavailable(backend):
        return reason
    traits = registry.load(backend).TRAITS
    if traits.on_gpu:
        from cipherbench.crypto.backends import cuda  # Imported late, because it loads Numba.

        if cuda.simulated():
            return f"{backend} is simulated, so its times would mean nothing. Unset NUMBA_ENABLE_CUDASIM."
    elif traits.kernels:
        return compiler.obstacle()
    return None


def timeable_backends() -> list[str]:
    """Return the built-in back ends that are timed on this machine if the user names none."""
    timeable = [name for name in registry.BUILT_IN if why_untimeable(name) is None]
    return [name for name in timeable if name not in registry.ONLY_WHEN_NAMED]


def offers_here() -> Offers:
    return {name: registry.ciphers(name) for name in registry.BUILT_IN if why_untimeable(name) is None}
