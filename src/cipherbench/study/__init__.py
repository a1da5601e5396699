"""What a notebook needs to reproduce a paper: to measure, to judge the paper's claims, and to show results.

`docs/your-paper.md` describes every name in `__all__`. Each is loaded on first use, so this package can be
imported without the extras that it needs, and in a measuring process.

One claim takes this way from a notebook's cell to the report:

1. `Study.measure` (`study.py`) gets samples from the package `sampling`, and returns them as `Results`.
2. The claim's test asks those for estimates, as in `results.time(...)` (`results.py`, `quantities.py`).
   `Printed` answers the same questions from the paper's own numbers (`printed.py`, `reported_csv.py`).
3. A function of `claims.py`, such as `faster`, puts bounds on an estimate. The result is a `Check`, whose
   verdict follows from the rules in `judging.py`, and whose finding `wording.py` writes.
4. `Verdicts.judge_each` (`verdicts.py`) makes a row from the check on each of the `claim_sources.py`.
5. `Study.finish` has `writer.py` write the rows as `verdicts.csv`, and `report/run_page.py` make the report.
   The package `folders` replaces the folder of results with those files, whole or not at all.
6. `report/standings.py` takes the rows of all recorded runs together (`report/votes.py`), and
   `report/agreement.py` sets this run beside the result. `report/story.py` fills the standings into the
   written sentences that open and close the notebook.

`sections` and `figures.py` have the tables and charts that the notebooks share. `project.py` knows where a
project's files are. `pipeline` has the steps that DVC runs, `changes` tells whether a study must be measured
again, and `notebooks` reads a notebook's cells for both.
"""

import importlib.util
from typing import TYPE_CHECKING

from cipherbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from cipherbench.crypto.backends.pycryptodome import cipher_module, library_module
    from cipherbench.crypto.backends.registry import GPU
    from cipherbench.crypto.cipher import OPERATIONS
    from cipherbench.measure.case import Timer
    from cipherbench.measure.cases.standard_timers import TIMERS
    from cipherbench.measure.inputs import random_bytes
    from cipherbench.measure.statistics.estimate import Estimate, combined, rounded
    from cipherbench.measure.system.capacity import require_memory
    from cipherbench.measure.system.pages import Pages
    from cipherbench.measure.trial import Trial
    from cipherbench.study import figures
    from cipherbench.study.folders.archive import download, on_colab
    from cipherbench.study.printed import Printed
    from cipherbench.study.report.exhibits import show_figure
    from cipherbench.study.report.overview import Overview
    from cipherbench.study.report.story import Story
    from cipherbench.study.report.table import Table
    from cipherbench.study.sampling.fresh_process import call_in_fresh_process
    from cipherbench.study.sampling.given_parameters import read_parameters
    from cipherbench.study.sampling.scalar_kernels import scalar_call
    from cipherbench.study.sampling.size_ranges import from_size
    from cipherbench.study.study import Study
    from cipherbench.study.trying import try_change
    from cipherbench.study.verdicts import AS_PUBLISHED, ON_THIS_MACHINE, PAPERS_NUMBERS, TODAYS_LIBRARY
    from cipherbench.study.wording import amount, list_in_words, sentence, size_in_words

__all__ = [
    "AS_PUBLISHED",
    "GPU",
    "ON_THIS_MACHINE",
    "OPERATIONS",
    "PAPERS_LIBRARY",
    "PAPERS_NUMBERS",
    "TIMERS",
    "TODAYS_LIBRARY",
    "Estimate",
    "Overview",
    "Pages",
    "Printed",
    "Story",
    "Study",
    "Table",
    "Timer",
    "Trial",
    "amount",
    "call_in_fresh_process",
    "cipher_module",
    "claims",
    "combined",
    "download",
    "figures",
    "from_size",
    "library_module",
    "list_in_words",
    "on_colab",
    "random_bytes",
    "read_parameters",
    "require_memory",
    "rounded",
    "scalar_call",
    "sections",
    "sentence",
    "show_figure",
    "size_in_words",
    "try_change",
]
__getattr__, __dir__ = lazy_exports(__name__)

PAPERS_LIBRARY = "pycryptodome-3.21"
"""The back end with the release of PyCryptodome that the papers used."""

_MODULES_OF_EXTRAS = {
    "studies": ("yaml", "IPython", "jinja2"),
    "notebooks": ("yaml", "IPython", "jinja2", "papermill", "nbconvert", "ipykernel"),
    "pipeline": ("dvc", "ruamel"),
}


def require_extras(*extras: str) -> None:
    """Raise a `ValueError` that gives the command to run, unless these extras are installed."""
    missing = [extra for extra in extras if not all(map(importlib.util.find_spec, _MODULES_OF_EXTRAS[extra]))]
    if missing:
        names = ",".join(missing)
        raise ValueError(
            f"This needs packages that are not installed. Run: pip install 'cipherbench[{names}]', "
            f"or in a clone: pip install '.[{names}]'"
        )
