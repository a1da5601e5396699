"""Seeded calls to a `Cipher` with every kind of argument, in every position relative to `out`.

A call is made afresh from its seed for each back end. Its buffers lie in one `memory`, so that comparing
that before and after shows every byte that the call changed. Expected results come from a library.
"""

import array
import ctypes
import itertools
import math
import random
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from support import expected, random_secrets

from cipherbench.crypto import cipher_names

# They lie on both sides of each length at which a call takes another way.
SIZES = [0, 1, 15, 16, 17, 48, 96, 1008, 1009, 4064, 4080, 4096, 4097, 4112, 9008, 33_008]


def _typed(dtype):
    def make(view):
        fits = len(view) % np.dtype(dtype).itemsize == 0
        return np.frombuffer(view, dtype if fits else np.int8)

    return make


def _grid(view):
    return np.frombuffer(view, np.uint8).reshape(math.gcd(len(view), 4), len(view) // math.gcd(len(view), 4))


def _released(view):
    other = memoryview(view)
    other.release()
    return other


WRITABLE_KINDS = [
    memoryview,
    memoryview,
    _typed(np.uint8),
    _typed(">f4"),
    _typed(np.complex64),
    _typed("datetime64[s]"),
    _typed([("Owner", "u2"), ("Price", "S2")]),  # These names have letters that stand for pointers.
    _grid,
    lambda view: memoryview(_grid(view)),
    lambda view: (ctypes.c_ubyte * len(view)).from_buffer(view),
]
"""Each shows some bytes of the call's memory as another kind of buffer."""
COPIED_KINDS = [bytes, bytes, bytearray, lambda view: array.array("b", bytes(view))]
REFUSED_KINDS = [
    lambda view: "x" * len(view),
    len,
    _released,
    lambda view: np.full(max(1, len(view) // 8), b"text", object),
    lambda view: memoryview(np.full(max(1, len(view) // 8), b"text", object)),
    lambda view: np.zeros(max(1, len(view) // 16), [("number", "i8"), ("note", object)]),
    lambda view: np.full(max(1, len(view) // 16), "text", np.dtypes.StringDType()),
    lambda view: (ctypes.c_char_p * max(1, len(view) // 8))(),
    lambda view: np.zeros((2, max(2, len(view) // 2)), np.uint8, order="F"),
    lambda view: np.zeros(2 * max(2, len(view)), np.uint8)[::2],
]
"""Each has as many bytes as the view where it can, so that its length is not what is wrong with it."""


class Outcome(NamedTuple):
    result: Any
    """Its type and bytes, or None after an error."""
    error: Any
    """Its type, message and indices, or None."""
    memory: bytes


@dataclass
class Call:
    method: str
    data: Any = None
    options: dict = field(default_factory=dict)
    memory: np.ndarray = None
    is_input: np.ndarray = None
    """For each byte of `memory`."""
    wanted: Any = None
    """The result if the call must work, else None."""
    must_fail: bool = False
    written: np.ndarray = None
    """The places in `memory` that the result fills, in its order."""
    secrets: list = field(default_factory=list)
    """Plaintexts that a failed decryption must not leave in `memory`."""

    def spoil(self, certainly=True):
        self.wanted = None
        self.must_fail |= certainly

    def on(self, cipher):
        """Make the call, check it against what must hold on any back end, and tell what came of it."""
        before = self.memory.copy()
        try:
            result = getattr(cipher, self.method)(self.data, **self.options)
        except (TypeError, ValueError) as error:
            assert self.wanted is None, f"it raised {error!r}"
            assert np.array_equal(self.memory[self.is_input], before[self.is_input]), "an input changed"
            assert not any(secret in self.memory.tobytes() for secret in self.secrets), "plaintext is left"
            told = type(error), str(error), getattr(error, "indices", None)
            return Outcome(None, told, self.memory.tobytes())

        assert not self.must_fail, "it raised nothing"
        content = list(map(bytes, result)) if self.method.endswith("many") else bytes(result)
        if self.wanted is not None:
            assert content == self.wanted, "the result is wrong"
            if self.written is not None:
                joined = b"".join(content) if isinstance(content, list) else content
                before[self.written] = np.frombuffer(joined, np.uint8)
            assert np.array_equal(self.memory, before), "a byte beside the result changed"
        return Outcome((type(result), content), None, self.memory.tobytes())


class Subject:
    """A cipher under fixed keys, for which calls are made up."""

    def __init__(self, name, padding, sizes=SIZES):
        self.name, self.padding, self.specs = name, padding, cipher_names.parse(name)
        self.keys = random_secrets(name, random.Random(name))[0]
        self.authenticates = cipher_names.authenticates(name)
        whole_blocks = padding is None and any(spec.mode.whole_blocks for spec in self.specs)
        shortest = max(spec.mode.shortest for spec in self.specs)
        self.sizes = [size for size in sizes if size >= shortest and not (whole_blocks and size % 16)]

    def message(self, rng, size, aad_size, decrypt):
        """The IVs and the aad, what the call is given, and what it should return."""
        ivs, aad, plain = random_secrets(self.name, rng)[1], rng.randbytes(aad_size), rng.randbytes(size)
        sealed = expected(self.name, self.keys, ivs, plain, self.padding, aad)
        return (ivs, aad, sealed, plain) if decrypt else (ivs, aad, plain, sealed)

    def damage(self, call, given):
        """Change a ciphertext. A tag must show that, and padding usually does."""
        if len(given):
            given[-17 if len(given) > 16 else -1] ^= 0x80
            call.spoil(certainly=self.authenticates)

    def one(self, seed):
        """A packet of IVs, aad and a message, with `out` somewhere about it."""
        rng = random.Random(f"{self.name} {seed}")
        decrypt = rng.random() < 0.6
        aad_size = rng.choice([0, 20, 20, 4200]) if self.authenticates else 0
        ivs, aad, given, wanted = self.message(rng, rng.choice(self.sizes), aad_size, decrypt)
        call = Call("decrypt" if decrypt else "encrypt", wanted=wanted)
        if decrypt and len(wanted) >= 16:
            call.secrets = [wanted[:16], wanted[len(wanted) // 2 - 8 :][:16]]

        parts = [*(iv or b"" for iv in ivs), aad, given]
        edges = np.cumsum([64, *map(len, parts)]).tolist()
        room = len(given) + 128
        call.memory = np.full(edges[-1] + 2 * room + 64, 0xA5, np.uint8)
        call.memory[edges[0] : edges[-1]] = np.frombuffer(b"".join(parts), np.uint8)
        call.is_input = np.zeros(len(call.memory), bool)
        memory = memoryview(call.memory)
        views = [memory[start:stop] for start, stop in itertools.pairwise(edges)]

        if decrypt and rng.random() < 0.35:
            self.damage(call, views[-1])
        if rng.random() < 0.05 and len(given):
            views[-1] = views[-1][:-1]
            call.spoil(certainly=False)
        if "chacha20" in self.name.split("+") and len(wanted) > 200 and rng.random() < 0.1:
            views[self.name.split("+").index("chacha20")][:4] = b"\xfe\xff\xff\xff"
            call.spoil()

        def dressed(part):
            """An input as any buffer, or now and then as something that must be refused."""
            view = views[part]
            if rng.random() < 0.05:
                call.spoil()
                return rng.choice(REFUSED_KINDS)(view)
            if rng.random() < 0.3:
                return rng.choice(COPIED_KINDS)(view)
            call.is_input[edges[part] : edges[part] + len(view)] = True
            return rng.choice([*WRITABLE_KINDS, memoryview.toreadonly])(view)

        stages = len(self.specs)
        call.data = dressed(stages + 1)
        stage_ivs = [dressed(stage) if ivs[stage] else None for stage in range(stages)]
        call.options["iv"] = stage_ivs if stages > 1 or rng.random() < 0.3 else stage_ivs[0]
        if aad or (self.authenticates and rng.random() < 0.5):
            call.options["aad"] = dressed(stages)
        elif not self.authenticates and rng.random() < 0.03:
            call.options["aad"] = b""
            call.spoil()

        apart, in_place = edges[-1] + room, edges[-2]
        shifted = [in_place + shift for shift in (-17, -1, 1, 16)]
        start = rng.choice([None, apart, apart, in_place, in_place, in_place, *shifted, *edges[:-2]])
        if start is not None:
            length = rng.choice([len(wanted), len(wanted), len(given), room, room, max(0, len(wanted) - 1)])
            if length < len(wanted):
                call.spoil(certainly=call.wanted is not None)
            kinds = WRITABLE_KINDS
            if rng.random() < 0.07:
                kinds = [*REFUSED_KINDS, bytes, memoryview.toreadonly]
                call.spoil()
            call.options["out"] = rng.choice(kinds)(memory[start : start + length])
            call.written = np.arange(start, start + len(wanted))
        return call

    def batch(self, seed):
        """A table of records, each with IVs, aad, a message and some room, and `out` somewhere about it."""
        rng = random.Random(f"{self.name} batch {seed}")
        decrypt, count = rng.random() < 0.6, rng.choice([1, 2, 9, 21])
        size = rng.choice([size for size in self.sizes if size < 1100])
        aad_size = rng.choice([0, 20]) if self.authenticates else 0
        messages = [self.message(rng, size, aad_size, decrypt) for _ in range(count)]
        wanted = [result for *_, result in messages]
        call = Call("decrypt_many" if decrypt else "encrypt_many", wanted=wanted)
        if decrypt and size >= 16:
            call.secrets = [each[:16] for each in wanted]

        width = len(wanted[0])
        edges = np.cumsum([0, *(spec.iv_size for spec in self.specs), aad_size, len(messages[0][2])]).tolist()
        spare = rng.choice([max(0, edges[-2] + width - edges[-1]), 96])
        shape = 2 * count + 2, max(1, edges[-1] + spare)
        table = np.full(shape, 0xA5, np.uint8)
        for record, (ivs, aad, given, _) in zip(table, messages, strict=False):
            record[: edges[-1]] = np.frombuffer(b"".join([*filter(None, ivs), aad, given]), np.uint8)
        is_input = np.zeros(shape, bool)
        call.memory, call.is_input = table.reshape(-1), is_input.reshape(-1)
        fields = [np.s_[:count, start:stop] for start, stop in itertools.pairwise(edges)]

        if decrypt and rng.random() < 0.4:
            for at in {rng.randrange(count), count - 1}:
                self.damage(call, table[fields[-1]][at])

        def column(place):
            """One field of the records in any form, or now and then in one that must be refused."""
            rows = table[place]
            if rng.random() < 0.06:
                call.spoil()
                return rng.choice(REFUSED_COLUMNS)(rows)
            if rng.random() < 0.35:
                return rng.choice(COPIED_COLUMNS)(rows)
            is_input[place] = True
            return rng.choice(SHARED_COLUMNS)(rows)

        call.data = column(fields[-1])
        if len(self.specs) > 1:
            stage_rows = [table[place] for place in fields[:-2]]
            ivs = [[rows[at] if rows.size else None for rows in stage_rows] for at in range(count)]
            call.options["ivs"] = rng.choice([ivs, _refilled_lists(ivs)])
            is_input[:count, : edges[-3]] = isinstance(call.options["ivs"], list)
        elif self.specs[0].iv_size:
            call.options["ivs"] = column(fields[0])
        if aad_size:
            call.options["aads"] = column(fields[-2])

        places = np.arange(table.size).reshape(shape)
        apart, in_place = np.s_[count + 1 : -1, edges[-2] :], np.s_[:count, edges[-2] :]
        over_the_ivs, a_row_later = np.s_[:count, :], np.s_[1 : count + 1, edges[-2] :]
        place = rng.choice([None, apart, in_place, in_place, in_place, over_the_ivs, a_row_later])
        form = rng.choice(["rows", "rows", "rows", "flat", "list"])
        if place is not None and form == "flat":
            start = places[place][0, 0] if places[place].size else 0
            call.options["out"] = memoryview(call.memory)[start:]
            call.written = np.arange(start, start + count * width)
        elif place is not None:
            call.options["out"] = table[place] if form == "rows" else list(table[place])
            call.written = places[place][:, :width].reshape(-1)
        return call


def _refilled(rows):
    """As a loop over `readinto` gives them."""
    buffer = bytearray(rows.shape[1])
    for row in rows.copy():
        buffer[:] = row.tobytes()
        yield buffer


def _refilled_lists(ivs):
    """One list, of one buffer for each stage."""
    buffers = [None if iv is None else bytearray(len(iv)) for iv in ivs[0]]
    for stage_ivs in [[None if iv is None else iv.tobytes() for iv in each] for each in ivs]:
        for buffer, iv in zip(buffers, stage_ivs, strict=True):
            if iv is not None:
                buffer[:] = iv
        yield buffers


def _objects(rows):
    column = np.empty(len(rows), object)
    column[:] = list(map(bytes, rows))
    return column


def _with_a_refused_item(rows):
    return [*rows[:-1], np.full(max(1, rows.shape[1] // 8), b"text", object)]


SHARED_COLUMNS = [
    *[np.asarray] * 4,
    memoryview,
    list,
    lambda rows: tuple(row.data for row in rows),
    lambda rows: rows.view(np.int8)[:, :, np.newaxis],
]
"""Each shows rows where they lie."""
COPIED_COLUMNS = [np.copy, _refilled, _objects, lambda rows: list(map(bytes, rows))]
REFUSED_COLUMNS = [
    lambda rows: np.full((len(rows), max(1, rows.shape[1] // 8)), b"text", object),
    lambda rows: np.zeros((len(rows), 1), [("number", "u4"), ("note", object)]),
    lambda rows: np.zeros((2, max(2, rows.shape[1]), len(rows)), np.uint8).T,
    lambda rows: rows[0].tobytes(),
    _with_a_refused_item,
]


def outcomes_agree(make_call, ciphers):
    """Make one call afresh for each of the labelled ciphers, and return the one outcome."""
    outcomes = {}
    for label, cipher in ciphers.items():
        try:
            outcomes[label] = make_call().on(cipher)
        except AssertionError as error:
            raise AssertionError(f"{make_call} on {label}: {error}") from error
    (first_label, first), *others = outcomes.items()
    for label, outcome in others:
        for part, value in outcome._asdict().items():
            same = value == getattr(first, part)
            assert same, f"{make_call}: the {part} on {label} is not as on {first_label}. {outcome.error}"
    return first
