"""A notebook as a plain Python script, for a machine without Jupyter."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cipherbench.study.parameters import refuse_undeclared


def as_script(notebook: Path, parameters: Mapping[str, Any]) -> str:
    """Its code cells in order, with these values after the cell of parameters."""
    pieces = []
    for cell in json.loads(notebook.read_bytes())["cells"]:
        tags = cell["metadata"].get("tags", ())
        if cell["cell_type"] == "code" and "colab" not in tags:  # Whoever exports it has the package.
            pieces.append("".join(cell["source"]))
            if "parameters" in tags:
                refuse_undeclared(parameters, pieces[-1])
                pieces.append("\n".join(f"{name} = {value!r}" for name, value in parameters.items()))
    return "".join(f"# %%\n{piece}\n\n" for piece in pieces)
