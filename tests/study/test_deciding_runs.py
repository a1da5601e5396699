"""Which of a paper's runs gives the verdict on each claim in the overview."""

import pytest
from support import ROOT

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study import claims
from cipherbench.study.project import Project
from cipherbench.study.report.deciding_runs import deciding_runs
from cipherbench.study.report.finished import Run
from cipherbench.study.report.overview import deciding_findings
from cipherbench.study.report.templating import render_macro
from cipherbench.study.verdicts import Verdicts


def run_with(folder, scale, checks, at_paper_sizes=()):
    verdicts = Verdicts(scale)
    for claim, check in checks.items():
        verdicts.judge(claim, f"Claim {claim}", check, at_paper_sizes=claim in at_paper_sizes)
    (folder / "aes_platforms").mkdir(parents=True)
    verdicts.table().to_csv(folder / "aes_platforms/verdicts.csv", index=False)
    return Run(Project(ROOT), folder / "aes_platforms", folder.name)


def test_a_shorter_run_decides_only_what_it_alone_tested_at_the_papers_sizes(tmp_path):
    holds, fails = (claims.above(Estimate(value, value - 0.1, value + 0.1), 2) for value in (3, 1))
    no_gpu = claims.untestable("there was no GPU")
    long = run_with(tmp_path / "long", "paper", {"A": holds, "B": no_gpu, "C": no_gpu})
    short = run_with(tmp_path / "short", "reduced", dict.fromkeys("ABC", fails), at_paper_sizes="AB")

    assert short.findings.scale == "reduced"
    assert deciding_runs([long, short]) == {"A": long, "B": short, "C": long}
    assert deciding_findings([long, short]).tally() == {
        "holds": 1,
        "fails": 1,
        "inconclusive": 0,
        "not testable": 1,
    }
    table = render_macro("paper_claims", [long, short], {long: "long.html", short: "short.html"})
    assert 'href="short.html#B">Claim B' in table and 'href="long.html#A">Claim A' in table


@pytest.mark.parametrize(
    ("folder", "warns"), [("zen-3/symmetric_comparison", False), ("zen-5/aes_platforms", True)]
)
def test_a_recorded_run_warns_of_noise_only_if_its_ciphers_lost_time(folder, warns):
    """Both were stored with a warning. The Zen 3 was quiet, and the Zen 5 shared its cores."""
    run = Run(Project(ROOT), ROOT / "paper_repro/recorded" / folder)
    assert bool(run.findings.caveats) == warns
