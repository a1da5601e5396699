import os
import sys

# `python -m` puts the current folder first, where any file could pose as a library.
if not sys.flags.safe_path and os.path.realpath(sys.path[0]) != os.path.realpath(f"{__file__}/../.."):
    del sys.path[0]

from cipherbench.cli.main import main

sys.exit(main())
