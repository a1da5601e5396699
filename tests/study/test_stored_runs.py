"""The notebooks, run on the results that recorded runs and the first release stored."""

import pandas as pd
import pytest
from study_projects import as_published, study_command
from support import ROOT

pytestmark = pytest.mark.stored

RECORDED = [*sorted(ROOT.glob("paper_repro/recorded/[!.]*/")), ROOT / "tests/stored/0.1"]


@pytest.mark.parametrize(
    "kept",
    [study for label in RECORDED for study in sorted(label.glob("[!.]*/"))],
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_the_recorded_samples_still_give_the_recorded_verdicts(kept, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    study_command("run", kept.name, "-p", "samples_from", kept, "-p", "output_dir", tmp_path)
    columns = ["verdict", "scale", "measured", "ci_low", "ci_high"]
    again, stored = as_published(tmp_path / kept.name), as_published(kept)
    if "outcome" in stored:
        pd.testing.assert_frame_equal(again[columns], stored[columns])
        speeds = pd.read_csv(tmp_path / kept.name / "tables/at_its_best.csv").filter(like="MiB/s")
        assert speeds.notna().any().all(), "a cipher of the race could not take the paper's size"
    else:  # Of the first release, whose tests were others.
        assert again.index.equals(stored.index)
