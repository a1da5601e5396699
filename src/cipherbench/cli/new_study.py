"""`cipherbench new-study`: write the files of a new study."""

import argparse
from pathlib import Path

from cipherbench.cli import DONE
from cipherbench.study import require_extras


def run(arguments: argparse.Namespace) -> int:
    require_extras("notebooks", "pipeline")
    from cipherbench.study.pipeline import new  # This needs the optional packages that were just checked for.

    for path in new.start(arguments.name, Path.cwd()):
        print(f"Wrote {path}")
    print(f"Run the study with `dvc repro`, or with `python -m cipherbench.study run {arguments.name}`.")
    print("Then edit its notebook to test the claims of your paper.")
    return DONE
