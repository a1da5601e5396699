"""The tables and figures that every study's notebook shows in the same way.

A function that begins with `show_` shows its result in the notebook, and keeps it in the study's folder.
"""

from cipherbench.study.sections.conclusions import show_reasons, show_verdict_grid, show_verdicts
from cipherbench.study.sections.library_releases import show_changes
from cipherbench.study.sections.pictures import encrypted, show_pictures
from cipherbench.study.sections.race import Headline, show_headline, show_race
from cipherbench.study.sections.run_facts import show_run
from cipherbench.study.sections.speeds import beside_paper, each_machine, show_machines, show_speeds
from cipherbench.study.sections.tables import show_columns, show_facts

__all__ = [
    "Headline",
    "beside_paper",
    "each_machine",
    "encrypted",
    "show_changes",
    "show_columns",
    "show_facts",
    "show_headline",
    "show_machines",
    "show_pictures",
    "show_race",
    "show_reasons",
    "show_run",
    "show_speeds",
    "show_verdict_grid",
    "show_verdicts",
]
