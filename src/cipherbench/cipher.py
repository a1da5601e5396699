"""`Cipher`: argument checks, padding, cascades and threads, written once for all back ends.

A message is split into a body of whole blocks and a tail of a few bytes. The body goes through every stage
in one call to the back end, straight from the caller's buffer to the result. Only the tail is copied, padded
and taken through the stages one by one. It goes first, so that nothing is written until all is known to be
in order.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any, Self, overload

from cipherbench import adapters, catalog
from cipherbench.adapters.protocol import Step, Transform
from cipherbench.buffers import Buffer, byte_view, fill_bytes, overlap_in_part
from cipherbench.catalog import Spec
from cipherbench.errors import DecryptionError
from cipherbench.padding import pad, unpad
from cipherbench.threads import MIN_SHARE, share_out

OPERATIONS = ("encrypt", "decrypt")
_OWN_THEIR_MEMORY = (bytes, bytearray)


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
            _checked_bytes(each, "key", spec, spec.algorithm.key_size)
            for spec, each in zip(self._specs, self._one_for_each_stage(key, "key"), strict=True)
        ]
        if padding not in ("pkcs7", None):
            raise ValueError(f"padding must be 'pkcs7' or None; got {padding!r}.")
        self.padding = padding
        self.threads = positive_count(threads, "threads")
        self.backend = adapters.choose(backend, self._specs)

        self._alignment = math.lcm(*(spec.algorithm.block_size for spec in self._specs))
        self._whole_blocks = [spec for spec in self._specs if spec.mode.whole_blocks]
        self._pads = bool(padding and self._whole_blocks)
        self._forward = tuple(range(len(self._specs)))
        self._transforms: dict[tuple[tuple[int, ...], bool], Transform] = {}

    def __repr__(self) -> str:
        return f"<Cipher {self.name} on {self.backend}, threads={self.threads}, padding={self.padding!r}>"

    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def encrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Encrypt the raw bytes of a contiguous buffer.

        CTR takes the whole first counter block as `iv`; a cascade takes a list, with None for a stage that
        has no IV. The result is new `bytes` or, given `out`, a view of the part of `out` that was written.
        `out` may be `data` itself.
        """
        return self._run(data, iv, aad, out, decrypt=False)

    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def decrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Undo `encrypt`, with the same `iv`. Bad padding raises `DecryptionError` and leaves `out` alone."""
        return self._run(data, iv, aad, out, decrypt=True)

    def prepare(self, operation: str = "encrypt") -> Self:
        """Run the key schedule for one direction now, and compile its kernel, rather than on first use."""
        decrypt = check_operation(operation) == "decrypt"
        self._transform(self._forward[::-1] if decrypt else self._forward, decrypt)
        return self

    def _run(self, data: Buffer, iv: Any, aad: Any, out: Buffer | None, decrypt: bool) -> bytes | memoryview:
        source = byte_view(data, "data")
        ivs = self._checked_ivs(iv)
        if aad is not None:
            raise ValueError(f"{self.name} authenticates nothing, so aad must be None; got some.")

        tail: bytes | bytearray = b""
        if not self._pads:
            for spec in self._whole_blocks:
                _check_whole_blocks(spec, len(source), " with padding=None")
            body = len(source)
        elif decrypt:
            body, tail = self._decrypt_tail(source, ivs)
        else:
            body, tail = self._encrypt_tail(source, ivs)

        if out is None:
            return fill_bytes(body + len(tail), self._write, source, tail, ivs, decrypt)
        target = _checked_out(out, body + len(tail))
        apart_or_same = out is data or (type(data) in _OWN_THEIR_MEMORY and type(out) is bytearray)
        if not apart_or_same and overlap_in_part(source, target):
            target[:body] = source[:body]  # Moved like memmove, and then processed in place.
            source = target
        self._write(target, source, tail, ivs, decrypt)
        return target

    def _write(
        self, target: memoryview, source: memoryview, tail: bytes | bytearray, ivs: list[bytes], decrypt: bool
    ) -> None:
        """Fill `target` with the processed body of `source`, and then the finished tail."""
        if self._pads:
            body = len(target) - len(tail)
            target[body:] = tail
            source, target = source[:body], target[:body]
        if not source:
            return
        stages = self._forward[::-1] if decrypt else self._forward
        transform = self._transform(stages, decrypt)
        if self.threads == 1 or len(source) < 2 * MIN_SHARE or self.backend == adapters.GPU:
            transform(source, target, *(ivs[::-1] if decrypt else ivs))
            return

        def run_span(start: int, stop: int) -> None:
            span_ivs = [self._specs[stage].iv_at(ivs[stage], start) for stage in stages]
            transform(source[start:stop], target[start:stop], *span_ivs)

        share_out(run_span, len(source), self._alignment, self.threads)

    def _encrypt_tail(self, source: memoryview, ivs: list[bytes]) -> tuple[int, bytearray]:
        body = len(source) - len(source) % self._alignment
        tail = bytearray(source[body:])
        for stage, spec in enumerate(self._specs):
            if spec.mode.whole_blocks:
                pad(tail, spec.algorithm.block_size)
            self._run_tail(stage, tail, spec.iv_at(ivs[stage], body), decrypt=False)
        return body, tail

    def _decrypt_tail(self, source: memoryview, ivs: list[bytes]) -> tuple[int, bytearray]:
        _check_whole_blocks(self._whole_blocks[-1], len(source), "")
        most_padding = sum(spec.algorithm.block_size for spec in self._whole_blocks)
        body = max(0, len(source) - most_padding) // self._alignment * self._alignment
        tail = bytearray(source[body:])
        for stage, spec in reversed(list(enumerate(self._specs))):
            block_size = spec.algorithm.block_size
            if spec.mode.whole_blocks and (not tail or len(tail) % block_size):
                raise DecryptionError(
                    f"A padded {spec.name} ciphertext is one or more blocks of {block_size} bytes; "
                    f"got {body + len(tail):,} bytes."
                )
            self._run_tail(stage, tail, spec.iv_at(ivs[stage], body), decrypt=True)
            if spec.mode.whole_blocks:
                unpad(tail, block_size, spec.name)
        return body, tail

    def _run_tail(self, stage: int, tail: bytearray, iv: bytes, decrypt: bool) -> None:
        with memoryview(tail) as view:
            self._transform((stage,), decrypt)(view, view, iv)

    def _transform(self, stages: tuple[int, ...], decrypt: bool) -> Transform:
        """Keys are scheduled on first use, so that encrypting does not pay for decryption's schedule."""
        transform = self._transforms.get((stages, decrypt))
        if transform is None:
            steps = [Step.of(self._specs[stage], self._keys[stage], decrypt) for stage in stages]
            transform = self._transforms[stages, decrypt] = adapters.load(self.backend).prepare(steps)
        return transform

    def _checked_ivs(self, iv: Any) -> list[bytes]:
        given = [None] * len(self._specs) if iv is None else self._one_for_each_stage(iv, "IV")
        ivs = []
        for spec, each in zip(self._specs, given, strict=True):
            if spec.mode.takes_iv:
                ivs.append(_checked_bytes(each, "IV", spec, spec.iv_size))
            elif each is None:
                ivs.append(b"")
            else:
                raise ValueError(f"{spec.name} takes no IV, so iv must be None; got {_describe(each)}.")
        return ivs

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


def _checked_bytes(value: Any, role: str, spec: Spec, size: int) -> bytes:
    try:
        content = value if type(value) is bytes else memoryview(value).tobytes()
    except TypeError:
        content = b""
    if len(content) != size:
        raise ValueError(f"The {role} of {spec.name} must be {size} bytes; got {_describe(value)}.")
    return content


def _check_whole_blocks(spec: Spec, size: int, condition: str) -> None:
    if size % spec.algorithm.block_size:
        raise ValueError(
            f"{spec.name}{condition} needs a multiple of {spec.algorithm.block_size} bytes; got {size:,}."
        )


def _checked_out(out: Buffer, size: int) -> memoryview:
    target = byte_view(out, "out")
    if target.readonly:
        raise ValueError(f"out must be writable, like a bytearray; got a read-only {type(out).__name__}.")
    if len(target) < size:
        raise ValueError(f"out must hold the {size:,} bytes of the result; got room for {len(target):,}.")
    return target[:size]
