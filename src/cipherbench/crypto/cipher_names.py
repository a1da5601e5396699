"""From a cipher's name, as a user types it, to its stages in the catalog."""

import functools
import re
from collections.abc import Iterable
from dataclasses import replace

from cipherbench.crypto import spellings
from cipherbench.crypto.catalog import BLOCK_MODES, OWN, SPECS, Spec, in_modes


def set_own(specs: Iterable[Spec]) -> None:
    """Replace the ciphers that the user has added."""
    OWN.clear()
    OWN.update({spec.name: spec for spec in specs})
    _parse.cache_clear()
    _meant.cache_clear()


def modes_of(name: str) -> tuple[Spec, ...]:
    """If this names a block cipher without a mode, that cipher in each of `BLOCK_MODES`."""
    try:
        [spec] = parse(f"{name}-ecb")
    except ValueError:
        return ()
    specs = in_modes(spec.plain.algorithm, BLOCK_MODES) if spec.mode.whole_blocks else ()
    return tuple(each for each in specs if each.own or each.name in SPECS)


def parse(name: str) -> tuple[Spec, ...]:
    """The stages that a name stands for: one, or several for a cascade such as `des-ecb+aes-128-ecb`."""
    if not isinstance(name, str):
        raise ValueError(f"A cipher's name is a string such as 'aes-128-ctr'; got {name!r}.")
    return _parse(name)


def join(specs: tuple[Spec, ...]) -> str:
    """The name that output uses for these stages."""
    return "+".join([spec.name for spec in specs])


def is_unsafe(name: str) -> bool | None:
    """Whether any stage is unsafe for real data. None for a user's cipher, or an unknown name."""
    try:
        specs = parse(name)
    except ValueError:
        return None
    if any(spec.broken for spec in specs):
        return True
    return None if any(spec.own for spec in specs) else False


def is_built_in(name: str) -> bool:
    """Whether the name is known, and none of its stages was added by the user."""
    try:
        return not any(spec.own for spec in parse(name))
    except ValueError:
        return False


def authenticates(name: str) -> bool:
    """Whether a changed ciphertext is detected, as far as the catalog knows."""
    try:
        return any(spec.mode.tag_size for spec in parse(name))
    except ValueError:
        return False


@functools.lru_cache(maxsize=256)
def _parse(name: str) -> tuple[Spec, ...]:
    parts = [part.strip().lower() for part in name.split("+")]
    specs = []
    for position, part in enumerate(parts):
        spec = _stage(part)
        if spec is None:
            raise _unknown(name, parts, position)
        specs.append(spec)
    return tuple(specs)


def _unknown(name: str, parts: list[str], position: int) -> ValueError:
    where = f" in {name!r}" if len(parts) > 1 else ""
    hint = ""
    if meant := _meant(parts[position]):
        corrected = "+".join([*parts[:position], meant.name, *parts[position + 1 :]])
        hint = f" Did you mean {corrected!r}?"
    return ValueError(
        f"Unknown cipher {parts[position]!r}{where}.{hint} The ciphers are {', '.join([*SPECS, *OWN])}, "
        "and cascades of them joined by '+'."
    )


def _stage(part: str) -> Spec | None:
    """The cipher that one part of a name stands for, in any spelling."""
    if spec := OWN.get(part) or SPECS.get(part):
        return spec
    ours = spellings.translate(part)
    return OWN.get(ours) or SPECS.get(ours) or _with_key_size(ours, typed=part)


def _with_key_size(name: str, typed: str) -> Spec | None:
    """The cipher for a name such as `rc6-192-ctr`, which fixes a key size that could otherwise vary."""
    match = re.fullmatch(r"(\w+)-([1-9][0-9]*)(-\w+|)", name)
    if not match:
        return None
    algorithm, bits, mode = match.groups()
    spec = SPECS.get(algorithm + mode)
    if not spec or not spec.algorithm.other_key_sizes:
        return None
    size, odd_bits = divmod(int(bits), 8)
    sizes = spec.algorithm.key_sizes
    if odd_bits or size not in sizes:
        raise ValueError(
            f"A key of {algorithm} has {8 * sizes[0]} to {8 * sizes[-1]} bits, whole bytes; got {typed!r}."
        )
    return Spec(name, replace(spec.algorithm, key_size=size, other_key_sizes=range(0)), spec.mode)


@functools.lru_cache(maxsize=256)  # This is slow, and a table may name an unknown cipher in every row.
def _meant(name: str) -> Spec | None:
    """The strongest cipher that this name may be a typo for. The most similar name could be a weaker one."""
    unnumbered = [each for each, spec in SPECS.items() if spec.safe and each.rstrip("0123456789") == name]
    typed_numbers = [int(number) for number in re.findall("[0-9]+", name)]
    candidates = []
    for spelling in (*spellings.corrections(name), *unnumbered):
        try:
            spec = _stage(spelling)
        except ValueError:  # The spelling is ambiguous.
            continue
        if spec is None:
            continue
        bits = 8 * spec.algorithm.key_size
        same_letters = sorted(spelling) == sorted(name)
        if same_letters or all(number <= bits for number in typed_numbers):  # No shorter key is suggested.
            strength = (spec.mode.tag_size, spec.algorithm.safe, spec.mode.safe, bits, same_letters)
            candidates.append((strength, spec.name, spec))
    if not candidates:
        return None
    _, _, strongest = max(candidates, key=lambda candidate: candidate[:2])
    return strongest
