"""The verdicts of the aes_platforms notebook, on invented samples for which each is known."""

import json

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from support import ROOT

from cipherbench.measure.engine.outcome import UNFINISHED_COLUMNS
from cipherbench.measure.statistics.column_names import SAMPLE_COLUMNS
from cipherbench.measure.system import machine
from cipherbench.sizes import GiB, MiB
from cipherbench.study import Study
from cipherbench.study.folders import storage

CSHARP, BASIC, JAVA, OPENSSL, CUDA = "csharp", "visual-basic", "java", "openssl-cli", "numba-cuda"
LANGUAGES, PYTHON = [CSHARP, BASIC, JAVA], ["pycryptodome", "openssl", "numba-scalar", "numba-simd"]
WHOLE, PLAIN, MILLION = "file, whole process", "file, plain loop", 16 * 10**6
CLAIMS = [f"AP{number}" for number in range(1, 17)]
ONE_OBJECT, NEW_OBJECTS = "with one cipher object", "with a new cipher object for each block"

# Seconds on large files by gigabytes and on small ones by megabytes, and nanoseconds for a block.
LIKE_THE_PAPER = {
    "large": {
        BASIC: lambda n: 50 * n * (1.3 if n == 4 else 1),
        CSHARP: lambda n: 50 * n * (1 if n > 5 else 0.6),
        OPENSSL: lambda n: 50 * n * {4: 1.3, 10: 1.5}.get(n, 1),
        CUDA: lambda n: 20 * n if n < 3 else 70 * n,
    },
    "small": {CSHARP: 1, BASIC: 2, OPENSSL: 3},
    "chain": {CUDA: 100, BASIC: 120, CSHARP: 250, JAVA: 400},
    "disk_share": 0.8,
    "second_storage": 0.5,
    "weak_machine": 3,
    "chunks": 1,
}
UNLIKE_IT = {
    "large": {
        BASIC: lambda n: 50 * n * (0.7 if n == 4 else 1),
        CSHARP: lambda n: 54 * n * (0.7 if n == 4 else 1),
        OPENSSL: lambda n: 50 * n,
        CUDA: lambda n: 10 * n,
    },
    "small": {CSHARP: 2, BASIC: 1, OPENSSL: 3},
    "chain": {CUDA: 10, BASIC: 100, CSHARP: 102, JAVA: 101},
    "disk_share": 0.2,
    "second_storage": 0.9,
    "weak_machine": 0.5,
    "chunks": 10_000,
}


def invented_cases(world):
    """The experiment, back end, timer, bytes and seconds of each."""
    on_files = [(each, "file") for each in (*LANGUAGES, *PYTHON, CUDA, "copy")]
    on_files += [(each, WHOLE) for each in (*LANGUAGES, OPENSSL)] + [(CUDA, PLAIN), ("copy", PLAIN)]
    for backend, timer in on_files:
        for n in world.get("gigabytes", range(1, 11)):
            yield "large files", backend, timer, n * GiB, world["large"].get(backend, float)(n)
        for n in (1, 100):
            yield "small files", backend, timer, n * MiB, n * world["small"].get(backend, 1)
    yield (
        "large files",
        BASIC,
        "file, second storage",
        GiB,
        world["second_storage"] * world["large"][BASIC](1),
    )

    for backend in LANGUAGES:
        yield "small files", backend, "file, 16-byte reads", MiB, 9
        yield "in memory", backend, "chain of chunks, cold", GiB, world["chunks"]
        for way in ("", ", no AES instructions"):
            for state in ("cold", "warmed"):
                yield "in memory", backend, f"chain{way}, {state}", MILLION, world["chain"][backend] / 1000
        blocks = world.get("renewed_blocks", 100_000)
        seconds = blocks * world.get("renewed", world["chain"])[backend] / 1e9
        yield "in memory", backend, "chain, new cipher each call, cold", 16 * blocks, seconds
    for off in ("", ", no AES instructions"):
        yield "in memory", OPENSSL, f"chain, as CBC, whole process{off}", MILLION, 1
    for backend in (*PYTHON, CUDA):
        yield "in memory", backend, "chain", MILLION // 100, world["chain"].get(backend, 1000) / 100_000
        yield "in memory", backend, "chain of chunks", GiB, 1
        yield "at its best", backend, "cipher", MiB, 1
    yield "in memory", CUDA, "chain, in one kernel", MILLION, 9
    yield "in memory", CUDA, "independent blocks", MILLION, 0.001


def save_invented_run(folder, world, without=()):
    cases = pd.DataFrame(
        invented_cases(world), columns=["experiment", "backend", "timer", "bytes", "seconds"]
    )
    cases["cipher"] = cases["backend"].map(lambda backend: "none" if backend == "copy" else "aes-128-ecb")
    cases = cases.assign(threads=1, operation="encrypt", data="invented", profile="paper", run="one")
    weak = cases.query("backend != @CUDA").assign(machine="weak")
    weak["seconds"] *= weak["backend"].map(
        lambda backend: world["weak_machine"] if backend in LANGUAGES else 2
    )
    cases = pd.concat([cases.assign(machine="strong", version="invented"), weak])
    left = cases["backend"].isin(without)

    rows = pd.concat(cases[~left].assign(repeat=repeat, loops=1) for repeat in range(10))
    rows["seconds"] *= 1 + rows["repeat"] / 1000
    rows["read_seconds"] = rows["write_seconds"] = rows["seconds"] * world["disk_share"] / 2
    rows["cipher_seconds"] = rows["seconds"] * (1 - world["disk_share"])
    folder.mkdir()
    rows.reindex(columns=list({*SAMPLE_COLUMNS, *rows})).to_csv(folder / "samples.csv", index=False)
    if without:
        unfinished = cases[left].assign(reason="the invented cure")
        unfinished.filter([*UNFINISHED_COLUMNS, "experiment", "profile"]).to_csv(
            folder / storage.UNFINISHED, index=False
        )
    record = machine.record()
    (folder / "machine.json").write_bytes(storage.machines_json({"strong": record, "weak": record}))


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    """Runs the notebook's cells in this process, and renders no figure, which is most of their cost."""
    legends = {}

    def note_legend(study, name, figure, caption):
        legends[name] = {text.get_text() for text in figure.findobj(plt.Text)}
        plt.close(figure)

    def run(world, **options):
        save_invented_run(tmp_path / "saved", world, **options)
        names = {}
        for cell in json.loads((ROOT / "notebooks/04_aes_platforms.ipynb").read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
            if "parameters" in cell["metadata"].get("tags", []):
                names |= {"samples_from": tmp_path / "saved", "output_dir": tmp_path}
        verdicts = pd.read_csv(tmp_path / "aes_platforms/verdicts.csv").set_index(["variant", "claim"])
        return verdicts.sort_index(level=0, sort_remaining=False), legends

    monkeypatch.setattr(Study, "figure", note_legend)
    plt.switch_backend("agg")
    return run


def with_analogues(verdicts):
    """A claim about the paper's own computers is never counted, so its analogue stands in its place here."""
    published, analogues = verdicts.loc["as published"], verdicts.loc["on this machine"]
    assert set(analogues.index) == {"AP8", "AP10", "AP11", "AP12", "AP14", "AP15"}
    assert set(published.loc[analogues.index, "outcome"]) == {"paper's machine"}
    return pd.concat([published.drop(analogues.index), analogues])


def outcomes(**claims):
    named = {claim: verdict.replace("_", " ") for verdict, each in claims.items() for claim in each.split()}
    return dict.fromkeys(CLAIMS, "holds") | named


def test_samples_that_follow_the_paper(analyse):
    verdicts, legends = analyse(LIKE_THE_PAPER)
    published = with_analogues(verdicts)
    # No samples can bear out all of the claims, since these four conflict with the others.
    assert published["verdict"].to_dict() == outcomes(fails="AP2 AP7 AP9 AP10")
    assert set(published["scale"]) == {"paper"}
    assert published.loc["AP3", "measured"] == pytest.approx(1.2, rel=0.001)
    assert published.loc[["AP5", "AP14", "AP15"], "measured"].tolist() == pytest.approx([80, 2, 3])
    assert verdicts.loc[("in one kernel", "AP3"), "verdict"] == "fails"
    assert all(legends[f"figure_{number}"] >= {"strong", "weak"} for number in (1, 5, 6, 7))

    roles = published["role"]
    assert set(roles.index[roles == "central"]) == {"AP1", "AP2", "AP6"}
    assert roles[~roles.isin(["central", "detail"])].to_dict() == {"AP13": "duplicate", "AP16": "unscored"}
    assert published["same_as"].dropna().to_dict() == {"AP13": "AP1"}


@pytest.mark.parametrize(
    ("sizes", "enough_for"),
    [
        ({"gigabytes": (1, 2, 5, 10)}, "AP1 AP2 AP3 AP4 AP5 AP6 AP7 AP8 AP14 AP15 AP16"),
        ({"gigabytes": (1, 2, 10), "renewed_blocks": 5000}, "AP7 AP8 AP14 AP15 AP16"),
    ],
)
def test_a_claim_is_at_the_papers_sizes_if_its_own_test_has_them(analyse, sizes, enough_for):
    published = analyse(LIKE_THE_PAPER | sizes)[0].loc["as published"]
    assert set(published.index[published["scale"] == "paper"]) == set(enough_for.split())
    assert published.loc["AP4", "verdict"] == "holds"


def test_the_cipher_object_decides_for_java_and_does_not_save_cudas_lead(analyse):
    # CUDA is behind Visual Basic under one reading, and too far ahead of it under the other.
    chains = {
        "chain": {CUDA: 100, BASIC: 50, CSHARP: 50, JAVA: 10},
        "renewed": {BASIC: 3000, CSHARP: 3000, JAVA: 9000},
    }
    verdicts = analyse(LIKE_THE_PAPER | chains)[0]
    published, once, anew = (verdicts.loc[name] for name in ("as published", ONE_OBJECT, NEW_OBJECTS))
    assert once["verdict"].to_dict() == {"AP1": "holds", "AP3": "fails", "AP6": "fails", "AP13": "holds"}
    assert anew.loc[["AP3", "AP6"], "verdict"].tolist() == ["fails", "holds"]
    assert [once.loc["AP6", "measured"], anew.loc["AP6", "measured"]] == pytest.approx([0.2, 3])
    assert published.loc[["AP3", "AP6"], "verdict"].tolist() == ["fails", "depends"]
    # C# loses on no file, so only Java's lead under the first reading keeps it from winning throughout.
    choice = "whether the cipher object is made once or for each block"
    assert published["depends_on"].dropna().to_dict() == {"AP6": choice, "AP13": choice}


def test_samples_that_do_not(analyse):
    published = with_analogues(analyse(UNLIKE_IT)[0])
    failing = "AP1 AP3 AP4 AP5 AP6 AP8 AP11 AP12 AP13 AP14 AP15 AP16"
    assert published["verdict"].to_dict() == outcomes(fails=failing)


def test_without_dotnet_its_claims_give_the_cure(analyse):
    published = with_analogues(analyse(LIKE_THE_PAPER, without=[CSHARP, BASIC])[0])
    untested = published.drop(["AP2", "AP5", "AP9"])  # What did run is enough to decide these.
    assert set(untested["verdict"]) == {"not testable"}
    assert untested["note"].str.contains("the invented cure").all()
    assert published.loc["AP5", "verdict"] == "holds"
