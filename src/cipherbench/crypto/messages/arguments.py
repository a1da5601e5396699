"""The rules for a single argument of `Cipher`: what may stand for bytes, and what keys and IVs must be."""

from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.buffers import CARD_MARK, Buffer, flattened, typed_view
from cipherbench.crypto.catalog import Spec


def flat_bytes(buffer: Buffer, role: str) -> memoryview:
    """A flat view of a caller's buffer, which the host may use at once. `role` names it in an error.

    An array must be in row order. The bytes of one in column order are not in the order of its items, so
    whoever gave the decrypted bytes the array's shape would find its values scrambled.
    """
    try:  # The usual buffer is settled in as few steps as possible.
        view = buffer if type(buffer) is memoryview else memoryview(buffer)
        if view.format == "B" and not hasattr(view.obj, CARD_MARK):
            return view.cast("B")
    except (TypeError, ValueError, BufferError):
        pass  # What follows takes it, or says what is wrong.
    view = typed_view(buffer, role)
    if hasattr(view.obj, CARD_MARK):
        wait_for_card()
    if view.c_contiguous:
        return flattened(view)
    kind = type(buffer).__name__
    found = f"a {kind} in column order" if view.f_contiguous else f"a strided {kind}"
    raise ValueError(
        f"{role} must be contiguous and in row order; got {found}. numpy.ascontiguousarray makes such a copy."
    )


def writable_bytes(out: Buffer) -> memoryview:
    target = flat_bytes(out, "out")
    if target.readonly:
        raise read_only(out)
    return target


def read_only(out: Buffer) -> ValueError:
    return ValueError(f"out must be writable, like a bytearray; got a read-only {type(out).__name__}.")


def wait_for_card() -> None:
    """Numba's managed and mapped arrays are buffers on the host that the card may still be working on."""
    from cipherbench.crypto.backends import (
        cuda,  # It brings Numba, which whoever has such an array has loaded.
    )

    cuda.wait_for_card()


def is_on_card(array: Any) -> bool:
    """Whether a GPU can reach it. The mark is all that tells an array of Numba's simulator."""
    return hasattr(array, CARD_MARK) or hasattr(array, "__cuda_array_interface__")


def is_only_on_card(array: Any) -> bool:
    """Whether a GPU can reach it, and the host cannot."""
    if not is_on_card(array):
        return False
    try:
        typed_view(array, "An array")
    except TypeError:
        return True
    return False


def stays_on_card(data: Any, out: Any) -> bool:
    """Whether a call works in the card's memory. An array that both can reach follows the other argument."""
    return is_on_card(data) and (is_only_on_card(data) or is_only_on_card(out))


def one_for_each_stage(value: Any, role: str, specs: Sequence[Spec]) -> Sequence[Any]:
    values = value if isinstance(value, (list, tuple)) else [value]
    if len(values) != len(specs):
        name = "+".join(spec.name for spec in specs)
        wanted = f"one {role}" if len(specs) == 1 else f"a list of {len(specs)} {role}s, one for each stage"
        raise ValueError(f"{name} takes {wanted}; got {len(values)}.")
    return values


def checked_key(spec: Spec, value: Any) -> bytes:
    """A copy, so that a later change to the caller's buffer does not change the cipher."""
    try:
        key = value if type(value) is bytes else flat_bytes(value, "key").tobytes()
    except TypeError:
        key = b""
    if len(key) not in spec.algorithm.key_sizes:
        raise wrong_size(value, "key", spec, spec.algorithm.key_sizes)
    if spec.mode.two_keys and key[: len(key) // 2] == key[len(key) // 2 :]:
        raise ValueError(f"The two halves of a key of {spec.name} must differ.")
    return key


def wrong_size(value: Any, role: str, spec: Spec, sizes: Sequence[int]) -> ValueError:
    """The error for a key or an IV that is no buffer of one of these sizes."""
    allowed = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    return ValueError(f"The {role} of {spec.name} must be {allowed} bytes; got {describe(value)}.")


def describe(value: Any) -> str:
    """What a key or IV is, without its content."""
    if value is None:
        return "none"
    try:
        return f"{typed_view(value, 'A value').nbytes} bytes"
    except TypeError:
        items = f" with items of type {value.dtype}" if hasattr(value, "dtype") else ""
        return f"a value of type {type(value).__name__}{items}"
