"""A student's own paper, outside the checkout, by the page of the manual."""

import nbformat
import pandas as pd
import pytest
import yaml
from study_projects import inside, run, study_command
from support import examples

from cipherbench.study.pipeline import new
from cipherbench.study.project import Project

PAGE = "docs/your-paper.md"


def test_the_page_leads_from_a_table_to_a_report(tmp_path):
    run(tmp_path, "-m", "cipherbench", "new-study", "my_paper")
    (tmp_path / "data/source/my_paper/reported.csv").write_text(*examples(PAGE, "csv"))
    params = yaml.safe_load((tmp_path / "params.yaml").read_text()) | {"profile": "smoke"}
    settings, story, notes_on_claims = examples(PAGE, "yaml")
    (tmp_path / "data/source/my_paper/story.yaml").write_text(story)
    (tmp_path / "data/source/my_paper/claims.yaml").write_text(notes_on_claims)
    params["profiles"]["smoke"] = yaml.safe_load(settings)
    params["profiles"]["smoke"]["my_paper"] |= {"repeats": 3, "processes": 1, "minutes": 0}
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    notebook = nbformat.read(path := tmp_path / "notebooks/01_my_paper.ipynb", 4)
    [measuring] = (cell for cell in notebook.cells if "measure" in cell.metadata.get("tags", ()))
    [judging] = (cell for cell in notebook.cells if "study.finish" in cell.source)
    measuring.source, judging.source = examples(PAGE)
    nbformat.write(notebook, path)
    assert sum(bool(line) for code in examples(PAGE) for line in code.splitlines()) < 40

    with inside(Project(tmp_path)):  # These are the stages of `dvc repro`, and then the page's last step.
        for words in (["describe"], ["measure", "my_paper"], ["report", "my_paper"], ["index"]):
            study_command(*words)
        study_command("record", "mine")
    results = tmp_path / "paper_repro/smoke"
    verdicts = pd.read_csv(results / "my_paper/verdicts.csv").set_index(["variant", "claim"])
    assert verdicts.loc["the paper's numbers", "verdict"].to_dict() == dict.fromkeys(
        ["C1", "C2", "C3"], "holds"
    )
    assert verdicts.loc[("the paper's numbers", "C3"), "measured"] == pytest.approx(118 / 14)
    assert verdicts.loc["as published", "measured"].notna().all()
    assert "my_paper/report.html#C3" in (results / "index.html").read_text("utf-8")
    assert "(C1 has no recorded run yet)" in (results / "my_paper/report.html").read_text("utf-8")
    assert "covers its three runs" in (results / "my_paper/report.html").read_text("utf-8")
    assert pd.read_csv(results / "overview/tables/standings.csv")["role"].tolist() == ["central"] * 3
    assert (tmp_path / "paper_repro/recorded/mine/my_paper/verdicts.csv").exists()
    # Without `--metrics`, these are the stages of an earlier release, whose project has no place for them.
    assert not (tmp_path / "metrics").exists()


@pytest.mark.parametrize("name", ["first", "../up", "My Paper", "overview", "no", "aux", ""])
def test_a_taken_or_unusable_name_changes_nothing(tmp_path, name):
    new.start("first", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises((ValueError, FileExistsError), match="name"):
        new.start(name, tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_folder_that_dvc_would_empty_is_left_alone(tmp_path):
    (tmp_path / "metrics/first").mkdir(parents=True)
    with pytest.raises(FileExistsError, match="DVC would replace"):
        new.start("first", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["metrics"]


def test_the_settings_of_another_program_are_left_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("learning_rate: 0.1\n")
    with pytest.raises(ValueError, match=r"params\.yaml cannot take the study"):
        new.start("first", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


@pytest.mark.parametrize(
    ("module", "words", "status", "extra"),
    [("cipherbench", ["new-study", "x"], 2, "notebooks"), ("cipherbench.study", ["run", "x"], 1, "studies")],
)
def test_a_missing_extra_is_named(tmp_path, module, words, status, extra):
    code = f"import sys, runpy; sys.modules['yaml'] = None; runpy.run_module({module!r}, run_name='__main__')"
    printed = run(tmp_path, "-c", code, *words, status=status)
    assert f"pip install 'cipherbench[{extra}]'" in printed
    assert "Traceback" not in printed
