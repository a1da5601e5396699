"""The notebooks, run on the results that recorded runs and the first release stored."""

import io

import pandas as pd
import pytest
from study_projects import as_published, study_command
from support import ROOT

from cipherbench.study.folders import recorded, storage
from cipherbench.study.pipeline.rejudging import judged_today
from cipherbench.study.project import Project

pytestmark = pytest.mark.stored
RACED_WITHOUT_XTS = ("zen-3-2/key_mode_study", "zen-5/key_mode_study")
"""The race of these two runs was on a longer message than XTS allows."""
RACED_WITHOUT_TAGS = {
    f"{label}/multilevel_gpu" for label in ("h100-2", "zen-3", "zen-3-2", "zen-5", "zen-5-2")
}
"""These runs raced only the paper's own ciphers."""


def each_run_in(root):
    return pytest.mark.parametrize("run", recorded.runs(root), ids=lambda path: "/".join(path.parts[-2:]))


@each_run_in(Project(ROOT).recorded)
def test_a_recorded_run_has_the_verdicts_that_todays_notebook_gives(run):
    """If this fails after an intended change to a notebook, run `make rejudge`."""
    today = {name: io.BytesIO(content) for name, content in judged_today(Project(ROOT), run).items()}
    pd.testing.assert_frame_equal(pd.read_csv(today["verdicts.csv"]), pd.read_csv(run / "verdicts.csv"))
    speeds = pd.read_csv(today["tables/at_its_best.csv"]).filter(like="MiB/s")
    if "/".join(run.parts[-2:]) in RACED_WITHOUT_XTS:
        speeds = speeds.drop(columns=speeds.filter(like="XTS").columns)
    if "/".join(run.parts[-2:]) in RACED_WITHOUT_TAGS:
        speeds = speeds.drop(columns=speeds.filter(regex="GCM|Poly1305").columns)
    assert speeds.notna().any().all(), "a cipher of the race could not take the paper's size"
    assert storage.read_finished(run)


@each_run_in(ROOT / "tests/stored")
def test_a_run_of_an_earlier_release_still_gets_a_report_on_every_claim(run, tmp_path, monkeypatch):
    """Its tests were others, so its verdicts may be too."""
    monkeypatch.chdir(ROOT)
    study_command("run", run.name, "-p", "samples_from", run, "-p", "output_dir", tmp_path)
    assert as_published(tmp_path / run.name).index.equals(as_published(run).index)
