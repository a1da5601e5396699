"""The section on what has changed since the paper: the PyCryptodome of its day against today's."""

from collections.abc import Callable, Mapping

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study import PAPERS_LIBRARY, figures
from cipherbench.study.judging import Verdict
from cipherbench.study.report.templating import PAPERS_METHOD
from cipherbench.study.sections.conclusions import verdict_grid
from cipherbench.study.sections.tables import show_columns
from cipherbench.study.study import Study
from cipherbench.study.verdicts import AS_PUBLISHED, TODAYS_LIBRARY, Verdicts
from cipherbench.study.wording import list_in_words


def show_changes(
    study: Study,
    verdicts: Verdicts,
    speeds: Callable[[str], Mapping[str, Estimate]],
    caption: str,
    ciphers: figures.Ciphers = None,
) -> None:
    """Show the speeds of the two releases, and the verdicts on which they differ.

    `speeds(backend)` returns MiB/s by label. It is called only if the run has samples of both releases.
    `ciphers` gives the cipher of each label, for its colour.
    """
    measured = set(study.samples["backend"])
    missing = [backend for backend in (PAPERS_LIBRARY, "pycryptodome") if backend not in measured]
    if missing:
        print(
            f"What has changed cannot be shown: {study.run_name} has no samples of {list_in_words(missing)}."
        )
        return

    versions = study.machine["versions"]
    old_release = f"PyCryptodome {versions['pycryptodomex']}"
    new_release = f"PyCryptodome {versions['pycryptodome']}"
    old, new = speeds(PAPERS_LIBRARY), speeds("pycryptodome")
    panels = {f"The paper's day: {old_release}": old, f"Today: {new_release}": new}
    study.figure("since_the_paper", figures.bar_chart(panels, "MiB/s", ciphers), caption)
    columns = {
        f"{old_release} (MiB/s)": old,
        f"{new_release} (MiB/s)": new,
        "times as fast today": {label: new[label] / old[label] for label in old},
    }
    show_columns(study, "since_the_paper", columns, "The same, in numbers", rows="cipher")
    _show_changed_verdicts(study, verdicts, new_release)


def _show_changed_verdicts(study: Study, verdicts: Verdicts, new_release: str) -> None:
    headings = {AS_PUBLISHED: PAPERS_METHOD, TODAYS_LIBRARY: f"on {new_release}"}
    grid = verdict_grid(verdicts, list(headings)).rename(columns=headings)
    if len(grid.columns) < len(headings):
        return
    changed = grid[grid.nunique(axis=1) > 1]
    is_reversed = changed.isin([Verdict.HOLDS, Verdict.FAILS]).all(axis=1)
    count = is_reversed.sum()
    caption = f"Today's library reverses the verdict on {count} of the {len(grid)} claims put to it"
    if not is_reversed.all():
        caption += ". A claim that only one of them decides may differ by noise"
    study.table("verdicts_since_the_paper", changed if len(changed) else grid, caption)
