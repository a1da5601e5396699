"""`Cipher`: the one interface to every back end, and the checks on its arguments."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Self, overload

from cipherbench import adapters, catalog
from cipherbench.buffers import Buffer, byte_view, fill_bytes, overlap
from cipherbench.catalog import Spec
from cipherbench.messages.direct import direct_way
from cipherbench.messages.layout import Split, layout_of
from cipherbench.messages.on_device import OnDevice, is_on_device
from cipherbench.messages.seekable import Seekable
from cipherbench.messages.sequential import Sequential

OPERATIONS = ("encrypt", "decrypt")


class Cipher:
    """A cipher under one key, on one back end. Each call is one whole message and leaves no state behind.

    `name` is one of `ciphers()`, or several joined by `+` for a cascade, which takes a list of keys.
    Without `backend`, a library is used if one has the cipher. A long message is shared among up to `threads`
    CPU threads. `padding` is `"pkcs7"` or None, and matters only to modes that need whole blocks.
    """

    def __init__(
        self,
        name: str,
        key: Buffer | Sequence[Buffer],
        *,
        backend: str | None = None,
        threads: int = 1,
        padding: str | None = "pkcs7",
    ) -> None:
        self._specs = catalog.parse(name)
        self.name = catalog.join(self._specs)
        self._keys = [
            _checked_bytes(each, "key", spec, spec.algorithm.key_sizes)
            for spec, each in zip(self._specs, self._one_for_each_stage(key, "key"), strict=True)
        ]
        if padding not in ("pkcs7", None):
            raise ValueError(f"padding must be 'pkcs7' or None; got {padding!r}.")
        self.padding = padding
        self.threads = positive_count(threads, "threads")
        self.backend = adapters.choose(backend, self._specs, self._keys)

        self._layout = layout_of(self.name, padding is not None)
        self._nothing = [None] * len(self._specs)
        runner = Seekable if self._layout.seekable else Sequential
        self._runner = runner(self._layout, self._keys, self.backend, self.threads)
        self._direct = direct_way(self._runner, self._layout, self._keys, self.backend)

    def __getstate__(self) -> dict[str, Any]:
        """Round keys, kernels and a library's objects stay behind. The copy makes its own on first use."""
        return {name: value for name, value in vars(self).items() if name[0] != "_"} | {"_keys": self._keys}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Cipher.__init__(
            self, self.name, self._keys, backend=self.backend, threads=self.threads, padding=self.padding
        )

    @property
    def unsafe(self) -> bool:
        """Whether a stage is unsafe for real data: DES, 3DES, Blowfish, RC4, or anything in ECB."""
        return not all(spec.safe for spec in self._specs)

    def __repr__(self) -> str:
        warning = ", unsafe for real data" if self.unsafe else ""
        options = f"threads={self.threads}, padding={self.padding!r}"
        return f"<Cipher {self.name} on {self.backend}, {options}{warning}>"

    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def encrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Encrypt the raw bytes of a contiguous buffer.

        `iv` is a block, but 12 bytes for GCM, and the counter and nonce for ChaCha20. GCM authenticates `aad`
        and appends its tag. A cascade takes a list of IVs, with None for a stage that has none.

        The result is new `bytes` or, given `out`, a view of the part of `out` that was written.
        `out` may be `data` itself. On `numba-cuda`, both may be arrays on the GPU, and so is the result then.
        """
        result = self._direct.run(data, iv, aad, out, False) if self._direct else None
        return self._run(data, iv, aad, out, decrypt=False) if result is None else result

    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def decrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Undo `encrypt`, with the same `iv` and `aad`. Bad padding or a bad tag raises `DecryptionError`."""
        result = self._direct.run(data, iv, aad, out, True) if self._direct else None
        return self._run(data, iv, aad, out, decrypt=True) if result is None else result

    def prepare(self, operation: str = "encrypt") -> Self:
        """Run the key schedule for one direction now, and compile its kernel, rather than on first use."""
        (self._direct or self._runner).prepare(check_operation(operation) == "decrypt")
        return self

    def _run(self, data: Buffer, iv: Any, aad: Any, out: Buffer | None, decrypt: bool) -> bytes | memoryview:
        try:
            source = byte_view(data, "data")
        except (TypeError, ValueError):  # Only what is no buffer is asked whether it is on a GPU.
            if not is_on_device(data):
                raise
            source = None
        if source is None:
            self._checked_aads(aad)
            return self._on_device.run(data, self._checked_ivs(iv), out, decrypt)
        ivs = self._checked_ivs(iv)
        aads = self._nothing if aad is None else self._checked_aads(aad)
        split = self._runner.split(source, ivs, decrypt)
        if out is None:
            return fill_bytes(split.most, self._runner.write, source, split, ivs, aads, decrypt)

        target = _checked_out(out, split)
        if overlap(source, target):
            target[: split.body] = source[: split.body]  # Moved like memmove, and then processed in place.
            source = target
        return target[: self._runner.write(target, source, split, ivs, aads, decrypt)]

    @functools.cached_property
    def _on_device(self) -> OnDevice:
        return OnDevice(self._layout, self._keys, self.backend)

    def _checked_ivs(self, iv: Any) -> list[bytes]:
        given = self._nothing if iv is None else self._one_for_each_stage(iv, "IV")
        ivs = []
        for spec, each in zip(self._specs, given, strict=True):
            if spec.iv_size:
                ivs.append(_checked_bytes(each, "IV", spec, (spec.iv_size,)))
            elif each is None:
                ivs.append(b"")
            else:
                raise ValueError(f"{spec.name} takes no IV, so iv must be None; got {_describe(each)}.")
        return ivs

    def _checked_aads(self, aad: Any) -> list[Any]:
        """In a cascade, one value serves every stage that authenticates; a list gives each stage its own."""
        if not isinstance(aad, list | tuple):
            aad = [
                aad if spec.mode.tag_size or not self._layout.authenticates else None for spec in self._specs
            ]
        for spec, each in zip(self._specs, self._one_for_each_stage(aad, "aad"), strict=True):
            if each is not None and not spec.mode.tag_size:
                raise ValueError(
                    f"{spec.name} authenticates nothing, so aad must be None; got {_describe(each)}."
                )
        return [None if each is None else byte_view(each, "aad") for each in aad]

    def _one_for_each_stage(self, value: Any, role: str) -> Sequence[Any]:
        stages = len(self._specs)
        values = value if isinstance(value, list | tuple) else [value]
        if len(values) != stages:
            wanted = f"one {role}" if stages == 1 else f"a list of {stages} {role}s, one for each stage"
            raise ValueError(f"{self.name} takes {wanted}; got {len(values)}.")
        return values


def check_operation(name: str) -> str:
    if name not in OPERATIONS:
        raise ValueError(f"Unknown operation {name!r}. The operations are {', '.join(OPERATIONS)}.")
    return name


def positive_count(value: Any, role: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{role} must be a whole number, 1 or more; got {value!r}.")
    return operator.index(value)


def _describe(value: Any) -> str:
    """What a key or IV is, without its content."""
    try:
        return f"{memoryview(value).nbytes} bytes"
    except TypeError:
        return "none" if value is None else f"a value of type {type(value).__name__}"


def _checked_bytes(value: Any, role: str, spec: Spec, sizes: Sequence[int]) -> bytes:
    try:
        content = value if type(value) is bytes else memoryview(value).tobytes()
    except TypeError:
        content = b""
    if len(content) not in sizes:
        allowed = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
        raise ValueError(f"The {role} of {spec.name} must be {allowed} bytes; got {_describe(value)}.")
    return content


def _checked_out(out: Buffer, split: Split) -> memoryview:
    target = byte_view(out, "out")
    if target.readonly:
        raise ValueError(f"out must be writable, like a bytearray; got a read-only {type(out).__name__}.")
    if len(target) < split.least:
        size = f"{split.least:,}" if split.least == split.most else f"{split.least:,} or more"
        raise ValueError(f"out must hold the {size} bytes of the result; got room for {len(target):,}.")
    return target[: split.most]
