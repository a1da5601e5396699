"""`python -m cipherbench`, which is the same as the `cipherbench` command."""

import os
import sys

# `python -m` searches the current folder first, where a file such as `random.py` would replace a library.
# That entry is needed only if this package itself was found there.
_package_parent = os.path.realpath(f"{__file__}/../..")
if not sys.flags.safe_path and os.path.realpath(sys.path[0]) != _package_parent:
    del sys.path[0]

from cipherbench.cli.main import main  # noqa: E402

sys.exit(main())
