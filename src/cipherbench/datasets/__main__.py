"""Generate the synthetic financial files. Run this in the root of the project, as the pipeline does."""

import argparse
import inspect
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from cipherbench.datasets import financial
from cipherbench.measure import source_digest
from cipherbench.measure.files.atomic_write import write_whole

_NAME = "financial_datasets"


def generate(arguments: argparse.Namespace) -> None:
    """Write the files of a profile into data/generated/PROFILE/financial_datasets."""
    params = yaml.safe_load(Path("params.yaml").read_bytes())
    profile = arguments.profile
    try:
        settings = params["profiles"][profile][_NAME]
        files = financial.Collection.of(settings, Path("data/source", _NAME, "schemas"))
    except (KeyError, TypeError):
        raise ValueError(
            f"params.yaml: profiles.{profile}.{_NAME} must set seed, sizes, large_sizes and workbook_size."
        ) from None
    files.write(Path("data/generated", profile, _NAME))


def describe(arguments: argparse.Namespace) -> None:
    """Write a digest of the code that generates the files, so that DVC sees when it changes."""
    imported = [module for _, module in inspect.getmembers(financial, inspect.ismodule)]
    its_helpers = [module for module in imported if module.__package__ == financial.__package__]
    content = {"code": source_digest.of_modules(financial, *its_helpers)}
    arguments.file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(arguments.file, f"{json.dumps(content)}\n".encode())


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m cipherbench.datasets", description=__doc__)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("generate", help=generate.__doc__, description=generate.__doc__)
    command.add_argument("--profile", required=True, help="the profile in params.yaml, such as quick")
    command.set_defaults(step=generate)

    command = commands.add_parser("describe", help=describe.__doc__, description=describe.__doc__)
    command.add_argument("file", type=Path, help="the JSON file to write")
    command.set_defaults(step=describe)

    arguments = parser.parse_args(words)
    try:
        arguments.step(arguments)
    except (ValueError, OSError, yaml.YAMLError) as error:
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
