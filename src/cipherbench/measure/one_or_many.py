"""Arguments that take either one value or several, such as `sizes="1 KiB"` and `sizes=[64, 1500]`."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")


def listed(values: Any, role: str, check: Callable[[Any], Item]) -> list[Item]:
    """Return `check(value)` for each of the values, without duplicates. `role` is the argument's name."""
    is_several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    checked = [check(value) for value in (values if is_several else [values])]
    if not checked:
        raise ValueError(f"{role} must hold at least one value; got {values!r}.")
    return list(dict.fromkeys(checked))
