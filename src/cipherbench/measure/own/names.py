"""The names of a user's ciphers and back ends: which are allowed, and what a name replaces when it is reused.

To claim a name is to check that the user may have it, and to remove the code that was added under it before.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cipherbench.crypto import catalog, cipher_names, spellings
from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.measure.own import installed, vectors
from cipherbench.measure.own.implementation import is_numba

_PYTHON_BACKEND = "own-python"
_NUMBA_BACKEND = "own-numba"


class Claim(NamedTuple):
    """The ciphers that a back end is about to offer."""

    specs: tuple[Spec, ...]
    defines_cipher: bool
    """Whether the cipher comes with this back end, and is not just implemented by it."""


def normalized(name: str, role: str) -> str:
    """Return a valid name in lower case. `role` says what it names, for the error message."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or "+" in name:
        raise ValueError(f"The name of a {role} must be one line of text without '+'; got {name!r}.")
    return name.strip().lower()


def backend_for(function: Any) -> str:
    """Return the back end of a new cipher, for which the user names none."""
    return _NUMBA_BACKEND if is_numba(function) else _PYTHON_BACKEND


def checked_backend(name: str) -> str:
    name = normalized(name, "back end")
    registry.require_free_name(name, also_taken=(_PYTHON_BACKEND, _NUMBA_BACKEND))
    return name


def claim_cipher(name: str, modes: Sequence[catalog.Mode] = ()) -> str:
    """Claim the name of a new cipher, and `<name>-<mode>` for each of the modes. Return it normalized."""
    name = normalized(name, "cipher")
    if spellings.is_reserved(name):
        raise ValueError(
            f"{name!r} names one of the package's ciphers. Give yours another name or, to time your own code "
            "for that cipher, use add_backend."
        )
    for wanted in (name, *(f"{name}-{mode.name}" for mode in modes)):
        owner = catalog.OWN.get(wanted)
        if owner and owner.algorithm.name != name:
            raise ValueError(f"{wanted!r} belongs to {owner.algorithm.name!r}. Choose another name.")
    installed.remove(lambda each: each.defines_cipher and each.algorithm.name == name)
    return name


def claim_on_backend(
    backend: str, cipher: str, answer: KnownAnswer | None, *, self_inverse: bool = False
) -> Claim:
    """Claim a cipher on one of the user's back ends.

    With a known answer, the back end defines the cipher if that is unknown so far, or was defined by it.
    """
    name = normalized(cipher, "cipher") if answer else cipher
    was_defined_here = any(
        each.defines_cipher and each.backend == backend and each.algorithm.name == name
        for each in installed.IMPLEMENTATIONS
    )
    try:
        specs = cipher_names.modes_of(name) or tuple(spec.plain for spec in cipher_names.parse(name))
    except ValueError as error:
        if not answer:
            raise ValueError(f"{error} A new cipher needs a known_answer.") from None
        specs = ()

    if answer and (was_defined_here or not specs):
        spec = vectors.message_cipher_spec(claim_cipher(name), answer, self_inverse=self_inverse)
        return Claim((spec,), defines_cipher=True)
    installed.remove(lambda each: each.backend == backend and not set(specs).isdisjoint(each.specs))
    if "+" in name:
        raise ValueError(f"Add one cipher at a time, and not a cascade; got {cipher!r}.")
    return Claim(specs, defines_cipher=was_defined_here)
