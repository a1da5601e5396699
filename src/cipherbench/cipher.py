"""`Cipher`: the one interface to every back end, and the checks on its arguments."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Self, overload

from cipherbench import adapters, catalog
from cipherbench.buffers import Buffer, byte_view, is_on_device, writable_view
from cipherbench.catalog import Spec
from cipherbench.messages.direct import Direct
from cipherbench.messages.layout import layout_for
from cipherbench.messages.runner import Runner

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
        self._keys = list(map(_checked_key, self._specs, self._one_for_each_stage(key, "key")))
        if padding not in ("pkcs7", None):
            raise ValueError(f"padding must be 'pkcs7' or None; got {padding!r}.")
        self.padding = padding
        self.threads = positive_count(threads, "threads")
        self.backend = adapters.choose(backend, self._specs, self._keys)

        self._layout = layout_for(self._specs, padding is not None)
        self._nothing = [None] * len(self._specs)
        self._runner = Runner(self._layout, self._keys, self.backend, self.threads)
        self._traits = self._runner.backend.TRAITS
        self._direct = None if len(self._specs) > 1 or self._traits.on_gpu else Direct(self._runner)
        self._shortcuts: Sequence[Any] = self._direct.shortcuts if self._direct else (None, None)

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
        """Whether a stage is unsafe for real data: DES, 3DES, Blowfish, RC4, ECB, or a reader's own."""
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

        `iv` is a block, a nonce or a tweak, as `docs/api.md` lists. An authenticated cipher vouches for `aad`
        too, and appends its tag. A cascade takes a list of IVs, with None for a stage that has none.

        The result is new `bytes` or, given `out`, a view of the part of `out` that was written.
        `out` may be `data` itself. On `numba-cuda`, both may be arrays on the GPU, and so is the result then.
        """
        if out is not None and (shortcut := self._shortcuts[0]) and shortcut(data, iv, aad, out):
            return memoryview(out)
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
        if out is not None and (shortcut := self._shortcuts[1]) and shortcut(data, iv, aad, out):
            return memoryview(out)
        result = self._direct.run(data, iv, aad, out, True) if self._direct else None
        return self._run(data, iv, aad, out, decrypt=True) if result is None else result

    def encrypt_many(self, messages: Any, *, ivs: Any = None, aads: Any = None, out: Any = None) -> Any:
        """What a loop over `encrypt` gives, with an IV and any `aad` for each message, but sooner.

        An array has a message to each row, and gives a 2-D array of `uint8`. A list of buffers gives a list
        of `bytes`. `out` is an array with a row for each result, and may be `messages` itself.
        """
        return self._run_many(messages, ivs, aads, out, decrypt=False)

    def decrypt_many(self, messages: Any, *, ivs: Any = None, aads: Any = None, out: Any = None) -> Any:
        """Undo `encrypt_many`. If any fail, `DecryptionError` has their `indices`, and none is released."""
        return self._run_many(messages, ivs, aads, out, decrypt=True)

    def prepare(self, operation: str = "encrypt") -> Self:
        """Run the key schedule for one direction now, and compile its kernel, rather than on first use."""
        decrypt = check_operation(operation) == "decrypt"
        if self._direct and (not self._traits.library or self._runner.backend.keeps_key(self._specs[0])):
            self._direct.function(decrypt)
        else:
            self._runner.prepare(decrypt)
        return self

    def _run(self, data: Buffer, iv: Any, aad: Any, out: Buffer | None, decrypt: bool) -> bytes | memoryview:
        try:
            source = byte_view(data, "data")
        except (TypeError, ValueError):  # Only what is no buffer is asked whether it is on a GPU.
            if not is_on_device(data):
                raise
            source = None
        ivs = self._checked_ivs(iv)
        aads = self._nothing if aad is None else self._checked_aads(aad)
        if source is None:
            self._check_on_card(out)
            return self._runner.run_on_card(data, out, ivs, decrypt)
        return self._runner.run(source, None if out is None else writable_view(out), ivs, aads, decrypt)

    def _run_many(self, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool) -> Any:
        if not is_on_device(messages):
            return self._batcher.run(messages, ivs, aads, out, decrypt)
        self._check_on_card(out)
        self._checked_aads(next((each for each in ([] if aads is None else aads) if each is not None), None))
        from cipherbench.messages import many_on_card

        return many_on_card.run(self._runner, messages, ivs, out, decrypt, self._checked_ivs)

    @functools.cached_property
    def _batcher(self) -> Any:
        from cipherbench.messages.many import Batcher  # It brings NumPy.

        return Batcher(self._runner, self._run_one)

    def _run_one(self, message: Buffer, iv: Any, aad: Any, decrypt: bool) -> bytes:
        return (self.decrypt if decrypt else self.encrypt)(message, iv=iv, aad=aad)

    def _check_on_card(self, out: Any) -> None:
        if not self._traits.on_gpu:
            raise TypeError(
                f"data is on a GPU, where {self.backend} cannot reach it. "
                f"Use backend='{adapters.GPU}', or copy it to the host."
            )
        if out is not None and not is_on_device(out):
            raise TypeError(f"data is on a GPU, so out must be too; got {type(out).__name__}.")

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


def _checked_key(spec: Spec, value: Any) -> bytes:
    key = _checked_bytes(value, "key", spec, spec.algorithm.key_sizes)
    if spec.mode.two_keys and key[: len(key) // 2] == key[len(key) // 2 :]:
        raise ValueError(f"The two halves of a key of {spec.name} must differ.")
    return key


def _checked_bytes(value: Any, role: str, spec: Spec, sizes: Sequence[int]) -> bytes:
    try:
        content = value if type(value) is bytes else memoryview(value).tobytes()
    except TypeError:
        content = b""
    if len(content) not in sizes:
        allowed = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
        raise ValueError(f"The {role} of {spec.name} must be {allowed} bytes; got {_describe(value)}.")
    return content
