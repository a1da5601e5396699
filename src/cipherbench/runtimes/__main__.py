"""Install the missing runtimes, if micromamba or conda is available, and list the version of each."""

import argparse
import json
from pathlib import Path

from cipherbench.measure.engine.contestant import DroppedOut
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.runtimes.toolchains import TOOLCHAINS, Toolchain, versions


def provide(toolchain: Toolchain) -> str:
    """Install a toolchain if it is missing. Return its version, or the reason why it is still missing."""
    try:
        return toolchain.find().version
    except DroppedOut:
        toolchain.install()
    try:
        return toolchain.find().version
    except DroppedOut as failure:  # The studies go on without it, so this is no error.
        return f"its claims will be not testable, as {failure}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cipherbench.runtimes", description=__doc__)
    parser.add_argument(
        "--versions", type=Path, metavar="FILE", help="install nothing, and write their versions to FILE"
    )
    path = parser.parse_args().versions
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps(versions(), indent=2).encode() + b"\n")
    else:
        for toolchain in TOOLCHAINS:
            print(f"{toolchain.commands[0]}: {provide(toolchain)}")


if __name__ == "__main__":
    main()
