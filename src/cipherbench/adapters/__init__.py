"""The five back ends. Each is a module that satisfies `protocol.Backend` and loads on first use."""

import functools
import importlib
from collections.abc import Sequence
from typing import cast

from cipherbench import catalog
from cipherbench.adapters.protocol import Backend
from cipherbench.catalog import Spec
from cipherbench.errors import BackendUnavailable

LIBRARIES = ("pycryptodome", "openssl")
GPU = "numba-cuda"
NAMES = (*LIBRARIES, "numba-scalar", "numba-simd", GPU)
BY_PREFERENCE = ("openssl", "pycryptodome", "numba-scalar")
"""Where a cipher runs when no back end is named, and where results are checked."""


def normalize(name: str) -> str:
    if not isinstance(name, str) or name.lower() not in NAMES:
        raise ValueError(f"Unknown back end {name!r}. The back ends are {', '.join(NAMES)}.")
    return name.lower()


@functools.cache
def load(name: str) -> Backend:
    try:
        return cast(Backend, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
    except ImportError as error:
        raise BackendUnavailable(
            f"{name} cannot load its library ({error}). Install cipherbench again, with its requirements."
        ) from error


def offers(name: str, specs: tuple[Spec, ...]) -> bool:
    return all(map(load(name).offers, specs))


def why_unavailable(name: str) -> str | None:
    """The reason and the cure if a back end cannot run here, else None."""
    try:
        load(name).check()
    except BackendUnavailable as error:
        return str(error)
    return None


def objection(name: str, specs: tuple[Spec, ...], keys: Sequence[bytes]) -> str | None:
    """Why a back end cannot take these stages under these keys, or None."""
    backend = load(name)
    for spec, key in zip(specs, keys, strict=True):
        if not backend.offers(spec):
            return f"{name} does not offer {catalog.join(specs)}"
        if name in LIBRARIES and (reason := backend.key_objection(spec, key)):
            return f"{name} refuses this key of {spec.name}: {reason}"
    return None


def choose(name: str | None, specs: tuple[Spec, ...], keys: Sequence[bytes]) -> str:
    """The back end that will run these stages: the one named, if it can, or else the preferred one."""
    if name is None:
        if chosen := next((each for each in BY_PREFERENCE if not objection(each, specs, keys)), None):
            return chosen
        raise ValueError(f"No one back end takes all of {catalog.join(specs)}. Use a Cipher for each stage.")
    name = normalize(name)
    if reason := objection(name, specs, keys):
        others = ", ".join(other for other in NAMES if not objection(other, specs, keys))
        raise ValueError(f"{reason}. These back ends take it: {others or 'none'}.")
    load(name).check()
    return name


def backends() -> list[str]:
    """The back ends that work on this machine."""
    return [name for name in NAMES if why_unavailable(name) is None]


def ciphers(backend: str | None = None) -> list[str]:
    """The names of all ciphers, or of those that one back end offers. Any of them can be joined by `+`."""
    if backend is None:
        return list(catalog.SPECS)
    return [name for name, spec in catalog.SPECS.items() if load(normalize(backend)).offers(spec)]
