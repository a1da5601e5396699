"""The synthetic financial files: how each is made, and how they are stored to save making them again.

The files are large, so they are written once, with a manifest that gives the recipe and the checksum of each.
If a stored file is absent or was made by another recipe, the same bytes are generated in memory instead.
"""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer
from cipherbench.datasets import fields, synthetic, workbook
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.inputs import Input
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.progress import progress_bar
from cipherbench.measure.source_digest import of_modules
from cipherbench.measure.system.capacity import require_disk
from cipherbench.sizes import format_size, parse_size

CUSTOMERS = "customers"
LARGE_TABLES = ("card_fraud", "mobile_payments", "fraud_detection", "card_transactions")
MANIFEST = "manifest.json"
_CODE = of_modules(fields, synthetic, workbook).encode()
"""Identifies the code that makes the files, so that none is read back after that code has changed."""


@dataclass(frozen=True)
class Recipe:
    """Everything that determines the bytes of one file."""

    schema: synthetic.Schema
    size: int
    """The size of the rows as CSV, in bytes. A workbook of those rows has another size."""
    seed: int
    kind: str = "csv"
    """`csv`, or `xlsx` for an Excel workbook."""

    @property
    def label(self) -> str:
        """The file's name in the column `data` of the samples."""
        table = f"synthetic {self.schema.name.replace('_', ' ')}"
        return f"{table} in a workbook" if self.kind == "xlsx" else table

    @property
    def file_name(self) -> str:
        return f"{self.schema.name}_{self.size}.{self.kind}"

    @property
    def digest(self) -> str:
        """Changes whenever the recipe does, or the code that follows it."""
        return hashlib.sha256(repr(self).encode() + _CODE).hexdigest()[:16]

    def pieces(self) -> Iterator[bytes]:
        """Generate the file's bytes, a piece at a time."""
        rows = synthetic.generate(self.schema, self.size, self.seed)
        return rows if self.kind == "csv" else iter([workbook.to_workbook(rows)])

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the file into the folder, and return its entry for the manifest."""
        checksum = hashlib.sha256()
        with (folder / self.file_name).open("wb") as file:
            for piece in self.pieces():
                file.write(piece)
                checksum.update(piece)
        return {"data": self.label, "seed": self.seed, "recipe": self.digest, "sha256": checksum.hexdigest()}

    def load(self, folder: Path) -> Buffer:
        """The file's bytes: read from the folder if this recipe made the file there, and else generated."""
        path = folder / self.file_name
        entry = _read_manifest(folder).get(self.file_name, {})
        if entry.get("recipe") == self.digest and path.exists():
            stored = np.fromfile(path, np.uint8).data
            if hashlib.sha256(stored).hexdigest() != entry["sha256"]:
                raise ValueError(f"{path} was changed after it was generated. Delete it, or run `dvc repro`.")
            return stored
        generated = bytearray()
        for piece in self.pieces():  # Unlike `join`, this never holds the file in memory twice.
            generated += piece
        return generated

    def input(self, folder: Path) -> Input:
        """The file as an input for a benchmark, which loads it when it is needed."""
        load = functools.partial(self.load, folder)
        # A workbook is compressed, so we have to load it to learn its size.
        size = self.size if self.kind == "csv" else memoryview(load()).nbytes
        return Input(self.label, size, self.digest, load)


@dataclass(frozen=True)
class Collection:
    """The recipes of all the files that are generated together."""

    customers: list[Recipe]
    """The table of customers at several sizes, smallest first."""
    large: list[Recipe]
    """One for each of `LARGE_TABLES`."""
    workbook: Recipe
    """The table of customers as an Excel workbook."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], schemas: Path) -> "Collection":
        """The files for the settings `seed`, `sizes`, `large_sizes` and `workbook_size`.

        The folder `schemas` has a YAML file for each table.
        """
        seed = settings["seed"]
        if type(seed) is not int or seed < 0:  # `isinstance` would let True and False pass.
            raise ValueError(f"seed must be a whole number, 0 or more; got {seed!r}.")
        large_sizes = settings["large_sizes"]
        if not isinstance(large_sizes, list | tuple) or len(large_sizes) != len(LARGE_TABLES):
            raise ValueError(
                f"large_sizes must list a size for each of {', '.join(LARGE_TABLES)}; got {large_sizes!r}."
            )
        sizes = sorted(listed(settings["sizes"], "sizes", parse_size))

        def recipe(table: str, size: Any, kind: str = "csv") -> Recipe:
            return Recipe(synthetic.Schema.read(schemas / f"{table}.yaml"), parse_size(size), seed, kind)

        return cls(
            customers=[recipe(CUSTOMERS, size) for size in sizes],
            large=[recipe(table, size) for table, size in zip(LARGE_TABLES, large_sizes, strict=True)],
            workbook=recipe(CUSTOMERS, settings["workbook_size"], kind="xlsx"),
        )

    def write(self, folder: Path) -> None:
        """Write all the files, and their manifest."""
        recipes = [*self.customers, *self.large, self.workbook]
        total_size = sum(recipe.size for recipe in recipes)
        require_disk(total_size, folder, "Generating the financial files")
        folder.mkdir(parents=True, exist_ok=True)

        # The old manifest goes first and the new one comes last, so a file that was cut short is never read.
        (folder / MANIFEST).unlink(missing_ok=True)
        manifest = {}
        with progress_bar(total_size, shown=True) as bar:
            for recipe in recipes:
                bar.set_description_str(f"Generating {format_size(recipe.size)}", refresh=False)
                manifest[recipe.file_name] = recipe.write(folder)
                bar.update(recipe.size)
        write_whole(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    return json.loads(path.read_bytes()) if path.exists() else {}
