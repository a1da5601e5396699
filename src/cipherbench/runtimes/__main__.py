"""Install the missing runtimes and C libraries, if micromamba or conda is there, and list their versions."""

import argparse
import json
from pathlib import Path

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.c_libraries import finding
from cipherbench.crypto.backends.c_libraries.base import CLibrary
from cipherbench.measure.engine.contestant import DroppedOut
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.runtimes.toolchains import TOOLCHAINS, Toolchain, from_conda_forge, versions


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


def provide_library(name: str) -> str:
    """Install a C library if it is missing. Return its version, or the reason why it is still missing."""
    backend = registry.load(name)
    assert isinstance(backend, CLibrary)
    if backend.PACKAGE.conda and registry.why_unavailable(name):
        from_conda_forge(backend.PACKAGE.conda, backend.PACKAGE.prefix)
        finding.forget()
    return registry.why_unavailable(name) or backend.library.version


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
        for name in registry.C_LIBRARIES:
            print(f"{name}: {provide_library(name)}")


if __name__ == "__main__":
    main()
