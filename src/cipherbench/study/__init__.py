"""What the papers' notebooks share: settings, claims, verdicts, sections, and the report."""

import importlib.util

PAPERS_LIBRARY = "pycryptodome-3.21"
"""The back end with the release of PyCryptodome that the papers used."""

_MODULES = {
    "studies": ("yaml", "IPython", "jinja2"),
    "notebooks": ("yaml", "IPython", "jinja2", "papermill", "nbconvert", "ipykernel"),
    "pipeline": ("dvc", "ruamel"),
}


def require_extras(*extras: str) -> None:
    if lacking := [each for each in extras if not all(map(importlib.util.find_spec, _MODULES[each]))]:
        names = ",".join(lacking)
        raise ValueError(
            f"This needs more than is installed. Run: pip install 'cipherbench[{names}]', "
            f"or in a clone: pip install '.[{names}]'"
        )
