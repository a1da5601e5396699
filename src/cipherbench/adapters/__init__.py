"""The registry of back ends, ours and a reader's. Each is a `protocol.Backend` that loads on first use."""

import difflib
import functools
import importlib
from collections.abc import Callable, Iterable, Sequence
from typing import cast

from cipherbench import catalog
from cipherbench.adapters.own.implementation import Implementation, OwnBackend
from cipherbench.adapters.protocol import Backend
from cipherbench.adapters.pycryptodome import PyCryptodome
from cipherbench.catalog import Spec
from cipherbench.errors import BackendUnavailable

PAPERS_LIBRARY = "pycryptodome-3.21"
ONLY_WHERE_NAMED = (PAPERS_LIBRARY,)
"""Never a default, a referee or a recommendation."""
MAINTAINED = ("pycryptodome", "openssl")
LIBRARIES = (*MAINTAINED, PAPERS_LIBRARY)
GPU = "numba-cuda"
NO_GPU = "the machine had no usable CUDA GPU"
NAMES = (*MAINTAINED, "numba-scalar", "numba-simd", GPU, PAPERS_LIBRARY)
BY_PREFERENCE = ("openssl", "pycryptodome", "numba-scalar", "numba-simd")
"""Where a cipher runs when no back end is named, and where results are checked."""
RUNTIMES = ("csharp", "visual-basic", "java", "openssl-cli")
"""Other programs that the package times, whose names also stand in the `backend` column."""
OWN: list[Implementation] = []
"""What a reader has added."""


def install(new: Implementation) -> None:
    """Replace whatever it overlaps. Further back ends of a cipher stay while its sizes and answer do."""
    if any(each.token == new.token for each in OWN):
        return
    names = {spec.name for spec in new.specs}

    def is_replaced(old: Implementation) -> bool:
        if names.isdisjoint(spec.name for spec in old.specs):
            return False
        outdated = old.defines_cipher or not set(old.specs) <= set(new.specs)
        return old.backend == new.backend or (new.defines_cipher and outdated)

    _keep([*(each for each in OWN if not is_replaced(each)), new])


def remove(unwanted: Callable[[Implementation], bool]) -> None:
    _keep([each for each in OWN if not unwanted(each)])


def needed_for(specs: Iterable[Spec], backend: str) -> list[Implementation]:
    """What another process must install to run these ciphers on that back end, and to check them."""
    names = {spec.plain.name for spec in specs}
    return [
        each
        for each in OWN
        if (each.defines_cipher or each.backend == backend) and any(spec.name in names for spec in each.specs)
    ]


def _keep(implementations: list[Implementation]) -> None:
    OWN[:] = implementations
    load.cache_clear()
    catalog.set_own(spec for each in implementations if each.defines_cipher for spec in each.specs)


def own_names() -> list[str]:
    return list(dict.fromkeys(each.backend for each in OWN))


def names() -> list[str]:
    return [*NAMES, *own_names()]


def by_preference(specs: tuple[Spec, ...]) -> Sequence[str]:
    """A reader's back end is never chosen unasked, except the one that their cipher came with."""
    if not specs[0].own:
        return BY_PREFERENCE
    return [each.backend for each in OWN if each.defines_cipher and specs[0] in each.specs]


def normalize(name: str) -> str:
    if name in NAMES:
        return name
    if not isinstance(name, str) or name.strip().lower() not in names():
        meanings = {"cryptography": "openssl", "cuda": GPU} | {each: each for each in names()}
        near = difflib.get_close_matches(str(name).lower(), meanings, n=1)
        hint = f" Did you mean {meanings[near[0]]!r}?" if near else ""
        raise ValueError(f"Unknown back end {name!r}.{hint} The back ends are {', '.join(names())}.")
    return name.strip().lower()


@functools.cache
def load(name: str) -> Backend:
    if name not in NAMES:
        return cast(Backend, OwnBackend([each for each in OWN if each.backend == name]))
    if name == "pycryptodome":
        return cast(Backend, PyCryptodome(name))
    if name == PAPERS_LIBRARY:
        return cast(Backend, PyCryptodome(name, only_version="3.21.0"))
    try:
        return cast(
            Backend,
            importlib.import_module(f"{__name__}.{'cuda' if name == GPU else name.replace('-', '_')}"),
        )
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
        if backend.TRAITS.library and (reason := backend.key_objection(spec, key)):
            return f"{name} refuses this key of {spec.name}: {reason}"
    return None


def choose(name: str | None, specs: tuple[Spec, ...], keys: Sequence[bytes]) -> str:
    """The back end that will run these stages: the one named, if it can, or else the preferred one."""
    if name is None:
        if chosen := next((each for each in by_preference(specs) if not objection(each, specs, keys)), None):
            return chosen
        if len(specs) == 1:
            raise ValueError(f"No back end here offers {specs[0].name}. A later PyCryptodome or OpenSSL may.")
        raise ValueError(f"No one back end takes all of {catalog.join(specs)}. Use a Cipher for each stage.")
    name = normalize(name)
    if reason := objection(name, specs, keys):
        usual = [other for other in names() if other not in ONLY_WHERE_NAMED]
        others = ", ".join(other for other in usual if not objection(other, specs, keys))
        raise ValueError(f"{reason}. These back ends take it: {others or 'none'}.")
    load(name).check()
    return name


def backends() -> list[str]:
    """The back ends that work on this machine."""
    return [name for name in names() if why_unavailable(name) is None]


def ciphers(backend: str | None = None) -> list[str]:
    """The names of all ciphers, or of those that one back end offers. Any of them can be joined by `+`."""
    specs = catalog.SPECS | catalog.OWN
    return [name for name, spec in specs.items() if backend is None or offers(normalize(backend), (spec,))]
