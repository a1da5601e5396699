"""What `bench` and `compare` print: the advice, the survey, and tables in Markdown and LaTeX."""

import json
import re

import pandas as pd
import pytest
from made_up_speeds import made_up
from markdown_it import MarkdownIt
from support import made_up_run

import cipherbench as cb
from cipherbench.cli import bench, recommendation, speed_report
from cipherbench.crypto.backends import registry
from cipherbench.measure import markup
from cipherbench.sizes import KiB, MiB

GCM, CHACHA = "aes-256-gcm", "chacha20-poly1305"
RANDOM = ["random bytes"]
ODD_NAME = r"<b>*a_b*</b> [x](y) `c`|$d^2$ 50% #1 &amp; ~e~ {f}\g --h.txt"
QUICK = ["--processes", "1", "--repeats", "2", "--patience", "0", "--quiet"]


def on_random_bytes(speeds, sizes, timers=("native",), **columns):
    return made_up(speeds, sizes, timers, **{"data": RANDOM, "backend": ["libcrypto"]} | columns)


def test_the_advice_follows_the_winner_from_size_to_size():
    short = on_random_bytes({GCM: 50, CHACHA: 100, "aes-128-ctr": 9000}, [64, 256])
    longer = on_random_bytes({GCM: 2000, CHACHA: 1000}, [1500, MiB, 4 * MiB])
    # 64 bytes at 100 MiB/s take 610 ns, 256 take 2.44 us, and 1,500 at 2,000 MiB/s take 715 ns.
    assert recommendation.advice(pd.concat([short, longer])).answers == [
        f"Packets (64 B to 256 B), from C: {CHACHA} on libcrypto (610 ns at 64 B, 2.44 us at 256 B).",
        f"Packets (1,500 B), from C: {GCM} on libcrypto (715 ns each, 2,000 MiB/s).",
        f"Bulk data (1 MiB to 4 MiB), from C: {GCM} on libcrypto "
        "(2,000 MiB/s at 1 MiB, 2,000 MiB/s at 4 MiB).",
    ]


def test_a_tie_that_only_noise_allows_is_not_named():
    samples = on_random_bytes({GCM: 100, "aes-128-gcm": 99, CHACHA: 60}, [MiB])
    is_disturbed = (samples["cipher"] == GCM) & (samples["repeat"] > 5)
    samples.loc[is_disturbed, "seconds"] *= 3
    assert cb.rank(samples)["recommended"].all()
    [answer] = recommendation.advice(samples).answers
    assert answer.endswith(f"{GCM} on libcrypto (100 MiB/s), or aes-128-gcm on libcrypto.")


def test_each_workload_gets_its_own_answer():
    one_key = on_random_bytes({GCM: 200, CHACHA: 100}, [340], data=["imix"], keys=[1], aad_bytes=[13])
    many = on_random_bytes({GCM: 50, CHACHA: 100}, [340], data=["imix"], keys=[1000], aad_bytes=[13])
    first, second = recommendation.advice(pd.concat([one_key, many])).answers
    assert first.startswith(f"Packets (imix), from C, with 13 B of associated data: {GCM} on")
    assert second.startswith(
        f"Packets (imix), from C, with 13 B of associated data, under 1,000 keys: {CHACHA}"
    )


def test_files_are_one_job_for_a_cipher_that_takes_them_all():
    samples = made_up({GCM: 100, "aes-128-ccm": 900}, [MiB, 16 * MiB], ["cipher"])
    samples = samples[(samples["cipher"] == GCM) | (samples["bytes"] == MiB)]
    assert recommendation.advice(samples).answers == [
        f"Your data (text at 2 sizes, 17 MiB), from Python: {GCM} on openssl (100 MiB/s)."
    ]


def test_a_python_user_is_advised_to_use_a_python_library():
    in_c = on_random_bytes({GCM: 900}, [MiB], timers=["native", "cipher"])
    in_python = on_random_bytes({GCM: 100}, [MiB], timers=["cipher"], backend=["openssl"])
    assert recommendation.advice(pd.concat([in_c, in_python])).answers == [
        f"Bulk data (1 MiB), from C: {GCM} on libcrypto (900 MiB/s).",
        f"Bulk data (1 MiB), from Python: {GCM} on openssl (100 MiB/s).",
    ]
    assert "from Python through cipherbench.Cipher: " in recommendation.advice(in_c).answers[1]


def test_our_kernels_are_never_recommended():
    advice = recommendation.advice(on_random_bytes({GCM: 100}, [64], backend=["numba-simd"]))
    assert not advice.answers
    assert advice.sentence.endswith(f"Add --cipher {GCM} --backend libcrypto.")


def test_the_survey_leads_with_its_answers_and_has_a_row_for_each_cipher(command, monkeypatch):
    monkeypatch.setattr(bench, "SURVEY", [CHACHA, "rc4"])
    printed = command("bench", *QUICK)
    sentence, answers, *blocks = printed.out.split("\n\n")
    assert sentence.startswith("Recommended")
    has_c = any(name in cb.backends() and CHACHA in cb.ciphers(name) for name in registry.C_LIBRARIES)
    assert [line.partition(f": {CHACHA} on ")[0] for line in answers.splitlines()] == [
        f"{kind}, {caller}"
        for kind in ("Packets (1,500 B)", "Bulk data (256 KiB)")
        for caller in (["from C", "from Python"] if has_c else ["from Python"])
    ]
    for table in (blocks[1], blocks[3]):
        assert [row.split()[0] for row in table.splitlines()] == ["cipher", CHACHA, "rc4"]
        header, _, rc4 = table.splitlines()
        assert rc4[header.index("back end") :].startswith(("openssl", "pycryptodome"))
        assert "unsafe, no tag" in rc4
    assert "Left out" not in printed.err


def test_workloads_reach_the_samples_and_json_keeps_its_keys(command, tmp_path):
    (tmp_path / "lengths.txt").write_text("frame.len\n60\n60\n1500\n")
    cases = f"--cipher {GCM} --backend openssl --operation encrypt --size 64 imix --mix lengths.txt"
    result = json.loads(command("bench", *cases.split(), "--aad", "13", "--keys", "3", "--json", *QUICK).out)
    assert set(result) == {"complete", "machines", "cases", "ranking", "costs", "advice", "unfinished"}
    assert {(each["data"], each["bytes"], each["aad_bytes"], each["keys"]) for each in result["cases"]} == {
        ("random bytes", 64, 13, 3),
        ("imix", 340, 13, 3),
        ("lengths.txt, mix of 3 lengths", 540, 13, 3),
    }
    assert f"{GCM} on openssl" in result["advice"]


@pytest.fixture(params=["bench", "compare"])
def report_on_an_odd_name(request, command, capsys):
    """A function that gives the report in a format. One table has the name in its cells."""

    def of_bench(name):
        samples = made_up({GCM: 100}, [KiB], ["cipher"], data=[ODD_NAME, "plain"])
        speed_report.print_report(samples, markup.FORMATS[name], is_survey=False, interrupted=False)
        return capsys.readouterr().out

    def of_compare(name):
        for seed in (0, 1):
            run = made_up_run(seed)
            cb.write_samples(
                run.assign(data=run["cipher"].map({GCM: ODD_NAME, "chacha20": "plain"})), str(seed)
            )
        return command("compare", "0", "1", "--format", name).out

    return of_bench if request.param == "bench" else of_compare


def test_markdown_shows_a_file_name_as_it_is(report_on_an_odd_name):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report_on_an_odd_name("markdown"))
    assert sum(token.type == "tr_open" for token in tokens) == 3
    pieces = [child for token in tokens for child in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert ODD_NAME in [piece.content for piece in pieces]


def test_latex_takes_nothing_in_a_file_name_for_a_command(report_on_an_odd_name):
    report = report_on_an_odd_name("latex")
    [(columns, body)] = re.findall(r"(?s)\\begin{tabular}{([lr]+)}\n(.*)\\end{tabular}", report)
    rows = [row for row in body.splitlines() if row != r"\hline"]
    assert [len(re.split(r"(?<!\\)&", row)) for row in rows] == [len(columns)] * 3
    assert r"\$d\textasciicircum{}2\$ 50\% \#1 \&amp; \textasciitilde{}e" in report
    assert r"\{f\}\textbackslash{}g -{}-h.txt" in report
    assert not re.search(r"(?<!\\)[%$#_]|[~^<>|]", report)
