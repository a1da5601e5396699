"""Metrics, plots, experiments and sharing with DVC, by the commands on the manual's page."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from study_projects import as_published, dvc, edit, run, small_project, write
from support import ROOT, examples

from cipherbench.study.folders import storage
from cipherbench.study.pipeline import new
from cipherbench.study.pipeline.metrics import write_metrics
from cipherbench.study.project import Project

BASELINE, EXPERIMENT, GOING_BACK, SHARING = examples("docs/experiments.md", "sh")
RESULTS = "paper_repro/smoke/my_paper"
GCM = "metrics/my_paper/speed_aes-128-gcm.json"
RECORDED = ROOT / "paper_repro/recorded"
SETTINGS_OF_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "A reader",
    "GIT_AUTHOR_EMAIL": "reader@example.org",
    "GIT_COMMITTER_NAME": "A reader",
    "GIT_COMMITTER_EMAIL": "reader@example.org",
}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def follow(commands, folder):
    """Run the page's commands under the smoke profile. Return what each printed, by its first three words."""
    printed = {}
    for line in commands.replace("profiles.quick", "profiles.smoke").splitlines():
        program, *words = shlex.split(line)
        if program == "cd":
            folder = (folder / words[0]).resolve()
        elif program == "git":
            subprocess.run([program, *words], cwd=folder, check=True)
        else:
            printed[" ".join([program, *words[:2]])] = run(folder, "-m", program, *words)
        if "new-study" in words:
            edit(folder / "params.yaml", "profile: quick", "profile: smoke")
    return printed


def read_json(path):
    """Unlike Python's default, JSON itself has no NaN or infinity."""
    return json.loads(path.read_bytes(), parse_constant=pytest.fail)


def metrics_in(folder):
    return {path.stem: read_json(path) for path in folder.iterdir()}


def step(commands, root):
    """Follow a part of the page, and keep what it printed and left behind."""
    printed = follow(commands, root)
    [plot] = re.findall(r"var spec = (.*);", (root / "dvc_plots/index.html").read_text("utf-8"))
    return SimpleNamespace(
        printed=printed,
        points=json.loads(plot)["data"]["values"],
        metrics=metrics_in(root / "metrics/my_paper"),
        verdicts=as_published(root / RESULTS),
        speeds=pd.read_csv(root / RESULTS / "tables/speeds.csv"),
        samples=(root / RESULTS / "samples.csv").read_bytes(),
    )


def stages_run(printed):
    return set(re.findall(r"Running stage '(\w+)'", printed))


def row_of(table, *first_cells):
    """The other cells of the one row that starts with these, in a table that DVC printed."""
    rows = [re.split(r"\s{2,}", line.replace("\\", "/").strip()) for line in table.splitlines()]
    [row] = (row for row in rows if tuple(row[: len(first_cells)]) == first_cells)
    return row[len(first_cells) :]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The whole page, followed once from top to bottom."""
    root = tmp_path_factory.mktemp("experiments") / "first"
    # The tests keep DVC's own databases in the project. A user's are elsewhere, and are never committed.
    write({root / ".dvc/site/.gitignore": "*"})
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SETTINGS_OF_GIT.items():
            patch.setenv(name, value)
        baseline = step(BASELINE, root)
        write({root / RESULTS / "notes.md": "a day's work"})
        return SimpleNamespace(
            root=root,
            baseline=baseline,
            experiment=step(EXPERIMENT, root),
            going_back=step(GOING_BACK, root),
            sharing=follow(SHARING, root),
        )


@needs_git
def test_the_metrics_are_those_of_the_report(page):
    baseline = page.baseline
    claim, shown = baseline.verdicts.loc["C1"], baseline.printed["dvc metrics show"]
    _, expected, measured, _, verdict = row_of(shown, "metrics/my_paper/C1.json")
    assert (expected, verdict) == (claim["expected"], f"{claim['verdict']} (smoke test)")
    assert float(measured) == pytest.approx(claim["measured"], rel=1e-3)

    largest = baseline.speeds.dropna(subset="This run: aes-128-gcm").sort_values("bytes").iloc[-1]
    size, _, _, speed, _ = row_of(shown, GCM)
    assert int(size) == largest["bytes"]
    assert float(speed) == pytest.approx(largest["This run: aes-128-gcm"], rel=1e-3)
    assert {point["name"]: point["mib_per_s"] for point in baseline.points}["aes-128-gcm"] == float(speed)


@needs_git
def test_an_experiment_is_compared_with_the_baseline(page):
    printed = page.experiment.printed
    assert "measure_my_paper" in stages_run(printed["dvc exp run"])
    assert row_of(printed["dvc metrics diff"], GCM, "bytes")[:2] == [str(16 * 2**10), str(4 * 2**20)]
    speeds = [each.metrics[Path(GCM).stem]["mib_per_s"] for each in (page.baseline, page.experiment)]
    assert list(map(float, row_of(printed["dvc metrics diff"], GCM, "mib_per_s")[:2])) == speeds

    plotted = {each["rev"]: each["mib_per_s"] for each in page.experiment.points if "gcm" in each["name"]}
    assert [plotted["HEAD"], plotted["workspace"]] == speeds

    table = printed["dvc exp show"]
    *metrics, setting = row_of(table, "Experiment")
    assert setting == "profiles.smoke.my_paper.sizes" and f"{GCM}:mib_per_s" in metrics
    assert all(name.endswith(("verdict", "measured", "mib_per_s")) for name in metrics)
    [row] = (line for line in table.splitlines() if "[larger]" in line)
    assert f"{speeds[1]:g}" in row and "4 MB" in row


@needs_git
def test_going_back_measures_nothing_and_keeps_the_users_files(page):
    assert "measure_my_paper" not in stages_run(page.going_back.printed["dvc repro"])
    assert page.going_back.samples == page.baseline.samples != page.experiment.samples
    assert page.going_back.metrics == page.baseline.metrics
    assert (page.root / RESULTS / "notes.md").read_text() == "a day's work"


@needs_git
def test_a_clone_that_has_pulled_measures_nothing(page):
    clone = page.root.with_name("second")
    assert stages_run(page.sharing["dvc repro"]) == {"describe_machine", "reproduce_my_paper", "write_index"}
    assert (clone / RESULTS / "samples.csv").read_bytes() == page.baseline.samples
    assert metrics_in(clone / "metrics/my_paper") == page.baseline.metrics
    assert subprocess.check_output(["git", "status", "--short"], cwd=page.root) == b""


def test_a_study_with_metrics_joins_a_project_that_has_none(tmp_path):
    project = small_project(tmp_path)
    pipeline = yaml.safe_load((tmp_path / "dvc.yaml").read_text())
    earlier = pipeline["stages"]["reproduce_mine"]
    earlier["cmd"] = earlier["cmd"].removesuffix(" --metrics")
    del earlier["metrics"], earlier["plots"]
    (tmp_path / "dvc.yaml").write_text(yaml.safe_dump(pipeline))
    shutil.rmtree(tmp_path / ".dvc/plots")

    new.start("second", tmp_path)
    assert yaml.safe_load((tmp_path / "dvc.yaml").read_text())["stages"]["reproduce_mine"] == earlier
    assert "metrics/second" in dvc(project, "dag", "--outs", "--dot").replace("\\", "/")
    template = ".dvc/plots/speeds.json"
    assert read_json(tmp_path / template) == read_json(ROOT / template)


@pytest.mark.parametrize("label", ["zen-5", "h100-2"])
@pytest.mark.parametrize("study", ["multilevel_gpu", "aes_platforms"])
def test_a_recorded_run_gives_its_central_claims_and_its_headlines(tmp_path, label, study):
    """One machine has no GPU, so it lacks values. The other has intervals without an upper end."""
    results = RECORDED / label / study
    write_metrics(results, tmp_path / study)
    metrics, points = metrics_in(tmp_path / study), read_json(tmp_path / f"{study}.plot.json")

    central = as_published(results).query("role == 'central'")
    claims = {name: each for name, each in metrics.items() if not name.startswith("speed_")}
    assert {name: each["verdict"] for name, each in claims.items()} == central["verdict"].to_dict()
    measured = {name: each["measured"] for name, each in claims.items() if "measured" in each}
    assert measured == pytest.approx(central["measured"].dropna().to_dict(), rel=1e-3)

    speeds = pd.read_csv(results / "tables/headline.csv").set_index("name")["as published"].dropna()
    assert {each["name"]: each["mib_per_s"] for each in points} == pytest.approx(speeds.to_dict(), rel=1e-3)
    assert len(metrics) == len(claims) + len(speeds)


@pytest.fixture
def results(tmp_path):
    """A run to change, without its table of headlines."""
    source = RECORDED / "zen-5/symmetric_comparison"
    return shutil.copytree(source, tmp_path / "results", ignore=shutil.ignore_patterns("headline.csv"))


def test_cases_of_one_cipher_are_named_by_how_they_differ(results, tmp_path):
    samples = storage.read_samples(results)
    first_case = samples.groupby(storage.CASE_COLUMNS).ngroup() == 0
    case = samples[first_case].assign(cipher="aes-128-ctr", experiment="mine", bytes=2**20)
    both = [case.assign(backend="openssl", seconds=0.5), case.assign(backend="numba", seconds=0.25)]
    pd.concat(both).to_csv(results / "samples.csv", index=False)
    write({results / "tables/headline.csv": "a table,of the user's\n1,2\n"})

    write_metrics(results, tmp_path / "mine")
    speeds = {point["name"]: point["mib_per_s"] for point in read_json(tmp_path / "mine.plot.json")}
    assert speeds == {"aes-128-ctr, backend openssl": 2, "aes-128-ctr, backend numba": 4}


def test_any_name_gets_a_file_of_its_own_in_the_folder(results, tmp_path):
    names = ["C/1", "c 1", "../C1", "?"]
    claim = as_published(results).query("role == 'central'").reset_index().head(1)
    pd.concat(claim.assign(claim=name) for name in names).to_csv(results / "verdicts.csv", index=False)
    write_metrics(results, tmp_path / "mine")
    claims = {name.lower() for name, each in metrics_in(tmp_path / "mine").items() if "verdict" in each}
    assert len(claims) == len(names)


def test_a_run_without_any_speed_still_has_a_plot(results, tmp_path):
    root = small_project(tmp_path / "project").root
    write({results / "tables/headline.csv": "name,as published\nOn a GPU,\n"})
    write_metrics(results, root / "metrics/mine")
    assert not list(root.glob("metrics/mine/speed*"))
    assert "No speed was measured" in dvc(Project(root), "plots", "show", "--json")
