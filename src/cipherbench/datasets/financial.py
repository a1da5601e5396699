"""The financial files: synthetic tables that the pipeline writes once, or the reader's own."""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer
from cipherbench.datasets import synthetic, workbook
from cipherbench.measure.atomic_write import write_whole
from cipherbench.measure.discovery import MOST_TIMED
from cipherbench.measure.inputs import Input, from_user
from cipherbench.measure.memory import require_disk
from cipherbench.measure.progress import progress_bar
from cipherbench.measure.selection import listed
from cipherbench.sizes import format_size, parse_size

CUSTOMERS = "customers"
LARGE_TABLES = ("card_fraud", "mobile_payments", "fraud_detection", "card_transactions")
MANIFEST = "manifest.json"
_CODE = b"".join(Path(str(module.__file__)).read_bytes() for module in (synthetic, workbook))


@dataclass(frozen=True)
class Recipe:
    """All that decides the bytes of one file. For a workbook, `size` is that of its rows as CSV."""

    schema: synthetic.Schema
    size: int
    seed: int
    kind: str = "csv"

    @property
    def label(self) -> str:
        return f"synthetic {self.schema.name.replace('_', ' ')}" + " in a workbook" * (self.kind == "xlsx")

    @property
    def file_name(self) -> str:
        return f"{self.schema.name}_{self.size}.{self.kind}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode() + _CODE).hexdigest()[:16]

    def pieces(self) -> Iterator[bytes]:
        rows = synthetic.generate(self.schema, self.size, self.seed)
        return rows if self.kind == "csv" else iter([workbook.to_workbook(rows)])

    def load(self, folder: Path) -> Buffer:
        """The pipeline's file if it was made by this recipe and is intact; else the same bytes, made now."""
        manifest, path = folder / MANIFEST, folder / self.file_name
        entry = json.loads(manifest.read_bytes()).get(self.file_name, {}) if manifest.exists() else {}
        if entry.get("recipe") == self.digest and path.exists():
            stored = np.fromfile(path, np.uint8).data
            if hashlib.sha256(stored).hexdigest() != entry["sha256"]:
                raise ValueError(f"{path} was changed after it was generated. Delete it, or run `dvc repro`.")
            return stored
        made = bytearray()
        for piece in self.pieces():
            made += piece
        return made

    def input(self, folder: Path) -> Input:
        load = functools.partial(self.load, folder)
        size = self.size if self.kind == "csv" else memoryview(load()).nbytes
        return Input(self.label, size, self.digest, load)


@dataclass(frozen=True)
class Collection:
    """The synthetic files of one profile."""

    customers: list[Recipe]
    large: list[Recipe]
    workbook: Recipe

    @classmethod
    def of(cls, settings: Mapping[str, Any], schemas: Path) -> "Collection":
        seed, large_sizes = settings["seed"], settings["large_sizes"]
        if type(seed) is not int or seed < 0:
            raise ValueError(f"seed must be a whole number, 0 or more; got {seed!r}.")
        if not isinstance(large_sizes, list | tuple) or len(large_sizes) != len(LARGE_TABLES):
            raise ValueError(
                f"large_sizes must list a size for each of {', '.join(LARGE_TABLES)}; got {large_sizes!r}."
            )

        def recipe(table: str, size: Any, kind: str = "csv") -> Recipe:
            return Recipe(synthetic.Schema.read(schemas / f"{table}.yaml"), parse_size(size), seed, kind)

        return cls(
            [recipe(CUSTOMERS, size) for size in sorted(listed(settings["sizes"], "sizes", parse_size))],
            [recipe(table, size) for table, size in zip(LARGE_TABLES, large_sizes, strict=True)],
            recipe(CUSTOMERS, settings["workbook_size"], "xlsx"),
        )

    def write(self, folder: Path) -> None:
        """The manifest is written last, so a file that was cut short is never read."""
        recipes = [*self.customers, *self.large, self.workbook]
        total = sum(recipe.size for recipe in recipes)
        require_disk(total, folder, "Generating the financial files")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).unlink(missing_ok=True)
        manifest = {}
        with progress_bar(total, shown=True) as bar:
            for recipe in recipes:
                bar.set_description_str(f"Generating {format_size(recipe.size)}", refresh=False)
                content = hashlib.sha256()
                with (folder / recipe.file_name).open("wb") as file:
                    for piece in recipe.pieces():
                        file.write(piece)
                        content.update(piece)
                bar.update(recipe.size)
                about = {"data": recipe.label, "seed": recipe.seed, "recipe": recipe.digest}
                manifest[recipe.file_name] = about | {"sha256": content.hexdigest()}
        write_whole(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def own_files(source: Any, base: Path) -> list[Input]:
    """A path or a list of them, each taken whole, smallest first. A crowded folder is sampled."""
    paths = []
    for item in listed(source, "files", lambda item: item):
        if not isinstance(item, str | Path) or not (path := base / Path(item).expanduser()).exists():
            raise ValueError(f"files must be 'generated', or the paths of files or folders; got {item!r}.")
        found = sorted(path.iterdir()) if path.is_dir() else [path]
        if not found:
            raise ValueError(f"The folder {item} holds no files.")
        paths += found if len(found) <= MOST_TIMED else [path]
    return sorted(from_user(paths, [None]), key=lambda each: each.size)
