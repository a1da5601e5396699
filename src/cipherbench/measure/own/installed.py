"""The functions that a user has added in this process, and the back ends that they are registered as."""

import functools
from collections.abc import Callable, Iterable

from cipherbench.crypto.backends import registry
from cipherbench.crypto.catalog import Spec
from cipherbench.measure.own.implementation import Implementation, OwnBackend

IMPLEMENTATIONS: list[Implementation] = []


def install(new: Implementation) -> None:
    """Add an implementation, in place of any that offers the same cipher on the same back end.

    When a cipher is defined again, its other back ends stay only if its sizes and known answer are unchanged.
    """
    if any(each.token == new.token for each in IMPLEMENTATIONS):  # It arrives with each of its cases.
        return
    names = {spec.name for spec in new.specs}

    def is_replaced(old: Implementation) -> bool:
        if names.isdisjoint(spec.name for spec in old.specs):
            return False
        if old.backend == new.backend:
            return True
        fits_new_definition = not old.defines_cipher and set(old.specs) <= set(new.specs)
        return new.defines_cipher and not fits_new_definition

    _register([*(each for each in IMPLEMENTATIONS if not is_replaced(each)), new])


def remove(unwanted: Callable[[Implementation], bool]) -> None:
    """Remove every implementation for which `unwanted` returns true."""
    _register([each for each in IMPLEMENTATIONS if not unwanted(each)])


def needed_for(specs: Iterable[Spec], backend: str) -> list[Implementation]:
    """Return what another process must install to run these ciphers on that back end, and to check them."""
    names = {spec.plain.name for spec in specs}
    return [
        each
        for each in IMPLEMENTATIONS
        if (each.defines_cipher or each.backend == backend) and any(spec.name in names for spec in each.specs)
    ]


def _register(implementations: list[Implementation]) -> None:
    """Make these the installed ones. All that share a back end's name become one entry of the registry."""
    for name in {each.backend for each in IMPLEMENTATIONS}:
        registry.unregister(name)
    IMPLEMENTATIONS[:] = implementations
    for name in dict.fromkeys(each.backend for each in implementations):
        parts = [each for each in implementations if each.backend == name]
        defined = [spec for each in parts if each.defines_cipher for spec in each.specs]
        load = functools.partial(OwnBackend, parts)
        registry.register(registry.Entry(name, load, defines=defined))
