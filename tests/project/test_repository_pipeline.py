"""This repository's own `dvc.yaml`: one `dvc repro` in a copy of the checkout, and its results.

Running the notebooks takes minutes, so the pipeline's mechanics are tested in `tests/study`.
"""

import json
import re
import shutil

import pandas as pd
import pytest
from pages import broken_links
from study_projects import as_published, dvc, edit, inside, study_command
from support import ROOT

from cipherbench.crypto.backends.registry import C_LIBRARIES
from cipherbench.study.folders import storage
from cipherbench.study.pipeline import new
from cipherbench.study.project import Project

STUDY = "multilevel_gpu"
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
ALWAYS_RUN = {"describe_machine", "describe_generator", "describe_runtimes"}
AES, DES, CASCADE = "aes-128-ecb", "des-ecb", "des-ecb+aes-128-ecb"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the checkout, with a sixth study added, after `dvc repro` under the smoke profile."""
    root = tmp_path_factory.mktemp("a checkout")
    junk = shutil.ignore_patterns("__pycache__", "cache", "tmp", "config.local")
    for name in ("src", "notebooks", "data/source", "paper_repro/recorded", ".dvc"):
        shutil.copytree(ROOT / name, root / name, ignore=junk)
    for name in ("dvc.yaml", "dvc.lock", "data.dvc", ".dvcignore", "params.yaml"):
        shutil.copy(ROOT / name, root)
    shutil.copytree(FIRST_RELEASE, root / "paper_repro/recorded" / FIRST_RELEASE.name)
    (root / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    edit(root / "params.yaml", f"profile: {Project(ROOT).params()['profile']}", "profile: smoke")
    new.start("sixth", root)
    with inside(Project(root)) as project:
        dvc(project, "repro")
        yield project


@pytest.fixture
def results(checkout):
    return checkout.output("smoke", STUDY)


def stages_to_run(checkout):
    """Why each stage would run, by its name, without the stages that always do."""
    status = json.loads(dvc(checkout, "status", "--json"))
    assert status.keys() >= ALWAYS_RUN
    return {name: reasons for name, reasons in status.items() if name not in ALWAYS_RUN}


def test_a_second_repro_measures_nothing(checkout, results):
    samples = (results / "samples.csv").read_bytes()
    printed = dvc(checkout, "repro")
    for stage in ("measure", "reproduce"):
        assert all(f"'{stage}_{study}' didn't change" in printed for study in CLAIM_COUNTS)
    assert "'generate_financial_data' didn't change" in printed
    assert (results / "samples.csv").read_bytes() == samples


def test_an_edit_reaches_only_the_stages_that_it_concerns(checkout):
    params = checkout.root / "params.yaml"
    measuring, prose = checkout.notebook("symmetric_comparison"), checkout.notebook("key_mode_study")
    before = {path: path.read_bytes() for path in (params, measuring, prose)}
    try:
        edit(params, "seed: 2025", "seed: 7")
        edit(measuring, "texts[-1:]", "texts[:1]")
        edit(prose, '"## ', '"## On ')
        study_command("describe")
        assert set(stages_to_run(checkout)) == {
            *("generate_financial_data", "measure_financial_datasets", "reproduce_financial_datasets"),
            *("measure_symmetric_comparison", "reproduce_symmetric_comparison"),
            "reproduce_key_mode_study",
        }
        dvc(checkout, "repro", "--single-item", "generate_financial_data")
        stages = stages_to_run(checkout)
        assert "generate_financial_data" not in stages
        assert "data/generated/smoke/financial_datasets" in str(stages["measure_financial_datasets"])
    finally:
        for path, content in before.items():
            path.write_bytes(content)
        dvc(checkout, "repro", "describe_machine", "generate_financial_data")


def test_a_new_study_joins_the_checkout(checkout):
    for name in ("params.yaml", "dvc.yaml"):
        before, after = (set((root / name).read_text().splitlines()) for root in (ROOT, checkout.root))
        assert all(line.startswith("profile:") for line in before - after)
    assert (checkout.root / "notebooks/06_sixth.ipynb").exists()
    assert "sixth/report.html#C1" in (checkout.results / "smoke/index.html").read_text("utf-8")


def test_every_study_has_metrics_and_a_plot(checkout):
    metrics = json.loads(dvc(checkout, "metrics", "show", "--json"))[""]["data"]
    plots = json.loads(dvc(checkout, "plots", "show", "--json"))["data"]
    for study in CLAIM_COUNTS:
        own = [file["data"] for path, file in metrics.items() if study in path]
        assert any("verdict" in each for each in own) and any("mib_per_s" in each for each in own)
        [plot] = plots[f"metrics/{study}.plot.json"]
        assert all(point["mib_per_s"] > 0 for point in plot["content"]["data"]["values"])


def test_every_study_is_recorded(checkout, results, tmp_path):
    study_command("record", "mine", "--into", tmp_path)
    assert {path.name for path in tmp_path.glob("mine/[!.]*")} == {*CLAIM_COUNTS, "sixth"}
    recorded = storage.read_samples(tmp_path / "mine" / STUDY)
    pd.testing.assert_frame_equal(recorded, storage.read_samples(results))


def test_too_many_images_are_refused_and_cost_no_results(results):
    before = (results / "samples.csv").read_bytes()
    with pytest.raises(SystemExit, match="needs about") as stop:
        study_command("run", STUDY, "-p", "image_counts", "[1, 100000000000]")
    assert "Traceback" not in str(stop.value)
    assert (results / "samples.csv").read_bytes() == before


def test_the_results_are_whole(checkout, results):
    verdicts, machines = as_published(results), storage.read_machines(results)
    [(key, record)] = machines.items()
    assert verdicts.index.tolist() == CLAIMS
    assert set(verdicts["scale"]) == {"smoke"}
    untestable = verdicts[verdicts["outcome"] == "no gpu"]
    assert set(untestable.index) == (set() if record["gpu"] else GPU_ONLY)
    assert untestable["note"].str.contains("GPU").all()

    samples = storage.read_samples(results)
    assert set(samples["machine"]) == {key}
    # A study leaves out the system's C libraries, so that its verdicts do not turn on what is installed.
    assert set(samples["backend"]) == {*record["backends"], "pycryptodome-3.21"} - set(C_LIBRARIES)
    assert samples["data"].str.contains("stand-in").all()

    page = (results / "report.html").read_text("utf-8")
    for number in range(1, 9):
        assert f"Table {number}." in page
        assert len(pd.read_csv(results / f"tables/table_{number}.csv")) >= 5
    for number in range(1, 5):
        assert f'alt="Figure {number}.' in page
        assert (results / f"figures/figure_{number}.pdf").stat().st_size
    assert "verdicts mean nothing" in page
    assert 'src="http' not in page and str(checkout.root) not in page


def test_the_overview_leads_from_every_claim_to_its_evidence(checkout, results):
    folder = results.parent
    page = (folder / "index.html").read_text("utf-8")
    assert 'src="http' not in page and str(checkout.root) not in page
    links = set(re.findall(r'href="([^"]+)"', page))
    for study, (prefix, count) in CLAIM_COUNTS.items():
        for claim in (f"{prefix}{number}" for number in range(1, count + 1)):
            assert f"{study}/report.html#{claim}" in links
    assert broken_links(folder) == []
    assert 'href="../index.html"' in (results / "report.html").read_text("utf-8")
    if not next(iter(storage.read_machines(results).values()))["gpu"]:
        # Only a recorded run could test the claims about a GPU, so its figures have been drawn.
        assert f"overview/runs/h100-2/{STUDY}/report.html#ML3" in links
        assert (folder / f"overview/runs/h100-2/{STUDY}/figures/figure_1.png").is_file()

    listed = (
        pd.read_csv(folder / "overview/tables/claims.csv").set_index(["run", "study", "claim"]).sort_index()
    )
    places = {"this run": folder} | {path.name: path for path in RECORDED}
    for label, place in places.items():
        for study in (path.parent for path in place.glob("*/verdicts.csv")):
            own = listed.loc[label, study.name]
            assert own["verdict"].to_dict() == as_published(study)["verdict"].to_dict()
            assert own["reason"].notna().equals(own["verdict"].isin(["fails", "depends", "inconclusive"]))
    assert all(
        (folder / f"overview/figures/{name}.pdf").is_file() for name in ("scoreboard", "rates", "rankings")
    )
    standings = pd.read_csv(folder / "overview/tables/standings.csv").set_index("claim")
    assert list(standings) == ["study", "role", "standing", "depends_on", "machines", "low", "high"]
    assert len(standings) == sum(count for _, count in CLAIM_COUNTS.values()) + len(
        as_published(folder / "sixth")
    )
    # The sixth study has only a smoke run, which gives no standing.
    assert standings.loc["C1", ["role", "standing", "machines"]].tolist() == ["central", "not testable", 0]


@pytest.mark.parametrize(
    ("study", "figures"),
    [
        ("symmetric_comparison", range(3, 12)),
        ("financial_datasets", [f"{group}_{number}" for group in (5, 6) for number in range(1, 7)]),
        ("aes_platforms", range(1, 9)),
        ("key_mode_study", range(1, 6)),
    ],
)
def test_the_other_studies_are_whole(results, study, figures):
    folder, (prefix, count) = results.with_name(study), CLAIM_COUNTS[study]
    verdicts = as_published(folder)
    assert verdicts.index.tolist() == [f"{prefix}{number}" for number in range(1, count + 1)]
    assert all((folder / f"figures/figure_{number}.png").stat().st_size for number in figures)
    assert verdicts[["outcome", "where", "finding"]].notna().all(axis=None)
    assert all((folder / file).is_file() for file in verdicts["evidence"])
    if prefix == "FD":
        assert verdicts.loc["FD14", "verdict"] == "holds"
    if prefix == "KM":
        assert verdicts.loc[["KM2", "KM11"], "verdict"].tolist() == ["not testable", "holds"]


def test_what_the_papers_own_numbers_say(results):
    """Each can be checked by hand against `reported.csv`."""
    tables = pd.concat(pd.read_csv(results.with_name(study) / "verdicts.csv") for study in CLAIM_COUNTS)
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


def made_up_gpu_run(measured, folder):
    """Invented samples at the paper's sizes, for which the verdict on each claim is known."""
    seconds_per_image = {AES: 8e-6, DES: 30e-6, CASCADE: 38e-6}
    speedup = {AES: 8, DES: 3, CASCADE: 3.4}
    samples = storage.read_samples(measured).query("backend != 'numba-cuda'")
    published = samples["experiment"] == "as published"
    template = samples[published & (samples["bytes"] == 3072)]
    on_a_card = template.query("backend == 'pycryptodome-3.21'").assign(backend="numba-cuda")
    in_two_calls = on_a_card.query("cipher == @CASCADE and operation == 'encrypt'").assign(timer="two calls")
    template = pd.concat([template, on_a_card, in_two_calls])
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


def test_saved_samples_with_a_gpu_decide_every_claim(checkout, results, tmp_path):
    made_up_gpu_run(results, tmp_path / "gpu")
    before = (results / "verdicts.csv").read_bytes()
    folders = json.dumps([str(results), str(tmp_path / "gpu")])
    printed = study_command("run", STUDY, "-p", "samples_from", folders)
    assert "Measuring" not in printed
    assert (results / "verdicts.csv").read_bytes() == before

    folder = checkout.root / "paper_repro/reanalysed" / STUDY
    verdicts = as_published(folder)
    failing = {"ML2", "ML7", "ML8", "ML11", "ML12"}
    assert verdicts["verdict"].to_dict() == {
        claim: "fails" if claim in failing else "holds" for claim in CLAIMS
    } | {"ML16": "not testable"}
    assert verdicts.loc["ML3", "measured"] == pytest.approx(0.4 / (0.05 + 1e-4))
    factors = pd.read_csv(folder / "verdicts.csv").query("variant == 'the quoted factor'")
    assert list(factors["verdict"]) == ["holds", "holds", "fails"]  # The cascade gains 3.4, and not 6.68.
    assert "up to 10 images" in verdicts.loc["ML7", "finding"]
    for claim in GPU_ONLY | {"ML1", "ML2", "ML9", "ML10", "ML11", "ML13", "ML15"}:
        assert re.search("kernels are ours|our kernels", verdicts.loc[claim, "finding"])
    assert set(verdicts["scale"]) == {"paper"}
    assert pd.read_csv(folder / "tables/machines.csv")["machine"].nunique() == 2


def test_the_second_studys_table_1_has_the_repetitions_of_the_judged_cases(results):
    folder = results.with_name("symmetric_comparison")
    samples = storage.read_samples(folder).query("experiment == 'text' and backend == 'numba-scalar'")
    fewest = samples.value_counts(["cipher", "operation", "bytes"]).min()
    table = pd.read_csv(folder / "tables/table_1.csv", index_col="item")
    assert table.loc["Repetitions", "this run"] == f"at least {fewest}"
