"""The list of back ends, and the choice of one for a cipher.

The list is open: `register` adds a back end while the program runs. A back end is loaded on first use, so
naming one imports neither Numba nor its library.
"""

import difflib
import functools
import importlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from cipherbench.crypto import catalog, cipher_names
from cipherbench.crypto.backends.contract import Backend
from cipherbench.crypto.catalog import Spec
from cipherbench.errors import BackendUnavailable

GPU = "numba-cuda"
C_LIBRARIES = ("libcrypto", "libsodium", "libgcrypt", "libaegis")
"""These are natural names for a user's own build too. That replaces ours, until it is removed."""


@dataclass(frozen=True)
class Entry:
    """What is known of a back end without loading it."""

    name: str
    load: Callable[[], Backend]
    """It makes the back end, and is called on first use. The class itself will do."""
    maintained: bool = False
    """It is a maintained cryptographic library. No other back end is recommended for real data."""
    only_when_named: bool = False
    """It is left out wherever the user names no back end."""
    defines: Collection[Spec] = ()
    """Ciphers that came with this back end, and are not in the built-in catalog."""


def _lazily(module: str, class_name: str, *arguments: str) -> Callable[[], Backend]:
    """A function that imports a module of this package, and makes a back end of one of its classes."""

    def make() -> Backend:
        backend_class: Callable[..., Backend] = getattr(
            importlib.import_module(f"{__package__}.{module}"), class_name
        )
        return backend_class(*arguments)

    return make


_BUILT_IN = (
    Entry("pycryptodome", _lazily("pycryptodome", "PyCryptodome", "pycryptodome"), maintained=True),
    Entry("openssl", _lazily("openssl", "OpenSSL"), maintained=True),
    Entry("numba-scalar", _lazily("numba_scalar", "NumbaScalar")),
    Entry("numba-simd", _lazily("numba_simd", "NumbaSimd")),
    Entry(GPU, _lazily("cuda", "NumbaCuda")),
    Entry("libcrypto", _lazily("c_libraries.libcrypto", "Libcrypto"), maintained=True),
    Entry("libsodium", _lazily("c_libraries.libsodium", "Libsodium"), maintained=True),
    Entry("libgcrypt", _lazily("c_libraries.libgcrypt", "Libgcrypt"), maintained=True),
    Entry("libaegis", _lazily("c_libraries.libaegis", "Libaegis"), maintained=True),
    Entry(
        "pycryptodome-3.21",
        _lazily("pycryptodome", "PyCryptodome", "pycryptodome-3.21", "3.21.0"),
        only_when_named=True,
    ),
)
BUILT_IN = tuple(entry.name for entry in _BUILT_IN)
"""The names of the back ends that come with the package, in the order in which tables show them."""
MAINTAINED = tuple(entry.name for entry in _BUILT_IN if entry.maintained)
ONLY_WHEN_NAMED = tuple(entry.name for entry in _BUILT_IN if entry.only_when_named)
_BY_PREFERENCE = ("openssl", "pycryptodome", "numba-scalar", "numba-simd")
"""A built-in cipher runs on the first of these that offers it, unless a back end is named."""

_OURS = {entry.name: entry for entry in _BUILT_IN}
_entries = dict(_OURS)


def register(entry: Entry) -> None:
    """Add a back end, or replace the one that was added under this name."""
    require_free_name(entry.name)
    _entries[entry.name] = entry
    _after_a_change()


def require_free_name(name: str, also_taken: Collection[str] = ()) -> None:
    if name in also_taken or (name in BUILT_IN and name not in C_LIBRARIES):
        raise ValueError(f"The package has a back end {name!r}. Give yours another name.")


def unregister(name: str) -> None:
    """Remove a back end that `register` added, with the ciphers that it defined."""
    if name not in added_names():
        raise ValueError(f"No back end {name!r} has been added.")
    if name in _OURS:
        _entries[name] = _OURS[name]
    else:
        del _entries[name]
    _after_a_change()


def _after_a_change() -> None:
    load.cache_clear()
    cipher_names.set_own(spec for entry in _entries.values() for spec in entry.defines)


def names() -> list[str]:
    return list(_entries)


def added_names() -> list[str]:
    """The back ends that `register` added."""
    return [name for name, entry in _entries.items() if entry is not _OURS.get(name)]


def added_entry(name: str) -> Entry | None:
    """What `register` was given under this name, if anything."""
    return _entries[name] if name in added_names() else None


def is_c_library(name: str) -> bool:
    """Whether this is one of the system's C libraries, and not a user's own build under the same name."""
    return name in C_LIBRARIES and name not in added_names()


def is_maintained(name: str) -> bool:
    """Whether this is a maintained library's back end, and not a user's own build under the same name."""
    return name in MAINTAINED and name not in added_names()


def by_preference(specs: tuple[Spec, ...]) -> Sequence[str]:
    """The back ends that may run these stages when none is named, best first.

    An added back end is chosen only for a cipher that it defined.
    """
    if specs[0].own:
        return [entry.name for entry in _entries.values() if specs[0] in entry.defines]
    # No Python library has AEGIS-X, so without libaegis our kernel would be its own reference.
    if specs[0].algorithm.degree > 1 and is_c_library("libaegis") and not why_unavailable("libaegis"):
        return ("libaegis", *_BY_PREFERENCE)
    return _BY_PREFERENCE


def normalize(name: str) -> str:
    """The back end's name as the list spells it. An unknown name gets an error that suggests the nearest."""
    if name in BUILT_IN:
        return name
    if not isinstance(name, str) or name.strip().lower() not in _entries:
        meanings = {"cryptography": "openssl", "cuda": GPU} | {each: each for each in _entries}
        near = difflib.get_close_matches(str(name).lower(), meanings, n=1)
        hint = f" Did you mean {meanings[near[0]]!r}?" if near else ""
        raise ValueError(f"Unknown back end {name!r}.{hint} The back ends are {', '.join(_entries)}.")
    return name.strip().lower()


@functools.cache
def load(name: str) -> Backend:
    """The back end itself. The first call imports its module."""
    try:
        return _entries[normalize(name)].load()
    except ImportError as error:
        raise BackendUnavailable(
            f"{name} cannot load its library ({error}). Install cipherbench again, with its requirements."
        ) from error


def offers(name: str, specs: tuple[Spec, ...]) -> bool:
    return all(map(load(name).offers, specs))


def why_unavailable(name: str) -> str | None:
    """Why a back end cannot run here and what to do about it, or None if it can run."""
    try:
        load(name).check()
    except BackendUnavailable as error:
        return str(error)
    return None


@dataclass(frozen=True)
class NotOffered:
    """A back end lacks a cipher, or a stage of a cascade."""

    backend: str
    cipher: str

    def __str__(self) -> str:
        return f"{self.backend} does not offer {self.cipher}"


@dataclass(frozen=True)
class KeyRefused:
    """A back end has a cipher, but refuses a key that the cipher allows."""

    backend: str
    cipher: str
    reason: str

    def __str__(self) -> str:
        return f"{self.backend} refuses this key of {self.cipher}: {self.reason}"


def refusal(name: str, specs: tuple[Spec, ...], keys: Sequence[bytes]) -> NotOffered | KeyRefused | None:
    """Why a back end cannot take these stages under these keys, or None if it can."""
    backend = load(name)
    for stage, spec in enumerate(specs):
        if not backend.offers(spec):
            return NotOffered(name, cipher_names.join(specs))
        if reason := backend.key_objection(spec, keys[stage]):
            return KeyRefused(name, spec.name, reason)
    return None


def choose(name: str | None, specs: tuple[Spec, ...], keys: Sequence[bytes]) -> str:
    """The back end that will run these stages: the one named, if it can, or else the preferred one."""
    if name is None:
        return _preferred(specs, keys)
    name = normalize(name)
    if reason := refusal(name, specs, keys):
        usual = [other for other in names() if other not in ONLY_WHEN_NAMED]
        usual = [other for other in usual if other not in C_LIBRARIES or not why_unavailable(other)]
        others = ", ".join(other for other in usual if not refusal(other, specs, keys))
        raise ValueError(f"{reason}. These back ends take it: {others or 'none'}.")
    load(name).check()
    return name


def _preferred(specs: tuple[Spec, ...], keys: Sequence[bytes]) -> str:
    for name in by_preference(specs):
        if not refusal(name, specs, keys):
            return name
    if len(specs) == 1:
        raise ValueError(f"No back end here offers {specs[0].name}. A later PyCryptodome or OpenSSL may.")
    raise ValueError(f"No one back end takes all of {cipher_names.join(specs)}. Use a Cipher for each stage.")


def backends() -> list[str]:
    """The back ends that work on this machine."""
    return [name for name in names() if why_unavailable(name) is None]


def ciphers(backend: str | None = None) -> list[str]:
    """The names of all ciphers, or of those that one back end offers. Any of them can be joined by `+`."""
    specs = catalog.SPECS | catalog.OWN
    return [name for name, spec in specs.items() if backend is None or offers(normalize(backend), (spec,))]
