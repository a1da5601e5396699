"""`cipherbench new-study`."""

import argparse
from pathlib import Path

from cipherbench.study import require_extras


def run(arguments: argparse.Namespace) -> int:
    require_extras("notebooks", "pipeline")
    from cipherbench.study import new

    for path in new.start(arguments.name, Path.cwd()):
        print(f"Wrote {path}")
    print(f"Run it with `dvc repro`, or `python -m cipherbench.study run {arguments.name}`.")
    return 0
