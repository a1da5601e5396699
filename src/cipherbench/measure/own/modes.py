"""The modes of NIST SP 800-38A around a user's block function, for any size of block.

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
    """The size of a block, and the operations on one that the modes need."""

    size: int
    load: Callable[[Any, int], Any]
    store: Callable[[Any, int, Any], None]
    xor: Callable[[Any, Any], Any]
    increment: Callable[[Any], Any]


def loop(mode: str, decrypt: bool, transform: BlockFunction, blocks: Blocks) -> Loop:
    """The loop of one mode around `transform(block, round_keys)`."""
    if mode == "ecb":
        return _ecb(transform, blocks)
    if mode == "cbc":
        return _cbc(decrypt, transform, blocks)
    return _with_keystream(mode, decrypt, transform, blocks)


def _ecb(transform: BlockFunction, blocks: Blocks) -> Loop:
    size, load, store, _, _ = blocks

    def ecb(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        for offset in range(0, len(source), size):
            store(target, offset, transform(load(source, offset), keys))

    return ecb


def _cbc(decrypt: bool, transform: BlockFunction, blocks: Blocks) -> Loop:
    size, load, store, xor, _ = blocks

    def cbc(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        previous = load(state, 0)
        for offset in range(0, len(source), size):
            block = load(source, offset)
            if decrypt:
                result = xor(transform(block, keys), previous)
                previous = block
            else:
                result = transform(xor(block, previous), keys)
                previous = result
            store(target, offset, result)
        store(state, 0, previous)

    return cbc


def _with_keystream(mode: str, decrypt: bool, transform: BlockFunction, blocks: Blocks) -> Loop:
    """CTR, OFB and CFB, which differ only in the block that they encrypt next to make keystream."""
    size, load, store, xor, increment = blocks
    is_ctr, is_ofb = mode == "ctr", mode == "ofb"

    def with_keystream(keys: Any, source: memoryview, target: memoryview, state: bytearray) -> None:
        current = load(state, 0)
        whole = len(source) - len(source) % size
        for offset in range(0, whole, size):
            block = load(source, offset)
            keystream = transform(current, keys)
            result = xor(block, keystream)
            store(target, offset, result)
            if is_ctr:
                current = increment(current)
            elif is_ofb:
                current = keystream
            else:  # CFB feeds back the ciphertext.
                current = block if decrypt else result
        if whole < len(source):  # The keystream for a partial block goes through the state's spare block.
            store(state, size, transform(current, keys))
            for at in range(whole, len(source)):
                target[at] = source[at] ^ state[size + at - whole]
        store(state, 0, current)

    return with_keystream


def python_loop(mode: str, decrypt: bool, function: BlockFunction, size: int, words: str | None) -> Loop:
    """The loop of one mode in plain Python."""
    mask = (1 << 8 * size) - 1

    def load(buffer: Any, offset: int) -> int:
        return int.from_bytes(buffer[offset : offset + size])

    def store(buffer: Any, offset: int, block: int) -> None:
        buffer[offset : offset + size] = block.to_bytes(size)

    blocks = Blocks(size, load, store, operator.xor, lambda block: (block + 1) & mask)
    return loop(mode, decrypt, _on_words(function, words) if words else _on_bytes(function, size), blocks)


def _on_bytes(function: BlockFunction, size: int) -> BlockFunction:
    """Adapt a function that takes its block as bytes."""

    def transform(block: int, keys: Any) -> int:
        result = function(block.to_bytes(size), keys)
        try:
            view = memoryview(result)
            if view.nbytes == size:
                return int.from_bytes(view)
            got = f"{view.nbytes} bytes"
        except TypeError:
            got = f"a value of type {type(result).__name__}"
        raise VerificationError(f"A block function must return {size} bytes; got {got}.")

    return transform


def _on_words(function: BlockFunction, words: str) -> BlockFunction:
    """Adapt a function that takes its block as a tuple of words, in the `struct` format `words`."""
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
