"""The rules for a single argument of `Cipher`: what counts as bytes, as a key and as an IV."""

from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.buffers import GPU_MARK, Buffer, flattened, typed_view
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.messages.rollback import Rollback

Aads = Sequence[Buffer | None]
"""The associated data of each stage: `bytes`, a flat view or None."""

PLAIN_BUFFERS = frozenset((bytes, bytearray, memoryview))


def flat_bytes(buffer: Buffer, role: str) -> memoryview:
    """A flat view of a caller's buffer, which the host may use at once. `role` names it in an error.

    An array must be in row order. The bytes of one in column order are not in the order of its items, so
    whoever gave the decrypted bytes the array's shape would find its values scrambled.
    """
    if type(buffer) is bytearray:
        return memoryview(buffer)
    try:  # Most buffers are plain bytes on the host, and need none of the slower checks below.
        view = buffer if type(buffer) is memoryview else memoryview(buffer)
        if view.format == "B" and not hasattr(view.obj, GPU_MARK):
            return view.cast("B")
    except (TypeError, ValueError, BufferError):
        pass  # The checks below accept it, or say what is wrong.
    view = typed_view(buffer, role)
    if hasattr(view.obj, GPU_MARK):
        wait_for_gpu()
    if view.c_contiguous:
        return flattened(view)
    kind = type(buffer).__name__
    found = f"a {kind} in column order" if view.f_contiguous else f"a strided {kind}"
    raise ValueError(
        f"{role} must be contiguous and in row order; got {found}. numpy.ascontiguousarray makes such a copy."
    )


def writable_bytes(out: Buffer) -> memoryview:
    """A flat view of `out`."""
    target = flat_bytes(out, "out")
    if target.readonly:
        raise ValueError(f"out must be writable, like a bytearray; got a read-only {type(out).__name__}.")
    return target


def room_in(out: Any, least: int, most: int) -> Any:
    """The part of `out` that a result of `least` to `most` bytes may fill."""
    if len(out) < least:
        size = f"{least:,}" if least == most else f"{least:,} or more"
        raise ValueError(f"out must hold the {size} bytes of the result; got room for {len(out):,}.")
    return out[:most]


def wait_for_gpu() -> None:
    """Wait before using one of Numba's managed or mapped arrays, which the GPU may still be writing."""
    # This loads Numba, which whoever has such an array has loaded already.
    from cipherbench.crypto.backends import cuda

    cuda.wait_for_gpu()


def is_on_gpu(array: Any) -> bool:
    """Whether a GPU can reach the array. An array of Numba's simulator has only the mark."""
    return hasattr(array, GPU_MARK) or hasattr(array, "__cuda_array_interface__")


def is_only_on_gpu(array: Any) -> bool:
    """Whether a GPU can reach the array, and the host cannot."""
    if not is_on_gpu(array):
        return False
    try:
        typed_view(array, "An array")
    except TypeError:
        return True
    return False


def one_for_each_stage(value: Any, role: str, specs: Sequence[Spec]) -> Sequence[Any]:
    """A key, IV or aad for each stage. A single stage's value need not come in a list."""
    values = value if isinstance(value, (list, tuple)) else [value]
    if len(values) != len(specs):
        name = "+".join(spec.name for spec in specs)
        wanted = f"one {role}" if len(specs) == 1 else f"a list of {len(specs)} {role}s, one for each stage"
        raise ValueError(f"{name} takes {wanted}; got {len(values)}.")
    return values


def checked_key(spec: Spec, value: Any) -> bytes:
    """A copy of a valid key, so that a later change to the caller's buffer does not change the cipher."""
    try:
        key = value if type(value) is bytes else flat_bytes(value, "key").tobytes()
    except TypeError:
        key = b""
    if len(key) not in spec.algorithm.key_sizes:
        raise _wrong_size(value, "key", spec, spec.algorithm.key_sizes)
    if spec.mode.two_keys and key[: len(key) // 2] == key[len(key) // 2 :]:
        raise ValueError(f"The two halves of a key of {spec.name} must differ.")
    return key


def checked_iv(spec: Spec, value: Any, rollback: Rollback) -> bytes:
    """A copy of a valid IV, which is empty if the stage takes none."""
    if not spec.iv_size:
        if value is not None:
            raise ValueError(f"{spec.name} takes no IV, so iv must be None; got {describe(value)}.")
        return b""
    try:
        iv = value if type(value) is bytes else rollback.copy_of(flat_bytes(value, "iv"))
    except TypeError:
        iv = b""
    if len(iv) != spec.iv_size:
        raise _wrong_size(value, "IV", spec, [spec.iv_size])
    return iv


def _wrong_size(value: Any, role: str, spec: Spec, sizes: Sequence[int]) -> ValueError:
    """The error for a key or an IV that is not a buffer of one of these sizes."""
    allowed = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    return ValueError(f"The {role} of {spec.name} must be {allowed} bytes; got {describe(value)}.")


def describe(value: Any) -> str:
    """A description of a key or an IV for an error message, which does not reveal its content."""
    if value is None:
        return "none"
    try:
        return f"{typed_view(value, 'A value').nbytes} bytes"
    except TypeError:
        if is_on_gpu(value):
            return "an array on a GPU, which must first be copied to the host"
        items = f" with items of type {value.dtype}" if hasattr(value, "dtype") else ""
        return f"a value of type {type(value).__name__}{items}"
