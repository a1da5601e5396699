"""A study from end to end: DVC in a copy of the checkout, a killed run, and saved results analysed again."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import psutil
import pytest
from support import ROOT

from cipherbench.study import storage
from cipherbench.study.project import Project

STUDY = "multilevel_gpu"
STAGE = f"reproduce_{STUDY}"
CLAIM_COUNTS = {
    STUDY: ("ML", 17),
    "symmetric_comparison": ("SC", 10),
    "financial_datasets": ("FD", 14),
    "aes_platforms": ("AP", 16),
    "key_mode_study": ("KM", 11),
}
CLAIMS = [f"ML{number}" for number in range(1, 18)]
GPU_ONLY = {"ML3", "ML4", "ML5", "ML6", "ML7", "ML8", "ML14", "ML17"}
FIRST_RELEASE = ROOT / "tests/stored/0.1"
"""Runs of all five studies, as version 0.1 recorded them."""
RECORDED = [*sorted(ROOT.glob("paper_repro/recorded/[!.]*/")), FIRST_RELEASE]
AES, DES, CASCADE = "aes-128-ecb", "des-ecb", "des-ecb+aes-128-ecb"


class Checkout:
    def __init__(self, root):
        self.root, self.results = root, root / "paper_repro/smoke" / STUDY
        junk = shutil.ignore_patterns("__pycache__", "cache", "tmp", "config.local")
        for name in ("src", "notebooks", "data/source", "paper_repro/recorded", ".dvc"):
            shutil.copytree(ROOT / name, root / name, ignore=junk)
        for name in ("dvc.yaml", "dvc.lock", "data.dvc", ".dvcignore"):
            shutil.copy(ROOT / name, root)
        params = (ROOT / "params.yaml").read_text()
        (root / "params.yaml").write_text(
            params.replace(f"profile: {Project(ROOT).params()['profile']}", "profile: smoke")
        )
        self.environment = {
            name: value for name, value in os.environ.items() if name != "CIPHERBENCH_RESULTS"
        }
        self.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment["DVC_SITE_CACHE_DIR"] = str(root / ".dvc/site")
        self.run("dvc", "config", "--local", "core.no_scm", "true")

    def start(self, module, *arguments):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.root, env=self.environment, **streams)

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        printed, _ = process.communicate()
        assert process.returncode == status, printed
        return printed

    def journalled_seconds(self):
        lines = [line for path in self.root.rglob("*.jsonl") for line in path.read_text().split("\n")[1:-1]]
        entries = [entry for line in lines for entry in json.loads(line).values() if isinstance(entry, list)]
        return {row["seconds"] for rows in entries for row in rows if isinstance(row, dict)}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """`dvc repro`, killed in the middle of its measurements and then started again."""
    checkout = Checkout(tmp_path_factory.mktemp("a checkout"))
    shutil.copytree(FIRST_RELEASE, checkout.root / "paper_repro/recorded" / FIRST_RELEASE.name)
    process = checkout.start("dvc", "repro", STAGE)
    while len(checkout.journalled_seconds()) < 70:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    process.communicate()
    assert not checkout.results.exists()
    checkout.before_the_kill = checkout.journalled_seconds()
    checkout.run("dvc", "repro")
    return checkout


def test_a_killed_run_keeps_its_finished_work(checkout):
    samples = storage.read_samples(checkout.results)
    assert checkout.before_the_kill < set(samples["seconds"])
    assert samples["run"].nunique() == 1
    assert not checkout.journalled_seconds()


def test_a_second_repro_measures_nothing(checkout):
    samples = (checkout.results / "samples.csv").read_bytes()
    printed = checkout.run("dvc", "repro")
    for stage in ("measure", "reproduce"):
        assert all(f"'{stage}_{study}' didn't change" in printed for study in CLAIM_COUNTS)
    assert (checkout.results / "samples.csv").read_bytes() == samples


def edit(checkout, old, new):
    notebook = checkout.root / "notebooks/02_symmetric_comparison.ipynb"
    text = notebook.read_text("utf-8")
    assert old in text
    notebook.write_text(text.replace(old, new), "utf-8")


def test_only_a_cell_that_measures_makes_dvc_measure_again(checkout):
    folder = checkout.results.with_name("symmetric_comparison")
    samples = (folder / "samples.csv").read_bytes()
    edit(checkout, "Table II. The image", "Table II. A picture")
    with (checkout.root / "src/cipherbench/measure/plots/figures.py").open("a") as figures:
        figures.write("FONT_SIZE = 10\n")
    assert "'measure_symmetric_comparison' didn't change" in checkout.run(
        "dvc", "repro", "reproduce_symmetric_comparison"
    )
    assert "Table II. A picture" in (folder / "report.html").read_text("utf-8")
    assert (folder / "samples.csv").read_bytes() == samples

    shutil.copy(
        ROOT / "src/cipherbench/measure/plots/figures.py", checkout.root / "src/cipherbench/measure/plots"
    )
    edit(checkout, "texts[-1:]", "texts[:1]")
    checkout.run("dvc", "repro", "describe_machine")
    changed = json.loads(checkout.run("dvc", "status", "--json"))
    assert [name for name in changed if name.startswith("measure")] == ["measure_symmetric_comparison"]
    edit(checkout, "texts[:1]", "texts[-1:]")
    checkout.run("dvc", "repro")


def test_another_seed_reruns_the_data_and_the_study_that_reads_it(checkout):
    params = checkout.root / "params.yaml"
    before = params.read_text()
    params.write_text(before.replace("seed: 2025", "seed: 7"))
    try:
        assert set(json.loads(checkout.run("dvc", "status", "--json"))) == {
            *("generate_financial_data", "measure_financial_datasets"),
            *("describe_machine", "describe_runtimes"),  # These always run.
        }
        checkout.run("dvc", "repro", "generate_financial_data")
        changes = json.loads(checkout.run("dvc", "status", "--json"))
        assert [name for name in changes if not name.startswith("describe")] == ["measure_financial_datasets"]
        assert "data/generated/smoke/financial_datasets" in str(changes)
    finally:
        params.write_text(before)
        checkout.run("dvc", "repro", "generate_financial_data")


def test_a_recorded_run_is_whole_and_keeps_its_label_for_its_machine(checkout):
    checkout.run("cipherbench.study", "record", "mine")
    kept = checkout.root / "paper_repro/recorded/mine"
    assert {path.name for path in kept.glob("[!.]*")} == set(CLAIM_COUNTS)
    pd.testing.assert_frame_equal(storage.read_samples(kept / STUDY), storage.read_samples(checkout.results))
    (kept / STUDY / "machine.json").write_bytes(storage.machines_json({"another": {}}))
    assert "another machine" in checkout.run("cipherbench.study", "record", "mine", status=1)
    assert "A label is" in checkout.run("cipherbench.study", "record", "../up", status=1)


def test_a_recorded_run_of_the_paper_profile_is_not_replaced_by_a_smaller_one(checkout, tmp_path):
    command = ["cipherbench.study", "record", "mine", "--study", STUDY, "--into", tmp_path]
    checkout.run(*command)
    checkout.run(*command)
    kept = tmp_path / "mine" / STUDY
    storage.read_samples(kept).assign(profile="paper").to_csv(kept / "samples.csv.gz", index=False)
    assert "holds a run of the paper profile" in checkout.run(*command, status=1)
    assert set(storage.read_samples(kept)["profile"]) == {"paper"}


def test_a_notebook_exported_as_a_script_gives_the_same_verdicts(checkout, tmp_path):
    given = ["-p", "samples_from", checkout.results, "-p", "output_dir", tmp_path]
    checkout.run("cipherbench.study", "export", STUDY, checkout.root / "exported.py", *given)
    checkout.run("exported")
    pd.testing.assert_frame_equal(as_published(tmp_path / STUDY), as_published(checkout.results))
    assert "Unknown parameter" in checkout.run(
        "cipherbench.study", "export", STUDY, "x", "-p", "a", 1, status=1
    )


def as_published(folder):
    return pd.read_csv(folder / "verdicts.csv").query("variant == 'as published'").set_index("claim")


def test_the_results_are_whole(checkout):
    verdicts, machines = as_published(checkout.results), storage.read_machines(checkout.results)
    [(key, record)] = machines.items()
    assert verdicts.index.tolist() == CLAIMS
    assert set(verdicts["scale"]) == {"smoke"}
    untestable = verdicts[verdicts["outcome"] == "no gpu"]
    assert set(untestable.index) == (set() if record["gpu"] else GPU_ONLY)
    assert untestable["note"].str.contains("GPU").all()

    samples = storage.read_samples(checkout.results)
    assert set(samples["machine"]) == {key}
    assert set(samples["backend"]) == {*record["backends"], "pycryptodome-3.21"}
    assert samples["data"].str.contains("stand-in").all()

    page = (checkout.results / "report.html").read_text("utf-8")
    for number in range(1, 9):
        assert f"Table {number}." in page
        assert len(pd.read_csv(checkout.results / f"tables/table_{number}.csv")) >= 5
    for number in range(1, 5):
        assert f'alt="Figure {number}.' in page
        assert (checkout.results / f"figures/figure_{number}.pdf").stat().st_size
    assert "verdicts mean nothing" in page
    assert 'src="http' not in page and str(checkout.root) not in page


def test_the_overview_leads_from_every_claim_to_its_evidence(checkout):
    folder = checkout.results.parent
    page = (folder / "index.html").read_text("utf-8")
    assert 'src="http' not in page and str(checkout.root) not in page
    links = set(re.findall(r'href="([^"]+)"', page))
    for study, (prefix, count) in CLAIM_COUNTS.items():
        for claim in (f"{prefix}{number}" for number in range(1, count + 1)):
            assert f"{study}/report.html#{claim}" in links
    for path, _, anchor in (unquote(link).partition("#") for link in links):
        target = folder / (path or "index.html")
        assert target.is_file()
        assert not anchor or target.suffix == ".html"
        assert not anchor or f'id="{anchor}"' in target.read_text("utf-8")

    listed = (
        pd.read_csv(folder / "overview/tables/claims.csv").set_index(["run", "study", "claim"]).sort_index()
    )
    places = {"this run": folder} | {path.name: path for path in RECORDED}
    for label, place in places.items():
        for study in (path.parent for path in place.glob("*/verdicts.csv")):
            own = listed.loc[label, study.name]
            assert own["verdict"].to_dict() == as_published(study)["verdict"].to_dict()
            assert own["reason"].notna().equals(own["verdict"].isin(["fails", "inconclusive"]))
    assert all(
        (folder / f"overview/figures/{name}.pdf").is_file() for name in ("claims", "rates", "rankings")
    )


@pytest.mark.parametrize(
    "kept",
    [study for label in RECORDED for study in sorted(label.glob("[!.]*/"))],
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_the_recorded_samples_still_give_the_recorded_verdicts(checkout, kept, tmp_path):
    checkout.run(
        "cipherbench.study", "run", kept.name, "-p", "samples_from", kept, "-p", "output_dir", tmp_path
    )
    columns = ["verdict", "scale", "measured", "ci_low", "ci_high"]
    again, stored = as_published(tmp_path / kept.name), as_published(kept)
    if "outcome" in stored:
        pd.testing.assert_frame_equal(again[columns], stored[columns])
        speeds = pd.read_csv(tmp_path / kept.name / "tables/at_its_best.csv").filter(like="MiB/s")
        assert speeds.notna().any().all(), "a cipher of the race could not take the paper's size"
    else:  # Of the first release, whose tests were others.
        assert again.index.equals(stored.index)


@pytest.mark.parametrize(
    ("study", "figures"),
    [
        ("symmetric_comparison", range(3, 12)),
        ("financial_datasets", [f"{group}_{number}" for group in (5, 6) for number in range(1, 7)]),
        ("aes_platforms", range(1, 9)),
        ("key_mode_study", range(1, 6)),
    ],
)
def test_the_other_studies_are_whole(checkout, study, figures):
    folder, (prefix, count) = checkout.results.with_name(study), CLAIM_COUNTS[study]
    verdicts = as_published(folder)
    assert verdicts.index.tolist() == [f"{prefix}{number}" for number in range(1, count + 1)]
    assert all((folder / f"figures/figure_{number}.png").stat().st_size for number in figures)
    assert verdicts[["outcome", "where", "finding"]].notna().all(axis=None)
    assert all((folder / file).is_file() for file in verdicts["evidence"])
    if prefix == "FD":
        assert verdicts.loc["FD14", "verdict"] == "holds"
    if prefix == "KM":
        assert verdicts.loc[["KM2", "KM11"], "verdict"].tolist() == ["not testable", "holds"]


def test_a_new_study_joins_the_checkout(tmp_path):
    own = Checkout(tmp_path)
    before = {name: (tmp_path / name).read_text().splitlines() for name in ("params.yaml", "dvc.yaml")}
    own.run("cipherbench", "new-study", "sixth")
    assert all(
        set(lines) <= set((tmp_path / name).read_text().splitlines()) for name, lines in before.items()
    )
    own.run("dvc", "repro", "reproduce_sixth")
    own.run("cipherbench.study", "index")
    assert (tmp_path / "notebooks/06_sixth.ipynb").exists()
    assert "sixth/report.html#C1" in own.results.with_name("index.html").read_text("utf-8")


def test_what_the_papers_own_numbers_say(checkout):
    """Each can be checked by hand against `reported.csv`."""
    tables = pd.concat(
        pd.read_csv(checkout.results.with_name(study) / "verdicts.csv") for study in CLAIM_COUNTS
    )
    theirs = tables[tables["variant"] == "the paper's numbers"].set_index("claim")
    counted = tables[tables["variant"] == "as published"]
    assert set(theirs.index) >= set(counted.loc[counted["verdict"] == "not testable", "claim"]) >= GPU_ONLY
    assert {claim[:2] for claim in theirs.index[theirs["verdict"] == "not testable"]} == {"AP"}
    assert set(theirs.index[theirs["verdict"] == "fails"]) == {
        *("ML2", "ML5", "ML6", "ML7", "ML8", "ML9", "ML10", "ML12", "ML13", "ML15"),
        *("FD5", "FD10", "FD11", "FD12", "KM4", "KM7"),
    }
    ratios = {"ML3": 6.4512 / 0.7897, "ML5": 1.10 / 2.4875, "SC4": 74.716 / 24.571}
    assert theirs.loc[list(ratios), "measured"].to_dict() == pytest.approx(ratios)


def test_runs_of_one_machine_are_pooled_only_if_alike(checkout, tmp_path):
    samples = storage.read_samples(checkout.results)
    shutil.copy(checkout.results / "machine.json", tmp_path)
    samples.assign(run="again").to_csv(tmp_path / "samples.csv", index=False)
    assert len(storage.read_runs([checkout.results, tmp_path, checkout.results])[0]) == 2 * len(samples)
    samples.assign(run="again", data="others").to_csv(tmp_path / "samples.csv", index=False)
    with pytest.raises(ValueError, match="cannot be pooled"):
        storage.read_runs([checkout.results, tmp_path])


def made_up_gpu_run(measured, folder):
    """Invented samples at the paper's sizes, for which the verdict on each claim is known."""
    seconds_per_image = {AES: 8e-6, DES: 30e-6, CASCADE: 38e-6}
    speedup = {AES: 8, DES: 3, CASCADE: 3.4}
    samples = storage.read_samples(measured).query("backend != 'numba-cuda'")
    published = samples["experiment"] == "as published"
    template = samples[published & (samples["bytes"] == 3072)]
    template = pd.concat(
        [template, template.query("backend == 'pycryptodome-3.21'").assign(backend="numba-cuda")]
    )
    rows = pd.concat(
        [template.assign(bytes=3072 * n) for n in (1, 10, 100, 1000, 10_000, 50_000)], ignore_index=True
    )
    on_gpu = rows["backend"] == "numba-cuda"
    work = rows["cipher"].map(seconds_per_image) * rows["bytes"] / 3072
    rows["seconds"] = work.where(~on_gpu, 1e-4 + work / rows["cipher"].map(speedup)) * (
        1 + rows["repeat"] / 1000
    )
    rows["seconds"] *= rows["operation"].map({"encrypt": 1, "decrypt": 1.1})
    rows["cpu_seconds"] = 0.85 * rows["seconds"]
    rows["peak_bytes"] = rows["bytes"] * (1 + (rows["cipher"] == CASCADE))
    rows["baseline_bytes"] = rows["bytes"] + on_gpu * 2**28
    rest = samples[~published].copy()
    rest.loc[rest["experiment"].isin(["in place", "all cores"]), "bytes"] = 3072 * 50_000
    race = rest.query("experiment == 'at its best' and backend == 'numba-simd' and threads == 1")
    rest = pd.concat(
        [rest, *(race.assign(backend="numba-cuda", timer=timer) for timer in ("cipher", "kernel"))]
    )
    rows, rest = (
        pd.concat(each.assign(repeat=each["repeat"] + 3 * i) for i in range(4)) for each in (rows, rest)
    )
    [record] = storage.read_machines(measured).values()
    folder.mkdir()
    pd.concat([rows, rest]).assign(machine="invented", profile="paper").to_csv(
        folder / "samples.csv.gz", index=False
    )
    (folder / "machine.json").write_bytes(
        storage.machines_json({"invented": record | {"gpu": "an invented card"}})
    )


def test_saved_samples_with_a_gpu_decide_every_claim(checkout, tmp_path):
    made_up_gpu_run(checkout.results, tmp_path / "gpu")
    before = (checkout.results / "verdicts.csv").read_bytes()
    folders = json.dumps([str(checkout.results), str(tmp_path / "gpu")])
    printed = checkout.run("cipherbench.study", "run", STUDY, "-p", "samples_from", folders)
    assert "Measuring" not in printed
    assert (checkout.results / "verdicts.csv").read_bytes() == before

    folder = checkout.root / "paper_repro/reanalysed" / STUDY
    verdicts = as_published(folder)
    failing = {"ML2", "ML7", "ML8", "ML11", "ML12"}
    assert verdicts["verdict"].to_dict() == {
        claim: "fails" if claim in failing else "holds" for claim in CLAIMS
    } | {"ML16": "not testable"}
    assert verdicts.loc["ML3", "measured"] == pytest.approx(0.4 / (0.05 + 1e-4))
    factors = pd.read_csv(folder / "verdicts.csv").query("variant == 'the quoted factor'")
    assert list(factors["verdict"]) == ["holds", "holds", "fails"]  # The cascade gains 3.4, and not 6.68.
    assert "up to 10 images" in verdicts.loc["ML7", "note"]
    assert set(verdicts["scale"]) == {"paper"}
    assert pd.read_csv(folder / "tables/machines.csv")["machine"].nunique() == 2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("repeets", "3", "Unknown parameter 'repeets'. The parameters are profile, images"),
        ("image_counts", "[1, 100000000000]", "needs about"),
    ],
)
def test_a_wrong_parameter_is_explained_and_costs_no_results(checkout, name, value, message):
    before = (checkout.results / "samples.csv").read_bytes()
    printed = checkout.run("cipherbench.study", "run", STUDY, "-p", name, value, status=1)
    assert message in printed
    assert "Traceback" not in printed
    assert (checkout.results / "samples.csv").read_bytes() == before


def test_profiles_and_settings(tmp_path, monkeypatch):
    text = "profile: a\r\nprofiles:\r\n  a: {s: {repeats: 1, size: 2}}\r\n  b: {s: {repeets: 1}}\r\n"
    (tmp_path / "params.yaml").write_bytes(text.encode("utf-8-sig"))
    project = Project(tmp_path)
    monkeypatch.setenv("CIPHERBENCH_PROFILE", "b")
    assert (project.profile(), project.profile("a")) == ("b", "a")
    monkeypatch.delenv("CIPHERBENCH_PROFILE")
    assert project.settings(project.profile(), "s", {"repeats": None, "size": 9}) == {
        "repeats": 1,
        "size": 9,
        "processes": 6,
        "minutes": 0,
    }
    with pytest.raises(ValueError, match=r"Unknown profile 'c'.*a, b"):
        project.profile("c")
    with pytest.raises(ValueError, match="must set repeats; it sets repeets"):
        project.settings("b", "s", {"repeats": None})


def test_damaged_saved_results_are_named(checkout, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no samples\.csv"):
        storage.read_runs([tmp_path])
    storage.read_samples(checkout.results).assign(seconds="fast").to_csv(tmp_path / "samples.csv")
    with pytest.raises(ValueError, match="seconds must be a number above 0; line 2 has fast"):
        storage.read_runs([tmp_path])
    (tmp_path / "machine.json").write_text('{"format_version": 2, "machines": {}}')
    with pytest.raises(ValueError, match="format version 2"):
        storage.read_machines(tmp_path)
