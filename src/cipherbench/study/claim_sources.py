"""The sources of numbers on which a claim is judged: this run, the paper's tables, and other libraries.

Each source gives the claim one row in the table of verdicts: the row that counts, or a variant.
"""

from collections.abc import Collection

from cipherbench.crypto.backends import registry
from cipherbench.measure.system.machine import MachineRecord
from cipherbench.study import PAPERS_LIBRARY
from cipherbench.study.printed import Printed
from cipherbench.study.results import Results
from cipherbench.study.verdicts import AS_PUBLISHED, PAPERS_NUMBERS, TODAYS_LIBRARY


def with_paper(results: Results, printed: Printed) -> dict[str, Results]:
    """Return a run's results and the paper's numbers, with the same names for the ciphers."""
    return {AS_PUBLISHED: results, PAPERS_NUMBERS: printed.worded(results.words.names)}


def on_papers_library(results: Results, machine: MachineRecord) -> Results:
    """Narrow results to the papers' PyCryptodome. A run that has only another release says which."""
    backends = results.values("backend")
    if PAPERS_LIBRARY in backends or "pycryptodome" not in backends:
        return results.where(backend=PAPERS_LIBRARY)
    release = machine["versions"]["pycryptodome"]
    return results.where(backend="pycryptodome").worded(caveat=f"on PyCryptodome {release}")


def by_library(results: Results, ciphers: Collection[str], machine: MachineRecord) -> dict[str, Results]:
    """Return the results on the papers' library, and on each other CPU back end that has these ciphers."""
    published = on_papers_library(results, machine)
    sources = {AS_PUBLISHED: published}
    for backend in results.offering(ciphers):
        if backend not in (published.chosen["backend"], registry.GPU):
            variant = TODAYS_LIBRARY if backend == "pycryptodome" else backend
            sources[variant] = results.where(backend=backend)
    return sources
