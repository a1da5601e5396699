"""The modes of NIST SP 800-38A around a reader's block function, for any size of block.

A block is one big-endian integer. The same loops run as plain Python or are compiled by Numba, according to
the `Blocks` that they are given.
"""

import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.errors import VerificationError

BlockFunction = Callable[[Any, Any], Any]
Loop = Callable[[Any, memoryview, memoryview, bytearray], None]
"""`loop(round_keys, source, target, state)`. The state is the running IV and a spare block."""


class Blocks(NamedTuple):
    size: int
    load: Callable[[Any, int], Any]
    store: Callable[[Any, int, Any], None]
    xor: Callable[[Any, Any], Any]
    increment: Callable[[Any], Any]


def loop(mode: str, decrypt: bool, transform: BlockFunction, blocks: Blocks) -> Loop:
    size, load, store, xor, increment = blocks
    counts, feeds_output = mode == "ctr", mode == "ofb"

    def ecb(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        for offset in range(0, len(source), size):
            store(target, offset, transform(load(source, offset), keys))

    def cbc(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        previous = load(state, 0)
        for offset in range(0, len(source), size):
            block = load(source, offset)
            result = (
                xor(transform(block, keys), previous) if decrypt else transform(xor(block, previous), keys)
            )
            store(target, offset, result)
            previous = block if decrypt else result
        store(state, 0, previous)

    def with_keystream(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        current, whole = load(state, 0), len(source) - len(source) % size
        for offset in range(0, whole, size):
            block, keystream = load(source, offset), transform(current, keys)
            result = xor(block, keystream)
            store(target, offset, result)
            current = (
                increment(current) if counts else keystream if feeds_output else block if decrypt else result
            )
        if whole < len(source):
            store(state, size, transform(current, keys))
            for at in range(whole, len(source)):
                target[at] = source[at] ^ state[size + at - whole]
        store(state, 0, current)

    return {"ecb": ecb, "cbc": cbc}.get(mode, with_keystream)


def python_loop(mode: str, decrypt: bool, function: BlockFunction, size: int, words: str | None) -> Loop:
    mask = (1 << 8 * size) - 1

    def load(buffer: Any, offset: int) -> int:
        return int.from_bytes(buffer[offset : offset + size])

    def store(buffer: Any, offset: int, block: int) -> None:
        buffer[offset : offset + size] = block.to_bytes(size)

    blocks = Blocks(size, load, store, operator.xor, lambda block: block + 1 & mask)
    return loop(mode, decrypt, _on_words(function, words) if words else _on_bytes(function, size), blocks)


def _on_bytes(function: BlockFunction, size: int) -> BlockFunction:
    def transform(block: int, keys: Any) -> int:
        result = function(block.to_bytes(size), keys)
        try:
            if (view := memoryview(result)).nbytes == size:
                return int.from_bytes(view)
            got = f"{view.nbytes} bytes"
        except TypeError:
            got = f"a value of type {type(result).__name__}"
        raise VerificationError(f"A block function must return {size} bytes; got {got}.")

    return transform


def _on_words(function: BlockFunction, words: str) -> BlockFunction:
    layout = struct.Struct(words)

    def transform(block: int, keys: Any) -> int:
        result = function(layout.unpack(block.to_bytes(layout.size)), keys)
        try:
            return int.from_bytes(layout.pack(*result))
        except (struct.error, TypeError) as error:
            raise VerificationError(
                f"A block function must return the words of {words!r}; got {result!r} ({error})."
            ) from None

    return transform
