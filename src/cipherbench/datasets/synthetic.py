"""Synthetic CSV tables of any size, made from a schema and a seed.

A schema is a YAML file. Each of its `columns` is either a field (see `fields`) or a template over the fields
in `parts`. A field is drawn once for each row, however many templates use it:

    parts:
      given: {choice: [ada, alan]}
      family: {choice: [lovelace, turing]}
    columns:
      id: {serial: 1}
      name: "{given} {family}"
      email: "{given}@example.com"

With `follows: other`, a field uses the random bits of another field, so that the two rise and fall together.

The bytes are the same on every machine. They depend only on the raw output of the generator PCG64, which
NumPy keeps fixed, and on arithmetic that is exactly rounded.
"""

import hashlib
import itertools
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cipherbench.datasets import fields

ROWS_IN_A_BATCH = 8192


@dataclass(frozen=True)
class Schema:
    """The name of a table, and the content of its YAML file."""

    name: str
    text: bytes

    @classmethod
    def read(cls, path: Path) -> "Schema":
        """Read a schema, and check it by generating one row."""
        schema = cls(path.stem, path.read_bytes())
        try:
            next(_batches(schema, seed=0, rows=1))
        except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"{path} is not the schema of a table: {error}") from None
        return schema


def generate(schema: Schema, size: int, seed: int) -> Iterator[bytes]:
    """The table's header and rows, in pieces of whole lines that add up to exactly `size` bytes.

    Some bytes are usually left over, too few for another row. They become leading zeros in the first column
    of the last rows, which does not change the numbers there.
    """
    header = _header(schema)
    yield header
    room = size - len(header)

    # We always hold one batch back. If the next has no row that fits, the zeros go into the rows of this one.
    batches = _batches(schema, seed, ROWS_IN_A_BATCH)
    held_back = b""
    batch = next(batches)
    while len(held_back) + len(batch) < room:
        yield held_back
        room -= len(held_back)
        held_back = batch
        batch = next(batches)

    last_rows = _rows_that_fit(held_back + batch, room)
    if not last_rows:
        least = len(header) + batch.index(b"\n") + 1
        raise ValueError(
            f"A table of {schema.name} needs {least} bytes for its header and a row; got {size}."
        )
    yield _padded_with_zeros(last_rows, room)


def _rows_that_fit(text: bytes, size: int) -> list[bytes]:
    """The whole lines in the first `size` bytes of the text."""
    start = text[: max(size, 0)]
    return start[: start.rfind(b"\n") + 1].splitlines(keepends=True)


def _padded_with_zeros(rows: list[bytes], size: int) -> bytes:
    """The rows as exactly `size` bytes. The zeros are spread evenly, and the last rows take the remainder."""
    zeros_each, remainder = divmod(size - sum(len(row) for row in rows), len(rows))
    counts = [zeros_each] * (len(rows) - remainder) + [zeros_each + 1] * remainder
    return b"".join(b"0" * count + row for count, row in zip(counts, rows, strict=True))


def _header(schema: Schema) -> bytes:
    names = [fields.checked_text(name) for name in yaml.safe_load(schema.text)["columns"]]
    return ",".join(names).encode() + b"\n"


def _batches(schema: Schema, seed: int, rows: int) -> Iterator[bytes]:
    """The table's lines without end, so many rows at a time."""
    descriptions, line = _parse(schema)
    makers = {name: fields.make_field(name, description) for name, description in descriptions.items()}
    sources = {name: description.get("follows", name) for name, description in descriptions.items()}
    generators = {name: _generator(seed, schema.name, name) for name in set(sources.values())}

    for first_row in itertools.count(0, rows):
        row_numbers = np.arange(first_row, first_row + rows, dtype=np.uint64)
        bits = {name: generator.random_raw(rows) for name, generator in generators.items()}
        values = {name: make(row_numbers, bits[sources[name]]) for name, make in makers.items()}
        blocks = []
        for literal, name in line:
            blocks.append(fields.constant(literal, rows))
            if name is not None:
                blocks.append(values[name])
        # Each column of the stacked blocks is one line of the table, padded with NUL bytes.
        yield np.concatenate(blocks).T.tobytes().replace(b"\0", b"")


def _parse(schema: Schema) -> tuple[dict[str, Any], list[tuple[str, str | None]]]:
    """The description of each field by its name, and the template of a whole line.

    The template is a list of pairs: some literal text, and the name of the field that follows it, if any.
    """
    content = yaml.safe_load(schema.text)
    columns = content["columns"]
    field_columns = {name: column for name, column in columns.items() if isinstance(column, dict)}
    descriptions = content.get("parts", {}) | field_columns
    templates = [
        "{" + str(name) + "}" if name in descriptions else fields.checked_text(column)
        for name, column in columns.items()
    ]
    line = [(literal, name) for literal, name, _, _ in string.Formatter().parse(",".join(templates) + "\n")]

    used = {name for _, name in line if name is not None}
    followed = {description["follows"] for description in descriptions.values() if "follows" in description}
    unknown = (used | followed) - set(descriptions)
    if unknown:
        raise ValueError(f"it has no field called {', '.join(sorted(unknown))}.")
    return descriptions, line


def _generator(seed: int, table: str, field: str) -> np.random.PCG64:
    """Each field has its own generator, so its values depend neither on other fields nor on batch size."""
    return np.random.PCG64([seed, *hashlib.sha256(f"{table} {field}".encode()).digest()])
