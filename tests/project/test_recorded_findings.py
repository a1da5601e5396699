"""What the project says about the papers is borne out by every recorded run."""

import json
import re

import pytest
from support import ROOT

from cipherbench.study.project import Project
from cipherbench.study.report.claim_notes import read_claim_notes
from cipherbench.study.report.standings import standings_of
from cipherbench.study.report.story import Story

PROJECT = Project(ROOT)
ROLES = {
    "multilevel_gpu": {"central": "ML1 ML2 ML3 ML5 ML8", "unscored": "ML10 ML15"},
    "symmetric_comparison": {"central": "SC1 SC4 SC6 SC10", "duplicate": "SC5 SC7", "unscored": "SC8 SC9"},
    "financial_datasets": {"central": "FD1 FD5 FD7", "duplicate": "FD3 FD4 FD8 FD12", "unscored": "FD14"},
    "aes_platforms": {"central": "AP1 AP2 AP6", "duplicate": "AP13", "unscored": "AP16"},
    "key_mode_study": {"central": "KM1 KM3 KM5", "duplicate": "KM7 KM9", "unscored": "KM11"},
}
"""Every other claim is a detail."""
each_study = pytest.mark.parametrize("study", ROLES)


@pytest.fixture(scope="module")
def standings():
    return {study: standings_of(PROJECT, study) for study in ROLES}


@each_study
def test_every_claim_has_runs_of_two_processors_and_none_contradicts_it(standings, study):
    assert standings[study]
    for claim, standing in standings[study].items():
        processors = {vote.machine.rpartition("-")[0] for vote in standing.votes}
        assert len(processors) >= 2, claim
        assert not standing.contradicted_by, claim


@each_study
def test_each_claim_has_its_role(standings, study):
    expected = {claim: role for role, claims in ROLES[study].items() for claim in claims.split()}
    for claim, standing in standings[study].items():
        row = standing.newest.row
        assert row["role"] == expected.get(claim, "detail")
        assert bool(row["same_as"]) == (row["role"] == "duplicate")


@each_study
def test_each_test_is_explained_and_each_dispute_has_the_authors_side(standings, study):
    notes = read_claim_notes(PROJECT, study)
    assert notes.keys() == standings[study].keys()
    for claim, standing in standings[study].items():
        assert notes[claim].test and notes[claim].tolerance, claim
        assert notes[claim].authors_side or standing.verdict not in ("fails", "depends"), claim


def test_the_readme_gives_each_claim_its_standing(standings):
    by_claim = {claim: standing for each in standings.values() for claim, standing in each.items()}
    quoted = re.findall(r"\b([A-Z]{2}\d+) (holds|fails|depends)\b", (ROOT / "README.md").read_text("utf-8"))
    assert quoted
    assert quoted == [(claim, by_claim[claim].verdict) for claim, _ in quoted]


@each_study
def test_the_standings_bear_each_story_out(study):
    """If this fails after a run was recorded, rewrite the sentences of `story.yaml` that cite the claim."""
    story = Story(study, PROJECT)
    central = set(ROLES[study]["central"].split())
    assert story.outdated == []
    assert central <= {claim for claim, _ in story.cited} <= story.standings.keys()
    assert story.file.reasons.keys() == central
    assert story.file.found and story.file.why and story.file.conclusion
    assert [name for name in story.file.numbers if not story.values(name)] == []
    assert story.bars
    assert not any(bar.missing for panel in story.bars.values() for bar in panel.values())


@each_study
def test_each_notebook_opens_with_its_story_and_ends_with_a_thing_to_try_and_a_conclusion(study):
    cells = json.loads(PROJECT.notebook(study).read_bytes())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    for cell, tag in [(code[1], "story"), (code[-2], "try"), (code[-1], "story")]:
        assert cell["metadata"]["tags"] == [tag]
        assert cell["outputs"]
